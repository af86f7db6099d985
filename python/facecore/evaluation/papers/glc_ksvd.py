"""Gabor features with label-consistent K-SVD."""

from typing import Any

import numpy as np

from facecore.datasets import Faces
from facecore.estimators.recipes import make_recognizer
from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import Experiment, by_count
from facecore.features.extractors import extract_gabor
from facecore.reports import plots


def _without_darkest(faces: Faces) -> Faces:
    brightness = faces.images.mean(axis=(1, 2))
    kept = [images[brightness[images].argsort(kind="stable")[10:]] for images in faces.by_person()]
    return faces.select(np.sort(np.concatenate(kept)))


def _sparse_code(faces: Faces) -> Any:
    """One probe's code, on a dictionary learned from every second image."""
    model = make_recognizer("glc-ksvd2").fit(faces.images[::2], faces.labels[::2])
    return plots.sparse_codes(model[-1].sparse_codes(model.features(faces.images[1])))


_FIGURES = (
    lambda _: plots.filter_bank("gabor"),
    lambda faces: plots.feature_maps(extract_gabor(faces.images[0], 2)),
    _sparse_code,
)


def experiments() -> list[Experiment]:
    def methods(features: int, atoms: int) -> list[Method]:
        size = {"n_components": features}
        small, pixels = size | {"atoms_per_class": atoms}, {"random_projection": True}
        learned = ("ksvd", "d-ksvd", "glc-ksvd1", "glc-ksvd2")
        return [
            Method("src", size | pixels),
            Method("src", small | pixels, "src*"),
            *(
                Method(n, small | {"paper_features": True}, f"{n}, paper's features")
                for n in learned
            ),
            *(Method(name, small) for name in learned),
        ]

    note = (
        "10 draws; SRC and SRC* see random projections of pixels. The paper puts SRC a little "
        "above GLC-KSVD and has GLC-KSVD 11.9 times as fast. Its K-SVD and D-KSVD are worse, "
        "but those it cites use pixels, while ours all share the Gabor features; with the same "
        "features the label terms matter little. What remains of the gap to the paper is "
        "unexplained. Our default normalises each point's magnitudes and uses PCA."
    )
    cleaned = (
        "The paper drops about ten poor images a person without listing them; we drop each "
        "person's ten darkest, so the sets differ."
    )
    best, yale = "glc-ksvd2, paper's features", methods(504, 15)
    k32 = by_count([32])
    return [
        Experiment(
            "Yale B", "yaleb", yale, k32, {best: {"k=32": 96.3}}, note, timed=True, figures=_FIGURES
        ),
        Experiment(
            "Yale B without its darkest images",
            "yaleb",
            [*yale[1:6], yale[-1]],
            k32,
            {best: {"k=32": 99.2}},
            cleaned,
            _without_darkest,
        ),
        Experiment("AR", "ar", methods(540, 5), by_count([20]), {best: {"k=20": 97.7}}, timed=True),
    ]
