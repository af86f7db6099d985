"""Data sets: public ones by name, your own by path, and rendered faces."""

from facecore.datasets.faces import Faces
from facecore.datasets.loading import load
from facecore.datasets.named import NAMED
from facecore.datasets.synthetic import make_faces

NAMES = tuple(NAMED)

__all__ = ["NAMES", "Faces", "load", "make_faces"]
