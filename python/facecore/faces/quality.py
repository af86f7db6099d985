"""Whether a face will serve to recognise somebody by, and what to retake if not."""

import math

import numpy as np

from facecore._util.arrays import Array
from facecore.faces.face import Face, aligned
from facecore.networks.network import COMMON_ALIGNMENT

# Each limit lies where a few in a hundred of LFW's news photos fail it, or fewer.
#: A face's width in pixels.
_SMALL = 48
#: The crop's detail at 2 pixels over that at 4. At 1 pixel, rounding would pass for detail.
_BLURRED = 0.39
#: The same two, where a face says little of who it is.
_TINY, _SMEARED = 32, 0.33
#: How far the nose lies from between the eyes, over the distance between them.
_TURNED = 0.3
#: The detector is this sure of nearly every face that nothing hides.
_WHOLE = 0.89
#: Places in the common alignment: the cheeks and nose, the eyes, and a band below each eye.
_SKIN = [np.s_[72:84, left : left + 14] for left in (30, 49, 68)]
_EYES = [np.s_[47:63, left : left + 22] for left in (27, 63)]
_BELOW_EYES = [np.s_[57:63, left : left + 16] for left in (29, 67)]
#: Under these shares of the skin's brightness at both, nearly all of LFW's faces wear sunglasses.
_DARK_EYES, _DARK_BELOW = 0.4, 0.6
EYES_HIDDEN = "eyes hidden"


def advice(face: Face) -> tuple[str, ...]:
    """What is wrong with a face, each with its remedy."""
    found = []
    width = face.box[2] if face.box else face.portrait.shape[1]
    if width < _SMALL:
        found.append(f"the face is small ({width} pixels wide): retake it from closer")
    elif _sharpness(face.crop) < _BLURRED:
        found.append("the face is blurred: retake it in focus, holding the camera still")
    if face.landmarks is not None and abs(_turn(face.landmarks)) > _TURNED:
        found.append("the head is turned: retake it facing the camera")
    return tuple(found)


def has_hidden_eyes(face: Face) -> bool:
    """Whether dark lenses cover both eyes. It takes the face's layout to tell.

    Medians see through reflections, and the bands below tell lenses from eyes in shadow.
    """
    if face.layout is None:
        return False
    green = aligned(face, COMMON_ALIGNMENT)[..., 1]

    def median(*places: tuple[slice, slice]) -> int:
        values = np.sort(np.hstack([green[place] for place in places]), axis=None, kind="stable")
        return int(values[len(values) // 2])

    skin = median(*_SKIN)
    return median(*_EYES) < _DARK_EYES * skin and max(map(median, _BELOW_EYES)) < _DARK_BELOW * skin


def is_clear(face: Face) -> bool:
    """Whether a found face is plainly a whole one, facing the camera."""
    is_turned = face.landmarks is not None and abs(_turn(face.landmarks)) > 2 * _TURNED
    return face.confidence >= _WHOLE and not is_turned


def is_weak(face: Face) -> bool:
    """Whether a face is so tiny, blurred or hidden that strangers like it may seem one person."""
    is_tiny = face.box is not None and face.box[2] < _TINY
    return is_tiny or _sharpness(face.crop) < _SMEARED or has_hidden_eyes(face)


def merit(face: Face) -> float:
    """Higher for a face that is larger, sharper and more frontal, to choose among one person's."""
    width = min(face.box[2] if face.box else math.inf, COMMON_ALIGNMENT.side)
    turn = 0.0 if face.landmarks is None else abs(_turn(face.landmarks))
    return width * min(_sharpness(face.crop), 2 * _BLURRED) * face.confidence / (1 + turn)


def _sharpness(crop: Array) -> float:
    pixels = crop.astype(np.float32)

    def detail(step: int) -> float:
        # Along the axis with less, since a shake blurs only one.
        bends = (p[2 * step :] - 2 * p[step:-step] + p[: -2 * step] for p in (pixels, pixels.T))
        return min(float(np.abs(bend).mean()) for bend in bends)

    return detail(2) / (detail(4) or 1.0)


def _turn(landmarks: Array) -> float:
    left, right, nose = landmarks[:3] @ [1, 1j]
    return float(((nose - (left + right) / 2) / (right - left)).real)
