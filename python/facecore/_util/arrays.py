"""Array types, and the checks that every entry point shares."""

from collections.abc import Callable, Collection
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, int]
#: Anything ``numpy.asarray`` takes. NumPy's own alias is slow to import.
ArrayLike: TypeAlias = Any

_KERNEL_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "float32", "float64")))
_LUMA = np.array([0.299, 0.587, 0.114])


def as_numbers(values: ArrayLike, name: str) -> Array:
    """Return ``values`` as an array of real numbers."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must all have one size") from error
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def as_stack(images: ArrayLike) -> tuple[Array, bool]:
    """Return grey images ``(n, h, w)`` that the kernels read, and whether one was given alone."""
    array = as_numbers(images, "images")
    if array.size == 0:
        raise ValueError(f"images are empty: their shape is {array.shape}")
    if array.ndim in (3, 4) and array.shape[-1] in (3, 4):
        array = np.einsum("...c,c->...", array[..., :3], _LUMA, casting="unsafe", dtype=float)
    elif array.ndim in (3, 4) and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3):
        raise ValueError(
            "images must have shape (h, w) or (n, h, w), with a last axis of 3 or 4 for colour; "
            f"got {array.shape}"
        )
    if array.dtype not in _KERNEL_TYPES:
        native = array.dtype.newbyteorder("=")
        array = array.astype(native if native in _KERNEL_TYPES else np.float64)
    return (array[None], True) if array.ndim == 2 else (array, False)


def per_image(kernel: Callable[..., Array], images: ArrayLike, *arguments: object) -> Array:
    """Run a kernel so that one image gives one result and a stack gives a stack."""
    stack, is_single = as_stack(images)
    result = kernel(stack, *arguments)
    return result[0] if is_single else result


def white_level(images: Array) -> float:
    """The value that stands for white: 1, 255 or 65535."""
    if images.dtype in (np.uint8, np.uint16):
        return float(np.iinfo(images.dtype).max)
    peak = images.max()
    return 1.0 if peak <= 8 else 255.0 if peak <= 2048 else 65535.0


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return ``value`` if it is a whole number from ``low`` to ``high``."""
    if isinstance(value, Integral) and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_number(name: str, value: object, low: float = 0.0, high: float = 1e30) -> float:
    """Return ``value`` if it is a number from ``low`` to ``high``."""
    if isinstance(value, int | float | np.integer | np.floating) and low <= value <= high:
        return float(value)
    raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
