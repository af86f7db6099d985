"""Who is in which photo, from whatever a user gives to enrol."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from facecore._util.files import PathLike
from facecore.images import folders, manifests
from facecore.images.decoding import could_be_image

Photos: TypeAlias = PathLike | Iterable[PathLike | tuple[str, Any]]

MAX_NAME = 1000
#: File names that say how a photo was taken or copied, and not who is in it.
_NOT_A_NAME = re.compile(
    r"(img|dsc[fn]?|pxl|image|photo)[ _-]?\d.*|.* \(\d\d?\)"
    r"|front(al)?|left|right|side|profile|face|photo|image|portrait|selfie",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"(?P<base>.*?)[ _-]*(?P<number>[0-9]+)")
#: A number below this counts photos. A larger one may be somebody's staff number.
_LOWEST_ID = 10


def check_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise ValueError(f"a name must be text of 1 to {MAX_NAME} characters, not {name!r:.60}")
    return str(name)


def image_files(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and the images below folders."""
    files: list[Path] = []
    for path in paths:
        found = list(filter(could_be_image, folders.files_under(path))) if path.is_dir() else [path]
        if not found:
            raise ValueError(f"there are no images in {path}")
        files += found
    return files


def named_photos(photos: Photos, encoding: str | None = None) -> list[tuple[str, Any]]:
    """Pairs of a name and a photo, from pairs, rosters, folders and files named after people.

    Several folders of files, as ``people/*`` gives, are one folder per person.
    """
    if isinstance(photos, bytes | dict) or not isinstance(photos, os.PathLike | Iterable):
        raise ValueError(f"photos are paths and (name, photo) pairs, not a {type(photos).__name__}")
    items = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)]
    pairs = [_pair(item) for item in items if not isinstance(item, str | os.PathLike)]
    has_several_folders = sum(path.is_dir() for path in paths) > 1
    loose = []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"there is no file or folder {path}")
        if path.is_file() and path.suffix.lower() in manifests.SUFFIXES:
            listing = manifests.by_manifest(path, encoding)
            pairs += zip((row["person"] for row in listing.rows), listing.paths, strict=True)
            continue
        people, files = folders.people(path) if path.is_dir() else ({}, [path])
        if has_several_folders and path.is_dir() and not people:
            people, files = {path.resolve().name: files}, []
        pairs += [(name, file) for name in people for file in people[name] if could_be_image(file)]
        loose += [file for file in files if file == path or could_be_image(file)]
    return [(check_name(name), photo) for name, photo in (*pairs, *_named_after_people(loose))]


def _pair(item: object) -> tuple[str, Any]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise ValueError(f"expected a path or a (name, photo) pair, not a {type(item).__name__}")
    return item[0], item[1]


def _named_after_people(files: list[Path]) -> list[tuple[str, Path]]:
    pairs = [(_person_of(file), file) for file in files]
    homes, bases = defaultdict(set), defaultdict(set)
    for name, file in pairs:
        if not folders.OCCASION.fullmatch(file.parent.name):
            homes[name].add(file.parent.resolve())
        counted = _COUNTED.fullmatch(name)
        is_count = counted and int(counted["number"]) < _LOWEST_ID
        if counted and is_count:
            bases[counted["number"]].add(counted["base"])
        # 1.jpg; Ada_1.jpg beside Bob_1.jpg; and one name in two folders, as in Ada/id and Bob/id.
        counts_photos = (
            counted and is_count and (name.isdecimal() or len(bases[counted["number"]]) > 1)
        )
        if counts_photos or len(homes[name]) > 1 or _NOT_A_NAME.fullmatch(name):
            raise ValueError(
                f"{file} is not named after a person; say who it is (--name), "
                "or give the folder that holds a folder for each person"
            )
    return pairs


def _person_of(file: Path) -> str:
    stem = file.stem if folders.is_named_image(file) else file.name  # "J. Smith" has no extension.
    counted = _COUNTED.fullmatch(stem)
    is_in_own_folder = counted and counted["base"] == file.resolve().parent.name
    return counted["base"] if counted and is_in_own_folder else stem
