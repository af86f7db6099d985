"""Which images train and which are probes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from facecore._util.arrays import Array
from facecore._util.checks import check_choice, check_count
from facecore._util.labels import as_labels
from facecore.datasets import Faces
from facecore.images.stacks import resize, white_level

#: The column that marks the people of another set.
ODD = "odd one out"
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "gallery"), True),
    **dict.fromkeys(("test", "testing", "probe"), False),
}


class Split(NamedTuple):
    """The ``train`` and ``test`` indices. A probe with no training image is a stranger's."""

    train: Array
    test: Array


@dataclass(frozen=True)
class Protocol:
    """A way to split a data set.

    Attributes
    ----------
    name : str
        One of :data:`PROTOCOLS`.
    train : int
        Training images a person. Somebody with no more than that gives no probes.
    repeats : int
        Draws, for ``random-k`` and ``open-set``.
    folds : int
        For ``k-fold``.
    seed : int
        For the draws.
    enrolled : int, optional
        How many people ``open-set`` enrols; by default half.
    """

    name: str = "random-k"
    train: int = 1
    repeats: int = 10
    folds: int = 5
    seed: int = 0
    enrolled: int | None = None

    def __post_init__(self) -> None:
        check_choice("protocol", self.name, PROTOCOLS)
        check_count("train", self.train)
        check_count("repeats", self.repeats, high=10_000)
        check_count("folds", self.folds, 2, 10_000)
        check_count("seed", self.seed, 0)
        if self.enrolled is not None:
            check_choice("with `enrolled`, the protocol", self.name, ["open-set"])
            check_count("enrolled", self.enrolled)

    def __str__(self) -> str:
        return self.describe()

    def describe(self, **instead: str) -> str:
        """Its name and settings, with words ``instead`` of those that a sweep varies."""
        details = PROTOCOLS[self.name][1].format(**vars(self) | instead)
        details = f"{self.enrolled} people, {details}" if self.enrolled else details
        return f"{self.name} ({details})" if details else self.name

    @property
    def reads_train(self) -> bool:
        return "{train}" in PROTOCOLS[self.name][1]

    def splits(self, faces: Faces) -> list[Split]:
        masks = PROTOCOLS[self.name][0](self, faces)
        return [Split(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in masks]


def _mask(faces: Faces, chosen: list[Array]) -> Array:
    return np.isin(np.arange(len(faces)), np.concatenate(chosen))


def _column(faces: Faces, name: str, protocol: Protocol) -> Array:
    if name not in faces.meta:
        raise ValueError(
            f"the {protocol.name} protocol needs a `{name}` column; {faces.name} has none"
        )
    return faces.meta[name]


def _references_first(faces: Faces, images: Array) -> Array:
    marks = faces.meta.get("reference")
    if marks is None or marks.dtype != bool:
        return images
    return images[np.argsort(~marks[images], kind="stable")]


def _first_k(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    yield _mask(faces, [images[: protocol.train] for images in faces.by_person()])


def _random_k(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    random, people = np.random.default_rng(protocol.seed), faces.by_person()
    for _ in range(protocol.repeats):
        yield _mask(faces, [random.permutation(images)[: protocol.train] for images in people])


def _single_sample(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    if protocol.train != 1:
        raise ValueError("the single-sample protocol trains on one image a person")
    yield _mask(faces, [_references_first(faces, images)[:1] for images in faces.by_person()])


def _leave_one_out(_: Protocol, faces: Faces) -> Iterator[Array]:
    for images in faces.by_person():
        if len(images) > 1:
            yield from (np.arange(len(faces)) != image for image in images)


def _k_fold(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    random, fold, dealt = np.random.default_rng(protocol.seed), np.full(len(faces), -1), 0
    for images in faces.by_person():
        if len(images) > 1:
            fold[random.permutation(images)] = (dealt + np.arange(len(images))) % protocol.folds
            dealt += len(images)
    return (fold != held_out for held_out in range(min(protocol.folds, dealt)))


def _fixed(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    words = [str(word).lower() for word in _column(faces, "split", protocol)]
    for word in set(words):
        check_choice("split", word, _SPLIT_NAMES)
    yield np.array([_SPLIT_NAMES[word] for word in words])


def _subsets(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    subset = _column(faces, "subset", protocol)
    yield subset == subset[_references_first(faces, np.arange(len(faces)))[0]]


def _open_set(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    random, people = np.random.default_rng(protocol.seed), faces.by_person()
    is_odd = faces.meta.get(ODD, np.zeros(len(faces), bool))
    usual, odd = ([one for one in people if is_odd[one[0]] == kind] for kind in (False, True))
    count = check_count("enrolled", protocol.enrolled or max(len(usual) // 2, 1), high=len(usual))
    for _ in range(protocol.repeats):
        enrolled = [usual[n] for n in random.permutation(len(usual))[:count]]
        enrolled += [odd[random.integers(len(odd))]] if odd else []
        shuffled = (_references_first(faces, random.permutation(images)) for images in enrolled)
        yield _mask(faces, [images[: protocol.train] for images in shuffled])


def _pairs(protocol: Protocol, faces: Faces) -> Iterator[Array]:
    if faces.pairs is None or len(np.unique(faces.pairs[:, 2])) < 2:
        raise ValueError(
            f"the pairs protocol needs folds of pairs, as lfw has; {faces.name} has none"
        )
    for fold in np.unique(faces.pairs[:, 2]):
        yield ~_mask(faces, list(faces.pairs[faces.pairs[:, 2] == fold, :2].T))


def with_odd_ones(faces: Faces, others: Faces) -> Faces:
    """``faces`` and the people of another set, of whom ``open-set`` enrols one in each draw."""
    theirs = resize(others.images, faces.images.shape[1:]) / white_level(others.images)
    images = np.concatenate([faces.images / np.float32(white_level(faces.images)), theirs])
    labels = [*map(str, faces.labels), *(f"{others.name}/{label}" for label in others.labels)]
    is_odd = np.arange(len(images)) >= len(faces)
    marks = [each.meta.get("reference", np.zeros(len(each))) == 1 for each in (faces, others)]
    name, meta = (
        f"{faces.name} and one of {others.name}",
        {ODD: is_odd, "reference": np.concatenate(marks)},
    )
    joined = Faces(images, as_labels(labels), [], meta, name, faces.notes + others.notes)
    if faces.portraits is not None and others.portraits is not None:
        return replace(joined, portraits=np.concatenate([faces.portraits, others.portraits]))
    if faces.colour is not None and others.colour is not None:
        planes = [
            resize(plane, faces.colour.shape[1:3]) for plane in np.moveaxis(others.colour, 3, 0)
        ]
        joined.colour = np.concatenate([faces.colour, np.stack(planes, 3).round().astype(np.uint8)])
    return joined


_DRAWS = "{train} per person, {repeats} draws, seed {seed}"
#: For each name, what yields the masks of its training images, and the settings that it reads.
PROTOCOLS: dict[str, tuple[Callable[[Protocol, Faces], Iterator[Array]], str]] = {
    "random-k": (_random_k, _DRAWS),
    "first-k": (_first_k, "{train} per person"),
    "single-sample": (_single_sample, ""),
    "leave-one-out": (_leave_one_out, ""),
    "k-fold": (_k_fold, "{folds} folds, seed {seed}"),
    "fixed": (_fixed, ""),
    "subsets": (_subsets, ""),
    "open-set": (_open_set, _DRAWS),
    "pairs": (_pairs, ""),
}
