"""Choosing the face in each photo, and adding it to a gallery."""

import io
import json
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from facecore._util.arrays import Array
from facecore._util.progress import track
from facecore._util.threads import map_in_order
from facecore.faces import quality
from facecore.faces.face import Face
from facecore.faces.finder import WITH_BYSTANDERS, AnyPhoto
from facecore.gallery.results import ALREADY_ENROLLED, Enrolment
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Store, StoredFace
from facecore.images.decoding import describe
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.index import Observed, one_of

SEVERAL_FACES, EYES_HIDDEN = "several faces", "eyes hidden"
#: A face narrower than this share of the largest one is a bystander's.
_BYSTANDER = 0.5
#: Photos are written this many at a time: crops, and whole photos, which take far longer.
_CROPS, _PHOTOS = 256, 32
#: A stored portrait's longer side in pixels, and its JPEG quality.
_PORTRAIT_SIDE, _PORTRAIT_QUALITY = 192, 95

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
        return Choice(replace(main, crop=crop), len(others))

    roster.index.prepare(session.finder, roster.settings.cropped)
    is_light = roster.settings.cropped and all(isinstance(one, np.ndarray) for one in photos)
    return list(map(choose, photos) if is_light else map_in_order(choose, photos))


def enroll(session: Session, pairs: Pairs, compare: bool, progress: bool) -> list[Enrolment]:
    size = _CROPS if session.roster().settings.cropped else _PHOTOS
    batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    shown = track(batches, "Enrolling", progress)
    return [result for batch in shown for result in _enroll_batch(session, batch, compare)]


def _enroll_batch(session: Session, pairs: Pairs, compare: bool) -> list[Enrolment]:
    """Prepares outside the transaction, so that other writers wait only for the disk."""
    roster = session.roster()
    choices = main_faces(session, roster, [photo for _, photo in pairs])
    results = [_report(*pair, choice) for pair, choice in zip(pairs, choices, strict=True)]
    faces = {n: choice.face for n, choice in enumerate(choices) if choice.face and results[n]}
    if not faces:
        return results
    names = [results[place].name for place in faces]
    observed = roster.index.observe(list(faces.values()), session.finder, thorough=True)
    templates = roster.index.templates_of(observed)
    rows = list(map(_row, names, faces.values(), templates))
    others = _resemblances(session, roster, names, observed) if compare else [None] * len(names)

    def add(store: Store, now: Roster) -> list[str | None]:
        if (
            now.settings.method != roster.settings.method
            or now.settings.cropped != roster.settings.cropped
        ):
            raise OSError(f"{session.path} became another kind of gallery during enrolment")
        return add_new(store, now, rows)

    for place, name, other in zip(faces, session.write(add), others, strict=True):
        result = results[place]
        already = Enrolment(result.name, result.source, ALREADY_ENROLLED)
        results[place] = replace(result, name=name, resembles=other) if name else already
    return results


def add_new(
    store: Store, roster: Roster, rows: Sequence[tuple[StoredFace, bytes | None]]
) -> list[str | None]:
    """Store the faces that their people do not have yet; the name that each went under."""
    known: dict[str, tuple[str, set[int]]] = {}
    added: list[str | None] = []
    for face, portrait in rows:
        spelling = roster.spelling(face.name)
        key = spelling or unicodedata.normalize("NFC", face.name)
        if key not in known:
            known[key] = spelling or face.name, set(roster.photos_of(key)["crop_sum"].tolist())
        (name, crops), crop = known[key], zlib.crc32(face.crop)
        added.append(None if crop in crops else name)
        if crop not in crops:
            store.add(face._replace(name=name), portrait)
            crops.add(crop)
    return added


def _report(name: str, photo: AnyPhoto, choice: Choice) -> Enrolment:
    source = (photo.source if isinstance(photo, Face) else None) or describe(photo)
    if choice.face is None:
        return Enrolment(name, source, choice.problem)
    if quality.has_hidden_eyes(choice.face):
        return Enrolment(name, source, EYES_HIDDEN)
    return Enrolment(name, source, bystanders=choice.bystanders, advice=quality.advice(choice.face))


def _row(name: str, face: Face, template: Array) -> tuple[StoredFace, bytes]:
    image, file = Image.fromarray(face.portrait), io.BytesIO()
    image.thumbnail((_PORTRAIT_SIDE, _PORTRAIT_SIDE))
    image.save(file, "JPEG", quality=_PORTRAIT_QUALITY)
    record = {
        "source": face.source and str(Path(face.source).expanduser().absolute()),
        "enrolled": datetime.now(UTC).isoformat(),
        "portrait": zlib.crc32(file.getvalue()),
    }
    stored = StoredFace(
        0, name, template.tobytes(), face.crop.tobytes(), json.dumps(record).encode()
    )
    return stored, file.getvalue()


def _resemblances(
    session: Session, roster: Roster, names: list[str], observed: Observed
) -> list[str | None]:
    """Whom else each face is taken for, among those enrolled before it."""
    found: list[str | None] = []
    roster = replace(
        roster, settings=replace(roster.settings, offset=max(roster.settings.offset, 0))
    )
    for number, name in enumerate(names):
        one, name = (
            one_of(observed, number),
            roster.spelling(name) or unicodedata.normalize("NFC", name),
        )
        taken_for = roster.decide(
            roster.index.rank(one, PEOPLE_COMPARED), session.rate(roster)
        ).name
        found.append(None if taken_for == name else taken_for)
        roster = replace(roster, index=roster.index.added([name], roster.index.templates_of(one)))
    return found
