"""Telling the enrolled from strangers.

The best person gets the name only if their score reaches a floor and leads the next person's.
The floor holds in every gallery, so a stranger gains nothing by sharing a look with one odd
photo. It rises wherever a stranger has more chances: among more people, against more photos of
one person, and when the rivals score high too.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from facecore._util.checks import check_number

UNLIKE, AMBIGUOUS = "unlike", "ambiguous"
#: The share of strangers that the floors are set for.
DEFAULT_RATE = 0.01
#: The best person, and the rivals whom a decision looks at.
PEOPLE_COMPARED = 5

#: The floors were set on galleries of up to this many people.
_PEOPLE = 50
#: The floor rises by this share of the rivals' excess over their usual level. As rivals score
#: higher among more people, that is also this share of what a larger gallery needs.
_RIVAL_SHARE = 0.5
#: The usual level is that among this many people. Among a tenth as many, rivals score lower by
#: this many times the rule's `per_decade`.
_LEVEL_PEOPLE, _LEVEL_PER_DECADE = 20, 1.4
#: One person's photos are alike, so ten of them give a stranger ten to this power chances.
_PHOTO_POWER = 0.65

#: Calibration counts this many photos of one person at most, since the rest repeat them.
_PHOTOS_COUNTED = 10
#: The highest trials that it leans on; a rate rarer than those is extrapolated.
_ANCHOR = 5
#: It takes this many people to loosen at all, and with as many it loosens by half.
_FEWEST_PEOPLE = 5


def check_rate(rate: float) -> float:
    return check_number("false_accept_rate", rate, 1e-9, 0.5)


@dataclass(frozen=True)
class Rule:
    """One method's constants, in the units of its score. docs/strangers.md has their figures."""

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
    #: A face that scores within this of the floor gets a thorough look before it is decided.
    doubt: float = 0.0

    @property
    def lowest_floor(self) -> float:
        """No rate lowers the floor past this, where one stranger in ten would get a name."""
        return self.floor - self.per_decade

    def floor_for(self, rate: float, people: int, photos: int) -> float:
        """The floor for one of ``people``, who has ``photos`` enrolled."""
        chances = max(people / _PEOPLE, 1) ** (1 - _RIVAL_SHARE) * max(photos, 1) ** _PHOTO_POWER
        return self.floor + self.per_decade * math.log10(chances * DEFAULT_RATE / rate)

    def margin(self, scores: Sequence[float], floor: float, people: int) -> float:
        """By how much the first of the best people's scores clears the floor."""
        best, *rivals = scores[:PEOPLE_COMPARED]
        fewer = math.log10(_LEVEL_PEOPLE / min(max(people, PEOPLE_COMPARED), _LEVEL_PEOPLE))
        usual = self.rival_level - _LEVEL_PER_DECADE * self.per_decade * fewer
        excess = sum(rivals) / len(rivals) - usual if len(rivals) > 1 else 0.0
        return best - floor - _RIVAL_SHARE * max(excess, 0)

    def refusal(
        self, scores: Sequence[float], floor: float, people: int, offset: float = 0.0
    ) -> str | None:
        """Why the best person does not get the name, or None if they do."""
        floor = max(floor + offset, self.lowest_floor)
        if scores[0] < floor:
            return UNLIKE
        is_close = len(scores) > 1 and scores[0] - scores[1] < self.lead
        return AMBIGUOUS if is_close or self.margin(scores, floor, people) < 0 else None

    def offset_for(self, margins_by_person: Collection[Sequence[float]], rate: float) -> float:
        """How far to move the floor so that at most ``rate`` of such strangers clear it."""
        margins = np.concatenate(list(margins_by_person))
        counts = np.array([len(each) for each in margins_by_person])
        weights = np.repeat(np.minimum(counts, _PHOTOS_COUNTED) / counts, counts)
        order = np.argsort(-margins)
        margins, passing = margins[order], np.cumsum(weights[order])
        allowed = rate * passing[-1]
        measured, anchor = np.searchsorted(passing, [allowed, max(allowed, _ANCHOR)], "right")
        beyond = self.per_decade * math.log10(max(_ANCHOR / allowed, 1))
        offset = max(margins[measured] + 1e-6, margins[min(anchor, len(margins) - 1)] + beyond)
        # A few trials may raise the floor, but only those enough to show the rate may lower it.
        if offset >= 0 or allowed < 1 or len(counts) < _FEWEST_PEOPLE:
            return max(float(offset), 0.0)
        return max(
            float(offset) * len(counts) / (len(counts) + _FEWEST_PEOPLE), -self.most_loosening
        )
