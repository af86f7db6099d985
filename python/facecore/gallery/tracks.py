"""One appearance of a face in a video: where it is, the looks that it has had, and who it is."""

from collections import Counter
from dataclasses import dataclass, field, replace

from facecore._util.sampling import EvenSample
from facecore.faces import quality
from facecore.faces.face import Face
from facecore.gallery.results import Match
from facecore.gallery.roster import Roster
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.index import Observed
from facecore.video.following import Spot, Thumbnail

TAKEN, UNDECIDED, FEW_LOOKS = "taken", "undecided", "liveness needs more frames"
#: Seconds between the looks that count as evidence. The last one repeats.
_WAITS = 0.12, 0.12, 0.25, 0.5, 0.9
#: How many of them are kept.
_SAMPLE = 16
#: The first so many looks that can be judged must all be live. Later ones cannot make up for them.
_LIVE_LOOKS = 3
#: A face replaces the best one only if it is this much better, so the best cannot drift.
_BETTER = 1.2
#: A face that has taken another's place is somebody new after this many seconds, if most of its
#: looks are clear; and after that many, whatever they are.
_BRIEF, LONGEST_HIDDEN = 0.3, 5.0


@dataclass(eq=False)
class Look:
    """A face in one frame, compared with the gallery."""

    face: Face
    observed: Observed
    thumbnail: Thumbnail
    #: Whether it is lit, whole and frontal enough to say that it is *not* somebody.
    is_clear: bool
    #: Why it does not count as live, if that was asked.
    refusal: str | None
    _ranked: tuple[Roster, list[tuple[str, float]]] | None = None

    def ranked(self, roster: Roster) -> list[tuple[str, float]]:
        """The most alike people, under the names that they have now."""
        if self._ranked is None or self._ranked[0] is not roster:
            self._ranked = roster, roster.index.rank(self.observed, PEOPLE_COMPARED)
        return self._ranked[1]

    @property
    def merit(self) -> float:
        return quality.merit(self.face) * (1 + self.is_clear)


@dataclass(eq=False)
class Track:
    start: float
    #: Later looks are compared with the best one.
    best: Look
    latest: Look
    #: Where the face was last, and whether that was in the last frame.
    spot: Spot
    is_in_view: bool = True
    #: The last frame known to show this person, the last look, and the last frame that may.
    end: float = 0.0
    looked: float = 0.0
    seen: float = 0.0
    next_look: float = 0.0
    evidence: EvenSample[Look] = field(default_factory=lambda: EvenSample(_SAMPLE))
    judged: list[Look] = field(default_factory=list)
    judged_from: float = 0.0
    #: The track whose place it took. Until it has arrived, it may only be that face half seen.
    parent: "Track | None" = None
    is_like_parent: bool = True
    #: It gets an id once it has arrived, and may get a name before it has left.
    id: int = 0
    is_named: bool = False
    #: The names that went to others while they were in view with this one.
    taken: set[str] = field(default_factory=set)

    def stay(self, spot: Spot, seconds: float) -> None:
        self.spot, self.is_in_view, self.end, self.seen = spot, True, seconds, seconds

    def add(self, look: Look, seconds: float) -> bool:
        """Whether it counts as evidence. Looks that come early, as during a change, do not."""
        self.latest, self.looked = look, seconds
        if seconds < self.next_look:
            return False
        self.next_look = seconds + _WAITS[min(self.evidence.count, len(_WAITS) - 1)]
        self.evidence.add(look)
        if look.merit > _BETTER * self.best.merit:
            self.best = look
        if look.face.liveness.score is not None and len(self.judged) < _LIVE_LOOKS:
            self.judged_from = self.judged_from if self.judged else seconds
            self.judged.append(look)
        return True

    def claim(self, roster: Roster, rate: float) -> Match:
        """Who its looks say that it is, by their mean scores."""
        totals, base = Counter[str](), 0.0
        for ranked in filter(None, (look.ranked(roster) for look in self.evidence.items)):
            # Whoever a look did not rank scored no more than the last one whom it did.
            base += ranked[-1][1]
            totals.update({name: score - ranked[-1][1] for name, score in ranked})
        count, best = len(self.evidence.items), totals.most_common(PEOPLE_COMPARED)
        return roster.decide([(n, (base + total) / count) for n, total in best], rate, len(best))

    def if_live(self, match: Match) -> Match:
        scores = [look.face.liveness.score or 0.0 for look in self.judged]
        refusal = next(filter(None, (look.refusal for look in self.judged)), None)
        if not refusal and len(self.judged) < _LIVE_LOOKS:
            refusal = self.latest.refusal or FEW_LOOKS
        match = replace(match, liveness=min(scores, default=None))
        return replace(match, name=None, reason=refusal) if refusal else match

    @property
    def has_been_live(self) -> bool:
        return len(self.judged) == _LIVE_LOOKS and not any(look.refusal for look in self.judged)

    @property
    def has_clear_look(self) -> bool:
        return any(look.is_clear for look in self.evidence.items)

    def is_somebody(self, interval: float) -> bool:
        """Whether it is worth reporting without a name, with frames ``interval`` seconds apart."""
        seconds, looks = self.end - self.start + interval, self.evidence.items
        if self.parent is None:
            return self.has_clear_look or seconds >= _BRIEF
        is_clear = 2 * sum(look.is_clear for look in looks) > len(looks)
        return seconds >= (_BRIEF if is_clear else LONGEST_HIDDEN)

    def overlaps(self, other: "Track") -> bool:
        return self is not other and self.start <= other.end and other.start <= self.end
