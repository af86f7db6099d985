"""The distance between gradientfaces."""

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike, as_numbers


def angle_distance(a: ArrayLike, b: ArrayLike) -> Array:
    """The angle between gradientfaces, the short way round, summed over their pixels.

    Parameters
    ----------
    a, b : uint8 arrays of shape (n, h, w) and (m, h, w)
        A lone ``(h, w)`` face counts as a stack of one.

    Returns
    -------
    float64 array of shape (n, m)
        In radians.

    Examples
    --------
    >>> angle_distance(np.uint8([[[0]]]), np.uint8([[[64]], [[192]]])) / np.pi
    array([[0.5, 0.5]])
    """
    return _native.angle_distance(*_angle_rows(a, b))


def nearest_angles(a: ArrayLike, b: ArrayLike, k: int = 1) -> tuple[Array, Array]:
    """The ``k`` faces of ``b`` nearest to each of ``a``, without holding every distance.

    Returns
    -------
    indices, distances : arrays of shape (n, k)
        Nearest first; ties go to the lower index.
    """
    return _native.nearest_angles(*_angle_rows(a, b), k)


def _angle_rows(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    a, b = as_numbers(a, "a"), as_numbers(b, "b")
    for name, faces in ("a", a), ("b", b):
        if faces.dtype != np.uint8 or faces.ndim not in (2, 3) or faces.size == 0:
            raise ValueError(
                f"{name} must be uint8 gradientfaces (n, h, w), and not empty; "
                f"got {faces.dtype} {faces.shape}"
            )
    if a.shape[-2:] != b.shape[-2:]:
        raise ValueError(f"the faces in a are {a.shape[-2:]} but those in b are {b.shape[-2:]}")
    pixels = a.shape[-2] * a.shape[-1]
    return a.reshape(-1, pixels), b.reshape(-1, pixels)
