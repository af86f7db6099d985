"""The public data sets that we know by name."""

import hashlib
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facecore._util import files
from facecore._util.downloads import download
from facecore.datasets.faces import Faces
from facecore.images import folders
from facecore.images.decoding import read_image

ORL_URL = "https://www.cl.cam.ac.uk/Research/DTG/attarchive/pub/data/att_faces.zip"
#: Of the decoded pixels: copies damaged by line-ending conversion still decode.
ORL_SHA256 = "2e4844a9f4fa4397058f69d6208047170f2e9d399cda18b55c1e8d28f0a83431"


def _light_subsets(faces: Faces) -> None:
    azimuth, elevation = (faces.meta[key].astype(int) for key in ("azimuth", "elevation"))
    angle = np.degrees(np.arccos(np.cos(np.radians(azimuth)) * np.cos(np.radians(elevation))))
    subset = np.searchsorted([12, 25, 52, 77], angle.round(6)) + 1
    faces.meta.update(azimuth=azimuth, elevation=elevation, subset=subset, reference=angle == 0)


def _eleven_each(faces: Faces) -> None:
    faces.labels = np.array([f"subject{(int(n) - 1) // 11 + 1:02}" for n in faces.labels])


def _ar_conditions(faces: Faces) -> None:
    number = faces.meta["number"].astype(int)
    conditions = np.repeat(
        ["neutral", "expression", "lighting", "sunglasses", "scarf"], [1, 3, 3, 3, 3]
    )
    faces.labels = np.char.lower(faces.labels)
    faces.meta.update(number=number, session=(number - 1) // 13 + 1, reference=number == 1)
    faces.meta["subset"] = conditions[(number - 1) % 13]


def _lfw_pairs(faces: Faces) -> None:
    """Each line of pairs.txt is `name i j` or `name i other j`, in folds of equal length."""
    listed = faces.paths[0].parents[1] / "pairs.txt"
    if not listed.exists():
        return
    (folds, *_), *lines = (line.split() for line in listed.read_text("utf-8").strip().splitlines())
    index = {path.stem: number for number, path in enumerate(faces.paths)}
    pairs = []
    for number, line in enumerate(lines):
        photos = (line[0], line[1]), (line[0] if len(line) == 3 else line[2], line[-1])
        both = [index.get(f"{name}_{int(shot):04}", -1) for name, shot in photos]
        pairs.append([*both, number * int(folds) // len(lines)])
    faces.pairs = np.array([pair for pair in pairs if -1 not in pair])
    if missing := len(pairs) - len(faces.pairs):
        faces.notes.append(
            f"left out {missing} pair(s) with a photo that is missing or has no face"
        )


@dataclass(frozen=True)
class NamedSet:
    """Where users get a set, the names of its samples, and what those names tell."""

    origin: str
    pattern: str | None = None
    annotate: Callable[[Faces], None] | None = None
    #: Whether the names are its own, so that a copy is recognised in any folder.
    is_distinctive: bool = True
    #: Whether the person is the face at the middle of each photo, whoever else is in it.
    is_central: bool = False


_YALE = "Yale University's Yale Face Database"
NAMED = {
    "orl": NamedSet(ORL_URL),
    "yaleb": NamedSet(
        "the cropped images of the Extended Yale Face Database B, from UC San Diego's vision group",
        r"(?P<person>yaleB\d+)_P00A(?P<azimuth>[+-]\d+)E(?P<elevation>[+-]\d+)\.\w+$",
        _light_subsets,
    ),
    "yale100": NamedSet(
        f"{_YALE}, cropped to 100x100 as s1.bmp to s165.bmp",
        r"s(?P<person>\d+)\.bmp$",
        _eleven_each,
        is_distinctive=False,
    ),
    "yale": NamedSet(_YALE, r"(?P<person>subject\d\d)\.(?P<condition>[a-z]+)(\.\w+)?$"),
    "ar": NamedSet(
        "the cropped AR Face Database, licensed by Aleix Martinez",
        r"(?P<person>[mw]-\d{3})-(?P<number>\d\d)\.\w+$",
        _ar_conditions,
    ),
    "jaffe": NamedSet(
        "JAFFE, licensed by Michael Lyons through Zenodo",
        r"(?P<person>[A-Z]{2})\.(?P<expression>[A-Z]{2})\d\.\d+\.\w+$",
    ),
    "imm": NamedSet(
        "the IMM Face Database, from the Technical University of Denmark",
        r"(?P<person>\d\d)-(?P<shot>\d)[mf]\.\w+$",
    ),
    "gt": NamedSet("the Georgia Tech face database, with one folder per person"),
    "lfw": NamedSet(
        "Labeled Faces in the Wild, with one folder per person and its pairs.txt beside them",
        r"(?P<person>.+)_\d{4}\.jpg$",
        _lfw_pairs,
        is_distinctive=False,
        is_central=True,
    ),
    "feret": NamedSet("FERET, licensed by NIST, cropped, with one folder per person"),
    "cas-peal": NamedSet("the lighting set of CAS-PEAL-R1, cropped, with one folder per person"),
}


def locate(name: str) -> Path:
    """The folder of a named set. Only ORL may be downloaded."""
    if found := files.find_data(name):
        return found
    target = files.cache_folder() / name
    advice = (
        f"Get {NAMED[name].origin} and unpack it as {target}, "
        f"or as `{name}` in a folder that FACECORE_DATA names."
    )
    if Path(name).is_dir():
        advice += f" For the folder here, say ./{name}."
    if name != "orl":
        raise FileNotFoundError(f"the data set {name} is not here. {advice}")
    try:
        _download_orl(target)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise FileNotFoundError(f"ORL could not be downloaded ({error}). {advice}") from error
    return target


def _download_orl(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        archive, unpacked = Path(scratch, "orl.zip"), Path(scratch, "orl")
        download(ORL_URL, None, archive)
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(unpacked)
        paths = (path for path in folders.files_under(unpacked) if path.suffix == ".pgm")
        if (
            hashlib.sha256(b"".join(read_image(p).tobytes() for p in paths)).hexdigest()
            != ORL_SHA256
        ):
            raise ValueError("its pixels do not match the checksum")
        if not target.exists():  # Another process may have finished first.
            unpacked.rename(target)
