"""Finding people's pictures in folders as they really are: zipped, synced and browsed."""

import re
from collections.abc import Iterator
from pathlib import Path

#: A file with one of these endings is meant to be an image, so failing to decode it is an error.
SUFFIXES = frozenset(
    ".avif .bmp .gif .heic .heif .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()
)
_CLUTTER = frozenset({"__macosx", "@eadir", "desktop.ini", "thumbnails", "thumbs", "thumbs.db"})


#: The name of a folder that holds one occasion's photos, and is nobody's name.
OCCASION = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}|(session|visit|day|week)[-_ ]?\d+", re.I)


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sorts ``s2`` before ``s10``."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def entries(folder: Path) -> list[Path]:
    """What ``folder`` holds, in natural order, less hidden files and thumbnails."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.name.lower() not in _CLUTTER), key=natural_key)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below ``folder``, following links but not in circles."""
    real = folder.resolve()
    if real in above:
        return
    for path in entries(folder):
        if path.is_dir():
            yield from files_under(path, (*above, real))
        elif path.is_file() or path.is_symlink():
            yield path


def people(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files in each person's folder, and the files that lie loose beside those folders.

    A lone folder that only wraps the people's folders, as unzipping leaves, is stepped into.
    """
    listed = entries(folder)
    folders = [path for path in listed if path.is_dir()]
    loose = [path for path in listed if not path.is_dir()]
    if len(folders) == 1:
        inner = entries(folders[0])
        if 2 * sum(path.is_dir() for path in inner) >= len(inner) > 0:
            found, more = people(folders[0])
            if found and all(OCCASION.fullmatch(name) for name in found):
                raise ValueError(
                    f"{folders[0]} could be one person's photos by date, or several people; "
                    "for several, give that folder itself"
                )
            return found, loose + more
    files = {path.name: list(files_under(path)) for path in folders}
    _refuse_groups(folder, files)
    return files, loose


def _refuse_groups(folder: Path, files: dict[str, list[Path]]) -> None:
    """Refuse `staff/Ada` beside `staff/Bob`, which nothing tells from `Ada/home` and `Ada/work`."""
    albums = {}
    for person, paths in files.items():
        below = [
            path.parts[len((folder / person).parts) :] for path in paths if is_named_image(path)
        ]
        deep = [parts[0] for parts in below if len(parts) > 1]
        deep = [name for name in deep if name != person and not OCCASION.fullmatch(name)]
        if 2 * len(deep) > len(below):
            albums[person] = list(dict.fromkeys(deep))
    # One more level that everybody has, such as `photos`, names nobody.
    if len({name for names in albums.values() for name in names}) > 1:
        person, names = max(albums.items(), key=lambda item: len(item[1]))
        raise ValueError(
            f"{folder / person} could be one person, or a group with {' and '.join(names[:2])} in "
            "it; give the folders that hold the people's folders, or a table of names and photos"
        )


def is_named_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES
