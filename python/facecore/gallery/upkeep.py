"""Looking after a gallery: its records, its names, and mistakes in it."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from facecore._util.progress import track
from facecore.gallery.pictures import crops_of, picture_of, record_of, templates_of
from facecore.gallery.results import Finding, PhotoRecord
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Store, StoredFace, composed
from facecore.matching.index import Observed, one_of

SAME_FACE, ODD_PHOTO = "same face", "odd photo"
#: Two names are reported when they match as only this share of strangers would, since a check
#: tries every photo.
SAME_FACE_RATE = 1e-3
#: Photos are read this many at a time, so that writers are not held up.
_BATCH = 256
_MOST_AWAITED = 10_000


def pictures(session: Session, name: str) -> list[tuple[PhotoRecord, Image.Image]]:
    """A person's records, each with its portrait or, if it has none, its crop."""

    def read(store: Store, roster: Roster) -> list[tuple[PhotoRecord, Image.Image]]:
        faces = session.faces_of(store, roster, name)
        return [(record_of(face), picture_of(face, store.portrait(face))) for face in faces]

    return session.read(read)


def rename(session: Session, old: str, new: str, merge: bool) -> None:
    def change(store: Store, roster: Roster) -> None:
        if composed(str(old)) in roster.settings.awaited:
            store.change_awaited([new] * (roster.spelling(new) is None), drop=[old])
            return
        source = session.enrolled(roster, old)
        store.change_awaited(drop=[new])
        photos, target = roster.photos_of(source), roster.spelling(new)
        if target is None or target == source:
            store.rename(photos["id"], new)
            return
        if not merge:
            raise ValueError(f"{new!r} is enrolled already; to make them one person, ask to merge")
        is_shared = np.isin(photos["crop_sum"], roster.photos_of(target)["crop_sum"])
        store.remove(photos["id"][is_shared])
        store.rename(photos["id"][~is_shared], target)

    session.write(change)


def add_name(session: Session, name: str) -> None:
    def change(store: Store, roster: Roster) -> None:
        if roster.spelling(name) is not None or composed(name) in roster.settings.awaited:
            raise ValueError(f"{name!r} is in the gallery already")
        if len(roster.settings.awaited) >= _MOST_AWAITED:
            raise ValueError(f"at most {_MOST_AWAITED:,} names can wait for a photo")
        store.change_awaited([name])

    session.write(change)


def remove(session: Session, names: Sequence[str]) -> None:
    def erase(store: Store, roster: Roster) -> None:
        others = [name for name in names if composed(str(name)) not in roster.settings.awaited]
        for name in {session.enrolled(roster, each) for each in others}:
            store.remove(roster.photos_of(name)["id"])
        store.change_awaited(drop=names)

    session.write(erase)


def remove_photos(session: Session, ids: set[int], keep_names: bool) -> None:
    def erase(store: Store, roster: Roster) -> None:
        if unknown := ids.difference(roster.photos["id"].tolist()):
            raise KeyError(f"there is no photo {min(unknown)} in {session.path}")
        store.remove(ids)
        if keep_names:
            owners, is_gone = roster.index.owners, np.isin(roster.photos["id"], list(ids))
            emptied = np.setdiff1d(owners[is_gone], owners[~is_gone])
            store.change_awaited(roster.index.names[column] for column in emptied)

    session.write(erase)


def photo(session: Session, number: int) -> tuple[PhotoRecord, Image.Image]:
    def read(store: Store, roster: Roster) -> tuple[PhotoRecord, Image.Image]:
        for face, _, _ in store.faces([number]):
            return record_of(face), picture_of(face, store.portrait(face))
        raise KeyError(f"there is no photo {number} in {session.path}")

    return session.read(read)


def records(session: Session, name: str | None, part: slice) -> list[PhotoRecord]:
    def read(store: Store, roster: Roster) -> list[PhotoRecord]:
        photos = roster.photos if name is None else roster.photos_of(session.enrolled(roster, name))
        return [record_of(face) for face, _, _ in store.faces(np.sort(photos["id"])[part])]

    return session.read(read)


def stored_probes(
    session: Session, roster: Roster, ids: list[int]
) -> Iterator[tuple[StoredFace, Observed]]:
    """Enrolled faces as probes. Those that have been removed meanwhile are left out."""
    remaining = iter(ids)
    while batch := list(itertools.islice(remaining, _BATCH)):
        faces = session.read(lambda store, _, batch=batch: [row[0] for row in store.faces(batch)])  # type: ignore[misc]
        if faces:
            observed = roster.index.recall(templates_of(faces), crops_of(faces))
            yield from ((face, one_of(observed, number)) for number, face in enumerate(faces))


def check(session: Session, progress: bool) -> list[Finding]:
    roster = session.roster()
    if not roster.rule.has_floor:
        raise ValueError(f"{session.path} has a network of its own; calibrate it first")
    positions = {photo: place for place, photo in enumerate(roster.photos["id"].tolist())}
    probes = track(
        stored_probes(session, roster, sorted(positions)), "Checking", progress, len(positions)
    )
    twins: dict[frozenset[str], Finding] = {}
    own_scores: dict[str, list[Finding]] = {}
    for face, probe in probes:
        ranked = [pair for pair in roster.index.rank(probe, 2) if pair[0] != face.name]
        other, score = ranked[0] if ranked else (None, 0.0)
        if other is None or score < roster.floor(other, SAME_FACE_RATE):
            other = None
        else:
            found, pair = (
                Finding(SAME_FACE, face.name, face.id, other, score),
                frozenset((face.name, other)),
            )
            twins[pair] = max(twins.get(pair, found), found, key=lambda each: each.score)
        rest = roster.index.positions(face.name)
        if len(rest := rest[rest != positions[face.id]]):
            own = roster.index.take(rest).rank(probe, 1, "cascade")[0][1]
            own_scores.setdefault(face.name, []).append(
                Finding(ODD_PHOTO, face.name, face.id, other, own)
            )
    odd = [found for photos in own_scores.values() for found in _odd_ones(roster, photos)]
    return [*twins.values(), *odd]


def _odd_ones(roster: Roster, photos: list[Finding]) -> list[Finding]:
    odd = [photo for photo in photos if photo.score < roster.rule.unrelated]
    # Of two photos that differ, nothing tells which is wrong; the later one is the likelier.
    return odd[-1:] if len(photos) == 2 else odd
