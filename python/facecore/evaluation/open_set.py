"""A gallery's own rule, applied to the scores of an evaluation."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from facecore._util.arrays import Array
from facecore._util.labels import encode_labels
from facecore.datasets import Faces
from facecore.evaluation.protocols import ODD, Split
from facecore.evaluation.trials import Trial
from facecore.matching.decision import PEOPLE_COMPARED, Rule


def gallery_rates(
    rule: Rule, rate: float, faces: Faces, splits: Sequence[Split], trials: Sequence[Trial]
) -> dict[str, float]:
    """The shares that ``Result.gallery_rates`` describes, over all the splits."""
    is_odd = faces.meta.get(ODD, np.zeros(len(faces), bool))
    right, named, look_alikes = [], [], []
    tried, taken = Counter[object](), Counter[object]()
    for split, trial in zip(splits, trials, strict=True):
        people, codes = encode_labels(faces.labels[split.train])
        columns, is_stranger = (
            names_given(rule, rate, trial.scores, np.bincount(codes)),
            trial.truth < 0,
        )
        right += (columns == trial.truth)[~is_stranger].tolist()
        named += (columns >= 0)[is_stranger].tolist()
        tried.update(dict.fromkeys(people.tolist(), int(is_stranger.sum())))
        taken.update(people[columns[is_stranger & (columns >= 0)]].tolist())
        look_alikes += np.isin(columns, codes[is_odd[split.train]])[
            is_stranger & is_odd[split.test]
        ].tolist()
    worst = max((taken[person] / tried[person] for person in taken), default=0.0)
    rates = {"named": fmean(right), "strangers": fmean(named), "worst_person": worst}
    return rates | ({"odd_one": fmean(look_alikes)} if look_alikes else {})


def names_given(rule: Rule, rate: float, scores: Array, photos: Array) -> Array:
    """The column that each probe is named as, or -1."""
    rate = min(max(rate, 1e-9), 0.5)  # A table may be asked for rates that no gallery takes.
    floors = [rule.floor_for(rate, len(photos), count) for count in photos]
    best, leading = scores.argmax(axis=1), -np.sort(-scores, axis=1)[:, :PEOPLE_COMPARED]
    refused = [
        rule.refusal(row, floors[n], len(photos))
        for row, n in zip(leading.tolist(), best, strict=True)
    ]
    return np.where([reason is None for reason in refused], best, -1)
