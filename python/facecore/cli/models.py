"""Commands for methods, features and trained models."""

import sys
from pathlib import Path
from typing import Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

FEATURES_VERSION = 1
_EXTRACTORS = ("olgbp", "gabor", "circular-gabor", "csgt", "gradientface")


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

    from facecore._util import files
    from facecore.features import extractors
    from facecore.images import decoding
    from facecore.images.stacks import resize

    common.check_output(output, ".npz")
    paths, shape = common.image_files(pictures), common.parse_size(size)
    stack = []
    for path in paths:
        image = decoding.read_image(path)
        image = image / np.float32(257) if image.dtype == np.uint16 else image
        stack.append(resize(image, shape) if shape else image)
        if stack[-1].shape != stack[0].shape:
            raise ValueError(f"{path} and {paths[0]} differ in size; choose one with --size")
    function = getattr(extractors, f"extract_{method.replace('-', '_')}")
    found = function(np.stack(stack)[..., None], **common.parameters(set_))
    with files.replacing(output) as draft, draft.open("wb") as file:
        names = list(map(str, paths))
        np.savez(file, version=FEATURES_VERSION, method=method, paths=names, features=found)
    print(f"Wrote {found.dtype} features {found.shape} to {output}")


@click.command()
@common.data
@click.argument("model", type=PATH)
@click.option("--method", default="elastic", help="See `facecore methods`.")
@common.settings
def train(
    data: str,
    model: Path,
    method: str,
    set_: list[str],
    size: str | None,
    pattern: str | None,
    detect: bool,
) -> None:
    """Fit a method to face crops and save the model.

    DATA is as for evaluate.
    """
    from facecore.estimators import recipes, saving

    common.check_output(model, "")
    recognizer = recipes.make_recognizer(method, **common.parameters(set_))
    faces = common.load_faces(data, size, pattern, detect)
    for note in faces.notes:
        common.complain(note, "warning")
    saving.save(recognizer.fit(faces.images, faces.labels), model, detect=detect)
    print(f"Saved {method} to {model}: {len(faces)} images of {len(recognizer.classes_)} people")


@click.command()
@click.argument("model", type=PATH)
@common.pictures
@common.detect
@common.formats()
def predict(model: Path, pictures: list[Path], detect: bool, form: str) -> None:
    """Name the most alike person for each crop; nobody is rejected."""
    from facecore.estimators import saving
    from facecore.reports.tables import Table

    recognizer, was_detected = saving.load_with_detect(model)
    paths, read = common.image_files(pictures), _reader(detect or was_detected)
    table = Table(["file", "name", "score"], [], digits={"score": 4})
    for path in paths:
        try:
            scores = recognizer.similarity(read(path))[0]
        except (OSError, ValueError) as error:
            common.complain(error if str(path) in str(error) else f"{path}: {error}")
            continue
        name = recognizer.classes_[[scores.argmax()]].tolist()[0]
        table.rows.append(
            [str(path), name if isinstance(name, int) else str(name), float(scores.max())]
        )
    common.show(table, form)
    sys.exit(0 if len(table.rows) == len(paths) else common.ERROR)


def _reader(detect: bool) -> Any:
    from facecore.faces import detector
    from facecore.images import decoding

    if not detect:
        return decoding.read_image
    finder = detector.Detector()

    def crop(path: Path) -> Any:
        found = finder.largest_crop(path)
        if found is None:
            raise ValueError(f"{path} shows no face")
        return found

    return crop


COMMANDS = (methods, extract, train, predict)
