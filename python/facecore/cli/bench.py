"""Commands for evaluations."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.datasets import Faces
    from facecore.evaluation import Comparison

_PLACE = ("jobs", "scheduler", "resume")
_DAMAGE = {
    "noise": "Variance of noise on all images.",
    "probe-noise": "The same, on probes only.",
    "occlusion": "Share of each probe to cover.",
    "shift": "Move probes by up to this many pixels.",
    "turn": "Turn probes by up to this many degrees.",
    "zoom": "Scale probes by up to this share.",
}


def _running(jobs: int) -> common.Decorator:
    return common.together(
        click.option("--jobs", default=jobs, help="Processes to use; -1 for one a core."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster."),
        click.option("--resume", type=PATH, help="Keep finished work in this folder, and skip it."),
        click.option("--report", type=PATH, help="Also write one self-contained HTML page."),
        common.formats("markdown", "latex"),
    )


@click.command()
@common.data
@click.option(
    "--where", metavar="COLUMN=VALUES", multiple=True, help="Keep some, as in subset=1..3."
)
@click.option("--method", default="elastic", help="One or more, with commas.")
@common.settings
@click.option("--sweep", metavar="NAME=VALUES", multiple=True, help="Try 1,2,5 or 2..13.")
@click.option(
    "--protocol",
    help="random-k (the default), first-k, single-sample, leave-one-out, k-fold, fixed "
    "(the default if the data has a split column), subsets or open-set.",
)
@click.option("--train", type=int, help="Images a person; 1 by default.")
@click.option("--repeats", default=10, help="Random draws.")
@click.option("--folds", default=5, help="For k-fold.")
@click.option("--seed", default=0, help="For draws and damage.")
@common.together(
    *(click.option(f"--{name}", default=0.0, help=text) for name, text in _DAMAGE.items())
)
@click.option(
    "--far", type=click.FloatRange(0, 1), default=0.01, help="False-accept rate to report."
)
@click.option("--splits", type=PATH, help="Use the splits in this file.")
@click.option("--save-splits", type=PATH, help="Write the splits as JSON.")
@click.option("--rerun", type=PATH, help="Repeat the run saved with --json.")
@_running(jobs=1)
def evaluate(
    where: list[str],
    far: float,
    save_splits: Path | None,
    report: Path | None,
    form: str,
    **options: Any,
) -> None:
    """Measure and compare methods on a data set.

    DATA is orl, yaleb, yale100, yale, imm, ar, jaffe, feret or cas-peal; a folder with a folder a
    person; a CSV manifest; or a .mat file.
    """
    from facecore import evaluation
    from facecore._util.extras import require

    common.check_output(report, ".html .htm")
    common.check_output(save_splits, ".json")
    if report:
        require("matplotlib", "plot", "a report")
    source = (options.pop(name) for name in ("data", "size", "pattern", "detect"))
    found = _compare(_select(common.load_faces(*source), where), **options)
    if form == "json":
        common.print_json(found.record(far))
    else:
        common.show(found.table(far), form)
    for note in found.notes if form in ("json", "csv") else []:
        common.complain(note, "warning")
    if save_splits:
        evaluation.save_splits(found[0].splits, found[0].faces, save_splits)
    if report:
        evaluation.write_report(found, report, far)


def _compare(faces: "Faces", rerun: Path | None, **options: Any) -> "Comparison":
    from facecore import evaluation

    place = {name: options.pop(name) for name in _PLACE}
    place["progress"] = common.has_terminal()
    if rerun:
        context = click.get_current_context()
        for name in options:
            if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
                option = name.rstrip("_").replace("_", "-")
                raise ValueError(f"--rerun repeats a run as it was, so it cannot take --{option}")
        return evaluation.rerun(rerun, faces, **place)
    if splits := options.pop("splits"):
        options["protocol"] = evaluation.load_splits(splits, faces)
    sweep = common.assignments(options["sweep"])
    options["sweep"] = {name: common.parse_values(text) for name, text in sweep.items()}
    options["params"] = common.parameters(options.pop("set_"))
    return evaluation.compare(options.pop("method"), faces, **options, **place)


@click.command()
@click.argument("paper")
@_running(jobs=-1)
def reproduce(paper: str, report: Path | None, form: str, **place: Any) -> None:
    """Run a paper's experiments on the data sets that are present.

    PAPER is olgbp, csgt-wmt, glc-ksvd, gradientface, 2dlpp or all.
    """
    from facecore import evaluation
    from facecore._util import files
    from facecore.reports.page import page

    common.check_output(report, ".html .htm")
    tables = []
    for table in evaluation.reproduce(paper, progress=common.has_terminal(), **place):
        tables.append(table)
        if form == "csv":
            print(f'"{table.title}"')
        if form != "json":
            common.show(table, form)
            print(flush=True)
    if form == "json":
        common.print_json(
            [{"title": t.title, "rows": t.records(), "notes": t.notes} for t in tables]
        )
    if report:
        with files.replacing(report) as draft:
            draft.write_text(page(f"Reproducing {paper}", [t.html() for t in tables]), "utf-8")


def _select(faces: "Faces", conditions: list[str]) -> "Faces":
    from facecore._util.checks import check_choice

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
