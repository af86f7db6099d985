"""Galleries of format 1, read as today's."""

import zlib
from typing import Any

import numpy as np

from facecore import _native
from facecore.faces.face import CROP_SHAPE
from facecore.matching.methods import METHODS

#: How far format 1's offset had to rise for a tenth as many false accepts.
_OFFSET_PER_DECADE = 1.7


def settings(stored: dict[str, Any]) -> dict[str, Any]:
    """A calibration belongs to the old score. As much of it is kept as made the rule stricter."""
    decades = max(stored["offset"], 0) / _OFFSET_PER_DECADE
    offset = decades * METHODS["elastic"].rule.per_decade
    return stored | {"offset": offset, "needs_calibration": stored["offset"] != 0}


def face(checksum: int, name: bytes, template: bytes, crop: bytes) -> list[bytes]:
    """A row's template, made again from its crop; the crop; and an empty record."""
    if zlib.crc32(crop, zlib.crc32(template, zlib.crc32(name))) != checksum:
        raise ValueError("the checksum is wrong")
    pixels = np.frombuffer(crop, np.uint8).reshape(1, *CROP_SHAPE)
    return [_native.templates(pixels).tobytes(), crop, b"{}"]
