"""Copying one file over another, through SQLite's backup API.

The copy is an ordinary transaction on the target. So a kill leaves no second copy anywhere, the
target keeps its owner and mode, and those who have it open need not close it.
"""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator

from facecore._util import files
from facecore.storage.kinds import S
from facecore.storage.transactions import FOR_WRITING, File, connect, is_damage
from facecore.storage.waiting import is_busy

#: Pages are copied this many at a time, so that Ctrl-C is heard.
_PAGES = 4096


def copy(source: File[S], path: files.PathLike, force: bool) -> None:
    """Copy only over a file of the same kind which, without ``force``, has nothing to lose."""
    target = File(files.check_output(path, "", lambda _: True).resolve(), source.kind)
    source.require()
    if target.path.exists() and source.path.samefile(target.path):
        raise ValueError(f"{source.path} and {target.path} are the same file")

    def attempt(cancelled: threading.Event) -> None:
        def hear(*_: int) -> None:
            if cancelled.is_set():
                raise InterruptedError

        with source.reading() as database:
            (store := source.kind.open(database, source.path)).check_everything()
            with _blaming(target), _opened(target, None if force else store) as into:
                database.backup(into, pages=_PAGES, progress=hear)

    is_new = not target.path.exists()
    try:
        source.when_free(attempt)
    finally:
        if is_new and target.path.exists() and not target.path.stat().st_size:
            target.path.unlink()
    files.sync_folder(target.path.parent)
    target.read(lambda store: store.check_structure())


@contextlib.contextmanager
def _opened(target: File[S], newer: S | None) -> Iterator[sqlite3.Connection]:
    """The target, with everybody else locked out. It must be part of any ``newer``."""
    with contextlib.suppress(FileExistsError):
        target.path.touch(0o600, exist_ok=False)
    if _is_beyond_reading(target):
        target.journal.unlink(missing_ok=True)
        os.truncate(target.path, 0)
    with connect(target.path, "mode=rw") as database:
        # The lock outlasts this transaction, since a backup needs a target that is in none.
        database.executescript(f"{FOR_WRITING}; BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE")
        is_empty = not target.path.stat().st_size
        if not (newer is None or is_empty or _has_nothing_to_lose(target, database, newer)):
            raise FileExistsError(
                f"{target.path} has changes that {newer.path} lacks, so it is left alone; are the "
                "two the right way round? To replace it all the same, force the backup (--force)"
            )
        database.execute("ROLLBACK")
        yield database


def _has_nothing_to_lose(target: File[S], database: sqlite3.Connection, newer: S) -> bool:
    try:
        return target.kind.open(database, target.path).is_part_of(newer)
    except ValueError:
        return False


def _is_beyond_reading(target: File[S]) -> bool:
    """Whether SQLite cannot write to a damaged file of the right kind. Any other is refused."""
    if target.journal.exists() and not _is_ours(target):  # A first backup was killed.
        _reads(target)
    if target.path.stat().st_size and not _is_ours(target):
        raise FileExistsError(
            f"{target.path} exists and is not a facecore {target.kind.noun}, so it is left alone; "
            "if it is one that is damaged past recognising, move or delete it and try again"
        )
    return not _reads(target)


def _reads(target: File[S]) -> bool:
    try:
        with target.reading() as database:
            database.execute("SELECT * FROM sqlite_master").fetchall()
    except (sqlite3.Error, UnicodeError) as error:
        if not is_damage(error):
            raise
        return False
    return True


def _is_ours(target: File[S]) -> bool:
    """By the id in SQLite's header, which a file that is cut short still has."""
    with (
        contextlib.suppress(sqlite3.DatabaseError),
        connect(target.path, "mode=ro&immutable=1") as database,
    ):
        database.execute("PRAGMA writable_schema = ON")  # Which makes SQLite forgive its size.
        found = database.execute("PRAGMA application_id").fetchone()[0]
        return bool(found == target.kind.application_id)
    return False


@contextlib.contextmanager
def _blaming(target: File[S]) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if is_busy(error):
            raise
        raise target.explained(error) from error
