"""Codes of each pixel's neighbourhood, their histograms, and the chi-square distance."""

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike, Shape, as_numbers
from facecore._util.checks import check_count, check_shape
from facecore.images.stacks import as_stack, per_image

#: The bin of each LBP code: one for each of the 58 with at most two changes round the circle,
#: and a last for all the others.
_CODES = np.arange(256)
_IS_UNIFORM = np.bitwise_count(_CODES ^ (_CODES >> 1 | _CODES << 7) & 255) <= 2
UNIFORM = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM) - 1, 58).astype(np.uint8)
#: HOG's L2-Hys normalisation: the most that one value may be, and what keeps it finite.
_HOG_CLIP, _HOG_EPSILON = 0.2, 1e-5


def extract_lbp(images: ArrayLike, radius: float = 1.0) -> Array:
    """Local binary patterns of eight points, equal to scikit-image's ``"default"`` codes.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    radius : float
        Of the circle of points, in pixels. Beyond its edge an image is zero.

    Returns
    -------
    uint8 array of shape ([n,] h, w)

    References
    ----------
    Ojala, Pietikäinen and Mäenpää, IEEE Transactions on PAMI 24(7), 2002.

    Examples
    --------
    >>> int(extract_lbp([[1, 2, 3]] * 3)[1, 1])
    199
    """
    return per_image(_native.lbp, images, radius)


def extract_lpq(images: ArrayLike, window: int = 7) -> Array:
    """Local phase quantisation: eight signs of each window's lowest Fourier coefficients.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    window : int
        The window's side in pixels, an odd number.

    Returns
    -------
    uint8 array of shape ([n,] h, w)

    References
    ----------
    Ojansivu and Heikkilä, Image and Signal Processing, 2008.
    """
    return per_image(_native.lpq, images, window)


def extract_hog(images: ArrayLike, cell: int = 8, orientations: int = 9) -> Array:
    """Histograms of oriented gradients, normalised by L2-Hys in blocks of 2x2 cells.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    cell : int
        A cell's side in pixels.
    orientations : int
        Bins in half a turn.

    Returns
    -------
    float32 array of shape ([n,] h // cell - 1, w // cell - 1, 2, 2, orientations)

    References
    ----------
    Dalal and Triggs, Computer Vision and Pattern Recognition, 2005.
    """
    stack, is_single = as_stack(images)
    cell = check_count("cell", cell, high=min(stack.shape[1:]) // 2)
    rows, columns = (side // cell for side in stack.shape[1:])
    votes = _native.gradient_votes(stack, orientations)[:, :, : rows * cell, : columns * cell]
    table = _CODES.clip(max=orientations - 1).astype(np.uint8).tobytes()
    cells = _native.block_histograms(
        votes[:, 0].astype(np.uint8), votes[:, 1], table, rows, columns
    )
    cells /= np.maximum(cells.max(axis=(1, 2, 3), keepdims=True), 1e-30)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (2, 2), (1, 2))
    blocks = np.moveaxis(windows, 3, 5).reshape(len(cells), rows - 1, columns - 1, -1)
    blocks = _unit(np.minimum(_unit(blocks), _HOG_CLIP)).reshape(*blocks.shape[:3], 2, 2, -1)
    return blocks[0] if is_single else blocks


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + _HOG_EPSILON**2)[..., None])


def block_histograms(codes: ArrayLike, grid: Shape = (8, 8), bins: ArrayLike = None) -> Array:
    """The share of each block's pixels that falls in each bin.

    Parameters
    ----------
    codes : uint8 array of shape (..., h, w)
    grid : (rows, columns)
        How many blocks there are each way, as even as whole pixels allow.
    bins : uint8 array of shape (256,), optional
        The bin of each code; by default every code has its own.

    Returns
    -------
    float32 array of shape (..., rows, columns, n_bins)
    """
    codes, table = as_numbers(codes, "codes"), as_numbers(_CODES if bins is None else bins, "bins")
    if codes.dtype != np.uint8 or codes.ndim < 2 or codes.size == 0:
        raise ValueError(f"codes must be uint8 maps (..., h, w); got {codes.dtype} {codes.shape}")
    if table.shape != (256,) or not np.array_equal(table, table.astype(np.uint8)):
        raise ValueError("bins must give each of the 256 codes a whole number from 0 to 255")
    maps, table = codes.reshape(-1, *codes.shape[-2:]), table.astype(np.uint8)
    found = _native.block_histograms(maps, None, table.tobytes(), *check_shape("grid", grid))
    return found.reshape(*codes.shape[:-2], *found.shape[1:])


def chi_square(a: ArrayLike, b: ArrayLike) -> Array:
    """The distance Σ (a − b)² / (a + b) between histograms, leaving out bins empty in both.

    Parameters
    ----------
    a, b : arrays of shape (n, ...) and (m, ...)
        Counts or shares, from 0 to 1e12.

    Returns
    -------
    float32 array of shape (n, m)

    Examples
    --------
    >>> chi_square([[1, 0, 0]], [[0, 1, 0], [1, 0, 0]]).round(3)
    array([[2., 0.]], dtype=float32)
    """
    return _native.chi_square(as_histograms(a, "a"), as_histograms(b, "b")).T


def as_histograms(values: ArrayLike, name: str) -> Array:
    array = np.atleast_2d(as_numbers(values, name))
    if array.size == 0 or not 0 <= array.min() <= array.max() <= 1e12:
        raise ValueError(f"Negative values in data, NaN or none: {name} must be from 0 to 1e12")
    return array.reshape(len(array), -1).astype(np.float32, copy=False)
