"""Circular Gabor statistics."""

from typing import Any

from sklearn.preprocessing import FunctionTransformer

from facecore._util.arrays import Array
from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import Experiment, by_count, first_people, plain, swept
from facecore.features.extractors import extract_csgt
from facecore.reports import plots

_FIGURES = (
    lambda _: plots.filter_bank("csgt"),
    lambda faces: plots.rotation(faces.images[0]),
    lambda faces: plots.feature_maps(extract_csgt(faces.images[0])),
)


def _readings(theirs: dict[str, Any]) -> list[Method]:
    """What the paper's prose leaves open, or may have meant otherwise."""
    written = {key: value for key, value in theirs.items() if key != "n_components"} | {
        "log": False
    }
    changes: dict[str, dict[str, Any]] = {
        "as written": {},
        "blocks of 2": {"block": 2},
        "blocks of 8": {"block": 8},
        "half whitening": {"power": 0.5},
        "no whitening": {"power": 0.0},
        "cosine": {"metric": "cosine"},
        "equal weights": {"fusion": FunctionTransformer(_plain_sum)},
    }
    fused = [Method("csgt-wmt", written | change, label) for label, change in changes.items()]
    return [*fused, Method("csgt-tsf", written, "no fusion")]


def _plain_sum(features: Array) -> Any:
    return features.reshape(len(features), 10, -1).sum(axis=1)


def experiments() -> list[Experiment]:
    names = "csgt csgt-tsf csgt-wmt"
    theirs = {"metric": "euclidean", "power": 1.0, "n_components": 40}
    as_written = [
        Method("gabor-wpca", theirs | {"normalize": None}, "gabor-wpca as written"),
        Method("csgt", theirs | {"log": False, "power": 0.0}, "csgt as written, plain PCA"),
        *(Method(name, theirs | {"log": False}, f"{name} as written") for name in names.split()),
    ]
    columns = by_count(range(2, 9), repeats=30) | {"k=9": {"protocol": "k-fold", "folds": 10}}
    note = (
        "30 draws of k images a person; for k=9 each image is left out once. The paper gives only "
        "its best figure, shown under k=9. 'As written' is whitened PCA (40 components; the paper "
        "gives no number) and Euclidean distance. Whitening does not beat plain PCA here "
        "as the paper says it does, which is most of the gap: see the next table. Our "
        "defaults add log features, half whitening and cosine distance. Plain Gabor magnitudes "
        "beat the circular ones here, against the paper; that too is unexplained."
    )
    reported = {"csgt-wmt as written": {"k=9": 98.47}}
    methods = [*as_written, *plain(f"gabor-wpca {names}")]

    def dimensions(train: int) -> dict[str, Any]:
        return swept("n_components", (10, 20, 30, 40, 60, 80), protocol="first-k", train=train)

    curves = (
        "Columns are PCA components. The paper's curves are lost; it says that each method beats "
        "the one above. These are our defaults; the paper's form is under its readings."
    )
    return [
        Experiment(
            "ORL",
            "orl",
            methods,
            columns,
            reported,
            note,
            timed=True,
            curve="training images",
            figures=_FIGURES,
        ),
        Experiment(
            "readings, ORL, k=9",
            "orl",
            _readings(theirs),
            swept("n_components", (20, 30, 40, 60, 80), protocol="k-fold", folds=10),
            note="Each row changes one thing from the first; columns are PCA components. Weaker "
            "whitening closes most of the gap to 98.47, and larger blocks or the cosine some of "
            "it. The adaptive weights do no better than equal ones.",
        ),
        Experiment(
            "Yale, first 6", "yale100", plain(names), dimensions(6), note=curves, curve="components"
        ),
        Experiment(
            "readings, Yale, first 6",
            "yale100",
            _readings(theirs),
            dimensions(6),
            note="Fusion wins only with full whitening and about 20 components. One probe is 1.3 "
            "points, so none of these readings is clearly the paper's.",
        ),
        Experiment(
            "FERET, first 4",
            "feret",
            plain(names),
            dimensions(4),
            prepare=first_people(60, 7),
            curve="components",
        ),
    ]
