"""Searching a photo for faces of any size and any way up.

The detector looks at a small copy of the whole photo, and then at larger copies, tile by tile,
for as long as a face that matters could still be too small to have been seen. Each candidate
gets a second look, upright and at one size, which confirms it and places its landmarks alike
in every photo.
"""

import cmath
import heapq
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from facecore._util.arrays import Shape
from facecore.faces.detector import Detection, Detector
from facecore.faces.geometry import Frame, middle
from facecore.faces.photo import Photo
from facecore.networks.yunet import STRIDES

#: Below this width in pixels a face has too little detail to recognise.
SMALLEST_FACE = 16
#: The detector may measure so small a face at this share of its width.
_ROUGHLY = 0.8

#: The first copy's longer side, and the margin that lets a face fill the photo, in pixels.
_FIRST_SIDE, _MARGIN = 160, 16
#: Each further copy is this many times larger, which keeps to JPEG's own reductions.
_GROWTH = 4
#: The width in a copy's pixels from which the detector misses few faces.
_SEEN_WIDTH = 16
#: Tiles overlap by more than the widest face that the copy before could have missed.
_TILE, _OVERLAP = 512, 64
#: The second look: its size, and the face's width in it, near that of LFW's faces.
_PATCH, _PATCH_FACE = (128, 128), 72
#: YuNet's landmarks lean by only a third of a face's real tilt, so the patch turns further.
_TILT_GAIN = 2.5
#: The look is repeated while it turns the face, in radians, or scales it by more than this.
_SETTLED_TILT, _SETTLED_SCALE, _MOST_LOOKS = 0.2, 0.25, 5
#: Confidences: worth a second look; a face; and surely the right way up. 99% of upright
#: faces score above 0.903 and 99% of turned ones below.
_CANDIDATE, _CONFIRMED, _UPRIGHT = 0.5, 0.8, 0.905
#: A turned look must reach this confidence.
_TURN_CONFIRMED = 0.87
_QUARTER_TURNS = (1j, -1 + 0j, -1j)
#: The turns that are tried, and by how much each must beat the best look so far. At 45 degrees
#: YuNet may see no tilt at all. The finest are for a face that leans.
_TURNS = (_QUARTER_TURNS, 0.02), ((1j**0.5, 1j**-0.5), 0.02), ((1j**0.25, 1j**-0.25), 0.005)
#: A face that leans this far, in radians, may lean further than YuNet saw.
_LEANING = 0.17
#: Of one copy's candidates, this many of the widest and of the surest may be the main face.
_CONTENDERS = 12
#: A search for every face refuses a copy with more candidates, as wallpaper may have.
MOST_CANDIDATES = 8000
#: Where the landmarks of an upright face lie, in a crop of 96x80.
CROP_POINTS = np.array([23.5 + 36j, 55.5 + 36j, 39.5 + 54.5j, 26 + 71j, 53 + 71j])


def search(detector: Detector, photo: Photo, share: float, finest: float = 1) -> list[Detection]:
    """The faces in a photo, largest first, down to ``share`` of the largest one's width.

    The largest copy has a pixel for every ``finest`` of the photo's.
    """
    first, *others = steps(photo.shape)
    if finest > 1:
        others = [*(step for step in others if step > 1.4 * finest), finest]
    found: list[Detection] = []

    def scan(step: complex) -> None:
        seen = candidates(detector, photo, step)
        found.extend(new_faces(detector, photo, _contenders(seen) if share else _all(seen), found))

    scan(first)
    for turn in () if found else _QUARTER_TURNS:
        scan(first * turn)
    seen = first
    for step in others:
        if found and _SEEN_WIDTH * seen <= share * max(face.width for face in found):
            break
        for turn in {1 + 0j, *(face.way_up for face in found[:1])}:
            scan(step * turn)
        seen = step
    return sorted(found, key=lambda face: -(face.width**2) * face.tallness)


def _contenders(seen: Iterable[Detection]) -> list[Detection]:
    listed = list(seen)
    orders = (lambda face: face.width), (lambda face: face.confidence)
    kept = {id(face) for key in orders for face in heapq.nlargest(_CONTENDERS, listed, key)}
    return [face for face in listed if id(face) in kept]


def _all(seen: Iterable[Detection]) -> list[Detection]:
    listed = list(itertools.islice(seen, MOST_CANDIDATES + 1))
    if len(listed) > MOST_CANDIDATES:
        raise ValueError(f"the photo is over the limit of {MOST_CANDIDATES:,} face-like spots")
    return listed


def new_faces(
    detector: Detector, photo: Photo, seen: Iterable[Detection], known: list[Detection]
) -> list[Detection]:
    """The candidates that prove to be faces, other than those ``known``."""
    found: list[Detection] = []
    centres = np.array([face.centre for face in known], complex)
    widths = np.array([face.width for face in known])

    def is_new(face: Detection) -> bool:
        return not (len(centres) and face.is_among(centres, widths))

    for candidate in filter(is_new, seen):
        face = confirm(detector, photo, candidate)
        if face and face.width >= _ROUGHLY * SMALLEST_FACE and is_new(face):
            found.append(face)
            centres, widths = np.append(centres, face.centre), np.append(widths, face.width)
    return found


def candidates(detector: Detector, photo: Photo, step: complex) -> Iterator[Detection]:
    """What may be faces, in a copy with one pixel for each ``step`` of the photo."""
    for frame, shape in _tiles(photo.shape, step):
        for seen in detector.detect(photo.view(frame, shape), _CANDIDATE):
            if seen.width * abs(step) >= _ROUGHLY * SMALLEST_FACE:
                yield seen.placed(frame)


def confirm(detector: Detector, photo: Photo, candidate: Detection) -> Detection | None:
    """The face that a candidate is, whichever way up, or None if it is none.

    It is looked at as it was seen, and then turned by ever smaller angles about the best look so
    far, until that is surely the right way up.
    """
    first = look_again(detector, photo, candidate.centre, candidate.across)
    # A look that has crept round to another way up may have stopped short, so it has no say.
    best = first if first and first.way_up == candidate.way_up else None
    for turns, lead in _TURNS:
        is_finest = turns is _TURNS[-1][0]
        if best and (not _leans(best) if is_finest else best.confidence >= _UPRIGHT):
            continue
        start = best or candidate
        least = max(best.confidence + lead if best else 0, _TURN_CONFIRMED)
        looks = [look_again(detector, photo, start.centre, start.across * turn) for turn in turns]
        better = [look for look in looks if look and look.confidence >= least]
        if not (best := max(better, key=lambda look: look.confidence, default=best or first)):
            break
    return best if best and best.confidence >= _CONFIRMED else None


def _leans(face: Detection) -> bool:
    return abs(cmath.phase(face.across / face.way_up)) > _LEANING


def look_again(
    detector: Detector, photo: Photo, centre: complex, across: complex
) -> Detection | None:
    """The face that is expected about ``centre``, about as wide and as tilted as ``across``."""
    face = None
    for look in range(_MOST_LOOKS):
        frame = Frame.around(centre, across / _PATCH_FACE, _PATCH)
        found = detector.detect(photo.view(frame, _PATCH), _CANDIDATE)
        near = [each for each in found if abs(each.centre - middle(_PATCH)) < _PATCH_FACE / 2]
        if not near:
            break
        seen = near[0]
        tilt = _TILT_GAIN * cmath.phase(Frame.fitting(CROP_POINTS, seen.points).step)
        seen = seen._replace(across=cmath.rect(seen.width, tilt))
        face = seen.placed(frame)
        # The first look is lenient, since a head that is only turned aside seems tilted too.
        settled = _SETTLED_TILT / 2 if look else _SETTLED_TILT
        if abs(tilt) < settled and abs(math.log(seen.width / _PATCH_FACE)) < _SETTLED_SCALE:
            break
        centre, across = face.centre, face.across
    return face


def steps(shape: Shape) -> list[float]:
    """How many of the photo's pixels lie under one of each copy's, smallest copy first."""
    first = max(max(shape) / _FIRST_SIDE, 0.5)
    finer = [float(_GROWTH**n) for n in range(8) if 1.4 * _GROWTH**n < first]
    return [first, *reversed(finer)]


def _tiles(shape: Shape, step: complex) -> Iterator[tuple[Frame, Shape]]:
    """Views that together cover the photo, turned and scaled by ``step``."""
    sides = shape if abs(step.real) > abs(step.imag) else shape[::-1]
    margin = _MARGIN if max(sides) / abs(step) < 2 * _FIRST_SIDE else 0
    (height, rows), (width, columns) = (_spread(side / abs(step) + 2 * margin) for side in sides)
    for y in rows:
        for x in columns:
            centre = middle(shape) + step * complex(x, y)
            yield Frame.around(centre, step, (height, width)), (height, width)


def _spread(length: float) -> tuple[int, list[int]]:
    """The side of equal tiles that cover a length, and their middles' offsets from its middle."""
    count = 1 if length <= 1.25 * _TILE else math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP))
    side = (length + (count - 1) * _OVERLAP) / count
    offsets = [round((n - (count - 1) / 2) * (side - _OVERLAP)) for n in range(count)]
    return max(math.ceil(round(side) / STRIDES[-1]), 1) * STRIDES[-1], offsets
