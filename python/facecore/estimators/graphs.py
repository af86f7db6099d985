"""Neighbourhood graphs over training images, for locality-preserving projections."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from facecore._util.arrays import Array
from facecore.estimators.base import check_sample_count

Graph = sparse.csr_array
_ROWS = 512


def squared_distances(centred: Array) -> Array:
    """Between all pairs of images."""
    check_sample_count(len(centred), "a locality-preserving projection")
    rows = centred.reshape(len(centred), -1)
    squares: Array = rows @ rows.T
    lengths = squares.diagonal().copy()
    squares *= -2
    squares += lengths
    squares += lengths[:, None]
    return np.maximum(squares, 0, out=squares)


def heat_graph(squares: Array, k: int, t: float) -> Graph:
    """Weights e = exp(−d²/t) to each image's ``k`` nearest."""
    rows, columns = _nearest(squares, k, np.arange(len(squares)), same=False)
    return _symmetric(
        np.exp(-squares[rows, columns].astype(float) / t), rows, columns, len(squares)
    )


def supervised_graph(squares: Array, codes: Array, k: int, t: float) -> Graph:
    """Weights e(1+e)/l_intra to the ``k`` nearest of a class, e(1−e)/l_inter to the others'."""
    graph = Graph(squares.shape)
    for same, sign, count in (True, 1, len(codes)), (False, -1, _alike_pairs(squares, codes, t)):
        rows, columns = _nearest(squares, k, codes, same)
        heat = np.exp(-squares[rows, columns].astype(float) / t)
        weights = heat * (1 + sign * heat) / max(count, 1)
        graph = graph + _symmetric(weights, rows, columns, len(codes))
    return graph


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS) for start in range(0, count, _ROWS)]


def _nearest(squares: Array, k: int, codes: Array, same: bool) -> tuple[Array, Array]:
    """Edges from each image to its ``k`` nearest others with the same code, or with another."""
    k, edges = min(k, len(codes)), []
    for block in _blocks(len(codes)):
        rows = np.arange(len(codes))[block, None]
        allowed = np.where((codes[rows] == codes) == same, squares[block], np.inf)
        np.put_along_axis(allowed, rows, np.inf, axis=1)
        columns = np.argpartition(allowed, k - 1, axis=1)[:, :k]
        exists = np.isfinite(np.take_along_axis(allowed, columns, axis=1))
        edges.append(np.stack([np.broadcast_to(rows, exists.shape)[exists], columns[exists]]))
    starts, ends = np.concatenate(edges, axis=1)
    return starts, ends


def _alike_pairs(squares: Array, codes: Array, t: float) -> int:
    """How many pairs from different classes are more alike than such pairs are on average."""

    def blocks() -> Iterator[tuple[Array, Array]]:
        return ((squares[block], codes[block, None] != codes) for block in _blocks(len(codes)))

    pairs = len(codes) ** 2 - (np.bincount(codes) ** 2).sum()
    # One less than the heat, which keeps its digits when t is large.
    total = sum(np.expm1(some / -t).sum(dtype=float, where=differ) for some, differ in blocks())
    if not (mean := total / max(pairs, 1)) > -1:
        return 0
    limit = -t * np.log1p(mean)
    return sum(int(np.count_nonzero((some < limit) & differ)) for some, differ in blocks()) // 2


def _symmetric(weights: Array, rows: Array, columns: Array, count: int) -> Graph:
    graph = Graph((weights, (rows, columns)), shape=(count, count))
    return Graph(graph.maximum(graph.T))
