"""The gallery file. docs/formats.md describes it."""

import contextlib
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from facecore._util.files import draft_beside, sync_folder

#: Raise this, and rebuild older files' templates from their crops, when templates change.
FORMAT_VERSION = 1
_APPLICATION_ID = 0x46434731  # "FCG1"
_PAGE_SIZE = 4096
_WAIT_SECONDS = 120

# SQLite leaves stale copies of a row's first page behind when it rebalances, and secure_delete
# misses those. A page of padding puts all that is personal on overflow pages, which never move.
_SCHEMA = f"""
PRAGMA page_size = {_PAGE_SIZE};
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (json BLOB NOT NULL, checksum INTEGER NOT NULL, faces INTEGER NOT NULL);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, checksum INTEGER NOT NULL, padding BLOB NOT NULL,
    name BLOB NOT NULL, template BLOB NOT NULL, crop BLOB NOT NULL
);
CREATE TABLE removals (id INTEGER PRIMARY KEY, face INTEGER NOT NULL);
"""


@dataclass(frozen=True)
class Settings:
    cropped: bool = False
    false_accept_rate: float = 0.01
    #: What calibration adds to the bar.
    offset: float = 0.0


class State(NamedTuple):
    """Everything that tells whether the file has changed."""

    settings: bytes
    checksum: int
    faces: int
    last_face: int
    last_removal: int


class StoredFace(NamedTuple):
    id: int
    name: str
    template: bytes
    checksum: int


def _encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


def checksum(name: str, template: bytes, crop: bytes) -> int:
    return zlib.crc32(crop, zlib.crc32(template, zlib.crc32(_encode(name))))


def _settings_row(settings: Settings) -> tuple[bytes, int]:
    text = json.dumps(asdict(settings)).encode()
    return text, zlib.crc32(text)


def create(path: Path) -> None:
    """Make an empty gallery in one step, unless another process gets there first."""
    with draft_beside(path) as draft:
        try:
            with contextlib.closing(sqlite3.connect(draft)) as database, database:
                database.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
                database.execute("INSERT INTO settings VALUES (?, ?, 0)", _settings_row(Settings()))
        except sqlite3.Error as error:
            raise OSError(f"{path} cannot be created: {error}") from error
        if not path.exists():
            # The journal of a gallery since deleted would be played back into this one.
            Path(f"{path}-journal").unlink(missing_ok=True)
        try:
            os.link(draft, path)
        except OSError:  # It exists by now, or the file system has no links.
            if not path.exists():
                draft.rename(path)
    sync_folder(path.parent)


class Store:
    """One connection to a gallery file, used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._refuse_foreign()
        with self._explained():
            self._database = self._connect("mode=rw")
            # No spilling: a writer then shuts readers out only while it commits.
            self._database.executescript(
                "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA cache_spill = OFF"
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextlib.contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """A consistent view of the file or, with ``write``, a change that lands whole or not."""
        with self._lock, self._explained():
            try:
                self._database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self._database.commit()
            finally:
                self._database.rollback()

    def check(self) -> None:
        """Refuse a file whose structure is damaged."""
        with self.transaction():
            self._check_header(self._database)
            verdict = self._database.execute("PRAGMA quick_check(1)").fetchone()[0]
            if self.path.stat().st_size % _PAGE_SIZE:
                raise self.damaged("it is cut short")
        if verdict != "ok":
            raise self.damaged(verdict)

    def damaged(self, cause: object) -> ValueError:
        return ValueError(f"{self.path} is a damaged gallery: {cause}")

    def state(self) -> State:
        query = """SELECT json, checksum, faces, (SELECT ifnull(max(id), 0) FROM faces),
            (SELECT ifnull(max(id), 0) FROM removals) FROM settings"""
        with self._lock, self._explained():
            rows = self._database.execute(query).fetchall()
        if len(rows) != 1:
            raise self.damaged("its settings are missing")
        return State(*rows[0])

    def settings(self, state: State) -> Settings:
        if not isinstance(state.settings, bytes) or zlib.crc32(state.settings) != state.checksum:
            raise self.damaged("its settings fail their checksum")
        return Settings(**json.loads(state.settings))

    def removals_after(self, removal: int) -> list[int]:
        rows = self._database.execute("SELECT face FROM removals WHERE id > ?", (removal,))
        return [face for (face,) in rows]

    def faces_after(self, face: int) -> Iterator[StoredFace]:
        query = "SELECT id, checksum, name, template, crop FROM faces WHERE id > ? ORDER BY id"
        for number, expected, raw, template, crop in self._database.execute(query, (face,)):
            try:
                name = str(raw, "utf-8", "surrogatepass")
                is_whole = checksum(name, template, crop) == expected
            except (TypeError, UnicodeError):
                is_whole = False
            if not is_whole:
                raise self.damaged(f"face {number} fails its checksum")
            yield StoredFace(number, name, template, expected)

    def crop(self, face: int) -> bytes | None:
        with self.transaction():
            row = self._database.execute("SELECT crop FROM faces WHERE id = ?", (face,)).fetchone()
        return bytes(row[0]) if row else None

    def add(self, name: str, template: bytes, crop: bytes) -> None:
        row = checksum(name, template, crop), _PAGE_SIZE, _encode(name), template, crop
        self._database.execute("INSERT INTO faces VALUES (NULL, ?, zeroblob(?), ?, ?, ?)", row)
        self._database.execute("UPDATE settings SET faces = faces + 1")

    def remove(self, faces: Iterable[int]) -> None:
        rows = [(face,) for face in faces]
        self._database.executemany("DELETE FROM faces WHERE id = ?", rows)
        self._database.executemany("INSERT INTO removals VALUES (NULL, ?)", rows)
        self._database.execute("UPDATE settings SET faces = faces - ?", (len(rows),))

    def configure(self, settings: Settings) -> None:
        self._database.execute(
            "UPDATE settings SET json = ?, checksum = ?", _settings_row(settings)
        )

    def _connect(self, options: str) -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?{options}"
        return sqlite3.connect(
            uri, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    def _refuse_foreign(self) -> None:
        # Looks without locks, since merely opening another program's database can change it.
        # What it cannot read, perhaps half way through a write, is left to `check`.
        with (
            contextlib.suppress(sqlite3.Error, UnicodeError),
            contextlib.closing(self._connect("mode=ro&immutable=1")) as database,
        ):
            self._check_header(database)

    def _check_header(self, database: sqlite3.Connection) -> None:
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{self.path} is not a facecore gallery")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise ValueError(f"{self.path} is from a newer facecore (format {version}); upgrade")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns SQLite's errors into ones that name the file."""
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise ValueError(f"the gallery {self.path} is closed") from error
        except (sqlite3.Error, UnicodeError) as error:
            kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if kind == "SQLITE_NOTADB":
                raise ValueError(f"{self.path} is not a facecore gallery") from error
            if kind.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR")):
                raise self.damaged(error) from error
            cause = "it was moved or deleted" if kind == "SQLITE_READONLY_DBMOVED" else error
            raise OSError(f"{self.path}: {cause}") from error
