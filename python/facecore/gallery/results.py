"""What a gallery answers."""

from dataclasses import dataclass
from typing import NamedTuple

ALREADY_ENROLLED = "already enrolled"


class Candidate(NamedTuple):
    """An enrolled person, and how alike a face is to them."""

    name: str
    score: float


@dataclass(frozen=True)
class Match:
    """Who a face is. True in an ``if`` when it is somebody enrolled.

    Attributes
    ----------
    name : str or None
        None for a stranger, or when there is no face.
    score : float
        The best candidate's: 1 for the enrolled image itself, near 0.17 for strangers.
    candidates : tuple of Candidate
        The most alike people, best first, whether or not the first was accepted.
    box : (x, y, width, height) or None
        Where the face is in the photo.
    problem : str or None
        ``"no face"`` or ``"blank"``, if there was nothing to compare.
    """

    name: str | None
    score: float = 0.0
    candidates: tuple[Candidate, ...] = ()
    box: tuple[int, int, int, int] | None = None
    problem: str | None = None

    def __bool__(self) -> bool:
        return self.name is not None


@dataclass(frozen=True)
class Verification:
    """Whether a face is the person it is said to be, with its score against that person."""

    accepted: bool
    score: float = 0.0
    problem: str | None = None

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo. True in an ``if`` when it was added.

    Attributes
    ----------
    name, source : str
    skipped : str or None
        ``"no face"``, ``"several faces"``, ``"blank"``, ``"already enrolled"``, or
        ``"unreadable: "`` and the cause.
    resembles : str or None
        Somebody else whom the photo was taken for. It is enrolled all the same.
    """

    name: str
    source: str
    skipped: str | None = None
    resembles: str | None = None

    def __bool__(self) -> bool:
        return self.skipped is None

    @property
    def is_failure(self) -> bool:
        """Whether the photo is not in the gallery, even from before."""
        return self.skipped not in (None, ALREADY_ENROLLED)


@dataclass(frozen=True)
class Calibration:
    """What a calibration measured. Each pair of counts is before it and after it.

    Attributes
    ----------
    false_accept_rate : float
        The rate aimed at.
    stranger_trials, false_accepts
        Faces tried with their own person left out of the gallery, and how many got a name.
    genuine_trials, true_accepts
        New photos of enrolled people, and how many got the right name.
    skipped : int
        Photos that did not show exactly one face.
    """

    false_accept_rate: float
    stranger_trials: int
    false_accepts: tuple[int, int]
    genuine_trials: int
    true_accepts: tuple[int, int]
    skipped: int
