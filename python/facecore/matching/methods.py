"""The ways of matching: which cues each has, how it joins their scores, and its rule."""

from collections.abc import Callable
from dataclasses import dataclass

from facecore._util.arrays import Array
from facecore.matching.cues import Cue, ElasticCue, NetworkCue
from facecore.matching.decision import Rule

#: The elastic score's weight in the hybrid, and the value at which it adds nothing. With less
#: weight, hard light loses its rank-1; with more, snapshots lose their names.
_ELASTIC_WEIGHT, _ELASTIC_NEUTRAL = 0.4, 0.12


@dataclass(frozen=True)
class Method:
    #: In the order of searching: each cue's favourites get exact scores from the next.
    cues: tuple[Callable[[], Cue], ...]
    rule: Rule
    fuse: Callable[..., Array] = lambda scores: scores


def _fuse(network: Array, elastic: Array) -> Array:
    return network + _ELASTIC_WEIGHT * (elastic - _ELASTIC_NEUTRAL)


# The elastic floor is the lowest that keeps strangers to 2% on every set in docs/strangers.md. The
# network's leaves a margin for people unlike those of its training photos.
_ELASTIC = Rule(
    floor=0.225, lead=0.015, rival_level=0.11, per_decade=0.045, unrelated=0.13, most_loosening=0.04
)
_NETWORK = Rule(
    floor=0.0,
    lead=0.02,
    rival_level=-0.17,
    per_decade=0.07,
    unrelated=-0.13,
    most_loosening=0.07,
    doubt=0.03,
)
METHODS = {
    "elastic": Method((ElasticCue,), _ELASTIC),
    "hybrid": Method((NetworkCue, ElasticCue), _NETWORK, _fuse),
    "resnet": Method((NetworkCue,), _NETWORK),
}
#: Those that a gallery may use.
MATCHERS = ("hybrid", "elastic")


def default_method(cropped: bool) -> str:
    return "elastic" if cropped else "hybrid"
