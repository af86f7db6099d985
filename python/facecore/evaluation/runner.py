"""Evaluating and comparing methods."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from facecore import datasets
from facecore._util.files import PathLike
from facecore._util.labels import encode_labels
from facecore.evaluation import audit, records
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method, expand
from facecore.evaluation.protocols import Protocol
from facecore.evaluation.results import Comparison, Result
from facecore.evaluation.resuming import Finished
from facecore.evaluation.scheduling import backend, fill_in
from facecore.evaluation.sharing import share_work


def evaluate(method: Any, faces: datasets.Faces | PathLike, **options: Any) -> Result:
    """Evaluate one method: a recipe's name, or any scikit-learn classifier.

    The options are those of :func:`compare`. Whatever could make the result mislead is warned of.

    Examples
    --------
    >>> evaluate("elastic", datasets.make_faces(5, 3, light=30), train=1, repeats=2).accuracy
    1.0
    """
    comparison = compare(method, faces, **options)
    if len(comparison) > 1:
        raise ValueError("evaluate takes one method; use compare for several, or for a sweep")
    for note in comparison.notes:
        warnings.warn(note, stacklevel=2)
    return comparison[0]


def compare(
    methods: Any,
    faces: datasets.Faces | PathLike,
    *,
    protocol: Any = None,
    train: int | None = None,
    repeats: int = 10,
    folds: int = 5,
    seed: int = 0,
    params: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    resume: PathLike | None = None,
    progress: bool = False,
    **degradation: float,
) -> Comparison:
    """Evaluate methods on the same splits.

    Parameters
    ----------
    methods : str, list or dict
        Recipes' names, scikit-learn classifiers or :class:`Method` objects; a dict names them.
        A classifier that refuses images ``(n, h, w)`` is given rows of pixels.
    faces : Faces, or what ``datasets.load`` takes
    protocol : str, scikit-learn splitter, or list of (train, test) indices, optional
        By default ``"fixed"`` if the data has a ``split`` column and ``train`` is not given,
        else ``"random-k"``.
    train, repeats, folds, seed : int
        See :class:`Protocol`. ``train`` is 1 by default.
    params : dict, optional
        Parameters, for each method that has them.
    sweep : dict of lists, optional
        Parameters to try in every combination.
    jobs : int
        Processes to use; -1 for one a core. The results are the same.
    scheduler : str, optional
        The address of a Dask cluster to use instead.
    resume : path, optional
        A folder that keeps finished work, so that a second run does only the rest.
    progress : bool
    **degradation : float
        The fields of :class:`Degradation`, such as ``noise=0.05``.
    """
    chosen = expand(methods, params or {}, sweep or {})
    for name in degradation.keys() - Degradation.__dataclass_fields__.keys():
        raise ValueError(f"there is no option {name!r}; parameters of methods go in `params`")
    damage = Degradation(**degradation)
    faces = faces if isinstance(faces, datasets.Faces) else datasets.load(faces)
    if protocol is None:
        protocol = "fixed" if "split" in faces.meta and train is None else "random-k"
    plan = None
    if isinstance(protocol, str):
        plan = Protocol(protocol, 1 if train is None else train, repeats, folds, seed)
        protocol = plan.splits(faces)
    elif hasattr(protocol, "split"):
        protocol = list(protocol.split(faces.images, encode_labels(faces.labels)[1]))
    splits = audit.checked_splits(protocol, faces)

    results = [Result(method, faces, splits, [], 0.0) for method in chosen]
    images = damage.apply(faces.images, seed)
    store = Finished(resume, (faces, damage, seed))
    with backend(jobs, scheduler):
        for steps, fits in share_work(results):
            fill_in(steps, fits, images, store, progress)
    return Comparison(results, plan, damage, seed, audit.findings(faces, splits))


def rerun(path: PathLike, faces: datasets.Faces, **options: Any) -> Comparison:
    """Repeat the evaluation whose JSON is at ``path``. ``options`` say where, such as ``jobs``."""
    record = records.read_record(path, faces)
    try:
        rows, seed, damage = record["results"], record["seed"], record["degradation"]
        methods = [Method(r["method"], r["parameters"], r["label"], r["swept"]) for r in rows]
        plan = record["protocol"] and Protocol(**record["protocol"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is not the JSON of an evaluation: {error!r}") from error
    if own := [method.label for method in methods if method.source is None]:
        raise ValueError(f"{own[0]} is no recipe; pass it to compare, with load_splits({path!r})")
    splits = records.splits_of(record)
    found = compare(methods, faces, protocol=splits, seed=seed, **damage, **options)
    return replace(found, protocol=plan)
