"""Grouping faces by person: average linkage on unit vectors."""

import numpy as np

from facecore._util.arrays import Array

#: Similarities are worked out this many at a time.
_BLOCK = 1 << 22


def link(vectors: Array, floor: float) -> Array:
    """A group's number for each vector. Groups join while their mean cosine reaches ``floor``.

    That mean is the product of the two groups' mean vectors, so no matrix of pairs is kept. A join
    never brings a third group nearer, so all that are each other's nearest can join at once.
    """
    means, sizes = vectors.astype(np.float32), np.ones(len(vectors), np.float32)
    parents, nearest = np.arange(len(vectors)), np.zeros(len(vectors), int)
    active = stale = np.arange(len(vectors))
    while len(active) > 1:
        nearest[stale], scores = _nearest(means, stale, active)
        retired = stale[scores < floor]
        active = np.setdiff1d(active, retired, assume_unique=True)
        kept = active[(nearest[nearest[active]] == active) & (active < nearest[active])]
        kept = kept[np.isin(nearest[kept], active)]
        if not len(kept) and not len(retired):  # Rounding has left a circle of near ties.
            kept = stale[[scores.argmax()]] if len(stale) else active[:1]
        gone = nearest[kept]
        totals = means[kept] * sizes[kept, None] + means[gone] * sizes[gone, None]
        sizes[kept] += sizes[gone]
        means[kept], parents[gone] = totals / sizes[kept, None], kept
        active = np.setdiff1d(active, gone, assume_unique=True)
        stale = active[np.isin(nearest[active], np.concatenate([kept, gone, retired]))]
    while (parents != (higher := parents[parents])).any():
        parents = higher
    return np.unique(parents, return_inverse=True)[1]


def _nearest(means: Array, some: Array, among: Array) -> tuple[Array, Array]:
    """For ``some`` groups, the nearest other one of the sorted ``among``, and their score."""
    others, rows = means[among].T, max(_BLOCK // len(among), 1)
    nearest, scores = np.empty(len(some), int), np.empty(len(some), np.float32)
    for start in range(0, len(some), rows):
        part = np.s_[start : start + rows]
        products, lines = means[some[part]] @ others, np.arange(len(some[part]))
        products[lines, np.searchsorted(among, some[part])] = -np.inf
        best = products.argmax(axis=1)
        nearest[part], scores[part] = among[best], products[lines, best]
    return nearest, scores
