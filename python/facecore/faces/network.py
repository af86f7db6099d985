"""What the rest of the package needs of a face network. A stronger one is one more file."""

from typing import Protocol

import numpy as np

from facecore._util.arrays import Array
from facecore.faces.face import PORTRAIT_LAYOUT, PORTRAIT_POINTS, PORTRAIT_SHAPE, Face, points_of
from facecore.faces.geometry import Frame
from facecore.faces.photo import Photo


class Network(Protocol):
    """A portrait goes in and a vector comes out, where nearer is more alike."""

    def embed(self, portrait: Array, thorough: bool) -> Array:
        """The vector of an RGB portrait. A ``thorough`` one may take longer to be better."""

    def typical_distance(self, vector: Array) -> float:
        """The network's own calibration: how far strangers tend to lie from this vector."""


def aligned_portrait(face: Face, usual_layout: Array) -> Array:
    """A face's portrait with its landmarks in their places. A crop may have none of its own."""
    if face.layout is PORTRAIT_LAYOUT:
        return face.portrait
    layout = usual_layout if face.layout is None else face.layout
    with Photo(np.asarray(face.portrait)) as pixels:
        frame = Frame.fitting(PORTRAIT_POINTS, points_of(layout, pixels.shape))
        return pixels.view(frame, PORTRAIT_SHAPE)
