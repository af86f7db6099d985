"""Following faces from frame to frame, by where they are and not by who they are."""

import math
from dataclasses import dataclass

import numpy as np

from facecore._util.arrays import Array
from facecore.faces import search
from facecore.faces.detector import Detection, Detector
from facecore.faces.geometry import Frame
from facecore.faces.photo import Photo
from facecore.video.sources import opencv

#: Every frame is searched for large faces. Small ones are looked for this often, in seconds,
#: in a copy with at most this many pixels on its longer side.
_SCAN_INTERVAL, _SCAN_SIDE = 0.2, 960
#: The confidence at which a face that is already known is still there.
_STILL_THERE = 0.7
#: A face whose thumbnail correlates less than this with the last frame's may be another face.
_UNCHANGED = 0.955
#: A thumbnail's side in pixels, and how many more on each side it is looked for in.
_THUMBNAIL, _SLACK = 24, 4
#: Faces whose centres are nearer than this many widths hide each other.
_OVERLAP = 1.0


@dataclass(eq=False)
class Track:
    """One face, for as long as it is found in every frame."""

    at: Detection
    thumbnail: Array
    motion: complex = 0j
    #: Set when this may have become another face, for whoever identifies it to clear.
    is_in_doubt: bool = True
    is_crowded: bool = False


class Tracker:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._tracks: list[Track] = []
        self._scanned = -math.inf

    def update(self, photo: Photo, seconds: float) -> list[Track]:
        """The tracks that are in this frame, old and new."""
        first = search.steps(photo.shape)[0]
        seen = list(search.candidates(self._detector, photo, first))
        kept: list[Track] = []
        for track in self._tracks:
            at = self._follow(track, photo, seen)
            if at and not any(at.is_at(other.at) for other in kept):
                _move(track, at, photo)
                kept.append(track)
        finest = max(max(photo.shape) / _SCAN_SIDE, 1)
        if seconds - self._scanned >= _SCAN_INTERVAL and finest < first:
            seen += search.candidates(self._detector, photo, finest)
            self._scanned = seconds
        new = search.new_faces(self._detector, photo, seen, [track.at for track in kept])
        self._tracks = kept + [Track(at, _thumbnail(photo, at)) for at in new]
        for track in self._tracks:
            track.is_crowded = any(_overlap(track, other) for other in self._tracks)
            track.is_in_doubt |= track.is_crowded
        return self._tracks

    def _follow(self, track: Track, photo: Photo, seen: list[Detection]) -> Detection | None:
        expected = track.at._replace(centre=track.at.centre + track.motion)
        near = [at for at in seen if at.is_at(expected) and at.confidence >= _STILL_THERE]
        if near:
            at = min(near, key=lambda at: abs(at.centre - expected.centre))
            return at._replace(across=expected.across * at.width / expected.width)
        found = search.look_again(self._detector, photo, expected.centre, expected.across)
        return found if found and found.confidence >= _STILL_THERE else None


def _move(track: Track, at: Detection, photo: Photo) -> None:
    # Looked for at its old size and nearby, since the detector's boxes jitter.
    window = _thumbnail(photo, at._replace(across=track.at.across), _SLACK)
    likeness = opencv().matchTemplate(window, track.thumbnail, opencv().TM_CCOEFF_NORMED).max()
    track.is_in_doubt |= bool(likeness < _UNCHANGED)
    track.motion = (track.motion + at.centre - track.at.centre) / 2
    track.at, track.thumbnail = at, _thumbnail(photo, at)


def _thumbnail(photo: Photo, at: Detection, slack: int = 0) -> Array:
    shape = (_THUMBNAIL + 2 * slack,) * 2
    view = photo.view(Frame.around(at.centre, at.across / _THUMBNAIL, shape), shape)
    return np.asarray(opencv().blur(opencv().cvtColor(view, opencv().COLOR_RGB2GRAY), (2, 2)))


def _overlap(track: Track, other: Track) -> bool:
    reach = _OVERLAP * (track.at.width + other.at.width) / 2
    return track is not other and abs(track.at.centre - other.at.centre) < reach
