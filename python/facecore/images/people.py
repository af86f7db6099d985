"""Who is in which photo, from the ways people lay photos out."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from facecore._util.files import PathLike
from facecore.images import folders
from facecore.images.decoding import Picture, could_be_image

Photos: TypeAlias = PathLike | Iterable[PathLike | tuple[str, Picture]]

MAX_NAME = 1000
_CAMERA_NAME = re.compile(r"(img|dsc[fn]?|pxl|image|photo)[ _-]?\d", re.IGNORECASE)


def check_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise ValueError(f"a name must be text of 1 to {MAX_NAME} characters, not {name!r:.60}")
    return str(name)


def describe(photo: Picture) -> str:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else "the picture"


def named_photos(photos: Photos) -> list[tuple[str, Picture]]:
    """Pairs of a name and a photo, from pairs, files named after their person, and folders.

    Several folders of files, as ``people/*`` gives, are a folder a person.
    """
    items = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    pairs: list[tuple[str, Picture]] = [
        item for item in items if not isinstance(item, str | os.PathLike)
    ]
    has_several_folders = sum(path.is_dir() for path in paths) > 1
    loose = []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"there is no file or folder {path}")
        people, files = folders.people(path) if path.is_dir() else ({}, [path])
        if has_several_folders and path.is_dir() and not people:
            people, files = {path.resolve().name: files}, []
        pairs += [(name, file) for name in people for file in people[name] if could_be_image(file)]
        loose += [file for file in files if file == path or could_be_image(file)]
    return [(check_name(name), photo) for name, photo in (*pairs, *_named_after_people(loose))]


def _named_after_people(files: list[Path]) -> Iterator[tuple[str, Path]]:
    homes: dict[str, Path] = {}
    for file in files:
        name = _stem(file)
        is_shared = homes.setdefault(name, file.parent) != file.parent and name.isdecimal()
        if is_shared or _CAMERA_NAME.match(name):
            raise ValueError(
                f"{file} is not named after a person; say who it is (--name), "
                "or give the folder that holds a folder for each person"
            )
        yield name, file


def _stem(path: Path) -> str:
    # "J. Smith" has no extension.
    return path.stem if path.suffix.lower() in folders.SUFFIXES else path.name
