"""The routes that list and change a gallery's people and photos."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from facecore.faces.finder import BLANK, NO_FACE
from facecore.gallery import Gallery, PhotoRecord
from facecore.gallery.enrolment import SEVERAL_FACES
from facecore.images.people import check_name
from facecore.server.errors import INVALID, Answer, Refusal, no_face, several_faces
from facecore.server.uploads import Uploaded, as_jpeg, described

Page = Annotated[int, Query(ge=0)]
Size = Annotated[int, Query(ge=1, le=1000)]
NewName = Annotated[str, Body(embed=True, alias="subject")]


class _AnyText(PathConvertor):
    """A name may hold slashes and line breaks, and one that lost any would be somebody else's."""

    regex = r"[\s\S]*"


register_url_convertor("text", _AnyText())


async def _refuse_strays(request: Request) -> None:
    """Without a subject these calls erase everybody, so a mistyped one must not pass for none."""
    if request.query_params.keys() - {"subject"} or (await request.body()).strip() not in _EMPTY:
        raise Refusal(400, "this call takes nothing but subject=", INVALID)


_EMPTY = b"", b"{}"
_NO_STRAY = Depends(_refuse_strays)


def paged(kind: str, items: list[Any], page: int, size: int, total: int) -> Answer:
    counts = {"total_pages": math.ceil(total / size), "total_elements": total}
    return Answer({kind: items, "page_number": page, "page_size": size} | counts)


def subject_routes(gallery: Gallery) -> APIRouter:
    router = APIRouter(prefix="/recognition", tags=["subjects"])

    @router.get("/subjects")
    @router.get("/subjects/", include_in_schema=False)
    def list_subjects() -> Answer:
        """Everybody, with or without a photo."""
        return Answer({"subjects": sorted(gallery.names + gallery.awaited)})

    @router.post("/subjects")
    def add_subject(name: NewName) -> Answer:
        gallery.add_name(name)
        return Answer({"subject": name})

    @router.put("/subjects")
    @router.put("/subjects/{subject:text}")
    def rename_subject(subject: str, name: NewName) -> Answer:
        """If the new name is in use, the two become one person."""
        gallery.rename(check_name(subject), name, merge=True)
        return Answer({"updated": True})

    @router.delete("/subjects", dependencies=[_NO_STRAY])
    @router.delete("/subjects/{subject:text}")
    def erase_subjects(subject: str | None = None) -> Answer:
        """Erase one person or, if no subject is given at all, everybody."""
        names = gallery.names + gallery.awaited if subject is None else [check_name(subject)]
        if names:
            gallery.remove(*names)
        return Answer({"deleted": len(names)} if subject is None else {"subject": subject})

    @router.get("/check")
    def check() -> Answer:
        """Likely mistakes: two names for one face, and odd photos."""
        return Answer({"findings": [vars(finding) for finding in gallery.check()]})

    return router


def photo_routes(gallery: Gallery) -> APIRouter:
    router = APIRouter(prefix="/recognition", tags=["photos"])

    def photos_of(subject: str | None) -> list[PhotoRecord]:
        is_awaited = subject is not None and check_name(subject) in gallery.awaited
        return [] if is_awaited else gallery.photos(subject)

    def erase(records: list[PhotoRecord]) -> list[dict[str, str]]:
        if records:
            gallery.remove_photo(*(record.id for record in records), keep_name=True)
        return list(map(_entry, records))

    @router.post("/faces", status_code=201, openapi_extra=described("file"))
    def enrol(subject: str, uploads: Uploaded) -> Answer:
        (result,) = gallery.enroll_all([(subject, uploads.photo())])
        if result.skipped in (NO_FACE, BLANK):
            raise no_face()
        if result.skipped == SEVERAL_FACES:
            raise several_faces()
        if result.is_failure:
            raise Refusal(400, f"the photo was not enrolled: {result.skipped}", INVALID)
        entry = {"image_id": str(result.id), "subject": result.name, "warnings": result.warnings}
        return Answer(entry, 201)

    @router.get("/faces")
    def list_photos(subject: str | None = None, page: Page = 0, size: Size = 20) -> Answer:
        if subject is None:
            total = sum(gallery.counts.values())
            records = gallery.photos(start=page * size, stop=(page + 1) * size)
        else:
            total = len(records := photos_of(subject))
            records = records[page * size : (page + 1) * size]
        return paged("faces", list(map(_entry, records)), page, size, total)

    @router.delete("/faces", dependencies=[_NO_STRAY])
    def erase_photos_of(subject: str | None = None) -> Answer:
        """Erase one person's photos or, if no subject is given at all, everybody's. Names stay."""
        return Answer({"deleted": len(erase(photos_of(subject)))})

    @router.post("/faces/delete")
    def erase_photos(ids: Annotated[list[int], Body()]) -> Answer:
        """Ids that are not there are passed over."""
        wanted = set(ids)
        return Answer(erase([record for record in gallery.photos() if record.id in wanted]))

    @router.delete("/faces/{image_id}")
    def erase_photo(image_id: int) -> Answer:
        return Answer(erase([gallery.photo(image_id)[0]])[0])

    @router.get("/faces/{image_id}/img")
    def show_photo(image_id: int) -> Response:
        """The face that is stored. The upload itself was not kept."""
        return as_jpeg(gallery.photo(image_id)[1])

    return router


def _entry(record: PhotoRecord) -> dict[str, str]:
    return {"image_id": str(record.id), "subject": record.name}
