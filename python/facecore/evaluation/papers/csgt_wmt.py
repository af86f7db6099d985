"""Circular Gabor statistics."""

from typing import Any

from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import Experiment, by_count, first_people, plain, swept
from facecore.features.extractors import extract_csgt
from facecore.reports import plots

_FIGURES = (
    lambda _: plots.filter_bank("csgt"),
    lambda faces: plots.rotation(faces.images[0]),
    lambda faces: plots.feature_maps(extract_csgt(faces.images[0])),
)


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
        "gives no number) and Euclidean distance. Why that falls short of the paper is "
        "unexplained, and whitening does not beat plain PCA here as the paper says it does. Our "
        "defaults add log features, half whitening and cosine distance. Plain Gabor magnitudes "
        "beat the circular ones here, against the paper; that too is unexplained."
    )
    reported = {"csgt-wmt as written": {"k=9": 98.47}}
    methods = [*as_written, *plain(f"gabor-wpca {names}")]

    def dimensions(train: int) -> dict[str, Any]:
        return swept("n_components", (10, 20, 30, 40, 60, 80), protocol="first-k", train=train)

    curves = (
        "Columns are PCA components. The paper's curves are lost; it says that each method beats "
        "the one above. Where fusion loses here, the cause is unexplained."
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
            "Yale, first 6", "yale100", plain(names), dimensions(6), note=curves, curve="components"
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
