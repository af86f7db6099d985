"""Who is in which photo, from whatever a user gives to enrol. docs/gallery.md has the rules."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from facecore._util.files import PathLike
from facecore.images import folders, manifests
from facecore.images.decoding import could_be_image

Photos: TypeAlias = PathLike | Iterable[PathLike | tuple[str, Any]]

MAX_NAME = 1000
#: File names that count photos, or that a camera gave.
_NO_NAME = re.compile(r"0*\d|(img|dsc[fn]?|pxl|image|photo)[ _-]?\d.*", re.IGNORECASE)
_COUNTED = re.compile(r"(.+?)(?:[ _-]+\d+| ?\(\d+\))?")


class Inferred(NamedTuple):
    """A photo whose name, if it has one, came from a folder, a file or a roster."""

    name: str | None
    photo: Path
    #: Why the name could merge or split people, if nothing looks at the faces.
    doubt: str | None = None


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


def named_photos(photos: Photos, encoding: str | None = None, unnamed: bool = False) -> list[Any]:
    """A name and a photo for each of some pairs, rosters, folders and files named after people."""
    if isinstance(photos, bytes | dict) or not isinstance(photos, os.PathLike | Iterable):
        raise ValueError(f"photos are paths and (name, photo) pairs, not a {type(photos).__name__}")
    items = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)]
    pairs = [_pair(item) for item in items if not isinstance(item, str | os.PathLike)]
    among_folders, firsts = sum(map(Path.is_dir, paths)) > 1, dict[str, tuple[str, Path]]()
    for name, photo, place in (found for p in paths for found in _read(p, among_folders, encoding)):
        if name is None and not unnamed:
            raise ValueError(
                f"{photo} is not named after a person; say who it is (--name), "
                "or give the folder that holds a folder for each person"
            )
        doubt = _doubt(firsts, name, photo, place) if name and place else None
        pairs.append(Inferred(name and check_name(name), photo, doubt))
    return pairs


def _pair(item: object) -> Any:
    if not isinstance(item, Inferred) and (not isinstance(item, tuple | list) or len(item) != 2):
        raise ValueError(f"expected a path or a (name, photo) pair, not a {type(item).__name__}")
    return item if isinstance(item, Inferred) else (check_name(item[0]), item[1])


def _read(
    path: Path, among_folders: bool, encoding: str | None
) -> Iterator[tuple[str | None, Path, Path | None]]:
    """Each photo with its name, and the folder that it lies in unless a roster vouches for it."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    if path.is_file() and path.suffix.lower() in manifests.SUFFIXES:
        table = manifests.by_manifest(path, encoding)
        yield from ((r["person"], p, None) for r, p in zip(table.rows, table.paths, strict=True))
        return
    people, files = folders.people(path) if path.is_dir() else ([], [path])
    if among_folders and path.is_dir():  # As photos/* gives, with whatever else lies in photos.
        path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
        is_wanted, is_person = folders.is_wanted(path), folders.is_one_persons(path)
        people, files = ([path] * is_wanted, []) if is_person or not is_wanted else (people, files)
    for home in people:
        # A person with nothing that can be read is reported by whatever they do have.
        found = list(folders.files_under(home)) or [home]
        found = list(filter(could_be_image, found)) or found[:1]
        yield from ((home.name, f, home if folders.is_dated(f.parent) else f.parent) for f in found)
    yield from ((_person_of(f), f, f.parent) for f in files if f == path or could_be_image(f))


def _person_of(file: Path) -> str | None:
    stem = file.stem if folders.is_named_image(file) else file.name  # "J. Smith" has no extension.
    folder = file.absolute().parent.name
    return folder if _uncounted(stem) == folder else None if _NO_NAME.fullmatch(stem) else stem


def _doubt(firsts: dict[str, tuple[str, Path]], name: str, photo: Path, place: Path) -> str | None:
    name = unicodedata.normalize("NFC", name)
    first, home = firsts.setdefault(name, (name, place))
    if home != place and home.resolve() != place.resolve():
        return f"{name!r} could be one person or several, with photos in {home} and in {place}"
    if name == unicodedata.normalize("NFC", photo.stem):
        first, _ = firsts.setdefault(f"/{_uncounted(name)}", (name, place))
    return None if first == name else f"{first!r} and {name!r} could be one person or two"


def _uncounted(stem: str) -> str:
    return found[1] if (found := _COUNTED.fullmatch(stem)) else stem
