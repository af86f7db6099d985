"""Splits and evaluations as JSON, tied to their data by its fingerprint."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facecore._util.files import PathLike, replacing
from facecore.datasets import Faces
from facecore.evaluation.methods import Method
from facecore.evaluation.protocols import Split


def describe_splits(splits: Sequence[Split], faces: Faces) -> dict[str, Any]:
    data = {"name": faces.name, "shape": faces.images.shape, "fingerprint": faces.fingerprint()}
    listed = [{"train": list(map(int, a)), "test": list(map(int, b))} for a, b in splits]
    return {"data": data, "splits": listed}


def describe_method(method: Method) -> dict[str, Any]:
    """``parameters`` has every value, so that a rerun does not depend on today's defaults."""
    values = method.build().get_params()
    plain = {name: value for name, value in values.items() if _is_plain(value)}
    if method.recipe:
        plain = {
            name: value for name, value in plain.items() if "__" in name or "steps" not in values
        }
    return {
        "method": method.recipe,
        "label": method.family,
        "parameters": _plain(method.params | plain),
        "swept": _plain(method.swept),
    }


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float | np.generic)


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {k: np.array(v).item() if _is_plain(v) else repr(v) for k, v in values.items()}


def save_splits(splits: Sequence[Split], faces: Faces, path: PathLike) -> None:
    """Store splits, for :func:`load_splits`."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(describe_splits(splits, faces)), "utf-8")


def load_splits(path: PathLike, faces: Faces) -> list[Split]:
    """The splits in a file from :func:`save_splits`, or in an evaluation's JSON."""
    return splits_of(read_record(path, faces))


def splits_of(record: dict[str, Any]) -> list[Split]:
    return [Split(np.array(split["train"]), np.array(split["test"])) for split in record["splits"]]


def read_record(path: PathLike, faces: Faces) -> dict[str, Any]:
    """Splits or an evaluation from a JSON file, if they were made from exactly these faces."""
    try:
        record: dict[str, Any] = json.loads(Path(path).read_bytes())
        data, _ = record["data"], splits_of(record)
        fingerprint, origin = data["fingerprint"], f"{data['name']}, {data['shape']}"
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} does not hold facecore splits: {error!r}") from error
    if fingerprint != faces.fingerprint():
        raise ValueError(
            f"{path} was made from other images or labels ({origin}) than {faces.name}, "
            f"{list(faces.images.shape)}; load the data with the same options"
        )
    return record
