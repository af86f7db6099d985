"""Whether two photos show one person, with no gallery."""

from dataclasses import dataclass

from facecore._util.files import PathLike
from facecore.faces.finder import AnyPhoto, Finder
from facecore.faces.quality import EYES_HIDDEN, has_hidden_eyes
from facecore.matching.decision import DEFAULT_RATE, check_rate
from facecore.matching.index import Index
from facecore.matching.methods import Method


@dataclass(frozen=True)
class Verification:
    """Whether a face is the person it is said to be. True in an ``if`` when it is.

    Attributes
    ----------
    accepted : bool
    score : float
        Against that person; higher is more alike.
    problem : str or None
        ``"no face"`` or ``"blank"``, if there was nothing to compare. From ``same_person``,
        ``"eyes hidden"`` if both faces wear dark glasses, which make strangers alike.
    reason, liveness
        From a gallery's ``verify``, as for ``Match``.
    """

    accepted: bool
    score: float = 0.0
    problem: str | None = None
    reason: str | None = None
    liveness: float | None = None

    def __bool__(self) -> bool:
        return self.accepted


def same_person(
    photo: AnyPhoto,
    other: AnyPhoto,
    *,
    false_accept_rate: float = DEFAULT_RATE,
    method: str | None = None,
    cropped: bool = False,
    bgr: bool = False,
    detector: PathLike | None = None,
    network: PathLike | None = None,
) -> Verification:
    """Whether the largest faces in two photos are one person.

    Parameters
    ----------
    photo, other : path, bytes, binary file, PIL image, array or Face
    false_accept_rate : float
        The share of pairs of different people, from 1e-9 to 0.5, that may be called one.
    method : {"hybrid", "elastic"}, optional
        By default ``"hybrid"`` for whole photos and ``"elastic"`` for crops.
    cropped : bool
        Whether the pictures are face crops already.
    bgr : bool
        Whether colour arrays are in OpenCV's order.
    detector : path, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.
    network : {"sface", "dlib"} or path, optional
        As for ``Gallery``, except that a network of your own has no floor to decide by.
    """
    rate, chosen = check_rate(false_accept_rate), Method.asked(method, network, cropped)
    if not chosen.rule.has_floor:
        raise ValueError(f"no floor is known for {network}; calibrate a gallery, or use embed")
    finder, index = Finder(detector, bgr), Index.empty(chosen)
    index.prepare(finder, cropped)
    found = [finder.find(each, cropped=cropped) for each in (photo, other)]
    if problem := found[0].problem or found[1].problem:
        return Verification(False, problem=problem)
    faces = [index.located(each.faces[0], finder) for each in found]
    observed = index.observe(faces, finder, thorough=True)
    index = index.added([0, 1], index.templates_of(observed))
    # Each way round, so that the order of the photos does not matter.
    scores = index.scores(observed, "exhaustive", 2)
    score = float(scores[0, 1] + scores[1, 0]) / 2
    if all(map(has_hidden_eyes, faces)):
        return Verification(False, score, EYES_HIDDEN)
    return Verification(score >= chosen.rule.floor_for(rate, people=1, photos=1), score)
