"""Tables for terminals, spreadsheets, papers and pages. In each, text stays text."""

import csv
import html
import io
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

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
    #: ``max`` or ``min``, for each column that has a best figure.
    best: dict[str, Callable[..., Any]] = field(default_factory=dict)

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
            if not isinstance(cell, str):
                return cell
            return "'" * bool(re.match(r"\s*[=+@-]", cell)) + printable(cell)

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
        """A ``tabular`` no wider than a column, for booktabs, graphicx and T1 font encoding.

        A column whose name ends in ± joins the one before it, and the best figures are bold.
        """
        columns = [self._latex_column(number) for number in range(len(self.columns))]
        layout = ["r" if is_number else "l" for is_number in self._numeric()]
        for number in reversed(range(1, len(columns))):
            if self.columns[number].endswith("±"):
                spreads, _ = columns.pop(number), layout.pop(number)
                for row, spread in enumerate(spreads[1:], 1):
                    columns[number - 1][row] += spread and rf"\,$\pm$\,{spread}"
        head, *rows = (" & ".join(line) + r" \\" for line in zip(*columns, strict=True))
        comments = [f"% {printable(text)}" for text in (self.title, *self.notes) if text]
        start = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        body = [r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
        table = [rf"\begin{{tabular}}{{{''.join(layout)}}}", *body, r"\end{tabular}}"]
        return "\n".join([*comments, rf"\par\noindent{start}", *table])

    def _latex_column(self, number: int) -> list[str]:
        texts = [line[number].translate(_LATEX) for line in self._lines()]
        figures = [row[number] for row in self.rows if isinstance(row[number], float)]
        choose = self.best.get(self.columns[number])
        if choose is None or len(figures) < 2:
            return texts
        best = self._show(choose(figures), self.columns[number])
        return [rf"\textbf{{{text}}}" if text == best else text for text in texts]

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
        return [list(map(self._show, row, self.columns)) for row in self._cells()]

    def _show(self, cell: Cell, column: str) -> str:
        if isinstance(cell, float):
            return f"{cell:.{self.digits.get(column, 2)}f}"
        return "" if cell is None else printable(str(cell))

    def _numeric(self) -> list[bool]:
        indices = range(len(self.columns))
        return [any(isinstance(row[n], int | float) for row in self.rows) for n in indices]
