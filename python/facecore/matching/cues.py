"""The kinds of evidence that two faces are one person.

A cue turns faces into observations, observations into templates of a fixed number of bytes, and
scores observations against the templates that it holds. It never changes: adding or dropping
templates gives a new one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.threads import map_in_order
from facecore.faces.face import CROP_SHAPE, Face, layout_of
from facecore.faces.finder import Finder
from facecore.faces.network import aligned_portrait
from facecore.faces.resnet_graph import LENGTH
from facecore.faces.search import CROP_POINTS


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
    template_bytes: ClassVar[int]

    def prepare(self, finder: Finder) -> None:
        """Load the models that observing needs."""

    def observe(self, faces: Sequence[Face], finder: Finder, thorough: bool) -> Array:
        """What a search needs of each face. A ``thorough`` look may take longer."""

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

    def prepare(self, finder: Finder) -> None:
        pass

    def observe(self, faces: Sequence[Face], finder: Finder, thorough: bool) -> Array:
        return np.array([face.crop for face in faces])

    def templates_of(self, observed: Array) -> Array:
        return _native.templates(observed)

    def recall(self, templates: Array, crops: Array) -> Array:
        return crops

    def added(self, templates: Array) -> Self:
        return type(self)(self.index.added(templates))

    def take(self, positions: Array) -> Self:
        return type(self)(self.index.take(positions))

    def templates(self) -> Array:
        return self.index.__getnewargs__()[0]

    def scores(self, observed: Array, query: Query) -> Array:
        settings = query.owners, query.columns, query.search, query.top
        if query.hints is None or query.search == "exhaustive":
            return self.index.scores(observed, *settings, [])
        wanted = (best_columns(row, query.top).tolist() for row in query.hints)
        pairs = zip(observed, wanted, strict=True)
        return np.concatenate(
            [self.index.scores(crop[None], *settings, some) for crop, some in pairs]
        )


#: A network's template: the vector, its typical distance from strangers, and the landmarks of
#: its crop, which are NaN if they were not found.
_RECORD = np.dtype([("vector", "<f4", LENGTH), ("typical", "<f4"), ("layout", "<c8", 5)])
_CROP_LAYOUT = layout_of(CROP_POINTS, CROP_SHAPE)
#: The usual layout is the median of at most this many.
_LAYOUTS = 1000


@dataclass(frozen=True)
class NetworkCue:
    """A network's vectors. A pair scores by how much nearer it is than strangers would be."""

    name: ClassVar[str] = "network"
    template_bytes: ClassVar[int] = _RECORD.itemsize
    records: Array = field(default_factory=lambda: np.empty(0, _RECORD))

    def prepare(self, finder: Finder) -> None:
        _ = finder.detector, finder.network

    def observe(self, faces: Sequence[Face], finder: Finder, thorough: bool) -> Array:
        network, faces = finder.network, list(map_in_order(finder.with_layout, list(faces)))
        records = np.empty(len(faces), _RECORD)
        records["layout"] = [np.full(5, np.nan) if f.layout is None else f.layout for f in faces]
        is_lost = any(face.layout is None for face in faces)
        usual = self._usual_layout(records) if is_lost else _CROP_LAYOUT

        def embed(face: Face) -> Array:
            return network.embed(aligned_portrait(face, usual), thorough)

        records["vector"] = list(map_in_order(embed, faces))
        records["typical"] = [network.typical_distance(vector) for vector in records["vector"]]
        return records

    def templates_of(self, observed: Array) -> Array:
        return observed.view(np.uint8).reshape(len(observed), self.template_bytes)

    def recall(self, templates: Array, crops: Array) -> Array:
        return templates.view(_RECORD)[:, 0]

    def added(self, templates: Array) -> Self:
        return type(self)(np.concatenate([self.templates(), templates]).view(_RECORD)[:, 0])

    def take(self, positions: Array) -> Self:
        return type(self)(self.templates()[positions].view(_RECORD)[:, 0])

    def templates(self) -> Array:
        return self.templates_of(self.records)

    def scores(self, observed: Array, query: Query) -> Array:
        vectors, typical = self.records["vector"], self.records["typical"]
        scores = np.full((len(observed), query.columns), -np.inf, np.float32)
        for best, probe in zip(scores, observed, strict=True):
            distances = _native.distances(vectors, probe["vector"])
            np.maximum.at(best, query.owners, (typical + probe["typical"]) / 2 - distances)
        return scores

    def _usual_layout(self, new: Array) -> Array:
        """Crops are framed alike, so the others' landmarks serve where a face shows none."""
        layouts = np.concatenate([self.records["layout"][:_LAYOUTS], new["layout"][:_LAYOUTS]])
        layouts = layouts[~np.isnan(layouts[:, 0])]
        if not len(layouts):
            return _CROP_LAYOUT
        return np.asarray(np.median(layouts.real, axis=0) + 1j * np.median(layouts.imag, axis=0))


def best_columns(scores: Array, count: int) -> Array:
    """Where the ``count`` highest scores are, in no order."""
    return (
        np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    )
