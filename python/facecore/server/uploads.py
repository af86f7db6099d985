"""Photos in requests and in answers. An upload stays in memory, and is never a path or a URL."""

import base64
import io
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from PIL import Image
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from facecore.images.decoding import ImageFile
from facecore.server.errors import INVALID, Refusal
from facecore.server.guard import LARGEST_BODY

MOST_PIXELS = 52_000_000


class _InMemory(MultiPartParser):
    spool_max_size = LARGEST_BODY


class Uploads:
    """The fields of a multipart form, or of JSON with photos in base64."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def photo(self, field: str = "file") -> bytes:
        value = self._fields.get(field)
        try:
            contents = base64.b64decode(value) if isinstance(value, str) else value
        except ValueError:
            contents = None
        if not isinstance(contents, bytes):
            raise Refusal(400, f"{field} must be a file in a form, or base64 in JSON", INVALID)
        if _is_too_large(contents):
            raise Refusal(413, f"{field} is over the limit of {MOST_PIXELS:,} pixels")
        return contents


def _is_too_large(contents: bytes) -> bool:
    try:
        with ImageFile(contents).opened() as image:
            return image.width * image.height > MOST_PIXELS
    except ValueError as error:
        if isinstance(error.__cause__, Image.DecompressionBombError):
            return True
        raise


async def _read(request: Request) -> Uploads:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        try:
            form = await _InMemory(request.headers, request.stream(), max_files=2).parse()
        except MultiPartException as error:
            raise Refusal(400, error.message, INVALID) from None
        fields = {
            key: await part.read() for key, part in form.items() if isinstance(part, UploadFile)
        }
        await form.close()
        return Uploads(fields)
    try:
        found = await request.json()
    except (ValueError, RecursionError):
        found = None
    return Uploads(found if isinstance(found, dict) else {})


Uploaded = Annotated[Uploads, Depends(_read)]


def described(*fields: str) -> dict[str, Any]:
    """The OpenAPI description of a body with these photos."""

    def schema(form: str) -> dict[str, Any]:
        properties = {field: {"type": "string", "format": form} for field in fields}
        return {"schema": {"type": "object", "properties": properties, "required": list(fields)}}

    content = {"multipart/form-data": schema("binary"), "application/json": schema("byte")}
    return {"requestBody": {"required": True, "content": content}}


def as_jpeg(image: Image.Image) -> Response:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return Response(file.getvalue(), media_type="image/jpeg")
