"""Whether a face will serve to recognise somebody by, and what to retake if not."""

import numpy as np

from facecore._util.arrays import Array
from facecore.faces.face import Face

# Each limit lies where a few in a hundred of LFW's news photos fail it, or fewer.
#: A face's width in pixels.
_SMALL = 48
#: The crop's detail at 2 pixels over that at 4. At 1 pixel, rounding would pass for detail.
_BLURRED = 0.39
#: How far the nose lies from between the eyes, over the distance between them.
_TURNED = 0.3
#: The eyes' brightness over that of the cheeks, and of the brow. Under both, nearly all of LFW's
#: faces wear dark glasses.
_HIDDEN = 0.45, 0.5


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
    """Whether both eyes are dark. Only a detected face is aligned well enough to tell."""
    if face.landmarks is None:
        return False
    eyes = max(np.percentile(face.crop[31:45, left : left + 17], 75) for left in (14, 49))
    cheeks = max(np.median(face.crop[54:64, left : left + 14]) for left in (14, 52))
    return bool(eyes < min(np.multiply(_HIDDEN, [cheeks, np.median(face.crop[8:20, 25:55])])))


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
