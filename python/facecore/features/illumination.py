"""Evening out the light of face images, as a step before any method."""

import numpy as np

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_choice
from facecore.images.stacks import as_stack

# Each method's constants are its paper's.
_GAMMA, _INNER_SIGMA, _OUTER_SIGMA, _ALPHA, _TAU = 0.2, 1.0, 2.0, 0.1, 10.0
_WEBER_SIGMA, _WEBER_GAIN = 1.0, 2.0
#: The self-quotient's deviations in pixels, with plain Gaussians for its paper's weighted ones.
_QUOTIENT_SIGMAS = (1.0, 2.0, 4.0)
#: Added to a divisor, as a share of the brightest pixel, so that black does not amplify noise.
_DARK = 1 / 255


def normalize_illumination(images: ArrayLike, method: str = "tan-triggs") -> Array:
    """Take most of the lighting out of images.

    Parameters
    ----------
    images : array of shape (h, w) or (n, h, w)
    method : {"tan-triggs", "equalize", "weberface", "self-quotient"}
        A band-pass of the gamma-lifted image; histogram equalisation; local relative contrast;
        or the image over its own blur.

    Returns
    -------
    float32 array of the same shape
        From 0 to 1.

    References
    ----------
    Tan and Triggs 2010; Wang, Li, Yang and Liao 2011 (Weberface); Wang, Li and Wang 2004
    (self-quotient).
    """
    check_choice("illumination", method, METHODS)
    stack, is_single = as_stack(images)
    black = np.minimum(stack.min(axis=(1, 2), keepdims=True), 0).astype(float)
    span = stack.max(axis=(1, 2), keepdims=True) - black
    if not np.isfinite(span).all():
        raise ValueError("images contain NaN or infinity")
    even = METHODS[method](((stack - black) / np.where(span > 0, span, 1)).astype(np.float32))
    return even[0] if is_single else even


def _blur(images: Array, sigma: float) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.gaussian_filter(images, (0, sigma, sigma)))


def _mean(images: Array) -> Array:
    return np.asarray(images.mean(axis=(1, 2), keepdims=True))


def _equalize(images: Array) -> Array:
    """Each pixel becomes the share of its image that is no brighter."""
    rows = images.reshape(len(images), -1)
    ranks = [np.searchsorted(np.sort(row), row, "right") for row in rows]
    return np.asarray(np.reshape(ranks, images.shape) / rows.shape[1], np.float32)


def _tan_triggs(images: Array) -> Array:
    lifted = images**_GAMMA
    detail = _blur(lifted, _INNER_SIGMA) - _blur(lifted, _OUTER_SIGMA)
    for most in np.inf, _TAU:
        strength = _mean(np.minimum(np.abs(detail), most) ** _ALPHA) ** (1 / _ALPHA)
        detail /= np.maximum(strength, 1e-6)
    return np.asarray((np.tanh(detail / _TAU) + 1) / 2)


def _weberface(images: Array) -> Array:
    from scipy import ndimage

    smooth = _blur(images, _WEBER_SIGMA)
    excess = 9 * (smooth - ndimage.uniform_filter(smooth, (0, 3, 3)))
    return np.asarray(np.arctan(_WEBER_GAIN * excess / (smooth + _DARK)) / np.pi + 0.5)


def _self_quotient(images: Array) -> Array:
    ratios = [(images + _DARK) / (_blur(images, sigma) + _DARK) for sigma in _QUOTIENT_SIGMAS]
    return np.asarray(np.mean(np.arctan(ratios), axis=0) / (np.pi / 2), np.float32)


METHODS = {
    "equalize": _equalize,
    "tan-triggs": _tan_triggs,
    "weberface": _weberface,
    "self-quotient": _self_quotient,
}
