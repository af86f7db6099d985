"""A library file at one moment, searchable in memory."""

import difflib
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from facecore._util.arrays import Array
from facecore.library.results import FaceRecord, Group
from facecore.library.store import FACE, Photo, Store
from facecore.networks.network import unit
from facecore.storage.kinds import Change


def _none() -> Array:
    return np.empty(0, int)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """It never changes, so threads can share one. Each array has an entry for every face."""

    change: Change | None = None
    contents: int | None = None
    photos: dict[int, Photo] = field(default_factory=dict)
    ids: Array = field(default_factory=_none)
    photo_ids: Array = field(default_factory=_none)
    records: Array = field(default_factory=lambda: np.empty(0, FACE))
    parts: Array = field(default_factory=_none)
    names: dict[int, str] = field(default_factory=dict)
    rejections: list[tuple[int, int]] = field(default_factory=list)
    joined: list[int] = field(default_factory=list)
    #: Parts with higher ids have not been compared with the others.
    grouped: int = 0

    def refreshed(self, store: Store) -> Self:
        """The file as it is now. The photos and faces are read again only if they have changed."""
        if (change := store.last_change()) == self.change:
            return self
        (contents, grouped), new = store.state(), self
        if contents != self.contents:
            ids, photo_ids, records = store.faces()
            new = replace(
                self, ids=ids, photo_ids=photo_ids, records=records, photos=store.photos()
            )
        parts = store.members()
        if len(parts) != len(new.ids):
            raise store.damaged("some faces are in no group")
        new = replace(new, parts=parts, names=store.names(), rejections=store.rejections())
        return replace(
            new, change=change, contents=contents, grouped=grouped, joined=store.joined()
        )

    @cached_property
    def people(self) -> dict[str, list[int]]:
        """Each name's parts, oldest first."""
        people = defaultdict(list)
        for part in sorted(self.names):
            people[self.names[part]].append(part)
        return dict(people)

    @cached_property
    def group_ids(self) -> Array:
        """A person's group has the id of their oldest part."""
        groups = np.arange(self.parts.max(initial=0) + 1)
        groups[list(self.names)] = [self.people[name][0] for name in self.names.values()]
        return np.asarray(groups[self.parts])

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The groups' ids and sizes, largest first."""
        ids, sizes = np.unique(self.group_ids, return_counts=True)
        order = np.argsort(-sizes, kind="stable")
        return ids[order], sizes[order]

    def groups(self, named: bool | None, start: int, stop: int | None) -> list[Group]:
        ids, sizes = self.sizes
        wanted = np.s_[:] if named is None else np.isin(ids, list(self.names)) == named
        pairs = zip(
            ids[wanted][start:stop].tolist(), sizes[wanted][start:stop].tolist(), strict=True
        )
        return [Group(n, self.names.get(n), size, partial(self.faces_of, n)) for n, size in pairs]

    def faces_of(self, group: int, start: int = 0, stop: int | None = None) -> list[FaceRecord]:
        order, groups = self._by_group
        places = order[slice(*np.searchsorted(groups, [group, group + 1]))]
        vectors = self.records["vector"][places]
        return self.ranked(places, vectors @ unit(vectors.sum(axis=0)), start, stop)

    def ranked(
        self, places: Array, scores: Array, start: int = 0, stop: int | None = None
    ) -> list[FaceRecord]:
        order = np.argsort(-scores, kind="stable")[start:stop]
        arrays = self.ids, self.photo_ids, self.records["box"], self.group_ids
        rows = zip(
            *(a[places[order]].tolist() for a in arrays), scores[order].tolist(), strict=True
        )
        return [
            FaceRecord(n, Path(self.photos[photo].path), tuple(box), g, self.names.get(g), score)
            for n, photo, box, g, score in rows
        ]

    def parts_of(self, group: int) -> list[int]:
        """A group's parts. The id of a group that has since been given a name finds only itself."""
        if group not in self.parts:
            raise KeyError(f"there is no group {group}; it may have changed, so list them again")
        parts = self.people[self.names[group]] if group in self.names else [group]
        return parts if parts[0] == group else [group]

    def person(self, name: str) -> list[int]:
        if parts := self.people.get(unicodedata.normalize("NFC", str(name))):
            return parts
        guess = difflib.get_close_matches(str(name), self.people, 1)
        hint = f"; did you mean {guess[0]!r}?" if guess else ""
        raise KeyError(f"nobody is named {name!r}{hint}")

    def group_of(self, face: int) -> int:
        return int(self.group_ids[self.place_of(face)])

    def place_of(self, face: int) -> int:
        if face not in self.ids:
            raise KeyError(f"there is no face {face}")
        return int(np.searchsorted(self.ids, face))

    @cached_property
    def _by_group(self) -> tuple[Array, Array]:
        order = np.argsort(self.group_ids, kind="stable")
        return order, self.group_ids[order]
