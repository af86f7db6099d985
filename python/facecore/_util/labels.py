"""Labels of any hashable type, and their integer codes."""

import contextlib
from collections.abc import Sequence

import numpy as np

from facecore._util.arrays import Array, ArrayLike


def as_labels(labels: ArrayLike) -> Array:
    """``labels`` as an array, without turning tuples into rows or mixed types into text."""
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        kinds = set(map(type, labels))
        if len(kinds) > 1 or any(issubclass(kind, tuple) for kind in kinds):
            return np.fromiter(labels, object, len(labels))
        # NumPy rounds very long integers to floats and drops a final NUL, which merges people.
        if kinds <= {int, str, bytes} and np.asarray(labels).tolist() != list(labels):
            return np.fromiter(labels, object, len(labels))
    return np.asarray(labels)


def encode_labels(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, sorted if they can be, and each label's index among them."""
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    classes = list(dict.fromkeys(labels))
    with contextlib.suppress(TypeError):
        classes = sorted(classes)
    distinct = np.fromiter(classes, object, len(classes))
    return distinct, index_labels(labels, distinct)


def index_labels(labels: Array, classes: Array) -> Array:
    """Each label's index in ``classes``, or -1."""
    index = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([index.get(label, -1) for label in labels.tolist()], np.intp)


def members(codes: Array) -> list[Array]:
    """For each code from zero up, the positions that have it."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def best_per_class(scores: Array, codes: Array) -> Array:
    """Reduce scores ``(n, samples)`` to the highest for each code, ``(n, classes)``."""
    counts = np.bincount(codes)
    grouped = scores.take(np.argsort(codes, kind="stable"), axis=1)
    if len(counts) == len(codes):
        return grouped
    return np.maximum.reduceat(grouped, np.cumsum(counts) - counts, axis=1)
