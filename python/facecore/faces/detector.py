"""YuNet (Wu, Peng and Yu 2023), which finds faces of about 10 to 300 pixels in one picture."""

import functools
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from facecore._util.arrays import Array, Shape
from facecore._util.downloads import ModelFile
from facecore._util.files import PathLike
from facecore._util.sharing import made_once
from facecore.faces import libraries
from facecore.faces.geometry import Frame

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
#: They are joined in a row for each cell: two scores, the centre, the size and the landmarks.
_ANSWERS = "answers"
#: Boxes that share more of their union than this are one face, as in OpenCV's tutorial.
_SAME_BOX = 0.3


class Detection(NamedTuple):
    """Where a face is. Points are x + iy, in pixels."""

    centre: complex
    #: From one side of the face to the other, so its angle is the face's tilt.
    across: complex
    #: The face's height over its width.
    tallness: float
    #: The eyes, the tip of the nose and the corners of the mouth.
    points: Array
    confidence: float

    @property
    def width(self) -> float:
        return abs(self.across)

    def placed(self, frame: Frame) -> Self:
        """The same face in the photo that ``frame`` is a view of."""
        origin, step = frame
        return self._replace(
            centre=origin + step * self.centre,
            across=step * self.across,
            points=origin + step * self.points,
        )

    def is_at(self, other: Self) -> bool:
        """Whether the two are one face: they are closer than two heads can be."""
        return abs(self.centre - other.centre) < 0.4 * max(self.width, other.width)


class Detector:
    """The network. Threads may share one."""

    def __init__(self, model: PathLike | None = None) -> None:
        libraries.opencv()
        self._session = _load(Path(model).expanduser() if model else MODEL.locate())

    def detect(self, rgb: Array, least: float) -> list[Detection]:
        """The faces of confidence ``least`` or more. Both sides must be multiples of 32."""
        planes = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None, ::-1], np.float32)
        (answers,) = self._session.run([_ANSWERS], {"input": planes})[0]
        confidences = np.sqrt(answers[:, 0] * answers[:, 1])
        kept = np.flatnonzero(confidences >= least)
        if not len(kept):
            return []
        answers, confidences = answers[kept], confidences[kept]
        corners, strides = (column[kept, None] for column in _cells(rgb.shape[:2]))
        # Positions are in cells from the cell's corner, and sizes are logarithms.
        points = corners + strides * answers.view(np.complex64)
        centres, sizes = points[:, 1], strides * np.exp(answers[:, 4:6])
        rectangles = np.concatenate([points.view(float)[:, 2:4] - sizes / 2, sizes], axis=1)
        return [
            Detection(
                complex(centres[n]),
                complex(sizes[n, 0]),
                float(sizes[n, 1] / sizes[n, 0]),
                points[n, 3:],
                float(confidences[n]),
            )
            for n in libraries.opencv().dnn.NMSBoxes(rectangles, confidences, 0, _SAME_BOX)
        ]


@functools.lru_cache(16)
def _cells(shape: Shape) -> tuple[Array, Array]:
    """The corner and the side of every cell, in the order of the network's answers."""
    grids = [np.mgrid[: shape[0] : stride, : shape[1] : stride] for stride in STRIDES]
    corners = np.concatenate([(x + 1j * y).ravel() for y, x in grids])
    return corners, np.repeat(np.array(STRIDES, float), [y.size for y, _ in grids])


@made_once
def _load(path: Path) -> Any:
    onnx, contents = libraries.onnx(), path.read_bytes()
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
    return libraries.open_session(model.SerializeToString())
