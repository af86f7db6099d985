"""Who is in which file, from a table: a data set's manifest, or a roster to enrol."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from facecore.images.listing import Listing

WORKBOOKS = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
SUFFIXES = WORKBOOKS | {".csv", ".tsv"}
_COLUMN_NAMES = {
    **dict.fromkeys(("file", "filename", "file name", "image", "photo", "picture"), "path"),
    **dict.fromkeys(("label", "subject", "name", "full name"), "person"),
}
#: Spreadsheets keep 15 digits of a number, and silently round the rest.
_EXACT = 1e15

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
        if not (row["path"] and row["person"]):
            raise ValueError(f"{where} has no {'person' if row['path'] else 'path'}")
        path = manifest.parent / row.pop("path").replace("\\", "/")
        if not path.is_file():
            raise FileNotFoundError(f"{where}: there is no file {path}")
        # Spellings that look the same are one person.
        person = unicodedata.normalize("NFC", " ".join(row["person"].split()))
        listing.add(path, row | {"person": person})
    return listing


def _find_table(manifest: Path, encoding: str | None) -> tuple[list[str], Rows]:
    """The header, and the rows below it that are not blank."""
    is_workbook = manifest.suffix.lower() in WORKBOOKS
    tables = []
    for rows in _sheets(manifest) if is_workbook else _readings(manifest, encoding):
        for _, cells in rows:
            header = _column_names(cells)
            if {"path", "person"} <= set(header):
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


def _sheets(manifest: Path) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object, row: int) -> str:
        if isinstance(cell, int | float) and abs(cell) >= _EXACT:
            raise ValueError(f"{manifest}, row {row}: {cell:.0f} has lost digits; make it text")
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()

    try:
        with CalamineWorkbook.from_path(manifest) as book:
            opened = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            sheets = [sheet.to_python(False) for sheet in opened]
    except CalamineError as error:
        raise ValueError(f"{manifest} cannot be read as a spreadsheet: {error}") from None
    for sheet in sheets:
        yield ((f"row {n}", [text(cell, n) for cell in row]) for n, row in enumerate(sheet, 1))


def _column_names(cells: list[str]) -> list[str]:
    names = [" ".join(cell.lower().split()) for cell in cells]
    return [
        name if _COLUMN_NAMES.get(name, name) in names else _COLUMN_NAMES[name] for name in names
    ]


def _refuse_repeats(manifest: Path, header: list[str]) -> None:
    for name, count in Counter(header).items():
        if name and count > 1:
            raise ValueError(f"{manifest} has {count} columns that could be `{name}`")
