"""SFace (Zhong, Deng, Hu, Zhao, Li and Wen 2021; OpenCV Zoo, Apache-2.0), on our own kernel."""

from dataclasses import dataclass
from importlib import resources

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.downloads import ModelFile
from facecore._util.sharing import made_once
from facecore.networks import runtime, sface_weights
from facecore.networks.network import Joining, NameLimits, Network, Thresholds, unit

_NAME = "face_recognition_sface_2021dec_int8bq.onnx"
MODEL = ModelFile(
    "the face network",
    _NAME,
    "https://huggingface.co/opencv/face_recognition_sface/resolve/"
    f"3d7082438a6e4551e840c9b2bb60b71e8da4b524/{_NAME}",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "; or do without it, with --method elastic",
)
#: The standard deviation of the cosine between two strangers, whose mean is 0.
STRANGERS_SPREAD = 0.091


@dataclass(frozen=True)
class SFace(Network):
    """A pair scores by its cosine, once what all faces share has been taken out."""

    id = "sface"
    # tools/fit_sface.py measures these. Its sets would allow a lower floor, but groups of one age,
    # sex and origin that are rare among them do not.
    thresholds = Thresholds(
        floor=0.45,
        lead=0.02,
        rival_level=0.15,
        per_decade=0.06,
        unrelated=0.13,
        most_loosening=0.06,
        people=1000,
        few=0.025,
        doubt=0.03,
        doubts_rivals=True,
    )
    joining = Joining(1.5, 0.2, only_adds=True)
    name_limits = NameLimits(other_person=0.2, two_people=0.15, one_person=0.5, one_person_once=0.6)

    sha256: str = MODEL.sha256

    def load(self) -> _native.SFace:
        return _load(self)

    def run(self, planes: Array) -> Array:
        return self.load().run(planes)

    def vector(self, output: Array) -> Array:
        return unit(unit(output) - _mean())


@made_once
def _mean() -> Array:
    """The mean of many people's unit vectors, clean and spoilt, which tools/fit_sface.py makes.

    Stored vectors have had it taken out, so another mean would make another network.
    """
    with resources.files(__package__).joinpath("sface_mean.npy").open("rb") as file:
        return np.asarray(np.load(file))


@made_once
def _load(network: SFace) -> _native.SFace:
    def build() -> bytes:
        path = network.path if network.path and network.path.exists() else MODEL.locate()
        if runtime.sha256(path.read_bytes()) != MODEL.sha256:
            raise runtime.changed_file(path)
        return sface_weights.build(path)

    return _native.SFace(*sface_weights.split(runtime.built_once("sface-1", MODEL.sha256, build)))
