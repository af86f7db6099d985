"""From a name or a path to images in memory."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, Shape
from facecore._util.files import PathLike
from facecore.datasets.faces import Faces
from facecore.datasets.named import NAMED, NamedSet, locate
from facecore.faces.detector import Detector
from facecore.images import folders
from facecore.images import listing as layouts
from facecore.images.decoding import could_be_image, read_image
from facecore.images.stacks import resize, white_level

Reader = Callable[[Path], Array | None]


def load(
    source: PathLike, *, size: Shape | None = None, pattern: str | None = None, detect: bool = False
) -> Faces:
    """Load a data set.

    Parameters
    ----------
    source : str or path
        One of :data:`NAMES`, looked for under ``FACECORE_DATA`` and then in the user's cache; a
        folder with a folder a person; a CSV manifest; or a ``.mat`` file with ``fea`` and ``gnd``.
    size : (height, width), optional
        Resize to this. By default images of mixed sizes take the commonest one.
    pattern : str, optional
        Take the person from file names: ``"{person}-*.jpg"``, or a regular expression with a
        ``person`` group. Other named parts become ``meta`` columns.
    detect : bool
        Find and align the largest face in each photo (the ``photos`` extra).
    """
    known = NAMED.get(source) if isinstance(source, str) else None
    path = locate(str(source)) if known else Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{source} is neither a path nor one of {', '.join(NAMED)}")
    if path.is_file() and path.suffix.lower() == ".mat":
        return _load_mat(path, size)
    listing, known = (
        _list(path, pattern, known) if path.is_dir() else (layouts.by_manifest(path), None)
    )
    faces = _decode(listing, Detector().largest_crop if detect else read_image, size, path)
    faces.name = str(source) if source in NAMED else path.resolve().name
    if known and known.annotate:
        known.annotate(faces)
    return faces


def _list(
    folder: Path, pattern: str | None, known: NamedSet | None
) -> tuple[layouts.Listing, NamedSet | None]:
    paths = list(folders.files_under(folder))
    if pattern is not None:
        listing = layouts.by_pattern(paths, pattern)
        if not listing.paths:
            raise ValueError(f"no file name in {folder} matches the pattern {pattern!r}")
        if others := len(paths) - len(listing.paths):
            listing.notes.append(f"left out {others} file(s) that the pattern does not match")
        return listing, None
    for candidate in [known] if known else [set_ for set_ in NAMED.values() if set_.is_distinctive]:
        if candidate.pattern:
            listing = layouts.by_pattern(paths, candidate.pattern)
            if 2 * len(listing.paths) > len(paths):
                return listing, candidate
    return layouts.by_folder(folder), None


def _decode(listing: layouts.Listing, read: Reader, size: Shape | None, source: Path) -> Faces:
    def read_one(path: Path) -> Array | None:
        if listing.is_found and not could_be_image(path):
            return None
        image = read(path)
        if image is None:
            listing.notes.append(f"left out {path}, which shows no face")
        return image if image is None or size is None else _resized(image, size)

    # Small files decode faster than threads can pass the GIL around.
    is_heavy = bool(listing.paths) and listing.paths[0].stat().st_size > 50_000
    with ThreadPoolExecutor(_native.get_num_threads()) as pool:
        decoded = list((pool.map if is_heavy else map)(read_one, listing.paths))
    kept = [index for index, image in enumerate(decoded) if image is not None]
    if not kept:
        raise ValueError(f"{source} holds no face images")
    images = _stack([image for image in decoded if image is not None], listing.notes)
    meta = {key: np.array([listing.rows[index][key] for index in kept]) for key in listing.rows[0]}
    paths = [listing.paths[index] for index in kept]
    return Faces(images, meta.pop("person"), paths, meta, notes=sorted(listing.notes))


def _resized(image: Array, size: Shape) -> Array:
    if image.shape[-2:] == tuple(size):
        return image
    resized = resize(image, size)
    return resized if image.dtype.kind == "f" else resized.round().astype(image.dtype)


def _stack(images: list[Array], notes: list[str]) -> Array:
    """One array from images of mixed sizes and depths."""
    (height, width), count = Counter(image.shape for image in images).most_common(1)[0]
    if count < len(images):
        notes.append(f"resized {len(images) - count} image(s) to the usual {height}x{width}")
        images = [_resized(image, (height, width)) for image in images]
    if len({image.dtype for image in images}) > 1:
        images = [image / np.float32(white_level(image)) for image in images]
    return np.stack(images)


def _load_mat(path: Path, size: Shape | None) -> Faces:
    from scipy.io import loadmat

    try:
        contents = loadmat(path, variable_names=("fea", "gnd"))
        rows, labels = np.asarray(contents["fea"], np.float32), contents["gnd"].ravel()
    except Exception as error:  # SciPy raises many kinds on damaged data.
        raise ValueError(f"{path} is not a MATLAB v5 file with `fea` and `gnd`: {error}") from error
    pixels = rows.shape[-1]
    side = math.isqrt(pixels)
    height, width = size if size and math.prod(size) == pixels else (side, side)
    if rows.shape != (len(labels), height * width):
        raise ValueError(
            f"{path}: `fea` is {rows.shape} for {len(labels)} labels; it needs an image a row, "
            "and their size must be given unless they are square"
        )
    images = rows.reshape(-1, width, height).transpose(0, 2, 1).copy()  # MATLAB is column-major.
    return Faces(_resized(images, size or (height, width)), labels, name=path.name)
