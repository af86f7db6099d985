"""Nearest-neighbour classifiers. A class's similarity is minus its least distance."""

from typing import Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike, as_numbers
from facecore._util.checks import check_choice
from facecore._util.labels import best_per_class
from facecore.estimators.base import Classifier, TakesImages, in_chunks, unit_rows
from facecore.features.histograms import as_histograms


def _euclidean(a: Array, b: Array) -> Array:
    """Distances between the rows of ``a`` and of ``b``, over any leading axes."""
    squares = a @ b.mT
    squares *= -2
    squares += np.vecdot(a, a)[..., :, None]
    squares += np.vecdot(b, b)[..., None, :]
    distances: Array = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return distances


class _Neighbor(Classifier):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = self._samples(X, fitting=True)
        codes = self._encode(y, len(samples))
        order = np.argsort(codes, kind="stable")
        self.samples_, self.codes_ = samples[order], codes[order]
        return self

    def similarity(self, X: ArrayLike) -> Array:
        def score(samples: Array) -> Array:
            return best_per_class(-self._distances(samples), self.codes_)

        return in_chunks(score, self._samples(X), 16 * len(self.codes_))

    def _samples(self, X: ArrayLike, fitting: bool = False) -> Array:
        raise NotImplementedError

    def _distances(self, samples: Array) -> Array:
        raise NotImplementedError


class NearestNeighbor(_Neighbor):
    """The class of the nearest training sample.

    Parameters
    ----------
    metric : {"euclidean", "cosine", "chi-square"}
        ``"cosine"`` is the Euclidean distance between samples scaled to unit length.
        ``"chi-square"`` is for histograms, whose values are never negative.
    """

    def __init__(self, metric: str = "euclidean") -> None:
        self.metric = metric

    def _samples(self, X: ArrayLike, fitting: bool = False) -> Array:
        check_choice("metric", self.metric, ("euclidean", "cosine", "chi-square"))
        if self.metric == "chi-square":
            return as_histograms(self._rows(X, fitting), "X")
        # Distances come from differences of large squares, which float32 would blur.
        samples = self._rows(X, fitting).astype(float, copy=False)
        return unit_rows(samples) if self.metric == "cosine" else samples

    def _distances(self, samples: Array) -> Array:
        if self.metric == "chi-square":
            return _native.chi_square(samples, self.samples_).T
        return _euclidean(samples, self.samples_)


class AngleNeighbor(_Neighbor):
    """The class of the nearest gradientface, given as a row of uint8 angles."""

    def predict(self, X: ArrayLike) -> Array:
        nearest = _native.nearest_angles(self._samples(X), self.samples_, 1)[0][:, 0]
        return self.classes_[self.codes_[nearest]]

    def _samples(self, X: ArrayLike, fitting: bool = False) -> Array:
        samples = self._rows(X, fitting)
        if samples.dtype != np.uint8:
            raise ValueError(f"angles must be uint8, not {samples.dtype}")
        return samples

    def _distances(self, samples: Array) -> Array:
        return _native.angle_distance(samples, self.samples_)


class MatrixNeighbor(TakesImages, _Neighbor):
    """The class of the nearest feature matrix.

    A smaller matrix is compared with the top left corner of those seen in ``fit``, so a
    projection can be cut to fewer components without fitting again.

    Parameters
    ----------
    distance : {"columns", "frobenius"}
        The sum of the columns' Euclidean distances, or the distance over all entries.
    """

    def __init__(self, distance: str = "columns") -> None:
        self.distance = distance

    def _samples(self, X: ArrayLike, fitting: bool = False) -> Array:
        check_choice("distance", self.distance, ("columns", "frobenius"))
        matrices = as_numbers(X, "X")
        if matrices.ndim != 3 or matrices.size == 0 or not np.isfinite(matrices).all():
            raise ValueError(f"X must be finite matrices (n, p, q); its shape is {matrices.shape}")
        columns = np.ascontiguousarray(matrices.mT, float)
        if not fitting:
            self._check_fitted()
            if np.greater(columns.shape, self.samples_.shape)[1:].any():
                raise ValueError("these matrices are larger than those seen in fit")
        return columns

    def _distances(self, samples: Array) -> Array:
        known = self.samples_[:, : samples.shape[1], : samples.shape[2]]
        if self.distance == "frobenius":
            return _euclidean(samples.reshape(len(samples), -1), known.reshape(len(known), -1))
        total: Array = _euclidean(samples.swapaxes(0, 1), known.swapaxes(0, 1)).sum(axis=0)
        return total
