"""Who arrives in a video, gets a name and leaves, as it happens."""

import contextlib
import itertools
import math
import statistics
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import TypedDict

from facecore._util.checks import check_number
from facecore._util.files import PathLike
from facecore.faces.face import box_of
from facecore.faces.liveness import threshold_of
from facecore.faces.photo import Photo
from facecore.gallery import drawing
from facecore.gallery.results import Event, Match, Sighting
from facecore.gallery.session import Session
from facecore.gallery.tracking import Tracker
from facecore.gallery.tracks import LONGEST_HIDDEN, TAKEN, UNDECIDED, Track
from facecore.images.decoding import Picture, as_bytes
from facecore.video.recording import Recording
from facecore.video.sources import Source, Video, open_video

ARRIVED, NAMED, LEFT = "arrived", "named", "left"
#: An appearance ends after this many seconds unseen, or this many frames if that is longer.
_GAP, _GAP_FRAMES = 1.0, 2


class Options(TypedDict, total=False):
    fps: float
    annotate: PathLike | None
    live: bool | float
    min_size: float
    min_duration: float


class _Watcher:
    def __init__(
        self, session: Session, live: bool | float, min_size: float, min_duration: float
    ) -> None:
        self._session, self._roster = session, session.roster()
        self._live = threshold_of(live)
        self._min_duration = check_number("min_duration", min_duration)
        min_size = check_number("min_size", min_size)
        self._tracker, self._ids = Tracker(session.finder, self._live, min_size), itertools.count(1)
        self._intervals, self._now, self._last_frame = deque[float](maxlen=3), 0.0, math.nan

    def run(self, video: Video, recording: Recording | None) -> Generator[Event, None, None]:
        self._intervals.extend([1 / video.fps] * 3)
        with contextlib.ExitStack() as stack:
            stack.callback(video.frames.close)
            if recording:
                stack.callback(recording.close)
            try:
                for self._now, frame in video.frames:
                    if frame is not None:
                        self._count_frame()
                    yield from self._end([t for t in self._tracker.tracks if self._is_over(t)])
                    if frame is not None:
                        yield from self._see(frame, video.bgr, recording)
            except (Exception, KeyboardInterrupt):
                yield from self._end(list(self._tracker.tracks))  # What was seen is not lost.
                raise
            yield from self._end(list(self._tracker.tracks))

    def _count_frame(self) -> None:
        self._intervals.extend([self._now - self._last_frame] * (self._now > self._last_frame))
        self._last_frame = self._now

    @property
    def _interval(self) -> float:
        """The usual time between frames, which one pause does not change."""
        return statistics.median(self._intervals)

    @property
    def _rate(self) -> float:
        return self._session.rate(self._roster)

    def _is_over(self, track: Track) -> bool:
        gap = max(_GAP, _GAP_FRAMES * self._interval) + 1e-6
        return self._now - track.seen > gap or self._now - track.end > gap + LONGEST_HIDDEN

    def _see(self, frame: Picture, bgr: bool, recording: Recording | None) -> list[Event]:
        self._session.require_same_kind(self._roster, roster := self._session.roster())
        self._roster, events = roster, list[Event]()
        with Photo(frame, bgr) as photo:
            informed = self._tracker.update(photo, self._now, roster, self._rate)
            for track in self._tracker.tracks:
                # Looks from the second on share half of the rate, in parts that sum to one.
                count = track.evidence.count
                is_tried = track in informed and count > 1 and not track.is_named
                early = is_tried and self._verdict(track, 0.5 / (count * (count - 1)))
                events += self._news(track, early or None, track.is_somebody(self._interval))
            if recording:
                shown = [track for track in self._tracker.tracks if track.is_in_view]
                boxes = [
                    replace(self._so_far(t), box=box_of(t.spot.at, photo.shape)) for t in shown
                ]
                recording.write(
                    as_bytes(drawing.annotate(photo.pixels(), boxes), colour=True), self._now
                )
        return events

    def _end(self, tracks: list[Track]) -> Iterator[Event]:
        for track in tracks:
            match = self._verdict(track)
            self._tracker.tracks.remove(track)
            events = list(self._news(track, match, track.is_somebody(self._interval)))
            for other in self._tracker.tracks if track.id else ():
                other.taken.update([match.name] if match.name and track.overlaps(other) else [])
            yield from events + ([self._event(LEFT, track, match)] if track.id else [])

    def _news(self, track: Track, match: Match | None, is_somebody: bool) -> Iterator[Event]:
        if match or is_somebody:
            track.parent = None
            if not track.id and self._is_long_enough(track):
                track.id = next(self._ids)
                yield self._event(ARRIVED, track, self._so_far(track))
        if track.id and match and not track.is_named:
            track.is_named = True
            yield self._event(NAMED, track, match)

    def _is_long_enough(self, track: Track) -> bool:
        return track.end - track.start >= self._min_duration

    def _so_far(self, track: Track) -> Match:
        match = self._verdict(track)
        return match if track.is_named or not match else replace(match, name=None, reason=UNDECIDED)

    def _verdict(self, track: Track, share: float = 0.5) -> Match:
        """Its name at a ``share`` of the rate, unless a face beside it has the better claim."""
        match = self._claim(track, share)
        others = filter(track.overlaps, self._tracker.tracks if match else ())
        rivals = (self._claim(other, 0.5) for other in others if self._is_long_enough(other))
        is_beaten = any(rival.name == match.name and rival.score > match.score for rival in rivals)
        is_taken = is_beaten or match.name in track.taken
        return replace(match, name=None, reason=TAKEN) if is_taken else match

    def _claim(self, track: Track, share: float) -> Match:
        match = track.claim(self._roster, share * self._rate)
        return track.if_live(match) if self._live else match

    def _event(self, kind: str, track: Track, match: Match) -> Event:
        # What could not be judged may have been a print, so a name does not cover that.
        start = track.judged_from if self._live and match else track.start
        known = match.name, start, track.end, match.score, track.id, track.best.face
        details = match.candidates, match.reason, match.liveness
        return Event(kind, self._now, Sighting(*known, *details))


def events(
    session: Session,
    source: Source,
    fps: float = 30,
    annotate: PathLike | None = None,
    live: bool | float = False,
    min_size: float = 0,
    min_duration: float = 0,
) -> Generator[Event, None, None]:
    """A bad argument is refused at once, rather than at the first event."""
    roster = session.roster()
    if not roster.rule.has_floor:
        raise ValueError(f"{session.path} has a network of its own; calibrate it before watching")
    roster.index.prepare(session.finder, False)
    watcher = _Watcher(session, live, min_size, min_duration)
    video = open_video(source, fps, session.finder.bgr)
    return watcher.run(video, None if annotate is None else Recording(annotate, video.fps))


def sightings(found: Generator[Event, None, None]) -> Generator[Sighting, None, None]:
    with contextlib.closing(found):
        yield from (event.sighting for event in found if event.kind == LEFT)
