"""Choosing a few faces to enrol from a clip of one person."""

import contextlib
import math
from dataclasses import replace

import numpy as np
from PIL import Image

from facecore._util.sampling import EvenSample
from facecore.faces import quality
from facecore.faces.face import Face
from facecore.gallery.enrolment import SEVERAL_FACES, Choice, main_faces
from facecore.gallery.session import Session
from facecore.images.decoding import as_bytes, describe, path_of
from facecore.matching.index import Index
from facecore.video.sources import Source, name_of, open_video

#: Frames are looked at this many seconds apart, for at most this long, and this many are kept.
_INTERVAL, LONGEST, _SAMPLE = 0.2, 600, 100
#: The most faces that are chosen, and the share of the best one's merit that each must have.
_CHOSEN, _MERIT = 4, 0.75
#: A face that scores this share of its score with itself against a chosen one adds nothing.
_ALIKE = 0.8
#: The share of the frames that may show somebody else, as a passer-by does.
_OTHERS = 0.1


def choose_faces(session: Session, source: Source) -> list[Face]:
    roster, name = session.roster(), name_of(describe(source))
    if not (rule := roster.rule).has_floor:
        raise ValueError(f"{session.path} has a network of its own; enrol photos, and calibrate it")
    choices = _sample(session, source, name)
    faces = [choice.face for choice in choices if choice.face]
    faces.sort(key=lambda face: (quality.is_clear(face), quality.merit(face)), reverse=True)
    crowded = sum(choice.problem == SEVERAL_FACES for choice in choices)
    if not faces and not crowded:
        raise ValueError(f"{name} shows no face")
    unclear = ValueError(f"{name} shows more than one person, so it is unclear who is meant")
    if crowded > _OTHERS * len(choices):
        raise unclear
    index = Index.empty(roster.index.method)
    observed = index.observe(faces, session.finder)
    index = index.added(range(len(faces)), index.templates_of(observed))
    scores = index.scores(observed, "exhaustive", len(faces))
    # Against the best face, since a chain of alike frames can lead from one person to another.
    is_other, is_clear = scores[0] < rule.lowest_floor, np.array([*map(quality.is_clear, faces)])
    if crowded + np.sum(is_other & is_clear) > _OTHERS * len(choices) or is_other.mean() > 0.5:
        raise unclear
    is_good = np.array(list(map(quality.merit, faces))) >= _MERIT * quality.merit(faces[0])
    is_good &= is_clear & (scores[0] >= rule.floor + rule.per_decade)
    chosen = [0]
    while len(chosen) < _CHOSEN:
        likeness = np.where(is_good, scores[chosen].max(axis=0) / scores.diagonal(), math.inf)
        if likeness.min() >= _ALIKE:
            break
        chosen.append(int(likeness.argmin()))
    return [replace(faces[number], source=path_of(source) and name) for number in chosen]


def _sample(session: Session, source: Source, name: str) -> list[Choice]:
    """The main face of frames all through the clip, less the frames that show nobody."""
    video, sample, due = (
        open_video(source, bgr=session.finder.bgr),
        EvenSample[Choice](_SAMPLE),
        0.0,
    )
    roster = session.roster()
    roster = replace(roster, settings=replace(roster.settings, cropped=False))
    with contextlib.closing(video.frames) as frames:
        for seconds, frame in frames:
            if seconds > LONGEST:
                raise ValueError(f"{name} is over the limit of {LONGEST} seconds for enrolling")
            if frame is not None and seconds >= due:
                image = Image.fromarray(as_bytes(frame, colour=True, bgr=video.bgr))
                (choice,), due = main_faces(session, roster, [image]), seconds + _INTERVAL
                if choice.face or choice.problem == SEVERAL_FACES:
                    sample.add(choice)
    return sample.items
