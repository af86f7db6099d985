"""Fitting a gallery's floor to its user's own strangers."""

import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from facecore.faces.finder import AnyPhoto
from facecore.gallery import enrolment, upkeep
from facecore.gallery.results import Calibration
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Settings, Store
from facecore.images.decoding import describe
from facecore.matching.decision import FEWEST_PEOPLE, PEOPLE_COMPARED, Rule
from facecore.matching.index import Index, Observed, one_of
from facecore.networks.sface import STRANGERS_SPREAD, SFace

MIN_TRIALS = 20
#: At most this many of the enrolled faces are tried, and photos are looked at this many at a time.
_ENROLLED_TRIED, _BATCH = 1000, 256
#: A match this rare among strangers is a wrong name, which would wreck a calibration.
_SAME_PERSON_RATE = 1e-6
#: Up to this many enrolled photos, every trial gets exact scores against them all.
_EXHAUSTIVE = 100

Pairs = Sequence[tuple[str | None, AnyPhoto]]


class _Trial(NamedTuple):
    #: None for a visitor whose photo came with no name.
    name: str | None
    source: str
    probe: Observed
    #: The most alike people, and the same without the trial's own person.
    ranked: list[tuple[str, float]]
    others: list[tuple[str, float]]


def calibrate(session: Session, pairs: Pairs, rate: float) -> Calibration:
    roster, skipped = session.roster(), list[str]()
    new = [_try(roster, *probe) for probe in _new_probes(session, roster, pairs, skipped)]
    stored = upkeep.stored_probes(session, roster, _some_enrolled(roster))
    trials = new + [_try(roster, face.name, face.name, probe) for face, probe in stored]
    strangers = [trial for trial in trials if trial.others]
    if len(strangers) < MIN_TRIALS:
        raise ValueError(
            f"calibration needs {MIN_TRIALS} faces to try as strangers and has {len(strangers)} "
            "different ones; give it more photos, of people enrolled or not"
        )
    settings, people = _fitted(roster, strangers, rate)

    def store_them(store: Store, now: Roster) -> None:
        session.require_same_kind(roster, now)
        stored = store.settings()
        store.write_settings(replace(settings, network=stored.network, awaited=stored.awaited))

    session.write(store_them)
    session.own_rate = None
    both = roster, replace(roster, settings=settings)
    genuine = [trial for trial in new if trial.name in roster.index.columns]
    false = [sum(bool(one.decide(t.others, rate)) for t in strangers) for one in both]
    true = [sum(one.decide(t.ranked, rate).name == t.name for t in genuine) for one in both]
    counts = len(strangers), (false[0], false[1]), len(genuine), (true[0], true[1])
    return Calibration(rate, *counts, len(skipped), people, _matched(both, new, rate))


def _fitted(roster: Roster, strangers: list[_Trial], rate: float) -> tuple[Settings, int]:
    """The calibrated settings, and how many people the strangers are."""
    settings = replace(
        roster.settings,
        false_accept_rate=rate,
        calibrated_through=int(roster.photos["id"].max()),
        needs_calibration=False,
        offset=0.0,
    )
    if not roster.index.method.rule.has_floor:
        settings = replace(settings, own_rule=asdict(_first_guess(roster, strangers)))
    roster = replace(roster, settings=settings)
    margins = _margins(roster, strangers, rate)
    if settings.own_rule and len(margins) < FEWEST_PEOPLE:
        raise ValueError(f"a first floor takes {FEWEST_PEOPLE} strangers, not {len(margins)}")
    return replace(settings, offset=roster.rule.offset_for(margins, rate)), len(margins)


def _first_guess(roster: Roster, strangers: list[_Trial]) -> Rule:
    """For a user's own network: SFace's rule, at the place and scale of these strangers' scores."""
    index, scores = roster.index, []
    for trial in strangers:
        row = index.cue_scores(trial.probe, "quick", 1)[0][0]
        row = np.delete(row, index.columns.get(trial.name, []))
        scores.append(row[np.isfinite(row)][:_EXHAUSTIVE])
    low, middle, high = np.percentile(np.concatenate(scores), [16, 50, 84]).tolist()
    if high - low < 1e-6:
        raise ValueError("the network gives every face the same vector; check its input's options")
    return Rule(**vars(SFace.thresholds)).rescaled(middle, (high - low) / 2 / STRANGERS_SPREAD)


def _new_probes(
    session: Session, roster: Roster, pairs: Pairs, skipped: list[str]
) -> Iterator[tuple[str | None, str, Observed]]:
    """Each different face that its person does not have enrolled. Adds the rest to ``skipped``."""
    seen: set[bytes] = set()
    for start in range(0, len(pairs), _BATCH):
        batch, kept = pairs[start : start + _BATCH], []
        choices = enrolment.main_faces(session, roster, [pair[1] for pair in batch])
        for (name, photo, *_), choice in zip(batch, choices, strict=True):
            name = name and (roster.spelling(name) or unicodedata.normalize("NFC", name))
            if choice.face is None:
                skipped.append(describe(photo))
            elif (crop := choice.face.crop.tobytes()) not in seen:
                seen.add(crop)
                if not name or zlib.crc32(crop) not in roster.photos_of(name)["crop_sum"]:
                    kept.append((name, describe(photo), choice.face))
        if kept:
            observed = roster.index.observe([face for *_, face in kept], session.finder, True)
            yield from ((*each[:2], one_of(observed, n)) for n, each in enumerate(kept))


def _some_enrolled(roster: Roster) -> list[int]:
    names = sorted(roster.index.columns)
    names = names[:: len(names) // _ENROLLED_TRIED + 1]
    each = _ENROLLED_TRIED // max(len(names), 1)
    return [int(photo) for name in names for photo in roster.photos_of(name)["id"][:each]]


def _try(roster: Roster, name: str | None, source: str, probe: Observed) -> _Trial:
    search = "exhaustive" if len(roster.index) <= _EXHAUSTIVE else "quick"
    ranked = roster.index.rank(probe, 2 * PEOPLE_COMPARED, search)
    return _Trial(name, source, probe, ranked, [pair for pair in ranked if pair[0] != name])


def _margins(roster: Roster, strangers: list[_Trial], rate: float) -> list[list[float]]:
    """By how much each trial clears the floor, person by person."""
    margins = defaultdict(list)
    for trial, person in zip(strangers, _people(roster, strangers), strict=True):
        (other, best), scores = trial.others[0], [score for _, score in trial.others]
        margin = roster.rule.margin(scores, roster.floor(other, rate), len(roster.index.columns))
        if best >= roster.floor(other, _SAME_PERSON_RATE):
            if trial.name is not None:
                raise ValueError(
                    f"a photo of {trial.name!r} matches {other!r} so well that they must be one "
                    "person; give each person one name, with one folder per person"
                )
            # It counts against the rule, but does not put the floor beyond everybody's reach.
            margin = roster.rule.per_decade
        margins[person].append(margin)
    return list(margins.values())


def _people(roster: Roster, strangers: list[_Trial]) -> Iterator[Hashable]:
    """Who each trial is. Unless a name is enrolled or has several photos, the faces say."""
    counts, visitors = Counter(t.name for t in strangers), Index.empty(roster.index.method)
    for number, trial in enumerate(strangers):
        if trial.name is not None and (
            counts[trial.name] > 1 or trial.name in roster.index.columns
        ):
            yield trial.name
            continue
        alike = [
            n for n, score in visitors.rank(trial.probe, 1) if score >= roster.rule.lowest_floor
        ]
        yield (person := alike[0] if alike else number)
        visitors = visitors.added([person], visitors.templates_of(trial.probe))


def _matched(
    rosters: tuple[Roster, Roster], trials: list[_Trial], rate: float
) -> tuple[tuple[str, str], ...]:
    """The visitors' photos that get a name, before or after."""
    visitors = (t for t in trials if t.name not in rosters[0].index.columns)
    named = (t for t in visitors if any(one.decide(t.others, rate) for one in rosters))
    return tuple((trial.source, trial.others[0][0]) for trial in named)
