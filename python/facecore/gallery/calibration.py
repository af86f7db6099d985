"""Fitting a gallery's floor to its user's own strangers."""

import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from facecore.gallery import enrolment, upkeep
from facecore.gallery.results import Calibration
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Store
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.index import Observed, one_of

MIN_TRIALS = 20
#: At most this many of the enrolled faces are tried, and photos are looked at this many at a time.
_ENROLLED_TRIED, _BATCH = 1000, 256
#: A match this rare among strangers is a wrong name, which would wreck a calibration.
_SAME_PERSON_RATE = 1e-6
#: Up to this many enrolled photos, every trial gets exact scores against them all.
_EXHAUSTIVE = 100


class _Trial(NamedTuple):
    name: str
    #: The most alike people, and the same without the trial's own person.
    ranked: list[tuple[str, float]]
    others: list[tuple[str, float]]


def calibrate(session: Session, pairs: enrolment.Pairs, rate: float) -> Calibration:
    roster, skipped = session.roster(), list[str]()
    new = [_try(roster, *probe) for probe in _new_probes(session, roster, pairs, skipped)]
    stored = upkeep.stored_probes(session, roster, _some_enrolled(roster))
    trials = new + [_try(roster, face.name, probe) for face, probe in stored]
    strangers = [trial for trial in trials if trial.others]
    if len(strangers) < MIN_TRIALS:
        raise ValueError(
            f"calibration needs {MIN_TRIALS} faces to try as strangers and has {len(strangers)} "
            "different ones; give it more photos, of people enrolled or not"
        )
    margins = _margins(roster, strangers, rate)
    settings = {
        "false_accept_rate": rate,
        "offset": roster.rule.offset_for(margins.values(), rate),
        "calibrated_through": int(roster.photos["id"].max()),
        "needs_calibration": False,
    }

    def store_them(store: Store, now: Roster) -> None:
        if now.settings.method != roster.settings.method:
            raise OSError(f"{session.path} became another kind of gallery during calibration")
        store.configure(**settings)

    session.write(store_them)
    session.own_rate = None
    both = roster, replace(roster, settings=replace(roster.settings, **settings))  # type: ignore[arg-type]
    genuine = [trial for trial in new if trial.name in roster.index.columns]
    false = [sum(bool(one.decide(t.others, rate)) for t in strangers) for one in both]
    true = [sum(one.decide(t.ranked, rate).name == t.name for t in genuine) for one in both]
    counts = len(strangers), (false[0], false[1]), len(genuine), (true[0], true[1])
    return Calibration(rate, *counts, skipped=len(skipped), people=len(margins))


def _new_probes(
    session: Session, roster: Roster, pairs: enrolment.Pairs, skipped: list[str]
) -> Iterator[tuple[str, Observed]]:
    """Each different face that its person does not have enrolled. Adds the rest to ``skipped``."""
    seen: set[bytes] = set()
    for start in range(0, len(pairs), _BATCH):
        names, photos = zip(*pairs[start : start + _BATCH], strict=True)
        kept = []
        for name, choice in zip(
            names, enrolment.main_faces(session, roster, list(photos)), strict=True
        ):
            name = roster.spelling(name) or unicodedata.normalize("NFC", name)
            if choice.face is None:
                skipped.append(name)
            elif (crop := choice.face.crop.tobytes()) not in seen:
                seen.add(crop)
                if zlib.crc32(crop) not in roster.photos_of(name)["crop_sum"]:
                    kept.append((name, choice.face))
        if kept:
            observed = roster.index.observe([face for _, face in kept], session.finder, True)
            yield from ((name, one_of(observed, n)) for n, (name, _) in enumerate(kept))


def _some_enrolled(roster: Roster) -> list[int]:
    names = sorted(roster.index.columns)
    names = names[:: len(names) // _ENROLLED_TRIED + 1]
    each = _ENROLLED_TRIED // max(len(names), 1)
    return [int(photo) for name in names for photo in roster.photos_of(name)["id"][:each]]


def _try(roster: Roster, name: str, probe: Observed) -> _Trial:
    search = "exhaustive" if len(roster.index) <= _EXHAUSTIVE else "quick"
    ranked = roster.index.rank(probe, 2 * PEOPLE_COMPARED, search)
    return _Trial(name, ranked, [pair for pair in ranked if pair[0] != name])


def _margins(roster: Roster, strangers: list[_Trial], rate: float) -> dict[str, list[float]]:
    margins = defaultdict(list)
    for name, _, others in strangers:
        (other, best), scores = others[0], [score for _, score in others]
        if best >= roster.floor(other, _SAME_PERSON_RATE):
            raise ValueError(
                f"a photo of {name!r} matches {other!r} so well that they must be one person; "
                "give each person one name, with one folder per person"
            )
        margins[name].append(
            roster.rule.margin(scores, roster.floor(other, rate), len(roster.index.columns))
        )
    return margins
