"""Evaluating and comparing methods."""

import functools
import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from facecore import datasets
from facecore._util.arrays import Array
from facecore._util.checks import check_choice
from facecore._util.cluster import backend
from facecore._util.files import PathLike
from facecore._util.labels import encode_labels
from facecore.evaluation import audit, records
from facecore.evaluation.comparison import Comparison
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method, expand
from facecore.evaluation.pairs import PairsResult
from facecore.evaluation.protocols import Protocol, Split, with_odd_ones
from facecore.evaluation.results import Result
from facecore.evaluation.resuming import Finished
from facecore.evaluation.scheduling import fill_in
from facecore.evaluation.sharing import share_work
from facecore.faces.face import Face
from facecore.images.decoding import is_encoded
from facecore.images.folders import is_named_image


def evaluate(method: Any, faces: datasets.Faces | PathLike, **options: Any) -> Result:
    """Evaluate one ``method``, a recipe's name or any scikit-learn classifier, on ``faces``.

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
    enrolled: int | None = None,
    odd_one_out: datasets.Faces | PathLike | None = None,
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
        A classifier gets images ``(n, h, w)`` if it, or its first step, has the input tag
        ``three_d_array``, and rows of pixels if not.
    faces : Faces, or what ``datasets.load`` takes
        The data set.
    protocol : str, scikit-learn splitter, or list of (train, test) indices, optional
        By default ``"fixed"`` if the data has a ``split`` column and ``train`` is not given,
        else ``"random-k"``.
    train, repeats, folds, seed, enrolled : int
        See :class:`Protocol`. ``train`` is 1 by default.
    odd_one_out : Faces, or what ``datasets.load`` takes, optional
        For ``"open-set"``: also enrol one person of this set, and try its others as strangers.
    params : dict, optional
        Parameters, for each method that has them.
    sweep : dict of lists, optional
        Parameters to try in every combination, or ``train``, or kinds of damage such as ``noise``.
    jobs : int
        Processes to use; -1 for one a core. The results are the same.
    scheduler : str, optional
        The address of a Dask cluster to use instead.
    resume : path, optional
        A folder that keeps finished work, so that a second run does only the rest.
    progress : bool
        Show a progress bar.
    **degradation : float
        The fields of :class:`Degradation`, such as ``noise=0.05``.
    """
    if _is_photo(methods):
        raise ValueError("compare evaluates methods on a data set; for two photos, use same_person")
    chosen = expand(methods, params or {}, sweep or {})
    for name in degradation.keys() - Degradation.__dataclass_fields__.keys():
        raise ValueError(f"there is no option {name!r}; parameters of methods go in `params`")
    damage, colour = Degradation(**degradation), any(method.sees_colour for method in chosen)
    faces = _loaded(faces, colour)
    if odd_one_out is not None:
        check_choice("with an odd one out, the protocol", protocol, ["open-set"])
        faces = with_odd_ones(faces, _loaded(odd_one_out, colour, faces.detected))
    if faces.portraits is not None:
        chosen = [method.for_portraits() for method in chosen]
    if protocol is None:
        is_fixed = "split" in faces.meta and train is None and "train" not in (sweep or {})
        protocol = "fixed" if is_fixed else "random-k"
    if isinstance(protocol, str):
        protocol = Protocol(protocol, 1 if train is None else train, repeats, folds, seed, enrolled)
    results, notes = _plan(chosen, faces, protocol, damage), audit.findings(faces)
    with backend(jobs, scheduler):
        for group in _on_the_same_images(results):
            _run(group, seed, resume, progress)
            notes += (
                [] if isinstance(group[0], PairsResult) else audit.overlap(faces, group[0].splits)
            )
    notes = list(dict.fromkeys(notes + audit.caveats(results)))
    return Comparison(
        results, protocol if isinstance(protocol, Protocol) else None, damage, seed, notes
    )


def rerun(path: PathLike, faces: datasets.Faces, **options: Any) -> Comparison:
    """Repeat on ``faces`` the evaluation saved at ``path``. ``options`` are those like ``jobs``."""
    record = records.read_record(path, faces)
    try:
        methods, seed, damage = records.methods_of(record), record["seed"], record["degradation"]
        plan = record["protocol"] and Protocol(**record["protocol"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is not the JSON of an evaluation: {error!r}") from error
    if own := [method.label for method in methods if method.source is None]:
        raise ValueError(f"{own[0]} is no recipe; pass it to compare, with load_splits({path!r})")
    # A record holds one list of splits, which says nothing of pairs or of a sweep's other splits.
    is_drawn = plan and (plan.name == "pairs" or any(_drawing(method) for method in methods))
    protocol = plan if is_drawn else records.splits_of(record)
    found = compare(methods, faces, protocol=protocol, seed=seed, **damage, **options)
    return replace(found, protocol=plan)


def _is_photo(value: object) -> bool:
    if isinstance(value, str):
        return is_named_image(Path(value))
    return (
        is_encoded(value) or isinstance(value, Face | Image.Image) or getattr(value, "ndim", 0) > 1
    )


def _loaded(source: object, colour: bool, detect: bool = False) -> datasets.Faces:
    if isinstance(source, datasets.Faces):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"faces must be a Faces, a name or a path, not a {type(source).__name__}")
    return datasets.load(source, colour=colour, detect=detect)


def _drawing(method: Method) -> dict[str, Any]:
    """The swept settings that change the splits."""
    return {k: v for k, v in method.settings.items() if k in Protocol.__dataclass_fields__}


def _plan(
    methods: list[Method], faces: datasets.Faces, protocol: Any, damage: Degradation
) -> list[Result]:
    """An empty result for each method. Those with the same settings share one list of splits."""
    if hasattr(protocol, "split"):
        protocol = list(protocol.split(faces.images, encode_labels(faces.labels)[1]))
    is_pairs = isinstance(protocol, Protocol) and protocol.name == "pairs"

    @functools.cache
    def splits(**drawing: Any) -> list[Split]:
        if drawing and not (isinstance(protocol, Protocol) and protocol.reads_train):
            raise ValueError(f"a sweep of {', '.join(drawing)} needs a protocol that draws by it")
        found = (
            replace(protocol, **drawing).splits(faces)
            if isinstance(protocol, Protocol)
            else protocol
        )
        return found if is_pairs else audit.checked_splits(found, faces)

    def result(method: Method) -> Result:
        harm = {k: v for k, v in method.settings.items() if k not in _drawing(method)}
        kind = PairsResult if is_pairs else Result
        return kind(method, faces, splits(**_drawing(method)), [], 0.0, replace(damage, **harm))

    return list(map(result, methods))


def _on_the_same_images(results: list[Result]) -> list[list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[id(result.splits), result.degradation, id(_seen_by(result))].append(result)
    return list(groups.values())


def _seen_by(result: Result) -> Array:
    return result.faces.pictures(result.method.sees_colour, result.method.sees_portraits)


def _run(results: list[Result], seed: int, resume: PathLike | None, progress: bool) -> None:
    faces, damage = results[0].faces, results[0].degradation
    images = damage.apply(_seen_by(results[0]), seed)
    store = Finished(resume, (faces, damage, seed))
    for steps, fits in share_work(results):
        fill_in(steps, fits, images, store, progress)
