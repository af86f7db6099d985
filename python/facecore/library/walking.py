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
    """Clutter and forgotten folders are passed over, and a folder is entered by one path only."""

    def __init__(self, roots: list[str], forgotten: set[int]) -> None:
        self.files: dict[str, Stamp] = {}
        #: The folders that were listed and had something in them.
        self.listed: set[str] = set()
        self.errors: list[str] = []
        #: The paths that are there, but could not be looked at.
        self.failed: set[str] = set()
        self._forgotten, self._entered, self._links = forgotten, set[str](), list(roots)
        while self._links:  # Links come last, so that a photo keeps its real path.
            self._enter(self._links.pop(0))

    def _enter(self, folder: str) -> None:
        if (real := os.path.realpath(folder)) in self._entered:
            return
        self._entered.add(real)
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
            if key_of(entry.path) not in self._forgotten and folders.is_wanted(Path(entry.path)):
                (self._links.append if entry.is_symlink() else self._enter)(entry.path)
        elif f".{entry.name.rpartition('.')[2].lower()}" in folders.SUFFIXES:
            status = entry.stat()
            if entry.is_file():
                self.files[entry.path] = Stamp(status.st_size, status.st_mtime_ns)
