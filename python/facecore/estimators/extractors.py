"""Transformers from images ``(n, h, w)`` to feature vectors."""

import math
from typing import Self

import numpy as np

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_choice, check_count
from facecore.estimators.base import TakesImages, Transformer, in_chunks
from facecore.features import extractors
from facecore.features.illumination import normalize_illumination
from facecore.images.stacks import as_stack, resize, white_level


class Standardize(TakesImages, Transformer):
    """Bring images to one size and, on request, to one range.

    Parameters
    ----------
    max_side : int or None
        Larger images are shrunk by the smallest whole factor that fits them into this.
        Later images of any size are resized to match the training ones.
    rescale : bool
        Put white at 1, whether it was at 1, 255 or 65535.
    """

    learns = False

    def __init__(self, max_side: int | None = 128, rescale: bool = False) -> None:
        self.max_side = max_side
        self.rescale = rescale

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        images = as_stack(X)[0]
        longest = max(images.shape[1:])
        limit = longest if self.max_side is None else check_count("max_side", self.max_side)
        factor = math.ceil(longest / limit)
        self.shape_ = tuple(math.ceil(side / factor) for side in images.shape[1:])
        self.white_, self.peak_ = white_level(images), _peak(images)
        return self

    def transform(self, X: ArrayLike) -> Array:
        self._check_fitted()
        images = as_stack(X)[0]
        gain = np.float32(1 / self._white(images)) if self.rescale else None
        if images.shape[1:] != self.shape_:
            images = resize(images, (self.shape_[0], self.shape_[1]))
        return images if gain is None else np.multiply(images, gain, dtype=np.float32)

    def _white(self, images: Array) -> float:
        if images.dtype == np.uint8 and self.white_ == 255:
            return 255
        # Images about as bright as the training ones are on their scale, whatever that was.
        is_alike = self.peak_ / 32 <= _peak(images) <= self.peak_ * 32
        return self.white_ if is_alike else white_level(images)


class Illumination(TakesImages, Transformer):
    """Evens out the light of images, with :func:`facecore.normalize_illumination`.

    Parameters
    ----------
    method : {"tan-triggs", "equalize", "weberface", "self-quotient"}
        As for :func:`facecore.normalize_illumination`.
    """

    learns = False

    def __init__(self, method: str = "tan-triggs") -> None:
        self.method = method

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        self.shape_ = as_stack(X)[0].shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Array:
        self._check_fitted()
        return in_chunks(lambda few: normalize_illumination(few, self.method), as_stack(X)[0])


def _peak(images: Array) -> float:
    peak = max(float(images.max()), -float(images.min()))
    if not peak <= 1e15:
        raise ValueError("images contain NaN, infinity or values over 1e15")
    return peak


def _relative_log(maps: Array, floor: float = 0.1) -> Array:
    """ln(map / its mean + floor) over the last two axes, in place."""
    means = maps.mean(axis=(-2, -1), keepdims=True)
    maps /= np.where(means > 0, means, 1)
    maps += floor
    logs: Array = np.log(maps, out=maps)
    return logs


class Extractor(TakesImages, Transformer):
    """A step that learns nothing, and turns each image into one vector."""

    learns = False

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        self.shape_ = as_stack(X)[0].shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Array:
        self._check_fitted()
        images = as_stack(X)[0]
        if images.shape[1:] != self.shape_:
            raise ValueError(f"images are {images.shape[1:]} but those in fit were {self.shape_}")
        return self._extract(images).reshape(len(images), -1)

    def _extract(self, images: Array) -> Array:
        raise NotImplementedError


class Pixels(Extractor):
    """The pixels themselves."""

    def _extract(self, images: Array) -> Array:
        return images


class OLGBP(Extractor):
    """The codes of :func:`facecore.extract_olgbp`.

    Parameters
    ----------
    scales, orientations : int
        How many wavelengths, and how many filters at each.
    min_wavelength, multiplier : float
        The shortest wavelength in pixels, and the ratio of each to the one before.
    full : bool
        Keep twice the orientations at every scale (LGBP).
    log : bool
        Filter the logarithm of each image, which is better in the dark.
    """

    def __init__(
        self,
        scales: int = 3,
        orientations: int = 2,
        min_wavelength: float = 3.0,
        multiplier: float = 2.0,
        full: bool = False,
        log: bool = False,
    ) -> None:
        self.scales = scales
        self.orientations = orientations
        self.min_wavelength = min_wavelength
        self.multiplier = multiplier
        self.full = full
        self.log = log

    def _extract(self, images: Array) -> Array:
        return extractors.extract_olgbp(
            _relative_log(images.clip(0).astype(np.float32), 1 / 32) if self.log else images,
            scales=self.scales,
            orientations=self.orientations,
            min_wavelength=self.min_wavelength,
            multiplier=self.multiplier,
            full=self.full,
        )


class Gabor(Extractor):
    """The magnitudes of :func:`facecore.extract_gabor`.

    Parameters
    ----------
    step : int
        Pixels between samples.
    scales, orientations : int
        How many wavelengths and directions the bank has.
    normalize : {"point", "map", "log", None}
        Each point's magnitudes to unit length; each map to zero mean and unit variance; or each
        map to ln(map / its mean + 0.1).
    """

    def __init__(
        self, step: int = 8, scales: int = 5, orientations: int = 8, normalize: str | None = "point"
    ) -> None:
        self.step = step
        self.scales = scales
        self.orientations = orientations
        self.normalize = normalize

    def _extract(self, images: Array) -> Array:
        check_choice("normalize", self.normalize, ("point", "map", "log", None))
        return in_chunks(self._normalized, images)

    def _normalized(self, images: Array) -> Array:
        maps = extractors.extract_gabor(
            images, self.step, scales=self.scales, orientations=self.orientations
        ).reshape(len(images), self.scales * self.orientations, -1)
        if self.normalize == "point":
            spread = np.sqrt(np.einsum("nfp,nfp->np", maps, maps))[:, None]
        elif self.normalize == "map":
            maps -= maps.mean(axis=2, keepdims=True)
            spread = np.sqrt(np.vecdot(maps, maps) / maps.shape[2])[..., None]
        else:
            return _relative_log(maps[:, :, None]) if self.normalize else maps
        maps *= 1 / np.where(spread > 1e-18, spread, 1)
        return maps


class CircularGabor(Extractor):
    """The magnitudes of :func:`facecore.extract_circular_gabor`.

    Parameters
    ----------
    step : int
        Pixels between samples.
    scales : int
        How many wavelengths, 1 to 8. They are ``4 * sqrt(2) ** scale`` pixels long.
    log : bool
        Take the logarithm of each map over its mean, which is better in uneven light.
    """

    def __init__(self, step: int = 4, scales: int = 5, log: bool = True) -> None:
        self.step = step
        self.scales = scales
        self.log = log

    def _extract(self, images: Array) -> Array:
        maps = extractors.extract_circular_gabor(images, self.step, scales=self.scales)
        return _relative_log(maps) if self.log else maps


class BlockStatistics(Extractor):
    """The ten channels of :func:`facecore.extract_csgt`, end to end.

    Parameters
    ----------
    block : int
        The side of a block, in pixels.
    log : bool
        Take the logarithm of each map over its mean, which is better in uneven light.
    """

    def __init__(self, block: int = 4, log: bool = True) -> None:
        self.block = block
        self.log = log

    def _extract(self, images: Array) -> Array:
        maps = extractors.extract_csgt(images, self.block)
        return _relative_log(maps) if self.log else maps
