"""The rows of a spreadsheet, as the text that it shows."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

_EXCEL = frozenset({".xlsx", ".xlsm"})
SUFFIXES = _EXCEL | {".xls", ".ods"}
#: Spreadsheets keep 15 digits of a number, and silently round the rest.
_EXACT = 1e15
#: A number format that pads with zeros, perhaps in groups or with fixed text: 0000 or "N"000-00.
_PADDED = re.compile(r'(?:0|"[^"]*"|\\.|[- ])+')

#: A cell's value and its number format.
Cell = tuple[object, str | None]
Sheet = list[tuple[int, list[Cell]]]


def sheets(path: Path) -> Iterator[Iterator[tuple[str, list[str]]]]:
    """For each sheet that is not hidden, each row's place and cells."""
    try:
        found = list(_excel(path) if path.suffix.lower() in _EXCEL else _others(path))
    except Exception as error:  # Damage shows up as almost anything.
        raise ValueError(f"{path} cannot be read as a spreadsheet: {error}") from None
    for sheet in found:
        yield ((f"row {n}", [_text(*cell, f"{path}, row {n}") for cell in row]) for n, row in sheet)


def _excel(path: Path) -> Iterator[Sheet]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Or every row is as long as the longest.
                yield _filled(
                    [(c.value, c.number_format) for c in row] for row in sheet.iter_rows()
                )


def _others(path: Path) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(about.name, load_merged_cells=False).iter_rows()
                yield _filled(
                    [(c, None) for c in row] if row.count("") < len(row) else [] for row in rows
                )


def _filled(rows: Iterable[list[Cell]]) -> Sheet:
    return [(number, row) for number, row in enumerate(rows, 1) if row]


def _text(value: object, style: str | None, where: str) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if abs(value) >= _EXACT:
        raise ValueError(f"{where}: {value:.0f} has lost digits; make it text")
    if value != int(value):
        return str(value)
    if value < 0 or not (style and _PADDED.fullmatch(style)):
        return str(int(value))
    parts = re.findall(r'0|"[^"]*"|\\.|.', style)
    digits = list(str(int(value)).zfill(parts.count("0")))
    shown = [digits.pop() if part == "0" else part.strip('"\\') for part in reversed(parts)][::-1]
    shown.insert(parts.index("0") if "0" in parts else 0, "".join(digits))
    return "".join(shown).strip()
