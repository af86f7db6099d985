"""Regrouping a library after a scan. A part that the user has spoken of is never split."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from facecore._util.arrays import Array
from facecore.library.catalogue import Catalogue
from facecore.library.store import Store
from facecore.matching.grouping import Linkage, Marks
from facecore.networks.sface import SFace

FLOOR = SFace.thresholds.floor
#: A part of more faces than this is not taken apart, or every scan would take as long as the first.
_SETTLED = 2000
_NAMED = "named"


class Union(NamedTuple):
    """Whole parts, and faces from parts that were taken apart, that should be one part."""

    parts: list[int]
    faces: list[int]


class _Pieces:
    """What is linked. ``labels`` has each face's part, or minus its id if it stands alone."""

    def __init__(self, catalogue: Catalogue, labels: Array) -> None:
        self.labels, self.owners = np.unique(labels, return_inverse=True)
        is_strong = catalogue.records["is_weak"] == 0
        self.has_strong = np.bincount(self.owners, is_strong) > 0
        self.is_new = (self.labels > catalogue.grouped) | (self.labels < 0)
        # Weak faces join a group, and do not shape it.
        counts = is_strong | ~self.has_strong[self.owners]
        self.sizes = np.bincount(self.owners[counts])
        self.means = np.zeros((len(self.labels), 128), np.float32)
        np.add.at(self.means, self.owners[counts], catalogue.records["vector"][counts])
        self.means /= self.sizes[:, None]

    def having(self, strong: bool, new: bool) -> Array:
        return np.flatnonzero((self.has_strong == strong) & (self.is_new == new))


def plan(catalogue: Catalogue) -> list[Union]:
    """The parts that should replace others."""
    is_doubted = np.isin(catalogue.parts, _doubted(catalogue))
    labels = np.where(is_doubted, -catalogue.ids, catalogue.parts)
    pieces = _Pieces(catalogue, labels)
    roots = _linked(pieces, _marks(catalogue, pieces.labels, pieces.owners))[pieces.owners]
    is_mixed = _differs(roots, catalogue.parts) | _differs(catalogue.parts, roots)
    changed = np.stack([roots, labels], axis=1)[is_mixed]
    unions = defaultdict[int, Union](lambda: Union([], []))
    for root, label in np.unique(changed, axis=0).tolist():
        (unions[root].faces if label < 0 else unions[root].parts).append(abs(label))
    return list(unions.values())


def apply(store: Store, unions: list[Union]) -> None:
    """A group without a name gets a new id when it changes, so no old id covers other faces."""
    names, moves = store.names(), []
    for parts, faces in unions:
        target = next((part for part in parts if part in names), None) or store.new_part()
        moves += [(part, target) for part in parts if part != target]
        store.assign((face, target) for face in faces)
    store.join(moves)
    store.mark_grouped()


def _doubted(catalogue: Catalogue) -> Array:
    """The old parts to take apart, since new faces are near them.

    A few dark photos of two people may have joined, and would draw in all the others of both.
    """
    pieces = _Pieces(catalogue, catalogue.parts)
    spoken_of = [*catalogue.names, *catalogue.joined, *(part for _, part in catalogue.rejections)]
    old = pieces.having(strong=True, new=False)
    old = old[~np.isin(pieces.labels[old], spoken_of) & (pieces.sizes[old] <= _SETTLED)]
    near = Linkage(pieces.means).near(FLOOR, old, pieces.having(strong=True, new=True))
    return np.asarray(pieces.labels[near])


def _linked(pieces: _Pieces, marks: dict[int, Marks]) -> Array:
    """For each piece, the one that stands for all that it joins."""
    linkage = Linkage(pieces.means, pieces.sizes, marks)
    new, old = pieces.having(strong=True, new=True), pieces.having(strong=True, new=False)
    # Old pieces that are far from every new one are far from any mean of them too.
    near = linkage.near(FLOOR, old, new)
    changed = linkage.link(FLOOR, np.union1d(new, near))
    linkage.attach(FLOOR, pieces.having(strong=False, new=False), changed)
    every = np.union1d(changed, np.setdiff1d(old, near))
    linkage.attach(FLOOR, pieces.having(strong=False, new=True), every)
    return linkage.roots()


def _differs(keys: Array, values: Array) -> Array:
    """For each face, whether those with its key have more than one value."""
    _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.bincount(owners, values != values[firsts][owners])[owners] > 0)


def _marks(catalogue: Catalogue, parts: Array, owners: Array) -> dict[int, Marks]:
    """Two faces of one photo stay apart, as do two names, and a face and whom it is not."""
    marks, places = defaultdict[int, Marks](Marks), {p: n for n, p in enumerate(parts.tolist())}
    photos = catalogue.photo_ids
    is_shared = np.bincount(photos)[photos] > 1
    for owner, photo in zip(owners[is_shared].tolist(), photos[is_shared].tolist(), strict=True):
        marks[owner].take(Marks({photo}, {photo}))
    for face, part in catalogue.rejections:
        marks[int(owners[np.searchsorted(catalogue.ids, face)])].has.add(("face", face))
        marks[places[part]].bars.add(("face", face))
    for theirs in catalogue.people.values():
        shared = Marks({_NAMED}, {_NAMED}, is_shared=True)
        for part in theirs:
            shared.take(marks[places[part]])
        marks.update({places[part]: shared for part in theirs})
    return dict(marks)
