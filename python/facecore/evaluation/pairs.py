"""The result of verifying a data set's own pairs, fold by fold."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from facecore._util.arrays import Array
from facecore.evaluation import metrics
from facecore.evaluation.protocols import Split
from facecore.evaluation.results import Result


class PairsResult(Result):
    """Each fold's trial has one score for each pair; its truth is 0 for one person, else -1."""

    measure: ClassVar[str] = "accuracy"

    def pairs_of(self, split: Split) -> Array:
        """The two indices of each pair in a split's fold."""
        pairs = np.asarray(self.faces.pairs)
        fold = np.unique(pairs[:, 2])[[each is split for each in self.splits]]
        return np.asarray(pairs[pairs[:, 2] == fold, :2])

    @property
    def accuracies(self) -> Array:
        """The share of each fold's pairs that are right, at the threshold best for the others."""
        return np.array([is_right.mean() for is_right in self._verdicts])

    def outcomes(self) -> tuple[Array, Array]:
        probes = np.concatenate([self.pairs_of(split)[:, 1] for split in self.splits])
        return probes, np.concatenate(self._verdicts)

    @cached_property
    def cmc(self) -> Array:
        return np.empty(0)

    def rank(self, k: int) -> None:
        return None

    def open_set_rate(self, far: float = 0.01) -> None:
        return None

    def gallery_rates(self, far: float = 0.01) -> None:
        return None

    @cached_property
    def _verdicts(self) -> list[Array]:
        verdicts = []
        for trial in self.trials:
            others = [metrics.pairs(t.scores, t.truth) for t in self.trials if t is not trial]
            threshold = metrics.best_threshold(*map(np.concatenate, zip(*others, strict=True)))
            verdicts.append((trial.scores[:, 0] >= threshold) == (trial.truth == 0))
        return verdicts
