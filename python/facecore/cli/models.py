"""Commands for methods, features and trained models."""

from pathlib import Path
from typing import Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

FEATURES_VERSION = 1
_EXTRACTORS = ("olgbp", "gabor", "circular-gabor", "csgt", "gradientface", "lbp", "lpq", "hog")


@click.command()
@click.argument("name", required=False)
@common.formats()
def methods(name: str | None, form: str) -> None:
    """List the methods, or one method's parameters."""
    from facecore.estimators import recipes
    from facecore.reports.tables import Table

    if name is None:
        table = Table(["method", "summary"], [[k, v.summary] for k, v in recipes.RECIPES.items()])
    else:
        defaults = recipes.default_parameters(name).items()
        table = Table(
            ["parameter", "default"], [[k, v if form == "json" else str(v)] for k, v in defaults]
        )
    common.show(table, form)


@click.command()
@common.pictures
@click.option("--output", "-o", type=PATH, required=True, help="The .npz file to write.")
@click.option("--method", type=click.Choice(_EXTRACTORS), default="olgbp")
@common.size
@common.settings
def extract(
    pictures: list[Path], output: Path, method: str, size: str | None, set_: list[str]
) -> None:
    """Write the features of image files or folders to a NumPy file."""
    import numpy as np

    import facecore
    from facecore._util import files
    from facecore.images import decoding
    from facecore.images.people import image_files
    from facecore.images.stacks import resize

    output = files.check_output(output, "a file of facecore features", _holds_features)
    paths, shape = image_files(pictures), common.parse_size(size)
    stack = []
    for path in paths:
        image = decoding.read_image(path)
        image = image / np.float32(257) if image.dtype == np.uint16 else image
        stack.append(resize(image, shape) if shape else image)
        if stack[-1].shape != stack[0].shape:
            raise ValueError(f"{path} and {paths[0]} differ in size; choose one with --size")
    function = getattr(facecore, f"extract_{method.replace('-', '_')}")
    found = function(np.stack(stack)[..., None], **common.parameters(set_))
    with files.replacing(output) as draft, draft.open("wb") as file:
        names = list(map(str, paths))
        np.savez(file, version=FEATURES_VERSION, method=method, paths=names, features=found)
    common.say(f"Wrote {found.dtype} features {found.shape} to {output}")


def _holds_features(path: Path) -> bool:
    import zipfile

    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()} == {
            "version",
            "method",
            "paths",
            "features",
        }


@click.command()
@common.data
@click.argument("model", type=PATH)
@click.option("--method", default="elastic", help="See `facecore methods`.")
@common.settings
def train(model: Path, method: str, set_: list[str], **source: Any) -> None:
    """Fit a method to face crops and save the model.

    DATA is as for evaluate.
    """
    from facecore.estimators import recipes, saving

    saving.check_target(model)
    recognizer = recipes.make_recognizer(method, **common.parameters(set_))
    faces = common.load_faces(source, getattr(recognizer, "sees_colour", False))
    for note in faces.notes:
        common.complain(note, "warning")
    if hasattr(recognizer, "aligned"):
        recognizer.aligned = faces.portraits is not None
    recognizer.fit(faces.pictures(True, faces.portraits is not None), faces.labels)
    saving.save(recognizer, model, detect=faces.detected)
    common.say(
        f"Saved {method} to {model}: {len(faces)} images of {len(recognizer.classes_)} people"
    )


@click.command()
@click.argument("model", type=PATH)
@common.pictures
@common.detect
@common.formats()
def predict(model: Path, pictures: list[Path], detect: bool, form: str) -> int:
    """Name the most alike person for each crop; nobody is rejected."""
    from facecore.datasets.loading import reader
    from facecore.estimators import saving
    from facecore.faces.face import PORTRAIT_PLACE
    from facecore.reports.tables import Table

    recognizer, was_detected = saving.load_with_detect(model)
    detect = detect or was_detected or getattr(recognizer, "aligned", False)
    read = reader(detect, getattr(recognizer, "sees_colour", False))

    def row(path: Path) -> list[Any]:
        if (sample := read(path)) is None:
            raise ValueError(f"{path} shows no face")
        picture = sample[0] if sample[1] is None else sample[1]
        if detect and sample[1] is not None and not recognizer.aligned:
            picture = picture[PORTRAIT_PLACE]
        scores = recognizer.similarity(picture)[0]
        name = recognizer.classes_[[scores.argmax()]].tolist()[0]
        return [str(path), name if isinstance(name, int) else str(name), float(scores.max())]

    rows = [found for _, found in common.each_photo(row, pictures)]
    common.show(
        Table(["file", "name", "score"], list(filter(None, rows)), digits={"score": 4}), form
    )
    return 0 if all(rows) else common.ERROR


COMMANDS = (methods, extract, train, predict)
