"""What galleries and libraries have in common: a header, a chain of formats and a history."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

PAGE_SIZE = 4096
#: The id and the random token of a write, which tell one history of a file from another.
Change = tuple[int, int]


class Store(ABC):
    """A file within one transaction.

    Each earlier format is a subclass of the next, which reads as if it had been migrated.
    """

    noun: ClassVar[str]
    #: Whether ``check_everything`` can tell a write that only half landed.
    has_digest: ClassVar[bool] = False

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.database, self.path = database, path
        self._run = database.execute

    def migrate(self) -> None:
        """Take one step towards the next format, within the transaction of a write."""
        raise NotImplementedError

    @abstractmethod
    def check_everything(self) -> None:
        """Refuse the file unless every byte that matters is as it was written."""

    def check_structure(self) -> None:
        verdict = self._run("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok" or self.path.stat().st_size % PAGE_SIZE:
            raise self.damaged("it is cut short" if verdict == "ok" else verdict)

    def damaged(self, cause: object) -> ValueError:
        return damaged(self.path, self.noun, cause)

    def last_change(self) -> Change | None:
        query = "SELECT id, token FROM changes ORDER BY id DESC LIMIT 1"
        change: Change | None = self._run(query).fetchone()
        return change

    def has_had(self, change: Change | None) -> bool:
        query = "SELECT 1 FROM changes WHERE id = ? AND token = ?"
        return change is not None and bool(self._run(query, change).fetchone())

    def is_part_of(self, other: Self) -> bool:
        """Whether ``other`` has had every change that this file has."""
        return other.has_had(self.last_change())

    def mark_change(self) -> int:
        """End a write with a token that no other history of this file has."""
        token = int.from_bytes(os.urandom(7))
        self._run("INSERT INTO changes (token) VALUES (?)", (token,))
        return token


S = TypeVar("S", bound=Store)


@dataclass(frozen=True)
class Kind(Generic[S]):
    """A kind of file: its id in SQLite's header, its tables, and its formats from the first on."""

    application_id: int
    tables: str
    formats: Sequence[type[S]]

    @property
    def noun(self) -> str:
        return self.formats[-1].noun

    @property
    def schema(self) -> str:
        # A failed write leaves its data on the free pages that it took, so auto_vacuum keeps none.
        return f"""PRAGMA page_size = {PAGE_SIZE}; PRAGMA auto_vacuum = FULL;
            PRAGMA application_id = {self.application_id};
            PRAGMA user_version = {len(self.formats)}; {self.tables}"""

    def open(self, database: sqlite3.Connection, path: Path) -> S:
        """The file in its own format, if it is one of this kind that this release can read."""
        if database.execute("PRAGMA application_id").fetchone()[0] != self.application_id:
            raise self.foreign(path)
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self.formats):
            raise ValueError(f"{path} is from a newer facecore (format {version}); upgrade")
        if version < 1:
            raise damaged(path, self.noun, "it has no format")
        store: S = self.formats[version - 1](database, path)
        return store

    def open_migrated(self, database: sqlite3.Connection, path: Path) -> S:
        while type(store := self.open(database, path)) is not self.formats[-1]:
            store.migrate()
        return store

    def foreign(self, path: Path) -> ValueError:
        return ValueError(f"{path} is not a facecore {self.noun}")


def padding_for(size: int) -> int:
    """How many zeros, put before a row's last ``size`` bytes, push those onto overflow pages.

    SQLite leaves stale copies of the start of a row behind when it rebalances, which
    ``secure_delete`` misses. That start is about an eighth of a page, and what fills no page.
    """
    return PAGE_SIZE // 8 + -size % (PAGE_SIZE - 4)


def damaged(path: Path, noun: str, cause: object) -> ValueError:
    return ValueError(f"{path} is a damaged {noun}: {cause}")
