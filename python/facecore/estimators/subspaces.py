"""Linear maps of feature vectors."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_count, check_number
from facecore._util.labels import encode_labels
from facecore.estimators.base import VectorTransformer, as_floats, checked_labels, in_chunks

#: Past this many samples and features, an exact PCA takes minutes and a randomised one seconds.
_EXACT_PCA = 3000


def class_means(samples: Array, codes: Array) -> tuple[Array, Array]:
    """Each class's mean sample, and how many it has."""
    counts = np.bincount(codes)
    shares = (1 / counts[codes]).astype(samples.dtype)
    averaging = sparse.csr_array((shares, (codes, np.arange(len(codes)))))
    return (averaging @ samples.reshape(len(codes), -1)).reshape(-1, *samples.shape[1:]), counts


class _Projection(VectorTransformer):
    mean_: Array
    components_: Array

    def transform(self, X: ArrayLike) -> Array:
        return in_chunks(lambda rows: (rows - self.mean_) @ self.components_.T, self._rows(X))


class _NeedsLabels:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags


class WeightedPCA(_Projection):
    """Principal components, each divided by a power of its standard deviation.

    Parameters
    ----------
    n_components : int
        The most to keep; fewer if the training set spans fewer.
    power : float
        0 is plain PCA and 1 whitens.

    Attributes
    ----------
    mean_ : array of shape (n_features,)
    components_ : array of shape (n_kept, n_features)
        With their weights applied.
    """

    def __init__(self, n_components: int = 100, power: float = 0.5) -> None:
        self.n_components = n_components
        self.power = power

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        samples = as_floats(self._rows(X, fitting=True))
        count = min(check_count("n_components", self.n_components), *samples.shape)
        power = check_number("power", self.power, 0, 2)
        self.mean_ = samples.mean(axis=0)
        lengths, axes = _principal_axes(samples - self.mean_, count)
        deviations = lengths / np.sqrt(max(len(samples) - 1, 1))
        self.components_ = axes * (deviations**-power).astype(axes.dtype)[:, None]
        return self


def _principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """The largest singular values that are not rounding, and their right vectors."""
    if not centred.any():
        return np.ones(1), np.zeros_like(centred[:1])
    is_wide = centred.shape[0] < centred.shape[1]
    if is_random := min(centred.shape) > max(_EXACT_PCA, 4 * count):
        _, lengths, vectors = randomized_svd(centred, count, random_state=0)
    else:
        gram = centred @ centred.T if is_wide else centred.T @ centred
        values, columns = linalg.eigh(gram, driver="evd")
        lengths, vectors = np.sqrt(values[::-1][:count].clip(0)), columns.T[::-1][:count]
    kept = lengths > lengths[0] * np.sqrt(8 * np.finfo(centred.dtype).eps)
    lengths, vectors = lengths[kept], vectors[kept]
    return lengths, (vectors / lengths[:, None]) @ centred if is_wide and not is_random else vectors


class RandomProjection(_Projection):
    """A projection on ``n_components`` Gaussian directions, drawn from ``random_state``."""

    def __init__(self, n_components: int = 504, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        samples = self._rows(X, fitting=True)
        shape = check_count("n_components", self.n_components, high=20_000), samples.shape[1]
        random = np.random.default_rng(self.random_state)
        self.mean_ = np.zeros(shape[1], np.float32)
        self.components_ = random.standard_normal(shape, np.float32) / shape[0] ** 0.5
        return self


class Fisher(_NeedsLabels, _Projection):
    """The directions that spread classes most, for the spread within them.

    Parameters
    ----------
    n_components : int
        The directions are sought among this many principal components.
    shrinkage : float
        The share of the mean within-class variance that is added in every direction.
    """

    def __init__(self, n_components: int = 300, shrinkage: float = 0.1) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = as_floats(self._rows(X, fitting=True))
        codes = encode_labels(checked_labels(y, len(samples)))[1]
        counts = np.bincount(codes)
        if len(counts) < 2:
            raise ValueError("Fisherfaces tells classes apart, but there is only one class")
        if counts.max() < 2:
            raise ValueError(
                "Fisherfaces learns how images of one person differ, so it cannot fit on one "
                "image a person; give somebody at least two, or use the elastic method"
            )
        pca = WeightedPCA(self.n_components, power=0).fit(samples)
        reduced = np.asarray(pca.transform(samples), float)
        means = class_means(reduced, codes)[0]
        within, between = reduced - means[codes], means * np.sqrt(counts)[:, None]
        scatter = within.T @ within
        spread = max(np.trace(scatter), 1e-6 * np.vdot(between, between)) or 1.0
        ridge = check_number("shrinkage", self.shrinkage, 1e-9) * spread / len(scatter)
        axes = linalg.eigh(between.T @ between, scatter + ridge * np.eye(len(scatter)))[1]
        axes = axes.T[::-1][: len(counts) - 1].astype(samples.dtype)
        self.mean_, self.components_ = pca.mean_, axes @ pca.components_
        return self


class ChannelWeights(_NeedsLabels, VectorTransformer):
    """The sum of channels, each weighted by its between-class over its within-class variance.

    Parameters
    ----------
    n_channels : int
        Each sample is this many channels of one length, end to end.

    Attributes
    ----------
    weights_ : array of shape (n_channels,)
        They sum to one, and are equal if no class has two different samples.
    """

    def __init__(self, n_channels: int = 1) -> None:
        self.n_channels = n_channels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        channels = self._channels(self._rows(X, fitting=True))
        codes = encode_labels(checked_labels(y, len(channels)))[1]
        means, counts = class_means(channels, codes)
        offsets, residuals = means - channels.mean(axis=0), channels - means[codes]
        between = counts @ np.vecdot(offsets, offsets)
        within = np.vecdot(residuals, residuals).sum(axis=0)
        ratios = np.zeros(self.n_channels)
        np.divide(between, within, out=ratios, where=within > 1e-9 * between)
        ratios = ratios if ratios.any() else np.ones(self.n_channels)
        self.weights_ = (ratios / ratios.sum()).astype(channels.dtype)
        return self

    def transform(self, X: ArrayLike) -> Array:
        channels = self._channels(self._rows(X))
        summed: Array = self.weights_ @ channels
        return summed

    @property
    def _n_features_out(self) -> int:
        return int(self.n_features_in_) // len(self.weights_)

    def _channels(self, samples: Array) -> Array:
        if samples.shape[1] % check_count("n_channels", self.n_channels):
            raise ValueError(f"{samples.shape[1]} features are not {self.n_channels} channels")
        return as_floats(samples).reshape(len(samples), self.n_channels, -1)
