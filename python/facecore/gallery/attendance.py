"""Who is present in some group photos and videos."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from facecore.faces.liveness import threshold_of
from facecore.gallery import recognition, watching
from facecore.gallery.results import Attendance, Presence
from facecore.gallery.session import Session
from facecore.images import folders
from facecore.images.decoding import could_be_image, describe, path_of
from facecore.video.sources import SUFFIXES, is_address, name_of

#: A face's name or None, and its first and last seconds if it is in a video.
Seen = tuple[str | None, float | None, float | None]


def take(session: Session, sources: Iterable[Any], options: watching.Options) -> Attendance:
    roster, _ = session.roster(), threshold_of(options["live"])
    roster.index.prepare(session.finder, roster.settings.cropped)
    people, strangers, errors = (
        {name: Presence(name) for name in roster.index.columns},
        0,
        list[str](),
    )
    for source in _expanded(sources, errors):
        label, seen = name_of(describe(source)), list[Seen]()
        try:
            seen.extend((_in_video if is_video(source) else _in_photo)(session, source, options))
        except (OSError, ValueError) as error:
            errors.append(str(error))
        for name, start, end in sorted(seen, key=lambda each: each[1] or 0):
            strangers += name is None
            if name is not None:
                known = people.get(name, Presence(name))
                seconds, first = known.seconds + (end or 0) - (start or 0), (label, start)
                people[name] = replace(
                    known, first=known.first or first, last=(label, end), seconds=seconds
                )
    return Attendance(tuple(people[name] for name in sorted(people)), strangers, tuple(errors))


def is_video(source: object) -> bool:
    name = path_of(source)
    return name is not None and (is_address(name) or not could_be_image(Path(name).expanduser()))


def _expanded(sources: Iterable[Any], errors: list[str]) -> Iterator[Any]:
    for source in sources:
        if not (isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()):
            yield source
            continue
        files = folders.files_under(Path(source).expanduser())
        if not (found := [f for f in files if f.suffix.lower() in SUFFIXES or could_be_image(f)]):
            errors.append(f"there are no photos or videos in {source}")
        yield from found


def _in_video(session: Session, source: Any, options: watching.Options) -> Iterator[Seen]:
    for sighting in watching.sightings(watching.events(session, source, **options)):
        yield sighting.name, sighting.start, sighting.end


def _in_photo(session: Session, photo: Any, options: watching.Options) -> Iterator[Seen]:
    """A name goes to the face that fits it best, and to no other."""
    given = set()
    for match in recognition.identify(session, photo, 1, True, options["live"]):
        if not match.problem and (match.box is None or match.box[2] >= options["min_size"]):
            yield None if match.name in given else match.name, None, None
            given.add(match.name)
