"""One method on one split: the unit of work that is spread over processes and resumed."""

import functools
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from facecore._util.arrays import Array
from facecore._util.files import replacing
from facecore._util.labels import encode_labels, index_labels
from facecore.evaluation.protocols import Split


@dataclass(frozen=True, eq=False)
class Trial:
    """Scores ``(probes, enrolled people)``, with each probe's true and predicted column."""

    scores: Array
    #: -1 for a stranger.
    truth: Array
    predicted: Array
    fit_seconds: float
    match_seconds: float
    #: The size of the fitted model's state; measured on the first split only.
    model_bytes: int


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def run(
    model: Any,
    variants: list[dict[str, Any]],
    features: tuple[Array, Array],
    labels: Array,
    split: Split,
    measure_size: bool,
) -> list[Trial]:
    """Fit once, then score the probes with each of ``variants`` set on the fitted model."""
    # BLAS rounds differently on more threads, and results must not depend on where they ran.
    with _thread_pools().limit(limits=1, user_api="blas"):
        training, probes = features[0][split.train], features[1][split.test]
        start = perf_counter()
        model, is_flat = _fit(model, training, labels[split.train])
        fit_seconds = perf_counter() - start
        size = _size(model) if measure_size else 0
        classes = encode_labels(labels[split.train])[0]
        truth, trials = index_labels(labels[split.test], classes), []
        for variant in variants:
            model.set_params(**variant)
            start = perf_counter()
            scores, predicted = _score(model, _flat(probes) if is_flat else probes, classes)
            trials.append(
                Trial(scores, truth, predicted, fit_seconds, perf_counter() - start, size)
            )
        return trials


def _flat(images: Array) -> Array:
    return images.reshape(len(images), -1)


def _is_ours(model: Any) -> bool:
    return type(model).__module__.startswith("facecore.")


def _fit(model: Any, samples: Array, labels: Array) -> tuple[Any, bool]:
    """The fitted model, and whether it wants rows of pixels, as most of scikit-learn does."""
    try:
        return clone(model).fit(samples, labels), False
    except ValueError:
        if samples.ndim == 2 or (
            _is_ours(model) and not model.__sklearn_tags__().input_tags.two_d_array
        ):
            raise
        return clone(model).fit(_flat(samples), labels), True


def _score(model: Any, probes: Array, classes: Array) -> tuple[Array, Array]:
    if _is_ours(model) and hasattr(model[-1] if hasattr(model, "steps") else model, "similarity"):
        scores = model.similarity(probes)
        return scores, scores.argmax(axis=1)
    predicted = index_labels(np.asarray(model.predict(probes)), classes)
    for name in "decision_function", "predict_proba":
        if hasattr(model, name):
            scores = np.asarray(getattr(model, name)(probes), float)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            if scores.shape[1] != len(classes):
                continue
            order = index_labels(classes, np.asarray(getattr(model, "classes_", classes)))
            scores = np.nan_to_num(scores[:, order], nan=-np.inf)
            # Scores of pairs of classes, for one, can have the right shape and mean something else.
            if (scores.argmax(axis=1) == predicted).mean() > 0.5:
                return scores, predicted
    return (predicted[:, None] == np.arange(len(classes))).astype(float), predicted


def _size(model: Any) -> int:
    buffers: list[pickle.PickleBuffer] = []
    try:
        size = len(pickle.dumps(model, protocol=5, buffer_callback=buffers.append))
    except (pickle.PicklingError, TypeError, AttributeError):
        return 0
    return size + sum(memoryview(buffer).nbytes for buffer in buffers)


def save(trials: list[Trial], path: Path) -> None:
    columns = {name: [vars(trial)[name] for trial in trials] for name in vars(trials[0])}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **columns)


def load(path: Path) -> list[Trial] | None:
    """The trials saved at ``path``, or None if they have to be run."""
    try:
        with np.load(path) as saved:
            columns = [saved[name] for name in Trial.__dataclass_fields__]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
    rows = zip(*columns, strict=True)
    return [Trial(*(cell if cell.ndim else cell.item() for cell in row)) for row in rows]
