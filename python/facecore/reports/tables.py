"""Tables for terminals, spreadsheets, papers and pages. In each, text stays text."""

import csv
import html
import io
import re
import shutil
import sys
import textwrap
import unicodedata
from dataclasses import dataclass, field
from typing import TypeAlias

from facecore._util.text import printable

Cell: TypeAlias = str | int | float | None

_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # Or they extend the `\\` before.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "±": r"$\pm$",
    }
)


def _width(text: str) -> int:
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)


@dataclass
class Table:
    """Rows under named columns. ``digits`` gives a column's decimals where they are not two."""

    columns: list[str]
    rows: list[list[Cell]]
    title: str = ""
    notes: list[str] = field(default_factory=list)
    digits: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = self._lines()
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])

        def pad(text: str, width: int, is_number: bool) -> str:
            gap = " " * (width - _width(text))
            return gap + text if is_number else text + gap

        numeric = self._numeric()
        body = ["  ".join(map(pad, line, widths, numeric)).rstrip() for line in lines]
        room = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100
        notes = [textwrap.fill(printable(note), room) for note in self.notes]
        return "\n".join([printable(self.title)] * bool(self.title) + body + notes)

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

        def inert(cell: Cell) -> Cell:
            is_formula = isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell)
            return f"'{cell}" if is_formula else cell

        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(inert, row) for row in self._cells())
        return out.getvalue().removesuffix("\n")

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b|^#", r"\\\g<0>", printable(text))

        lines = [list(map(escape, line)) for line in self._lines()]
        lines.insert(1, ["---:" if is_number else "---" for is_number in self._numeric()])
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        heading = [f"### {escape(self.title)}"] * bool(self.title)
        return "\n\n".join([*heading, grid, *map(escape, self.notes)])

    def latex(self) -> str:
        """A ``tabular`` for the booktabs package and T1 font encoding."""
        head, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in self._lines()
        )
        layout = "".join("r" if is_number else "l" for is_number in self._numeric())
        comments = [f"% {printable(text)}" for text in (self.title, *self.notes) if text]
        body = [r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*comments, rf"\begin{{tabular}}{{{layout}}}", *body, r"\end{tabular}"])

    def html(self) -> str:
        styles = [' class="number"' * is_number for is_number in self._numeric()]

        def row(tag: str, line: list[str]) -> str:
            cells = zip(styles, map(html.escape, line), strict=True)
            return f"<tr>{''.join(f'<{tag}{style}>{text}</{tag}>' for style, text in cells)}</tr>"

        head, *lines = self._lines()
        rows = row("th", head) + "".join(row("td", line) for line in lines)
        notes = "".join(f"<p>{html.escape(printable(note))}</p>" for note in self.notes)
        return f"<h2>{html.escape(printable(self.title))}</h2><table>{rows}</table>{notes}"

    def _cells(self) -> list[list[Cell]]:
        return [list(self.columns), *self.rows]

    def _lines(self) -> list[list[str]]:
        def show(cell: Cell, column: str) -> str:
            if isinstance(cell, float):
                return f"{cell:.{self.digits.get(column, 2)}f}"
            return "" if cell is None else printable(str(cell))

        return [list(map(show, row, self.columns)) for row in self._cells()]

    def _numeric(self) -> list[bool]:
        indices = range(len(self.columns))
        return [any(isinstance(row[n], int | float) for row in self.rows) for n in indices]
