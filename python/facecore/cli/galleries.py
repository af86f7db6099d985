"""What the commands for galleries share."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.gallery import Gallery, Match

gallery = click.argument("gallery", type=PATH)
photos = click.argument("photos", type=PATH, nargs=-1, required=True)
far = click.option(
    "--far", type=float, help="The share of strangers that may get a name; 0.01 at first."
)
models = common.together(
    click.option("--detector", type=PATH, help="YuNet's ONNX file."),
    click.option(
        "--network",
        metavar="NETWORK",
        help="sface, dlib, dlib's file, or your own model.onnx[:bgr][:mean=M][:std=S].",
    ),
)
cropped = click.option(
    "--cropped", is_flag=True, help="The pictures are face crops; a gallery remembers."
)
method = click.option(
    "--method",
    type=click.Choice(["hybrid", "elastic"]),
    help="By default hybrid for photos and elastic for crops; a gallery remembers.",
)
annotate = click.option(
    "--annotate", type=PATH, metavar="FOLDER", help="Write copies here, with each face numbered."
)


def live(command: common.Command) -> common.Command:
    """The command gets ``live`` as a gallery takes it."""

    @click.option("--live", is_flag=True, help="Name only faces that are judged to be live.")
    @click.option("--live-threshold", type=float, help="The same, at another threshold than 0.5.")
    @functools.wraps(command)
    def run(live: bool, live_threshold: float | None, **options: Any) -> Any:
        from facecore.faces.liveness import threshold_of

        threshold = threshold_of(live if live_threshold is None else live_threshold)
        return command(live=threshold or False, **options)

    return run


def open_gallery(
    path: Path,
    cropped: bool = False,
    far: float | None = None,
    create: bool = False,
    **options: Any,
) -> "Gallery":
    from facecore.gallery import Gallery

    return Gallery(path, cropped=cropped or None, false_accept_rate=far, create=create, **options)


def open_to_recognise(path: Path, cropped: bool = False, **options: Any) -> "Gallery":
    """A gallery with somebody in it, and its models loaded."""
    people = open_gallery(path, **options)
    if not len(people):
        raise ValueError(f"nobody is enrolled in {path}")
    people = open_gallery(path, cropped, **options) if cropped and not people.cropped else people
    people.prepare()
    return people


def write_annotated(path: Path, matches: list["Match"], folder: Path) -> None:
    from facecore._util.files import save_new_jpeg
    from facecore.gallery import drawing

    image = drawing.annotate(path, matches, numbered=len(matches) > 1)
    save_new_jpeg(image, folder, f"{path.stem}-faces")
