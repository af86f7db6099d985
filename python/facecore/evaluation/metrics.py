"""Measures of recognition, as pure functions of scores where higher is more alike.

``scores`` is ``(probes, people)`` and ``truth`` holds each probe's column, or -1 for a stranger.
Ties: of equal scores the earlier column ranks first, as in ``argmax``; and a threshold accepts
all scores that equal it, so tied scores are accepted or rejected together.
"""

import numpy as np
from sklearn.metrics import roc_curve

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_count, check_number


def ranks(scores: ArrayLike, truth: ArrayLike) -> Array:
    """The place of the right person, from 1, for each probe that is not a stranger."""
    scores, truth = _checked(scores, truth)
    scores, truth = scores[truth >= 0], truth[truth >= 0, None]
    own = np.take_along_axis(scores, truth, axis=1)
    is_ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) < truth))
    places: Array = 1 + is_ahead.sum(axis=1)
    return places


def rank_k(scores: ArrayLike, truth: ArrayLike, k: int = 1) -> float:
    """The share of enrolled people's probes that have the right person among the first ``k``.

    >>> rank_k([[0.9, 0.1], [0.5, 0.5]], [0, 1])
    0.5
    """
    return float(cmc(scores, truth)[: check_count("k", k)][-1])


def cmc(scores: ArrayLike, truth: ArrayLike) -> Array:
    """The cumulative match curve: :func:`rank_k` for k from 1 to the number of people."""
    places = _non_empty(ranks(scores, truth), "probes of enrolled people")
    curve: Array = np.bincount(places - 1, minlength=np.shape(scores)[1]).cumsum() / len(places)
    return curve


def pairs(scores: ArrayLike, truth: ArrayLike) -> tuple[Array, Array]:
    """The genuine scores and the impostor scores."""
    scores, truth = _checked(scores, truth)
    is_genuine = truth[:, None] == np.arange(scores.shape[1])
    return scores[is_genuine], scores[~is_genuine]


def roc(genuine: ArrayLike, impostor: ArrayLike, every_point: bool = False) -> tuple[Array, Array]:
    """False-accept and true-accept rates, at the corners of the curve from (0, 0) to (1, 1)."""
    genuine, impostor = (
        _non_empty(genuine, "genuine scores"),
        _non_empty(impostor, "impostor scores"),
    )
    is_genuine = np.arange(len(genuine) + len(impostor)) < len(genuine)
    false, true, _ = roc_curve(
        is_genuine, np.concatenate([genuine, impostor]), drop_intermediate=not every_point
    )
    return false, true


def eer(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """The rate at which false accepts equal false rejects, on the ROC joined by straight lines.

    >>> eer([3, 4, 5, 6], [0, 1, 2, 3.5])
    0.25
    """
    false, true = roc(genuine, impostor)
    return float(np.interp(1, false + true, false))


def tar_at_far(genuine: ArrayLike, impostor: ArrayLike, far: float = 0.01) -> float:
    """The most true accepts at any threshold that lets in at most ``far`` of the impostors."""
    return float((_non_empty(genuine, "genuine scores") > _highest_rejected(impostor, far)).mean())


def tars_at(genuine: ArrayLike, impostor: ArrayLike, rates: ArrayLike) -> Array:
    """:func:`tar_at_far` at each of many false-accept rates."""
    false, true = roc(genuine, impostor, every_point=True)
    return np.asarray(true[np.searchsorted(false, np.add(rates, 1e-12), side="right") - 1])


def best_threshold(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """The threshold that gets the most pairs right, midway between two scores.

    >>> best_threshold([3, 4], [0, 1])
    2.0
    """
    genuine, impostor = (
        np.sort(_non_empty(genuine, "genuine scores")),
        np.sort(_non_empty(impostor, "impostor scores")),
    )
    scores = np.unique(np.concatenate([genuine, impostor]))
    thresholds = np.concatenate([[-np.inf], (scores[:-1] + scores[1:]) / 2, [np.inf]])
    right = np.searchsorted(impostor, thresholds) - np.searchsorted(genuine, thresholds)
    return float(thresholds[right.argmax()])


def open_set_rate(scores: ArrayLike, truth: ArrayLike, far: float = 0.01) -> float:
    """The share of genuine probes named rightly, when at most ``far`` of strangers get a name."""
    scores, truth = _checked(scores, truth)
    best = scores.max(axis=1)
    is_accepted = _non_empty(best[truth >= 0], "genuine probes") > _highest_rejected(
        best[truth < 0], far
    )
    return float((is_accepted & (ranks(scores, truth) == 1)).mean())


def _highest_rejected(impostor: ArrayLike, far: float) -> float:
    """The highest impostor score that has to be rejected."""
    impostor = _non_empty(impostor, "impostors or strangers")
    allowed = int(check_number("far", far, 0, 1) * len(impostor) + 1e-9)
    return -np.inf if allowed >= len(impostor) else np.partition(impostor, ~allowed)[~allowed]


def _non_empty(values: ArrayLike, what: str) -> Array:
    array = np.ravel(values)
    if array.size == 0 or np.isnan(array).any():
        raise ValueError(f"this measure needs some {what}, and no NaN")
    return array


def _checked(scores: ArrayLike, truth: ArrayLike) -> tuple[Array, Array]:
    scores, truth = np.asarray(scores), np.asarray(truth)
    if scores.ndim != 2 or truth.shape != scores.shape[:1] or truth.dtype.kind not in "iu":
        raise ValueError("scores must be (probes, people), and truth a column index for each probe")
    if np.isnan(scores).any() or truth.max(initial=-1) >= scores.shape[1]:
        raise ValueError("scores contain NaN, or truth names a column that they do not have")
    return scores, truth
