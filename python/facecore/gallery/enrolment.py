"""Choosing the face in each photo, and adding it to a gallery."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from facecore._util.progress import track
from facecore._util.threads import map_in_order
from facecore.faces import quality
from facecore.faces.face import Face
from facecore.faces.finder import WITH_BYSTANDERS, AnyPhoto
from facecore.gallery import naming
from facecore.gallery.pictures import row_of
from facecore.gallery.results import ALREADY_ENROLLED, Enrolment
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Store, StoredFace, composed
from facecore.images.decoding import describe
from facecore.images.people import Inferred
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.index import Index, Observed, one_of
from facecore.matching.methods import Method
from facecore.networks.network import NameLimits

SEVERAL_FACES = "several faces"
#: A face narrower than this share of the largest one is a bystander's.
_BYSTANDER = 0.5
#: Photos are written about this many at a time: crops, and whole photos, which take far longer.
_CROPS, _PHOTOS = 256, 32
#: A mirror image moves a score by less than this many times the width of a close call.
_MIRROR_REACH = 5

Pairs = Sequence[tuple[str, AnyPhoto]]


class Choice(NamedTuple):
    """A photo's main face and how many it was chosen over, or why there is none."""

    face: Face | None
    bystanders: int = 0
    problem: str | None = None


def main_faces(session: Session, roster: Roster, photos: list[AnyPhoto]) -> list[Choice]:
    def choose(photo: AnyPhoto) -> Choice:
        try:
            found = session.finder.find(photo, WITH_BYSTANDERS, roster.settings.cropped)
        except (OSError, ValueError) as error:
            return Choice(None, problem=f"unreadable: {error}")
        if not found.faces:
            return Choice(None, problem=found.problem)
        main, *others = found.faces
        if main.box and any(
            face.box and face.box[3] >= _BYSTANDER * main.box[3] for face in others
        ):
            return Choice(None, problem=SEVERAL_FACES)
        # Stretched first, so that a dark face keeps the fractions that shrinking gave it.
        crop = np.rint(main.crop * (255 / max(float(main.crop.max()), 1))).astype(np.uint8)
        return Choice(roster.index.located(replace(main, crop=crop), session.finder), len(others))

    roster.index.prepare(session.finder, roster.settings.cropped)
    is_light = roster.settings.cropped and not roster.index.method.network
    is_light = is_light and all(isinstance(one, np.ndarray) for one in photos)
    return list(map(choose, photos) if is_light else map_in_order(choose, photos))


@dataclass
class _Entry:
    """A photo on its way in. It has a row unless it has been skipped."""

    result: Enrolment
    is_inferred: bool
    face: Face | None = None
    row: tuple[StoredFace, bytes] | None = None
    observed: Observed = ()

    def skip(self, cause: str) -> None:
        self.result, self.row = Enrolment(self.result.name, self.result.source, cause), None


def refuse_doubts(pairs: Pairs, method: Method) -> None:
    """Refuse a layout that could merge or split people, if the faces cannot check it."""
    doubts = filter(None, (getattr(pair, "doubt", None) for pair in pairs))
    if not (method.network and method.network.name_limits) and (doubt := next(doubts, None)):
        raise ValueError(
            f"{doubt}, and this gallery has no network that can tell. If the names are right, "
            "insist with --no-compare (compare=False); if not, give one folder for each person"
        )


def enroll(session: Session, pairs: Pairs, compare: bool, progress: bool) -> list[Enrolment]:
    roster, results = session.roster(), dict[int, Enrolment]()
    if compare:
        refuse_doubts(pairs, roster.index.method)
    size = _CROPS if roster.settings.cropped else _PHOTOS
    for batch in track(list(_batches(pairs, size)), "Enrolling", progress):
        found = _enroll_batch(session, [pairs[n] for n in batch], size, compare)
        results |= zip(batch, found, strict=True)
    return [results[number] for number in range(len(pairs))]


def _batches(pairs: Pairs, size: int) -> Iterator[list[int]]:
    """The photos of a name that was inferred stay together, so that they can check each other."""
    groups: dict[object, list[int]] = defaultdict(list)
    for number, pair in enumerate(pairs):
        groups[composed(pair[0]) if isinstance(pair, Inferred) else number].append(number)
    batch: list[int] = []
    for group in groups.values():
        batch += group
        if len(batch) >= size:
            yield batch
            batch = []
    yield from [batch] if batch else []


def _enroll_batch(session: Session, pairs: Pairs, size: int, compare: bool) -> list[Enrolment]:
    """Prepares outside the transaction, so that other writers wait only for the disk."""
    roster, entries = session.roster(), list[_Entry]()
    for start in range(0, len(pairs), size):
        entries += _prepare(session, roster, pairs[start : start + size])
    if compare:
        _compare(session, roster, [entry for entry in entries if entry.row])
    rows = [entry.row for entry in entries if entry.row]

    def add(store: Store, now: Roster) -> list[Added]:
        session.require_same_kind(roster, now)
        return add_new(store, now, rows)

    stored = session.write(add) if rows else []
    for entry, added in zip([entry for entry in entries if entry.row], stored, strict=True):
        if not added.is_new:
            entry.skip(ALREADY_ENROLLED)
        entry.result = replace(entry.result, name=added.name, id=added.id)
    return [entry.result for entry in entries]


def _prepare(session: Session, roster: Roster, pairs: Pairs) -> list[_Entry]:
    choices = main_faces(session, roster, [pair[1] for pair in pairs])
    entries = [
        _Entry(_report(pair[0], pair[1], choice), isinstance(pair, Inferred), choice.face)
        for pair, choice in zip(pairs, choices, strict=True)
    ]
    if usable := [(entry, entry.face) for entry in entries if entry.face and entry.result]:
        observed = roster.index.observe_new([face for _, face in usable], session.finder)
        templates = roster.index.templates_of(observed)
        for number, (entry, face) in enumerate(usable):
            entry.row = row_of(entry.result.name, face, templates[number])
            entry.observed = one_of(observed, number)
    return entries


class Added(NamedTuple):
    """The name and the id that a face is stored under, and whether it was not there before."""

    name: str
    id: int
    is_new: bool


def add_new(
    store: Store, roster: Roster, rows: Sequence[tuple[StoredFace, bytes | None]]
) -> list[Added]:
    """Store the faces that their people do not have yet."""
    known: dict[str, tuple[str, dict[int, int]]] = {}
    added = []
    for face, portrait in rows:
        spelling = roster.spelling(face.name)
        key = spelling or composed(face.name)
        if key not in known:
            known[key] = (
                spelling or face.name,
                dict(roster.photos_of(key)[["crop_sum", "id"]].tolist()),
            )
        (name, ids), crop = known[key], zlib.crc32(face.crop)
        if is_new := crop not in ids:
            ids[crop] = store.add(face._replace(name=name), portrait)
        added.append(Added(name, ids[crop], is_new))
    store.change_awaited(drop=known)
    return added


def _report(name: str, photo: AnyPhoto, choice: Choice) -> Enrolment:
    source = (photo.source if isinstance(photo, Face) else None) or describe(photo)
    if choice.face is None:
        return Enrolment(name, source, choice.problem)
    if quality.has_hidden_eyes(choice.face):
        return Enrolment(name, source, quality.EYES_HIDDEN)
    return Enrolment(name, source, bystanders=choice.bystanders, advice=quality.advice(choice.face))


def _compare(session: Session, roster: Roster, entries: list[_Entry]) -> None:
    """Compare each face with those enrolled before it, under the rule as it is or stricter."""
    settings = replace(roster.settings, offset=max(roster.settings.offset, 0))
    roster, network = replace(roster, settings=settings), roster.index.method.network
    for (name, is_inferred), run in itertools.groupby(entries, _who):
        name, theirs = roster.spelling(name) or name, list(run)
        if is_inferred and network and network.name_limits:
            _check_name(roster.index, name, theirs, network.name_limits)
        for entry in (entry for entry in theirs if entry.row):
            if (taken_for := _taken_for(session, roster, entry)) != name:
                entry.result = replace(entry.result, resembles=taken_for)
            index = roster.index.added([name], roster.index.templates_of(entry.observed))
            roster = replace(roster, index=index)


def _check_name(index: Index, name: str, entries: list[_Entry], limits: NameLimits) -> None:
    """A crop too dark to find landmarks in has no say, and is skipped only if all the rest are."""
    judged = [entry for entry in entries if entry.face and entry.face.layout is not None] or entries
    vectors = np.concatenate([index.vectors(entry.observed) for entry in judged])
    causes = naming.objections(index, name, vectors, limits)
    for entry, cause in zip(judged, causes, strict=True):
        if cause:
            entry.skip(cause)
    for entry in entries:
        if entry.row and causes[0] and all(causes):
            entry.skip(causes[0])


def _taken_for(session: Session, roster: Roster, entry: _Entry) -> str | None:
    """The name that ``identify`` would give. Far from the floor, the look at hand says the same."""
    rate, ranked = session.rate(roster), roster.index.rank(entry.observed, PEOPLE_COMPARED)
    if entry.face and ranked and roster.is_in_doubt(ranked, rate, _MIRROR_REACH):
        return roster.judge(partial(roster.index.observe, [entry.face], session.finder), rate)[
            0
        ].name
    return roster.decide(ranked, rate).name


def _who(entry: _Entry) -> tuple[str, bool]:
    return composed(entry.result.name), entry.is_inferred
