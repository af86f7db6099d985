"""Telling the enrolled from strangers.

The best person gets the name only if their score reaches a floor and leads the next person's.
The floor holds in every gallery, so a stranger gains nothing by sharing a look with one odd
photo. It rises wherever a stranger has more chances: among more people, against more photos of
one person, and when the rivals score high too.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from facecore._util.checks import check_number
from facecore.networks.network import Thresholds

UNLIKE, AMBIGUOUS, UNCALIBRATED = "unlike", "ambiguous", "uncalibrated"
#: The share of strangers that the floors are set for.
DEFAULT_RATE = 0.01
#: The best person, and the rivals whom a decision looks at.
PEOPLE_COMPARED = 5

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
FEWEST_PEOPLE = 5

#: The thresholds that are scores, and those that are differences between scores.
_LEVELS = "floor", "rival_level", "unrelated"
_DIFFERENCES = "lead", "per_decade", "most_loosening", "few", "doubt"


def check_rate(rate: float) -> float:
    return check_number("false_accept_rate", rate, 1e-9, 0.5)


class Rule(Thresholds):
    """A method's thresholds, applied."""

    @property
    def lowest_floor(self) -> float:
        """No rate lowers the floor past this, where one stranger in ten would get a name."""
        return self.floor - self.per_decade

    def floor_for(self, rate: float, people: int, photos: int) -> float:
        """The floor for one of ``people``, who has ``photos`` enrolled."""
        chances = (
            max(people / self.people, 1) ** (1 - _RIVAL_SHARE) * max(photos, 1) ** _PHOTO_POWER
        )
        floor = self.floor + self.few * (people < PEOPLE_COMPARED)
        return floor + self.per_decade * math.log10(chances * DEFAULT_RATE / rate)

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
        if not self.has_floor:
            return UNCALIBRATED
        floor = max(floor + offset, self.lowest_floor)
        if scores[0] < floor:
            return UNLIKE
        is_close = len(scores) > 1 and scores[0] - scores[1] < self.lead
        return AMBIGUOUS if is_close or self.margin(scores, floor, people) < 0 else None

    def distance(self, scores: Sequence[float], floor: float, people: int) -> float:
        """How far the best person is from the floor, in deciding whether to look again."""
        return abs(self.margin(scores, floor, people) if self.doubts_rivals else scores[0] - floor)

    def rescaled(self, middle: float, ratio: float) -> Self:
        """The same rule for scores that are ``middle`` plus ``ratio`` times these."""
        levels = {name: middle + ratio * vars(self)[name] for name in _LEVELS}
        return replace(self, **levels, **{name: ratio * vars(self)[name] for name in _DIFFERENCES})

    def offset_for(self, margins_by_person: Collection[Sequence[float]], rate: float) -> float:
        """How far calibration moves the floor, given strangers' margins."""
        offset, allowed = self._measured_offset(margins_by_person, rate)
        people = len(margins_by_person)
        # A few trials may raise the floor, but only those enough to show the rate may lower it.
        if offset >= 0 or allowed < 1 or people < FEWEST_PEOPLE:
            return max(offset, 0.0)
        return max(offset * people / (people + FEWEST_PEOPLE), -self.most_loosening)

    def _measured_offset(
        self, margins_by_person: Collection[Sequence[float]], rate: float
    ) -> tuple[float, float]:
        """The move after which ``rate`` of such strangers clear the floor; and how many that is."""
        margins = np.concatenate(list(margins_by_person))
        counts = np.array([len(each) for each in margins_by_person])
        weights = np.repeat(np.minimum(counts, _PHOTOS_COUNTED) / counts, counts)
        order = np.argsort(-margins)
        margins, passing = margins[order], np.cumsum(weights[order])
        allowed = rate * passing[-1]
        measured, anchor = np.searchsorted(passing, [allowed, max(allowed, _ANCHOR)], "right")
        beyond = self.per_decade * math.log10(max(_ANCHOR / allowed, 1))
        offset = max(margins[measured] + 1e-6, margins[min(anchor, len(margins) - 1)] + beyond)
        return float(offset), float(allowed)
