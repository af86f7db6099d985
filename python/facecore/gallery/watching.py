"""Who appears in a video, and when.

The tracker follows faces by position. Now and then, and whenever a track may have jumped to
another face, the face gets a *look*: it is compared with the gallery, and with the appearances
that are still open, to see which of them it continues. An appearance is named once, from the mean
score of its looks, so a stranger gains nothing by staying longer.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

from facecore._util.arrays import Array
from facecore.faces import search
from facecore.faces.face import box_of, cut_out
from facecore.faces.photo import Photo
from facecore.gallery.drawing import annotate
from facecore.gallery.results import Match, Sighting
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.images.decoding import Picture, as_bytes
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.index import Index, Observed
from facecore.video.following import Track, Tracker
from facecore.video.sources import Recording, Video

#: An appearance ends after this many seconds unseen.
GAP = 1.0
#: Seconds between looks: at first, and at most. The wait doubles each time.
_FIRST_WAIT, _LONGEST_WAIT = 0.15, 1.0
#: A suspect appearance that gets no name in fewer seconds than this was nobody new.
_BRIEF = 0.3
#: A face that another still overlaps after this many seconds gets a look all the same.
_CROWDED_WAIT = 0.5


@dataclass(eq=False)
class _Appearance:
    start: float
    end: float
    #: The templates of its first look and of its latest.
    templates: list[Array] = field(default_factory=list)
    looks: int = 0
    #: The sum over the looks of their lowest remembered score, and of each person's excess over
    #: that. So a person whom a look did not remember gets no less than their due.
    base: float = 0.0
    excess: Counter[str] = field(default_factory=Counter)
    next_look: float = 0.0
    #: The names that ended appearances were given while this one was in view.
    taken: set[str] = field(default_factory=set)
    #: Whether it began at a look that may only have caught a known face half hidden.
    is_suspect: bool = False

    def add(self, template: Array, ranked: list[tuple[str, float]], seconds: float) -> None:
        self.templates[1:] = [template]
        self.next_look = seconds + min(_FIRST_WAIT * 2 ** min(self.looks, 8), _LONGEST_WAIT)
        self.looks += 1
        self.base += ranked[-1][1] if ranked else 0.0
        self.excess.update({name: score - ranked[-1][1] for name, score in ranked})

    @property
    def is_brief(self) -> bool:
        return self.end - self.start < _BRIEF

    def overlaps(self, other: "_Appearance") -> bool:
        return self is not other and self.start <= other.end and other.start <= self.end


class _Watcher:
    def __init__(self, session: Session) -> None:
        self._session, self._tracker = session, Tracker(session.finder.detector)
        self._open: list[_Appearance] = []
        self._of: dict[Track, _Appearance] = {}
        self._born: dict[Track, float] = {}
        #: The tracks that have overlapped another since their last look.
        self._crowded: set[Track] = set()

    def see(self, photo: Photo, seconds: float) -> None:
        roster, tracks = self._session.roster(), self._tracker.update(photo, seconds)
        self._born = {track: self._born.get(track, seconds) for track in tracks}
        self._of = {track: self._of[track] for track in tracks if track in self._of}
        self._crowded = {
            t for t in tracks if t.is_crowded or (t in self._crowded and t.is_in_doubt)
        }
        looks = {}
        for track in (track for track in tracks if self._is_due(track, seconds)):
            at = search.confirm(self._session.finder.detector, photo, track.at)
            if at:
                looks[track] = roster.index.observe([cut_out(photo, at)], self._session.finder)
        for track, appearance in self._assign(roster, looks, seconds).items():
            look, track.is_in_doubt = looks[track], False
            appearance.add(
                roster.index.templates_of(look), roster.index.rank(look, PEOPLE_COMPARED), seconds
            )
        for appearance in self._of.values():
            appearance.end = seconds

    def ended(self, seconds: float) -> Iterator[Sighting]:
        """Close the appearances that have not been seen for long enough."""
        for appearance in [each for each in self._open if seconds - each.end > GAP + 1e-9]:
            match = self._verdict(appearance) if appearance.looks else None
            self._open.remove(appearance)
            if match is None or (not match and appearance.is_suspect and appearance.is_brief):
                continue
            self._of = {track: each for track, each in self._of.items() if each is not appearance}
            for other in filter(appearance.overlaps, self._open):
                other.taken.update([match.name] if match.name else [])
            yield Sighting(match.name, appearance.start, appearance.end, match.score)

    def matches(self, shape: tuple[int, int]) -> list[Match]:
        """The faces in the last frame, named by what is known so far."""
        return [
            replace(self._verdict(each), box=box_of(t.at, shape)) for t, each in self._of.items()
        ]

    def _is_due(self, track: Track, seconds: float) -> bool:
        appearance = self._of.get(track)
        due = appearance.next_look if appearance else self._born[track]
        if track.is_crowded:
            return seconds >= due + _CROWDED_WAIT or (appearance is None and not self._open)
        return track.is_in_doubt or seconds >= due

    def _assign(
        self, roster: Roster, looks: dict[Track, Observed], seconds: float
    ) -> dict[Track, _Appearance]:
        """Give each look the open appearance that it continues, or a new one."""
        before = {track: self._of.pop(track, None) for track in looks}
        free = [each for each in self._open if each not in self._of.values()] if looks else []
        index = Index.empty(roster.index.method)
        for appearance in free:
            for template in appearance.templates:
                index = index.added([appearance], template)
        options = []
        for track, look in looks.items():
            for appearance, score in index.rank(look, len(free), "exhaustive"):
                # Somebody who has been followed all the way need only not be plainly another.
                is_followed = appearance is before[track] and not track.is_in_doubt
                if score >= (roster.rule.lowest_floor if is_followed else roster.rule.floor):
                    options.append((score, track, appearance))
        for _, track, appearance in sorted(options, key=lambda option: -option[0]):
            if track not in self._of and appearance not in self._of.values():
                self._of[track] = appearance
        for track in (track for track in looks if track not in self._of):
            self._of[track] = _Appearance(seconds if before[track] else self._born[track], seconds)
            is_one_missing = any(each not in self._of.values() for each in free)
            self._of[track].is_suspect = is_one_missing or track in self._crowded
            self._open.append(self._of[track])
        return {track: self._of[track] for track in looks}

    def _verdict(self, appearance: _Appearance) -> Match:
        """Its name, unless a face that was in view with it has the better claim."""
        match = self._claim(appearance)
        rivals = map(self._claim, filter(appearance.overlaps, self._open))
        is_beaten = any(rival.name == match.name and rival.score > match.score for rival in rivals)
        return replace(match, name=None) if is_beaten or match.name in appearance.taken else match

    def _claim(self, appearance: _Appearance) -> Match:
        roster = self._session.roster()
        ranked = [
            (name, (appearance.base + excess) / appearance.looks)
            for name, excess in appearance.excess.most_common(PEOPLE_COMPARED)
            if name in roster.index.columns
        ]
        return roster.decide(ranked, self._session.rate(roster))


def watch(
    session: Session, video: Video, recording: Recording | None
) -> Generator[Sighting, None, None]:
    watcher = _Watcher(session)

    def take(seconds: float, frame: Picture) -> None:
        with Photo(frame, video.bgr) as photo:
            watcher.see(photo, seconds)
            if recording:
                drawn = annotate(photo.pixels(), watcher.matches(photo.shape))
                recording.write(as_bytes(drawn, colour=True), seconds)

    with contextlib.ExitStack() as stack:
        stack.callback(video.frames.close)
        if recording:
            stack.callback(recording.close)
        try:
            for seconds, frame in video.frames:
                yield from watcher.ended(seconds)
                take(seconds, frame)
        except (Exception, KeyboardInterrupt):
            yield from watcher.ended(math.inf)  # What was seen so far is not lost.
            raise
        yield from watcher.ended(math.inf)
