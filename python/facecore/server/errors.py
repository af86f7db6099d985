"""Refusals, in the form that CompreFace's clients read."""

import json

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

#: CompreFace's codes. Clients look for the first two.
NO_FACE, SEVERAL_FACES, INVALID, OTHER = 28, 31, 26, 0


class Answer(JSONResponse):
    """JSON in ASCII, since a file's name need not be valid Unicode."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()


class Refusal(HTTPException):
    def __init__(self, status: int, message: str, code: int = OTHER) -> None:
        super().__init__(status, message)
        self.code = code

    def answer(self) -> Answer:
        headers = {"retry-after": "1"} if self.status_code == 503 else None
        return Answer({"message": self.detail, "code": self.code}, self.status_code, headers)


def no_face() -> Refusal:
    return Refusal(400, "No face is found in the given image", NO_FACE)


def several_faces() -> Refusal:
    return Refusal(400, "More than one face in the image", SEVERAL_FACES)
