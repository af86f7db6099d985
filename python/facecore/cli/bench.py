"""Commands for evaluations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facecore.cli import common
from facecore.cli.common import Csv, Data, Detect, Json, Pattern, Set, Size

if TYPE_CHECKING:
    from facecore.datasets import Faces

Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
Latex = Annotated[bool, typer.Option("--latex", help="Print LaTeX, for booktabs.")]
Report = Annotated[Path | None, typer.Option(help="Also write one self-contained HTML page.")]
Jobs = Annotated[int, typer.Option(help="Processes to use; -1 for one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")]
Resume = Annotated[
    Path | None, typer.Option(help="Keep finished work in this folder, and skip what it has.")
]


#: The options that a rerun does not take from its record.
_BESIDE_RERUN = (
    "data rerun size pattern detect where far save_splits jobs scheduler resume report "
    "json csv markdown latex"
).split()


def evaluate(
    context: typer.Context,
    data: Data,
    method: Annotated[str, typer.Option(help="One or more, with commas.")] = "elastic",
    protocol: Annotated[
        str | None,
        typer.Option(
            help="random-k (the default), first-k, single-sample, leave-one-out, k-fold, fixed "
            "(the default if the data has a split column), subsets or open-set."
        ),
    ] = None,
    train: Annotated[int | None, typer.Option(help="Images a person; 1 by default.")] = None,
    repeats: Annotated[int, typer.Option(help="Random draws.")] = 10,
    folds: Annotated[int, typer.Option(help="For k-fold.")] = 5,
    seed: Annotated[int, typer.Option(help="For draws and damage.")] = 0,
    set_: Set = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUES", help="Try 1,2,5 or 2..13.")
    ] = None,
    noise: Annotated[float, typer.Option(help="Variance of noise on all images.")] = 0.0,
    probe_noise: Annotated[float, typer.Option(help="The same, on probes only.")] = 0.0,
    occlusion: Annotated[float, typer.Option(help="Share of each probe to cover.")] = 0.0,
    shift: Annotated[float, typer.Option(help="Move probes by up to this many pixels.")] = 0.0,
    turn: Annotated[float, typer.Option(help="Turn probes by up to this many degrees.")] = 0.0,
    zoom: Annotated[float, typer.Option(help="Scale probes by up to this share.")] = 0.0,
    far: Annotated[
        float, typer.Option(min=0, max=1, help="False-accept rate to report at.")
    ] = 0.01,
    size: Size = None,
    pattern: Pattern = None,
    detect: Detect = False,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUES", help="Keep some, as in subset=1..3."),
    ] = None,
    splits: Annotated[Path | None, typer.Option(help="Use the splits in this file.")] = None,
    save_splits: Annotated[Path | None, typer.Option(help="Write the splits as JSON.")] = None,
    rerun: Annotated[Path | None, typer.Option(help="Repeat the run saved with --json.")] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = None,
    report: Report = None,
    json: Json = False,
    csv: Csv = False,
    markdown: Markdown = False,
    latex: Latex = False,
) -> None:
    """Measure and compare methods on a data set."""
    from facecore import evaluation
    from facecore._extras import require

    form = common.chosen_format(json=json, csv=csv, markdown=markdown, latex=latex)
    common.check_output(report, ".html .htm")
    common.check_output(save_splits, ".json")
    if report:
        require("matplotlib", "plot", "a report")
    faces = _select(common.load_faces(data, size, pattern, detect), where)
    place = _place(jobs, scheduler, resume)
    if rerun:
        for name in context.params.keys() - _BESIDE_RERUN:
            if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
                option = name.rstrip("_").replace("_", "-")
                raise ValueError(f"--rerun repeats a run as it was, so it cannot take --{option}")
        found = evaluation.rerun(rerun, faces, **place)
    else:
        found = evaluation.compare(
            method,
            faces,
            protocol=evaluation.load_splits(splits, faces) if splits else protocol,
            train=train,
            repeats=repeats,
            folds=folds,
            seed=seed,
            params=common.parameters(set_),
            sweep={k: common.parse_values(v) for k, v in common.assignments(sweep).items()},
            noise=noise,
            probe_noise=probe_noise,
            occlusion=occlusion,
            shift=shift,
            turn=turn,
            zoom=zoom,
            **place,
        )
    if json:
        common.print_json(found.record(far))
    else:
        common.show(found.table(far), form)
    for note in found.notes if form in ("json", "csv") else []:
        common.complain(note, "warning")
    if save_splits:
        evaluation.save_splits(found[0].splits, faces, save_splits)
    if report:
        evaluation.write_report(found, report, far)


def reproduce(
    paper: Annotated[
        str, typer.Argument(help="olgbp, csgt-wmt, glc-ksvd, gradientface, 2dlpp or all.")
    ],
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    resume: Resume = None,
    report: Report = None,
    json: Json = False,
    csv: Csv = False,
    markdown: Markdown = False,
    latex: Latex = False,
) -> None:
    """Run a paper's experiments on whichever data sets are present."""
    from facecore import _files, evaluation
    from facecore.evaluation.report import page

    form = common.chosen_format(json=json, csv=csv, markdown=markdown, latex=latex)
    common.check_output(report, ".html .htm")
    tables = []
    for table in evaluation.reproduce(paper, **_place(jobs, scheduler, resume)):
        tables.append(table)
        if csv:
            print(f'"{table.title}"')
        if not json:
            common.show(table, form)
            print(flush=True)
    if json:
        common.print_json(
            [{"title": t.title, "rows": t.records(), "notes": t.notes} for t in tables]
        )
    if report:
        with _files.replacing(report) as draft:
            draft.write_text(page(f"Reproducing {paper}", [t.html() for t in tables]), "utf-8")


def _place(jobs: int, scheduler: str | None, resume: Path | None) -> dict[str, Any]:
    return {
        "jobs": jobs,
        "scheduler": scheduler,
        "resume": resume,
        "progress": common.has_terminal(),
    }


def _select(faces: "Faces", conditions: list[str] | None) -> "Faces":
    from facecore._arrays import check_choice

    for name, text in common.assignments(conditions).items():
        columns = {"person": faces.labels, **faces.meta}
        check_choice("the column in --where", name, columns)
        values = common.parse_values(text) if ".." in text else text.split(",")
        wanted = {str(value).strip() for value in values}
        is_kept = [str(value) in wanted for value in columns[name].tolist()]
        if not any(is_kept):
            raise ValueError(f"no image of {faces.name} has {name}={text}")
        faces = faces.select(is_kept)
    return faces
