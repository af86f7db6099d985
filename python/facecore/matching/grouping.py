"""Grouping faces by person: average linkage on unit vectors."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from facecore._util.arrays import Array

#: Similarities are worked out this many at a time.
_BLOCK = 1 << 22
#: One person's thousands of faces would take as many rounds, so batches of this size are grouped
#: first: at this floor, and then at the real one if more than this many groups are left.
_BATCH, _SURE, _MANY = 2000, 0.6, 20_000


@dataclass
class Marks:
    """What keeps groups apart: neither may have what the other bars."""

    has: set[Hashable] = field(default_factory=set)
    bars: set[Hashable] = field(default_factory=set)
    #: Whether several groups hold these very marks, so that what one gains they all do.
    is_shared: bool = False

    def allow(self, other: Self) -> bool:
        return self.has.isdisjoint(other.bars) and self.bars.isdisjoint(other.has)

    def take(self, other: Self) -> None:
        self.has |= other.has
        self.bars |= other.bars


class Linkage:
    """Groups join while their mean cosine reaches a floor.

    That mean is the product of the two groups' mean vectors, so no matrix of pairs is kept. A join
    never brings a third group nearer, so all that are each other's nearest can join at once.
    """

    def __init__(
        self, means: Array, sizes: Array | None = None, marks: dict[int, Marks] | None = None
    ) -> None:
        self._means = means.astype(np.float32)
        self._sizes = np.ones(len(means), np.float32) if sizes is None else sizes.astype(np.float32)
        self._marks = marks or {}
        self._parents = np.arange(len(means))

    def roots(self) -> Array:
        """For each first group, the one that stands for all that it has joined."""
        while (self._parents != (higher := self._parents[self._parents])).any():
            self._parents = higher
        return self._parents

    def link(self, floor: float, among: Array) -> Array:
        """Join those of the sorted ``among`` that should be, and return those that are left."""
        for level, most in (max(_SURE, floor), _BATCH), (floor, _MANY):
            for start in range(0, len(among), _BATCH) if len(among) > most else ():
                self._link(level, among[start : start + _BATCH])
            among = among[self._parents[among] == among]
        self._link(floor, among)
        return np.asarray(among[self._parents[among] == among])

    def near(self, floor: float, some: Array, among: Array) -> Array:
        """Those of ``some`` that could join a group of ``among``."""
        return some[self._nearest(some, among, floor)[1] >= floor] if len(among) else some[:0]

    def attach(self, floor: float, some: Array, among: Array) -> None:
        """Put each of ``some`` in the nearest group of ``among``, without changing its mean."""
        if not len(some) or not len(among):
            return
        nearest, scores = self._nearest(some, among, floor)
        for one, other in zip(some[scores >= floor], nearest[scores >= floor], strict=True):
            self._adopt(other, one)

    def _link(self, floor: float, active: Array) -> None:
        means, sizes = self._means, self._sizes
        nearest, stale = np.zeros(len(means), int), active
        while len(active) > 1:
            nearest[stale], scores = self._nearest(stale, active, floor)
            retired = stale[scores < floor]
            active = np.setdiff1d(active, retired, assume_unique=True)
            kept = active[(nearest[nearest[active]] == active) & (active < nearest[active])]
            kept = kept[np.isin(nearest[kept], active)]
            if not len(kept) and not len(retired):  # Rounding has left a circle of near ties.
                kept = stale[[scores.argmax()]] if len(stale) else active[:1]
            tried = kept
            kept = kept[[self._adopt(one, nearest[one]) for one in kept.tolist()]]
            gone = nearest[kept]
            totals = means[kept] * sizes[kept, None] + means[gone] * sizes[gone, None]
            sizes[kept] += sizes[gone]
            means[kept] = totals / sizes[kept, None]
            active = np.setdiff1d(active, gone, assume_unique=True)
            stale = active[np.isin(nearest[active], np.concatenate([tried, gone, retired]))]
            stale = np.union1d(stale, tried)

    def _adopt(self, parent: int, child: int) -> bool:
        """Whether it could: shared marks may have grown since the two chose each other."""
        if not self._allows(parent, child):
            return False
        self._parents[child] = parent
        if marks := self._marks.pop(child, None):
            both = marks, self._marks.get(parent, Marks())
            small, self._marks[parent] = sorted(both, key=lambda m: (m.is_shared, len(m.has)))
            self._marks[parent].take(small)
        return True

    def _allows(self, one: int, other: int) -> bool:
        marks = self._marks
        return one not in marks or other not in marks or marks[one].allow(marks[other])

    def _nearest(self, some: Array, among: Array, floor: float) -> tuple[Array, Array]:
        """For ``some`` groups, the nearest other of ``among`` that each may join, and the score."""
        others, rows = self._means[among].T, max(_BLOCK // len(among), 1)
        nearest, scores = np.empty(len(some), int), np.empty(len(some), np.float32)
        for start in range(0, len(some), rows):
            part = some[start : start + rows]
            products, lines = self._means[part] @ others, np.arange(len(part))
            own = np.searchsorted(among, part).clip(max=len(among) - 1)
            products[lines[among[own] == part], own[among[own] == part]] = -np.inf
            best = products.argmax(axis=1)
            for line in np.flatnonzero(products[lines, best] >= floor) if self._marks else ():
                row = products[line]
                while row[best[line]] >= floor and not self._allows(part[line], among[best[line]]):
                    row[best[line]] = -np.inf
                    best[line] = row.argmax()
            nearest[start : start + rows] = among[best]
            scores[start : start + rows] = products[lines, best]
        return nearest, scores


def link(vectors: Array, floor: float) -> Array:
    """A group's number for each vector."""
    (linkage := Linkage(vectors)).link(floor, np.arange(len(vectors)))
    return np.unique(linkage.roots(), return_inverse=True)[1]
