"""Telling the enrolled from strangers.

Raw scores rise and fall with the light and the crop, but they do so for everybody at once. So the
best person's score is measured against those of the next few, in units of their spread. The
constants were fitted to the sets in docs/methods/elastic.md, for the worst of them.
"""

import math
from collections.abc import Sequence

#: The best person, and the rivals that the best is measured against.
PEOPLE_COMPARED = 8
MIN_TRIALS = 20

#: What strangers usually score, and how widely; they stand in for rivals that are missing.
_USUAL_SCORE, _USUAL_SPREAD = 0.17, 0.01
#: White noise scores less than this against any face, and recognisable faces score more.
_NOISE_SCORE = 0.15
#: The lead that 1% of strangers reach: with few rivals, and with four or more.
_LEAD_AMONG_FEW, _LEAD = 5.2, 4.1
#: Each further lead of this much is ten times rarer.
_PER_DECADE = 1.7


def margin(scores: Sequence[float], images: int, false_accept_rate: float) -> float:
    """By how much the best person clears the bar; zero or more is a match.

    ``scores`` are those of the most alike people, best first; the best has ``images`` enrolled.
    """
    best, *rivals = scores[:PEOPLE_COMPARED]
    if best < _NOISE_SCORE:
        return -math.inf
    level = (sum(rivals) + _USUAL_SCORE / 2) / (len(rivals) + 0.5)
    mean = sum(rivals) / max(len(rivals), 1)
    missing = PEOPLE_COMPARED - 1 - len(rivals)
    squares = sum((score - mean) ** 2 for score in rivals) + missing * _USUAL_SPREAD**2
    # A few rivals can lie close by luck; the higher they score, the wider they truly spread.
    spread = math.sqrt(squares / (PEOPLE_COMPARED - 1)) + 0.1 * max(level - 0.12, 0.03)
    # With nobody to compare, each of the person's images is another chance for a stranger.
    rate = false_accept_rate if rivals else false_accept_rate / images
    bar = (_LEAD if len(rivals) >= 4 else _LEAD_AMONG_FEW) + _PER_DECADE * math.log10(0.01 / rate)
    return (best - level) / spread - bar


def offset_for(stranger_margins: Sequence[float], false_accept_rate: float) -> float:
    """How far to raise the bar so that at most this share of such strangers clears it."""
    margins = sorted(stranger_margins, reverse=True)
    count = len(margins)
    allowed = int(false_accept_rate * count)
    # A rate too small for these trials to show is reached from the fifth highest margin.
    anchor = max(allowed, 4)
    beyond = _PER_DECADE * max(math.log10((anchor + 1) / count / false_accept_rate), 0)
    offset = max(margins[anchor] + beyond, margins[allowed] + 1e-6)
    if not math.isfinite(offset):
        raise ValueError("these photos are too unlike faces to calibrate on")
    # A few trials may raise the bar in full, but it takes many to lower it.
    return offset if offset > 0 else offset * count / (count + 100)
