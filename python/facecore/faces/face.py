"""A face, cut out of its photo and aligned."""

import math
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from PIL import Image

from facecore import _native
from facecore._util.arrays import Array, Shape
from facecore.faces.detector import Detection
from facecore.faces.geometry import Frame
from facecore.faces.liveness import Liveness, judge
from facecore.faces.photo import Photo, view_of
from facecore.faces.search import CROP_POINTS, SMALLEST_FACE
from facecore.images.decoding import Picture, as_bytes
from facecore.images.stacks import resize
from facecore.networks.network import Alignment

Box: TypeAlias = tuple[int, int, int, int]

#: The elastic matcher sees every face at this height and width.
CROP_SHAPE = (96, 80)
#: A portrait is the square that dlib's network sees, with the brow of the crop above it.
PORTRAIT_SHAPE = (168, 150)
PORTRAIT_POINTS = np.array([46.4 + 62.5j, 103 + 63j, 74.1 + 95.1j, 50.9 + 120.1j, 99.1 + 120.2j])
#: The portrait lies at this place in a wider picture, which holds all that any network sees.
WIDE_SHAPE, PORTRAIT_PLACE = (192, 176), np.s_[..., 24:, 13:163, :]
WIDE_POINTS = PORTRAIT_POINTS + (13 + 24j)
#: A picture whose greys span less than this is blank.
_BLANK = 2
_LARGEST_CROP = 1 << 23


@dataclass(frozen=True, eq=False)
class Face:
    """A face in a photo. It can be given wherever a photo can.

    Attributes
    ----------
    crop : array of shape (96, 80)
        The face, upright, aligned and grey.
    portrait : uint8 array
        The face with more around it, in colour: RGB ``(168, 150, 3)``.
    box : (x, y, width, height)
        Where it is, in the photo's own pixels.
    landmarks : array of shape (5, 2)
        The x and y of the eyes, the tip of the nose and the corners of the mouth, in pixels.
    confidence : float
        How sure the detector is that this is a face, from 0 to 1.
    source : str or None
        The path of the photo, if it had one.
    layout : array of shape (5,) or None
        The landmarks in ``portrait`` as x + iy, in shares of its width and height, once known.
    wide : uint8 array or None
        For a face that was found in a photo, the portrait with a margin: RGB ``(192, 176, 3)``.
    liveness : Liveness
        Its ``score``, if the face was found with ``live``.
    """

    crop: Array = field(repr=False)
    portrait: Array = field(repr=False)
    box: Box | None = None
    landmarks: Array | None = field(default=None, repr=False)
    confidence: float = 1.0
    source: str | None = None
    layout: Array | None = field(default=None, repr=False)
    wide: Array | None = field(default=None, repr=False)
    liveness: Liveness = field(default_factory=Liveness, repr=False)


def layout_of(points: Array, shape: Shape) -> Array:
    return np.asarray((points.real + 0.5) / shape[1] + 1j * (points.imag + 0.5) / shape[0])


def points_of(layout: Array, shape: Shape) -> Array:
    return np.asarray(layout.real * shape[1] - 0.5 + 1j * (layout.imag * shape[0] - 0.5))


PORTRAIT_LAYOUT = layout_of(PORTRAIT_POINTS, PORTRAIT_SHAPE)
WIDE_LAYOUT = layout_of(WIDE_POINTS, WIDE_SHAPE)
CROP_LAYOUT = layout_of(CROP_POINTS, CROP_SHAPE)


def is_blank(pixels: Array) -> bool:
    return bool(pixels.max() - pixels.min() < _BLANK)


def cut_out(photo: Photo, found: Detection, source: str | None = None, live: bool = False) -> Face:
    """The face that the detector found, with its liveness if that is asked for."""
    wide = photo.view(Frame.fitting(WIDE_POINTS, found.points), WIDE_SHAPE)
    return Face(
        _crop(photo, found.points),
        wide[PORTRAIT_PLACE],
        box_of(found, photo.shape),
        np.column_stack([found.points.real, found.points.imag]),
        found.confidence,
        source,
        PORTRAIT_LAYOUT,
        wide,
        judge(photo, found) if live else Liveness(),
    )


def from_wide(wide: Array, crop: Array | None = None) -> Face:
    """A found face again, from its wide picture."""
    if wide.shape != (*WIDE_SHAPE, 3):
        raise ValueError(f"an aligned portrait has shape {(*WIDE_SHAPE, 3)}, not {wide.shape}")
    with Photo(wide) as photo:
        wide, crop = photo.pixels(), _crop(photo, WIDE_POINTS) if crop is None else crop
    return Face(crop, wide[PORTRAIT_PLACE], layout=PORTRAIT_LAYOUT, wide=wide)


def widened(portrait: Array) -> list[Array]:
    """Guesses at a portrait's lost margin. The mean of their vectors is better than any one."""
    _, rows, columns, _ = PORTRAIT_PLACE
    sides = (rows.start, 0), (columns.start, WIDE_SHAPE[1] - columns.stop), (0, 0)
    return [np.pad(portrait, sides, mode) for mode in ("symmetric", "constant", "mean")]


def _crop(photo: Photo, points: Array) -> Array:
    origin, step = Frame.fitting(CROP_POINTS, points)
    # Twice the size and then averaged down, or fine detail would alias.
    double = Frame(origin - step * (0.25 + 0.25j), step / 2)
    large = photo.view(double, (2 * CROP_SHAPE[0], 2 * CROP_SHAPE[1]), "mirror")
    return np.array(Image.fromarray(_native.halved(large)).convert("L"))


def aligned(face: Face, alignment: Alignment, usual: Array = CROP_LAYOUT) -> Array:
    """The RGB square that a network sees. A crop with no layout of its own takes the ``usual``."""
    shape = alignment.side, alignment.side
    if face.wide is not None:
        wide = np.ascontiguousarray(face.wide)
        return view_of(wide, Frame.fitting(alignment.points, WIDE_POINTS), shape)
    with Photo(np.asarray(face.portrait)) as pixels:
        points = points_of(usual if face.layout is None else face.layout, pixels.shape)
        return pixels.view(Frame.fitting(alignment.points, points), shape)


def box_of(found: Detection, shape: Shape) -> Box:
    """The upright rectangle around a face's oval, within a photo of ``shape``."""
    x, y = found.across.real, found.across.imag
    half = complex(math.hypot(x, y * found.tallness), math.hypot(y, x * found.tallness)) / 2
    (left, top), (right, bottom) = (
        (min(max(round(corner.real), 0), shape[1]), min(max(round(corner.imag), 0), shape[0]))
        for corner in (found.centre - half, found.centre + half)
    )
    return left, top, right - left, bottom - top


def whole_face(picture: Picture, bgr: bool = False, source: str | None = None) -> Face:
    """A picture that is a face crop already."""
    is_grey = isinstance(picture, np.ndarray) and picture.ndim == 2
    pixels = as_bytes(picture, colour=not is_grey, bgr=bgr)
    step = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / _LARGEST_CROP))
    pixels = pixels[::step, ::step]
    crop = resize(as_bytes(pixels)[..., None][None], CROP_SHAPE)[0]
    if min(pixels.shape[:2]) < SMALLEST_FACE and not is_blank(crop):
        raise ValueError(f"a face needs {SMALLEST_FACE} pixels a side, not {pixels.shape[:2]}")
    return Face(crop, pixels, source=source)
