"""Commands for evaluations."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.datasets import Faces
    from facecore.evaluation import Comparison, Method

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
@click.option("--method", default="elastic", help="Recipes or package.module:object, with commas.")
@common.settings
@click.option(
    "--sweep",
    metavar="NAME=VALUES",
    multiple=True,
    help="Try a parameter, train or a kind of damage at 1,2,5 or 2..13.",
)
@click.option(
    "--protocol",
    help="random-k (the default), first-k, single-sample, leave-one-out, k-fold, fixed "
    "(the default if the data has a split column), subsets, open-set, pairs or liveness.",
)
@click.option("--train", type=int, help="Images per person; 1 by default.")
@click.option("--enrolled", type=int, help="People to enrol in open-set; half by default.")
@click.option(
    "--odd-one-out", metavar="DATA", help="In open-set, also enrol one person of this set."
)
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

    DATA is orl, yaleb, yale100, yale, imm, gt, lfw, ar, jaffe, feret or cas-peal; a folder with one
    folder per person; a CSV or .xlsx manifest; or a .mat file. For --protocol liveness it is a
    folder with a folder called live, and one for each kind of attack.
    """
    from facecore import evaluation
    from facecore.evaluation import records

    if options["protocol"] == "liveness":
        _refuse_given([*(set(options) - {"data", "protocol"}), "report"], "--protocol liveness")
        return common.show(evaluation.measure_liveness(options["data"]), form)
    _check_report(report)
    if save_splits:
        records.check_splits_target(save_splits)
    methods = _methods(options.pop("method"), options["rerun"])
    colour = any(method.sees_colour for method in methods)
    others = options["odd_one_out"] and {name: options[name] for name in common.DATA_OPTIONS}
    faces = _select(common.load_faces(options, colour), where)
    if odd := options.pop("odd_one_out"):
        from facecore.evaluation.protocols import with_odd_ones

        if not (options["rerun"] or options["protocol"] == "open-set"):
            raise ValueError("--odd-one-out needs --protocol open-set")
        faces = with_odd_ones(
            faces, common.load_faces(others | {"data": odd, "pattern": None}, colour)
        )
    found = _compare(methods, faces, **options)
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
    return None


def _check_report(path: Path | None) -> None:
    """Fail before the work, not after."""
    from facecore._util.extras import require
    from facecore.reports import page

    if path:
        page.check_target(path)
        require("matplotlib", "plot", "a report")


def _methods(names: str, rerun: Path | None) -> list["Method"]:
    """Recipes, and the user's own estimators by where they are imported from."""
    from facecore.evaluation import Method, records

    if rerun:
        _refuse_given(["method"])
        return [Method(name) for name in records.recipes_in(rerun)]
    parts = [name.strip() for name in names.split(",")]
    return [Method(_imported(name), label=name) if ":" in name else Method(name) for name in parts]


def _imported(name: str) -> Any:
    import pkgutil
    import sys

    sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"--method {name} cannot be imported: {error}") from error
    # A class or a function that makes an estimator, or else the estimator itself.
    return (
        found()
        if isinstance(found, type) or (callable(found) and not hasattr(found, "fit"))
        else found
    )


def _refuse_given(names: Iterable[str], by: str = "--rerun repeats a run as it was, so it") -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
            option = name.rstrip("_").replace("_", "-")
            raise ValueError(f"{by} cannot take --{option}")


def _compare(
    methods: list["Method"], faces: "Faces", rerun: Path | None, **options: Any
) -> "Comparison":
    from facecore import evaluation

    place = {name: options.pop(name) for name in _PLACE}
    place["progress"] = common.has_terminal()
    if rerun:
        _refuse_given(options)
        return evaluation.rerun(rerun, faces, **place)
    if splits := options.pop("splits"):
        options["protocol"] = evaluation.load_splits(splits, faces)
    sweep = common.assignments(options["sweep"])
    options["sweep"] = {name: common.parse_values(text) for name, text in sweep.items()}
    options["params"] = common.parameters(options.pop("set_"))
    return evaluation.compare(methods, faces, **options, **place)


@click.command()
@click.argument("paper")
@_running(jobs=-1)
def reproduce(paper: str, report: Path | None, form: str, **place: Any) -> None:
    """Run a paper's experiments on the data sets that are present.

    PAPER is olgbp, csgt-wmt, glc-ksvd, gradientface, 2dlpp or all.
    """
    from facecore import evaluation
    from facecore.reports.page import write_page

    _check_report(report)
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
        write_page(report, f"Reproducing {paper}", [table.html() for table in tables])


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


COMMANDS = (evaluate, reproduce)
