"""Transactions on a file that others may be using, replacing or forking.

Each one opens the file anew by its name, so it never works on a file that has been replaced, and
no connection is left to cross a fork.
"""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

from facecore._util import files
from facecore.storage import waiting
from facecore.storage.kinds import PAGE_SIZE, Kind, S, damaged

T = TypeVar("T")
#: What changes when a file does: its inode, its size, and its two times in nanoseconds.
Signature = tuple[int, int, int, int]

# Without fullfsync, macOS lets the drive keep a commit in its cache. A temporary file would be
# another copy of the faces.
FOR_WRITING = """PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY"""


class _Replaced(sqlite3.OperationalError):
    """The file was replaced while its lock was waited for, so the new one's must be."""

    sqlite_errorname = "SQLITE_BUSY"


@dataclass(frozen=True)
class File(Generic[S]):
    path: Path
    kind: Kind[S]

    def read(self, work: Callable[[S], T]) -> T:
        """Run ``work`` on a consistent view of the file."""

        def attempt(_: threading.Event) -> T:
            with self.reading() as database:
                return work(self.kind.open(database, self.path))

        return self.when_free(attempt)

    def write(self, work: Callable[[S], T]) -> T:
        """Run ``work`` as one change, which lands whole or not at all."""

        def attempt(cancelled: threading.Event) -> T:
            with self._locked() as database:
                store = self.kind.open_migrated(database, self.path)
                result = work(store)
                store.mark_change()
                waiting.until_free(lambda: database.execute("COMMIT"), cancelled)
                return result

        return self.when_free(attempt)

    def create(self, fill: Callable[[S], object]) -> None:
        """Make the file in one step, unless another process gets there first."""

        def attempt(_: threading.Event) -> None:
            with connect(draft, "mode=rw") as database:
                database.executescript(f"PRAGMA journal_mode = OFF; {self.kind.schema} BEGIN")
                fill(store := self.kind.open(database, draft))
                store.mark_change()
                database.execute("COMMIT")

        with files.draft_beside(self.path) as draft:
            self.when_free(attempt, must_exist=False)
            files.sync_file(draft)
            try:
                os.link(draft, self.path)
            except OSError:  # It exists by now, or the file system has no links.
                if not self.path.exists():
                    draft.rename(self.path)
        files.sync_folder(self.path.parent)

    def require(self) -> None:
        """Refuse what is plainly of another kind, without locks, which can change a database."""

        def attempt(_: threading.Event) -> None:
            # What cannot be read, perhaps half way through a write, is left to a transaction.
            with (
                contextlib.suppress(sqlite3.Error, UnicodeError),
                connect(self.path, "mode=ro&immutable=1") as database,
            ):
                self.kind.open(database, self.path)

        if not self.path.is_file():
            raise FileNotFoundError(f"there is no {self.kind.noun} file at {self.path}")
        self.when_free(attempt)

    def signature(self) -> Signature:
        try:
            return _signature(self.path)
        except FileNotFoundError:
            raise self._gone() from None

    @property
    def journal(self) -> Path:
        return Path(f"{self.path}-journal")

    def when_free(self, attempt: Callable[[threading.Event], T], must_exist: bool = True) -> T:
        """Try until the file is free, with errors that name it."""
        try:
            return waiting.when_free(attempt)
        except (sqlite3.Error, UnicodeError) as error:
            raise self.explained(error, must_exist) from error

    def explained(self, error: Exception, must_exist: bool = True) -> Exception:
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if must_exist and not self.path.exists():
            return self._gone()
        if name == "SQLITE_NOTADB":
            return self.kind.foreign(self.path)
        if is_damage(error):
            return damaged(self.path, self.kind.noun, error)
        cause = "it was replaced" if name == "SQLITE_READONLY_DBMOVED" else error
        return OSError(f"{self.path}: {cause}")

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Read-only, because then SQLite reports a crash's journal and does not play it back."""
        with connect(self.path, "mode=ro") as database:
            try:
                database.executescript("BEGIN; PRAGMA user_version")
            except sqlite3.Error as error:
                if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                    raise
                self._recover()
                raise _Replaced from error
            yield database

    @contextlib.contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        """A connection that holds the right to write."""
        with self.reading():  # Which deals with a journal first.
            inode = self.path.stat().st_ino
        with connect(self.path, "mode=rw") as database:
            # No spilling: a writer then shuts readers out only while it commits.
            database.executescript(f"{FOR_WRITING}; PRAGMA cache_spill = OFF; BEGIN IMMEDIATE")
            if self.path.stat().st_ino != inode:
                raise _Replaced
            yield database

    def _recover(self) -> None:
        """Play a journal back only into a file that needs it, and so not into a copy put back."""
        with contextlib.suppress(FileNotFoundError):  # Another process has seen to it.
            journal = _signature(self.journal)
            if not (self.kind.formats[-1].has_digest and self._is_whole()):
                with connect(self.path, "mode=rw") as database:
                    database.executescript(f"{FOR_WRITING}; PRAGMA user_version")
            elif _signature(self.journal) == journal:
                files.sync_file(self.path)
                self.journal.unlink()

    def _is_whole(self) -> bool:
        try:
            with connect(self.path, "mode=ro&immutable=1") as database:
                self.kind.open(database, self.path).check_everything()
                pages = database.execute("PRAGMA page_count").fetchone()[0]
                return bool(self.path.stat().st_size == pages * PAGE_SIZE)
        except (sqlite3.Error, ValueError):
            return False

    def _gone(self) -> FileNotFoundError:
        return FileNotFoundError(f"the {self.kind.noun} {self.path} has been moved or deleted")


def is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_NOTADB"))


def file_uri(path: os.PathLike[str] | str) -> str:
    """SQLite refuses a host in a URI, so a Windows network path goes after an empty one."""
    name = os.fspath(path).replace("\\", "/") if os.name == "nt" else os.fspath(path)
    return "file://" + "/" * (not name.startswith("/")) + quote(os.fsencode(name))


def connect(path: Path, options: str) -> contextlib.closing[sqlite3.Connection]:
    uri, timeout = f"{file_uri(path)}?{options}", waiting.ONE_TRY
    return contextlib.closing(sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True))


def _signature(path: Path) -> Signature:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
