"""dlib's face ResNet (Davis King 2017, public domain), run without dlib."""

import math
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from facecore import _native
from facecore._util import files
from facecore._util.arrays import Array
from facecore._util.downloads import ModelFile
from facecore._util.sharing import made_once
from facecore.faces import libraries, resnet_graph
from facecore.faces.photo import lift_shadows

_NAME = "dlib_face_recognition_resnet_model_v1.dat.bz2"
MODEL = ModelFile(
    "the face network",
    _NAME,
    "https://github.com/davisking/dlib-models/raw/"
    f"fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/{_NAME}",
    "abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
    "; or do without it, with --method elastic",
)
_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)[:, None, None]
#: Distances are short where the training photos had few people. A vector's crowding is its
#: mean distance to this many of the nearest centres, which tools/fit_centres.py makes.
_NEAREST_CENTRES = 3
#: Crowding is usually this. Less counts this many times over, and more earns nothing: people
#: far from all of LFW's are not for that far from each other.
_USUAL_CROWDING, _CROWDING_WEIGHT = 0.5, 1.5
#: Shadows are lifted until the darkest fifth of the face reaches this share of the brightest
#: pixel, by a square root at most. Lifting every face costs LFW's pairs 0.15 points.
_DARK_LEVEL = 0.2


class ResNet:
    """The network, from a file or else from the published one. Threads may share one."""

    def __init__(self, model: files.PathLike | None = None) -> None:
        self._session = _load(Path(model).expanduser() if model else None, files.cache_folder())

    def run(self, rgb: Array) -> Array:
        """The 128 numbers that dlib gives for an aligned picture of 150x150."""
        planes = np.subtract(rgb.transpose(2, 0, 1), _MEAN_RGB, dtype=np.float32, order="C")
        planes /= 256
        return np.asarray(self._session.run(None, {"input": planes[None]})[0][0])

    def embed(self, portrait: Array, thorough: bool) -> Array:
        square = portrait[-resnet_graph.SIDE :]
        square = lift_shadows(square, _lifting_power(square))
        vector = self.run(square)
        return (vector + self.run(square[:, ::-1])) / 2 if thorough else vector

    def typical_distance(self, vector: Array) -> float:
        distances = np.sort(_native.distances(_centres(), vector))
        crowding = float(distances[:_NEAREST_CENTRES].mean())
        return _USUAL_CROWDING + _CROWDING_WEIGHT * min(crowding - _USUAL_CROWDING, 0)


def _lifting_power(square: Array) -> float:
    greens = np.sort(square[40:120:2, 35:115:2, 1], axis=None)
    dark = max(int(greens[len(greens) // 5]), 1) / max(int(square.max()), 1)
    return 1.0 if dark >= _DARK_LEVEL else max(math.log(_DARK_LEVEL, dark), 0.5)


@made_once
def _centres() -> Array:
    with resources.files(__package__).joinpath("resnet_centres.npy").open("rb") as file:
        return np.asarray(np.load(file), np.float32)


@made_once
def _load(path: Path | None, cache: Path) -> Any:
    import contextlib
    import hashlib

    contents = path.read_bytes() if path else None
    digest = MODEL.sha256 if contents is None else hashlib.sha256(contents).hexdigest()
    cached = cache / "graphs" / f"resnet-{resnet_graph.VERSION}-{digest[:16]}.graph"
    with contextlib.suppress(OSError):
        stored = cached.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return libraries.open_session(stored[32:])
    libraries.onnx()
    graph = resnet_graph.build(path or MODEL.locate())
    with contextlib.suppress(OSError):  # Without a cache, every process builds its own.
        cached.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(cached) as draft:
            draft.write_bytes(hashlib.sha256(graph).digest() + graph)
    return libraries.open_session(graph)
