"""Several methods' results, side by side."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from facecore import _native
from facecore.evaluation import records
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.protocols import Protocol
from facecore.evaluation.results import Result, paired_test
from facecore.reports.tables import Cell, Table

_LOWER_IS_BETTER = ("EER", "strangers", "worst person", "odd one")


@dataclass(eq=False, repr=False)
class Comparison:
    """Methods on the same splits. Index it by position or name, or print it.

    Attributes
    ----------
    results : list of Result
    protocol : Protocol or None
        None if the splits were given.
    degradation : Degradation
        The damage that was done to the images.
    seed : int
        For the draws and the damage.
    notes : list of str
        Anything about the data that could make the figures mislead.
    """

    results: list[Result]
    protocol: Protocol | None
    degradation: Degradation
    seed: int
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
        """A row for each method, in percent, with ``far`` as the false-accept rate to report at."""
        rows = [_row(result, self._best_beside(result), far) for result in self.results]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [name for name in names if any(row.get(name) is not None for row in rows)]
        protocol: object = self.protocol or "given splits"
        if self.protocol and "train" in self.results[0].method.settings:
            protocol = self.protocol.describe(train="train images")
        setting = [self.results[0].faces.name, protocol, self.degradation]
        title = ", ".join(filter(None, map(str, setting)))
        digits = {"p": 3, "extract ms": 3, "fit s": 3, "match ms": 3}
        cells = [[row.get(name) for name in columns] for row in rows]
        best = {
            name: min if name in _LOWER_IS_BETTER else max
            for name in columns[1:]
            if name not in digits
        }
        return Table(columns, cells, title, list(self.notes), digits, best)

    def _best_beside(self, result: Result) -> Result:
        """The most accurate method on the same splits of the same images."""
        alike = (each for each in self if each.method.settings == result.method.settings)
        return max(alike, key=lambda each: each.accuracy)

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
    found = result.summary(far)
    gallery, has_spread = found["gallery"] or {}, len(result.trials) > 1
    shares = {
        **{f"S{key}" if key.isdigit() else f"{key} %": v for key, v in found["subsets"].items()},
        result.measure: result.accuracy,
        "±": result.std if has_spread else None,
        "rank-5": found["rank5"],
        "EER": found["eer"],
        "EER ±": found["eer_std"],
        f"TAR@{100 * far:g}%": found["tar"],
        "TAR ±": found["tar_std"],
        f"open-set@{100 * far:g}%": found["open_set_rate"],
        **{name.replace("_", " "): share for name, share in gallery.items()},
    }
    return {
        "method": result.name,
        **{name: None if share is None else 100 * share for name, share in shares.items()},
        "p": None if result is best else paired_test(result, best).p_value,
        "extract ms": 1000 * result.extract_seconds or None,
        "fit s": result.fit_seconds,
        "match ms": 1000 * result.match_seconds,
    }
