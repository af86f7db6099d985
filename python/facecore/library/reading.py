"""The faces in one photo's bytes. This is all that a cluster's workers run."""

import hashlib
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from facecore._util.arrays import Array
from facecore.faces import quality
from facecore.faces.detector import Detector
from facecore.faces.embedding import output_of
from facecore.faces.face import Face, cut_out
from facecore.faces.finder import EVERY
from facecore.faces.photo import Photo
from facecore.faces.search import search
from facecore.images.decoding import ImageFile, describe, stored_orientation
from facecore.library.store import FACE
from facecore.networks.sface import SFace

#: The largest copy that is searched has this many pixels on its longer side.
SEARCHED_SIDE = 1000
#: Small faces need more pixels than that. Decoding them costs a fifth of what decoding again would.
_DECODED_SIDE = 1500
#: A face's stored picture: its place in the wide one, which is halved, and its JPEG quality.
_PICTURE, _QUALITY = (0, 16, 176, 192), 80


class Reading(NamedTuple):
    digest: str
    width: int
    height: int
    orientation: int
    records: Array
    pictures: list[bytes]


def prepare() -> None:
    """Load the models now, so that a missing one is not mistaken for a bad photo."""
    Detector()
    SFace().load()


def read(contents: bytes) -> Reading | str:
    """What a photo shows, or the end of a sentence that says why that is not known."""
    detector = Detector()
    try:
        with ImageFile(contents).opened() as image:
            orientation = stored_orientation(image)
        with Photo(contents, side=_DECODED_SIDE) as photo:
            found = search(detector, photo, EVERY, max(photo.shape) / SEARCHED_SIDE)
            faces = [cut_out(photo, at) for at in found]
    except ValueError as error:
        return str(error).removeprefix(f"{describe(contents)} ")
    records = np.array([(vector_of(face), face.box, quality.is_weak(face)) for face in faces], FACE)
    height, width = photo.shape
    return Reading(
        digest_of(contents), width, height, orientation, records, [*map(_picture, faces)]
    )


def vector_of(face: Face) -> Array:
    """The mirror image would add 0.6 points of recall on LFW, and a fifth to a scan's time."""
    network = SFace()
    return network.vector(output_of(network, face, mirror=False))


def digest_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _picture(face: Face) -> bytes:
    image, file = Image.fromarray(np.asarray(face.wide)), io.BytesIO()
    image.reduce(2, _PICTURE).save(file, "JPEG", quality=_QUALITY, optimize=True)
    return file.getvalue()
