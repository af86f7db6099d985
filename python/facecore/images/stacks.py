"""Arrays of any type and layout as the stacks of grey images that kernels read."""

from collections.abc import Callable

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike, Shape, as_numbers
from facecore._util.checks import check_shape

_KERNEL_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "float32", "float64")))
_LUMA = np.array([0.299, 0.587, 0.114])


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
    try:
        result = kernel(stack, *arguments)
    except TypeError as error:
        raise ValueError(f"a parameter has the wrong type: {error} {_notes(error)}") from None
    return result[0] if is_single else result


def _notes(error: Exception) -> str:
    return " ".join(getattr(error, "__notes__", []))


def white_level(images: Array) -> float:
    """The value that stands for white: 1, 255 or 65535."""
    if images.dtype in (np.uint8, np.uint16):
        return float(np.iinfo(images.dtype).max)
    peak = images.max()
    return 1.0 if peak <= 8 else 255.0 if peak <= 2048 else 65535.0


def resize(images: ArrayLike, size: Shape) -> Array:
    """Resample, as float32 in the units of the pixels.

    Shrinking averages over each new pixel's area; enlarging interpolates linearly.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    size : (height, width)
        The new size in pixels.
    """
    height, width = check_shape("size", size)
    return per_image(_native.resize, images, height, width)
