"""What an evaluation found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy import special

from facecore._util.arrays import Array
from facecore._util.checks import check_count
from facecore._util.labels import encode_labels
from facecore.datasets import Faces
from facecore.evaluation import metrics, open_set
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method
from facecore.evaluation.protocols import Split
from facecore.evaluation.trials import Trial

T = TypeVar("T")
_ROC_POINTS = 100


@dataclass(eq=False, repr=False)
class Result:
    """One method over every split. Rates are shares from 0 to 1.

    Attributes
    ----------
    method : Method
    faces : Faces
    splits, trials : list
        Each split, and the scores and predictions that it gave.
    extract_seconds : float
        The time for each image in the steps that need no training.
    degradation : Degradation
        The damage that was done to the images.
    """

    method: Method
    faces: Faces
    splits: list[Split]
    trials: list[Trial]
    extract_seconds: float
    degradation: Degradation = field(default_factory=Degradation)
    #: What :attr:`accuracy` is called in a table.
    measure: ClassVar[str] = "rank-1"

    def __repr__(self) -> str:
        return f"<Result {self.name}: {100 * self.accuracy:.2f}% ± {100 * self.std:.2f}>"

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def accuracies(self) -> Array:
        """Rank-1 accuracy on each split, over the probes of enrolled people."""
        return np.array([(t.predicted == t.truth)[t.truth >= 0].mean() for t in self.trials])

    @property
    def accuracy(self) -> float:
        """The mean of :attr:`accuracies`."""
        return float(self.accuracies.mean())

    @property
    def std(self) -> float:
        """Their sample standard deviation; 0 for one split."""
        return float(self.accuracies.std(ddof=1)) if len(self.trials) > 1 else 0.0

    def outcomes(self) -> tuple[Array, Array]:
        """Each enrolled person's probe in each split: its index, and whether it was right."""
        probes = np.concatenate([split.test for split in self.splits])
        truth = np.concatenate([trial.truth for trial in self.trials])
        predicted = np.concatenate([trial.predicted for trial in self.trials])
        return probes[truth >= 0], (predicted == truth)[truth >= 0]

    def accuracy_by(self, column: str = "subset") -> dict[Any, float]:
        """Accuracy for each value of a ``meta`` column; empty if there is no such column."""
        if column not in self.faces.meta:
            return {}
        probes, is_right = self.outcomes()
        values = self.faces.meta[column][probes]
        return {key: float(is_right[values == key].mean()) for key in np.unique(values).tolist()}

    @property
    def has_scores(self) -> bool:
        """Whether the method ranks people. If not, the figures that need scores are None."""
        return all(trial.has_scores for trial in self.trials)

    @property
    def is_pooled(self) -> bool:
        """Whether splits have one probe each, so that EER and TAR must take them together."""
        return len(self.trials) > 1 and all(len(trial.truth) == 1 for trial in self.trials)

    @cached_property
    def cmc(self) -> Array:
        """The mean cumulative match curve; only its first point if the method has no scores."""
        if not self.has_scores:
            return np.array([self.accuracy])
        curves = [metrics.cmc(trial.scores, trial.truth) for trial in self.trials]
        length = max(map(len, curves))
        padded = [np.pad(curve, (0, length - len(curve)), "edge") for curve in curves]
        return np.asarray(np.mean(padded, axis=0))

    def rank(self, k: int) -> float | None:
        """The share of probes whose person is among the first ``k``."""
        return float(self.cmc[: check_count("k", k)][-1]) if self.has_scores or k == 1 else None

    def pairs(self) -> tuple[Array, Array]:
        """Genuine and impostor scores, pooled over the splits, whose scales may differ."""
        both = [metrics.pairs(trial.scores, trial.truth) for trial in self.trials]
        genuine, impostor = map(np.concatenate, zip(*both, strict=True))
        return genuine, impostor

    @cached_property
    def eers(self) -> list[float]:
        """The equal error rate of each split."""
        return self._each_split(metrics.eer)

    @property
    def eer(self) -> float | None:
        """The mean equal error rate."""
        return _mean(self.eers)

    def tars(self, far: float = 0.01) -> list[float]:
        """Each split's true accepts at the false-accept rate ``far``."""
        return self._each_split(partial(metrics.tar_at_far, far=far))

    def tar(self, far: float = 0.01) -> float | None:
        """The mean of the true accepts at the false-accept rate ``far``."""
        return _mean(self.tars(far))

    def roc(self) -> tuple[Array, Array]:
        """False-accept rates, and the mean over the splits of the true accepts at each."""
        impostors = min(self._each_split(lambda _, impostor: len(impostor)), default=0)
        rates = np.geomspace(1 / impostors, 1, _ROC_POINTS) if impostors else np.empty(0)
        curves = self._each_split(partial(metrics.tars_at, rates=rates))
        return rates, np.mean(curves, axis=0) if curves else rates

    def open_set_rate(self, far: float = 0.01) -> float | None:
        """The mean :func:`metrics.open_set_rate`; None if there are no strangers."""
        with_strangers = [t for t in self.trials if (t.truth < 0).any() and self.has_scores]
        return _mean([metrics.open_set_rate(t.scores, t.truth, far) for t in with_strangers])

    def gallery_rates(self, far: float = 0.01) -> dict[str, float] | None:
        """What a gallery's own rule does at the false-accept rate ``far``.

        None unless the method is a gallery's and there are strangers. Else the shares that are
        ``named`` rightly, of ``strangers`` who get a name, and of those who get the name of the
        ``worst_person``; and, with an odd one out, of its look-alikes named as the ``odd_one``.
        """
        matcher = self.method.matcher
        if matcher is None or not any((trial.truth < 0).any() for trial in self.trials):
            return None
        if not (rule := matcher.method().rule).has_floor:
            return None
        return open_set.gallery_rates(rule, far, self.faces, self.splits, self.trials)

    def _each_split(self, measure: Callable[[Array, Array], T]) -> list[T]:
        if not self.has_scores:
            return []
        splits = (metrics.pairs(trial.scores, trial.truth) for trial in self.trials)
        both = [self.pairs()] if self.is_pooled else splits
        return [
            measure(genuine, impostor)
            for genuine, impostor in both
            if len(genuine) and len(impostor)
        ]

    @property
    def fit_seconds(self) -> float:
        """For each split."""
        return float(np.mean([trial.fit_seconds for trial in self.trials]))

    @property
    def match_seconds(self) -> float:
        """For each probe."""
        return sum(t.match_seconds for t in self.trials) / sum(len(t.truth) for t in self.trials)

    def summary(self, far: float = 0.01) -> dict[str, Any]:
        """Every figure, as plain values."""
        tars = self.tars(far)
        return {
            "name": self.name,
            "accuracy": self.accuracy,
            "std": self.std,
            "accuracies": self.accuracies.tolist(),
            "subsets": {str(key): value for key, value in self.accuracy_by().items()},
            "rank5": self.rank(5),
            "eer": self.eer,
            "eer_std": _deviation(self.eers),
            "far": far,
            "tar": _mean(tars),
            "tar_std": _deviation(tars),
            "open_set_rate": self.open_set_rate(far),
            "gallery": self.gallery_rates(far),
            "extract_seconds": self.extract_seconds,
            "fit_seconds": self.fit_seconds,
            "match_seconds": self.match_seconds,
            "model_bytes": self.trials[0].model_bytes,
        }


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _deviation(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


class PairedTest(NamedTuple):
    """How far one method's accuracy is above another's, and the two-sided p-value."""

    difference: float
    p_value: float


def paired_test(a: Result, b: Result) -> PairedTest:
    """A paired t-test of results ``a`` and ``b`` on the same splits, with people as the units.

    Draws reuse images, and one person's probes fail together, so neither is independent.
    """
    (probes, a_right), (other_probes, b_right) = a.outcomes(), b.outcomes()
    if not np.array_equal(probes, other_probes):
        raise ValueError("a paired test needs two results on the same splits")
    people = encode_labels(a.faces.labels[probes])[1]
    gains = np.bincount(people, a_right.astype(float) - b_right)
    if len(gains) < 2 or not gains.any():
        return PairedTest(a.accuracy - b.accuracy, 1.0)
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    t = abs(gains.mean()) / error if error else np.inf
    return PairedTest(a.accuracy - b.accuracy, float(2 * special.stdtr(len(gains) - 1, -t)))
