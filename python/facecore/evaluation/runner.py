"""Running methods over splits, here or on other processes."""

import contextlib
import inspect
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import cloudpickle
import joblib

from facecore import _native, datasets, estimators
from facecore._util.arrays import Array
from facecore._util.extras import require
from facecore._util.files import PathLike
from facecore._util.labels import encode_labels
from facecore._util.progress import track
from facecore.evaluation import audit, records, trials
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method, expand
from facecore.evaluation.protocols import Protocol, Split
from facecore.evaluation.results import Comparison, Result

_DIMENSION = "projection__n_components"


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
    store = _Finished(resume, (faces, damage, seed))
    with _backend(jobs, scheduler):
        for steps, fits in _share_work(results):
            _run(steps, fits, images, store, progress)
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


@dataclass
class _Fit:
    """A model that is fitted once a split, and the results that are read off it."""

    model: Any
    results: list[Result] = field(default_factory=list)
    variants: list[dict[str, Any]] = field(default_factory=list)


def _share_work(results: list[Result]) -> Iterator[tuple[list[Any], list[_Fit]]]:
    """Group methods by their leading steps that learn nothing, and then by the fit they need."""
    leading: dict[str, list[Any]] = {}
    fits: dict[str, dict[str, _Fit]] = defaultdict(dict)
    for result in results:
        steps, model = _split_off_fixed_steps(result.method.build())
        key = _identity(steps)
        leading.setdefault(key, steps)
        dimension = _nested_dimension(model)
        shared = _identity(model.set_params(**{_DIMENSION: 0}) if dimension else model)
        fit = fits[key].setdefault(shared, _Fit(model))
        fit.results.append(result)
        fit.variants.append({_DIMENSION: dimension} if dimension else {})
        if dimension:
            fit.model.set_params(**{_DIMENSION: max(each[_DIMENSION] for each in fit.variants)})
    return ((steps, list(fits[key].values())) for key, steps in leading.items())


def _nested_dimension(model: Any) -> int | None:
    """The number of components, if the model can be cut to fewer after it is fitted."""
    last = model.steps[-1][1] if hasattr(model, "steps") else None
    is_nested = isinstance(last, estimators.MatrixNeighbor)
    return model.get_params().get(_DIMENSION) if is_nested else None


def _split_off_fixed_steps(model: Any) -> tuple[list[Any], Any]:
    if not isinstance(model, estimators.Recognizer):
        return [], model
    count = 0
    while not getattr(model[count], "learns", True):
        count += 1
    return [step for _, step in model.steps[:count]], model[count:]


def _identity(value: object) -> str:
    """A digest of ``value``, including the code of classes and functions made on the spot."""
    try:
        return str(joblib.hash(value))
    except Exception:  # Lambdas and local classes have no name to be pickled by.
        return str(joblib.hash(cloudpickle.dumps(value)))


class _Finished:
    """The trials of an earlier run."""

    def __init__(
        self, folder: PathLike | None, setting: tuple[datasets.Faces, Degradation, int]
    ) -> None:
        self._folder = Path(folder) if folder is not None else None
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._setting = (_native.__version__, setting[0].fingerprint(), *setting[1:])

    def path(self, model: Any, *work: object) -> Path | None:
        if self._folder is None:
            return None
        return self._folder / f"{_identity((self._setting, model, _code_of(model), work))}.npz"


def _code_of(model: Any) -> list[str]:
    """The source of the modules that define a model's parts, so that editing one is noticed."""
    sources = []
    for part in model, *model.get_params().values():
        with contextlib.suppress(OSError, TypeError):
            sources.append(inspect.getsource(inspect.getmodule(part) or type(part)))
    return sources


@contextlib.contextmanager
def _backend(jobs: int, scheduler: str | None) -> Iterator[None]:
    """Loky and Dask both tell each worker its share of the cores, which the kernels obey."""
    if scheduler is None:
        with joblib.parallel_config(n_jobs=jobs):
            yield
        return
    distributed = require("distributed", "dask", "running on a cluster")
    with distributed.Client(scheduler, timeout=10), joblib.parallel_config("dask", n_jobs=-1):
        yield


def _extract(steps: list[Any], images: tuple[Array, Array]) -> tuple[tuple[Array, Array], float]:
    """The features of the training and probe forms of every image, and the seconds for one."""
    training, probes = images
    start = perf_counter()
    for step in steps:
        features = step.fit_transform(training)
        training, probes = features, features if probes is training else step.transform(probes)
    count = len(training) * (1 if probes is training else 2)
    return (training, probes), (perf_counter() - start) / count if steps else 0.0


def _run(
    steps: list[Any],
    fits: list[_Fit],
    images: tuple[Array, Array],
    store: _Finished,
    progress: bool,
) -> None:
    """Fill in the results of methods that share their first ``steps``."""
    first = fits[0].results[0]
    work = [(fit, split) for fit in fits for split in first.splits]
    paths = [store.path(fit.model, steps, fit.variants, split) for fit, split in work]
    done = [trials.load(path) if path else None for path in paths]
    todo = [index for index, found in enumerate(done) if not found]
    features, seconds = _extract(steps, images)

    def task(fit: _Fit, split: Split) -> Any:
        data = features, first.faces.labels, split, split is first.splits[0]
        return joblib.delayed(trials.run)(fit.model, fit.variants, *data)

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
