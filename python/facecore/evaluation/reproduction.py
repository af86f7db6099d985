"""Running the papers' experiments, with their figures beside ours."""

from collections.abc import Iterator
from typing import Any

from facecore import datasets
from facecore._util.checks import check_choice
from facecore.evaluation.papers import PAPERS
from facecore.evaluation.papers.experiment import Experiment
from facecore.evaluation.results import Result
from facecore.evaluation.runner import compare
from facecore.reports.tables import Cell, Table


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


def _run(
    title: str, experiment: Experiment, faces: datasets.Faces, options: dict[str, Any]
) -> Table:
    faces = experiment.prepare(faces)
    cells: dict[str, dict[str, float]] = {method.name: {} for method in experiment.methods}
    notes = [experiment.note] if experiment.note else []
    for column, settings in experiment.columns.items():
        settings = settings(faces) if callable(settings) else settings
        found = compare(experiment.methods, faces, **settings, **options)
        notes += [note for note in found.notes if "probes are" not in note and note not in notes]
        for result in found:
            row = cells[result.method.family]
            for name, value in _figures(result, column, experiment, settings).items():
                row[name] = max(value, row.get(name, value))
    if experiment.with_mean:
        for row in cells.values():
            row["mean"] = sum(row.values()) / len(row)
    columns = list(next(iter(cells.values())))
    rows: list[list[Cell]] = []
    for name, row in cells.items():
        rows.append([name, *(row[column] for column in columns)])
        if theirs := experiment.reported.get(name):
            rows.append([f"{name}, in the paper", *(theirs.get(column) for column in columns)])
    return Table(["rank-1 %", *columns], rows, title, notes, {"ms a face": 3})


def _figures(
    result: Result, column: str, experiment: Experiment, settings: dict[str, Any]
) -> dict[str, float]:
    """One result's cells. Where several land on one cell, the table keeps the best."""
    subsets = result.accuracy_by() if settings == {"protocol": "single-sample"} else {}
    figures = {f"S{key}": 100 * value for key, value in subsets.items() if isinstance(key, int)}
    figures[column.format(*result.method.swept.values())] = 100 * result.accuracy
    if experiment.timed and column == list(experiment.columns)[-1]:
        figures["ms a face"] = 1000 * (result.extract_seconds + result.match_seconds)
    return figures
