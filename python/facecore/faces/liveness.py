"""Whether a face is a live person's or a picture of one, judged with its surroundings."""

import math
from typing import NamedTuple

import numpy as np

from facecore._util.arrays import Array
from facecore._util.checks import check_number
from facecore.faces.detector import Detection
from facecore.faces.geometry import Frame, middle
from facecore.faces.photo import Photo
from facecore.networks import minifasnet

NOT_LIVE = "not live"
NO_SURROUNDINGS = "liveness needs the whole photo"
TOO_CLOSE = "liveness needs more around the face"
TOO_SMALL = "liveness needs a larger face"
NO_COLOUR = "liveness needs colour"
DEFAULT_THRESHOLD = 0.5
#: With fewer of the face's squares across the photo, prints begin to pass.
_LEAST_ROOM = 1.5
#: The square's side in pixels. Below it the networks would see the photo enlarged.
_LEAST_SIDE = 32
#: A grey or tinted picture's colours lie on one line, give or take this many levels.
_MONOCHROME = 2.5


class Liveness(NamedTuple):
    """A score from 0 to 1, or why there is none."""

    score: float | None = None
    problem: str = NO_SURROUNDINGS

    def refusal(self, threshold: float) -> str | None:
        if self.score is None:
            return self.problem
        return None if self.score >= threshold else NOT_LIVE


def threshold_of(live: bool | float) -> float | None:
    """What ``live=`` asks for, if anything. The models load now, so a missing one is an error."""
    if isinstance(live, bool | np.bool_) and not live:
        return None
    threshold = DEFAULT_THRESHOLD if isinstance(live, bool | np.bool_) else live
    threshold = check_number("live", threshold, 0.001, 0.9999)
    minifasnet.load()
    return threshold


def judge(photo: Photo, at: Detection) -> Liveness:
    side = at.width * math.sqrt(at.tallness)
    if side < _LEAST_SIDE:
        return Liveness(problem=TOO_SMALL)
    if min(photo.shape) < _LEAST_ROOM * side:
        return Liveness(problem=TOO_CLOSE)
    views = [surroundings(photo, at.centre, side * n, at.way_up) for n in minifasnet.GROWTHS]
    if _is_monochrome(views[0]):
        return Liveness(problem=NO_COLOUR)
    return Liveness(float(np.mean(minifasnet.run(views))))


def surroundings(photo: Photo, centre: complex, side: float, way_up: complex) -> Array:
    """The square about ``centre``, as far as the photo allows and slid inside it."""
    side, shape = round(min(side, *photo.shape)), (minifasnet.SIDE,) * 2
    left, top = (
        min(max(round(at - side / 2), 0), length - side)
        for at, length in zip((centre.real, centre.imag), photo.shape[::-1], strict=True)
    )
    centre = complex(left, top) + middle((side, side))
    return photo.sample(Frame.around(centre, way_up * side / minifasnet.SIDE, shape), shape)


def _is_monochrome(rgb: Array) -> bool:
    """Of nine pixels in ten, since a camera may draw a coloured mark on a grey picture."""
    colours = rgb[::2, ::2].reshape(-1, 3).astype(np.float32)
    colours -= colours.mean(axis=0)
    aside = colours @ np.linalg.eigh(colours.T @ colours)[1][:, :2]
    return bool(np.mean(np.vecdot(aside, aside) < _MONOCHROME**2) > 0.9)
