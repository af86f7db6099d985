"""The galleries' matchers as estimators. They have nothing to train: fitting only enrols."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from facecore._util.arrays import Array, ArrayLike, as_numbers
from facecore._util.checks import check_choice, check_count
from facecore._util.labels import as_labels, encode_labels
from facecore.estimators.base import Classifier, TakesImages, checked_labels, in_chunks
from facecore.faces.face import Face, from_wide, whole_face
from facecore.faces.finder import Finder
from facecore.images.stacks import as_stack
from facecore.matching.index import Index, Observed
from facecore.matching.methods import Method
from facecore.networks.choice import choose

#: Crops are looked at this many at a time, so that their portraits are not all in memory.
_BATCH = 1024


class Matcher(TakesImages, Classifier):
    """An index of named templates, with scikit-learn's methods."""

    search: str
    top: int

    def method(self) -> Method:
        """Its way of matching, whose rule a gallery of it would use."""
        return Method()

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enrol face crops ``X`` under the labels ``y``."""
        return self._enrol(Index.empty(self.method()), X, y, None)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike = None) -> Self:
        """Enrol more crops, of people known or new. ``classes`` is not needed, and is ignored."""
        return (
            self._enrol(self.index_, X, y, self.classes_)
            if hasattr(self, "index_")
            else self.fit(X, y)
        )

    def similarity(self, X: ArrayLike) -> Array:
        self._check_fitted()
        return _by_size(self._scores, X)

    def predict(self, X: ArrayLike) -> Array:
        def best(images: Array) -> Array:
            return in_chunks(
                lambda few: self._scores(few).argmax(axis=1), images, len(self.classes_)
            )

        self._check_fitted()
        return self.classes_[_by_size(best, X)]

    def _enrol(self, index: Index, X: ArrayLike, y: ArrayLike, known: Array | None) -> Self:
        self._strategy()
        templates = _by_size(lambda images: self._templates(index, images), X)
        labels = checked_labels(y, len(templates))
        self.index_ = index.added(labels.tolist(), templates)
        if known is not None:
            is_alike = known.dtype.kind == labels.dtype.kind
            labels = np.concatenate([known, labels]) if is_alike else as_labels(self.index_.names)
        self.classes_ = encode_labels(labels)[0]
        #: The index's column for each class. Columns last, while classes are kept sorted.
        self.columns_ = np.array([self.index_.columns[name] for name in self.classes_.tolist()])
        return self

    def _scores(self, images: Array) -> Array:
        observed = self._observe(self.index_, images)
        return self.index_.scores(observed, *self._strategy()).take(self.columns_, axis=1)

    def _observe(self, index: Index, images: Array) -> Observed:
        return (as_stack(images)[0],)

    def _templates(self, index: Index, images: Array) -> Array:
        return index.templates_of(self._observe(index, images))

    def _strategy(self) -> tuple[str, int]:
        check_choice("search", self.search, ("cascade", "quick", "exhaustive"))
        return self.search, check_count("top", self.top)


class ElasticMatcher(Matcher):
    """Recognises face crops by letting each small cell of a face find its own place.

    Crops may have any size, and a list of crops may mix sizes.

    Parameters
    ----------
    search : {"cascade", "quick", "exhaustive"}
        The cascade compares only the ``top`` most alike people in full, and ranks the rest by
        estimates; it searches further, and takes longer, for a probe with no clear match.
        ``"quick"`` never searches further. Exhaustive search scores everybody exactly.
    top : int
        How many people are compared in full.

    Examples
    --------
    >>> from facecore.datasets import make_faces
    >>> faces = make_faces(5, 2)
    >>> model = ElasticMatcher().fit(faces.images[::2], faces.labels[::2])
    >>> model.score(faces.images[1::2], faces.labels[1::2])
    1.0
    """

    def __init__(self, search: str = "cascade", top: int = 3) -> None:
        self.search = search
        self.top = top


class HybridMatcher(Matcher):
    """Recognises face crops, grey or in colour, by a pretrained network and elastic matching.

    It needs the ``photos`` extra, and downloads the network and the detector once.

    Parameters
    ----------
    search : {"quick", "cascade", "exhaustive"}
        As for ``ElasticMatcher``. The network always scores everybody.
    top : int
        How many of each cue's favourite people are compared in full.
    mirror : bool
        Also run the network on each crop's mirror image, which is better and half as fast.
    detector : str, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.
    network : {"sface", "dlib"} or str
        As for ``Gallery``.
    aligned : bool
        Whether the images are a data set's ``Faces.portraits``, which need no detector.
    """

    sees_colour = True
    _method = "hybrid"

    def __init__(
        self,
        search: str = "quick",
        top: int = 3,
        mirror: bool = True,
        detector: str | None = None,
        network: str = "sface",
        aligned: bool = False,
    ) -> None:
        self.search = search
        self.top = top
        self.mirror = mirror
        self.detector = detector
        self.network = network
        self.aligned = aligned

    @property
    def sees_portraits(self) -> bool:
        return self.aligned

    def method(self) -> Method:
        return Method(self._method, choose(self.network))

    def _observe(self, index: Index, images: Array) -> Observed:
        finder = Finder(self.detector)
        parts = [index.observe(faces, finder, self.mirror) for faces in self._batches(images)]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _templates(self, index: Index, images: Array) -> Array:
        finder, parts = Finder(self.detector), []
        for faces in self._batches(images):
            parts.append(index.templates_of(index.observe_new(faces, finder, self.mirror)))
            index = index.added([None] * len(faces), parts[-1])
        return np.concatenate(parts)

    def _batches(self, images: Array) -> Iterator[list[Face]]:
        is_colour = images.ndim in (3, 4) and images.shape[-1] in (3, 4)
        images = images.reshape(-1, *images.shape[-3:]) if is_colour else as_stack(images)[0]
        for start in range(0, len(images), _BATCH):
            few = images[start : start + _BATCH]
            yield [from_wide(image) if self.aligned else whole_face(image) for image in few]


class NetworkMatcher(HybridMatcher):
    """The hybrid's network alone, with the same parameters."""

    _method = "network"


class ResNetMatcher(NetworkMatcher):
    """The same, with dlib's network unless another is given."""

    def __init__(
        self,
        search: str = "quick",
        top: int = 3,
        mirror: bool = True,
        detector: str | None = None,
        network: str = "dlib",
        aligned: bool = False,
    ) -> None:
        super().__init__(search, top, mirror, detector, network, aligned)


def _by_size(function: Callable[[Array], Array], images: Any) -> Array:
    """Apply ``function`` to a stack, or to each size in a list of images that has several."""

    def stack(some: Any) -> Array:
        array = as_numbers(some, "images")
        is_one = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] in (1, 3, 4))
        if array.size == 0:
            raise ValueError(f"images are empty: their shape is {array.shape}")
        return array[None, ..., None] if array.ndim == 2 else array[None] if is_one else array

    groups = defaultdict(list)
    if isinstance(images, list | tuple) and all(np.ndim(image) > 1 for image in images):
        for index, image in enumerate(images):
            groups[np.shape(image)].append(index)
    if len(groups) < 2:
        return function(stack(images))
    parts = [function(stack([images[i] for i in group])) for group in groups.values()]
    return np.concatenate(parts)[np.argsort(np.concatenate(list(groups.values())))]
