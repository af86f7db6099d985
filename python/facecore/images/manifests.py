"""Who is in which file, from a table: a data set's manifest, or a roster to enrol."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from facecore.images import workbooks
from facecore.images.listing import Listing

SUFFIXES = workbooks.SUFFIXES | {".csv", ".tsv"}
_COLUMN_NAMES = {
    **dict.fromkeys(("file", "filename", "file name", "image", "photo", "picture"), "path"),
    **dict.fromkeys(("label", "subject", "name", "full name"), "person"),
    **dict.fromkeys(("first name", "given name", "forename"), "first name"),
    **dict.fromkeys(("last name", "lastname", "family name"), "surname"),
}
_NAME_PARTS = "person", "first name", "surname"

Rows = Iterator[tuple[str, list[str]]]


def by_manifest(manifest: Path, encoding: str | None = None) -> Listing:
    """A table with a column of people and a column of paths, which are relative to it."""
    header, rows = _find_table(manifest, encoding)
    listing = Listing(is_found=False)
    for place, cells in rows:
        where = f"{manifest}, {place}"
        if any(cells[len(header) :]):
            raise ValueError(f"{where} has more cells than the header; quote the separators in it")
        cells += [""] * len(header)
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if not (row["path"] and _full_name(row)):
            raise ValueError(f"{where} has no {'person' if row['path'] else 'path'}")
        path = manifest.parent / row.pop("path").replace("\\", "/")
        if not path.is_file():
            raise FileNotFoundError(f"{where}: there is no file {path}")
        # Spellings that look the same are one person.
        listing.add(path, row | {"person": unicodedata.normalize("NFC", _full_name(row))})
    return listing


def _full_name(row: dict[str, str]) -> str:
    """The name, with whichever of the first name and the surname it does not have already."""
    name, first, last = (" ".join(row.get(key, "").split()) for key in _NAME_PARTS)
    first, last = (
        part * (f" {part} " not in f" {name.replace(',', ' ')} ") for part in (first, last)
    )
    return " ".join(filter(None, (first, name, last)))


def _find_table(manifest: Path, encoding: str | None) -> tuple[list[str], Rows]:
    """The header, and the rows below it that are not blank."""
    is_workbook = manifest.suffix.lower() in workbooks.SUFFIXES
    tables = []
    for rows in workbooks.sheets(manifest) if is_workbook else _readings(manifest, encoding):
        for _, cells in rows:
            header = _column_names(cells)
            if "path" in header and ("person" in header or set(_NAME_PARTS[1:]) <= set(header)):
                _refuse_repeats(manifest, header)
                body = [row for row in rows if any(row[1]) and row[1] != cells]
                tables.append((header, iter(body)))
        if tables and not is_workbook:
            break
    if len(tables) > 1:
        raise ValueError(f"{manifest} has {len(tables)} sheets of people; keep one to a file")
    if not tables:
        raise ValueError(
            f"{manifest} has no header row with `name` and `photo` (or `person` and `path`) columns"
        )
    return tables[0]


def _readings(manifest: Path, encoding: str | None) -> Iterator[Rows]:
    """The rows of a text file, split by each separator in turn."""
    try:
        text = manifest.read_text(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeError:
        raise ValueError(
            f"{manifest} is not {encoding or 'UTF-8'} text; save it as 'CSV UTF-8', "
            "or give its encoding, as in --encoding cp1252"
        ) from None

    def rows(separator: str) -> Rows:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                yield f"line {reader.line_num}", [cell.strip() for cell in row]
        except csv.Error as error:
            raise ValueError(f"{manifest}, line {reader.line_num}: {error}") from None

    return map(rows, ",;\t|")


def _column_names(cells: list[str]) -> list[str]:
    names = [" ".join(cell.lower().split()) for cell in cells]
    return [
        name if _COLUMN_NAMES.get(name, name) in names else _COLUMN_NAMES[name] for name in names
    ]


def _refuse_repeats(manifest: Path, header: list[str]) -> None:
    for name, count in Counter(header).items():
        if name and count > 1:
            raise ValueError(f"{manifest} has {count} columns that could be `{name}`")
