"""Finding and aligning faces in photos, with the YuNet detector in OpenCV."""

import math
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facecore._util import files
from facecore._util.arrays import Array
from facecore._util.extras import require
from facecore.faces.face import CROP_SHAPE
from facecore.images.decoding import Picture, as_bytes
from facecore.images.stacks import resize

MODEL_NAME = "face_detection_yunet_2023mar.onnx"
MODEL_URL = (
    "https://huggingface.co/opencv/face_detection_yunet/resolve/"
    f"3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/{MODEL_NAME}"
)
MODEL_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

#: Where the eyes, the tip of the nose and the corners of the mouth go in a crop, as x + iy.
_LANDMARKS = np.array([23.5 + 36j, 55.5 + 36j, 39.5 + 54.5j, 26 + 71j, 53 + 71j])
_CONFIDENCE = 0.8
#: YuNet knows faces of about 10 to 300 pixels, so a photo is searched at up to three sizes.
_SEARCH_SIDES = (320, 640, 1600)
#: Below this width in pixels a face has too little detail to recognise.
_SMALLEST_FACE = 16
#: A picture whose greys span less than this is blank.
_BLANK = 2
_LARGEST_CROP = 1 << 23
_LOG_LEVEL = threading.Lock()


@dataclass(frozen=True, eq=False)
class Face:
    """A face in a photo: its box ``(x, y, width, height)`` and its aligned grey crop."""

    box: tuple[int, int, int, int] | None
    crop: Array


def is_blank(grey: Array) -> bool:
    return bool(grey.max() - grey.min() < _BLANK)


def whole_face(picture: Picture, bgr: bool = False) -> list[Face]:
    """A picture that is a face crop already, as the one face in it; none if it is blank."""
    grey = as_bytes(picture, bgr=bgr)
    if grey.size > _LARGEST_CROP:
        step = math.ceil(math.sqrt(grey.size / _LARGEST_CROP))
        grey = grey[::step, ::step]
    crop = resize(grey, CROP_SHAPE)
    if is_blank(crop):
        return []
    if min(grey.shape) < _SMALLEST_FACE:
        raise ValueError(f"a face needs {_SMALLEST_FACE} pixels a side, not {grey.shape}")
    return [Face(None, crop)]


class Detector:
    """Finds faces and aligns them by five landmarks. Threads may share one.

    Parameters
    ----------
    model : path, optional
        YuNet's ONNX file. By default it comes from ``FACECORE_DATA/models`` or the user's cache,
        and is downloaded there once if absent.
    """

    def __init__(self, model: files.PathLike | None = None) -> None:
        self._cv2 = require("cv2", "photos", "finding faces in photos (unless they are cropped)")
        self._path = Path(model) if model else _find_model()
        self._weights = np.fromfile(self._path, np.uint8)
        self._local = threading.local()
        self._network((_SEARCH_SIDES[0],) * 2)  # A bad model fails here, not as a bad photo.

    def find(self, photo: Picture, bgr: bool = False) -> list[Face]:
        """Every face in ``photo``, largest first."""
        rgb = as_bytes(photo, colour=True, bgr=bgr)
        scales = {min(side / max(rgb.shape), 1.0) for side in _SEARCH_SIDES}
        found = np.concatenate([self._detect(rgb, scale) for scale in sorted(scales)])
        found = found[found[:, 2] >= _SMALLEST_FACE]
        kept = self._cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), 0.0, 0.3)
        grey = self._cv2.cvtColor(rgb, self._cv2.COLOR_RGB2GRAY)
        rows = sorted(found[list(kept)], key=lambda row: -row[2] * row[3])
        return [Face(_box(row, grey.shape), self._align(grey, row[4:14])) for row in rows]

    def largest_crop(self, photo: Picture) -> Array | None:
        """The crop of the largest face, if there is one."""
        faces = self.find(photo)
        return faces[0].crop if faces else None

    def _detect(self, rgb: Array, scale: float) -> Array:
        """Rows of a box, five landmarks and a score, in the photo's own pixels."""
        cv2 = self._cv2
        size = tuple(max(round(side * scale), 1) for side in rgb.shape[1::-1])
        small = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
        rows = self._network(size).detect(small)[1]
        if rows is None:
            return np.empty((0, 15))
        found: Array = rows.astype(float)
        found[:, :14] /= scale
        return found[np.isfinite(found).all(axis=1)]

    def _network(self, size: tuple[int, ...]) -> Any:
        """This thread's network for one input size; changing its size would rebuild it."""
        networks = vars(self._local)
        key = str(size)
        if key not in networks:
            if len(networks) >= 2 * len(_SEARCH_SIDES):
                networks.clear()
            networks[key] = self._create(size)
        return networks[key]

    def _create(self, size: tuple[int, ...]) -> Any:
        logging = self._cv2.utils.logging
        with _LOG_LEVEL:
            # OpenCV 5 warns about its own choice of back end for every network.
            level = logging.setLogLevel(logging.LOG_LEVEL_ERROR)
            try:
                create = self._cv2.FaceDetectorYN.create
                return create("onnx", self._weights, np.empty(0, np.uint8), size, _CONFIDENCE)
            except self._cv2.error:
                raise ValueError(f"{self._path} is not a YuNet model in ONNX format") from None
            finally:
                logging.setLogLevel(level)

    def _align(self, grey: Array, landmarks: Array) -> Array:
        """Warp by the turn, scale and shift that best fit the landmarks to their places."""
        cv2 = self._cv2
        points = landmarks[0::2] + 1j * landmarks[1::2]
        places = _LANDMARKS - _LANDMARKS.mean()
        turn = np.vdot(places, points - points.mean()) / np.vdot(places, places)
        # Warp to a whole multiple of the crop and average down, or large faces would alias.
        factor = int(np.ceil(abs(turn)))
        origin = points.mean() + turn * ((1 + 1j) * (0.5 / factor - 0.5) - _LANDMARKS.mean())
        turn /= factor
        matrix = np.array(
            [[turn.real, -turn.imag, origin.real], [turn.imag, turn.real, origin.imag]]
        )
        height, width = CROP_SHAPE
        large = cv2.warpAffine(
            grey,
            matrix,
            (width * factor, height * factor),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        crop: Array = cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)
        return crop


def _box(row: Array, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    corners = np.array([row[:2], row[:2] + row[2:4]]).round().clip(0, shape[::-1]).astype(int)
    (left, top), (right, bottom) = corners.tolist()
    return left, top, right - left, bottom - top


def _find_model() -> Path:
    import hashlib  # Slow to load, and cropped galleries never need it.

    name = f"models/{MODEL_NAME}"
    if found := files.find_data(name):
        if hashlib.sha256(found.read_bytes()).hexdigest() != MODEL_SHA256:
            raise ValueError(f"{found} is damaged; delete it, or replace it from {MODEL_URL}")
        return found
    target = files.cache_folder() / name
    try:
        files.download(MODEL_URL, MODEL_SHA256, target)
    except (OSError, ValueError) as error:
        raise FileNotFoundError(
            f"the face detector could not be downloaded ({error}). "
            f"Get {MODEL_URL} and save it as {target}, or under FACECORE_DATA/models."
        ) from error
    return target
