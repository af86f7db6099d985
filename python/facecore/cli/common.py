"""Options and output that commands share."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from facecore.datasets import Faces
    from facecore.reports.tables import Table

NO_MATCH, ERROR, INTERRUPTED = 1, 2, 130
MAX_RANGE = 10_000
PATH = click.Path(path_type=Path, readable=False)

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, wrap: wrap(f), reversed(decorators), command)


def formats(*more: str) -> Decorator:
    """A flag for each output format; the command gets the one chosen as ``form``."""
    names = ("json", "csv", *more)

    def choose(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> Any:
            chosen = [name for name in names if options.pop(name)] or ["text"]
            if len(chosen) > 1:
                raise ValueError(f"choose one of --{chosen[0]} and --{chosen[1]}")
            return command(form=chosen[0], **options)

        return run

    flags = (click.option(f"--{name}", is_flag=True, help=f"Print as {name}.") for name in names)
    return together(*flags, choose)


pictures = click.argument("pictures", type=PATH, nargs=-1, required=True)
size = click.option("--size", metavar="HxW", help="Resize the images, as in 96x84.")
detect = click.option("--detect", is_flag=True, help="Find and align the face in each photo.")
data = together(
    click.argument("data"),
    size,
    click.option("--pattern", help="Take the person from file names, as in '{person}-*.jpg'."),
    detect,
)
settings = click.option(
    "--set", "set_", metavar="NAME=VALUE", multiple=True, help="Set a parameter."
)


def complain(problem: object, kind: str = "error") -> None:
    from facecore._util.text import printable

    text = str(problem)
    if isinstance(problem, OSError) and problem.filename:
        text = f"{problem.filename}: {problem.strerror}"
    elif isinstance(problem, KeyError) and problem.args:
        text = str(problem.args[0])
    elif isinstance(problem, MemoryError):
        text = f"out of memory. {text}"
    lines = [*text.splitlines(), *getattr(problem, "__notes__", [])]
    print(f"{kind}: {printable(' '.join(lines))}", file=sys.stderr)


def has_terminal() -> bool:
    return sys.stderr.isatty()


def print_json(value: object) -> None:
    import json

    print(json.dumps(value))


def show(table: "Table", form: str) -> None:
    if form == "json":
        print_json(table.records())
    else:
        print(table if form == "text" else getattr(table, form)())


def image_files(paths: Sequence[Path]) -> list[Path]:
    from facecore.images import decoding, folders

    files: list[Path] = []
    for path in paths:
        files += (
            filter(decoding.could_be_image, folders.files_under(path)) if path.is_dir() else [path]
        )
    if not files:
        raise ValueError(f"there are no images in {paths[0]}")
    return files


def parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    height, _, width = size.lower().replace("×", "x").partition("x")
    if not (height.strip().isdecimal() and width.strip().isdecimal()):
        raise ValueError(f"--size must be a height and a width, as in 96x84, not {size!r}")
    return int(height), int(width)


def load_faces(data: str, size: str | None, pattern: str | None, detect: bool) -> "Faces":
    from facecore import datasets

    return datasets.load(data, size=parse_size(size), pattern=pattern, detect=detect)


def assignments(texts: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (equals and name and value):
            raise ValueError(f"expected NAME=VALUE, not {text!r}")
        pairs[name.strip()] = value.strip()
    return pairs


def parse_value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    for parse in int, float:
        try:
            return parse(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)


def parse_values(text: str) -> list[Any]:
    """``1,2,5`` or ``2..13``."""
    first, dots, last = text.partition("..")
    if not dots:
        return [parse_value(part.strip()) for part in text.split(",")]
    if not (first.isdecimal() and last.isdecimal() and int(last) - int(first) < MAX_RANGE):
        raise ValueError(f"a range is two whole numbers less than {MAX_RANGE} apart, not {text!r}")
    return list(range(int(first), int(last) + 1))


def parameters(texts: Sequence[str]) -> dict[str, Any]:
    return {name: parse_value(value) for name, value in assignments(texts).items()}


def check_output(path: Path | None, suffixes: str) -> None:
    """Fail before the work, not after; and never write over a file of another kind."""
    if path is None:
        return
    if not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {path}")
    if suffixes and path.exists() and path.suffix.lower() not in suffixes.split():
        raise FileExistsError(f"{path} exists and is not a {suffixes.split()[0]} file")
