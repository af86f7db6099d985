"""Running the papers' experiments, with their figures beside ours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from facecore import datasets
from facecore._util.checks import check_choice
from facecore.evaluation import audit
from facecore.evaluation.papers import PAPERS
from facecore.evaluation.papers.experiment import Experiment
from facecore.evaluation.results import Result
from facecore.evaluation.runner import compare
from facecore.reports import plots
from facecore.reports.page import plot_html
from facecore.reports.tables import Cell, Table

_TIME = "ms a face"


def reproduce(paper: str = "all", **options: Any) -> Iterator[Table]:
    """Yield a table for each experiment of a paper, and last a list of those that were skipped.

    ``paper`` is one of :data:`PAPERS`, or ``"all"``. ``options`` go to :func:`compare`, to say
    where the work runs: ``jobs``, ``scheduler``, ``resume`` and ``progress``.
    """
    check_choice("paper", paper, [*PAPERS, "all"])
    loaded: dict[str, datasets.Faces | None] = {}
    skipped: list[list[Cell]] = []
    for name in PAPERS if paper == "all" else [paper]:
        for experiment in PAPERS[name]:
            if experiment.data not in loaded:
                loaded[experiment.data] = _load(experiment.data)
            if (faces := loaded[experiment.data]) is None:
                skipped.append([name, experiment.title, experiment.data])
            else:
                yield _run(f"{name}: {experiment.title}", experiment, faces, options)
    if skipped:
        note = "`facecore evaluate SET` says where to get a set and where to put it."
        yield Table(["paper", "experiment", "missing set"], skipped, "Skipped", [note])


def _load(name: str) -> datasets.Faces | None:
    try:
        return datasets.load(name)
    except FileNotFoundError:
        return None


@dataclass
class Reproduction(Table):
    """An experiment's table, which can also draw the paper's figures."""

    #: Each gives a Matplotlib figure.
    figures: list[Callable[[], Any]] = field(default_factory=list)

    def html(self) -> str:
        return super().html() + "".join(plot_html(draw(), self.title) for draw in self.figures)


class _Best(float):
    """The best figure of a sweep, which is shown with the value that gave it."""

    value: object

    def __format__(self, spec: str) -> str:
        return f"{float(self):{spec}} ({self.value})"


def _run(
    title: str, experiment: Experiment, faces: datasets.Faces, options: dict[str, Any]
) -> Table:
    faces = experiment.prepare(faces)
    cells: dict[str, dict[str, float]] = {method.name: {} for method in experiment.methods}
    notes = [experiment.note] if experiment.note else []
    for column, settings in experiment.columns.items():
        settings = settings(faces) if callable(settings) else settings
        for result in compare(experiment.methods, faces, **settings, **options):
            row = cells[result.method.family]
            for name, value in _figures(result, column, experiment, settings).items():
                row[name] = max(row.get(name, value), value)
    figures: list[Callable[[], Any]] = [partial(draw, faces) for draw in experiment.figures]
    if experiment.curve:
        figures.append(partial(plots.accuracy_curves, _curves(cells), experiment.curve))
    if experiment.with_mean:
        for row in cells.values():
            row["mean"] = sum(row.values()) / len(row)
    columns = list(next(iter(cells.values())))
    rows: list[list[Cell]] = []
    for name, row in cells.items():
        rows.append([name, *(row[column] for column in columns)])
        if theirs := experiment.reported.get(name):
            rows.append([f"{name}, in the paper", *(theirs.get(column) for column in columns)])
    best: dict[str, Any] = {name: min if name == _TIME else max for name in columns}
    notes += audit.findings(faces)
    return Reproduction(["rank-1 %", *columns], rows, title, notes, {_TIME: 3}, best, figures)


def _curves(cells: dict[str, dict[str, float]]) -> dict[str, list[tuple[Any, float]]]:
    """Columns are named by a number, or as ``k=3``."""

    def position(column: str) -> float:
        number = float(column.removeprefix("k="))
        return int(number) if number.is_integer() else number

    return {
        name: [(position(column), value / 100) for column, value in row.items() if column != _TIME]
        for name, row in cells.items()
    }


def _figures(
    result: Result, column: str, experiment: Experiment, settings: dict[str, Any]
) -> dict[str, float]:
    """One result's cells. Where several land on one cell, the table keeps the best."""
    subsets = result.accuracy_by() if settings == {"protocol": "single-sample"} else {}
    figures = {f"S{key}": 100 * value for key, value in subsets.items() if isinstance(key, int)}
    swept, figure = list(result.method.swept.values()), 100 * result.accuracy
    if swept and "{" not in column:
        figure = _Best(figure)
        figure.value = swept[0]
    figures[column.format(*swept)] = figure
    if experiment.timed and column == list(experiment.columns)[-1]:
        figures[_TIME] = 1000 * (result.extract_seconds + result.match_seconds)
    return figures
