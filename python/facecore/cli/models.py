"""Commands for methods, features and trained models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from facecore.cli import common
from facecore.cli.common import Csv, Data, Detect, Json, Pattern, Pictures, Set, Size

FEATURES_VERSION = 1


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's parameters.")] = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """List the methods, or one method's parameters."""
    from facecore import recipes
    from facecore.tables import Table

    if name is None:
        table = Table(["method", "summary"], [[k, v.summary] for k, v in recipes.RECIPES.items()])
    else:
        defaults = recipes.default_parameters(name).items()
        table = Table(["parameter", "default"], [[k, v if json else str(v)] for k, v in defaults])
    common.show(table, common.chosen_format(json=json, csv=csv))


def extract(
    pictures: Pictures,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .npz file to write.")],
    method: Annotated[
        str, typer.Option(help="olgbp, gabor, circular-gabor, csgt or gradientface.")
    ] = "olgbp",
    size: Size = None,
    set_: Set = None,
) -> None:
    """Write the features of images to a NumPy file."""
    import numpy as np

    from facecore import _files, features, images
    from facecore._arrays import check_choice

    check_choice("--method", method, ("olgbp", "gabor", "circular-gabor", "csgt", "gradientface"))
    common.check_output(output, ".npz")
    paths, shape = common.image_files(pictures), common.parse_size(size)
    stack = []
    for path in paths:
        image = images.read_image(path)
        image = image / np.float32(257) if image.dtype == np.uint16 else image
        stack.append(features.resize(image, shape) if shape else image)
        if stack[-1].shape != stack[0].shape:
            raise ValueError(f"{path} and {paths[0]} differ in size; choose one with --size")
    function = getattr(features, f"extract_{method.replace('-', '_')}")
    found = function(np.stack(stack)[..., None], **common.parameters(set_))
    with _files.replacing(output) as draft, draft.open("wb") as file:
        names = list(map(str, paths))
        np.savez(file, version=FEATURES_VERSION, method=method, paths=names, features=found)
    print(f"Wrote {found.dtype} features {found.shape} to {output}")


def train(
    data: Data,
    model: Annotated[Path, typer.Argument(help="The model file to write.")],
    method: Annotated[str, typer.Option(help="See `facecore methods`.")] = "elastic",
    set_: Set = None,
    size: Size = None,
    pattern: Pattern = None,
    detect: Detect = False,
) -> None:
    """Fit a method to face crops and save the model."""
    from facecore import models, recipes

    common.check_output(model, "")
    recognizer = recipes.make_recognizer(method, **common.parameters(set_))
    faces = common.load_faces(data, size, pattern, detect)
    for note in faces.notes:
        common.complain(note, "warning")
    models.save(recognizer.fit(faces.images, faces.labels), model, detect=detect)
    print(f"Saved {method} to {model}: {len(faces)} images of {len(recognizer.classes_)} people")


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `facecore train`.")],
    pictures: Pictures,
    detect: Detect = False,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Name the most alike person for each face crop; nobody is rejected."""
    from facecore import models
    from facecore.tables import Table

    form = common.chosen_format(json=json, csv=csv)
    recognizer, was_detected = models.load_with_detect(model)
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
    raise typer.Exit(0 if len(table.rows) == len(paths) else common.ERROR)


def _reader(detect: bool) -> Any:
    from facecore import images, photos

    if not detect:
        return images.read_image
    detector = photos.Detector()

    def crop(path: Path) -> Any:
        found = detector.largest_crop(path)
        if found is None:
            raise ValueError(f"{path} shows no face")
        return found

    return crop
