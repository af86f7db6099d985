"""dlib's face ResNet (Davis King 2017, public domain), run without dlib."""

import bz2
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.downloads import ModelFile
from facecore._util.sharing import made_once
from facecore.networks import dlib_graph, runtime
from facecore.networks.network import Alignment, Joining, Network, Thresholds

_NAME = "dlib_face_recognition_resnet_model_v1.dat.bz2"
MODEL = ModelFile(
    "dlib's face network",
    _NAME,
    "https://github.com/davisking/dlib-models/raw/"
    f"fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/{_NAME}",
    "abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
    "; or do without it, with --method elastic",
)
#: The hash of that file's contents, so that the weights are the same packed or not.
_UNPACKED = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)[:, None, None]
#: Distances are short where the training photos had few people. A vector's crowding is its
#: mean distance to this many of the nearest centres, which tools/fit_centres.py makes.
_NEAREST_CENTRES = 3
#: Crowding is usually this. Less counts this many times over, and more earns nothing: people
#: far from all of LFW's are not for that far from each other.
_USUAL_CROWDING, _CROWDING_WEIGHT = 0.5, 1.5


@dataclass(frozen=True)
class Dlib(Network):
    """A pair scores by how much nearer it is than strangers would be."""

    id = "dlib"
    alignment = Alignment(
        dlib_graph.SIDE,
        np.array([46.4 + 44.5j, 103 + 45j, 74.1 + 77.1j, 50.9 + 102.1j, 99.1 + 102.2j]),
        np.s_[40:120:2, 35:115:2],
    )
    # The floor leaves a margin for people unlike those of the training photos.
    thresholds = Thresholds(
        floor=0.0,
        lead=0.02,
        rival_level=-0.17,
        per_decade=0.07,
        unrelated=-0.13,
        most_loosening=0.07,
        doubt=0.03,
    )
    # With less weight, hard light loses its rank-1; with more, snapshots lose their names.
    joining = Joining(0.4, 0.12, only_adds=False)

    sha256: str = _UNPACKED

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(_hash_of(path), str(path))

    def load(self) -> Any:
        return _load(self)

    def run(self, planes: Array) -> Array:
        run = self.load().run
        inputs = (planes - _MEAN_RGB) / 256
        return np.concatenate([run(None, {"input": one[None]})[0] for one in inputs])

    def vector(self, output: Array) -> Array:
        return output

    def typical_distance(self, vector: Array) -> float:
        distances = np.sort(_native.distances(_centres(), vector))
        crowding = float(distances[:_NEAREST_CENTRES].mean())
        return _USUAL_CROWDING + _CROWDING_WEIGHT * min(crowding - _USUAL_CROWDING, 0)

    def score(self, distances: Array, typical: Array, probes_typical: float) -> Array:
        return (typical + probes_typical) / 2 - distances


def _unpacked(path: Path) -> bytes:
    contents = path.read_bytes()
    try:
        return bz2.decompress(contents) if path.suffix == ".bz2" else contents
    except (OSError, ValueError) as error:
        raise dlib_graph.not_the_network(path, error) from error


def _hash_of(path: Path) -> str:
    is_published = runtime.sha256(path.read_bytes()) == MODEL.sha256  # Unpacking takes a second.
    return _UNPACKED if is_published else runtime.sha256(_unpacked(path))


@made_once
def _centres() -> Array:
    with resources.files(__package__).joinpath("dlib_centres.npy").open("rb") as file:
        return np.asarray(np.load(file), np.float32)


@made_once
def _load(network: Dlib) -> Any:
    def build() -> bytes:
        path = network.path or MODEL.locate()
        if runtime.sha256(contents := _unpacked(path)) != sha256:
            raise runtime.changed_file(path)
        return dlib_graph.build(contents, path)

    sha256 = network.sha256 or (_hash_of(network.path) if network.path else _UNPACKED)
    return runtime.open_session(runtime.built_once("dlib-1", sha256, build))
