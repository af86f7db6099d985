"""Commands for galleries."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.gallery import Gallery, Match

_gallery = click.argument("gallery", type=PATH)
_far = click.option(
    "--far", type=float, help="The share of strangers that may get a name; 0.01 at first."
)
_detector = click.option("--detector", type=PATH, help="YuNet's ONNX file.")
_photos = common.together(
    click.argument("photos", type=PATH, nargs=-1, required=True),
    click.option(
        "--cropped", is_flag=True, help="The pictures are face crops; the gallery remembers."
    ),
    _far,
    _detector,
    common.formats(),
)


def _open(path: Path, cropped: bool = False, create: bool = False, **options: Any) -> "Gallery":
    from facecore.gallery import Gallery

    return Gallery(path, cropped=cropped or None, create=create, **options)


@click.command()
@_gallery
@click.option("--name", help="Enrol all the photos as this person.")
@click.option(
    "--compare/--no-compare", default=True, help="Warn of photos that match somebody else."
)
@_photos
def enroll(
    gallery: Path,
    photos: list[Path],
    name: str | None,
    cropped: bool,
    far: float | None,
    compare: bool,
    detector: Path | None,
    form: str,
) -> None:
    """Add people to a gallery, which is made if there is none.

    PHOTOS are files named after their person, a folder of those, or a folder a person.
    """
    from facecore.faces.detector import Detector
    from facecore.images.people import named_photos
    from facecore.reports.tables import Table

    pairs = named_photos(
        photos if name is None else [(name, p) for p in common.image_files(photos)]
    )
    if not pairs:
        raise ValueError(f"there are no images in {photos[0]}")
    if not (cropped or gallery.exists()):
        Detector(detector)  # Without one, fail before there is a file.
    with _open(gallery, cropped, create=True, detector=detector, false_accept_rate=far) as people:
        if far is not None:
            people.set_false_accept_rate(far)
        results = people.enroll_all(pairs, compare=compare, progress=common.has_terminal())
        added = sum(map(bool, results))
        summary = f"Enrolled {added} of {len(results)} photos; {gallery} has {len(people)} people."
    table = Table(["file", "name", "result", "resembles"], [], notes=[summary])
    for result in results:
        table.rows.append(
            [result.source, result.name, result.skipped or "enrolled", result.resembles]
        )
        if result.resembles:
            common.complain(f"{result.source} also matches {result.resembles}", "warning")
    common.show(table, form)
    if failed := sum(result.is_failure for result in results):
        sys.exit(common.ERROR if failed == len(results) else common.NO_MATCH)


@click.command()
@_gallery
@click.option("--annotate", type=PATH, metavar="FOLDER", help="Write copies with names here.")
@_photos
def identify(
    gallery: Path,
    photos: list[Path],
    cropped: bool,
    far: float | None,
    annotate: Path | None,
    detector: Path | None,
    form: str,
) -> None:
    """Name every face in some photos. Exits with 0 only if all are known."""
    from facecore.gallery import Match
    from facecore.reports.tables import Table

    table = Table(["file", "result", "name", "score", "box"], [], digits={"score": 3})
    candidates, code = [], 0
    with _open(gallery, cropped, false_accept_rate=far, detector=detector) as people:
        people.prepare()
        for path in common.image_files(photos):
            try:
                matches = people.identify_all(path) or [people.identify(path)]
                if annotate:
                    _annotate(path, matches, annotate)
            except (OSError, ValueError) as error:
                common.complain(error)
                matches, code = [Match(None, problem="error")], common.ERROR
            for match in matches:
                box: Any = (
                    match.box if form == "json" else match.box and " ".join(map(str, match.box))
                )
                verdict = match.problem or ("match" if match else "stranger")
                score = None if match.problem else match.score
                table.rows.append([str(path), verdict, match.name, score, box])
                candidates.append([candidate._asdict() for candidate in match.candidates])
                code = max(code, 0 if match else common.NO_MATCH)
    if form == "json":
        rows = zip(table.records(), candidates, strict=True)
        common.print_json([{**row, "candidates": found} for row, found in rows])
    else:
        common.show(table, form)
    sys.exit(code)


def _annotate(path: Path, matches: list["Match"], folder: Path) -> None:
    import itertools

    from facecore.gallery.drawing import annotate

    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{path.stem}-faces{f'-{n}' if n > 1 else ''}.jpg" for n in itertools.count(1))
    target = next(folder / name for name in names if not (folder / name).exists())
    annotate(path, matches).save(target, quality=90)


@click.command()
@_gallery
@click.argument("name")
@_photos
def verify(
    gallery: Path,
    name: str,
    photos: list[Path],
    cropped: bool,
    far: float | None,
    detector: Path | None,
    form: str,
) -> None:
    """Check that photos show one person. Exits with 0 only if all do."""
    from facecore.reports.tables import Table

    table, code = Table(["file", "result", "name", "score"], [], digits={"score": 3}), 0
    with _open(gallery, cropped, false_accept_rate=far, detector=detector) as people:
        people.prepare()
        for path in common.image_files(photos):
            try:
                found = people.verify(name, path)
            except (OSError, ValueError) as error:
                common.complain(error)
                table.rows.append([str(path), "error", name, None])
                code = common.ERROR
                continue
            verdict = found.problem or ("match" if found else "no match")
            table.rows.append([str(path), verdict, name, None if found.problem else found.score])
            code = max(code, 0 if found else common.NO_MATCH)
    common.show(table, form)
    sys.exit(code)


@click.command("list")
@_gallery
@common.formats()
def list_(gallery: Path, form: str) -> None:
    """List the people in a gallery."""
    from facecore.reports.tables import Table

    with _open(gallery) as people:
        table = Table(["name", "photos"], [[name, count] for name, count in people.counts.items()])
    common.show(table, form)


@click.command()
@_gallery
@click.argument("names", nargs=-1, required=True)
@common.formats()
def remove(gallery: Path, names: list[str], form: str) -> None:
    """Erase people from a gallery. If a name is unknown, nobody is."""
    from facecore.reports.tables import Table

    with _open(gallery) as people:
        counts = {name: len(people.crops(name)) for name in names}
        for name in counts:
            people.remove(name)
    common.show(
        Table(["removed", "photos"], [[name, count] for name, count in counts.items()]), form
    )


@click.command()
@_gallery
@click.argument("photos", type=PATH, nargs=-1)
@_far
@_detector
@common.formats()
def calibrate(
    gallery: Path, photos: list[Path], far: float | None, detector: Path | None, form: str
) -> None:
    """Fit the threshold to your own photos, and store it.

    PHOTOS, if any, are laid out as for enroll, and show people enrolled or not.
    """
    from facecore.reports.tables import Table

    with _open(gallery, detector=detector) as people:
        found = people.calibrate(photos, far)
    table = Table(
        ["measure", "trials", "before", "after"],
        [
            ["strangers given a name", found.stranger_trials, *found.false_accepts],
            ["enrolled people named rightly", found.genuine_trials, *found.true_accepts],
        ],
        f"Calibrated for {100 * found.false_accept_rate:g}% false accepts",
    )
    if found.skipped:
        table.notes.append(f"{found.skipped} photo(s) did not show exactly one face.")
    if found.stranger_trials * found.false_accept_rate < 5:
        table.notes.append("So few trials cannot show that rate; the threshold is extrapolated.")
    common.show(table, form)


COMMANDS = (enroll, identify, verify, list_, remove, calibrate)
