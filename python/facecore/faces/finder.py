"""From a photo to its faces: galleries, models and data sets all come this way."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from facecore._util.files import PathLike
from facecore.faces.detector import Detector
from facecore.faces.face import Face, cut_out, is_blank, layout_of, whole_face
from facecore.faces.geometry import middle
from facecore.faces.photo import Photo
from facecore.faces.search import look_again, search
from facecore.images.decoding import Picture, describe, path_of

AnyPhoto: TypeAlias = Picture | Face

NO_FACE, BLANK = "no face", "blank"
#: How far a search goes, as a share of the largest face's width.
LARGEST, WITH_BYSTANDERS, EVERY = 0.8, 0.125, 0.0
#: A face's width as a share of a crop's, and the confidence from which its landmarks serve.
_CROP_FACE, _CROP_CONFIDENCE = 0.9, 0.7


@dataclass(frozen=True)
class Found:
    """The faces in a photo, largest first, or why there are none."""

    faces: list[Face]
    problem: str | None = None

    def largest(self, photo: AnyPhoto) -> Face:
        """The first face, or an error that names the photo."""
        if not self.faces:
            cause = "is blank" if self.problem == BLANK else "shows no face"
            raise ValueError(f"{describe(photo)} {cause}")
        return self.faces[0]


class Finder:
    """Finds faces. It loads the detector at its first use, and threads may share one."""

    def __init__(self, detector: PathLike | None = None, bgr: bool = False) -> None:
        self.detector_file, self.bgr = detector, bgr
        self._detector: Detector | None = None

    @property
    def detector(self) -> Detector:
        self._detector = self._detector or Detector(self.detector_file)
        return self._detector

    def find(
        self, photo: AnyPhoto, share: float = LARGEST, cropped: bool = False, live: bool = False
    ) -> Found:
        """The faces down to ``share`` of the largest one's width, or only the ``LARGEST``."""
        if isinstance(photo, Face):
            return Found([photo])
        if cropped:
            face = whole_face(photo, self.bgr, path_of(photo))
            return Found([], BLANK) if is_blank(face.crop) else Found([face])
        detector = self.detector
        with Photo(photo, self.bgr) as pixels:
            found = search(detector, pixels, share)[: 1 if share == LARGEST else None]
            faces = [cut_out(pixels, at, path_of(photo), live) for at in found]
            if faces:
                return Found(faces)
            is_flat = all(map(is_blank, pixels.smallest().transpose(2, 0, 1)))
            return Found([], BLANK if is_flat else NO_FACE)

    def central(self, photo: Picture) -> Face | None:
        """The face at the middle of a photo, for data sets that put it there."""
        with Photo(photo, self.bgr) as pixels:
            centre = middle(pixels.shape)
            near = search(self.detector, pixels, LARGEST)
            near = [face for face in near if abs(face.centre - centre) < face.width / 2]
            # At the wrong size a part of a face can pass for one, but less surely than the whole.
            widths = () if near else (centre.real, _CROP_FACE * pixels.shape[1])
            looks = filter(None, (look_again(self.detector, pixels, centre, w) for w in widths))
            at = near[0] if near else max(looks, key=lambda look: look.confidence, default=None)
            return cut_out(pixels, at, path_of(photo)) if at else None

    def with_layout(self, face: Face, guess: bool = False) -> Face:
        """A crop with its landmarks, if the detector can place them, or ``guess`` at them."""
        if face.layout is not None:
            return face
        with Photo(face.portrait) as pixels:
            shape = pixels.shape
            found = look_again(self.detector, pixels, middle(shape), _CROP_FACE * shape[1])
        if found is None or not (guess or found.confidence >= _CROP_CONFIDENCE):
            return face
        return replace(face, layout=layout_of(found.points, shape))


def find_faces(
    photo: AnyPhoto, *, bgr: bool = False, detector: PathLike | None = None
) -> list[Face]:
    """Every face in a photo that is at least 16 pixels wide, largest first.

    Parameters
    ----------
    photo : path, bytes, binary file, PIL image or array
    bgr : bool
        Whether a colour array is in OpenCV's order.
    detector : path, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.

    Returns
    -------
    list of Face
    """
    return Finder(detector, bgr=bgr).find(photo, EVERY).faces
