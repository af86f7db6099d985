"""The routes of a photo library."""

import base64
from typing import Any

from fastapi import APIRouter, Response
from PIL import Image
from pydantic import BaseModel

from facecore.images.decoding import as_bytes
from facecore.library import FaceRecord, Library
from facecore.server.collection import Page, Size, paged
from facecore.server.errors import Answer, Refusal
from facecore.server.uploads import Uploaded, as_jpeg, described

#: How many faces stand for a group in a list, and the longer side of a photo that is shown.
_SHOWN, _PHOTO_SIDE = 8, 1600


class Naming(BaseModel):
    name: str | None


def routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/library", tags=["library"])

    def with_pictures(faces: list[FaceRecord]) -> list[dict[str, Any]]:
        pairs = zip(faces, library.pictures([face.id for face in faces]), strict=True)
        return [f.to_dict() | {"picture": base64.b64encode(p).decode()} for f, p in pairs if p]

    def page_of(faces: list[FaceRecord], page: int, size: int) -> Answer:
        shown = with_pictures(faces[page * size : (page + 1) * size])
        return paged("faces", shown, page, size, len(faces))

    @router.get("/groups")
    def list_groups(named: bool | None = None, page: Page = 0, size: Size = 20) -> Answer:
        """The groups, largest first, each with a few faces as base64 JPEGs."""
        groups = [
            group.to_dict() | {"faces": with_pictures(library.faces(group.id, stop=_SHOWN))}
            for group in library.groups(named=named, start=page * size, stop=(page + 1) * size)
        ]
        return paged("groups", groups, page, size, library.count_groups(named=named))

    @router.get("/groups/{group}/faces")
    def list_faces(group: int, page: Page = 0, size: Size = 60) -> Answer:
        return page_of(library.faces(group), page, size)

    @router.put("/groups/{group}")
    def name_group(group: int, naming: Naming) -> Answer:
        """With null, the group's name is taken back."""
        library.name(group, naming.name)
        return Answer({"updated": True})

    @router.post("/groups/{group}/join/{other}")
    def join_groups(group: int, other: int) -> Answer:
        return Answer({"id": library.join(group, other)})

    @router.post("/faces/{face}/reject")
    def reject_face(face: int) -> Answer:
        library.reject(face)
        return Answer({"updated": True})

    @router.get("/faces/{face}/photo")
    def show_photo(face: int) -> Response:
        """The whole photo that a face is in, made smaller."""
        if not (path := library.face(face).path).is_file():
            raise Refusal(404, f"{path} has been moved or deleted, or its drive is unplugged")
        image = Image.fromarray(as_bytes(path, colour=True))
        image.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
        return as_jpeg(image)

    @router.get("/find")
    def find(name: str, page: Page = 0, size: Size = 60) -> Answer:
        return page_of(library.find(name), page, size)

    @router.post("/find", openapi_extra=described("file"))
    def find_like(uploads: Uploaded, page: Page = 0, size: Size = 60) -> Answer:
        return page_of(library.find_like(uploads.photo()), page, size)

    return router
