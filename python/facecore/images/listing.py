"""Which files are samples, and of whom: folders, file-name patterns and manifests."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from facecore.images import folders

_COLUMN_NAMES = {
    **dict.fromkeys(("file", "filename", "image"), "path"),
    **dict.fromkeys(("label", "subject", "name"), "person"),
}


@dataclass
class Listing:
    """Files to decode. Each has a ``person``, and perhaps other columns."""

    paths: list[Path] = field(default_factory=list)
    rows: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether the files were only found, so that some may be no images at all.
    is_found: bool = True

    def add(self, path: Path, columns: dict[str, str]) -> None:
        self.paths.append(path)
        self.rows.append(columns)


def by_folder(folder: Path) -> Listing:
    """One folder a person."""
    people, loose = folders.people(folder)
    if not people:
        raise ValueError(
            f"{folder} has no folder for each person; if the person is in each file's name, "
            "give a pattern such as '{person}-*.jpg'"
        )
    listing = Listing()
    for person, paths in people.items():
        if not paths:
            listing.notes.append(f"left out {person}, whose folder is empty")
        for path in paths:
            listing.add(path, {"person": person})
    if stray := [path.name for path in loose if path.suffix.lower() in folders.SUFFIXES]:
        listing.notes.append(f"left out {len(stray)} in no person's folder, such as {stray[0]}")
    return listing


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A regular expression with a ``person`` group, or a template such as ``{person}-*.jpg``."""
    expression = pattern
    if "(?P<" not in pattern:
        expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
        expression = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", expression) + "$"
    try:
        compiled = re.compile(expression, re.IGNORECASE)
    except re.error as error:
        raise ValueError(f"the pattern {pattern!r} is not valid: {error}") from None
    if "person" not in compiled.groupindex:
        raise ValueError(f"the pattern {pattern!r} needs {{person}} or (?P<person>...) in it")
    return compiled


def by_pattern(paths: list[Path], pattern: str) -> Listing:
    """The files whose names start with a match; each named group becomes a column."""
    compiled, listing = compile_pattern(pattern), Listing()
    for path in paths:
        if match := compiled.match(path.name):
            listing.add(path, match.groupdict(""))
    return listing


def by_manifest(manifest: Path) -> Listing:
    """A CSV file with ``path`` and ``person`` columns. Paths are relative to it."""
    header, rows = _read_table(manifest)
    listing = Listing(is_found=False)
    for line, cells in rows:
        where = f"{manifest}, line {line}"
        if any(cells[len(header) :]):
            raise ValueError(f"{where} has more cells than the header; quote the separators in it")
        cells += [""] * len(header)
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if not (row["path"] and row["person"]):
            raise ValueError(f"{where} has no {'person' if row['path'] else 'path'}")
        path = manifest.parent / row.pop("path").replace("\\", "/")
        if not path.is_file():
            raise FileNotFoundError(f"{where}: there is no file {path}")
        # Spellings that look the same are one person.
        person = unicodedata.normalize("NFC", " ".join(row["person"].split()))
        listing.add(path, row | {"person": person})
    return listing


def _read_table(manifest: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered rows below it that are not blank."""
    try:
        text = manifest.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{manifest} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        stripped = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        try:
            for _, cells in stripped:
                header = _column_names(cells)
                if {"path", "person"} <= set(header):
                    _refuse_repeats(manifest, header)
                    return header, [row for row in stripped if any(row[1]) and row[1] != cells]
        except csv.Error as error:
            raise ValueError(f"{manifest}, line {reader.line_num}: {error}") from None
    raise ValueError(f"{manifest} has no header row with `path` and `person` columns")


def _column_names(cells: list[str]) -> list[str]:
    names = [cell.lower() for cell in cells]
    return [
        name if _COLUMN_NAMES.get(name, name) in names else _COLUMN_NAMES[name] for name in names
    ]


def _refuse_repeats(manifest: Path, header: list[str]) -> None:
    for name, count in Counter(header).items():
        if name and count > 1:
            raise ValueError(f"{manifest} has {count} columns that could be `{name}`")
