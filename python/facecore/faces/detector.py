"""The faces that YuNet sees in one picture."""

import cmath
import functools
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from facecore._util.arrays import Array, Shape
from facecore._util.files import PathLike
from facecore.faces.geometry import Frame
from facecore.faces.photo import as_planes
from facecore.networks.yunet import STRIDES, YuNet

#: Boxes that share more of their union than this are one face, as in OpenCV's tutorial.
_SAME_BOX = 0.3
#: Two heads are never nearer than this share of the wider one's width.
_NEAREST_HEADS = 0.4


class Detection(NamedTuple):
    """Where a face is. Points are x + iy, in pixels."""

    centre: complex
    #: From one side of the face to the other, so its angle is the face's tilt.
    across: complex
    #: The face's height over its width.
    tallness: float
    #: The eyes, the tip of the nose and the corners of the mouth.
    points: Array
    confidence: float

    @property
    def width(self) -> float:
        return abs(self.across)

    @property
    def way_up(self) -> complex:
        """Its tilt, to the nearest quarter turn."""
        return complex(1j ** round(cmath.phase(self.across) / (cmath.pi / 2)))

    def placed(self, frame: Frame) -> Self:
        """The same face in the photo that ``frame`` is a view of."""
        origin, step = frame
        return self._replace(
            centre=origin + step * self.centre,
            across=step * self.across,
            points=origin + step * self.points,
        )

    def is_at(self, other: Self) -> bool:
        """Whether the two are one face."""
        return abs(self.centre - other.centre) < _NEAREST_HEADS * max(self.width, other.width)

    def is_among(self, centres: Array, widths: Array) -> bool:
        """Whether it is at any of many faces."""
        return bool((abs(centres - self.centre) < _NEAREST_HEADS * widths.clip(self.width)).any())


class Detector:
    """Threads may share one."""

    def __init__(self, model: PathLike | None = None) -> None:
        self._network = YuNet(Path(model).expanduser() if model else None)

    def detect(self, rgb: Array, least: float, power: float = 0.5) -> list[Detection]:
        """The faces of confidence ``least`` or more, surest first.

        Both sides must be multiples of 32. Shadows are lifted by ``power``.
        """
        answers = self._network.run(as_planes(rgb, power, bgr=True))
        confidences = np.sqrt(answers[:, 0] * answers[:, 1])
        kept = np.flatnonzero(confidences >= least)
        if not len(kept):
            return []
        kept = kept[np.argsort(-confidences[kept], kind="stable")]
        answers, confidences = answers[kept], confidences[kept]
        corners, strides = (column[kept, None] for column in _cells(rgb.shape[:2]))
        # Positions are in cells from the cell's corner, and sizes are logarithms.
        points = corners + strides * answers.view(np.complex64)
        centres, sizes = points[:, 1], strides * np.exp(answers[:, 4:6])
        return [
            Detection(
                complex(centres[n]),
                complex(sizes[n, 0]),
                float(sizes[n, 1] / sizes[n, 0]),
                points[n, 3:],
                float(confidences[n]),
            )
            for n in _distinct(points.view(float)[:, 2:4], sizes)
        ]


def _distinct(centres: Array, sizes: Array) -> list[int]:
    """The boxes that are not the same as an earlier one."""
    lows, highs, areas = centres - sizes / 2, centres + sizes / 2, sizes[:, 0] * sizes[:, 1]
    is_left, kept = np.ones(len(areas), bool), list[int]()
    while is_left[first := int(is_left.argmax())]:
        sides = np.maximum(np.minimum(highs, highs[first]) - np.maximum(lows, lows[first]), 0)
        shared = sides[:, 0] * sides[:, 1]
        is_left &= shared <= _SAME_BOX * (areas + areas[first] - shared)
        is_left[first] = False
        kept.append(first)
    return kept


@functools.lru_cache(16)
def _cells(shape: Shape) -> tuple[Array, Array]:
    """The corner and the side of every cell, in the order of the network's answers."""
    grids = [np.mgrid[: shape[0] : stride, : shape[1] : stride] for stride in STRIDES]
    corners = np.concatenate([(x + 1j * y).ravel() for y, x in grids])
    return corners, np.repeat(np.array(STRIDES, float), [y.size for y, _ in grids])
