"""Two-dimensional subspaces: images stay matrices, and their features are ZᵀXA."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_choice, check_count, check_number
from facecore._util.labels import encode_labels
from facecore.estimators import graphs
from facecore.estimators.base import TakesImages, Transformer, checked_labels, in_chunks
from facecore.estimators.subspaces import class_means
from facecore.images.stacks import as_stack, white_level

#: Added to the matrix that is to be kept small, as a share of its trace. With less, LDA
#: picks directions in which a few training images happen to agree, and accuracy collapses.
_RIDGE = 5e-4
#: The paper's own objectives get only enough to be solvable.
_LEAST_RIDGE = 1e-6
#: This many images and their products stay in cache.
_CHUNK = 32


class _Training:
    """Centred training images on a 0..255 scale, and what criteria need of them, each made once."""

    def __init__(self, images: Array, y: ArrayLike, k: int, t: float | None) -> None:
        self.images = np.multiply(images, 255 / white_level(images), dtype=np.float32)
        self.mean = self.images.mean(axis=0)
        self.images -= self.mean
        self._y, self._k, self._t = y, k, t

    @cached_property
    def codes(self) -> Array:
        return encode_labels(checked_labels(self._y, len(self.images)))[1]

    @cached_property
    def weighted_means(self) -> Array:
        means, counts = class_means(self.images, self.codes)
        return means * np.sqrt(counts, dtype=np.float32)[:, None, None]

    @cached_property
    def heat(self) -> "_Laplacian":
        squares = graphs.squared_distances(self.images)
        return _Laplacian(graphs.heat_graph(squares, self._k, self._width(squares)), self)

    @cached_property
    def supervised(self) -> "_Laplacian":
        squares = graphs.squared_distances(self.images)
        graph = graphs.supervised_graph(squares, self.codes, self._k, self._width(squares))
        return _Laplacian(graph, self)

    def _width(self, squares: Array) -> float:
        return float(squares.mean()) if self._t is None else self._t


class _Laplacian:
    """A graph's degrees D, and the images times a matrix whose symmetric part is L = D − S."""

    def __init__(self, graph: graphs.Graph, data: _Training) -> None:
        if not graph.max() > 0:
            raise ValueError("t is so small that no two images are neighbours; raise it")
        self.scale = float(graph.max())  # Kept apart, since the weights may be far below float32.
        self.degrees = (graph.sum(axis=1) / self.scale).astype(np.float32)
        # Each edge once, which is half the work of both directions.
        edges = sparse.triu(graph / self.scale, 1, "csr").astype(np.float32)
        laplacian = sparse.diags_array(self.degrees, format="csr") - 2 * edges
        rows = data.images.reshape(len(data.images), -1)
        self.images = np.asarray(laplacian @ rows).reshape(data.images.shape)


class _Side:
    """Scatter matrices of the images' rows or, if ``transposed``, of their columns."""

    def __init__(self, data: _Training, transposed: bool) -> None:
        self.data, self._transposed = data, transposed

    @cached_property
    def total(self) -> Array:
        return self._product(self.data.images, self.data.images) / len(self.data.images)

    @cached_property
    def between(self) -> Array:
        means = self.data.weighted_means
        return self._product(means, means) / len(self.data.images)

    @property
    def within(self) -> Array:
        within: Array = self.total - self.between
        return within if np.trace(within) > 1e-5 * np.trace(self.total) else 0 * within

    def local(self, graph: _Laplacian) -> Array:
        """Xᵀ(L⊗I)X"""
        product = self._product(self.data.images, graph.images)
        symmetric: Array = (product + product.T) / 2
        return graph.scale * symmetric

    def degree(self, graph: _Laplacian) -> Array:
        """Xᵀ(D⊗I)X"""
        weighted = self.data.images + self.data.mean
        weighted *= np.sqrt(graph.degrees)[:, None, None]
        return graph.scale * self._product(weighted, weighted)

    def _product(self, a: Array, b: Array) -> Array:
        """Σᵢ aᵢᵀbᵢ, in float32 a few images at a time, summed in float64."""
        size = a.shape[1 if self._transposed else 2]
        total = np.zeros((size, size))
        for start in range(0, len(a), _CHUNK):
            left, right = a[start : start + _CHUNK], b[start : start + _CHUNK]
            if self._transposed:
                total += (left @ right.mT).sum(axis=0)
            else:
                total += left.reshape(-1, size).T @ right.reshape(-1, size)
        return total


def _unit_trace(matrix: Array) -> Array:
    scaled: Array = matrix / (np.trace(matrix) or 1.0)
    return scaled


def _regularized(matrix: Array, ridge: float) -> Array:
    return _unit_trace(matrix) + ridge * np.eye(len(matrix))


#: A criterion gives the matrix to make large, and the one to keep small.
Criterion = Callable[[_Side], tuple[Array, Array]]

_CRITERIA: dict[str, Criterion] = {
    "pca": lambda side: (side.total, np.eye(len(side.total))),
    "lda": lambda side: (side.between, side.within),
    "lpp": lambda side: (side.degree(side.data.heat), side.local(side.data.heat)),
    "slpp": lambda side: (side.degree(side.data.supervised), side.local(side.data.supervised)),
    "slpp+pca": lambda side: (side.total, side.local(side.data.supervised)),
    "slpp+lda": lambda side: (
        side.between,
        _unit_trace(side.within) + _unit_trace(side.local(side.data.supervised)),
    ),
}


def _difference(gain: Callable[[_Side], Array]) -> Criterion:
    def criterion(side: _Side) -> tuple[Array, Array]:
        graph, spread = side.data.supervised, gain(side)
        return (spread + spread.T) / 2 - side.local(graph), side.degree(graph)

    return criterion


def _fisher_ratio(side: _Side) -> Array:
    within = _regularized(side.within, _LEAST_RIDGE) * (np.trace(side.within) or 1.0)
    return linalg.solve(within, side.between)


_DIFFERENCES = {
    "slpp+pca": _difference(lambda side: side.total),
    "slpp+lda": _difference(_fisher_ratio),
}


def _solve(side: _Side, name: str, formulation: str) -> Array:
    """Unit-length axes as columns, best first."""
    criterion, ridge = _CRITERIA[name], _RIDGE
    if formulation == "difference" and name in _DIFFERENCES:
        criterion, ridge = _DIFFERENCES[name], _LEAST_RIDGE
    # Directions in which no image differs, such as a constant border, would win as 0 / 0.
    variances, axes = linalg.eigh(side.total)
    span = axes[:, variances > 1e-6 * variances[-1]]
    large, small = (span.T @ matrix @ span for matrix in criterion(side))
    axes = span @ linalg.eigh(large, _regularized(small, ridge))[1][:, ::-1]
    # Each axis's largest entry is made positive, so that features do not flip with rounding.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    unit: Array = axes * signs / np.linalg.norm(axes, axis=0)
    return unit.astype(np.float32)


class MatrixProjection(TakesImages, Transformer):
    """Projects each image X to ZᵀXA, with A learned from its rows and Z from its columns.

    Parameters
    ----------
    rows, columns : {"pca", "lda", "lpp", "slpp", "slpp+pca", "slpp+lda"}
        The criterion for A, and for Z; ``columns=None`` leaves Z out. ``slpp`` is LPP on the
        supervised graph.
    n_components : int
        How many axes ``transform`` uses on each side. All are kept, so it can be changed
        after ``fit``.
    formulation : {"ratio", "difference"}
        How the ``+`` criteria join their parts.
    n_neighbors : int
        How many images each is joined to in a graph.
    t : float, optional
        The width of the heat kernel, for pixels in 0..255. By default, the mean squared
        distance between training images.

    Attributes
    ----------
    row_axes_, column_axes_ : arrays of shape (w, at most w) and (h, at most h), or None
    """

    def __init__(
        self,
        rows: str = "pca",
        columns: str | None = None,
        n_components: int = 8,
        formulation: str = "ratio",
        n_neighbors: int = 5,
        t: float | None = None,
    ) -> None:
        self.rows = rows
        self.columns = columns
        self.n_components = n_components
        self.formulation = formulation
        self.n_neighbors = n_neighbors
        self.t = t

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        check_choice("formulation", self.formulation, ("ratio", "difference"))
        check_choice("rows", self.rows, _CRITERIA)
        check_choice("columns", self.columns, [*_CRITERIA, None])
        t = None if self.t is None else check_number("t", self.t, 1e-6)
        images = _finite(as_stack(X)[0])
        if all(np.array_equal(image, images[0]) for image in images):
            raise ValueError("a projection needs at least two training images that differ")
        data = _Training(images, y, check_count("n_neighbors", self.n_neighbors), t)
        self.row_axes_ = _solve(_Side(data, False), self.rows, self.formulation)
        self.column_axes_ = None
        if self.columns is not None:
            self.column_axes_ = _solve(_Side(data, True), self.columns, self.formulation)
        self.shape_ = images.shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Array:
        self._check_fitted()
        images, count = as_stack(X)[0], check_count("n_components", self.n_components)
        if images.shape[1:] != self.shape_:
            raise ValueError(f"images are {images.shape[1:]} but those in fit were {self.shape_}")
        right = np.ascontiguousarray(self.row_axes_[:, :count])
        projected = _finite(in_chunks(lambda few: few @ right, images))
        left = self.column_axes_
        return projected if left is None else left[:, :count].T @ projected


def _finite(values: Array) -> Array:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError("images contain NaN or infinity")
    return values
