"""The weights in SFace's published file, as rust/kernels/src/network reads them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facecore._util.arrays import Array
from facecore.networks import runtime

_PAIRS = 13


def build(path: Path) -> bytes:
    """The number of floats, then the floats, then the bytes."""
    parts = list(_layers(_File(path)))
    whole = b"".join(part.tobytes() for part in parts if part.dtype == np.int8)
    floats = np.concatenate([part.ravel() for part in parts if part.dtype != np.int8])
    return len(floats).to_bytes(8) + floats.astype("<f4").tobytes() + whole


def split(built: bytes) -> tuple[Array, Array]:
    floats = np.frombuffer(built, "<f4", int.from_bytes(built[:8]), 8)
    return floats, np.frombuffer(built, np.int8, offset=8 + floats.nbytes)


class _File:
    def __init__(self, path: Path) -> None:
        onnx = runtime.onnx()
        graph = onnx.load_from_string(path.read_bytes()).graph
        self._tensors = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        self._settings = {
            node.output[0]: {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            for node in graph.node
        }

    def tensor(self, name: str) -> Array:
        """Many are in 8 bits, in blocks along their last axis with a scale and a zero each."""
        if name in self._tensors:
            return np.asarray(self._tensors[name], np.float32)
        values, scales, zeros = (
            self.tensor(f"{name}_{part}") for part in ("quantized", "scales", "zero_point")
        )
        blocks = np.arange(values.shape[-1]) // self._settings[f"{name}_dequantized"]["block_size"]
        return np.asarray((values - zeros[..., blocks]) * scales[..., blocks])

    def norm(self, name: str) -> tuple[Array, Array]:
        """A batch norm as a gain and a bias."""
        gamma, beta, mean, variance = (
            self.tensor(f"{name}_{part}") for part in ("gamma", "beta", "moving_mean", "moving_var")
        )
        gain = gamma / np.sqrt(variance + self._settings[name]["epsilon"])
        return gain, beta - gain * mean

    def convolution(self, name: str) -> tuple[Array, Array]:
        """A row for each filter, with its norm folded in; and the biases and slopes."""
        gain, bias = self.norm(f"{name}_batchnorm")
        filters = self.tensor(f"{name}_conv2d_weight").reshape(len(gain), -1) * gain[:, None]
        return filters, np.concatenate([bias, self.tensor(f"{name}_relu_gamma").ravel()])


def _layers(file: _File) -> Iterator[Array]:
    filters, ending = file.convolution("conv_1")
    yield from (filters.T, ending)
    for number in range(2, 2 + _PAIRS):
        filters, ending = file.convolution(f"conv_{number}_dw")
        yield from (filters.reshape(-1, 16, 9).transpose(0, 2, 1), ending)
        filters, ending = file.convolution(f"conv_{number}")
        yield from (*_rounded(filters), ending)
    (gain, bias), (last_gain, last_bias) = file.norm("bn1"), file.norm("fc1")
    # The file's columns run channel by channel.
    matrix = file.tensor("pre_fc1_weight").reshape(len(last_gain), len(gain), -1)
    yield from _rounded((matrix * gain[:, None] * last_gain[:, None, None]).T)
    yield (matrix.sum(axis=2) @ bias + file.tensor("pre_fc1_bias")) * last_gain + last_bias


def _rounded(weights: Array) -> tuple[Array, Array]:
    """Bytes, and the scales that those along the second axis share."""
    scales = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-20) / 127
    return np.rint(weights / scales).astype(np.int8), scales
