"""Identifying, verifying and explaining, each against the roster of one moment."""

import warnings
from dataclasses import replace

from facecore.faces.face import Face
from facecore.faces.finder import EVERY, LARGEST, AnyPhoto
from facecore.gallery.results import Match
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session, crops_of
from facecore.gallery.store import Store, StoredFace
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.matching.explanation import Explanation, explain
from facecore.matching.index import Observed, one_of
from facecore.matching.methods import METHODS
from facecore.matching.pairs import Verification


def warn_if_empty(session: Session, roster: Roster, level: int) -> None:
    if not len(roster.index):
        warnings.warn(
            f"nobody is enrolled in {session.path}; is that the right path?", stacklevel=level
        )


def identify(session: Session, photo: AnyPhoto, top: int, every: bool) -> list[Match]:
    """A match for the largest face or for every one; or one match that says why there is none."""
    roster = session.roster()
    warn_if_empty(session, roster, 4)
    found = session.finder.find(photo, EVERY if every else LARGEST, roster.settings.cropped)
    faces = found.faces if every else found.faces[:1]
    if not faces:
        return [Match(None, problem=found.problem)]
    if not len(roster.index):
        return [replace(roster.decide([], 1), box=face.box) for face in faces]
    observed = roster.index.observe(faces, session.finder)
    return [_match(session, roster, f, one_of(observed, n), top)[0] for n, f in enumerate(faces)]


def verify(session: Session, name: str, photo: AnyPhoto) -> Verification:
    roster = session.roster()
    name = session.enrolled(roster, name)
    found = session.finder.find(photo, LARGEST, roster.settings.cropped)
    if not found.faces:
        return Verification(False, problem=found.problem)
    observed = roster.index.observe(found.faces[:1], session.finder)
    match, observed = _match(session, roster, found.faces[0], observed, 1)
    return Verification(match.name == name, _exact_scores(roster, name, observed)[0])


def explain_match(session: Session, name: str, photo: AnyPhoto) -> Explanation:
    def read(store: Store, roster: Roster) -> tuple[Roster, list[StoredFace]]:
        return roster, session.faces_of(store, roster, name)

    roster, stored = session.read(read)
    face = session.finder.find(photo, LARGEST, roster.settings.cropped).largest(photo)
    score, cues = _exact_scores(
        roster, stored[0].name, roster.index.observe([face], session.finder)
    )
    best = max((explain(face, crop) for crop in crops_of(stored)), key=lambda fit: fit.score)
    return replace(best, score=score, cues=cues)


def _match(
    session: Session, roster: Roster, face: Face, observed: Observed, top: int
) -> tuple[Match, Observed]:
    """A face's match, and the look that decided it: a thorough one if it was a close call."""
    rate, count = session.rate(roster), max(top, PEOPLE_COMPARED)
    ranked = roster.index.rank(observed, count)
    if roster.is_in_doubt(*ranked[0], rate):
        observed = roster.index.observe([face], session.finder, thorough=True)
        ranked = roster.index.rank(observed, count)
    match = roster.decide(ranked, rate, top)
    return match if face.box is None else replace(match, box=face.box), observed


def _exact_scores(roster: Roster, name: str, observed: Observed) -> tuple[float, dict[str, float]]:
    """A face's score against one person, and each cue's."""
    index = roster.index.take(roster.index.positions(name))
    scores = [each[:, index.columns[name]] for each in index.cue_scores(observed, "exhaustive", 1)]
    cues = {cue.name: float(score[0]) for cue, score in zip(index.cues, scores, strict=True)}
    return float(METHODS[index.method].fuse(*scores)[0]), cues
