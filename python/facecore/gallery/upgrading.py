"""Moving a gallery to another network, from the pictures that it holds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from facecore._util.progress import track
from facecore._util.threads import map_in_order
from facecore.faces.quality import has_hidden_eyes
from facecore.gallery.pictures import faces_of, record_of
from facecore.gallery.results import Upgrade
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Settings, Store, StoredFace
from facecore.matching.index import Index
from facecore.matching.methods import Method
from facecore.networks.network import unit

#: Photos are read this many at a time, so that writers are not held up.
_BATCH = 64


class _Rebuilt:
    """New templates, by the id and the crop of the face that each was made from."""

    def __init__(self, session: Session, method: Method, cropped: bool) -> None:
        self._finder, self._index, self._cropped = session.finder, Index.empty(method), cropped
        self._index.prepare(self._finder, cropped)
        self.templates: dict[tuple[int, int], bytes] = {}
        self.hidden_eyes: set[int] = set()

    def add(self, rows: list[tuple[StoredFace, bytes | None]]) -> None:
        rows = [row for row in rows if _key(row[0]) not in self.templates]
        if not rows:
            return
        guesses = [faces_of(*row, self._cropped) for row in rows]
        faces = list(map_in_order(self._finder.with_layout, [first for first, *_ in guesses]))
        observed = self._index.observe_new(faces, self._finder)
        for vector, (_, *others) in zip(self._index.vectors(observed), guesses, strict=True):
            if others:
                more = self._index.vectors(self._index.observe(others, self._finder, True))
                vector[:] = unit(vector + more.sum(axis=0)) * np.linalg.norm(vector)
        templates = self._index.templates_of(observed)
        if len(self._index) < 1000:  # Only the first ones' layouts serve for the others.
            self._index = self._index.added([None] * len(faces), templates)
        for (stored, _), face, template in zip(rows, faces, templates, strict=True):
            self.templates[_key(stored)] = template.tobytes()
            self.hidden_eyes.update([stored.id] if has_hidden_eyes(face) else [])


def upgrade(session: Session, method: Method, progress: bool) -> Upgrade:
    """The networks run before the one transaction, so that others can go on using the gallery."""
    before = session.roster()
    rebuilt, ids = _Rebuilt(session, method, before.settings.cropped), sorted(before.photos["id"])
    batches = [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]
    for batch in track(batches, "Upgrading", progress):
        rebuilt.add(session.read(lambda store, _, batch=batch: _rows(store, batch)))  # type: ignore[misc]

    def write(store: Store, now: Roster) -> Upgrade:
        session.require_same_kind(before, now)
        hidden, grey = [], dict[str, bool]()
        for number in store.ids():
            rebuilt.add(rows := _rows(store, [number]))  # It may have been enrolled meanwhile.
            ((face, portrait),) = rows
            store.rewrite(face._replace(template=rebuilt.templates[_key(face)]))
            hidden += [record_of(face)] if number in rebuilt.hidden_eyes else []
            grey[face.name] = grey.get(face.name, True) and portrait is None
        store.write_settings(_converted(now, method))
        names = sorted(name for name in grey if grey[name])
        return Upgrade(len(now.photos), tuple(hidden), tuple(names))

    found = session.write(write)
    session.use(None)
    return found


def _converted(roster: Roster, method: Method) -> Settings:
    """A tightening is kept as so many steps of the new rule. A loosening was for the old score."""
    settings = replace(roster.settings, needs_upgrade=False)
    if settings.matching.is_same(method):
        return settings.using(method)
    steps = max(settings.offset, 0) / roster.rule.per_decade
    return replace(settings.using(method), offset=steps * method.rule.per_decade, own_rule=None)


def _rows(store: Store, ids: Iterable[int]) -> list[tuple[StoredFace, bytes | None]]:
    return [(face, store.portrait(face)) for face, _, _ in store.faces(ids)]


def _key(face: StoredFace) -> tuple[int, int]:
    return face.id, hash(face.crop)
