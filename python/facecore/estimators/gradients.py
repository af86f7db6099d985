"""Features of the gradient's direction, and a recogniser that smooths for each probe's noise."""

import math
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import clone

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_count
from facecore._util.labels import as_labels
from facecore.estimators.base import Recognizer, one_column_for_two
from facecore.estimators.extractors import Extractor
from facecore.features import extractors
from facecore.features.histograms import block_histograms
from facecore.images.stacks import as_stack

#: The smoothing's standard deviation, in pixels, if the images were nothing but noise.
_BLUR_PER_NOISE = 5.5
#: The noise of a training set is measured on about this many of its images.
_NOISE_SAMPLE = 32

Spline = tuple[int, int]


class Gradientface(Extractor):
    """The angles of :func:`facecore.extract_gradientface`.

    Parameters
    ----------
    order, scale : int or "auto"
        The B-spline of ``order + 1`` boxes, each ``scale`` pixels wide. ``"auto"`` smooths
        more, the noisier the images are.
    sigma : float, optional
        Use the Gaussian original instead, with this deviation in pixels.

    Attributes
    ----------
    order_, scale_ : int
        The spline for the training images.
    """

    def __init__(
        self, order: int | str = "auto", scale: int | str = "auto", sigma: float | None = None
    ) -> None:
        self.order = order
        self.scale = scale
        self.sigma = sigma

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return self.sigma is None and "auto" in (self.order, self.scale)

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        images = as_stack(X)[0]
        sample = images[:: math.ceil(len(images) / _NOISE_SAMPLE)]
        self.order_, self.scale_ = self.spline_for(_relative_noise(sample) if self.learns else 0.0)
        return super().fit(images)

    def spline_for(self, noise: float) -> Spline:
        """The order and scale for noise that is this share of the images' deviation."""
        orders = (1, 3) if self.order == "auto" else (check_count("order", self.order, 0),)
        scales = range(1, 10) if self.scale == "auto" else (check_count("scale", self.scale),)
        splines = [(order, scale) for order in orders for scale in scales]
        # Wide splines of low order are boxy; they are only for those who ask for them.
        smooth = [(order, scale) for order, scale in splines if order > 1 or scale <= 2]
        choices = smooth if len(orders) > 1 else splines
        return min(choices, key=lambda spline: abs(_deviation(spline) - _BLUR_PER_NOISE * noise))

    def _extract(self, images: Array) -> Array:
        return extractors.extract_gradientface(images, self.order_, self.scale_, sigma=self.sigma)


class AdaptiveRecognizer(Recognizer):
    """Gradientfaces, where a probe that is noisier than the training images gets more smoothing.

    Both sides of a comparison must be smoothed alike, so it keeps its training images.
    """

    def fit(self, X: ArrayLike, y: ArrayLike = None, **params: Any) -> Self:
        super().fit(X, y, **params)
        is_adaptive = len(self.steps) > 1 and getattr(self.steps[-2][1], "learns", False)
        training = (self._images(X).copy(), as_labels(y)) if is_adaptive else None
        return self.keep(training)

    def keep(self, training: Any) -> Self:
        """Hold the training images and labels, or None if the smoothing is fixed."""
        self.training_ = training
        self._smoother: dict[Spline, Recognizer] = {}
        return self

    def similarity(self, X: ArrayLike) -> Array:
        if getattr(self, "training_", None) is None:
            return super().similarity(X)
        images, step = self._images(X), self.steps[-2][1]
        own = step.order_, step.scale_
        splines = [
            max(own, step.spline_for(_relative_noise(one[None])), key=_deviation) for one in images
        ]
        scores = np.empty((len(images), len(self.classes_)))
        for spline in set(splines):
            rows = [row for row, each in enumerate(splines) if each == spline]
            model = Recognizer(self.steps[-2:]) if spline == own else self._refitted(spline)
            scores[rows] = model.similarity(images[rows])
        return scores

    def predict(self, X: ArrayLike, **params: Any) -> Array:
        best = self.similarity(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: ArrayLike, **params: Any) -> Array:
        return one_column_for_two(self.similarity(X))

    def _images(self, X: ArrayLike) -> Array:
        for _, step in self.steps[:-2]:
            X = step.transform(X)
        return as_stack(X)[0]

    def _refitted(self, spline: Spline) -> Recognizer:
        cache = self._smoother
        if spline not in cache:
            steps = [("features", Gradientface(*spline)), ("classifier", clone(self.steps[-1][1]))]
            cache[spline] = Recognizer(steps).fit(*self.training_)
        return cache[spline]


def _deviation(spline: Spline) -> float:
    order, scale = spline
    return math.sqrt((order + 1) * (scale**2 - 1) / 12)


def _relative_noise(images: Array) -> float:
    """The deviation of the noise, as a share of that of the pixels.

    A second difference along both axes cancels nearly all of a face and multiplies white noise
    by six. Its median ignores the edges that remain.
    """
    peak = max(float(images.max()), -float(images.min()))
    if min(images.shape[1:]) < 3 or not 0 < peak < np.inf:
        return 0.0
    sample = np.multiply(images, 1 / peak, dtype=np.float32)
    down = sample[:, :-2] + sample[:, 2:] - 2 * sample[:, 1:-1]
    both = np.abs(down[..., :-2] + down[..., 2:] - 2 * down[..., 1:-1]).ravel()
    both.partition(len(both) // 2)
    contrast = sample.std(axis=(1, 2)).mean()
    return float(both[len(both) // 2] / (6 * 0.6745) / contrast) if contrast > 0 else 0.0


class OGPF(Extractor):
    """Orthogonal gradient phase faces, reconstructed: the gradient's angle from each direction.

    Parameters
    ----------
    directions : int
        How many there are in half a turn.
    sigma : float
        The Gaussian's deviation in pixels.
    """

    def __init__(self, directions: int = 5, sigma: float = 0.9) -> None:
        self.directions = directions
        self.sigma = sigma

    def _extract(self, images: Array) -> Array:
        angles = extractors.extract_gradientface(images, sigma=self.sigma)
        return (
            angles[:, None] - _directions(self.directions).round().astype(np.uint8)[:, None, None]
        )


class OGBP(Extractor):
    """Orthogonal gradient binary patterns, reconstructed: a sign bit for each direction.

    Parameters
    ----------
    directions : int
        How many there are in half a turn, up to 8.
    sigma : float
        The Gaussian's deviation in pixels.
    """

    def __init__(self, directions: int = 8, sigma: float = 1.0) -> None:
        self.directions = directions
        self.sigma = sigma

    def _extract(self, images: Array) -> Array:
        rises = (np.arange(256)[:, None] - _directions(self.directions) + 64) % 256 < 128
        codes = np.packbits(rises, axis=1, bitorder="little")[:, 0]
        return np.asarray(codes[extractors.extract_gradientface(images, sigma=self.sigma)])


def _directions(count: int) -> Array:
    """In 256ths of a turn."""
    return np.arange(check_count("directions", count, high=8)) * (128 / count)


class CSGMP(Extractor):
    """Centre-symmetric gradient magnitude and phase patterns, reconstructed, as histograms.

    Parameters
    ----------
    sigma : float
        The Gaussian's deviation in pixels.
    grid : int
        How many blocks there are each way.
    """

    def __init__(self, sigma: float = 0.6, grid: int = 8) -> None:
        self.sigma = sigma
        self.grid = grid

    def _extract(self, images: Array) -> Array:
        codes = extractors.extract_gradientface(images, sigma=self.sigma) >> 5 << 4
        pixels = images.astype(np.float32)
        length: Array = ndimage.gaussian_gradient_magnitude(pixels, self.sigma, axes=(1, 2))
        padded: Array = np.pad(length, ((0, 0), (1, 1), (1, 1)), "symmetric")
        offsets = (1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2)
        ring = [padded[:, y : y + length.shape[1], x : x + length.shape[2]] for y, x in offsets]
        # A Kirsch response is eight times three neighbours, less three times all eight.
        arcs = [ring[n - 1] + ring[n] + ring[(n + 1) % 8] for n in range(8)]
        for bit in range(4):
            codes |= (arcs[bit] > arcs[bit + 4]).view(np.uint8) << bit
        return block_histograms(codes, (self.grid, self.grid), np.arange(256) % 128)
