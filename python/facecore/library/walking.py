"""The photos below some folders, quickly enough for a hundred thousand."""

import os
from pathlib import Path
from typing import NamedTuple

from facecore.images import folders
from facecore.library.store import key_of


class Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    time: int


class Walk:
    """Clutter and forgotten folders are passed over, and a folder is known by its real path."""

    def __init__(self, roots: list[str], forgotten: set[int]) -> None:
        self.files: dict[str, Stamp] = {}
        #: The folders that were listed and had something in them.
        self.listed: set[str] = set()
        self.errors: list[str] = []
        #: The paths that are there, but could not be looked at.
        self.failed: set[str] = set()
        #: The real paths of the folders that were given, and of those that links lead to.
        self.roots = list(roots)
        self._forgotten, self._entered = forgotten, set[str]()
        for root in self.roots:
            self._enter(root)

    def _enter(self, folder: str) -> None:
        if folder in self._entered or key_of(folder) in self._forgotten:
            return
        self._entered.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            entries = []
            self.errors += [f"{folder}: {error.strerror}"] * Path(folder).exists()
        for entry in (entry for entry in entries if not folders.is_clutter(entry.name)):
            self.listed.add(folder)
            try:
                self._take(entry)
            except OSError as error:
                self.failed.add(entry.path)
                self.errors.append(f"{entry.path}: {error.strerror}")

    def _take(self, entry: os.DirEntry[str]) -> None:
        if entry.is_dir():
            if not entry.is_symlink():
                self._enter(entry.path)
            elif folders.is_wanted(Path(entry.path)):
                real = Path(entry.path).resolve()
                if self._forgotten.isdisjoint(key_of(str(above)) for above in real.parents):
                    self.roots.append(str(real))
        elif f".{entry.name.rpartition('.')[2].lower()}" in folders.SUFFIXES:
            status = entry.stat()
            if entry.is_file():
                self.files[entry.path] = Stamp(status.st_size, status.st_mtime_ns)
