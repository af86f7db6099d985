"""The elastic matcher as an estimator."""

from collections import defaultdict
from collections.abc import Callable
from typing import Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_choice, check_count
from facecore._util.labels import as_labels, encode_labels, index_labels
from facecore.estimators.base import Classifier, TakesImages, checked_labels, in_chunks
from facecore.images.stacks import as_stack


class ElasticMatcher(TakesImages, Classifier):
    """Recognises face crops by letting each small cell of a face find its own place.

    There is nothing to train: ``fit`` and ``partial_fit`` only enrol. Crops may have any size,
    and a list of crops may mix sizes.

    Parameters
    ----------
    search : {"cascade", "quick", "exhaustive"}
        The cascade gives exact scores to the ``top`` most alike people and ranks the rest by
        estimates; it searches further, and takes longer, for a probe with no clear match.
        ``"quick"`` goes only a little further. Exhaustive search scores everybody exactly.
    top : int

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._strategy()
        templates = _by_size(_native.templates, X)
        codes = self._encode(y, len(templates))
        self.index_ = _native.Index(templates, codes.astype(np.uint32))
        #: The index's number for each class. Numbers last, while classes are kept sorted.
        self.owners_ = np.arange(len(self.classes_), dtype=np.uint32)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike = None) -> Self:
        """Enrol more images, of people known or new. ``classes`` is not needed, and is ignored."""
        if not hasattr(self, "index_"):
            return self.fit(X, y)
        templates = _by_size(_native.templates, X)
        labels = checked_labels(y, len(templates))
        known, new = self.classes_, encode_labels(labels)[0]
        is_alike = known.dtype.kind == new.dtype.kind
        both = (
            np.concatenate([known, new]) if is_alike else as_labels(known.tolist() + new.tolist())
        )
        merged, places = encode_labels(both)
        owners = np.full(len(merged), -1)
        owners[places[: len(known)]] = self.owners_
        owners[owners < 0] = np.arange(len(known), len(merged))
        owners_of_new = owners[places[len(known) :]]
        self.index_.add(templates, owners_of_new[index_labels(labels, new)].astype(np.uint32))
        self.classes_, self.owners_ = merged, owners.astype(np.uint32)
        return self

    def similarity(self, X: ArrayLike) -> Array:
        self._check_fitted()
        return _by_size(self._scores, X)

    def predict(self, X: ArrayLike) -> Array:
        def best(images: Array) -> Array:
            return in_chunks(
                lambda few: self._scores(few).argmax(axis=1), images, len(self.owners_)
            )

        self._check_fitted()
        return self.classes_[_by_size(best, X)]

    def _scores(self, images: Array) -> Array:
        return self.index_.scores(images, *self._strategy()).take(self.owners_, axis=1)

    def _strategy(self) -> tuple[str, int]:
        check_choice("search", self.search, ("cascade", "quick", "exhaustive"))
        return self.search, check_count("top", self.top)


def _by_size(function: Callable[[Array], Array], images: ArrayLike) -> Array:
    """Apply ``function`` to a stack, or to each size in a list of images that has several."""
    groups = defaultdict(list)
    if isinstance(images, list | tuple) and all(np.ndim(image) > 1 for image in images):
        for index, image in enumerate(images):
            groups[np.shape(image)].append(index)
    if len(groups) < 2:
        return function(as_stack(images)[0])
    parts = [function(as_stack([images[i] for i in group])[0]) for group in groups.values()]
    return np.concatenate(parts)[np.argsort(np.concatenate(list(groups.values())))]
