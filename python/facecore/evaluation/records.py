"""Splits and evaluations as JSON, tied to their data by its fingerprint."""

import hashlib
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facecore._util.files import PathLike, check_output, replacing
from facecore.datasets import Faces
from facecore.evaluation.methods import Method
from facecore.evaluation.protocols import Split


def describe_splits(splits: Sequence[Split], faces: Faces) -> dict[str, Any]:
    data = {"name": faces.name, "shape": faces.images.shape, "fingerprint": faces.fingerprint()}
    data["sources"] = _sources(faces)
    listed = [{"train": list(map(int, a)), "test": list(map(int, b))} for a, b in splits]
    return {"data": data, "splits": listed}


def _sources(faces: Faces) -> str | None:
    """SHA-256 of detected faces' photos and labels, which stay as the detector improves."""
    if not (faces.detected and faces.paths):
        return None
    digest = hashlib.sha256(ascii(faces.labels.tolist()).encode())
    for path in faces.paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def methods_of(record: dict[str, Any]) -> list[Method]:
    rows = record["results"]
    return [Method(r["method"], _parameters(r), r["label"], r["swept"]) for r in rows]


def _parameters(row: dict[str, Any]) -> dict[str, Any]:
    """A record from before there was a choice of networks means dlib's, on plain colour crops."""
    values: dict[str, Any] = row["parameters"]
    if row["method"] not in ("hybrid", "resnet") or any(key.endswith("aligned") for key in values):
        return values
    networks = {key: value or "dlib" for key, value in values.items() if key.endswith("network")}
    return values | (networks or {"network": "dlib"}) | {"aligned": False}


def recipes_in(path: PathLike) -> list[str]:
    """The recipes of a saved evaluation. What is wrong with the file is left to reading it."""
    try:
        return [
            row["method"] for row in json.loads(Path(path).read_bytes())["results"] if row["method"]
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []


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
    """Store the ``splits`` of ``faces`` at ``path``, over nothing but an earlier such file."""
    with replacing(check_splits_target(path)) as draft:
        draft.write_text(json.dumps(describe_splits(splits, faces)), "utf-8")


def check_splits_target(path: PathLike) -> Path:
    def holds_splits(target: Path) -> bool:
        try:
            return set(json.loads(target.read_bytes())) == {"data", "splits"}
        except (ValueError, TypeError):
            return False

    return check_output(path, "a file of facecore splits", holds_splits)


def load_splits(path: PathLike, faces: Faces) -> list[Split]:
    """The splits of ``faces`` at ``path``, from :func:`save_splits` or an evaluation's JSON."""
    return splits_of(read_record(path, faces))


def splits_of(record: dict[str, Any]) -> list[Split]:
    return [Split(np.array(split["train"]), np.array(split["test"])) for split in record["splits"]]


def read_record(path: PathLike, faces: Faces) -> dict[str, Any]:
    """Splits or an evaluation from the JSON at ``path``, if made from exactly these ``faces``."""
    try:
        record: dict[str, Any] = json.loads(Path(path).expanduser().read_bytes())
        data, _ = record["data"], splits_of(record)
        fingerprint, origin = data["fingerprint"], f"{data['name']}, {data['shape']}"
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} does not hold facecore splits: {error!r}") from error
    if fingerprint != faces.fingerprint() and not _is_decoded_anew(data, faces, path):
        raise ValueError(
            f"{path} was made from other images or labels ({origin}) than {faces.name}, "
            f"{list(faces.images.shape)}; load the data with the same options"
        )
    return record


def _is_decoded_anew(data: dict[str, Any], faces: Faces, path: PathLike) -> bool:
    """Whether a record is of these files, from which a release may now get other pixels."""
    if data["shape"] != list(faces.images.shape):
        return False
    if "sources" in data:
        return data["sources"] is not None and data["sources"] == _sources(faces)
    # The first release recorded only pixels. Since then faces are aligned better, and
    # transparent pixels are hidden.
    if data["name"] != faces.name or not (faces.detected or any(map(_is_transparent, faces.paths))):
        return False
    warnings.warn(
        f"{path} is older than these crops, so only their name and number are checked", stacklevel=3
    )
    return True


def _is_transparent(path: Path) -> bool:
    with Image.open(path) as image:
        return image.has_transparency_data
