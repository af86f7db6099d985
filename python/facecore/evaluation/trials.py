"""One method on one split: the unit of work that is spread over processes and resumed."""

import pickle
import zipfile
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from facecore._util.arrays import Array
from facecore._util.files import replacing
from facecore._util.labels import encode_labels, index_labels
from facecore._util.threads import map_in_order
from facecore.evaluation.classifiers import as_input, classify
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
    #: False if the scores only mark the predicted person, so that curves would mean nothing.
    has_scores: bool = True


@cache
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
    with _one_blas_thread():
        training, probes = (as_input(model, *both) for both in zip(features, split, strict=True))
        start = perf_counter()
        model = clone(model).fit(training, labels[split.train])
        fit_seconds = perf_counter() - start
        size = _size(model) if measure_size else 0
        classes = encode_labels(labels[split.train])[0]
        truth, trials = index_labels(labels[split.test], classes), []
        for variant in variants:
            model.set_params(**variant)
            start = perf_counter()
            scores, predicted = classify(model, probes, classes)
            costs = fit_seconds, perf_counter() - start, size
            marks = (predicted[:, None] == np.arange(len(classes))).astype(float)
            has_scores = scores is not None
            trials.append(
                Trial(marks if scores is None else scores, truth, predicted, *costs, has_scores)
            )
        return trials


def run_pairs(
    model: Any,
    variants: list[dict[str, Any]],
    features: tuple[Array, Array],
    labels: Array,
    split: Split,
    pairs: Array,
) -> list[Trial]:
    """Score one fold's pairs. Steps that learn see the other folds' images, and no others."""
    *steps, last = [step for _, step in getattr(model, "steps", [(None, model)])]
    if not hasattr(last, "similarity"):
        raise ValueError(
            f"pairs need a classifier with `similarity`, and {type(last).__name__} has none"
        )
    with _one_blas_thread():
        start = perf_counter()
        if steps:
            front = clone(model[:-1]).fit(
                as_input(model, features[0], split.train), labels[split.train]
            )
        fit_seconds, trials = perf_counter() - start, []
        truth = np.where(labels[pairs[:, 0]] == labels[pairs[:, 1]], 0, -1)
        for variant in variants:
            start = perf_counter()
            sides = [as_input(model, *both) for both in zip(features, pairs.T, strict=True)]
            if steps:
                sides = [front.set_params(**variant).transform(side) for side in sides]
            scores = np.array(
                list(map_in_order(partial(_pair_score, last), zip(*sides, strict=True)))
            )
            trials.append(Trial(scores, truth, truth, fit_seconds, perf_counter() - start, 0))
        return trials


def _pair_score(classifier: Any, pair: tuple[Array, Array]) -> Array:
    """How alike the second is to the first, enrolled alone."""
    return np.asarray(clone(classifier).fit(pair[0][None], [0]).similarity(pair[1][None])[0])


def _one_blas_thread() -> Any:
    """BLAS rounds differently on more threads, and results must not depend on where they ran."""
    return _thread_pools().limit(limits=1, user_api="blas")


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
