"""What a library answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class FaceRecord:
    """One face in one photo.

    Attributes
    ----------
    id : int
    path : Path
    box : (x, y, width, height)
        In the pixels of the upright photo.
    group : int
    name : str or None
    score : float
        How like its group it is or, from ``find_like``, how like the example.
    """

    id: int
    path: Path
    box: tuple[int, int, int, int]
    group: int
    name: str | None
    score: float

    def to_dict(self) -> dict[str, Any]:
        """The fields, as JSON can hold them."""
        return vars(self) | {"path": str(self.path)}


@dataclass(frozen=True)
class Group:
    """The faces that are taken to be one person.

    Attributes
    ----------
    id : int
        It is never used again for another group.
    name : str or None
    size : int
    faces : list of FaceRecord
        The most typical first.
    """

    id: int
    name: str | None
    size: int
    _faces: Callable[[], list[FaceRecord]] = field(repr=False, compare=False)

    @cached_property
    def faces(self) -> list[FaceRecord]:
        return self._faces()

    def to_dict(self) -> dict[str, Any]:
        """The fields but the faces."""
        return {"id": self.id, "name": self.name, "size": self.size}


@dataclass
class Scan:
    """What a scan did.

    Attributes
    ----------
    read, moved, removed, unchanged : int
        How many photos were new or changed, had moved, had been deleted, and were as before.
    faces : int
        How many faces are in those that were read.
    unreadable : list of str
        A sentence for each photo or folder that could not be read.
    missing : list of str
        The folders that had photos and are now missing or empty. Their faces are kept.
    """

    read: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    faces: int = 0
    unreadable: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


@dataclass
class Sidecars:
    """What writing sidecars did.

    Attributes
    ----------
    written : int
        How many were made, changed or removed.
    failed : list of str
        A sentence for each that was left as it was.
    """

    written: int = 0
    failed: list[str] = field(default_factory=list)
