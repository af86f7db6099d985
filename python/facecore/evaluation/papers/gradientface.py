"""B-spline gradientfaces."""

from typing import Any

from facecore.datasets import Faces
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.methods import Method
from facecore.evaluation.papers.experiment import Experiment
from facecore.features.extractors import extract_gradientface
from facecore.reports import plots


def _smoothing(faces: Faces) -> Any:
    """A noisy face, and its gradientfaces with no filter and with three splines."""
    noisy = Degradation(noise=0.05).apply(faces.images[:1], 0)[0][0]
    splines = (0, 1), (1, 3), (3, 3), (3, 7)
    return plots.feature_maps([noisy, *(extract_gradientface(noisy, *each) for each in splines)])


def experiments() -> list[Experiment]:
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
        Experiment(
            f"noise, {data}",
            data,
            methods,
            columns,
            note=note.format(*gain),
            curve="noise variance",
            figures=(_smoothing,),
        )
        for data, gain in gains.items()
    ]
