"""The ``facecore`` command. Each command imports what it needs, so that all start quickly."""

import io
import sys
import warnings

import click

from facecore.cli import bench, demo, models, people
from facecore.cli.common import ERROR, INTERRUPTED, complain


@click.group(
    commands=[demo.demo, *people.COMMANDS, *models.COMMANDS, bench.evaluate, bench.reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="facecore")
def app() -> None:
    """Recognise faces from one or a few photos a person.

    Exit codes: 0 for success or a match, 1 for no match or a skipped photo, 2 for an error.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: complain(message, "warning")
    # Exit code 1 means "no match", so no failure may end that way, as Click's would.
    try:
        sys.exit(app(prog_name="facecore", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.ClickException as error:
        error.show()
    except Exception as error:
        complain(error)
    sys.exit(ERROR)
