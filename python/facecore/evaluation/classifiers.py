"""What any scikit-learn classifier is given, and where its scores come from."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from facecore._util.arrays import Array
from facecore._util.labels import index_labels

#: The attributes by which an estimator asks for more than grey crops.
_WISHES = "sees_colour", "sees_portraits"


def part(model: Any, end: int) -> Any:
    """The first (0) or last (-1) estimator, inside any pipelines and wrappers such as a search."""
    if hasattr(model, "steps"):
        return part(
            [step for _, step in model.steps if step not in (None, "passthrough")][end], end
        )
    inner = getattr(model, "estimator", None)
    return part(inner, end) if hasattr(inner, "fit") else model


def as_input(model: Any, samples: Array, indices: Array) -> Array:
    """Images if the model or its first step has the tag ``three_d_array``, else rows of pixels."""
    tagged = (each for each in (model, part(model, 0)) if hasattr(each, "__sklearn_tags__"))
    takes_images = any(get_tags(each).input_tags.three_d_array for each in tagged)
    is_colour = samples.ndim == 4 and any(hasattr(part(model, 0), wish) for wish in _WISHES)
    return samples[indices].reshape(
        len(indices), *(samples.shape[1:] if takes_images or is_colour else [-1])
    )


def classify(model: Any, probes: Array, classes: Array) -> tuple[Array | None, Array]:
    """Scores ``(probes, classes)``, if the model has any that rank people, and its predictions."""
    if hasattr(model, "similarity") and hasattr(part(model, -1), "similarity"):
        scores = model.similarity(probes)
        return scores, scores.argmax(axis=1)
    predicted = index_labels(np.asarray(model.predict(probes)), classes)
    # One-against-one decisions have a column for each pair of people.
    is_pairwise = getattr(part(model, -1), "decision_function_shape", None) == "ovo"
    if hasattr(model, "decision_function") and not is_pairwise:
        scores = np.asarray(model.decision_function(probes), float)
    elif hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(probes), float)
    else:
        return None, predicted
    is_all_or_nothing = np.isin(scores, (0, 1)).all()
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if is_all_or_nothing or scores.shape[1] != len(classes):
        return None, predicted
    order = index_labels(classes, np.asarray(getattr(model, "classes_", classes)))
    return np.nan_to_num(scores[:, order], nan=-np.inf), predicted
