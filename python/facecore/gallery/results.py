"""What a gallery answers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from facecore.faces.face import Face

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
        The best candidate's; higher is more alike.
    candidates : tuple of Candidate
        The most alike people, best first, whether or not the first was accepted.
    box : (x, y, width, height) or None
        Where the face is, in the photo's own pixels.
    problem : str or None
        ``"no face"`` or ``"blank"``, if there was nothing to compare.
    reason : str or None
        Why a face got no name: ``"unlike"`` anybody, ``"ambiguous"`` between two people,
        ``"empty"`` if nobody is enrolled, or ``"uncalibrated"`` with a network of your own.
        With ``live``, also ``"not live"``, or a reason that starts with ``"liveness needs"``.
    liveness : float or None
        From 0 to 1, if it was asked for and could be judged.
    """

    name: str | None
    score: float = 0.0
    candidates: tuple[Candidate, ...] = ()
    box: tuple[int, int, int, int] | None = None
    problem: str | None = None
    reason: str | None = None
    liveness: float | None = None

    def __bool__(self) -> bool:
        return self.name is not None

    def to_dict(self) -> dict[str, Any]:
        """The fields, as JSON can hold them."""
        return vars(self) | {"candidates": [each._asdict() for each in self.candidates]}


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo. True in an ``if`` when it was added.

    Attributes
    ----------
    name, source : str
    skipped : str or None
        ``"no face"``, ``"several faces"``, ``"eyes hidden"``, ``"blank"``,
        ``"already enrolled"``, ``"unreadable: "`` and the cause, or why the face cannot have the
        name that its folder, file or roster gave it.
    resembles : str or None
        Somebody else whom the photo was taken for. It is enrolled all the same.
    bystanders : int
        How many much smaller faces were passed over.
    advice : tuple of str
        What is wrong with the face, and what to retake. It is enrolled all the same.
    id : int or None
        The photo's id, if it is in the gallery.
    """

    name: str
    source: str
    skipped: str | None = None
    resembles: str | None = None
    bystanders: int = 0
    advice: tuple[str, ...] = ()
    id: int | None = None

    def __bool__(self) -> bool:
        return self.skipped is None

    @property
    def is_failure(self) -> bool:
        """Whether the photo is not in the gallery, even from before."""
        return self.skipped not in (None, ALREADY_ENROLLED)

    @property
    def warnings(self) -> list[str]:
        """A sentence for each thing about an enrolled photo that its owner should know."""
        found = [f"{self.source}: {advice}" for advice in self.advice]
        if self.bystanders:
            found.append(
                f"{self.source}: took the main face, and left {self.bystanders} bystander(s)"
            )
        if self.resembles:
            found.append(
                f"{self.source} is enrolled as {self.name!r} but matches {self.resembles!r}"
            )
        return found


@dataclass(frozen=True)
class PhotoRecord:
    """One enrolled photo.

    Attributes
    ----------
    id : int
        What ``Gallery.remove_photo`` takes.
    name : str
    source : str or None
        The path that it was enrolled from, if any.
    enrolled : datetime or None
        When, in UTC. Galleries of format 1 did not record it.
    """

    id: int
    name: str
    source: str | None
    enrolled: datetime | None


@dataclass(frozen=True)
class Finding:
    """A likely mistake in a gallery.

    Attributes
    ----------
    kind : str
        ``"same face"`` for two names on one face, or ``"odd photo"`` for a photo that is unlike
        the rest of its person's.
    name : str
    photo : int
        The id of the photo that shows it.
    other : str or None
        The other person whom the photo matches, if any.
    score : float
        Against that person or, for an odd photo, against the rest of its own.
    """

    kind: str
    name: str
    photo: int
    other: str | None
    score: float


@dataclass(frozen=True)
class Sighting:
    """One appearance of a face in a video. True in an ``if`` when it is somebody enrolled.

    Attributes
    ----------
    name : str or None
        None for a stranger.
    start, end : float
        The times of the first and last frames that show it, in seconds.
    score : float
        The best candidate's mean score.
    id : int
        The same in every event of this sighting. It counts from 1 in each video.
    face : Face
        Its best face, which can be enrolled.
    candidates, reason, liveness
        As for ``Match``. The reason may also be ``"taken"``, if a face that was in view with this
        one has the better claim to the name, or ``"undecided"`` before the face has left.
    """

    name: str | None
    start: float
    end: float
    score: float
    id: int = 0
    face: Face | None = field(default=None, repr=False, compare=False)
    candidates: tuple[Candidate, ...] = ()
    reason: str | None = None
    liveness: float | None = None

    def __bool__(self) -> bool:
        return self.name is not None

    def to_dict(self) -> dict[str, Any]:
        """The fields but the face, as JSON can hold them."""
        fields = {name: value for name, value in vars(self).items() if name != "face"}
        return fields | {"candidates": [each._asdict() for each in self.candidates]}


@dataclass(frozen=True)
class Event:
    """Something that has just happened in a video.

    Attributes
    ----------
    kind : str
        ``"arrived"``, ``"named"`` or ``"left"``.
    seconds : float
        The video's time at which it became known.
    sighting : Sighting
        As far as it is known. That of ``"left"`` is final, and may withdraw a name.
    """

    kind: str
    seconds: float
    sighting: Sighting


@dataclass(frozen=True)
class Presence:
    """Whether an enrolled person was seen. True in an ``if`` when they were.

    Attributes
    ----------
    name : str
    first, last : (str, float or None) or None
        The source that shows them first and last, with the time in seconds if it is a video.
    seconds : float
        How long they were in view, in videos.
    """

    name: str
    first: tuple[str, float | None] | None = None
    last: tuple[str, float | None] | None = None
    seconds: float = 0.0

    def __bool__(self) -> bool:
        return self.first is not None


@dataclass(frozen=True)
class Attendance:
    """Who was seen in some photos and videos.

    Attributes
    ----------
    people : tuple of Presence
        Everybody enrolled, by name.
    strangers : int
        Faces in photos and sightings in videos that got no name. One person may make several.
    errors : tuple of str
        What could not be read. People who are shown only there count as absent.
    """

    people: tuple[Presence, ...]
    strangers: int
    errors: tuple[str, ...] = ()

    @property
    def warnings(self) -> list[str]:
        return list(self.errors)


@dataclass(frozen=True)
class Calibration:
    """What a calibration measured. Each pair of counts is before it and after it.

    Attributes
    ----------
    false_accept_rate : float
        The rate aimed at.
    stranger_trials : int
        Distinct photos that were tried with their own person left out of the gallery.
    false_accepts : (int, int)
        How many of those got a name.
    genuine_trials : int
        New photos of enrolled people.
    true_accepts : (int, int)
        How many of those got the right name.
    skipped : int
        Photos that showed no one main face.
    people : int
        How many people the strangers' photos showed.
    matched : tuple of (str, str)
        Each visitor's photo that gets a name, before or after, and whose. They count as strangers.
    """

    false_accept_rate: float
    stranger_trials: int
    false_accepts: tuple[int, int]
    genuine_trials: int
    true_accepts: tuple[int, int]
    skipped: int
    people: int
    matched: tuple[tuple[str, str], ...] = ()

    @property
    def warnings(self) -> list[str]:
        """A sentence for each visitor who was taken for somebody enrolled."""
        advice = "if it does show them, take it out and calibrate again"
        return [f"{photo} matches {name!r}; {advice}" for photo, name in self.matched]


@dataclass(frozen=True)
class Upgrade:
    """What moving a gallery to another network did.

    Attributes
    ----------
    photos : int
        How many were moved, which is all of them.
    hidden_eyes : tuple of PhotoRecord
        Those in dark glasses. Strangers in the same glasses may match them, so erase them.
    grey : tuple of str
        The people of whom only grey crops were stored. Enrol their photos again.
    """

    photos: int
    hidden_eyes: tuple[PhotoRecord, ...]
    grey: tuple[str, ...]

    @property
    def warnings(self) -> list[str]:
        """A sentence for each thing that the gallery's owner should now do."""
        found = [
            f"photo {each.id} of {each.name!r} has hidden eyes, as strangers may; remove it"
            for each in self.hidden_eyes
        ]
        if self.grey:
            names = ", ".join(map(repr, self.grey))
            found.append(f"only grey crops were stored, which name fewer; enrol again: {names}")
        return found
