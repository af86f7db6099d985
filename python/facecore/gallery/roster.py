"""The people of a gallery file, searchable in memory and kept in step with the file."""

import itertools
import threading
from dataclasses import dataclass, field

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore.gallery.results import Candidate
from facecore.gallery.store import Settings, State, Store, StoredFace
from facecore.matching.explanation import CROP_SHAPE

_TEMPLATE_SHAPE = (CROP_SHAPE[0] // 2, CROP_SHAPE[1] // 2)


@dataclass
class Person:
    #: This person's number in the index.
    owner: int
    #: The checksum of each of their faces, by its id in the file.
    faces: dict[int, int] = field(default_factory=dict)


class Roster:
    """Reads only what has changed since it last looked. Threads may share one."""

    def __init__(self) -> None:
        self.people: dict[str, Person] = {}
        self.settings = Settings()
        self.lock = threading.RLock()
        self._index = _native.Index()
        self._names: list[str | None] = []
        self._name_of_face: dict[int, str] = {}
        self._state = State(b"", 0, 0, 0, 0)
        self._last_face = 0

    def refresh(self, store: Store) -> None:
        if store.state() == self._state:
            return
        with self.lock, store.transaction():
            state = store.state()
            self.settings = store.settings(state)
            for face in store.removals_after(self._state.last_removal):
                if face in self._name_of_face:
                    self._forget(self._name_of_face[face])
            new = store.faces_after(self._last_face)
            while batch := list(itertools.islice(new, 64)):
                self._learn(batch)
            if len(self._index) != state.faces:
                raise store.damaged(f"it has {len(self._index)} of its {state.faces} faces")
            self._state = state

    def rank(self, crop: Array, top: int) -> list[Candidate]:
        """The ``top`` most alike people, best first."""
        if not self.people:
            return []
        scores = self._index.scores(crop[None], "quick", top)[0]
        owners = np.argpartition(scores, -top)[-top:] if top < len(scores) else range(len(scores))
        found = ((self._names[owner], float(scores[owner])) for owner in owners)
        # A person without a name was removed, perhaps during the search.
        known = (Candidate(name, score) for name, score in found if name and score > -np.inf)
        return sorted(known, key=lambda candidate: (-candidate.score, candidate.name))

    def faces_of(self, name: str) -> dict[int, int]:
        with self.lock:
            return dict(self.people[name].faces) if name in self.people else {}

    def _learn(self, faces: list[StoredFace]) -> None:
        for face in faces:
            if face.name not in self.people:
                self.people[face.name] = Person(len(self._names))
                self._names.append(face.name)
            self.people[face.name].faces[face.id] = face.checksum
            self._name_of_face[face.id] = face.name
        samples = np.frombuffer(b"".join(face.template for face in faces), "<u2")
        templates = samples.astype(np.uint16, copy=False).reshape(-1, *_TEMPLATE_SHAPE)
        owners = np.array([self.people[face.name].owner for face in faces], np.uint32)
        self._index.add(templates, owners)
        self._last_face = faces[-1].id

    def _forget(self, name: str) -> None:
        person = self.people.pop(name)
        self._names[person.owner] = None
        self._index.remove(person.owner)
        for face in person.faces:
            del self._name_of_face[face]
