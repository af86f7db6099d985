"""What the rest of the package needs of a network that tells faces apart."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from facecore._util.arrays import Array


class Alignment(NamedTuple):
    """The square that a network sees."""

    side: int
    #: Where the eyes, the tip of the nose and the corners of the mouth belong, as x + iy.
    points: Array
    #: The rows and columns of the face itself, by which its shadows are judged.
    face: tuple[slice, slice]


#: The alignment that most published networks share.
COMMON_ALIGNMENT = Alignment(
    112,
    np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299])
    + 1j * np.array([51.6963, 51.5014, 71.7366, 92.3655, 92.2041]),
    np.s_[45:100, 30:82],
)


@dataclass(frozen=True)
class Thresholds:
    """The constants of a rule, in the units of its score. docs/strangers.md has their figures."""

    #: What the best person must score at the default rate, and lead the next by.
    floor: float
    lead: float
    #: The mean score of the rivals, above which the floor rises.
    rival_level: float
    #: How much higher a score is that a tenth as many strangers reach.
    per_decade: float
    #: Nine in ten pairs of strangers score less than this.
    unrelated: float
    #: The most that calibration may lower the floor: look-alikes that it never saw must still fail.
    most_loosening: float
    #: The floor was set on galleries of up to this many people, and rises in larger ones.
    people: int = 50
    #: It is this much higher among too few people for rivals to show that they are all alike.
    few: float = 0.0
    #: A face within this of the floor gets a thorough look before it is decided; and whether that
    #: is the floor as its rivals have raised it.
    doubt: float = 0.0
    doubts_rivals: bool = False

    @property
    def has_floor(self) -> bool:
        return math.isfinite(self.floor)


class Joining(NamedTuple):
    """A hybrid score is the network's, plus ``weight`` times the elastic score less ``neutral``."""

    weight: float
    neutral: float
    #: Whether an elastic score under ``neutral`` is ignored, rather than held against a person.
    only_adds: bool


class NameLimits(NamedTuple):
    """The network's own scores at which a name is plainly wrong."""

    #: A photo's best match among its person's others, and the mean between two groups of them.
    other_person: float
    two_people: float
    #: The mean between two names that are one person; and the same with one photo of each.
    one_person: float
    one_person_once: float


@dataclass(frozen=True)
class Network(ABC):
    """A network by its weights. It loads at its first use, and threads may share one."""

    id: ClassVar[str]
    alignment: ClassVar[Alignment] = COMMON_ALIGNMENT
    thresholds: ClassVar[Thresholds]
    joining: ClassVar[Joining]
    name_limits: ClassVar[NameLimits | None] = None

    #: The hash of the weights, which is empty where an older release did not record it.
    sha256: str
    #: Where they are, if not in the published file.
    file: str | None = None
    length: int = 128

    @property
    def name(self) -> str:
        """What a user gives as ``network`` to get this one."""
        return self.id

    @property
    def path(self) -> Path | None:
        return None if self.file is None else Path(self.file).expanduser()

    @abstractmethod
    def load(self) -> object:
        """Read the weights now, or fail."""

    @abstractmethod
    def run(self, planes: Array) -> Array:
        """The raw outputs ``(n, length)`` for RGB planes ``(n, 3, side, side)`` of 0 to 255."""

    def vector(self, output: Array) -> Array:
        """What is compared, from a raw output or the mean of some."""
        return unit(output)

    def typical_distance(self, vector: Array) -> float:
        """How far strangers tend to lie from a vector, for a score that needs to know."""
        return 0.0

    def score(self, distances: Array, typical: Array, probes_typical: float) -> Array:
        """Scores from the distances between vectors. For unit vectors, their cosines."""
        return np.asarray(1 - distances * distances / 2)


def unit(vector: Array) -> Array:
    return np.asarray(vector / (math.sqrt(vector @ vector) or 1.0))
