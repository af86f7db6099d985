"""Face recognition from one or a few photos a person, on a CPU, in hard light."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facecore import datasets, estimators, evaluation, plots
    from facecore._native import get_num_threads, set_num_threads
    from facecore.elastic import explain
    from facecore.evaluation import compare, evaluate
    from facecore.features import (
        angle_distance,
        extract_circular_gabor,
        extract_csgt,
        extract_gabor,
        extract_gradientface,
        extract_olgbp,
        nearest_angles,
        resize,
    )
    from facecore.gallery import Gallery
    from facecore.images import read_image
    from facecore.models import load, save
    from facecore.recipes import make_recognizer
    from facecore.sparse import ksvd, omp

    __version__: str

__all__ = [
    "Gallery",
    "angle_distance",
    "compare",
    "datasets",
    "estimators",
    "evaluate",
    "evaluation",
    "explain",
    "extract_circular_gabor",
    "extract_csgt",
    "extract_gabor",
    "extract_gradientface",
    "extract_olgbp",
    "get_num_threads",
    "ksvd",
    "load",
    "make_recognizer",
    "nearest_angles",
    "omp",
    "plots",
    "read_image",
    "resize",
    "save",
    "set_num_threads",
]

# Names are imported on first use, so that nobody waits for scikit-learn who does not need it.
_HOMES = {
    "_native": "get_num_threads set_num_threads",
    "elastic": "explain",
    "evaluation": "compare evaluate",
    "features": "angle_distance extract_circular_gabor extract_csgt extract_gabor "
    "extract_gradientface extract_olgbp nearest_angles resize",
    "gallery": "Gallery",
    "images": "read_image",
    "models": "load save",
    "recipes": "make_recognizer",
    "sparse": "ksvd omp",
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names.split():
            module = importlib.import_module(f"facecore.{home}")
            return globals().setdefault(name, getattr(module, name))
    if name in __all__:
        return importlib.import_module(f"facecore.{name}")
    if name == "__version__":
        return importlib.import_module("facecore._native").VERSION
    raise AttributeError(f"module 'facecore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
