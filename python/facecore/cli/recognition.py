"""Commands that name faces."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import ERROR, NO_MATCH, PATH

if TYPE_CHECKING:
    from facecore.gallery import Match, Sighting


_recognising = common.together(galleries.cropped, galleries.far, galleries.models, common.formats())


def _exit_code(rows: list[list[Any]]) -> int:
    verdicts = {row[1] for row in rows}
    return ERROR if "error" in verdicts else 0 if verdicts == {"match"} else NO_MATCH


@click.command()
@galleries.gallery
@galleries.photos
@galleries.annotate
@_recognising
def identify(
    gallery: Path, photos: list[Path], annotate: Path | None, form: str, **options: Any
) -> int:
    """Name every face in some photos. Exits with 0 only if all are known."""
    from facecore.gallery import Match

    def name_faces(path: Path) -> list["Match"]:
        matches = people.identify_all(path) or [people.identify(path)]
        if annotate:
            galleries.write_annotated(path, matches, annotate)
        return matches

    columns, rows = ["file", "result", "name", "score", "box", "reason"], []
    with galleries.open_to_recognise(gallery, **options) as people:
        for path, matches in common.each_photo(name_faces, photos):
            for match in matches or [Match(None, problem="error")]:
                verdict = match.problem or ("match" if match else "stranger")
                box = match.box if form == "json" else match.box and " ".join(map(str, match.box))
                score = None if match.problem else match.score
                row: list[Any] = [str(path), verdict, match.name, score, box, match.reason]
                rows.append(
                    row + [[each._asdict() for each in match.candidates]] * (form == "json")
                )
    common.show_rows(columns + ["candidates"] * (form == "json"), rows, form)
    return _exit_code(rows)


@click.command()
@galleries.gallery
@click.argument("name")
@galleries.photos
@_recognising
def verify(gallery: Path, name: str, photos: list[Path], form: str, **options: Any) -> int:
    """Check that the largest face in each photo is NAME. Exits with 0 only if all are."""
    rows: list[list[Any]] = []
    with galleries.open_to_recognise(gallery, **options) as people:
        for path, found in common.each_photo(lambda path: people.verify(name, path), photos):
            verdict = (
                "error" if found is None else found.problem or ("match" if found else "no match")
            )
            rows.append(
                [str(path), verdict, name, None if found is None or found.problem else found.score]
            )
    common.show_rows(["file", "result", "name", "score"], rows, form)
    return _exit_code(rows)


@click.command()
@click.argument("photo", type=PATH)
@click.argument("other", type=PATH)
@galleries.method
@_recognising
def same(photo: Path, other: Path, far: float | None, form: str, **options: Any) -> int:
    """Say whether two photos show one person. Exits with 0 only if they do."""
    from facecore.matching.decision import DEFAULT_RATE
    from facecore.matching.pairs import same_person

    rate = DEFAULT_RATE if far is None else far
    found = same_person(photo, other, false_accept_rate=rate, **options)
    verdict = found.problem or ("same" if found else "different")
    row = [verdict, None if found.problem else found.score, f"{rate:g}" if form == "text" else rate]
    common.show_rows(["result", "score", "false-accept rate"], [row], form)
    return 0 if found else NO_MATCH


@click.command()
@galleries.photos
@click.option("--mirror", is_flag=True, help="Also look at each face's mirror image.")
@galleries.cropped
@galleries.models
@common.formats()
def embed(photos: list[Path], form: str, **options: Any) -> int:
    """Print the vector of the largest face in each photo; --json prints one object a line."""
    from facecore.faces import embedding
    from facecore.reports.tables import Table

    embedding.embed([], **options)  # A missing model is not each photo's fault.
    code, has_header = 0, False
    for path, vector in common.each_photo(lambda path: embedding.embed(path, **options), photos):
        if vector is None:
            code = ERROR
            continue
        numbers = [float(str(number)) for number in vector]  # As short as float32 allows.
        if form == "json":
            common.print_json({"file": str(path), "vector": numbers})
        elif form == "text":
            common.say(" ".join(map(str, [path, *numbers])))
        else:
            text = Table(["file", *map(str, range(len(numbers)))], [[str(path), *numbers]]).csv()
            print(text.partition("\n")[2] if has_header else text)
            has_header = True
    return code


@click.command()
@galleries.gallery
@click.argument("source")
@click.option("--annotate", type=PATH, metavar="VIDEO", help="Write a new video with names on it.")
@galleries.far
@galleries.models
@common.formats()
def watch(gallery: Path, source: str, annotate: Path | None, form: str, **options: Any) -> None:
    """List who appears in a video, and when, in seconds. Ctrl-C keeps the sightings so far.

    SOURCE is a video file, or a camera's number. Each sighting is printed when it ends; --json
    prints one object on each line.
    """
    import os

    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # We say what is wrong ourselves.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    video = int(source) if source.isdecimal() and not Path(source).is_file() else source
    with galleries.open_to_recognise(gallery, **options) as people:
        sightings = people.watch(video, annotate=annotate)
        if form != "json":
            print(
                '"name","start","end","score"'
                if form == "csv"
                else "    start       end   score  name",
                flush=True,
            )
        with contextlib.closing(sightings):
            for sighting in sightings:
                print(_line(sighting, form), flush=True)


def _line(sighting: "Sighting", form: str) -> str:
    import json

    from facecore._util.text import printable
    from facecore.reports.tables import Table

    name, (start, end, score) = (
        sighting.name,
        (round(n, 3) for n in (sighting.start, sighting.end, sighting.score)),
    )
    table = Table(["name", "start", "end", "score"], [[name, start, end, score]])
    if form == "text":
        return f"{start:9.2f} {end:9.2f} {score:7.3f}  {printable(name or '(stranger)')}"
    return table.csv().partition("\n")[2] if form == "csv" else json.dumps(table.records()[0])


COMMANDS = (identify, verify, same, embed, watch)
