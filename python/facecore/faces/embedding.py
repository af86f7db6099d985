"""From a face to a network's vector."""

import math
from collections.abc import Iterable

import numpy as np

from facecore._util.arrays import Array
from facecore._util.files import PathLike
from facecore._util.threads import map_in_order
from facecore.faces.face import CROP_LAYOUT, Face, aligned
from facecore.faces.finder import AnyPhoto, Finder
from facecore.faces.photo import as_planes
from facecore.networks.choice import choose
from facecore.networks.network import Network

#: Shadows are lifted until the darkest fifth of the face reaches this share of the brightest
#: pixel, by a square root at most. Lifting every face costs LFW's pairs 0.15 points.
_DARK_LEVEL = 0.2


def output_of(network: Network, face: Face, mirror: bool, usual: Array = CROP_LAYOUT) -> Array:
    """The network's raw output for a face or, with ``mirror``, its mean for both sides."""
    square = aligned(face, network.alignment, usual)
    planes = as_planes(square, lifting_power(square, network.alignment.face))[None]
    if not mirror:
        return np.asarray(network.run(planes)[0])
    return np.asarray(network.run(np.concatenate([planes, planes[..., ::-1]])).mean(axis=0))


def lifting_power(square: Array, face: tuple[slice, slice]) -> float:
    greens = square[face][..., 1].ravel()
    fifth = len(greens) // 5
    dark = max(int(np.sort(greens, kind="stable")[fifth]), 1) / max(int(square.max()), 1)
    return 1.0 if dark >= _DARK_LEVEL else max(math.log(_DARK_LEVEL, dark), 0.5)


def embed(
    photos: AnyPhoto | Iterable[AnyPhoto],
    *,
    network: PathLike | None = None,
    mirror: bool = False,
    cropped: bool = False,
    bgr: bool = False,
    detector: PathLike | None = None,
) -> Array:
    """The vector of the largest face in a photo, for a vector database of your own.

    SFace's vectors have unit length, so their product is their cosine. dlib's are as
    face_recognition gives them. A photo with no face is a ``ValueError``.

    Parameters
    ----------
    photos : a photo as for ``Gallery``, or a list of them
    network : {"sface", "dlib"} or path, optional
        As for ``Gallery``.
    mirror : bool
        Also run the network on the mirror image, as enrolment does. It takes twice as long.
    cropped : bool
        Whether the pictures are face crops already.
    bgr : bool
        Whether colour arrays are in OpenCV's order.
    detector : path, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.

    Returns
    -------
    float32 array of shape (length,), or (n, length) for a list
    """
    chosen, finder = choose(network), Finder(detector, bgr)
    chosen.load()

    def one(photo: AnyPhoto) -> Array:
        face = finder.with_layout(finder.find(photo, cropped=cropped).largest(photo), guess=True)
        return chosen.vector(output_of(chosen, face, mirror))

    is_one = isinstance(photos, str | bytes | bytearray | memoryview) or any(
        hasattr(photos, name) for name in ("read", "__array_interface__")
    )
    if not isinstance(photos, Iterable) or (is_one and getattr(photos, "ndim", 0) < 4):
        return one(photos)  # type: ignore[arg-type]
    vectors = list(map_in_order(one, photos))  # type: ignore[arg-type]
    return np.array(vectors, np.float32).reshape(-1, chosen.length)
