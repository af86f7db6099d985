"""The methods of a comparison, with their parameters and sweeps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

from sklearn.base import clone

from facecore.estimators import recipes
from facecore.estimators.matchers import Matcher
from facecore.evaluation.classifiers import part
from facecore.evaluation.degradation import Degradation

#: What a sweep may vary besides the methods' parameters.
SETTINGS = frozenset({"train", "enrolled", *Degradation.__dataclass_fields__})


@dataclass(frozen=True)
class Method:
    """One row of a comparison.

    Attributes
    ----------
    source : str or estimator
        A recipe's name, or a scikit-learn classifier.
    params : dict
        Its parameters, by short or full names.
    label : str
        The name of its row, if not the recipe's or the class's.
    swept : dict
        The values that this row has in a sweep.
    """

    source: Any
    params: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    #: The values that tell this method from the others of its sweep. Those that are not in
    #: ``params`` too are settings of the evaluation, such as ``train``.
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def recipe(self) -> str | None:
        return self.source if isinstance(self.source, str) else None

    @property
    def family(self) -> str:
        """The name, without the swept values."""
        return self.label or self.recipe or type(self.source).__name__

    @property
    def name(self) -> str:
        return " ".join([self.family, *(f"{key}={value}" for key, value in self.swept.items())])

    def build(self) -> Any:
        """A new estimator, not yet fitted. It scores everybody exactly unless told otherwise."""
        if self.recipe is not None:
            model = recipes.make_recognizer(self.recipe, **self.params)
        elif hasattr(self.source, "fit"):
            model = recipes.set_parameters(clone(self.source), self.params, self.family)
        else:
            raise ValueError(f"a method is a recipe's name or an estimator, not {self.source!r}")
        is_told = any(name.endswith("search") for name in self.params)
        if isinstance(last := part(model, -1), Matcher) and not is_told:
            last.search = "exhaustive" if last.search == type(last)().search else last.search
        return model

    @property
    def matcher(self) -> Matcher | None:
        """Its last step, if that is one of the galleries' matchers."""
        return last if isinstance(last := part(self.build(), -1), Matcher) else None

    @property
    def sees_colour(self) -> bool:
        return getattr(part(self.build(), 0), "sees_colour", False) or self.sees_portraits

    @property
    def sees_portraits(self) -> bool:
        """Whether it asks for detected faces as the networks' aligned portraits."""
        return getattr(part(self.build(), 0), "sees_portraits", False)

    def for_portraits(self) -> Self:
        """The method on a data set that has portraits, which a recipe takes unless told not to."""
        can_take = self.recipe and self.takes("aligned") and self.sees_colour
        return replace(self, params={"aligned": True} | self.params) if can_take else self

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.swept.items() if name not in self.params}

    def takes(self, parameter: str) -> bool:
        return recipes.accepts(self.build(), parameter, self.recipe)


def expand(
    methods: Any, params: Mapping[str, Any], sweep: Mapping[str, Sequence[Any]]
) -> list[Method]:
    """One method for each point of the sweep. Parameters go to every method that has them."""
    given = _as_methods(methods)
    if not given or not all(map(len, sweep.values())):
        raise ValueError("there is nothing to evaluate: no method, or a sweep with no values")
    seen: Counter[str] = Counter()
    for place, method in enumerate(given):
        seen[method.name] += 1
        if seen[method.name] > 1:
            given[place] = replace(method, label=f"{method.family} ({seen[method.name]})")
    for name in *params, *sweep:
        if not (
            any(method.takes(name) for method in given) or name in SETTINGS.intersection(sweep)
        ):
            replace(given[0], params={name: None}).build()  # Raises, with the names there are.
    expanded = []
    for method in given:
        fixed = {name: value for name, value in params.items() if method.takes(name)}
        names = [name for name in sweep if name in SETTINGS or method.takes(name)]
        for values in product(*(sweep[name] for name in names)):
            swept = dict(zip(names, values, strict=True))
            settings = fixed | method.params | {k: v for k, v in swept.items() if method.takes(k)}
            expanded.append(replace(method, params=settings, swept=method.swept | swept))
    return expanded


def _as_methods(methods: Any) -> list[Method]:
    def wrap(method: Any) -> Method:
        return method if isinstance(method, Method) else Method(method)

    if isinstance(methods, str):
        return [Method(name.strip()) for name in methods.split(",")]
    if isinstance(methods, Mapping):
        return [replace(wrap(method), label=str(label)) for label, method in methods.items()]
    is_many = isinstance(methods, Iterable) and not hasattr(methods, "fit")
    return list(map(wrap, methods if is_many else [methods]))
