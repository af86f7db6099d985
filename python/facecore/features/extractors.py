"""Features of face images.

Every ``extract_`` function takes one image ``(h, w)`` or a stack ``(n, h, w)``, of any real type
and strides, and returns one result or a stack. A last axis of 3 or 4 is RGB. Filtering is a
linear convolution over a reflected border (``cba|abc|cba``). Angles turn from the x axis
(rightwards) towards the y axis (downwards).
"""

import math

from facecore import _native
from facecore._util.arrays import Array, ArrayLike
from facecore.images.stacks import per_image


def extract_olgbp(
    images: ArrayLike,
    *,
    scales: int = 3,
    orientations: int = 2,
    min_wavelength: float = 3.0,
    multiplier: float = 2.0,
    spread: float | None = None,
    full: bool = False,
) -> Array:
    """Orthogonal Log-Gabor binary patterns.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    scales : int
        How many wavelengths, 1 to 16.
    orientations : int
        Filters at each scale, 1 to 8. Even and odd scales take alternate angles.
    min_wavelength : float
        The finest scale's wavelength, in pixels.
    multiplier : float
        The ratio of each wavelength to the one before.
    spread : float, optional
        Angular deviation in radians; ``pi / (3 * orientations)`` by default.
    full : bool
        Keep all ``2 * orientations`` angles at every scale (LGBP).

    Returns
    -------
    uint8 array of shape ([n,] scales, 2, h, w)
        Bit ``v`` is set where filter ``v``'s real (index 0) or imaginary (1) part is positive.

    Examples
    --------
    >>> import numpy as np
    >>> extract_olgbp(np.eye(96, 84)).shape
    (3, 2, 96, 84)
    """
    if spread is None:
        spread = math.pi / (3 * max(orientations, 1))
    return per_image(
        _native.olgbp, images, scales, orientations, min_wavelength, multiplier, spread, full
    )


def extract_gabor(
    images: ArrayLike, step: int = 8, *, scales: int = 5, orientations: int = 8
) -> Array:
    """Gabor magnitudes at every ``step``-th pixel, starting from the first.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    step : int
        Pixels between samples.
    scales : int
        How many wavelengths, 1 to 8. They are ``4 * sqrt(2) ** scale`` pixels long.
    orientations : int
        Filters at each scale, 1 to 32, spread evenly over half a turn.

    Returns
    -------
    float32 array of shape ([n,] scales, orientations, h // step, w // step)
        In the units of the pixels.

    Examples
    --------
    >>> import numpy as np
    >>> extract_gabor(np.eye(192, 168), step=8).shape
    (5, 8, 24, 21)
    """
    return per_image(_native.gabor, images, scales, orientations, step)


def extract_circular_gabor(images: ArrayLike, step: int = 4, *, scales: int = 5) -> Array:
    """Circular Gabor magnitudes at every ``step``-th pixel, starting from the first.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    step : int
        Pixels between samples.
    scales : int
        How many wavelengths, 1 to 8. They are ``4 * sqrt(2) ** scale`` pixels long.

    Returns
    -------
    float32 array of shape ([n,] scales, h // step, w // step)
    """
    return per_image(_native.circular_gabor, images, scales, step)


def extract_csgt(images: ArrayLike, block: int = 4, *, scales: int = 5) -> Array:
    """Block statistics of circular Gabor magnitudes.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    block : int
        The side of a block, in pixels.
    scales : int
        How many wavelengths, 1 to 8. They are ``4 * sqrt(2) ** scale`` pixels long.

    Returns
    -------
    float32 array of shape ([n,] 2 * scales, h // block, w // block)
        Each scale's block means, then each scale's block standard deviations (``ddof=0``).

    Examples
    --------
    >>> import numpy as np
    >>> extract_csgt(np.eye(112, 92), block=4).shape
    (10, 28, 23)
    """
    return per_image(_native.csgt, images, scales, block)


def extract_gradientface(
    images: ArrayLike, order: int = 3, scale: int = 3, *, sigma: float | None = None
) -> Array:
    """The direction of the smoothed gradient at each pixel.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    order, scale : int
        Smooth with the B-spline of ``order + 1`` boxes of width ``scale``; 1 is no smoothing.
    sigma : float, optional
        Use a Gaussian of this deviation and its derivative instead.

    Returns
    -------
    uint8 array of shape ([n,] h, w)
        256 steps of a turn: 0 is brighter to the right, or flat; 64 is brighter below.

    Examples
    --------
    >>> import numpy as np
    >>> int(extract_gradientface(np.arange(20.0)[:, None] * np.ones(20))[10, 10])
    64
    """
    if sigma is not None:
        return per_image(_native.gaussian_gradientface, images, sigma)
    return per_image(_native.bspline_gradientface, images, order, scale)
