"""An ONNX graph from the weights in dlib's file of its face ResNet."""

import math
import re
from pathlib import Path

import numpy as np

from facecore._util.arrays import Array
from facecore.networks.graphs import Graph

#: The input's height and width, and the output's length.
SIDE, LENGTH = 150, 128
#: The width of each residual block, and whether it starts by halving the picture.
_BLOCKS = [(32, False)] * 3 + [
    (width, index == 0)
    for width, count in ((64, 4), (128, 3), (256, 3), (256, 1))
    for index in range(count)
]


def build(contents: bytes, path: Path) -> bytes:
    """The graph for the contents of dlib's ``.dat`` file."""
    try:
        graph = _Graph(_Weights(contents))
        return graph.finish(_network(graph), SIDE, LENGTH)
    except (ValueError, IndexError) as error:
        raise not_the_network(path, error) from error


def not_the_network(path: Path, cause: Exception) -> ValueError:
    return ValueError(f"{path} is not dlib's face recognition ResNet, nor an .onnx file: {cause}")


class _Weights:
    """Reads each layer's tensor in order of use, passing over the rest of the file."""

    def __init__(self, contents: bytes) -> None:
        self._contents, self._at = contents, 0

    def after(self, name: bytes, integers: int = 0) -> Array:
        found = re.compile(name).search(self._contents, self._at)
        if found is None:
            raise ValueError("a layer is missing")
        self._at = found.end()
        # A tensor is its version, its four sizes, and then raw floats.
        sizes = [self._integer() for _ in range(integers + 5)][-4:]
        values = np.frombuffer(self._contents, "<f4", math.prod(sizes), self._at)
        self._at += values.nbytes
        return values

    def _integer(self) -> int:
        """One byte whose low bits count the little-endian bytes that follow."""
        start = self._at + 1
        self._at = start + (self._contents[self._at] & 0x0F)
        return int.from_bytes(self._contents[start : self._at], "little")


class _Graph(Graph):
    def __init__(self, weights: _Weights) -> None:
        super().__init__()
        self.weights = weights


def _network(graph: _Graph) -> str:
    x = graph.add("Relu", _convolution(graph, "input", 32, 7, halves=True))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    channels, side = 32, 35
    for width, halves in _BLOCKS:
        inner = graph.add("Relu", _convolution(graph, x, width, 3, halves))
        inner = _convolution(graph, inner, width, 3, halves=False)
        if halves:
            # The smaller summand is padded with zeros at the end of each axis.
            x = graph.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
            x = _padded(graph, x, width - channels, 0)
            inner = _padded(graph, inner, 0, side // 2 - (side - 1) // 2)
            channels, side = width, side // 2
        x = graph.add("Relu", graph.add("Add", inner, x))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    return graph.add("MatMul", x, graph.weights.after(rb"fc_2", 2).reshape(channels, LENGTH))


def _convolution(graph: _Graph, x: str, width: int, size: int, halves: bool) -> str:
    """A convolution with the affine layer that follows it folded in."""
    values = graph.weights.after(rb"con_\d?")
    scales, offsets = graph.weights.after(rb"affine_").reshape(2, width)
    kernels = values[:-width].reshape(width, -1, size, size) * scales[:, None, None, None]
    layout = {"strides": [2, 2]} if halves else {"pads": [1] * 4}
    return graph.add("Conv", x, kernels, values[-width:] * scales + offsets, **layout)


def _padded(graph: _Graph, x: str, channels: int, pixels: int) -> str:
    ends = np.array([0, 0, 0, 0, 0, channels, pixels, pixels], np.int64)
    return graph.add("Pad", x, ends) if ends.any() else x
