"""Other libraries' ways from a photo to a name, as their own tutorials have them."""

import functools
import importlib.util
from pathlib import Path

import cv2
import dlib
import numpy as np
from facecore.faces import detector, resnet, resnet_graph
from facecore.faces.face import PORTRAIT_POINTS, PORTRAIT_SHAPE
from PIL import Image

_SIDE = resnet_graph.SIDE
_POINTS = np.column_stack([PORTRAIT_POINTS.real, PORTRAIT_POINTS.imag - PORTRAIT_SHAPE[0] + _SIDE])


class OpenCVPipeline:
    """``imread``, ``FaceDetectorYN`` on at most ``side`` pixels, and our ResNet in ``cv2.dnn``."""

    def __init__(self, side=640, reading=cv2.IMREAD_COLOR):
        self.side, self.reading = side, reading
        self.detector = cv2.FaceDetectorYN.create(str(detector.MODEL.locate()), "", (1, 1), 0.8)
        graph = np.frombuffer(resnet_graph.build(resnet.MODEL.locate()), np.uint8)
        self.network = cv2.dnn.readNetFromONNX(graph)

    def enrol(self, paths):
        self.known = np.array([self.vectors(cv2.imread(str(path)))[0] for path in paths])
        return self

    def identify(self, path):
        return self.names(cv2.imread(str(path), self.reading), 1)

    def names(self, image, most=None):
        found = self.vectors(image, most)
        return [np.linalg.norm(self.known - vector, axis=1).argmin() for vector in found]

    def vectors(self, image, most=None):
        scale = min(self.side / max(image.shape), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image
        self.detector.setInputSize(small.shape[1::-1])
        faces = self.detector.detect(small)[1]
        faces = [] if faces is None else sorted(faces, key=lambda face: -face[2])
        return [self._embed(image, face[4:14].reshape(5, 2) / scale) for face in faces[:most]]

    def _embed(self, image, points):
        matrix = cv2.estimateAffinePartial2D(points, _POINTS, method=cv2.LMEDS)[0]
        chip = cv2.warpAffine(image, matrix, (_SIDE, _SIDE))
        mean = 122.782, 117.001, 104.298
        self.network.setInput(cv2.dnn.blobFromImage(chip, 1 / 256, mean=mean, swapRB=True))
        return self.network.forward()[0]


@functools.cache
def _dlib_models():
    # Found without importing the package, which needs the retired pkg_resources.
    folder = Path(importlib.util.find_spec("face_recognition_models").origin).with_name("models")
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(folder / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def dlib_vector(path, cropped=False):
    """What face_recognition's ``face_encodings`` gives for the most central face, or None.

    Where its detector finds nothing in a crop, the whole crop is given as the face's location.
    """
    find, landmarks, network = _dlib_models()
    image = np.array(Image.open(path).convert("RGB"))
    whole = dlib.rectangle(0, 0, image.shape[1] - 1, image.shape[0] - 1)
    boxes = list(find(image, 1)) or [whole] * cropped
    if not boxes:
        return None
    box = min(boxes, key=lambda box: dlib.length(box.center() - whole.center()))
    return np.array(network.compute_face_descriptor(image, landmarks(image, box), 1))
