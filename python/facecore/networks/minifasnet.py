"""Minivision's two MiniFASNets (2020, Apache-2.0), which tell a live face from a picture of one."""

from typing import Any

import numpy as np

from facecore._util.arrays import Array
from facecore._util.downloads import ModelFile
from facecore._util.sharing import made_once
from facecore.networks import runtime
from facecore.networks.graphs import Graph
from facecore.networks.torch_files import read_tensors

_FOLDER = (
    "https://github.com/minivision-ai/Silent-Face-Anti-Spoofing/raw/"
    "b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models"
)
_HASHES = {
    "2.7_80x80_MiniFASNetV2.pth": (
        "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0"
    ),
    "4_0_0_80x80_MiniFASNetV1SE.pth": (
        "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990"
    ),
}
MODELS = [ModelFile("the liveness check", n, f"{_FOLDER}/{n}", h) for n, h in _HASHES.items()]
#: How many times the face's square each one sees, and at what side in pixels.
GROWTHS, SIDE = (2.7, 4.0), 80
#: Each stage's first block, which halves the picture, and how many blocks follow it.
_STAGES = ("conv_23", "conv_3", 4), ("conv_34", "conv_4", 6), ("conv_45", "conv_5", 2)
_LIVE, _EPSILON = 1, 1e-5


def load() -> list[Any]:
    return list(map(_load, MODELS))


def run(views: list[Array]) -> list[float]:
    """Each network's chance that its RGB view shows a live face."""
    planes = (view.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C") for view in views)
    pairs = zip(load(), planes, strict=True)
    return [float(session.run(None, {"input": x})[0][0, _LIVE]) for session, x in pairs]


@made_once
def _load(model: ModelFile) -> Any:
    def build() -> bytes:
        return _Builder(read_tensors(model.locate().read_bytes())).network()

    return runtime.open_session(runtime.built_once("minifasnet-1", model.sha256, build))


class _Builder:
    """Writes a graph that stays in ONNX Runtime's fast layout, which a PReLU would leave.

    A PReLU is (1 - s) (relu(x) + x s / (1 - s)), and the next layer takes in the first factor.
    """

    def __init__(self, tensors: dict[str, Array]) -> None:
        self._tensors = {name.removeprefix("module."): value for name, value in tensors.items()}
        self._graph = Graph()
        #: What each PReLU's output has yet to be multiplied by.
        self._owed: dict[str, Array] = {}

    def network(self) -> bytes:
        x = self._unit(self._unit("input", "conv1", 2), "conv2_dw")
        for first, rest, count in _STAGES:
            x = self._block(x, first, 2)
            for number in range(count):
                x = self._graph.add("Add", x, self._block(x, f"{rest}.model.{number}", 1))
        x = self._conv(self._unit(self._unit(x, "conv_6_sep"), "conv_6_dw"), "linear", "bn")
        x = self._graph.add("Flatten", x)
        x = self._graph.add("Gemm", x, self._tensors["prob.weight"], transB=1)
        return self._graph.finish(self._graph.add("Softmax", x), SIDE, 3)

    def _block(self, x: str, name: str, stride: int) -> str:
        x = self._unit(self._unit(x, f"{name}.conv"), f"{name}.conv_dw", stride)
        x, gate, add = self._unit(x, f"{name}.project"), f"{name}.se_module", self._graph.add
        if f"{gate}.fc1.weight" not in self._tensors:
            return x
        means = add("GlobalAveragePool", x)
        squeezed = add("Relu", self._conv(means, f"{gate}.fc1", f"{gate}.bn1"))
        return add("Mul", x, add("Sigmoid", self._conv(squeezed, f"{gate}.fc2", f"{gate}.bn2")))

    def _unit(self, x: str, name: str, stride: int = 1) -> str:
        x, add = self._conv(x, f"{name}.conv", f"{name}.bn", stride), self._graph.add
        if (slopes := self._tensors.get(f"{name}.prelu.weight")) is None:
            return x
        factors = _padded(slopes / (1 - slopes), 0).reshape(-1, 1, 1, 1)
        x = add("Add", add("Conv", x, factors, group=len(factors)), add("Relu", x))
        self._owed[x] = 1 - slopes
        return x

    def _conv(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """A convolution or a matrix, with its batch norm folded in."""
        weights, is_depthwise = self._tensors[f"{name}.weight"], name.endswith("_dw.conv")
        weights = weights if weights.ndim == 4 else weights[..., None, None]
        kinds = "weight", "bias", "running_mean", "running_var"
        scale, shift, mean, variance = (self._tensors[f"{norm}.{kind}"] for kind in kinds)
        scale = scale / np.sqrt(variance + _EPSILON)
        owed = self._owed.get(x, np.ones(1, np.float32))[:, None, None]
        weights = weights * scale[:, None, None, None] * (owed[:, None] if is_depthwise else owed)
        weights = _padded(weights if is_depthwise or x == "input" else _padded(weights, 1), 0)
        return self._graph.add(
            "Conv",
            x,
            weights,
            _padded(shift - mean * scale, 0),
            strides=[stride] * 2,
            pads=[int(weights.shape[-1] == 3)] * 4,
            group=len(weights) if is_depthwise else 1,
        )


def _padded(array: Array, axis: int) -> Array:
    """With channels of zeros, up to a multiple of the sixteen that the fast layout holds."""
    return np.pad(array, [(0, -side % 16 * (n == axis)) for n, side in enumerate(array.shape)])
