"""Looking after a gallery: its records, its names, copies of it and mistakes in it."""

import io
import itertools
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import Image

from facecore._util import files
from facecore._util.progress import track
from facecore.gallery import access, enrolment
from facecore.gallery.results import Finding, PhotoRecord
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session, crops_of, templates_of
from facecore.gallery.store import APPLICATION_ID, Store, StoredFace
from facecore.matching.index import Observed, one_of

SAME_FACE, ODD_PHOTO = "same face", "odd photo"
#: Two names are reported when they match as only this share of strangers would, since a check
#: tries every photo.
_SAME_FACE_RATE = 1e-3
#: Photos are read this many at a time, so that writers are not held up.
_BATCH = 256


def record_of(face: StoredFace) -> PhotoRecord:
    details = face.details()
    enrolled = details.get("enrolled") and datetime.fromisoformat(details["enrolled"])
    return PhotoRecord(face.id, face.name, details.get("source"), enrolled)


def pictures(session: Session, name: str) -> list[tuple[PhotoRecord, Image.Image]]:
    """A person's records, each with its portrait or, if it has none, its crop."""

    def read(store: Store, roster: Roster) -> list[tuple[PhotoRecord, Image.Image]]:
        def picture(face: StoredFace) -> Image.Image:
            portrait = store.portrait(face)
            return (
                Image.open(io.BytesIO(portrait))
                if portrait
                else Image.fromarray(crops_of([face])[0])
            )

        return [(record_of(face), picture(face)) for face in session.faces_of(store, roster, name)]

    return session.read(read)


def rename(session: Session, old: str, new: str, merge: bool) -> None:
    def change(store: Store, roster: Roster) -> None:
        source = session.enrolled(roster, old)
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


def merge(session: Session, path: Path, same_names: bool) -> int:
    def read(store: Store) -> tuple[dict[str, object], list[tuple[StoredFace, bytes | None]]]:
        access.check_everything(store)
        rows = [(face, store.portrait(face)) for face, _, _ in store.faces_after(0)]
        return vars(store.summary().settings), rows

    def add(store: Store, roster: Roster) -> int:
        for setting in "method", "cropped":
            if (ours := getattr(roster.settings, setting)) != theirs[setting]:
                raise ValueError(
                    f"{path} has {setting}={theirs[setting]}, and {session.path} has {ours}"
                )
        clashes = sorted({face.name for face, _ in rows if roster.spelling(face.name)})
        if clashes and not same_names:
            raise ValueError(
                f"{len(clashes)} name(s) are in both galleries, such as {clashes[0]!r}; rename "
                "them in one or, if they are the same people, ask to merge them"
            )
        return sum(name is not None for name in enrolment.add_new(store, roster, rows))

    _require(path, session.path)
    theirs, rows = access.read(path, read)
    return session.write(add)


def back_up(source: Path, path: files.PathLike) -> None:
    """Copy a gallery, as it is at one moment, over nothing but another gallery."""
    target = files.check_output(path, "a facecore gallery", _is_gallery).resolve()
    _require(source, target)

    def copy(store: Store) -> None:
        with access.connect(draft, "mode=rw") as database:
            database.execute("PRAGMA journal_mode = OFF")
            store.database.backup(database)

    with files.draft_beside(target) as draft:
        access.read(source, copy)
        try:
            access.read(draft, access.check_everything)
        except ValueError as error:
            raise ValueError(str(error).replace(str(draft), str(source))) from None
        files.sync_file(draft)
        access.replace_with(target, draft)


def _require(source: Path, target: Path) -> None:
    if not source.is_file():
        raise FileNotFoundError(f"there is no gallery file at {source}")
    if target.exists() and source.samefile(target):
        raise ValueError(f"{source} and {target} are the same file")
    access.refuse_foreign(source)


def _is_gallery(path: Path) -> bool:
    """By the id in SQLite's header, which a damaged gallery still has."""
    return access.first_bytes(path, 72)[68:] == APPLICATION_ID.to_bytes(4)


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
    positions = {photo: place for place, photo in enumerate(roster.photos["id"].tolist())}
    probes = track(
        stored_probes(session, roster, sorted(positions)), "Checking", progress, len(positions)
    )
    twins: dict[frozenset[str], Finding] = {}
    own_scores: dict[str, list[Finding]] = {}
    for face, probe in probes:
        ranked = [pair for pair in roster.index.rank(probe, 2) if pair[0] != face.name]
        other, score = ranked[0] if ranked else (None, 0.0)
        if other is None or score < roster.floor(other, _SAME_FACE_RATE):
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
