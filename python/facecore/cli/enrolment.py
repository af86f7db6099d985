"""Commands that teach a gallery."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.gallery import Enrolment, Gallery

_HINTS: dict[str | tuple[str, ...], str] = {
    "several faces": "To pick one of several faces, number them with --annotate and give --face N.",
    ("not the person", "this name's", "the same person"): (
        "If the names are right, as with twins, insist with --no-compare."
    ),
    "eyes hidden": "Strangers in dark glasses would match hidden eyes: retake the photo without.",
}


@click.command()
@galleries.gallery
@galleries.photos
@click.option("--name", help="Enrol all the photos as this person.")
@click.option("--face", type=click.IntRange(1), metavar="N", help="Take the Nth largest face.")
@click.option(
    "--compare/--no-compare", default=True, help="Check names by the faces, or insist on them."
)
@galleries.annotate
@galleries.method
@galleries.cropped
@galleries.far
@common.encoding
@galleries.models
@common.formats()
def enroll(
    gallery: Path,
    photos: list[Path],
    name: str | None,
    face: int | None,
    compare: bool,
    annotate: Path | None,
    encoding: str | None,
    form: str,
    **options: Any,
) -> int:
    """Add people to a gallery, which is made if there is none.

    PHOTOS are files named after their person, a folder of those, a folder with one folder per
    person, or a CSV or .xlsx roster with name and photo columns. With --name, they may be clips.
    """
    from facecore.images.people import image_files, named_photos
    from facecore.video.sources import SUFFIXES

    pairs = named_photos(
        photos if name is None else [(name, p) for p in image_files(photos)], encoding
    )
    if not pairs:
        raise ValueError(f"there are no images in {photos[0]}")
    if not gallery.exists():
        _fail_early(pairs if compare else [], **options)
    chosen = [(p[0], _pick(p[1], face, options["detector"])) for p in pairs] if face else pairs
    clips = [path for _, path, *_ in pairs if name and path.suffix.lower() in SUFFIXES]
    with galleries.open_gallery(gallery, create=True, **options) as people:
        from_clips = [result for clip in clips for result in _from_clip(people, str(name), clip)]
        pairs, chosen = ([p for p in each if p[1] not in clips] for each in (pairs, chosen))
        results = people.enroll_all(chosen, compare=compare, progress=common.has_terminal())
        results += from_clips
        failed = sum(result.is_failure for result in results)
        if options["far"] is not None and failed < len(results):
            people.set_false_accept_rate(options["far"])
        for (_, path, *_), result in zip(pairs, results, strict=False):
            if annotate and not str(result.skipped).startswith("unreadable"):
                with warnings.catch_warnings(action="ignore"):  # It may still be empty.
                    galleries.write_annotated(path, people.identify_all(path), annotate)
        added = sum(map(bool, results))
        summary = f"Enrolled {added} of {len(results)} photos; {gallery} has {len(people)} people."
    _report(results, summary, form)
    return 0 if not failed else common.ERROR if failed == len(results) else common.NO_MATCH


def _fail_early(
    pairs: list[Any],
    method: str | None,
    cropped: bool,
    detector: Path | None,
    network: str | None,
    **_: Any,
) -> None:
    """Refuse a doubtful layout, or a missing model, before there is a file."""
    from facecore.faces.finder import Finder
    from facecore.gallery.enrolment import refuse_doubts
    from facecore.matching.index import Index
    from facecore.matching.methods import Method

    refuse_doubts(pairs, chosen := Method.asked(method, network, cropped))
    Index.empty(chosen).prepare(Finder(detector), cropped)


def _from_clip(people: "Gallery", name: str, clip: Path) -> list["Enrolment"]:
    from facecore.gallery import Enrolment

    try:
        return people.enroll_video(name, clip)
    except ValueError as error:
        return [Enrolment(name, str(clip), str(error).removeprefix(f"{clip} "))]


def _pick(path: Path, number: int, detector: Path | None) -> Any:
    from facecore.faces.finder import find_faces

    faces = find_faces(path, detector=detector)
    if number > len(faces):
        raise ValueError(f"{path} shows {len(faces)} face(s), so there is no face {number}")
    return faces[number - 1]


def _report(results: list["Enrolment"], summary: str, form: str) -> None:
    for result in results:
        for warning in result.warnings:
            common.complain(warning, "warning")
    causes = {str(result.skipped) for result in results}
    hints = [hint for start, hint in _HINTS.items() if any(c.startswith(start) for c in causes)]
    rows = ([r.source, r.name, r.skipped or "enrolled", r.resembles] for r in results)
    common.show_rows(["file", "name", "result", "resembles"], rows, form, notes=[summary, *hints])


@click.command()
@galleries.gallery
@click.argument("photos", type=PATH, nargs=-1)
@galleries.far
@common.encoding
@galleries.models
@common.formats()
def calibrate(
    gallery: Path,
    photos: list[Path],
    far: float | None,
    encoding: str | None,
    form: str,
    **models: Any,
) -> None:
    """Fit the threshold to your own photos, and store it.

    PHOTOS, if any, are laid out as for enroll, and show people enrolled or not. Photos that have
    no names, such as IMG_0042.jpg, count as strangers'.
    """
    with galleries.open_gallery(gallery, **models) as people:
        found = people.calibrate(photos, far, encoding=encoding)
    notes = [f"The strangers were {found.people} different people."]
    if found.skipped:
        notes.append(f"{found.skipped} photo(s) showed no one main face.")
    if found.stranger_trials * found.false_accept_rate < 5:
        notes.append("So few trials cannot show that rate; the threshold is extrapolated.")
    rows: list[list[Any]] = [
        ["strangers given a name", found.stranger_trials, *found.false_accepts],
        ["enrolled people named rightly", found.genuine_trials, *found.true_accepts],
    ]
    title = f"Calibrated for {100 * found.false_accept_rate:g}% false accepts"
    common.show_rows(["measure", "trials", "before", "after"], rows, form, title=title, notes=notes)


COMMANDS = (enroll, calibrate)
