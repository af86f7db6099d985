"""Whether two photos show one person, with no gallery."""

from dataclasses import dataclass

from facecore._util.checks import check_choice
from facecore._util.files import PathLike
from facecore.faces.finder import AnyPhoto, Finder
from facecore.matching.decision import DEFAULT_RATE, check_rate
from facecore.matching.index import Index
from facecore.matching.methods import MATCHERS, METHODS, default_method


@dataclass(frozen=True)
class Verification:
    """Whether a face is the person it is said to be. True in an ``if`` when it is.

    Attributes
    ----------
    accepted : bool
    score : float
        Against that person; higher is more alike.
    problem : str or None
        ``"no face"`` or ``"blank"``, if there was nothing to compare.
    """

    accepted: bool
    score: float = 0.0
    problem: str | None = None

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
    detector, network : path, optional
        The models' files, instead of those that are found or downloaded.
    """
    rate, method = check_rate(false_accept_rate), method or default_method(cropped)
    check_choice("method", method, MATCHERS)
    finder, index = Finder(detector, network, bgr), Index.empty(method)
    index.prepare(finder, cropped)
    found = [finder.find(each, cropped=cropped) for each in (photo, other)]
    if problem := found[0].problem or found[1].problem:
        return Verification(False, problem=problem)
    observed = index.observe([each.faces[0] for each in found], finder, thorough=True)
    index = index.added([0, 1], index.templates_of(observed))
    # Each way round, so that the order of the photos does not matter.
    scores = index.scores(observed, "exhaustive", 2)
    score = float(scores[0, 1] + scores[1, 0]) / 2
    return Verification(score >= METHODS[method].rule.floor_for(rate, people=1, photos=1), score)
