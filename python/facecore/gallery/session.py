"""An open gallery: its file, the roster that is kept in step with it, and its models."""

import difflib
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np

from facecore._util.arrays import Array
from facecore.faces.face import CROP_SHAPE
from facecore.faces.finder import Finder
from facecore.gallery import access
from facecore.gallery.roster import Roster
from facecore.gallery.store import Store, StoredFace

T = TypeVar("T")

#: A file's times move in steps, so they tell of a change only once they are this old, in
#: nanoseconds: on most file systems, and on those that keep whole seconds.
_FINE_STEP, _COARSE_STEP = 30_000_000, 2_500_000_000


class Session:
    def __init__(self, path: Path, finder: Finder, rate: float | None) -> None:
        self.path, self.finder = path, finder
        #: The false-accept rate, if it is not the stored one.
        self.own_rate = rate
        self._seen: tuple[Roster, object] | None = Roster(), None

    def close(self) -> None:
        self._seen = None

    def roster(self) -> Roster:
        """The people in the file now, whatever has been done to it."""
        roster, signature = self._last_seen()
        return roster if signature == self._signature() else self.read(lambda _, roster: roster)

    def rate(self, roster: Roster) -> float:
        return self.own_rate or roster.settings.false_accept_rate

    def read(self, work: Callable[[Store, Roster], T]) -> T:
        """Run ``work`` on a view of the file, and on the roster of that very view."""

        def with_roster(store: Store) -> T:
            signature, now = self._signature(), time.time_ns()
            roster, known = self._last_seen()
            roster = roster if known == signature else roster.refreshed(store)
            changed = max(signature[2:])
            step = _FINE_STEP if changed % 1_000_000_000 else _COARSE_STEP
            self._seen = self._seen and (roster, signature if abs(now - changed) > step else None)
            return work(store, roster)

        self._last_seen()
        return access.read(self.path, with_roster)

    def write(self, work: Callable[[Store, Roster], T]) -> T:
        """Run ``work`` as one change, with the roster of the file that it changes."""
        before = self.roster()  # Most of the reading is done before others are locked out.
        return access.write(self.path, lambda store: work(store, before.refreshed(store)))

    def enrolled(self, roster: Roster, name: str) -> str:
        """The name as it is enrolled, or a KeyError."""
        if (spelling := roster.spelling(name)) is not None:
            return spelling
        guess = difflib.get_close_matches(str(name), roster.index.columns, 1)
        hint = f"; did you mean {guess[0]!r}?" if guess else ""
        raise KeyError(f"{name!r} is not enrolled in {self.path}{hint}")

    def faces_of(self, store: Store, roster: Roster, name: str) -> list[StoredFace]:
        ids = roster.photos_of(self.enrolled(roster, name))["id"]
        return [face for face, _, _ in store.faces(ids)]

    def _last_seen(self) -> tuple[Roster, object]:
        if (seen := self._seen) is None:
            raise ValueError(f"the gallery {self.path} is closed")
        return seen

    def _signature(self) -> tuple[int, int, int, int]:
        try:
            return access.signature(self.path)
        except FileNotFoundError:
            raise access.gone(self.path) from None


def crops_of(faces: Iterable[StoredFace]) -> Array:
    return np.frombuffer(b"".join(face.crop for face in faces), np.uint8).reshape(-1, *CROP_SHAPE)


def templates_of(faces: list[StoredFace]) -> Array:
    return np.array([np.frombuffer(face.template, np.uint8) for face in faces])
