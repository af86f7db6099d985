"""Finding people's pictures in folders as they really are: zipped, synced and browsed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

RAW_SUFFIXES = frozenset(".arw .cr2 .cr3 .dng .nef .orf .pef .raf .rw2 .srw".split())
#: A file with one of these endings is meant to be an image, so failing to decode it is an error.
SUFFIXES = RAW_SUFFIXES | frozenset(
    ".avif .bmp .gif .heic .heif .jpeg .jpg .jxl .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()
)
_CLUTTER = frozenset(
    "__macosx|@eadir|desktop.ini|thumbnails|thumbs|thumbs.db|#recycle|@recycle|$recycle.bin|"
    "recycler|#snapshot|@recently-snapshot|system volume information|lost+found".split("|")
)
#: The name of a folder that holds one occasion's photos.
_DATED = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}|(session|visit|day|week)[-_ ]?\d+", re.I)


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sorts ``s2`` before ``s10``."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def entries(folder: Path) -> list[Path]:
    """What ``folder`` holds, in natural order, less clutter and links that lead back up."""
    return sorted(filter(is_wanted, folder.iterdir()), key=natural_key)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def is_wanted(path: Path) -> bool:
    leads_up = path.is_symlink() and path.parent.resolve().is_relative_to(os.path.realpath(path))
    return not (leads_up or is_clutter(path.name))


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below ``folder``, following links but not in circles."""
    real = folder.resolve()
    if any(higher.is_relative_to(real) for higher in above):
        return
    for path in entries(folder):
        if path.is_dir():
            yield from files_under(path, (*above, real))
        elif path.is_file() or path.is_symlink():
            yield path


def is_one_persons(folder: Path) -> bool:
    """Whether a folder has photos of its own, or no folders but dated ones."""
    listed = entries(folder)
    return any(map(is_named_image, listed)) or all(map(is_dated, filter(Path.is_dir, listed)))


def people(folder: Path) -> tuple[list[Path], list[Path]]:
    """The people's folders in ``folder``, and the files that lie loose beside them.

    A lone folder that only wraps the people's folders, as unzipping leaves, is stepped into.
    """
    listed = entries(folder)
    folders, loose = [p for p in listed if p.is_dir()], [p for p in listed if not p.is_dir()]
    if len(folders) == 1 and not is_one_persons(folders[0]):
        folders, more = people(folders[0])
        return folders, loose + more
    return folders, loose


def is_dated(folder: Path) -> bool:
    return bool(_DATED.fullmatch(folder.name))


def is_named_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES
