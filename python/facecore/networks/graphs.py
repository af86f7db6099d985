"""Writing an ONNX graph, node by node."""

from typing import Any

from facecore._util.arrays import Array
from facecore.networks import runtime


class Graph:
    """It takes one square picture in three planes, which is called ``"input"``."""

    def __init__(self) -> None:
        self._onnx = runtime.onnx()
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def finish(self, output: str, side: int, length: int) -> bytes:
        helper, floats = self._onnx.helper, self._onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info("input", floats, [1, 3, side, side])]
        outputs = [helper.make_tensor_value_info(output, floats, [1, length])]
        graph = helper.make_graph(self._nodes, "network", inputs, outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name
