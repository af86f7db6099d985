"""The ``facecore`` command. Each command imports what it needs, so that ``--help`` is quick."""

import io
import sys
import warnings
from typing import Annotated

import typer

from facecore.cli import bench, demo, models, people
from facecore.cli.common import ERROR, complain

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    people.enroll,
    people.identify,
    people.verify,
    people.list_,
    people.remove,
    people.calibrate,
    models.methods,
    models.extract,
    models.train,
    models.predict,
    bench.evaluate,
    bench.reproduce,
):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(asked: bool) -> None:
    if asked:
        from facecore import _native

        print(f"facecore {_native.VERSION} ({_native.get_simd_level()})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recognise faces from one or a few photos a person.

    Exit codes: 0 for success or a match, 1 for no match or a skipped photo, 2 for an error.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: complain(message, "warning")
    try:
        app(prog_name="facecore")
    except Exception as error:  # Exit code 1 means "no match", so no failure may end that way.
        complain(error)
        sys.exit(ERROR)
