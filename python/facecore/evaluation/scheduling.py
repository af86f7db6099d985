"""Running trials here, on other processes or on a cluster."""

from time import perf_counter
from typing import Any

import joblib

from facecore._util.arrays import Array
from facecore._util.progress import track
from facecore.evaluation import trials
from facecore.evaluation.pairs import PairsResult
from facecore.evaluation.protocols import Split
from facecore.evaluation.resuming import Finished
from facecore.evaluation.sharing import Fit


def _extract(steps: list[Any], images: tuple[Array, Array]) -> tuple[tuple[Array, Array], float]:
    """The features of the training and probe forms of every image, and the seconds for one."""
    training, probes = images
    start = perf_counter()
    for step in steps:
        features = step.fit_transform(training)
        training, probes = features, features if probes is training else step.transform(probes)
    count = len(training) * (1 if probes is training else 2)
    return (training, probes), (perf_counter() - start) / count if steps else 0.0


def fill_in(
    steps: list[Any],
    fits: list[Fit],
    images: tuple[Array, Array],
    store: Finished,
    progress: bool,
) -> None:
    """Fill in the results of methods that share their first ``steps``."""
    first = fits[0].results[0]
    work = [(fit, split) for fit in fits for split in first.splits]
    paths = [
        store.path(fit.model, steps, fit.variants, split, type(first).__name__)
        for fit, split in work
    ]
    done = [trials.load(path) if path else None for path in paths]
    todo = [index for index, found in enumerate(done) if not found]
    features, seconds = _extract(steps, images)

    def task(fit: Fit, split: Split) -> Any:
        data = fit.model, fit.variants, features, first.faces.labels, split
        if isinstance(first, PairsResult):
            return joblib.delayed(trials.run_pairs)(*data, first.pairs_of(split))
        return joblib.delayed(trials.run)(*data, split is first.splits[0])

    # A lone task runs here, where it has every core and nothing is copied.
    parallel = joblib.Parallel(return_as="generator", **({} if len(todo) > 1 else {"n_jobs": 1}))
    outputs = parallel(task(*work[index]) for index in todo)
    label = ", ".join(dict.fromkeys(fit.results[0].method.family for fit in fits))
    for index, found in zip(todo, track(outputs, label[:40], progress, len(todo)), strict=True):
        done[index] = found
        if path := paths[index]:
            trials.save(found, path)
    for (fit, _), found in zip(work, done, strict=True):
        for result, trial in zip(fit.results, found or [], strict=True):
            result.trials.append(trial)
            result.extract_seconds = seconds
