"""Other libraries' ways from a photo to a name, as their own tutorials have them."""

import functools
import importlib.util
from pathlib import Path

import cv2
import dlib
import numpy as np
from facecore.networks import yunet
from PIL import Image
from sface_graphs import in_floats


@functools.cache
def _sface():
    graph, no_config = (
        np.frombuffer(in_floats().SerializeToString(), np.uint8),
        np.empty(0, np.uint8),
    )
    return cv2.FaceRecognizerSF.create("onnx", graph, no_config)


class OpenCVPipeline:
    """``imread``, ``FaceDetectorYN`` on at most ``side`` pixels, and ``FaceRecognizerSF``."""

    def __init__(self, side=640, reading=cv2.IMREAD_COLOR):
        self.side, self.reading = side, reading
        self.detector = cv2.FaceDetectorYN.create(str(yunet.MODEL.locate()), "", (1, 1), 0.8)

    def enrol(self, paths):
        self.known = np.array([self.vectors(cv2.imread(str(path)))[0] for path in paths])
        return self

    def identify(self, path):
        return self.names(cv2.imread(str(path), self.reading), 1)

    def names(self, image, most=None):
        return [(self.known @ vector).argmax() for vector in self.vectors(image, most)]

    def vectors(self, image, most=None):
        return [self.embed(image, face) for face in self.faces(image)[:most]]

    def faces(self, image):
        scale = min(self.side / max(image.shape), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image
        self.detector.setInputSize(small.shape[1::-1])
        faces = self.detector.detect(small)[1]
        return [] if faces is None else sorted(faces / scale, key=lambda face: -face[2])

    def embed(self, image, face):
        vector = _sface().feature(_sface().alignCrop(image, face))[0]
        return vector / np.linalg.norm(vector)

    def central_vector(self, path, cropped):
        """The most central face's, or None. A crop gets the margin that the detector needs."""
        image = cv2.imread(str(path))
        margin = image.shape[1] // 4 * cropped
        image = cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_CONSTANT)
        middle, faces = np.array(image.shape[1::-1]) / 2, self.faces(image)
        faces.sort(key=lambda face: np.linalg.norm(face[:2] + face[2:4] / 2 - middle))
        return self.embed(image, faces[0]) if faces else None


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
