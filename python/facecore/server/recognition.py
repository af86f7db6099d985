"""The routes that take a photo and say who is in it."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from facecore.faces.face import Face
from facecore.faces.liveness import threshold_of
from facecore.gallery import Gallery, Match
from facecore.matching.pairs import Verification, same_person
from facecore.server.errors import Answer, no_face, several_faces
from facecore.server.uploads import Uploaded, described


class Options(BaseModel):
    limit: int = Field(0, ge=0, description="The most faces, largest first; 0 for all.")
    prediction_count: int = Field(1, ge=1, description="How many people to rank for each face.")
    det_prob_threshold: float = Field(0, ge=0, le=1, description="The detector's least confidence.")
    face_plugins: str = Field("", description="landmarks; any others are ignored.")
    live: bool = Field(False, description="Name only faces that are judged to be live.")


Asked = Annotated[Options, Query()]


def similarity(score: float, is_accepted: bool) -> float:
    """Clients apply thresholds of their own, from 0.4 to 0.9, and all must agree with ours."""
    share = min(max(score, 0), 1)
    return round(0.9 + 0.1 * share if is_accepted else 0.39 * share, 5)


def routes(gallery: Gallery, always_live: bool | float) -> APIRouter:
    router = APIRouter(tags=["recognition"])

    def faces_in(photo: bytes, options: Options, live: bool | float = False) -> list[Face]:
        faces = gallery.find_faces(photo, live=bool(threshold_of(live)))
        if not (faces := [f for f in faces if f.confidence >= options.det_prob_threshold]):
            raise no_face()
        return faces[: options.limit or None]

    @router.post("/recognition/recognize", openapi_extra=described("file"))
    def recognize(request: Request, uploads: Uploaded, options: Asked) -> Answer:
        """Name each face. The key that can only recognise is told of no other candidates."""
        live, result = always_live or options.live, []
        for face in faces_in(uploads.photo(), options, live):
            match = gallery.identify(face, options.prediction_count, live=live)
            if not request.scope["is_owner"]:
                match = replace(match, candidates=match.candidates[: bool(match)])
            result.append(match.to_dict() | _place(face, options) | {"subjects": _subjects(match)})
        return Answer({"result": result})

    @router.post("/recognition/faces/{image_id}/verify", openapi_extra=described("file"))
    def verify(image_id: int, uploads: Uploaded, options: Asked) -> Answer:
        """Say of each face whether it is the person of an enrolled photo."""
        name, live, result = gallery.photo(image_id)[0].name, always_live or options.live, []
        for face in faces_in(uploads.photo(), options, live):
            found = gallery.verify(name, face, live=live)
            who = {"subject": name, "name": name} if found else {"name": None}
            result.append(_place(face, options) | _verdict(found) | who)
        return Answer({"result": result})

    @router.post("/detection/detect", openapi_extra=described("file"))
    def detect(uploads: Uploaded, options: Asked) -> Answer:
        """Find the faces."""
        return Answer({"result": [_place(f, options) for f in faces_in(uploads.photo(), options)]})

    @router.post("/verification/verify", openapi_extra=described("source_image", "target_image"))
    def compare(uploads: Uploaded, options: Asked) -> Answer:
        """Say of each face in the target whether it is the source's one face."""
        live, matches = always_live or options.live, []
        source, *others = faces_in(
            uploads.photo("source_image"), options.model_copy(update={"limit": 0})
        )
        if others:
            raise several_faces()
        network = "dlib" if gallery.network == "dlib" else None
        how: dict[str, Any] = {"method": gallery.method, "network": network}
        for face in faces_in(uploads.photo("target_image"), options, live):
            found = same_person(source, face, false_accept_rate=gallery.false_accept_rate, **how)
            if threshold := threshold_of(live):
                reason, score = face.liveness.refusal(threshold), face.liveness.score
                found = replace(
                    found, accepted=bool(found and not reason), reason=reason, liveness=score
                )
            matches.append(_place(face, options) | _verdict(found))
        result = {"source_image_face": _place(source, options), "face_matches": matches}
        return Answer({"result": [result]})

    return router


def _place(face: Face, options: Options) -> dict[str, Any]:
    x, y, width, height = face.box or (0, 0, *face.portrait.shape[1::-1])
    box = {"x_min": x, "y_min": y, "x_max": x + width, "y_max": y + height}
    place: dict[str, Any] = {"box": box | {"probability": face.confidence}}
    if "landmarks" in options.face_plugins and face.landmarks is not None:
        place["landmarks"] = face.landmarks.round().astype(int).tolist()
    return place


def _subjects(match: Match) -> list[dict[str, Any]]:
    return [
        {"subject": name, "similarity": similarity(score, name == match.name)}
        for name, score in match.candidates
    ]


def _verdict(found: Verification) -> dict[str, Any]:
    return vars(found) | {"similarity": similarity(found.score, found.accepted)}
