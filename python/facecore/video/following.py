"""Following faces from frame to frame, by where they are and not by who they are."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facecore._util.arrays import Array
from facecore.faces import search
from facecore.faces.detector import Detection, Detector
from facecore.faces.geometry import Frame
from facecore.faces.photo import Photo

#: Every frame is searched for large faces. Small ones are looked for this often, in seconds,
#: in a copy with at most this many pixels on its longer side.
_SCAN_INTERVAL, _SCAN_SIDE = 0.2, 960
#: The confidence at which a face that is already known is still there.
_STILL_THERE = 0.7
#: A face that correlates less than this with its thumbnail may have become another.
_UNCHANGED = 0.95
#: A thumbnail's side in pixels, and how many more on each side it is looked for in.
_THUMBNAIL, _SLACK = 24, 3


class Spot(NamedTuple):
    """Where a face is, and how far it moves in a frame."""

    at: Detection
    motion: complex = 0j

    def overlaps(self, other: "Spot") -> bool:
        reach = (self.at.width + other.at.width) / 2
        return self is not other and abs(self.at.centre - other.at.centre) < reach


class Thumbnail(NamedTuple):
    """How a face looked: its pixels with no mean and unit length, its width and its light."""

    pixels: Array
    across: complex
    light: float

    @classmethod
    def of(cls, photo: Photo, at: Detection) -> Self:
        pixels = _grey(photo, at.centre, at.across, _THUMBNAIL).ravel()
        pixels -= pixels.mean()
        return cls(pixels / (np.linalg.norm(pixels) or 1), at.across, _light(photo, at[:2]))

    def is_at(self, photo: Photo, centre: complex) -> bool:
        """Whether it is near ``centre``, at its old size, since the detector's boxes jitter."""
        if not 0.5 < _light(photo, (centre, self.across)) / self.light < 2:
            return False
        near = _grey(photo, centre, self.across, _THUMBNAIL + 2 * _SLACK)
        windows = sliding_window_view(near, (_THUMBNAIL,) * 2).reshape(-1, _THUMBNAIL**2)
        products = windows @ self.pixels
        best = windows[products.argmax()]
        return bool(products.max() > _UNCHANGED * np.linalg.norm(best - best.mean()))


class Follower:
    def __init__(self, detector: Detector, min_size: float = 0) -> None:
        self._detector, self._scanned = detector, -math.inf
        # The smallest face that matters need be only twice the smallest that can be found.
        self._finest = max(min_size / (2 * search.SMALLEST_FACE), 1)

    def find(
        self, photo: Photo, seconds: float, spots: Sequence[Spot]
    ) -> tuple[list[Spot | None], list[Spot]]:
        """Where each of the last frame's faces is now, if anywhere; and the new faces."""
        first = search.steps(photo.shape)[0]
        seen = list(search.candidates(self._detector, photo, first))
        moved: list[Spot | None] = []
        kept: list[Detection] = []
        for spot in spots:
            at = self._follow(spot, photo, seen)
            if at is None or any(map(at.is_at, kept)):
                moved.append(None)
                continue
            kept.append(at)
            moved.append(Spot(at, (spot.motion + at.centre - spot.at.centre) / 2))
        finest = max(max(photo.shape) / _SCAN_SIDE, self._finest)
        if seconds - self._scanned >= _SCAN_INTERVAL and finest < first:
            seen += search.candidates(self._detector, photo, finest)
            self._scanned = seconds
        return moved, list(map(Spot, search.new_faces(self._detector, photo, seen, kept)))

    def _follow(self, spot: Spot, photo: Photo, seen: list[Detection]) -> Detection | None:
        expected = spot.at._replace(centre=spot.at.centre + spot.motion)
        near = [at for at in seen if at.is_at(expected) and at.confidence >= _STILL_THERE]
        if near:
            at = min(near, key=lambda at: abs(at.centre - expected.centre))
            return at._replace(across=expected.across * at.width / expected.width)
        found = search.look_again(self._detector, photo, expected.centre, expected.across)
        return found if found and found.confidence >= _STILL_THERE else None


def _light(photo: Photo, place: tuple[complex, complex]) -> float:
    """A face's mean byte, which views hide by stretching it."""
    return float(photo.sample(Frame.around(place[0], place[1] / 8, (8, 8)), (8, 8)).mean()) or 1.0


def _grey(photo: Photo, centre: complex, across: complex, side: int) -> Array:
    """Sums of four neighbours, so that a shift of half a pixel matters less."""
    shape = side + 1, side + 1
    green = photo.view(Frame.around(centre, across / _THUMBNAIL, shape), shape)[..., 1]
    rows = green[1:].astype(np.float32) + green[:-1]
    return np.asarray(rows[:, 1:] + rows[:, :-1])
