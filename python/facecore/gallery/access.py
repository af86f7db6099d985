"""Transactions on a gallery file that others may be using, replacing or forking.

Each one opens the file anew by its name, so it never works on a file that has been replaced, and
no connection is left to cross a fork. The main thread hands its own to a helper: a signal handler
may then use the gallery without waiting for the very thread that it interrupted, and Ctrl-C is
heard while another process holds the lock.
"""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from facecore._util import files
from facecore.gallery import store
from facecore.gallery.store import Settings, Store

T = TypeVar("T")

#: How long another's lock is waited for in all, and at one try, in seconds.
_WAIT, _TRY = 120, 0.02
# No spilling: a writer then shuts readers out only while it commits. Without fullfsync, macOS
# lets the drive keep a commit in its cache. A temporary file would be another copy of the faces.
_FOR_WRITING = """PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
    PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY"""


class _Gate:
    """Waits until no connection is open, as a fork must: a child would inherit their locks."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed, self._users, self._shut = threading.Condition(), 0, 0

    @contextlib.contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._shut)
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def shut(self) -> None:
        with self._changed:
            self._shut += 1
            self._changed.wait_for(lambda: not self._users)

    def open(self) -> None:
        with self._changed:
            self._shut -= 1
            self._changed.notify_all()


_GATE = _Gate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_GATE.shut, after_in_parent=_GATE.open, after_in_child=_GATE.reset)


def read(path: Path, work: Callable[[Store], T]) -> T:
    """Run ``work`` on a consistent view of the file."""

    def attempt(_: threading.Event) -> T:
        with _reading(path) as database:
            return work(Store(database, path))

    return _persist(path, attempt)


def write(path: Path, work: Callable[[Store], T]) -> T:
    """Run ``work`` as one change, which lands whole or not at all."""

    def attempt(cancelled: threading.Event) -> T:
        with locked(path) as database:
            opened = Store(database, path)
            if opened.version < store.FORMAT_VERSION:
                _drop_free_pages(opened)
            if (opened := Store(database, path)).version < store.FORMAT_VERSION:
                opened.migrate()
            result = work(opened)
            opened.mark_change()
            _until_free(lambda: database.execute("COMMIT"), cancelled)
            return result

    return _persist(path, attempt)


def create(path: Path, settings: Settings) -> None:
    """Make an empty gallery in one step, unless another process gets there first."""

    def fill(_: threading.Event) -> None:
        with connect(draft, "mode=rw") as database:
            database.executescript(f"PRAGMA journal_mode = OFF; {store.SCHEMA} BEGIN")
            new = Store(database, draft)
            new.write_settings(settings)
            new.mark_change()
            database.execute("COMMIT")

    with files.draft_beside(path) as draft:
        _persist(path, fill, must_exist=False)
        files.sync_file(draft)
        try:
            os.link(draft, path)
        except OSError:  # It exists by now, or the file system has no links.
            if not path.exists():
                draft.rename(path)
    files.sync_folder(path.parent)


def replace_with(path: Path, draft: Path) -> None:
    """Put a whole gallery in the place of ``path``, once no write is under way there."""

    def attempt(_: threading.Event) -> None:
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(path))
            except (sqlite3.Error, ValueError) as error:  # Nobody writes to a lost or broken file.
                if _is_busy(error):
                    raise
            if os.name == "nt":  # Windows cannot replace a file that is open.
                held.close()
            _journal(path).unlink(missing_ok=True)
            draft.replace(path)

    _persist(path, attempt, must_exist=False)
    files.sync_folder(path.parent)


def refuse_foreign(path: Path) -> None:
    """Refuse what is plainly no gallery, without locks: opening a database can change it."""

    def attempt(_: threading.Event) -> None:
        # What cannot be read, perhaps half way through a write, is left to a transaction.
        with (
            contextlib.suppress(sqlite3.Error, UnicodeError),
            connect(path, "mode=ro&immutable=1") as database,
        ):
            store.check_header(database, path)

    _persist(path, attempt)


def file_uri(path: os.PathLike[str] | str) -> str:
    """SQLite refuses a host in a URI, so a Windows network path goes after an empty one."""
    name = os.fspath(path).replace("\\", "/") if os.name == "nt" else os.fspath(path)
    return "file://" + "/" * (not name.startswith("/")) + quote(os.fsencode(name))


def connect(path: Path, options: str) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{file_uri(path)}?{options}"
    return contextlib.closing(sqlite3.connect(uri, timeout=_TRY, isolation_level=None, uri=True))


@contextlib.contextmanager
def locked(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection that holds the right to write."""
    with _reading(path):  # Which deals with a journal first.
        inode = path.stat().st_ino
    with connect(path, "mode=rw") as database:
        database.executescript(f"{_FOR_WRITING}; BEGIN IMMEDIATE")
        if path.stat().st_ino != inode:
            raise _Replaced
        yield database


class _Replaced(sqlite3.OperationalError):
    """The file was replaced while its lock was waited for, so the new one's must be."""

    sqlite_errorname = "SQLITE_BUSY"


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Read-only, because then SQLite reports a crash's journal and does not play it back."""
    with connect(path, "mode=ro") as database:
        try:
            database.executescript("BEGIN; PRAGMA user_version")
        except sqlite3.Error as error:
            if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                raise
            _recover(path)
            raise _Replaced from error
        yield database


def _recover(path: Path) -> None:
    """Play a journal back only into a file that needs it, and so not into a restored backup."""
    with contextlib.suppress(FileNotFoundError):  # Another process has seen to it.
        journal = signature(_journal(path))
        if not _is_whole(path):
            with connect(path, "mode=rw") as database:
                database.executescript(f"{_FOR_WRITING}; PRAGMA user_version")
        elif signature(_journal(path)) == journal:
            files.sync_file(path)
            _journal(path).unlink()


def _is_whole(path: Path) -> bool:
    try:
        with connect(path, "mode=ro&immutable=1") as database:
            check_everything(Store(database, path))
            pages = database.execute("PRAGMA page_count").fetchone()[0]
            return bool(path.stat().st_size == pages * store.PAGE_SIZE)
    except (sqlite3.Error, ValueError):
        return False


def check_everything(opened: Store) -> None:
    """Refuse a file unless every byte that matters is as it was written."""
    opened.check_structure()
    summary, checksums = opened.summary(), []
    for face, checksum, _ in opened.faces_after(0):
        opened.portrait(face)
        checksums.append(checksum)
    opened.check_totals(summary, len(checksums), sum(checksums))


def first_bytes(path: Path, count: int) -> bytes:
    """Closing any handle on a file drops the process's locks on it, so none may be held."""
    _GATE.shut()
    try:
        with path.open("rb") as file:
            return file.read(count)
    finally:
        _GATE.open()


def signature(path: Path) -> tuple[int, int, int, int]:
    """What changes when a file does: its inode, its size, and its two times in nanoseconds."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _journal(path: Path) -> Path:
    return Path(f"{path}-journal")


def _drop_free_pages(opened: Store) -> None:
    """Turn on auto_vacuum, which cannot be done in a transaction and changes no contents."""
    if not opened.database.execute("PRAGMA auto_vacuum").fetchone()[0]:
        check_everything(opened)
        opened.database.commit()
        opened.database.executescript("PRAGMA auto_vacuum = FULL; VACUUM; BEGIN IMMEDIATE")


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _until_free(attempt: Callable[[], T], cancelled: threading.Event) -> T:
    deadline = time.monotonic() + _WAIT
    while not cancelled.is_set():
        try:
            return attempt()
        except sqlite3.Error as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(_TRY / 10)
    raise InterruptedError


def _persist(path: Path, attempt: Callable[[threading.Event], T], must_exist: bool = True) -> T:
    """Try until the file is free, off the main thread, with errors that name the file."""
    cancelled = threading.Event()

    def once() -> T:
        with _GATE.passing():
            return attempt(cancelled)

    def run() -> T:
        try:
            return _until_free(once, cancelled)
        except (sqlite3.Error, UnicodeError) as error:
            raise _explained(path, error, must_exist) from error

    try:
        return _off_the_main_thread(run)
    finally:
        cancelled.set()


def _off_the_main_thread(function: Callable[[], T]) -> T:
    main = threading.main_thread()
    # Once the main thread has finished, as in an atexit handler, no other can be started.
    if threading.current_thread() is not main or not main.is_alive():
        return function()
    results: list[T] = []
    errors: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)
        done.set()

    threading.Thread(target=run).start()
    while not done.wait(5 * _TRY):  # A signal that reached another thread would not end a wait.
        pass
    if errors:
        raise errors.pop()
    return results[0]


def _explained(path: Path, error: Exception, must_exist: bool) -> Exception:
    kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    if must_exist and not path.exists():
        return gone(path)
    if kind == "SQLITE_NOTADB":
        return ValueError(f"{path} is not a facecore gallery")
    if kind.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR")):
        return store.damaged(path, error)
    return OSError(f"{path}: {'it was replaced' if kind == 'SQLITE_READONLY_DBMOVED' else error}")


def gone(path: Path) -> FileNotFoundError:
    return FileNotFoundError(f"the gallery {path} has been moved or deleted")
