"""Options and output that commands share."""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from facecore.datasets import Faces
    from facecore.reports.tables import Cell, Table

#: The last two are what a shell reports for SIGINT and SIGPIPE.
NO_MATCH, ERROR, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
MAX_RANGE = 10_000
PATH = click.Path(path_type=Path, readable=False)

T = TypeVar("T")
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
encoding = click.option("--encoding", help="Of a CSV file that is not UTF-8, such as cp1252.")
data = together(
    click.argument("data"),
    size,
    click.option("--pattern", help="Take the person from file names, as in '{person}-*.jpg'."),
    detect,
    encoding,
    click.option("--variables", metavar="IMAGES,LABELS", help="The names in a .mat file."),
)
DATA_OPTIONS = ("data", "size", "pattern", "detect", "encoding", "variables")
settings = click.option(
    "--set", "set_", metavar="NAME=VALUE", multiple=True, help="Set a parameter."
)


def complain(problem: object, kind: str = "error") -> None:
    from facecore._util.text import printable, without_passwords

    text = str(problem)
    if isinstance(problem, OSError) and problem.filename:
        text = f"{problem.filename}: {problem.strerror}"
    elif isinstance(problem, KeyError) and problem.args:
        text = str(problem.args[0])
    elif isinstance(problem, MemoryError):
        text = f"out of memory. {text}"
    lines = [*text.splitlines(), *getattr(problem, "__notes__", [])]
    print(f"{kind}: {printable(without_passwords(' '.join(lines)))}", file=sys.stderr)


def show_rows(columns: list[str], rows: Iterable[Iterable["Cell"]], form: str, **more: Any) -> None:
    from facecore.reports.tables import Table

    show(Table(columns, list(map(list, rows)), digits={"score": 3}, **more), form)


def say(text: str) -> None:
    from facecore._util.text import printable

    print(printable(text))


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


def parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    height, _, width = size.lower().replace("×", "x").partition("x")
    if not (height.strip().isdecimal() and width.strip().isdecimal()):
        raise ValueError(f"--size must be a height and a width, as in 96x84, not {size!r}")
    return int(height), int(width)


def load_faces(options: dict[str, Any], colour: bool) -> "Faces":
    """The data set that a command's options name. Takes those options out."""
    from facecore import datasets

    given = {name: options.pop(name) for name in DATA_OPTIONS}
    given["size"] = parse_size(given["size"])
    return datasets.load(given.pop("data"), **given, colour=colour)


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


def each_photo(work: Callable[[Path], T], photos: list[Path]) -> Iterator[tuple[Path, T | None]]:
    """Each image file with its result, using every core; None, after a complaint, if it fails."""
    from facecore._util.threads import map_in_order
    from facecore.images.people import image_files

    def attempt(path: Path) -> T | Exception:
        try:
            return work(path)
        except (OSError, ValueError) as error:
            return error

    paths = image_files(photos)
    for path, result in zip(paths, map_in_order(attempt, paths), strict=True):
        if isinstance(result, Exception):
            complain(result if str(path) in str(result) else f"{path}: {result}")
        yield path, None if isinstance(result, Exception) else result
