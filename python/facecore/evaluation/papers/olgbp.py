"""Orthogonal Log-Gabor binary patterns."""

from collections.abc import Callable

import numpy as np

from facecore.datasets import Faces
from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import Experiment, Settings, plain, swept
from facecore.evaluation.protocols import Split
from facecore.features.extractors import extract_olgbp
from facecore.reports import plots

_FIGURES = (
    lambda _: plots.filter_bank("olgbp"),
    lambda faces: plots.feature_maps(extract_olgbp(faces.images[0])),
)


def _ar_lighting(faces: Faces) -> Faces:
    return faces.select(np.isin(faces.meta["number"], (1, 5, 6, 7)))


def _nth_image(n: int) -> Callable[[Faces], Settings]:
    def settings(faces: Faces) -> Settings:
        train = np.concatenate([images[n : n + 1] for images in faces.by_person()])
        return {"protocol": [Split(train, np.setdiff1d(np.arange(len(faces)), train))]}

    return settings


def experiments() -> list[Experiment]:
    single = {"protocol": "single-sample"}
    methods = [
        *plain("src crc lgbp olgbp"),
        *(Method(name, label=f"{name} (reconstruction)") for name in ("ogpf", "ogbp", "csgmp")),
        *(Method(n, {"n_components": 90}, f"{n}, PCA to 90") for n in ("lgbp", "olgbp")),
        Method("olgbp", {"log": True}, "olgbp of the log image"),
    ]
    note = (
        "The paper only describes OGPF, OGBP and CSGMP, so ours are reconstructions. Its tables "
        "are lost; its text says that with PCA to 90, LGBP is 1.43 points below OLGBP on Yale B's "
        "S4, 0.33 above on AR and 0.69 above on CAS-PEAL. One image of 38 people spans only 37 "
        "components, so PCA cannot reach 90 on Yale B; how the paper did is unexplained."
    )
    nth = {f"image {n + 1}": _nth_image(n) for n in range(5)}
    tables = [
        Experiment(
            "Yale B, one image",
            "yaleb",
            methods,
            {"all": single},
            note=note,
            timed=True,
            figures=_FIGURES,
        ),
        Experiment("AR lighting", "ar", methods, {"all": single}, prepare=_ar_lighting, timed=True),
        Experiment("CAS-PEAL lighting", "cas-peal", methods, dict(nth), with_mean=True),
    ]
    sweeps = (
        "With PCA to 90 dimensions, as the paper has it on AR and CAS-PEAL, where it settles on 3 "
        "scales and 2 orientations. "
        "CRC reads a code as a number, so with many orientations its top bit drowns the rest."
    )
    for data, prepare in ("yaleb", None), ("ar", _ar_lighting), ("cas-peal", None):
        for name in "scales", "orientations":
            columns = swept(name, range(1, 7), **single)
            options: Settings = {"prepare": prepare} if prepare else {}
            tables.append(
                Experiment(
                    f"{name}, {data}",
                    data,
                    plain("olgbp", n_components=90),
                    columns,
                    note=sweeps,
                    curve=name,
                    **options,
                )
            )
    return tables
