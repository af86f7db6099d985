"""The experiments of the five papers, as data.

Most of the papers' tables are lost, so ``reported`` holds only what their text still gives.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facecore.datasets import Faces
from facecore.evaluation.methods import Method
from facecore.evaluation.protocols import Split

Settings = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """A table with a row a method."""

    title: str
    data: str
    methods: list[Method]
    #: What each column passes to ``compare``. A sweep fills a ``{}`` in the column's name, or
    #: else the column shows its best point.
    columns: dict[str, Settings | Callable[[Faces], Settings]]
    #: The paper's figures, by method and column.
    reported: dict[str, dict[str, float]] = field(default_factory=dict)
    note: str = ""
    prepare: Callable[[Faces], Faces] = lambda faces: faces
    timed: bool = False
    with_mean: bool = False


def _plain(names: str, **params: Any) -> list[Method]:
    return [Method(name, params) for name in names.split()]


def _by_count(counts: Iterable[int], **settings: Any) -> dict[str, Any]:
    return {f"k={count}": {"train": count, **settings} for count in counts}


def _swept(parameter: str, values: Iterable[Any], **settings: Any) -> dict[str, Any]:
    return {"{:g}": {"sweep": {parameter: list(values)}, **settings}}


def _first_people(count: int, images: int) -> Callable[[Faces], Faces]:
    return lambda faces: faces.select(
        np.concatenate([p[:images] for p in faces.by_person()[:count]])
    )


def _ar_lighting(faces: Faces) -> Faces:
    return faces.select(np.isin(faces.meta["number"], (1, 5, 6, 7)))


def _nth_image(n: int) -> Callable[[Faces], Settings]:
    def settings(faces: Faces) -> Settings:
        train = np.concatenate([images[n : n + 1] for images in faces.by_person()])
        return {"protocol": [Split(train, np.setdiff1d(np.arange(len(faces)), train))]}

    return settings


def _without_darkest(faces: Faces) -> Faces:
    brightness = faces.images.mean(axis=(1, 2))
    kept = [images[brightness[images].argsort(kind="stable")[10:]] for images in faces.by_person()]
    return faces.select(np.sort(np.concatenate(kept)))


def _olgbp() -> list[Experiment]:
    single = {"protocol": "single-sample"}
    methods = [
        *_plain("src crc lgbp olgbp"),
        *(Method(n, {"n_components": 90}, f"{n}, PCA to 90") for n in ("lgbp", "olgbp")),
        Method("olgbp", {"log": True}, "olgbp of the log image"),
    ]
    note = (
        "OGPF, OGBP and CSGMP, which the paper cites without defining, are left out. Its tables "
        "are lost; its text says that with PCA to 90, LGBP is 1.43 points below OLGBP on Yale B's "
        "S4, 0.33 above on AR and 0.69 above on CAS-PEAL. One image of 38 people spans only 37 "
        "components, so PCA cannot reach 90 on Yale B; how the paper did is unexplained."
    )
    nth = {f"image {n + 1}": _nth_image(n) for n in range(5)}
    experiments = [
        Experiment("Yale B, one image", "yaleb", methods, {"all": single}, note=note, timed=True),
        Experiment("AR lighting", "ar", methods, {"all": single}, prepare=_ar_lighting, timed=True),
        Experiment("CAS-PEAL lighting", "cas-peal", methods, dict(nth), with_mean=True),
    ]
    sweeps = (
        "The paper plots this on AR and CAS-PEAL, and settles on 3 scales and 2 orientations. "
        "CRC reads a code as a number, so with many orientations its top bit drowns the rest."
    )
    for data, prepare in ("yaleb", None), ("ar", _ar_lighting), ("cas-peal", None):
        for name in "scales", "orientations":
            columns = _swept(name, range(1, 7), **single)
            options: Settings = {"prepare": prepare} if prepare else {}
            experiments.append(
                Experiment(
                    f"{name}, {data}", data, _plain("olgbp"), columns, note=sweeps, **options
                )
            )
    return experiments


def _csgt() -> list[Experiment]:
    names = "csgt csgt-tsf csgt-wmt"
    theirs = {"metric": "euclidean", "power": 1.0, "n_components": 40}
    as_written = [
        Method("gabor-wpca", theirs | {"normalize": None}, "gabor-wpca as written"),
        Method("csgt", theirs | {"log": False, "power": 0.0}, "csgt as written, plain PCA"),
        *(Method(name, theirs | {"log": False}, f"{name} as written") for name in names.split()),
    ]
    columns = _by_count(range(2, 9), repeats=30) | {"k=9": {"protocol": "k-fold", "folds": 10}}
    note = (
        "30 draws of k images a person; for k=9 each image is left out once. The paper gives only "
        "its best figure, shown under k=9. 'As written' is whitened PCA (40 components; the paper "
        "gives no number) and Euclidean distance. Why that falls short of the paper is "
        "unexplained, and whitening does not beat plain PCA here as the paper says it does. Our "
        "defaults add log features, half whitening and cosine distance. Plain Gabor magnitudes "
        "beat the circular ones here, against the paper; that too is unexplained."
    )
    reported = {"csgt-wmt as written": {"k=9": 98.47}}
    methods = [*as_written, *_plain(f"gabor-wpca {names}")]

    def dimensions(train: int) -> dict[str, Any]:
        return _swept("n_components", (10, 20, 30, 40, 60, 80), protocol="first-k", train=train)

    curves = (
        "Columns are PCA components. The paper's curves are lost; it says that each method beats "
        "the one above. Where fusion loses here, the cause is unexplained."
    )
    return [
        Experiment("ORL", "orl", methods, columns, reported, note, timed=True),
        Experiment("Yale, first 6", "yale100", _plain(names), dimensions(6), note=curves),
        Experiment(
            "FERET, first 4", "feret", _plain(names), dimensions(4), prepare=_first_people(60, 7)
        ),
    ]


def _glc_ksvd() -> list[Experiment]:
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
    k32 = _by_count([32])
    return [
        Experiment("Yale B", "yaleb", yale, k32, {best: {"k=32": 96.3}}, note, timed=True),
        Experiment(
            "Yale B without its darkest images",
            "yaleb",
            [*yale[1:6], yale[-1]],
            k32,
            {best: {"k=32": 99.2}},
            cleaned,
            _without_darkest,
        ),
        Experiment(
            "AR", "ar", methods(540, 5), _by_count([20]), {best: {"k=20": 97.7}}, timed=True
        ),
    ]


def _gradientface() -> list[Experiment]:
    def spline(order: int, scale: int, label: str = "") -> Method:
        name = label or f"order {order}, scale {scale}"
        return Method("bspline-gradientface", {"order": order, "scale": scale}, name)

    methods = [
        spline(0, 1, "no filter"),
        Method("gradientface"),
        Method("gradientface", {"sigma": 2.0}, "gradientface, sigma 2"),
        *(spline(order, 3) for order in (1, 2, 3)),
        spline(3, 7),
        Method("bspline-gradientface"),
    ]
    columns: dict[str, Any] = {
        f"{v:g}": {"noise": v} for v in (0, 0.01, 0.03, 0.05, 0.08, 0.11, 0.14)
    }
    note = (
        "Columns are noise variances; one image a person, 10 draws. At 0.05 the paper has the "
        "spline {} points above no filter and {} above the Gaussian. It gives no scale, and the "
        "gain depends on the width: the wide Gaussian is the control. It also has accuracy rising "
        "with noise at order 3, which is unexplained."
    )
    gains = {"orl": (7, 3), "yale100": (15, 5), "feret": (12, 5), "jaffe": (11, 5)}
    return [
        Experiment(f"noise, {data}", data, methods, columns, note=note.format(*gain))
        for data, gain in gains.items()
    ]


ORL_2D = {
    "2dpca": (86.88, 88.57, 91.67, 93.00, 97.50),
    "2dlda": (87.50, 90.00, 94.17, 97.50, 96.67),
    "2dlpp": (90.63, 91.07, 92.08, 94.00, 97.50),
    "bi-2dpca": (83.75, 86.79, 89.58, 92.00, 96.88),
    "bi-2dlda": (88.12, 90.36, 91.25, 93.50, 97.50),
    "bi-2dpca-lda": (83.13, 87.50, 90.42, 91.50, 96.88),
    "bi-2dlpp-pca": (87.19, 89.64, 91.67, 91.50, 96.25),
    "bi-2dlpp": (86.56, 91.79, 91.67, 92.00, 98.12),
}
_AR_WIDTHS = {
    1e4: (39.15, 43.03, 47.86, 53.58, 58.47, 64.91),
    1e6: (60.17, 60.71, 66.02, 81.22, 86.77, 93.56),
    1e8: (68.50, 62.90, 75.23, 94.76, 95.79, 97.47),
    1e10: (68.12, 64.05, 80.27, 94.59, 95.64, 97.33),
    1e12: (68.09, 64.09, 80.29, 94.61, 95.69, 97.33),
}


def _row(first: int, figures: tuple[float, ...]) -> dict[str, float]:
    return {f"k={k}": figure for k, figure in enumerate(figures, first)} | {
        "mean": sum(figures) / len(figures)
    }


def _two_dimensional() -> list[Experiment]:
    methods = [
        *_plain(" ".join([*list(ORL_2D)[:3], "improved-2dlpp", *list(ORL_2D)[3:]])),
        Method("bi-2dlpp", {"formulation": "difference"}, "bi-2dlpp, difference"),
        Method("bi-2dlpp", {"distance": "frobenius"}, "bi-2dlpp, Frobenius"),
    ]
    first, dimensions = {"protocol": "first-k"}, list(range(2, 14))
    best = _by_count(range(2, 7), sweep={"n_components": dimensions}, **first)
    reported = {name: _row(2, figures) for name, figures in ORL_2D.items()}
    note = (
        "The first k images train. As in the paper, each figure is the best of 2 to 13 components, "
        "picked on the test set, so it is optimistic. The paper does not give its graph for 2DLPP, "
        "its regularisation or the scale of its eigenvectors; beyond that the differences are "
        "unexplained. 'Difference' is its objective as written, which subtracts matrices of "
        "unrelated scale."
    )
    yale = (
        "The first k images train; 8 components. The paper's curves are lost, and it says that "
        "bi-2dlpp does well at every k. Where it trails here, the cause is unexplained."
    )
    widths = [Method("improved-2dlpp", {"t": t}, f"t={t:.0e}") for t in _AR_WIDTHS]
    on_ar = {m.name: _row(3, row) for m, row in zip(widths, _AR_WIDTHS.values(), strict=True)}
    ar: Settings = {"prepare": _first_people(20, 14)}
    experiments = [
        Experiment("ORL", "orl", methods, best, reported, note, with_mean=True),
        Experiment("Yale", "yale100", methods, _by_count(range(2, 9), **first), note=yale),
        Experiment("AR", "ar", methods, _by_count(range(3, 9), **first), timed=True, **ar),
        Experiment("kernel width, orl", "orl", widths[1:], _by_count(range(3, 9), **first)),
        Experiment(
            "kernel width, ar", "ar", widths, _by_count(range(3, 9), repeats=30), on_ar, **ar
        ),
    ]
    for data, train in ("orl", 4), ("yale100", 5), ("ar", 6):
        columns = _swept("n_components", dimensions, train=train, **first)
        title = f"components, {data}, first {train}"
        experiments.append(
            Experiment(title, data, methods[:9], columns, **(ar if data == "ar" else {}))
        )
    return experiments


PAPERS = {
    "olgbp": _olgbp(),
    "csgt-wmt": _csgt(),
    "glc-ksvd": _glc_ksvd(),
    "gradientface": _gradientface(),
    "2dlpp": _two_dimensional(),
}
