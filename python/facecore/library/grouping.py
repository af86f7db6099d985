"""Joining a library's parts. Nothing is ever split, so what the user has said stays."""

from collections import defaultdict

import numpy as np

from facecore._util.arrays import Array
from facecore.library.catalogue import Catalogue
from facecore.library.store import Store
from facecore.matching.grouping import Linkage, Marks
from facecore.networks.sface import SFace

FLOOR = SFace.thresholds.floor
_NAMED = "named"


def plan(catalogue: Catalogue) -> list[list[int]]:
    """The sets of parts that should be one. Weak faces join a group, and do not shape it."""
    parts, owners = np.unique(catalogue.parts, return_inverse=True)
    is_strong = catalogue.records["is_weak"] == 0
    has_strong = np.bincount(owners, is_strong, len(parts)) > 0
    counts = is_strong | ~has_strong[owners]
    sizes, sums = np.bincount(owners[counts]), np.zeros((len(parts), 128), np.float32)
    np.add.at(sums, owners[counts], catalogue.records["vector"][counts])
    sums /= sizes[:, None]
    linkage = Linkage(sums, sizes, _marks(catalogue, parts, owners))
    is_new = parts > catalogue.grouped
    new, old = np.flatnonzero(has_strong & is_new), np.flatnonzero(has_strong & ~is_new)
    # Old parts that are far from every new one are far from any mean of them too.
    near = linkage.near(FLOOR, old, new)
    changed = linkage.link(FLOOR, np.union1d(new, near))
    linkage.attach(FLOOR, np.flatnonzero(~has_strong & ~is_new), changed)
    every = np.union1d(changed, np.setdiff1d(old, near))
    linkage.attach(FLOOR, np.flatnonzero(~has_strong & is_new), every)
    sets = defaultdict(list)
    for root, part in zip(linkage.roots().tolist(), parts.tolist(), strict=True):
        sets[root].append(part)
    return [each for each in sets.values() if len(each) > 1]


def apply(store: Store, sets: list[list[int]]) -> None:
    """A group without a name gets a new id when it grows, so an old id never covers more faces."""
    names, moves = store.names(), []
    for parts in sets:
        target = next((part for part in parts if part in names), None) or store.new_part()
        moves += [(part, target) for part in parts if part != target]
    store.join(moves)
    store.mark_grouped()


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
