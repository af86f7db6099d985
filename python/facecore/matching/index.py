"""The one index of named templates, for galleries and estimators alike."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from facecore._util.arrays import Array
from facecore.faces.face import Face
from facecore.faces.finder import Finder
from facecore.matching.cues import Cue, Query, best_columns
from facecore.matching.methods import Method

#: What each of a method's cues has seen of some faces.
Observed: TypeAlias = tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Index:
    """Templates in order, each with a person's name.

    It never changes, so whoever holds one needs no lock. Changing it gives a new one.
    """

    method: Method
    cues: tuple[Cue, ...]
    #: The person in each column of the scores. The column of one who has gone is used again.
    names: list[Any] = field(default_factory=list)
    #: The column of each person who has a template, and of each template.
    columns: dict[Any, int] = field(default_factory=dict)
    owners: Array = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def empty(cls, method: Method) -> Self:
        return cls(method, method.cues())

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def template_bytes(self) -> int:
        return sum(cue.template_bytes for cue in self.cues)

    def prepare(self, finder: Finder, cropped: bool) -> None:
        """Load the models now, so that a missing one is not mistaken for a bad photo."""
        if not cropped:
            _ = finder.detector
        for cue in self.cues:
            cue.prepare(finder)

    def located(self, face: Face, finder: Finder) -> Face:
        """A crop with its landmarks, if this method has the detector to find them with."""
        return finder.with_layout(face) if self.method.network else face

    def observe(self, faces: Sequence[Face], finder: Finder, thorough: bool = False) -> Observed:
        """Probes. None of them bears on what is seen of another."""
        return tuple(cue.observe(faces, finder, thorough, False) for cue in self.cues)

    def observe_new(self, faces: Sequence[Face], finder: Finder, thorough: bool = True) -> Observed:
        """Faces to add, each as it would be seen once those before it had been added."""
        return tuple(cue.observe(faces, finder, thorough, True) for cue in self.cues)

    def templates_of(self, observed: Observed) -> Array:
        """A row of bytes for each face: its cues' templates, end to end."""
        return np.hstack(
            [c.templates_of(seen) for c, seen in zip(self.cues, observed, strict=True)]
        )

    def recall(self, templates: Array, crops: Array) -> Observed:
        """Stored faces as probes."""
        return tuple(cue.recall(part, crops) for cue, part in self._parts(templates))

    def templates(self) -> Array:
        return np.hstack([cue.templates() for cue in self.cues])

    def vectors(self, observed: Observed | None = None) -> Array:
        """The network's vector for each template, or for each of some faces."""
        cue: Any = self.cues[0]
        return np.asarray((cue.records if observed is None else observed[0])["vector"])

    def positions(self, name: Hashable) -> Array:
        """Where a person's templates are."""
        column = self.columns.get(name)
        return np.empty(0, int) if column is None else np.flatnonzero(self.owners == column)

    def added(self, people: Sequence[Hashable], templates: Array) -> Self:
        """With more templates at the end, of people known or new."""
        names, columns, free = list(self.names), dict(self.columns), self._free_columns()
        for name in people:
            if name not in columns:
                columns[name] = column = next(free, len(names))
                names[column : column + 1] = [name]
        owners = np.concatenate([self.owners, np.array([columns[n] for n in people], np.uint32)])
        cues = tuple(cue.added(part) for cue, part in self._parts(templates))
        return replace(self, cues=cues, names=names, columns=columns, owners=owners)

    def take(self, positions: Array) -> Self:
        """With only the templates at ``positions``. Those that keep their place cost nothing."""
        positions = positions.astype(np.uint32)
        owners = self.owners[positions]
        is_left = np.bincount(owners, minlength=len(self.names)) > 0
        gone = self.owners[~is_left[self.owners]]
        if len(gone) > len(owners):
            columns = {self.names[column]: column for column in owners.tolist()}
        else:
            columns = dict(self.columns)
            for column in set(gone.tolist()):
                del columns[self.names[column]]
        cues = tuple(cue.take(positions) for cue in self.cues)
        return replace(self, cues=cues, columns=columns, owners=owners)

    def cue_scores(self, observed: Observed, search: str, top: int) -> list[Array]:
        """Each cue's scores ``(faces, columns)``."""
        query, scores = Query(self.owners, len(self.names), search, top), []
        for cue, seen in zip(self.cues, observed, strict=True):
            scores.append(cue.scores(seen, query))
            query = query._replace(hints=scores[-1])
        return scores

    def scores(self, observed: Observed, search: str, top: int) -> Array:
        """Scores ``(faces, columns)``; minus infinity in a column that is nobody's."""
        return self.method.fuse(*self.cue_scores(observed, search, top))

    def rank(self, observed: Observed, top: int, search: str = "quick") -> list[tuple[Any, float]]:
        """The ``top`` people most like one face, best first, with their scores."""
        return self.ranking(self.scores(observed, search, top)[0], top) if len(self) else []

    def ranking(self, scores: Array, top: int) -> list[tuple[Any, float]]:
        best = best_columns(scores, top)
        found = zip(scores[best].tolist(), best.tolist(), strict=True)
        ordered = sorted(found, key=lambda pair: (-pair[0], pair[1]))
        return [(self.names[column], score) for score, column in ordered if score > -np.inf]

    def _parts(self, templates: Array) -> Iterator[tuple[Cue, Array]]:
        if templates.shape[1:] != (self.template_bytes,):
            raise ValueError(f"a template of {self.method.name} has {self.template_bytes} bytes")
        start = 0
        for cue in self.cues:
            yield cue, np.ascontiguousarray(templates[:, start : start + cue.template_bytes])
            start += cue.template_bytes

    def _free_columns(self) -> Iterator[int]:
        if len(self.columns) < len(self.names):
            yield from np.flatnonzero(
                np.bincount(self.owners, minlength=len(self.names)) == 0
            ).tolist()


def one_of(observed: Observed, number: int) -> Observed:
    return tuple(seen[number : number + 1] for seen in observed)
