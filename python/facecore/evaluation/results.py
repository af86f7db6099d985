"""What an evaluation found."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.labels import encode_labels
from facecore.datasets import Faces
from facecore.evaluation import metrics, records
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method
from facecore.evaluation.protocols import Protocol, Split
from facecore.evaluation.trials import Trial
from facecore.reports.tables import Cell, Table


@dataclass(eq=False, repr=False)
class Result:
    """One method over every split. Rates are shares from 0 to 1."""

    method: Method
    faces: Faces
    splits: list[Split]
    trials: list[Trial]
    #: For each image, in the steps that need no training.
    extract_seconds: float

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

    @cached_property
    def cmc(self) -> Array:
        """The mean cumulative match curve."""
        curves = [metrics.cmc(trial.scores, trial.truth) for trial in self.trials]
        length = max(map(len, curves))
        mean: Array = np.mean(
            [np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0
        )
        return mean

    def rank(self, k: int) -> float:
        """Rank-``k`` accuracy."""
        return float(self.cmc[:k][-1])

    def pairs(self) -> tuple[Array, Array]:
        """Genuine and impostor scores, pooled over the splits."""
        both = [metrics.pairs(trial.scores, trial.truth) for trial in self.trials]
        genuine, impostor = map(np.concatenate, zip(*both, strict=True))
        return genuine, impostor

    @cached_property
    def eer(self) -> float:
        """The equal error rate."""
        return metrics.eer(*self.pairs())

    def tar(self, far: float = 0.01) -> float:
        """True accepts at a false-accept rate."""
        return metrics.tar_at_far(*self.pairs(), far)

    def open_set_rate(self, far: float = 0.01) -> float | None:
        """The mean :func:`metrics.open_set_rate`; None if there are no strangers."""
        with_strangers = [trial for trial in self.trials if (trial.truth < 0).any()]
        rates = [metrics.open_set_rate(t.scores, t.truth, far) for t in with_strangers]
        return float(np.mean(rates)) if rates else None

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
        has_impostors = any(t.scores.shape[1] > 1 or (t.truth < 0).any() for t in self.trials)
        return {
            "name": self.name,
            "accuracy": self.accuracy,
            "std": self.std,
            "accuracies": self.accuracies.tolist(),
            "subsets": {str(key): value for key, value in self.accuracy_by().items()},
            "rank5": self.rank(5),
            "eer": self.eer if has_impostors else None,
            "far": far,
            "tar": self.tar(far) if has_impostors else None,
            "open_set_rate": self.open_set_rate(far),
            "extract_seconds": self.extract_seconds,
            "fit_seconds": self.fit_seconds,
            "match_seconds": self.match_seconds,
            "model_bytes": self.trials[0].model_bytes,
        }


class PairedTest(NamedTuple):
    """How far one method's accuracy is above another's, and the two-sided p-value."""

    difference: float
    p_value: float


def paired_test(a: Result, b: Result) -> PairedTest:
    """A paired t-test of two methods on the same splits, with people as the units.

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


@dataclass(eq=False, repr=False)
class Comparison:
    """Methods on the same splits. Index it by position or name, or print it."""

    results: list[Result]
    #: None if the splits were given.
    protocol: Protocol | None
    degradation: Degradation
    seed: int
    #: Anything about the data that could make the figures mislead.
    notes: list[str]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> Result:
        if isinstance(key, str):
            return {result.name: result for result in self.results}[key]
        return self.results[key]

    def __repr__(self) -> str:
        return str(self.table())

    def table(self, far: float = 0.01) -> Table:
        """A row a method, in percent; ``p`` tests each against the most accurate."""
        best = max(self.results, key=lambda result: result.accuracy)
        rows = [_row(result, best, far) for result in self.results]
        columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        setting = [best.faces.name, self.protocol or "given splits", self.degradation]
        title = ", ".join(filter(None, map(str, setting)))
        digits = {"p": 3, "extract ms": 3, "fit s": 3, "match ms": 3}
        cells = [[row[name] for name in columns] for row in rows]
        return Table(columns, cells, title, list(self.notes), digits)

    def record(self, far: float = 0.01) -> dict[str, Any]:
        """The figures, and all that ``rerun`` needs to get them again, ready for JSON."""
        first = self.results[0]
        return {
            "facecore": _native.__version__,
            "protocol": self.protocol and asdict(self.protocol),
            "degradation": asdict(self.degradation),
            "seed": self.seed,
            "notes": self.notes,
            "results": [
                result.summary(far) | records.describe_method(result.method) for result in self
            ],
            **records.describe_splits(first.splits, first.faces),
        }


def _row(result: Result, best: Result, far: float) -> dict[str, Cell]:
    def percent(share: float | None) -> float | None:
        return None if share is None else 100 * share

    found = result.summary(far)
    subsets = {f"S{key}" if key.isdigit() else f"{key} %": v for key, v in found["subsets"].items()}
    return {
        "method": result.name,
        **{name: 100 * share for name, share in subsets.items()},
        "rank-1": 100 * result.accuracy,
        "±": 100 * result.std if len(result.trials) > 1 else None,
        "rank-5": percent(found["rank5"]),
        "EER": percent(found["eer"]),
        f"TAR@{100 * far:g}%": percent(found["tar"]),
        f"open-set@{100 * far:g}%": percent(found["open_set_rate"]),
        "p": None if result is best else paired_test(result, best).p_value,
        "extract ms": 1000 * result.extract_seconds or None,
        "fit s": result.fit_seconds,
        "match ms": 1000 * result.match_seconds,
    }
