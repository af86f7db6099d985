"""A face as the row that is stored for it, and back."""

import io
import json
import zlib
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from PIL import Image

from facecore._util.arrays import Array
from facecore.faces import face as faces
from facecore.faces.face import CROP_SHAPE, Face
from facecore.gallery.results import PhotoRecord
from facecore.gallery.store import StoredFace

#: A stored portrait's longer side in pixels, and its JPEG quality.
_SIDE, _QUALITY = 192, 95


def row_of(name: str, face: Face, template: Array) -> tuple[StoredFace, bytes]:
    """What is stored for a face, and its portrait."""
    picture, layout = (
        (face.portrait, face.layout) if face.wide is None else (face.wide, faces.WIDE_LAYOUT)
    )
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.save(file, "JPEG", quality=_QUALITY)
    record = {
        "source": face.source and str(Path(face.source).expanduser().absolute()),
        "enrolled": datetime.now(UTC).isoformat(),
        "portrait": zlib.crc32(file.getvalue()),
        "landmarks": None
        if layout is None
        else [[point.real, point.imag] for point in layout.tolist()],
    }
    text = json.dumps(record).encode()
    return StoredFace(0, name, template.tobytes(), face.crop.tobytes(), text), file.getvalue()


def faces_of(stored: StoredFace, portrait: bytes | None, cropped: bool) -> list[Face]:
    """As much of the enrolled face as its row has kept, or guesses if it lacks a margin."""
    crop, details = crops_of([stored])[0], stored.details()
    if portrait is None:
        return [Face(crop, crop, layout=None if cropped else faces.CROP_LAYOUT)]
    pixels = np.array(picture_of(stored, portrait))
    if not details.get("landmarks") and not cropped and pixels.shape == (*faces.PORTRAIT_SHAPE, 3):
        return [faces.from_wide(wide, crop) for wide in faces.widened(pixels)]
    layout = np.array(details["landmarks"]) @ [1, 1j] if details.get("landmarks") else None
    if layout is not None and np.array_equal(layout, faces.WIDE_LAYOUT):
        return [faces.from_wide(pixels, crop)]
    return [Face(crop, pixels, layout=layout)]


def picture_of(stored: StoredFace, portrait: bytes | None) -> Image.Image:
    """The portrait or, if there is none, the crop."""
    return Image.open(io.BytesIO(portrait)) if portrait else Image.fromarray(crops_of([stored])[0])


def record_of(face: StoredFace) -> PhotoRecord:
    details = face.details()
    enrolled = details.get("enrolled") and datetime.fromisoformat(details["enrolled"])
    return PhotoRecord(face.id, face.name, details.get("source"), enrolled)


def crops_of(stored: list[StoredFace]) -> Array:
    return np.frombuffer(b"".join(face.crop for face in stored), np.uint8).reshape(-1, *CROP_SHAPE)


def templates_of(stored: list[StoredFace]) -> Array:
    return np.array([np.frombuffer(face.template, np.uint8) for face in stored])
