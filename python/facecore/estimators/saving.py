"""Fitted recognisers on disk: a ZIP of JSON and plain arrays, so loading never runs code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from facecore import _native, estimators
from facecore._util.arrays import Array
from facecore._util.checks import check_path
from facecore._util.files import PathLike, check_output, replacing
from facecore.estimators import migrations
from facecore.matching.index import Index
from facecore.matching.methods import Method
from facecore.networks.choice import from_record, to_record

#: Raise this, and add a step to migrations.py, when the fitted state of an estimator
#: changes its names or its meaning.
FORMAT_VERSION = 3
MAX_BYTES = 8 << 30

_HEADER = "facecore-model.json"
_ESTIMATORS = {name: getattr(estimators, name) for name in estimators.__all__}


def save(model: Any, path: PathLike, *, detect: bool = False) -> None:
    """Store a fitted recogniser, or any other estimator of ours, readable by its owner only.

    Parameters
    ----------
    model : estimator
        One of ours, fitted.
    path : str or path
        A model that is already there is replaced in one step; any other file is left alone.
    detect : bool
        Note that it was fitted on the detector's crops, for ``facecore predict``.
    """
    arrays: list[Array] = []
    header = {
        "version": FORMAT_VERSION,
        "facecore": _native.__version__,
        "model": _pack(model, arrays),
    }
    header["detect"] = detect
    if sum(array.nbytes for array in arrays) > MAX_BYTES:
        raise ValueError(f"the model is over the limit of {MAX_BYTES >> 30} GiB")
    with replacing(check_target(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def check_target(path: PathLike) -> Path:
    """``path``, if saving there would replace nothing but a model."""
    return check_output(check_path("path", path), "a facecore model", _looks_like_model)


def load(path: PathLike) -> Any:
    """Open what :func:`save` stored at ``path``, in this release or any earlier one."""
    return load_with_detect(path)[0]


def load_with_detect(path: PathLike) -> tuple[Any, bool]:
    """A model, and whether it expects the detector's crops."""
    path = check_path("path", path)
    if not _looks_like_model(path):
        raise ValueError(f"{path} is not a facecore model")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if any(member.compress_type != zipfile.ZIP_STORED for member in members):
                raise ValueError("it is compressed")
            if sum(member.file_size for member in members) > MAX_BYTES + (1 << 30):
                raise ValueError(f"it is over the limit of {MAX_BYTES >> 30} GiB")
            header = json.loads(archive.read(_HEADER))
            if header["version"] <= FORMAT_VERSION:
                return _unpack(header["model"], archive, header["version"]), header.get(
                    "detect", False
                )
    except Exception as error:  # Damage can show up as almost anything.
        raise ValueError(f"{path} is a damaged facecore model: {error}") from error
    raise ValueError(f"{path} was saved by a newer facecore (format {header['version']}); upgrade")


def _looks_like_model(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return _HEADER.encode() in file.read(128)


def _pack(value: Any, arrays: list[Array]) -> Any:
    """``value`` as JSON: plain values as they are, anything else as ``[kind, contents]``."""

    def each(items: Any) -> list[Any]:
        return [_pack(item, arrays) for item in items]

    kind = type(value).__name__
    if isinstance(value, np.generic):
        return _pack(value.item(), arrays)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple, bytes):
        return [kind, each(value)]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return ["objects", each(value)]
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if isinstance(value, sparse.csr_array):
        return ["sparse", each([value.data, value.indices, value.indptr, value.shape])]
    if isinstance(value, _native.Dictionary):
        return [kind, each(value.__getnewargs__())]
    if isinstance(value, Index):
        method = value.method.name, json.dumps(to_record(value.method.network))
        return ["Enrolled", each([*method, value.names, value.owners, value.templates()])]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, estimators.AdaptiveRecognizer):
        return [kind, each([value.steps, value.training_])]
    if isinstance(value, Pipeline):
        return ["Recognizer", each(value.steps)]
    if _ESTIMATORS.get(kind) is type(value):
        value._check_fitted()
        state = {name: item for name, item in vars(value).items() if not name.startswith("_")}
        return [kind, dict(zip(state, each(state.values()), strict=True))]
    raise ValueError(
        f"a {kind} cannot be saved without pickle: only facecore's estimators can, with labels "
        "that are text, numbers or tuples of those"
    )


def _unpack(packed: Any, archive: zipfile.ZipFile, version: int) -> Any:
    if not isinstance(packed, list):
        return packed
    kind, contents = packed
    if kind == "array":
        # Reading the member whole is what checks its CRC.
        return np.load(io.BytesIO(archive.read(f"{contents}.npy")), allow_pickle=False)
    if isinstance(contents, dict):
        estimator = _ESTIMATORS[kind]()
        vars(estimator).update(
            {name: _unpack(item, archive, version) for name, item in contents.items()}
        )
        return migrations.migrated(estimator, version)
    items = [_unpack(item, archive, version) for item in contents]
    if kind == "objects":
        return np.fromiter(items, object, len(items))
    if kind == "sparse":
        matrix = sparse.csr_array(tuple(items[:3]), shape=items[3])
        matrix.check_format(full_check=True)
        return matrix
    if kind == "AdaptiveRecognizer":
        return estimators.AdaptiveRecognizer(items[0]).keep(items[1])
    if kind == "Dictionary":
        return _native.Dictionary(*items)
    if kind == "Enrolled":
        name, network, names, owners, templates = items
        method = Method(name, from_record(json.loads(network)))
        return Index.empty(method).added([names[owner] for owner in owners], templates)
    containers = {
        "list": list,
        "tuple": tuple,
        "bytes": bytes,
        # Earlier formats' indexes, which the migrations complete.
        "Index": tuple,
        "Templates": tuple,
        "Recognizer": estimators.Recognizer,
    }
    return containers[kind](items)
