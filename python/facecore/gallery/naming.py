"""Letting the faces check the names that folders, files and rosters have given them."""

import numpy as np

from facecore._util.arrays import Array
from facecore.matching.grouping import link
from facecore.matching.index import Index
from facecore.networks.network import NameLimits

ANOTHER_PERSON = "not the person in this name's other photos"
TWO_PEOPLE = "this name's photos show different people"
SECOND_NAME = "the same person as"


def objections(index: Index, name: str, new: Array, limits: NameLimits) -> list[str | None]:
    """For each of a name's ``new`` vectors, why it plainly cannot have that name, if so."""
    known = index.vectors()[index.positions(name)]
    vectors, causes = np.concatenate([known, new]), np.full(len(known) + len(new), None)
    is_new = np.arange(len(vectors)) >= len(known)
    is_odd = is_new & _is_odd(vectors, limits.other_person)
    causes[is_odd] = ANOTHER_PERSON
    kept = np.flatnonzero(~is_odd)
    groups = link(vectors[kept], limits.two_people)
    if len(known):
        causes[kept[~np.isin(groups, groups[: len(known)])]] = ANOTHER_PERSON
    elif groups.any():
        causes[kept] = TWO_PEOPLE
    elif (other := same_face(index, vectors[kept], limits)) is not None:
        causes[kept] = f"{SECOND_NAME} {other!r}"
    return list(causes[len(known) :])


def _is_odd(vectors: Array, limit: float) -> Array:
    """Those that are like no other, where some others are alike and so say who is meant."""
    best = np.empty(len(vectors))
    for start in range(0, len(vectors), 256):
        products = vectors[start : start + 256] @ vectors.T
        np.fill_diagonal(products[:, start:], -1)
        best[start : start + 256] = products.max(axis=1)
    is_odd = best < limit
    return np.asarray(is_odd & (is_odd.mean() < 0.5))


def same_face(index: Index, vectors: Array, limits: NameLimits) -> str | None:
    """The enrolled person whom one person's ``vectors`` plainly show, by their mean cosine."""
    if not len(index):
        return None
    counts = np.bincount(index.owners)
    means = np.bincount(index.owners, index.vectors() @ vectors.mean(axis=0)) / counts.clip(1)
    excess = means - np.where(counts * len(vectors) == 1, limits.one_person_once, limits.one_person)
    return index.names[excess.argmax()] if excess.max() >= 0 else None
