"""Who is in which photo, from the ways people lay photos out."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from facecore import folders
from facecore._files import PathLike
from facecore.images import Picture, could_be_image

Photos: TypeAlias = PathLike | Iterable[PathLike | tuple[str, Picture]]

MAX_NAME = 1000


def check_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise ValueError(f"a name must be text of 1 to {MAX_NAME} characters, not {name!r:.60}")
    return str(name)


def describe(photo: Picture) -> str:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else "the picture"


def named_photos(photos: Photos) -> list[tuple[str, Picture]]:
    """Pairs of a name and a photo, from pairs, files named after their person, and folders."""
    pairs: list[tuple[str, Picture]] = []
    for item in [photos] if isinstance(photos, str | os.PathLike) else photos:
        pairs += _at_path(Path(item)) if isinstance(item, str | os.PathLike) else [item]
    return [(check_name(name), photo) for name, photo in pairs]


def _at_path(path: Path) -> Iterator[tuple[str, Path]]:
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    if not path.is_dir():
        yield _stem(path), path
        return
    people, loose = folders.people(path)
    for name, files in people.items():
        yield from ((name, file) for file in files if could_be_image(file))
    yield from ((_stem(file), file) for file in loose if could_be_image(file))


def _stem(path: Path) -> str:
    # "J. Smith" has no extension.
    return path.stem if path.suffix.lower() in folders.SUFFIXES else path.name
