"""From a name or a path to images in memory."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore._util.arrays import Array, Shape
from facecore._util.files import PathLike
from facecore._util.threads import map_in_order
from facecore.datasets import matlab
from facecore.datasets.faces import Faces
from facecore.datasets.named import NAMED, NamedSet, locate
from facecore.faces.finder import Finder
from facecore.images import folders
from facecore.images.decoding import as_bytes, could_be_image, read_image
from facecore.images.listing import Listing, by_folder, by_pattern
from facecore.images.manifests import by_manifest
from facecore.images.stacks import resize, white_level

#: An image as most methods take it and, if it is wanted, in colour.
Sample = tuple[Array, Array | None]
Reader = Callable[[Path], Sample | None]
#: Smaller files decode faster than threads can pass the GIL around.
_HEAVY_BYTES = 50_000


def load(
    source: PathLike,
    *,
    size: Shape | None = None,
    pattern: str | None = None,
    detect: bool = False,
    colour: bool = False,
    encoding: str | None = None,
    variables: str | None = None,
) -> Faces:
    """Load a data set.

    Parameters
    ----------
    source : str or path
        One of ``NAMES``, looked for under ``FACECORE_DATA`` and then in the user's cache; a
        folder with one folder per person; a manifest in CSV or .xlsx; or a ``.mat`` file.
    size : (height, width), optional
        Resize to this many pixels. By default images of mixed sizes take the commonest one.
    pattern : str, optional
        Take the person from file names: ``"{person}-*.jpg"``, or a regular expression with a
        ``person`` group. Other named parts become ``meta`` columns.
    detect : bool
        Find and align the largest face in each photo (the ``photos`` extra). ``lfw`` always
        gives each photo's central face.
    colour : bool
        Also fill ``Faces.colour`` and, for detected faces, ``Faces.portraits``, which
        the methods with a network need.
    encoding : str, optional
        The encoding of a CSV manifest that is not UTF-8, such as ``"cp1252"``.
    variables : str, optional
        The names of the images and the labels in a ``.mat`` file, as in ``"fea,gnd"``.
    """
    known = NAMED.get(source) if isinstance(source, str) else None
    path = locate(str(source)) if known else Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{source} is neither a path nor one of {', '.join(NAMED)}")
    if path.is_file() and path.suffix.lower() == ".mat":
        images, labels = matlab.read(path, size, variables)
        return Faces(_resized(images, size or images.shape[1:]), labels, name=path.name)
    listing, known = (
        _list(path, pattern, known) if path.is_dir() else (by_manifest(path, encoding), None)
    )
    is_central = bool(known and known.is_central)
    detect = detect or is_central
    faces = _decode(listing, reader(detect, colour, is_central), size, path, detect)
    faces.name = str(source) if source in NAMED else path.resolve().name
    if known and known.annotate:
        known.annotate(faces)
    return faces


def reader(detect: bool, colour: bool, is_central: bool = False) -> Reader:
    """What turns a file into a sample, for a data set and for the model trained on it alike."""
    if not detect:
        return lambda path: (read_image(path), as_bytes(path, colour=True) if colour else None)
    finder = Finder()
    _ = finder.detector  # A missing model is not each photo's fault.

    def read(path: Path) -> Sample | None:
        face = finder.central(path) if is_central else next(iter(finder.find(path).faces), None)
        return (face.crop, face.wide if colour else None) if face else None

    return read


def _decode(
    listing: Listing, read: Reader, size: Shape | None, source: Path, detected: bool
) -> Faces:
    def read_one(path: Path) -> Sample | None:
        if listing.is_found and not could_be_image(path):
            return None
        sample = read(path)
        if sample is None:
            listing.notes.append(f"left out {path}, which shows no face")
        return sample and (_resized(sample[0], size or sample[0].shape), sample[1])

    is_heavy = detected or any(path.stat().st_size > _HEAVY_BYTES for path in listing.paths[:1])
    decoded = list(
        map_in_order(read_one, listing.paths) if is_heavy else map(read_one, listing.paths)
    )
    kept = [index for index, sample in enumerate(decoded) if sample]
    if not kept:
        raise ValueError(f"{source} holds no face images")
    images = _stack([sample[0] for sample in decoded if sample], listing.notes)
    meta = {key: np.array([listing.rows[index][key] for index in kept]) for key in listing.rows[0]}
    paths = [listing.paths[index] for index in kept]
    faces = Faces(images, meta.pop("person"), paths, meta, notes=sorted(listing.notes))
    colours = [sample[1] for sample in decoded if sample and sample[1] is not None]
    if detected:
        return replace(faces, detected=True, portraits=np.stack(colours) if colours else None)
    if colours:
        planes = (_resized(np.moveaxis(rgb, 2, 0), images.shape[1:]) for rgb in colours)
        faces.colour = np.stack([np.moveaxis(each, 0, 2) for each in planes])
    return faces


def _list(
    folder: Path, pattern: str | None, known: NamedSet | None
) -> tuple[Listing, NamedSet | None]:
    paths = list(folders.files_under(folder))
    if pattern is not None:
        listing = by_pattern(paths, pattern)
        if not listing.paths:
            raise ValueError(f"no file name in {folder} matches the pattern {pattern!r}")
        if others := len(paths) - len(listing.paths):
            listing.notes.append(f"left out {others} file(s) that the pattern does not match")
        return listing, None
    for candidate in [known] if known else [set_ for set_ in NAMED.values() if set_.is_distinctive]:
        if candidate.pattern:
            listing = by_pattern(paths, candidate.pattern)
            if 2 * len(listing.paths) > len(paths):
                return listing, candidate
    return by_folder(folder), None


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
