"""A user's own ONNX network, which takes the common alignment."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from facecore._util.arrays import Array
from facecore._util.sharing import made_once
from facecore.networks import runtime
from facecore.networks.network import Network
from facecore.networks.sface import SFace

_USAGE = "as in model.onnx:bgr:mean=0:std=255"


@dataclass(frozen=True)
class OwnNetwork(Network):
    """It is fed ``(byte - mean) / std``, and a pair scores by its cosine."""

    id = "onnx"
    # Nothing is known of its scores, so no face reaches the floor until a calibration sets one.
    thresholds = replace(SFace.thresholds, floor=math.inf)
    joining = SFace.joining

    bgr: bool = False
    mean: float = 127.5
    std: float = 127.5

    @classmethod
    def from_file(cls, path: Path, sha256: str, options: list[str]) -> Self:
        network = cls(sha256, str(path), **dict(map(_option, options)))
        grey = np.full((1, 3, *[cls.alignment.side] * 2), 128, np.float32)
        return replace(network, length=network.run(grey).shape[1])

    @property
    def name(self) -> str:
        return f"{self.file}:{'bgr' if self.bgr else 'rgb'}:mean={self.mean:g}:std={self.std:g}"

    def load(self) -> Any:
        return _load(str(self.file), self.sha256)

    def run(self, planes: Array) -> Array:
        session = self.load()
        first = session.get_inputs()[0]
        inputs = ((planes[:, ::-1] if self.bgr else planes) - self.mean) / self.std
        if first.shape[-1:] == [3]:  # TensorFlow's networks have their channels last.
            inputs = inputs.transpose(0, 2, 3, 1)
        try:
            rows = [session.run(None, {first.name: one[None]})[0].ravel() for one in inputs]
        except Exception as error:  # ONNX Runtime has errors of its own.
            raise ValueError(f"{self.file} does not take a face of 112x112: {error}") from error
        outputs = np.array(rows, np.float32)
        if outputs.shape[1] < 2 or not np.isfinite(outputs).all():
            raise ValueError(f"{self.file} does not give a vector of finite numbers for a face")
        return outputs


def _option(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if text in ("rgb", "bgr"):
        return "bgr", text == "bgr"
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not (math.isfinite(number) and (name == "mean" or (name == "std" and number > 0))):
        raise ValueError(f"a network has no option {text!r}; give its input {_USAGE}")
    return name, number


@made_once
def _load(file: str, sha256: str) -> Any:
    try:
        contents = Path(file).read_bytes()
    except FileNotFoundError:
        raise FileNotFoundError(f"the network {file} is gone; say where with --network") from None
    if runtime.sha256(contents) != sha256:
        raise runtime.changed_file(Path(file))
    try:
        return runtime.open_session(contents)
    except ImportError:
        raise
    except Exception as error:
        raise ValueError(f"{file} is not an ONNX network in one file: {error}") from error
