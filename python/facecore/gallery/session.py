"""An open gallery: its file, the roster that is kept in step with it, and its models."""

import difflib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from facecore.faces.finder import Finder
from facecore.gallery.formats import GALLERY
from facecore.gallery.roster import Roster
from facecore.gallery.store import Store, StoredFace
from facecore.networks.choice import with_hash
from facecore.networks.network import Network
from facecore.storage.transactions import File

T = TypeVar("T")

#: A file's times move in steps, so they tell of a change only once they are this old, in
#: nanoseconds: on most file systems, and on those that keep whole seconds.
_FINE_STEP, _COARSE_STEP = 30_000_000, 2_500_000_000


class Session:
    def __init__(self, path: Path, finder: Finder, rate: float | None) -> None:
        self.path, self.file, self.finder = path, File(path, GALLERY), finder
        #: The false-accept rate, if it is not the stored one.
        self.own_rate = rate
        #: The gallery's network as the user gave it, whose file may have moved since it was stored.
        self.network: Network | None = None
        self._seen: tuple[Roster, object] | None = Roster(), None

    def close(self) -> None:
        self._seen = None

    def use(self, network: Network | None) -> None:
        self.network, self._seen = network, (self._last_seen()[0], None)

    def roster(self) -> Roster:
        """The people in the file now, whatever has been done to it."""
        roster, signature = self._last_seen()
        return roster if signature == self.file.signature() else self.read(lambda _, now: now)

    def rate(self, roster: Roster) -> float:
        return self.own_rate or roster.settings.false_accept_rate

    def read(self, work: Callable[[Store, Roster], T]) -> T:
        """Run ``work`` on a view of the file, and on the roster of that very view."""

        def with_roster(store: Store) -> T:
            # The name may have gone to another file since this one was opened.
            signature, now = self.file.signature(), time.time_ns()
            roster, known = self._last_seen()
            if not known == before == signature:
                roster = roster.refreshed(store, self.network)
            changed = max(signature[2:])
            step = _FINE_STEP if changed % 1_000_000_000 else _COARSE_STEP
            is_settled = signature == before and abs(now - changed) > step
            self._seen = self._seen and (roster, signature if is_settled else None)
            return work(store, roster)

        self._last_seen()
        before = self.file.signature()
        return self.file.read(with_roster)

    def write(self, work: Callable[[Store, Roster], T]) -> T:
        """Run ``work`` as one change, with the roster of the file that it changes."""

        def with_roster(store: Store) -> T:
            roster = before.refreshed(store, self.network)
            method, stored = roster.index.method, roster.settings.matching.network
            if method.network and stored and not stored.sha256:
                known = replace(method, network=with_hash(method.network))
                store.write_settings(store.settings().using(known))
            return work(store, roster)

        before = self.roster()  # Most of the reading is done before others are locked out.
        return self.file.write(with_roster)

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

    def require_same_kind(self, before: Roster, now: Roster) -> None:
        """Refuse work that was prepared for a gallery that has since been upgraded or replaced."""
        is_same = before.index.method.is_same(now.index.method)
        if not is_same or before.settings.cropped != now.settings.cropped:
            raise OSError(f"{self.path} became another kind of gallery meanwhile; try again")

    def _last_seen(self) -> tuple[Roster, object]:
        if (seen := self._seen) is None:
            raise ValueError(f"the gallery {self.path} is closed")
        return seen
