"""Commands for video."""

import contextlib
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.gallery import Event

_FILTERS = "live", "min_size", "min_duration"
_watching = common.together(
    click.option("--min-size", default=0.0, help="Leave out faces narrower than so many pixels."),
    click.option("--min-duration", default=0.0, help="Leave out those who stay fewer seconds."),
    galleries.live,
    galleries.far,
    galleries.models,
    common.formats(),
)
_COLUMNS = ["name", "start", "end", "score"]


@click.command()
@galleries.gallery
@click.argument("source")
@click.option("--events", is_flag=True, help="Print who arrives, is named and leaves, at once.")
@click.option("--annotate", type=PATH, metavar="VIDEO", help="Write a new video with names on it.")
@click.option("--faces", type=PATH, metavar="FOLDER", help="Save each sighting's best face here.")
@_watching
def watch(
    gallery: Path,
    source: str,
    events: bool,
    annotate: Path | None,
    faces: Path | None,
    form: str,
    **options: Any,
) -> None:
    """List who appears in a video, and when, in seconds. Ctrl-C keeps the sightings so far.

    SOURCE is a video file, an RTSP or HTTP address, a camera's number, or - for standard input.
    Each sighting is printed when it ends; --json prints one object on each line.
    """
    video = int(source) if source.isdecimal() and not Path(source).is_file() else source
    filters = {name: options.pop(name) for name in _FILTERS}
    columns = ["event", "seconds", "id"] * events + _COLUMNS + ["reason"] * events
    columns += ["file"] * bool(faces)
    with galleries.open_to_recognise(gallery, **options) as people:
        stdin = source == "-" and open(sys.stdin.fileno(), "rb", 0, closefd=False)  # noqa: SIM115
        found = people.events(stdin or video, annotate=annotate, **filters)
        if form != "json":
            print(_line({name: name for name in columns}, columns, form), flush=True)
        with contextlib.closing(found):
            for event in (event for event in found if events or event.kind == "left"):
                row = {"event": event.kind, "seconds": event.seconds} if events else {}
                row |= event.sighting.to_dict() | ({"file": _save(event, faces)} if faces else {})
                print(_line(row, columns, form), flush=True)


def _save(event: "Event", folder: Path) -> str | None:
    from PIL import Image

    from facecore._util.files import save_new_jpeg

    if event.kind != "left" or event.sighting.face is None or event.sighting.face.wide is None:
        return None
    image = Image.fromarray(event.sighting.face.wide)
    return str(save_new_jpeg(image, folder, f"sighting-{event.sighting.id}"))


def _line(row: dict[str, Any], columns: list[str], form: str) -> str:
    import json

    from facecore._util.text import printable
    from facecore.reports.tables import Table

    row = {key: round(cell, 3) if isinstance(cell, float) else cell for key, cell in row.items()}
    if form == "json":
        return json.dumps(row)
    if form == "csv":
        return Table(columns, [[row[column] for column in columns]]).csv().partition("\n")[2]
    figures = [row[key] for key in columns if key not in ("name", "reason", "file")]
    cells = [f"{cell:8.2f}" if isinstance(cell, float) else f"{cell:>8}" for cell in figures]
    who = row["name"] or f"(stranger: {row['reason']})"
    return printable("  ".join([*cells, who, row.get("file") or ""])).rstrip()


@click.command()
@galleries.gallery
@click.argument("sources", nargs=-1, required=True)
@_watching
def attendance(gallery: Path, sources: list[str], form: str, **options: Any) -> int:
    """Say of everybody enrolled whether some group photos and videos show them, and when.

    Exits with 2 if a source could not be read, after reporting on the others.
    """
    filters = {name: options.pop(name) for name in _FILTERS}
    with (
        galleries.open_to_recognise(gallery, **options) as people,
        warnings.catch_warnings(action="ignore"),
    ):
        found = people.attendance(*sources, **filters)
    columns = ["name", "present", "first in", "first", "last in", "last", "seconds"]
    rows: list[list[Any]] = []
    for each in found.people:
        present = bool(each) if form == "json" else "yes" if each else "no"
        times = *(each.first or (None, None)), *(each.last or (None, None)), each.seconds
        rows.append(
            [each.name, present, *(round(t, 2) if isinstance(t, float) else t for t in times)]
        )
    note = f"{sum(map(bool, found.people))} of {len(rows)} present; {found.strangers} stranger(s)."
    if form == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        common.print_json({"people": records, "strangers": found.strangers})
    else:
        common.show_rows(columns, rows, form, notes=[note])
    if form == "csv":
        common.complain(note, "note")
    for error in found.errors:
        common.complain(error)
    return common.ERROR if found.errors else 0


COMMANDS = (watch, attendance)
