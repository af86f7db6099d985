"""The ways of matching: which cues each has, how it joins their scores, and its rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from facecore._util.arrays import Array
from facecore._util.checks import check_choice
from facecore._util.files import PathLike
from facecore.matching.cues import Cue, ElasticCue, NetworkCue
from facecore.matching.decision import Rule
from facecore.networks.choice import choose, is_same
from facecore.networks.network import Network

#: The methods that a gallery may use. An estimator may also use a ``"network"`` alone.
MATCHERS = ("hybrid", "elastic")
# The floor is the lowest that keeps strangers to 2% on every set in docs/strangers.md.
_ELASTIC_RULE = Rule(
    floor=0.225, lead=0.015, rival_level=0.11, per_decade=0.045, unrelated=0.13, most_loosening=0.04
)


@dataclass(frozen=True)
class Method:
    name: str = "elastic"
    network: Network | None = None

    @classmethod
    def asked(cls, name: str | None, network: PathLike | None, cropped: bool) -> Self:
        """The method that a user's options mean. Crops are matched elastically unless they say."""
        check_choice("method", name, [*MATCHERS, None])
        if name == "elastic" or (name is None and network is None and cropped):
            return cls()
        return cls("hybrid", choose(network))

    @cached_property
    def rule(self) -> Rule:
        return Rule(**vars(self.network.thresholds)) if self.network else _ELASTIC_RULE

    def cues(self) -> tuple[Cue, ...]:
        """In the order of searching: each cue's favourites get exact scores from the next."""
        if self.network is None:
            return (ElasticCue(),)
        elastic = ElasticCue(only_confirms=self.network.joining.only_adds)
        return (NetworkCue.empty(self.network), elastic)[: 2 if self.name == "hybrid" else 1]

    def fuse(self, first: Array, elastic: Array | None = None) -> Array:
        if self.network is None or elastic is None:
            return first
        weight, neutral, only_adds = self.network.joining
        return first + weight * (
            np.maximum(elastic - neutral, 0) if only_adds else elastic - neutral
        )

    def is_same(self, other: Self) -> bool:
        """Whether the two make the same templates."""
        return self.name == other.name and is_same(self.network, other.network)
