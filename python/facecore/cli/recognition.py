"""Commands that name faces."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import ERROR, NO_MATCH, PATH

if TYPE_CHECKING:
    from facecore.gallery import Match


_recognising = common.together(galleries.cropped, galleries.far, galleries.models, common.formats())


def _exit_code(rows: list[list[Any]]) -> int:
    verdicts = {row[1] for row in rows}
    return ERROR if "error" in verdicts else 0 if verdicts == {"match"} else NO_MATCH


@click.command()
@galleries.gallery
@galleries.photos
@galleries.annotate
@galleries.live
@_recognising
def identify(
    gallery: Path,
    photos: list[Path],
    annotate: Path | None,
    live: bool | float,
    form: str,
    **options: Any,
) -> int:
    """Name every face in some photos. Exits with 0 only if all are known."""
    from facecore.gallery import Match

    def name_faces(path: Path) -> list["Match"]:
        matches = people.identify_all(path, live=live) or [people.identify(path)]
        if annotate:
            galleries.write_annotated(path, matches, annotate)
        return matches

    columns, rows = ["file", "result", "name", "score", "box", "reason"], []
    columns += ["liveness"] * bool(live) + ["candidates"] * (form == "json")
    with galleries.open_to_recognise(gallery, **options) as people:
        for path, matches in common.each_photo(name_faces, photos):
            for match in matches or [Match(None, problem="error")]:
                row = match.to_dict() | {"file": str(path)}
                row["result"] = match.problem or ("match" if match else "stranger")
                row["score"] = None if match.problem else match.score
                if match.box and form != "json":
                    row["box"] = " ".join(map(str, match.box))
                rows.append([row[column] for column in columns])
    common.show_rows(columns, rows, form)
    return _exit_code(rows)


@click.command()
@galleries.gallery
@click.argument("name")
@galleries.photos
@galleries.live
@_recognising
def verify(
    gallery: Path, name: str, photos: list[Path], live: bool | float, form: str, **options: Any
) -> int:
    """Check that the largest face in each photo is NAME. Exits with 0 only if all are."""
    from facecore.gallery import Verification

    rows: list[list[Any]] = []
    with galleries.open_to_recognise(gallery, **options) as people:
        for path, found in common.each_photo(lambda p: people.verify(name, p, live=live), photos):
            found = Verification(False, problem="error") if found is None else found
            verdict = found.problem or ("match" if found else "no match")
            row: list[Any] = [str(path), verdict, name, None if found.problem else found.score]
            rows.append(row + [found.reason, found.liveness] * bool(live))
    columns = ["file", "result", "name", "score"] + ["reason", "liveness"] * bool(live)
    common.show_rows(columns, rows, form)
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


COMMANDS = (identify, verify, same, embed)
