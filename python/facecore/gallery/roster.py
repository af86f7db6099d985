"""The people of a gallery file at one moment, searchable in memory."""

import itertools
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from facecore._util.arrays import Array
from facecore.gallery.results import Candidate, Match
from facecore.gallery.store import Row, Settings, Store
from facecore.matching.decision import PEOPLE_COMPARED, Rule
from facecore.matching.index import Index, Observed
from facecore.matching.methods import Method
from facecore.networks.choice import is_same
from facecore.networks.network import Network

_PHOTO = np.dtype([("id", "i8"), ("checksum", "i8"), ("crop_sum", "i8")])
#: Faces are indexed this many at a time, so that a large file is not in memory twice over.
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Roster:
    """It never changes, so threads and signal handlers can share one without a lock."""

    settings: Settings = field(default_factory=Settings)
    index: Index = field(default_factory=lambda: Index.empty(Method()))
    #: A record for each of the index's templates.
    photos: Array = field(default_factory=lambda: np.empty(0, _PHOTO))
    change: tuple[int, int] | None = None
    #: The names that are not in Unicode's composed form, by that form.
    spellings: dict[str, str] = field(default_factory=dict)

    def refreshed(self, store: Store, given: Network | None) -> Self:
        """The roster of the file as it is now. Within one history only the changes are read.

        If the user has ``given`` the file's own network, it is run from where they said.
        """
        summary = store.summary()
        method = summary.settings.matching
        method = replace(method, network=given) if is_same(method.network, given) else method
        is_same_method = method == self.index.method
        if is_same_method and summary.change is not None and summary.change == self.change:
            return self
        changed = store.changed_since(self.change)
        if changed is None or not is_same_method:
            store.check_structure()
            roster, changed = type(self)(index=Index.empty(method)), []
        else:
            roster = self._without(changed)
        last = int(roster.photos["id"].max(initial=0))
        rewritten = store.faces(face for face in changed if face <= last)
        roster = roster._with(itertools.chain(rewritten, store.faces_after(last)))
        store.check_totals(summary, len(roster.photos), int(roster.photos["checksum"].sum()))
        return replace(roster, settings=summary.settings, change=summary.change)

    @property
    def rule(self) -> Rule:
        return Rule(**self.settings.own_rule) if self.settings.own_rule else self.index.method.rule

    def spelling(self, name: object) -> str | None:
        """The name as it was enrolled: file systems and keyboards compose accents differently."""
        if not isinstance(name, str):
            return None
        composed = unicodedata.normalize("NFC", name)
        forms = name, composed, self.spellings.get(composed)
        return next((str(form) for form in forms if form in self.index.columns), None)

    def photos_of(self, name: str) -> Array:
        """A person's records, oldest first."""
        photos = self.photos[self.index.positions(name)]
        return photos[np.argsort(photos["id"])]

    def floor(self, name: str, rate: float) -> float:
        """The score that a face needs to get this name, before calibration."""
        return self.rule.floor_for(rate, len(self.index.columns), len(self.index.positions(name)))

    def decide(self, ranked: list[tuple[str, float]], rate: float, top: int = 1) -> Match:
        """Accept or reject the best of some ranked people."""
        if not ranked:
            return Match(None, reason="empty")
        name, score = ranked[0]
        scores, people = [score for _, score in ranked], len(self.index.columns)
        reason = self.rule.refusal(scores, self.floor(name, rate), people, self._offset(name))
        candidates = tuple(map(Candidate._make, ranked[:top]))
        return Match(None if reason else name, score, candidates, reason=reason)

    def is_in_doubt(self, ranked: list[tuple[str, float]], rate: float, reach: float = 1) -> bool:
        """Whether the best person is so near the floor that a better look is worth its time."""
        if not self.rule.doubt:
            return False
        floor = self.floor(ranked[0][0], rate) + self._offset(ranked[0][0])
        distance = self.rule.distance(
            [score for _, score in ranked], floor, len(self.index.columns)
        )
        return distance < reach * self.rule.doubt

    def judge(
        self, look: Callable[[bool], Observed], rate: float, top: int = 1
    ) -> tuple[Match, Observed]:
        """A face's match, and the ``look`` that decided it: a thorough one after a close call."""
        for thorough in False, True:
            ranked = self.index.rank(observed := look(thorough), max(top, PEOPLE_COMPARED))
            if not (ranked and self.is_in_doubt(ranked, rate)):
                break
        return self.decide(ranked, rate, top), observed

    def _offset(self, name: str) -> float:
        """A calibration says nothing of a photo that came later, so it cannot loosen for that."""
        offset, last = self.settings.offset, self.settings.calibrated_through
        return 0.0 if offset < 0 and self.photos_of(name)["id"][-1] > last else offset

    def _without(self, ids: list[int]) -> Self:
        is_gone = np.isin(self.photos["id"], ids)
        if not is_gone.any():
            return self
        # The last ones fill the gaps, so that the others keep their places.
        kept = np.arange(len(is_gone) - is_gone.sum())
        kept[is_gone[: len(kept)]] = len(kept) + np.flatnonzero(~is_gone[len(kept) :])
        return replace(self, index=self.index.take(kept), photos=self.photos[kept])

    def _with(self, faces: Iterable[Row]) -> Self:
        index, photos, spellings = self.index, [self.photos], dict(self.spellings)
        rows = ((face.name, face.template, (face.id, *sums)) for face, *sums in faces)
        while batch := list(itertools.islice(rows, _BATCH)):
            names, templates, records = zip(*batch, strict=True)
            index = index.added(
                names, np.frombuffer(b"".join(templates), "u1").reshape(len(names), -1)
            )
            photos.append(np.array(list(records), _PHOTO))
            odd = (name for name in names if not unicodedata.is_normalized("NFC", name))
            spellings |= {unicodedata.normalize("NFC", name): name for name in odd}
        return replace(self, index=index, photos=np.concatenate(photos), spellings=spellings)
