"""Adding one gallery's people to another."""

from pathlib import Path

from facecore.gallery import enrolment
from facecore.gallery.formats import GALLERY
from facecore.gallery.pictures import crops_of, templates_of
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Settings, Store, StoredFace
from facecore.gallery.upkeep import SAME_FACE_RATE
from facecore.storage.transactions import File

Rows = list[tuple[StoredFace, bytes | None]]


def merge(session: Session, path: Path, same_names: bool) -> tuple[int, list[tuple[str, str]]]:
    """How many photos were new, and each name that arrived with the face of another."""

    def read(store: Store) -> tuple[Settings, Rows]:
        store.check_everything()
        rows = [(face, store.portrait(face)) for face, _, _ in store.faces_after(0)]
        return store.summary().settings, rows

    def add(store: Store, roster: Roster) -> int:
        session.require_same_kind(before, roster)
        clashes = sorted({face.name for face, _ in rows if roster.spelling(face.name)})
        if clashes and not same_names:
            raise ValueError(
                f"{len(clashes)} name(s) are in both galleries, such as {clashes[0]!r}; rename "
                "them in one or, if they are the same people, ask to merge them"
            )
        _take_the_stricter(store, roster.settings, theirs)
        return sum(added.is_new for added in enrolment.add_new(store, roster, rows))

    other, before = File(path, GALLERY), session.roster()
    other.require()
    if path.samefile(session.path):
        raise ValueError(f"{path} and {session.path} are the same file")
    theirs, rows = other.read(read)
    _refuse_other_kind(session, before, path, theirs)
    twins = _twins(before, rows)
    return session.write(add), twins


def _take_the_stricter(store: Store, ours: Settings, theirs: Settings) -> None:
    """Our loosening may stay, since it never applies to photos that come later."""
    rules = [rule for rule in (ours.own_rule, theirs.own_rule) if rule]
    store.configure(
        false_accept_rate=min(ours.false_accept_rate, theirs.false_accept_rate),
        offset=max(ours.offset, theirs.offset) if theirs.offset > 0 else ours.offset,
        own_rule=max(rules, key=lambda rule: rule["floor"]) if rules else None,
    )


def _refuse_other_kind(session: Session, roster: Roster, path: Path, theirs: Settings) -> None:
    for setting in "method", "cropped":
        if (ours := getattr(roster.settings, setting)) != (other := getattr(theirs, setting)):
            raise ValueError(f"{path} has {setting}={other}, and {session.path} has {ours}")
    if not roster.index.method.is_same(theirs.matching):
        raise ValueError(f"{path} and {session.path} have different networks; upgrade one of them")


def _twins(roster: Roster, rows: Rows) -> list[tuple[str, str]]:
    found = set()
    for face, _ in rows:
        probe = roster.index.recall(templates_of([face]), crops_of([face]))
        for other, score in roster.index.rank(probe, 2):
            if other != roster.spelling(face.name) and score >= roster.floor(other, SAME_FACE_RATE):
                found.add((face.name, other))
    return sorted(found)
