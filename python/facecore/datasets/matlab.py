"""Data sets in MATLAB files, as the subspace literature passes them round."""

import math
from pathlib import Path

import numpy as np
from scipy import io

from facecore._util.arrays import Array, Shape

#: The usual names of the images and of their labels.
_VARIABLES = (("fea", "gnd"), ("x", "label"), ("inputData", "inputLabel"))
#: A size is refused if another makes neighbouring pixels this much more alike.
_SMOOTHER = 0.75
_SMALLEST_SIDE = 8


def read(path: Path, size: Shape | None, variables: str | None) -> tuple[Array, Array]:
    """Images ``(n, h, w)`` and their labels. ``size`` unfolds them if it fits their pixels."""
    data, labels = _variables(path, variables)
    if data.ndim == 3 and len(labels) in (data.shape[2], data.shape[0]):
        return (np.moveaxis(data, 2, 0) if data.shape[2] == len(labels) else data).copy(), labels
    if data.ndim != 2 or len(labels) not in data.shape:
        raise ValueError(f"{path}: its images are {data.shape}, but it has {len(labels)} labels")
    layouts = [rows for rows in (data, data.T) if len(rows) == len(labels)]
    rows = min(layouts, key=lambda rows: _step(rows[:32], 1))
    pixels = rows.shape[1]
    height, width = size if size and math.prod(size) == pixels else (math.isqrt(pixels),) * 2
    best = _smoothest(rows[:: len(rows) // 32 + 1])
    if height * width != pixels:
        hint = f", which seems to be {best[0]}x{best[1]}" if best else ""
        raise ValueError(f"{path}: its images are not square, so their size must be given{hint}")
    if best and _step(rows[:32], best[0]) < _SMOOTHER * _step(rows[:32], height):
        raise ValueError(
            f"{path}: at {height}x{width} its images are scrambled; "
            f"they are smooth at {best[0]}x{best[1]}, height first"
        )
    return rows.reshape(-1, width, height).transpose(0, 2, 1).copy(), labels  # Column-major.


def _variables(path: Path, variables: str | None) -> tuple[Array, Array]:
    try:
        contents = {name: value for name, value in io.loadmat(path).items() if name[:2] != "__"}
    except Exception as error:  # SciPy raises many kinds on damaged data.
        raise ValueError(f"{path} is not a MATLAB file of version 7 or less: {error}") from error
    by_name = {name.lower(): value for name, value in contents.items()} | contents
    for names in [variables.split(",")] if variables else _VARIABLES:
        found = [by_name.get(name.strip(), by_name.get(name.strip().lower())) for name in names]
        if len(found) == 2 and found[0] is not None and found[1] is not None:
            data = found[0].toarray() if hasattr(found[0], "toarray") else found[0]
            if data.dtype.kind not in "buif":
                raise ValueError(f"{path}: `{names[0]}` is not an array of real numbers")
            labels = found[1].ravel()
            if labels.dtype == object:  # A cell array, of names.
                labels = np.array([np.ravel(cell)[0] for cell in labels])
            return np.asarray(data, np.float32), labels
    raise ValueError(
        f"{path} holds {', '.join(contents)}; say which are the images and their labels, "
        "as in --variables fea,gnd"
    )


def _step(rows: Array, lag: int) -> float:
    """How much values differ that lie ``lag`` apart: little, where ``lag`` is a column's length."""
    return float(np.abs(rows[:, lag:] - rows[:, :-lag]).mean()) if rows.shape[1] > lag else np.inf


def _smoothest(rows: Array) -> Shape | None:
    pixels = rows.shape[1]
    sides = range(_SMALLEST_SIDE, pixels // _SMALLEST_SIDE + 1)
    heights = [side for side in sides if pixels % side == 0 and 1 / 4 <= side * side / pixels <= 4]
    height = min(heights, key=lambda height: _step(rows, height), default=None)
    return (height, pixels // height) if height else None
