"""Finding the work that methods have in common, so that it is done once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from facecore import estimators
from facecore.evaluation.results import Result
from facecore.evaluation.resuming import digest

_DIMENSION = "projection__n_components"


@dataclass
class Fit:
    """A model that is fitted once a split, and the results that are read off it."""

    model: Any
    results: list[Result] = field(default_factory=list)
    variants: list[dict[str, Any]] = field(default_factory=list)


def share_work(results: list[Result]) -> Iterator[tuple[list[Any], list[Fit]]]:
    """Group methods by their leading steps that learn nothing, and then by the fit they need."""
    leading: dict[str, list[Any]] = {}
    fits: dict[str, dict[str, Fit]] = defaultdict(dict)
    for result in results:
        steps, model = _split_off_fixed_steps(result.method.build())
        key = digest(steps)
        leading.setdefault(key, steps)
        dimension = _nested_dimension(model)
        shared = digest(model.set_params(**{_DIMENSION: 0}) if dimension else model)
        fit = fits[key].setdefault(shared, Fit(model))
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
