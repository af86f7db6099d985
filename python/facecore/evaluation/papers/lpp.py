"""Improved bidirectional 2DLPP."""

from facecore.datasets import Faces
from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import (
    Experiment,
    Settings,
    by_count,
    first_people,
    plain,
    swept,
)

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


def _uncovered(faces: Faces) -> Faces:
    """AR's first 20 people, in the 14 images without sunglasses or a scarf."""
    return first_people(20, 14)(faces.select((faces.meta["number"] - 1) % 13 < 7))


def _row(first: int, figures: tuple[float, ...]) -> dict[str, float]:
    return {f"k={k}": figure for k, figure in enumerate(figures, first)} | {
        "mean": sum(figures) / len(figures)
    }


def experiments() -> list[Experiment]:
    methods = [
        *plain(" ".join([*list(ORL_2D)[:3], "improved-2dlpp", *list(ORL_2D)[3:]])),
        Method("bi-2dlpp", {"formulation": "difference"}, "bi-2dlpp, difference"),
        Method("bi-2dlpp", {"distance": "frobenius"}, "bi-2dlpp, Frobenius"),
    ]
    first, dimensions = {"protocol": "first-k"}, list(range(2, 14))
    best = by_count(range(2, 7), sweep={"n_components": dimensions}, **first)
    reported = {name: _row(2, figures) for name, figures in ORL_2D.items()}
    note = (
        "The first k images train. As in the paper, each figure is the best of 2 to 13 components, "
        "picked on the test set, so it is optimistic; the number of components is in brackets. "
        "The paper does not give its graph for 2DLPP, "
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
    ar: Settings = {"prepare": _uncovered}
    tables = [
        Experiment("ORL", "orl", methods, best, reported, note, with_mean=True),
        Experiment(
            "Yale",
            "yale100",
            methods,
            by_count(range(2, 9), **first),
            note=yale,
            curve="training images",
        ),
        Experiment(
            "AR",
            "ar",
            methods,
            by_count(range(3, 9), **first),
            timed=True,
            curve="training images",
            **ar,
        ),
        Experiment("kernel width, orl", "orl", widths[1:], by_count(range(3, 9), **first)),
        Experiment("kernel width, ar", "ar", widths, by_count(range(3, 9), **first), on_ar, **ar),
    ]
    for data, train in ("orl", 4), ("yale100", 5), ("ar", 6):
        columns = swept("n_components", dimensions, train=train, **first)
        title = f"components, {data}, first {train}"
        tables.append(
            Experiment(
                title,
                data,
                methods[:9],
                columns,
                curve="components",
                **(ar if data == "ar" else {}),
            )
        )
    return tables
