"""Identifying, verifying and explaining, each against the roster of one moment."""

import warnings
from dataclasses import replace
from functools import partial

from facecore._util.threads import map_in_order
from facecore.faces.face import Face
from facecore.faces.finder import EVERY, LARGEST, AnyPhoto
from facecore.faces.liveness import threshold_of
from facecore.gallery.pictures import crops_of
from facecore.gallery.results import Match
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Store, StoredFace
from facecore.matching.decision import UNLIKE
from facecore.matching.explanation import Explanation, explain
from facecore.matching.index import Observed
from facecore.matching.pairs import Verification


def warn_if_useless(session: Session, roster: Roster, level: int) -> None:
    """Warn of a gallery that can name nobody."""
    if not len(roster.index):
        warnings.warn(
            f"nobody is enrolled in {session.path}; is that the right path?", stacklevel=level
        )
    elif not roster.rule.has_floor:
        message = (
            f"{session.path} has a network of its own, and names nobody until it is calibrated"
        )
        warnings.warn(message, stacklevel=level)


def identify(
    session: Session, photo: AnyPhoto, top: int, every: bool, live: bool | float = False
) -> list[Match]:
    """A match for the largest face or for every one; or one match that says why there is none."""
    roster, threshold = session.roster(), threshold_of(live)
    warn_if_useless(session, roster, 4)
    share = EVERY if every else LARGEST
    found = session.finder.find(photo, share, roster.settings.cropped, bool(threshold))
    if not found.faces:
        return [Match(None, problem=found.problem)]
    if not len(roster.index):
        return [replace(roster.decide([], 1), box=face.box) for face in found.faces]
    matches = map_in_order(lambda face: match_face(session, roster, face, top)[0], found.faces)
    return [if_live(*pair, threshold) for pair in zip(matches, found.faces, strict=True)]


def verify(session: Session, name: str, photo: AnyPhoto, live: bool | float) -> Verification:
    roster, threshold = session.roster(), threshold_of(live)
    name = session.enrolled(roster, name)
    warn_if_useless(session, roster, 4)
    found = session.finder.find(photo, LARGEST, roster.settings.cropped, bool(threshold))
    if not found.faces:
        return Verification(False, problem=found.problem)
    match, observed = match_face(session, roster, found.faces[0])
    score = match.score if match.name == name else exact_scores(roster, name, observed)[0]
    match = if_live(match, found.faces[0], threshold)
    reason = None if match.name == name else match.reason or UNLIKE
    return Verification(match.name == name, score, None, reason, match.liveness)


def if_live(match: Match, face: Face, threshold: float | None) -> Match:
    """With a ``threshold``, a face keeps its name only if it is known to be live."""
    if threshold is None:
        return match
    match, refusal = replace(match, liveness=face.liveness.score), face.liveness.refusal(threshold)
    return replace(match, name=None, reason=refusal) if refusal else match


def explain_match(session: Session, name: str, photo: AnyPhoto) -> Explanation:
    def read(store: Store, roster: Roster) -> tuple[Roster, list[StoredFace]]:
        return roster, session.faces_of(store, roster, name)

    roster, stored = session.read(read)
    face = session.finder.find(photo, LARGEST, roster.settings.cropped).largest(photo)
    score, cues = exact_scores(roster, stored[0].name, match_face(session, roster, face)[1])
    best = max((explain(face, crop) for crop in crops_of(stored)), key=lambda fit: fit.score)
    return replace(best, score=score, cues=cues)


def match_face(
    session: Session, roster: Roster, face: Face, top: int = 1
) -> tuple[Match, Observed]:
    """A face's match, and the look that decided it."""
    face = roster.index.located(face, session.finder)
    look = partial(roster.index.observe, [face], session.finder)
    match, observed = roster.judge(look, session.rate(roster), top)
    return match if face.box is None else replace(match, box=face.box), observed


def exact_scores(roster: Roster, name: str, observed: Observed) -> tuple[float, dict[str, float]]:
    """A face's score against one person, and each cue's."""
    index = roster.index.take(roster.index.positions(name))
    scores = [each[:, index.columns[name]] for each in index.cue_scores(observed, "exhaustive", 1)]
    cues = {cue.name: float(score[0]) for cue, score in zip(index.cues, scores, strict=True)}
    return float(index.method.fuse(*scores)[0]), cues
