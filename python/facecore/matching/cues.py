"""The kinds of evidence that two faces are one person.

A cue turns faces into observations, observations into templates of a fixed number of bytes, and
scores observations against the templates that it holds. It never changes: adding or dropping
templates gives a new one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.threads import map_in_order
from facecore.faces.embedding import output_of
from facecore.faces.face import CROP_LAYOUT, Face
from facecore.faces.finder import Finder
from facecore.matching.decision import PEOPLE_COMPARED
from facecore.networks.network import Network


class Query(NamedTuple):
    """What a search is asked for."""

    #: The column of each template's person, and how many columns there are.
    owners: Array
    columns: int
    #: How far to go, and how many of the best people must get exact scores.
    search: str
    top: int
    #: What the cue before this one scored, whose favourites must get exact scores too.
    hints: Array | None = None


class Cue(Protocol):
    name: ClassVar[str]

    @property
    def template_bytes(self) -> int: ...

    def prepare(self, finder: Finder) -> None:
        """Load the models that observing needs."""

    def observe(
        self, faces: Sequence[Face], finder: Finder, thorough: bool, joining: bool
    ) -> Array:
        """What a search needs of each face, as if they had come one at a time.

        A ``thorough`` look may take longer. Faces that are ``joining`` will be added in turn.
        """

    def templates_of(self, observed: Array) -> Array:
        """Rows of bytes to store."""

    def recall(self, templates: Array, crops: Array) -> Array:
        """Observations of stored faces."""

    def added(self, templates: Array) -> Self: ...

    def take(self, positions: Array) -> Self: ...

    def templates(self) -> Array: ...

    def scores(self, observed: Array, query: Query) -> Array:
        """Each person's best score ``(faces, columns)``, or minus infinity if they have none."""


@dataclass(frozen=True)
class ElasticCue:
    """Sign bits, matched cell by cell. An observation is the crop itself."""

    name: ClassVar[str] = "elastic"
    template_bytes: ClassVar[int] = _native.TEMPLATE_BYTES
    index: _native.Index = field(default_factory=_native.Index)
    #: Whether a search leaves out all but the favourites of the cue before it.
    only_confirms: bool = False

    def prepare(self, finder: Finder) -> None:
        pass

    def observe(
        self, faces: Sequence[Face], finder: Finder, thorough: bool, joining: bool
    ) -> Array:
        return np.array([face.crop for face in faces])

    def templates_of(self, observed: Array) -> Array:
        return _native.templates(observed)

    def recall(self, templates: Array, crops: Array) -> Array:
        return crops

    def added(self, templates: Array) -> Self:
        return replace(self, index=self.index.added(templates))

    def take(self, positions: Array) -> Self:
        return replace(self, index=self.index.take(positions))

    def templates(self) -> Array:
        return self.index.__getnewargs__()[0]

    def scores(self, observed: Array, query: Query) -> Array:
        settings = query.owners, query.columns, query.search, query.top
        if query.hints is None or query.search == "exhaustive":
            return self.index.scores(observed, *settings, [])
        if self.only_confirms:
            pairs = zip(observed, query.hints, strict=True)
            return np.array([self._confirm(crop, hints, query) for crop, hints in pairs])
        wanted = (best_columns(row, query.top).tolist() for row in query.hints)
        pairs = zip(observed, wanted, strict=True)
        return np.concatenate(
            [self.index.scores(crop[None], *settings, some) for crop, some in pairs]
        )

    def _confirm(self, crop: Array, hints: Array, query: Query) -> Array:
        """Searches the favourites alone, which takes no longer in a large index than in a small."""
        columns = np.sort(best_columns(hints, max(query.top, PEOPLE_COMPARED)))
        is_favourite = np.zeros(query.columns, bool)
        is_favourite[columns] = True
        positions = np.flatnonzero(is_favourite.take(query.owners)).astype(np.uint32)
        owners = np.searchsorted(columns, query.owners[positions]).astype(np.uint32)
        scores, count = np.full(query.columns, -np.inf, np.float32), len(columns)
        few = self.index.take(positions)
        scores[columns] = few.scores(crop[None], owners, count, query.search, count, [])[0]
        return scores


#: The usual layout is the median of at most this many.
_LAYOUTS = 1000


@dataclass(frozen=True)
class NetworkCue:
    """A network's vectors."""

    name: ClassVar[str] = "network"
    network: Network
    #: Each template: the vector, its typical distance from strangers, and the landmarks of its
    #: crop, which are NaN if they were not found.
    records: Array

    @classmethod
    def empty(cls, network: Network) -> Self:
        fields = [("vector", "<f4", (network.length,)), ("typical", "<f4"), ("layout", "<c8", 5)]
        return cls(network, np.empty(0, fields))

    @property
    def template_bytes(self) -> int:
        return self.records.itemsize

    def prepare(self, finder: Finder) -> None:
        _ = finder.detector, self.network.load()

    def observe(
        self, faces: Sequence[Face], finder: Finder, thorough: bool, joining: bool
    ) -> Array:
        if any(face.layout is None for face in faces):
            faces = list(map_in_order(finder.with_layout, list(faces)))
        records = np.empty(len(faces), self.records.dtype)
        records["layout"] = [np.full(5, np.nan) if f.layout is None else f.layout for f in faces]

        def embed(number: int) -> Array:
            face, before = faces[number], records[: number if joining else 0]
            layout = self._usual_layout(before) if face.layout is None else face.layout
            if layout is None:
                face, layout = finder.with_layout(face, guess=True), CROP_LAYOUT
            return self.network.vector(output_of(self.network, face, thorough, layout))

        records["vector"] = list(map_in_order(embed, list(range(len(faces)))))
        records["typical"] = list(map(self.network.typical_distance, records["vector"]))
        return records

    def templates_of(self, observed: Array) -> Array:
        return observed.view(np.uint8).reshape(len(observed), self.template_bytes)

    def recall(self, templates: Array, crops: Array) -> Array:
        return self._records(templates)

    def added(self, templates: Array) -> Self:
        return replace(self, records=self._records(np.concatenate([self.templates(), templates])))

    def take(self, positions: Array) -> Self:
        return replace(self, records=self._records(self.templates()[positions]))

    def templates(self) -> Array:
        return self.templates_of(self.records)

    def scores(self, observed: Array, query: Query) -> Array:
        vectors, typical = self.records["vector"], self.records["typical"]
        scores = np.full((len(observed), query.columns), -np.inf, np.float32)
        for best, probe in zip(scores, observed, strict=True):
            distances = _native.distances(vectors, probe["vector"])
            np.maximum.at(
                best, query.owners, self.network.score(distances, typical, probe["typical"])
            )
        return scores

    def _records(self, templates: Array) -> Array:
        return templates.view(self.records.dtype)[:, 0]

    def _usual_layout(self, more: Array) -> Array | None:
        """Crops are framed alike, so the enrolled ones' landmarks serve where a face shows none."""
        layouts = np.concatenate([self.records["layout"][:_LAYOUTS], more["layout"][:_LAYOUTS]])
        layouts = layouts[:_LAYOUTS][~np.isnan(layouts[:_LAYOUTS, 0])]
        if not len(layouts):
            return None
        return np.asarray(np.median(layouts.real, axis=0) + 1j * np.median(layouts.imag, axis=0))


def best_columns(scores: Array, count: int) -> Array:
    """Where the ``count`` highest scores are, in no order."""
    return (
        np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    )
