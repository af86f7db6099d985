"""What our estimators have in common."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import column_or_1d, validate_data

from facecore._util.arrays import Array, ArrayLike
from facecore._util.labels import as_labels, encode_labels

#: Methods that hold a samples-by-samples matrix refuse more samples than this.
MAX_SAMPLES = 20_000
_CHUNK_VALUES = 1 << 23


def checked_labels(y: ArrayLike, count: int) -> Array:
    """``y`` as one label for each of ``count`` samples."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    labels = as_labels(y)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if len(labels) != count:
        raise ValueError(f"there are {count} samples but {len(labels)} labels")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError("y contains NaN or infinity")
    if labels.dtype.kind == "f" and (labels != labels.round()).any():
        raise ValueError("Unknown label type: continuous; labels must name people or classes")
    return labels


def check_sample_count(count: int, method: str) -> None:
    if count > MAX_SAMPLES:
        raise ValueError(f"{method} takes at most {MAX_SAMPLES} samples, not {count}")


def in_chunks(function: Callable[[Array], Array], samples: Array, width: int = 0) -> Array:
    """Apply ``function`` to a few rows at a time, if each needs ``width`` values of scratch."""
    rows = max(_CHUNK_VALUES // max(width, samples[0].size), 1)
    if len(samples) <= rows:
        return function(samples)
    first = function(samples[:rows])
    result = np.empty((len(samples), *first.shape[1:]), first.dtype)
    result[:rows] = first
    for start in range(rows, len(samples), rows):
        result[start : start + rows] = function(samples[start : start + rows])
    return result


def as_floats(samples: Array) -> Array:
    """float32 for float32 and small integers, else float64."""
    return samples.astype(np.result_type(samples, np.float32), copy=False)


def unit_rows(samples: Array) -> Array:
    """Each row at unit length; zero rows stay zero."""
    rows = as_floats(samples)
    with np.errstate(over="ignore"):
        squares = np.vecdot(rows, rows)
    if not 1e-20 < squares.max() < 1e20 and (peak := np.abs(rows).max()) > 0:
        return unit_rows(rows / peak)
    unit: Array = rows * (1 / np.sqrt(np.where(squares > 0, squares, 1)))[:, None]
    return unit


def one_column_for_two(scores: Array) -> Array:
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def short_names(model: Any) -> dict[str, list[str]]:
    """The full names of a model's parameters, by their last parts."""
    names: dict[str, list[str]] = {}
    for full in model.get_params():
        if "__" in full or not hasattr(model, "steps"):
            names.setdefault(full.rpartition("__")[2], []).append(full)
    return names


class Estimator(BaseEstimator):
    """Checks of input and state that are quick enough for one sample at a time."""

    def _check_fitted(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _rows(self, X: ArrayLike, fitting: bool = False) -> Array:
        """``X`` as a finite matrix, of the width seen in ``fit`` unless ``fitting``."""
        if not fitting:
            self._check_fitted()
            # scikit-learn's check takes longer than most of our predictions.
            is_plain = type(X) is np.ndarray and X.dtype in (np.uint8, np.float32, np.float64)
            is_plain = is_plain and not hasattr(self, "feature_names_in_") and X.size > 0
            if is_plain and X.shape[1:] == (self.n_features_in_,) and _is_finite(X):
                return np.asarray(X)
        return np.asarray(validate_data(self, X, reset=fitting))


def _is_finite(values: Array) -> bool:
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


class Transformer(TransformerMixin, Estimator):
    """A step that turns samples into features."""

    #: False where ``fit`` notes only the shape and range of its input, so that an evaluation
    #: may compute the features once for all its splits.
    learns = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class VectorTransformer(ClassNamePrefixFeaturesOutMixin, Transformer):
    """A step between vectors, whose features have names, so that ``set_output`` works."""

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


class TakesImages:
    """Tells scikit-learn that samples are matrices, not vectors."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class Classifier(ClassifierMixin, Estimator):
    """A classifier that is defined by :meth:`similarity`."""

    classes_: Array

    def similarity(self, X: ArrayLike) -> Array:
        """Scores ``(n_samples, n_classes)``, in the order of ``classes_``; higher is more alike."""
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Array:
        """:meth:`similarity`, except for two classes, where scikit-learn wants their difference."""
        return one_column_for_two(self.similarity(X))

    def predict(self, X: ArrayLike) -> Array:
        """The most alike class for each sample; ties go to the earlier one in ``classes_``."""
        best = self.similarity(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Rank-1 accuracy."""
        predicted = self.predict(X)
        is_right = predicted == checked_labels(y, len(predicted))
        return float(np.average(is_right, weights=sample_weight))

    def _encode(self, y: ArrayLike, count: int) -> Array:
        """Set ``classes_``, and return each sample's index in it."""
        self.classes_, codes = encode_labels(checked_labels(y, count))
        return codes


class Recognizer(Pipeline):
    """A pipeline from images ``(n, h, w)`` to names, which also has ``similarity``."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters by their full names, or by short ones such as ``scales``."""
        names = short_names(self) if any("__" not in name for name in params) else {}
        expanded = {
            full: value for name, value in params.items() for full in names.get(name, [name])
        }
        super().set_params(**expanded)
        return self

    def features(self, X: ArrayLike) -> Array:
        """What the last step sees of ``X``."""
        for _, step in self.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        return np.asarray(X)

    def predict(self, X: ArrayLike, **params: Any) -> Array:
        """The most alike person for each image."""
        return np.asarray(self.steps[-1][1].predict(self.features(X), **params))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Rank-1 accuracy."""
        return Classifier.score(self, X, y, sample_weight)

    def similarity(self, X: ArrayLike) -> Array:
        """Scores ``(n_images, n_people)``, in the order of ``classes_``; higher is more alike."""
        return np.asarray(self.steps[-1][1].similarity(self.features(X)))
