"""SFace's published file, in the forms that other libraries can run."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from facecore.networks import sface
from onnx.reference import ReferenceEvaluator


def published():
    """The file lists its weights as inputs too, which runtimes refuse."""
    model = onnx.load(sface.MODEL.locate())
    data = next(each for each in model.graph.input if each.name == "data")
    del model.graph.input[:]
    model.graph.input.append(data)
    return model


def in_floats():
    """The same with its weights dequantised beforehand."""
    model = published()
    graph = model.graph
    values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in list(graph.node):
        if node.op_type in ("DequantizeLinear", "Reshape"):
            given = {name: values.pop(name) for name in node.input}
            (values[node.output[0]],) = ReferenceEvaluator(node).run(None, given)
            graph.node.remove(node)
    del graph.initializer[:]
    graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in values.items())
    return model


def without_prelu():
    """ONNX Runtime's best: each PReLU as s x + (1 - s) relu(x), which keeps its blocked layout."""
    model, nodes, make = in_floats(), [], onnx.helper.make_node
    values = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}

    def scaled(x, factors, name):
        weights = factors.reshape(-1, 1, 1, 1).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"{name}_w"))
        return make("Conv", [x, f"{name}_w"], [name], group=len(weights), kernel_shape=[1, 1])

    for node in model.graph.node:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        (x, slopes), (y,) = node.input, node.output
        nodes += [make("Relu", [x], [f"{y}_r"]), scaled(x, values[slopes], f"{y}_a")]
        nodes += [scaled(f"{y}_r", 1 - values[slopes], f"{y}_b")]
        nodes += [make("Add", [f"{y}_a", f"{y}_b"], [y])]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model
