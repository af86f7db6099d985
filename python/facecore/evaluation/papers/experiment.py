"""An experiment of a paper, as data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facecore.datasets import Faces
from facecore.evaluation.methods import Method

Settings = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """A table with a row a method."""

    title: str
    data: str
    methods: list[Method]
    #: What each column passes to ``compare``. A sweep fills a ``{}`` in the column's name, or
    #: else the column shows its best point.
    columns: dict[str, Settings | Callable[[Faces], Settings]]
    #: The paper's figures, by method and column.
    reported: dict[str, dict[str, float]] = field(default_factory=dict)
    note: str = ""
    prepare: Callable[[Faces], Faces] = lambda faces: faces
    timed: bool = False
    with_mean: bool = False
    #: What the columns vary, if the paper draws them as a curve.
    curve: str = ""
    #: Other figures of the paper, drawn from the experiment's faces.
    figures: tuple[Callable[[Faces], Any], ...] = ()


def plain(names: str, **params: Any) -> list[Method]:
    return [Method(name, params) for name in names.split()]


def by_count(counts: Iterable[int], **settings: Any) -> dict[str, Any]:
    return {f"k={count}": {"train": count, **settings} for count in counts}


def swept(parameter: str, values: Iterable[Any], **settings: Any) -> dict[str, Any]:
    return {"{:g}": {"sweep": {parameter: list(values)}, **settings}}


def first_people(count: int, images: int) -> Callable[[Faces], Faces]:
    return lambda faces: faces.select(
        np.concatenate([p[:images] for p in faces.by_person()[:count]])
    )
