"""YuNet (Wu, Peng and Yu 2023, MIT), which finds faces of about 10 to 300 pixels in a picture."""

import functools
from pathlib import Path
from typing import Any

from facecore._util.arrays import Array
from facecore._util.downloads import ModelFile
from facecore._util.sharing import made_once
from facecore.networks import runtime

_NAME = "face_detection_yunet_2023mar.onnx"
MODEL = ModelFile(
    "the face detector",
    _NAME,
    "https://huggingface.co/opencv/face_detection_yunet/resolve/"
    f"3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/{_NAME}",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
#: The network answers on three grids, with cells of these sides in pixels.
STRIDES = (8, 16, 32)
_KINDS = "cls", "obj", "bbox", "kps"
_OUTPUTS = [f"{kind}_{stride}" for kind in _KINDS for stride in STRIDES]
_ANSWERS = "answers"


class YuNet:
    """The network, from a file or else from the published one. Threads may share one."""

    def __init__(self, file: Path | None = None) -> None:
        self._session = _load(file, runtime.sha256(file.read_bytes()) if file else MODEL.sha256)

    def run(self, planes: Array) -> Array:
        """A row for each cell: two scores, the centre, the size and the landmarks.

        The planes are BGR from 0 to 255, with sides that are multiples of 32.
        """
        answers: Array = self._session.run([_ANSWERS], {"input": planes[None]})[0][0]
        return answers


@made_once
def _load(file: Path | None, sha256: str) -> Any:
    graph = runtime.built_once("yunet-1", sha256, lambda: _build(file or MODEL.locate()))
    return runtime.open_session(graph)


def _build(path: Path) -> bytes:
    onnx, contents = runtime.onnx(), path.read_bytes()
    try:
        model = onnx.load_from_string(contents)
        if {output.name for output in model.graph.output} != set(_OUTPUTS):
            raise ValueError("it has other outputs")
    except Exception as error:  # Protobuf has errors of its own.
        raise ValueError(f"{path} is not a YuNet model in ONNX format") from error
    # The file fixes its input at 640x640, though nothing in the network does.
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    del model.graph.value_info[:]
    join = functools.partial(onnx.helper.make_node, "Concat")
    for kind in _KINDS:
        model.graph.node.append(join([f"{kind}_{stride}" for stride in STRIDES], [kind], axis=1))
    model.graph.node.append(join(_KINDS, [_ANSWERS], axis=2))
    del model.graph.output[:]
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(_ANSWERS))
    return bytes(model.SerializeToString())
