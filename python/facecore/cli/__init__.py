"""The ``facecore`` command. Each command imports what it needs, so that all start quickly."""

import gc
import io
import os
import sys
import warnings

import click

from facecore._util.text import without_passwords
from facecore.cli import (
    bench,
    demo,
    enrolment,
    library,
    models,
    recognition,
    serving,
    upkeep,
    video,
)
from facecore.cli.common import ERROR, INTERRUPTED, PIPE_CLOSED, complain

_GROUPS = demo, enrolment, recognition, video, upkeep, library, serving, models, bench


@click.group(
    commands=[command for group in _GROUPS for command in group.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="facecore")
def app() -> None:
    """Recognise faces from one or a few photos per person.

    Exit codes: 0 for success or a match, 1 for no match or a skipped photo, 2 for an error.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets every name whole, whatever the locale.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: complain(message, "warning")
    try:
        code = _run()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        code = PIPE_CLOSED
    gc.freeze()  # Or Python searches every object for cycles as it ends, which takes 30 ms.
    sys.exit(code)


def _arguments(given: list[str], system: str) -> list[str]:
    """Windows leaves `photos/*` to the program. A pattern that matches nothing stays as it is."""
    if system != "nt":
        return given
    import glob

    def expanded(word: str) -> list[str]:
        # Brackets are ordinary in file names, and its shells give them no meaning.
        found = glob.glob(word.replace("[", "[[]")) if "*" in word or "?" in word else []  # noqa: PTH207
        return sorted(found) or [word]

    return [path for word in given for path in expanded(word)]


def _run() -> int:
    """Exit code 1 means "no match", so no failure may end that way, as Click's own main would."""
    try:
        with app.make_context("facecore", _arguments(sys.argv[1:], os.name)) as context:
            return int(app.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        print(without_passwords(shown.getvalue()), end="", file=sys.stderr)
    except Exception as error:
        complain(error)
    return ERROR
