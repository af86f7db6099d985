"""Which track each face in a frame belongs to.

A face is followed by its position for as long as it looks as it did. When it changes, and now and
then, it gets a *look*, which either continues a track or starts another.
"""

from typing import NamedTuple

from facecore.faces import quality, search
from facecore.faces.face import cut_out
from facecore.faces.finder import Finder
from facecore.faces.photo import Photo
from facecore.gallery.roster import Roster
from facecore.gallery.tracks import Look, Track
from facecore.matching.index import Index
from facecore.video.following import Follower, Spot, Thumbnail

#: Two frames show one person for certain if they score this many steps above the floor.
_CERTAIN_STEPS = 4
#: A track without a name is broken off only by a look that is named at this share of the rate.
#: Otherwise each lucky look would give a stranger a new try.
_BREAKING_SHARE = 0.01
#: A face whose mean byte is under this is unlit.
_UNLIT = 16


class _Seen(NamedTuple):
    look: Look
    spot: Spot
    #: The track that was followed here, if any.
    followed: Track | None


class Tracker:
    def __init__(self, finder: Finder, live: float | None, min_size: float) -> None:
        self._finder, self._follower = finder, Follower(finder.detector, min_size)
        self._live, self._min_size = live, min_size
        self.tracks: list[Track] = []

    def update(self, photo: Photo, seconds: float, roster: Roster, rate: float) -> list[Track]:
        """Take in a frame, and return the tracks that have new evidence."""
        looks = self._follow(photo, seconds, roster)
        owners, informed = self._assign(looks, roster, rate), []
        for number, seen in enumerate(looks):
            track = owners.get(number) or self._start(seen, seconds, list(owners.values()))
            track.stay(seen.spot, seconds)
            if track.parent and seen.look.thumbnail.light >= _UNLIT:
                ((_, score),) = _likeness(seen.look, [track.parent], roster)
                track.is_like_parent = score >= roster.rule.unrelated
            informed += [track] if track.add(seen.look, seconds) else []
        for track in list(self.tracks):
            if track.parent and track.parent.is_in_view:  # It was only that face, half seen.
                self.tracks.remove(track)
            elif track.parent not in self.tracks:
                track.parent = None
            elif track.is_in_view and track.is_like_parent:
                track.parent.seen = seconds
        return [track for track in informed if track in self.tracks]

    def _follow(self, photo: Photo, seconds: float, roster: Roster) -> list[_Seen]:
        """Move the tracks that need no look, and look at the other faces."""
        before = [track for track in self.tracks if track.is_in_view]
        moved, new = self._follower.find(photo, seconds, [track.spot for track in before])
        spots, looks = [*filter(None, moved), *new], []
        for track, spot in zip([*before, *[None] * len(new)], [*moved, *new], strict=True):
            is_same = bool(track and spot and track.latest.thumbnail.is_at(photo, spot.at.centre))
            if track and spot and is_same and seconds < track.next_look:
                track.stay(spot, seconds)
                continue
            if track:
                track.is_in_view = False
            if not spot or (not track and spot.at.width < self._min_size):
                continue
            if look := self._look(photo, roster, spot, bool(track), any(map(spot.overlaps, spots))):
                looks.append(_Seen(look, spot, track))
                if track and is_same:  # Should this look disagree, the change may be that old.
                    track.end = track.looked
        return looks

    def _look(
        self, photo: Photo, roster: Roster, spot: Spot, is_rough: bool, is_crowded: bool
    ) -> Look | None:
        detector = self._finder.detector
        at = search.look_again(detector, photo, *spot.at[:2]) if is_rough else spot.at
        if at is None:
            return None
        face = cut_out(photo, at, live=bool(self._live))
        # Where it is followed, or a still face could seem changed by half a pixel in every frame.
        thumbnail = Thumbnail.of(photo, at._replace(centre=spot.at.centre))
        return Look(
            face,
            roster.index.observe([face], self._finder),
            thumbnail,
            quality.is_clear(face) and not is_crowded and thumbnail.light >= _UNLIT,
            face.liveness.refusal(self._live) if self._live else None,
        )

    def _assign(self, looks: list[_Seen], roster: Roster, rate: float) -> dict[int, Track]:
        """The track that each look continues, if any. Most continue their own, which is quick."""
        owners: dict[int, Track] = {}
        for number, seen in enumerate(looks):
            own = seen.followed
            if own and not own.parent and _fits(seen, [own], roster, rate):
                owners[number] = own
        free = [t for t in self.tracks if not t.is_in_view and t not in owners.values()]
        options = [
            (not track.parent, score, number, track)
            for number, seen in enumerate(looks)
            if number not in owners
            for score, track in _fits(seen, free, roster, rate)
        ]
        for *_, number, track in sorted(options, key=lambda option: option[:2], reverse=True):
            if number not in owners and track not in owners.values():
                owners[number] = track
        return owners

    def _start(self, seen: _Seen, seconds: float, owners: list[Track]) -> Track:
        lost = [t for t in self.tracks if not t.is_in_view and t not in owners]
        near = (track for track in lost if track.spot.overlaps(seen.spot))
        parent = seen.followed if seen.followed in lost else next(near, None)
        if parent and not parent.id and (parent.parent or not parent.has_clear_look):
            self.tracks.remove(parent)  # It never was anybody.
            parent = parent.parent
        self.tracks.append(track := Track(seconds, seen.look, seen.look, seen.spot, parent=parent))
        return track


def _fits(
    seen: _Seen, tracks: list[Track], roster: Roster, rate: float
) -> list[tuple[float, Track]]:
    """The tracks that a look could continue, each with its score against their best look.

    Short of certainty, the gallery must say of the look what it says of the track. So a name does
    not pass to somebody who merely resembles the last frame.
    """
    rule, look, found = roster.rule, seen.look, []
    for track, score in _likeness(look, tracks, roster):
        if look.refusal and track.has_been_live:
            continue
        claim = track.claim(roster, rate).name
        name = roster.decide(look.ranked(roster), rate * (1 if claim else _BREAKING_SHARE)).name
        least = rule.lowest_floor if track is seen.followed else rule.floor
        is_certain = score >= rule.floor + _CERTAIN_STEPS * rule.per_decade
        if is_certain or (score >= least and name == claim):
            found.append((score, track))
    return found


def _likeness(look: Look, tracks: list[Track], roster: Roster) -> list[tuple[Track, float]]:
    index = Index.empty(roster.index.method)
    for track in tracks:
        index = index.added([track], index.templates_of(track.best.observed))
    return index.rank(look.observed, len(tracks), "exhaustive")
