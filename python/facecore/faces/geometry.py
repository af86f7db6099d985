"""Turns, scales and shifts of the plane. A point is the complex number x + iy."""

from typing import NamedTuple, Self

import numpy as np

from facecore._util.arrays import Array, Shape


class Frame(NamedTuple):
    """Where a picture lies in a photo: its pixel z shows the photo at ``origin + step * z``."""

    origin: complex
    step: complex

    @classmethod
    def around(cls, centre: complex, step: complex, shape: Shape) -> Self:
        """The frame of a picture of ``shape`` whose middle shows ``centre``."""
        return cls(centre - step * middle(shape), step)

    @classmethod
    def fitting(cls, places: Array, points: Array) -> Self:
        """The frame that takes ``places`` nearest to ``points``, by least squares."""
        mean = places.sum() / len(places)
        offsets = places - mean
        step = complex(np.vdot(offsets, points) / np.vdot(offsets, offsets))
        return cls(complex(points.sum() / len(points) - step * mean), step)

    def shrunk(self, factor: float) -> Self:
        """The same place in a copy of the photo that is ``factor`` times smaller."""
        corner = 0.5 + 0.5j
        return type(self)((self.origin + corner) / factor - corner, self.step / factor)


def middle(shape: Shape) -> complex:
    return complex(shape[1] - 1, shape[0] - 1) / 2
