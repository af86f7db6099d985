"""Writing a library's names beside its photos, where other programs find them."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facecore._util import files
from facecore._util.progress import track
from facecore.library import xmp
from facecore.library.catalogue import Catalogue
from facecore.library.results import Sidecars
from facecore.library.store import Photo

#: The largest sidecar that is read, in bytes.
_LARGEST = 1 << 24


def write_all(catalogue: Catalogue, progress: bool) -> Sidecars:
    regions, report = defaultdict(list), Sidecars()
    for place in np.flatnonzero(np.isin(catalogue.parts, list(catalogue.names))):
        number, name = int(catalogue.photo_ids[place]), catalogue.names[catalogue.parts[place]]
        box = catalogue.records["box"][place].tolist()
        regions[number].append(_as_stored(name, box, catalogue.photos[number]))
    work: dict[str, tuple[list[xmp.Region], Photo | None]]
    work = {f"{p.path}.xmp": (regions.get(n, []), p) for n, p in catalogue.photos.items()}
    work |= {path: ([], None) for path in _orphans(work) if path not in work}
    for path, (wanted, photo) in track(list(work.items()), "Writing sidecars", progress):
        if wanted or os.path.lexists(path):
            try:
                report.written += _write(Path(path), photo, wanted)
            except (OSError, ValueError, RecursionError) as error:
                report.failed.append(f"{path}: {getattr(error, 'strerror', None) or error}")
    return report


def _orphans(paths: Iterable[str]) -> Iterator[str]:
    """The sidecars beside these that photos have left behind, whose names must not outlive them."""
    for folder in {Path(path).parent for path in paths}:
        yield from (str(p) for p in folder.glob("*.*.xmp") if not p.with_suffix("").exists())


def _as_stored(name: str, box: list[int], photo: Photo) -> xmp.Region:
    """Readers turn a region by the EXIF orientation, as they do the picture, so that is undone."""
    w, h = box[2] / photo.width, box[3] / photo.height
    x, y = box[0] / photo.width + w / 2, box[1] / photo.height + h / 2
    x = 1 - x if photo.orientation in (2, 3, 6, 7) else x
    y = 1 - y if photo.orientation in (3, 4, 7, 8) else y
    return xmp.Region(name, y, x, h, w) if photo.orientation >= 5 else xmp.Region(name, x, y, w, h)


def _write(path: Path, photo: Photo | None, regions: list[xmp.Region]) -> bool:
    """Whether anything had to change."""
    if regions and not path.with_suffix("").exists():
        raise ValueError("its photo is missing")
    if os.path.lexists(path) and (not path.is_file() or path.stat().st_size > _LARGEST):
        raise ValueError(f"it is not a file of up to {_LARGEST >> 20} MB")
    old = path.read_bytes() if path.exists() else b""
    if not regions and xmp.MARK.encode() not in old:
        return False
    size = (photo.width, photo.height) if photo else (0, 0)
    size = size[::-1] if photo and photo.orientation >= 5 else size
    new = xmp.with_regions(old or xmp.EMPTY, regions, size)
    if new is None:
        path.unlink()
    elif new != old:
        with files.replacing(path) as draft:
            draft.write_bytes(new)
            if old:
                shutil.copymode(path, draft)
    return new != old
