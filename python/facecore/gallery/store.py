"""What is in a gallery file, and how it is read and changed. docs/formats.md describes it."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from facecore.gallery import format1
from facecore.matching.decision import DEFAULT_RATE

#: Raise this, and rebuild older files' templates from their pictures, when templates change.
FORMAT_VERSION = 2
APPLICATION_ID = 0x46434731  # "FCG1"
PAGE_SIZE = 4096

# SQLite leaves stale copies of a row's first page behind when it rebalances, and secure_delete
# misses those. A page of padding puts all that is personal on overflow pages.
# A failed write leaves its data on the free pages that it took, so auto_vacuum keeps none.
SCHEMA = f"""
PRAGMA page_size = {PAGE_SIZE};
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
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
_FROM_FORMAT_1 = (
    "ALTER TABLE settings ADD digest INTEGER",
    "ALTER TABLE settings ADD token INTEGER",
    "ALTER TABLE faces ADD record BLOB",
    "ALTER TABLE faces ADD portrait BLOB",
    "DROP TABLE removals",
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, face INTEGER, token INTEGER)",
    "UPDATE settings SET digest = (SELECT ifnull(sum(checksum), 0) FROM faces)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@dataclass(frozen=True)
class Settings:
    cropped: bool = False
    method: str = "elastic"
    false_accept_rate: float = DEFAULT_RATE
    #: What calibration adds to the floor, and the id of the newest photo that it saw.
    offset: float = 0.0
    calibrated_through: int = 0
    #: Whether it was calibrated under an earlier score.
    needs_calibration: bool = False


class Summary(NamedTuple):
    settings: Settings
    #: How many faces there are, and the sum of their checksums, which format 1 lacks.
    faces: int
    digest: int | None
    #: The id and the random token of the last change, which tell one history from another.
    change: tuple[int, int] | None


class StoredFace(NamedTuple):
    id: int
    name: str
    template: bytes
    crop: bytes
    #: JSON: the ``source``, when it was ``enrolled``, and the CRC-32 of the ``portrait``.
    record: bytes

    def checksum(self, crop_sum: int | None = None) -> int:
        start = zlib.crc32(self.crop) if crop_sum is None else crop_sum
        return zlib.crc32(
            self.record, zlib.crc32(self.template, zlib.crc32(_encode(self.name), start))
        )

    def details(self) -> dict[str, Any]:
        return dict(json.loads(self.record))


def _encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


def check_header(database: sqlite3.Connection, path: Path) -> int:
    """The file's format, if it is a gallery that this release can read."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise ValueError(f"{path} is not a facecore gallery")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} is from a newer facecore (format {version}); upgrade")
    return version


def damaged(path: Path, cause: object) -> ValueError:
    return ValueError(f"{path} is a damaged gallery: {cause}")


class Store:
    """A gallery file within one transaction. Format 1 reads as if it had been migrated."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.database, self.path = database, path
        self.version = check_header(database, path)
        self._run = database.execute

    def check_structure(self) -> None:
        verdict = self._run("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok" or self.path.stat().st_size % PAGE_SIZE:
            raise damaged(self.path, "it is cut short" if verdict == "ok" else verdict)

    def summary(self) -> Summary:
        rows = self._run("SELECT * FROM settings").fetchall()
        if len(rows) != 1 or len(rows[0]) != (3 if self.version == 1 else 5):
            raise damaged(self.path, "its settings are missing")
        text, checksum, faces, *later = rows[0]
        if not isinstance(text, bytes) or zlib.crc32(text) != checksum:
            raise damaged(self.path, "its settings fail their checksum")
        if self.version == 1:
            return Summary(Settings(**format1.settings(json.loads(text))), faces, None, None)
        change = self._run("SELECT id, token FROM changes ORDER BY id DESC LIMIT 1").fetchone()
        if change is None or change[1] != later[1]:
            raise damaged(self.path, "its last change is missing")
        return Summary(Settings(**json.loads(text)), faces, later[0], change)

    def check_totals(self, summary: Summary, faces: int, digest: int) -> None:
        if faces != summary.faces:
            raise damaged(self.path, f"it has {faces} of its {summary.faces} faces")
        if summary.digest not in (None, digest):
            raise damaged(self.path, "its faces are not those that it was given")

    def changed_since(self, change: tuple[int, int] | None) -> list[int] | None:
        """The faces removed or rewritten since a change; None if this file never had it."""
        query = "SELECT 1 FROM changes WHERE id = ? AND token = ?"
        if change is None or self.version == 1 or not self._run(query, change).fetchone():
            return None
        query = "SELECT DISTINCT face FROM changes WHERE id > ? AND face NOT NULL"
        return [face for (face,) in self._run(query, change[:1])]

    def faces_after(self, face: int) -> Iterator[tuple[StoredFace, int, int]]:
        """Each face with a higher id, its checksum, and that of its crop."""
        return self._select("id > ? ORDER BY id", face)

    def faces(self, ids: Iterable[int]) -> Iterator[tuple[StoredFace, int, int]]:
        """The same, for those of ``ids`` that are in the file."""
        return (found for face in ids for found in list(self._select("id = ?", int(face))))

    def portrait(self, face: StoredFace) -> bytes | None:
        expected = face.details().get("portrait")
        if expected is None:
            return None
        (portrait,) = self._run("SELECT portrait FROM faces WHERE id = ?", (face.id,)).fetchone()
        if not isinstance(portrait, bytes) or zlib.crc32(portrait) != expected:
            raise damaged(self.path, f"the portrait of face {face.id} fails its checksum")
        return portrait

    def add(self, face: StoredFace, portrait: bytes | None) -> None:
        """Store a face under a new id."""
        row = face.checksum(), PAGE_SIZE, _encode(face.name), *face[2:], portrait
        self._run("INSERT INTO faces VALUES (NULL, ?, zeroblob(?), ?, ?, ?, ?, ?)", row)
        self._run("UPDATE settings SET faces = faces + 1, digest = digest + ?", row[:1])

    def remove(self, ids: Iterable[int]) -> None:
        for face in map(int, ids):
            self._withdraw(face)
            self._run("DELETE FROM faces WHERE id = ?", (face,))

    def rename(self, ids: Iterable[int], name: str) -> None:
        for face, _, _ in list(self.faces(ids)):
            self._rewrite(face._replace(name=name))

    def configure(self, **changes: Any) -> None:
        self.write_settings(replace(self.summary().settings, **changes))

    def write_settings(self, settings: Settings) -> None:
        text = json.dumps(asdict(settings)).encode()
        self._run("UPDATE settings SET json = ?, checksum = ?", (text, zlib.crc32(text)))

    def mark_change(self) -> None:
        """End a write with a token that no other history of this file has."""
        token = int.from_bytes(os.urandom(7))
        self._run("INSERT INTO changes VALUES (NULL, NULL, ?)", (token,))
        self._run("UPDATE settings SET token = ?", (token,))

    def migrate(self) -> None:
        """Bring format 1 up to date, within the transaction of its first write."""
        settings, ids = self.summary().settings, self._run("SELECT id FROM faces").fetchall()
        for statement in _FROM_FORMAT_1:
            self._run(statement)
        for face, _, _ in self.faces(face for (face,) in ids):
            self._rewrite(face)
        self.version = FORMAT_VERSION
        self.write_settings(settings)
        self.mark_change()

    def _withdraw(self, face: int) -> None:
        self._run("INSERT INTO changes VALUES (NULL, ?, NULL)", (face,))
        checksum = "(SELECT checksum FROM faces WHERE id = ?)"
        self._run(f"UPDATE settings SET faces = faces - 1, digest = digest - {checksum}", (face,))

    def _rewrite(self, face: StoredFace) -> None:
        self._withdraw(face.id)
        row = face.checksum(), _encode(face.name), face.template, face.record, face.id
        self._run(
            "UPDATE faces SET checksum = ?, name = ?, template = ?, record = ? WHERE id = ?", row
        )
        self._run("UPDATE settings SET faces = faces + 1, digest = digest + ?", row[:1])

    def _select(self, condition: str, value: int) -> Iterator[tuple[StoredFace, int, int]]:
        columns = "id, checksum, name, template, crop" + ", record" * (self.version > 1)
        rows = self._run(f"SELECT {columns} FROM faces WHERE {condition}", (value,))
        for number, expected, name, *rest in rows:
            try:
                if self.version == 1:
                    rest = format1.face(expected, name, *rest)
                face = StoredFace(number, str(name, "utf-8", "surrogatepass"), *rest)
                crop_sum = zlib.crc32(face.crop)
                is_whole = self.version == 1 or face.checksum(crop_sum) == expected
            except (TypeError, ValueError):
                is_whole = False
            if not is_whole:
                raise damaged(self.path, f"face {number} fails its checksum")
            yield face, expected, crop_sum
