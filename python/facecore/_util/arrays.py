"""Array types."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, int]
#: Anything ``numpy.asarray`` takes. NumPy's own alias is slow to import.
ArrayLike: TypeAlias = Any


def as_numbers(values: ArrayLike, name: str) -> Array:
    """Return ``values`` as an array of real numbers."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must all have one size") from error
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array
