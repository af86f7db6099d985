"""What is in a gallery file, and how it is read and changed. docs/formats.md describes it."""

import json
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

from facecore.matching.decision import DEFAULT_RATE
from facecore.matching.methods import Method
from facecore.networks.choice import from_record, to_record
from facecore.storage import kinds
from facecore.storage.kinds import PAGE_SIZE, Change

# SQLite leaves stale copies of a row's first page behind when it rebalances, and secure_delete
# misses those. A page of padding puts all that is personal on overflow pages.
TABLES = """
CREATE TABLE settings (
    json BLOB NOT NULL, checksum INTEGER NOT NULL, faces INTEGER NOT NULL,
    digest INTEGER, token INTEGER
);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, checksum INTEGER NOT NULL, padding BLOB NOT NULL,
    name BLOB NOT NULL, template BLOB NOT NULL, crop BLOB NOT NULL, record BLOB, portrait BLOB
);
CREATE TABLE changes (id INTEGER PRIMARY KEY, face INTEGER, token INTEGER);
INSERT INTO settings VALUES (x'', 0, 0, 0, 0);
"""


@dataclass(frozen=True)
class Settings:
    cropped: bool = False
    method: str = "elastic"
    #: The network's id, the hash of its weights, and what else it takes to run it.
    network: dict[str, Any] | None = None
    false_accept_rate: float = DEFAULT_RATE
    #: What calibration adds to the floor, and the id of the newest photo that it saw.
    offset: float = 0.0
    calibrated_through: int = 0
    #: Whether it was calibrated under an earlier score.
    needs_calibration: bool = False
    #: Whether its network was an earlier release's only one, rather than its owner's choice.
    needs_upgrade: bool = False
    #: The thresholds that calibration found for a network that came with none.
    own_rule: dict[str, Any] | None = None
    #: The names that have no photo yet.
    awaited: Sequence[str] = ()

    @property
    def matching(self) -> Method:
        return Method(self.method, from_record(self.network))

    def using(self, method: Method) -> Self:
        return replace(self, method=method.name, network=to_record(method.network))


class Summary(NamedTuple):
    settings: Settings
    #: How many faces there are, and the sum of their checksums, which format 1 lacks.
    faces: int
    digest: int | None
    change: Change | None


class StoredFace(NamedTuple):
    id: int
    name: str
    template: bytes
    crop: bytes
    #: JSON: the ``source``, when it was ``enrolled``, the CRC-32 of the ``portrait``, and the
    #: ``landmarks`` in that.
    record: bytes

    def checksum(self, crop_sum: int | None = None) -> int:
        start = zlib.crc32(self.crop) if crop_sum is None else crop_sum
        return zlib.crc32(
            self.record, zlib.crc32(self.template, zlib.crc32(_encode(self.name), start))
        )

    def details(self) -> dict[str, Any]:
        return dict(json.loads(self.record))


#: A face, its checksum, and that of its crop.
Row: TypeAlias = tuple[StoredFace, int, int]


def composed(name: str) -> str:
    """File systems and keyboards compose accents differently."""
    return unicodedata.normalize("NFC", name)


def _encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


class Store(kinds.Store):
    """A gallery file of today's format, within one transaction."""

    noun, has_digest = "gallery", True

    def summary(self) -> Summary:
        stored, faces, digest, token = self._settings_row(5)
        change = self.last_change()
        if change is None or change[1] != token:
            raise self.damaged("its last change is missing")
        return Summary(self._settings(stored), faces, digest, change)

    def settings(self) -> Settings:
        """Unlike the summary, they can be read in the middle of a write."""
        return self._settings(self._settings_row(5)[0])

    def check_totals(self, summary: Summary, faces: int, digest: int) -> None:
        if faces != summary.faces:
            raise self.damaged(f"it has {faces} of its {summary.faces} faces")
        if summary.digest not in (None, digest):
            raise self.damaged("its faces are not those that it was given")

    def check_everything(self) -> None:
        self.check_structure()
        summary, checksums = self.summary(), []
        for face, checksum, _ in self.faces_after(0):
            self.portrait(face)
            checksums.append(checksum)
        self.check_totals(summary, len(checksums), sum(checksums))

    def changed_since(self, change: Change | None) -> list[int] | None:
        """The faces removed or rewritten since a change; None if this file never had it."""
        if change is None or not self.has_had(change):
            return None
        query = "SELECT DISTINCT face FROM changes WHERE id > ? AND face NOT NULL"
        return [face for (face,) in self._run(query, change[:1])]

    def ids(self) -> list[int]:
        return [face for (face,) in self._run("SELECT id FROM faces ORDER BY id")]

    def faces_after(self, face: int) -> Iterator[Row]:
        """Each face with a higher id."""
        return self._select("id > ? ORDER BY id", face)

    def faces(self, ids: Iterable[int]) -> Iterator[Row]:
        """Those of ``ids`` that are in the file."""
        return (found for face in ids for found in list(self._select("id = ?", int(face))))

    def portrait(self, face: StoredFace) -> bytes | None:
        expected = face.details().get("portrait")
        if expected is None:
            return None
        (portrait,) = self._run("SELECT portrait FROM faces WHERE id = ?", (face.id,)).fetchone()
        if not isinstance(portrait, bytes) or zlib.crc32(portrait) != expected:
            raise self.damaged(f"the portrait of face {face.id} fails its checksum")
        return portrait

    def add(self, face: StoredFace, portrait: bytes | None) -> int:
        """Store a face under a new id, and return that."""
        row = face.checksum(), PAGE_SIZE, _encode(face.name), *face[2:], portrait
        added = self._run("INSERT INTO faces VALUES (NULL, ?, zeroblob(?), ?, ?, ?, ?, ?)", row)
        self._run("UPDATE settings SET faces = faces + 1, digest = digest + ?", row[:1])
        return added.lastrowid or 0

    def remove(self, ids: Iterable[int]) -> None:
        for face in map(int, ids):
            self._withdraw(face)
            self._run("DELETE FROM faces WHERE id = ?", (face,))

    def rename(self, ids: Iterable[int], name: str) -> None:
        for face, _, _ in list(self.faces(ids)):
            self.rewrite(face._replace(name=name))

    def rewrite(self, face: StoredFace) -> None:
        """Give the face with this id another name, template or record."""
        self._withdraw(face.id)
        row = face.checksum(), _encode(face.name), face.template, face.record, face.id
        self._run(
            "UPDATE faces SET checksum = ?, name = ?, template = ?, record = ? WHERE id = ?", row
        )
        self._run("UPDATE settings SET faces = faces + 1, digest = digest + ?", row[:1])

    def change_awaited(self, add: Iterable[str] = (), drop: Iterable[str] = ()) -> None:
        old = set(self.settings().awaited)
        if (new := old.difference(map(composed, drop)).union(map(composed, add))) != old:
            self.configure(awaited=sorted(new))

    def configure(self, **changes: Any) -> None:
        self.write_settings(replace(self.settings(), **changes))

    def write_settings(self, settings: Settings) -> None:
        self._write_json(asdict(settings))

    def mark_change(self) -> int:
        token = super().mark_change()
        self._run("UPDATE settings SET token = ?", (token,))
        return token

    def _settings(self, stored: dict[str, Any]) -> Settings:
        return Settings(**stored)

    def _settings_row(self, columns: int) -> list[Any]:
        """The settings' JSON, and the columns after its checksum."""
        rows = self._run("SELECT * FROM settings").fetchall()
        if len(rows) != 1 or len(rows[0]) != columns:
            raise self.damaged("its settings are missing")
        text, checksum, *rest = rows[0]
        if not isinstance(text, bytes) or zlib.crc32(text) != checksum:
            raise self.damaged("its settings fail their checksum")
        return [json.loads(text), *rest]

    def _write_json(self, settings: dict[str, Any]) -> None:
        text = json.dumps(settings).encode()
        self._run("UPDATE settings SET json = ?, checksum = ?", (text, zlib.crc32(text)))

    def _withdraw(self, face: int) -> None:
        self._run("INSERT INTO changes VALUES (NULL, ?, NULL)", (face,))
        checksum = "(SELECT checksum FROM faces WHERE id = ?)"
        self._run(f"UPDATE settings SET faces = faces - 1, digest = digest - {checksum}", (face,))

    def _select(self, condition: str, value: int) -> Iterator[Row]:
        for columns in self._rows(condition, value):
            try:
                row = self._face(*columns)
            except (TypeError, ValueError):
                row = None
            if row is None:
                raise self.damaged(f"face {columns[0]} fails its checksum")
            yield row

    def _rows(self, condition: str, value: int) -> Iterator[tuple[Any, ...]]:
        query = f"SELECT id, checksum, name, template, crop, record FROM faces WHERE {condition}"
        return self._run(query, (value,))

    def _face(self, number: int, checksum: int, name: bytes, *rest: bytes) -> Row | None:
        face = StoredFace(number, str(name, "utf-8", "surrogatepass"), *rest)
        crop_sum = zlib.crc32(face.crop)
        return (face, checksum, crop_sum) if face.checksum(crop_sum) == checksum else None
