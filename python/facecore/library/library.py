"""The library as its users see it. The work is in the modules beside this one."""

import io
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self, TypeVar

import numpy as np
from PIL import Image

from facecore._util.checks import check_count, check_path
from facecore._util.files import PathLike
from facecore.faces.finder import AnyPhoto, Finder
from facecore.images.people import check_name
from facecore.library import edits, grouping, reading, sidecars
from facecore.library.catalogue import Catalogue
from facecore.library.results import FaceRecord, Group, Scan, Sidecars
from facecore.library.scanning import Scanner
from facecore.library.store import LIBRARY, Store, key_of
from facecore.reports.sheets import contact_sheet
from facecore.storage import backups
from facecore.storage.transactions import File

T = TypeVar("T")

#: The most faces on a contact sheet.
_SHEET = 64


class Library:
    """The faces in folders of photos, grouped by person and kept in one file.

    Threads and processes may share it. Every change is on disk when its call returns, and no photo
    is ever changed. A name or an id that it does not have is a ``KeyError``.

    Parameters
    ----------
    path : str or path
        The library's file.
    create : bool
        Whether to make the file if there is none.
    bgr : bool
        Whether colour arrays given to ``find_like`` are in OpenCV's order.
    """

    def __init__(self, path: PathLike, *, create: bool = True, bgr: bool = False) -> None:
        self.path = check_path("path", path).resolve()
        self._file, self._finder = File(self.path, LIBRARY), Finder(bgr=bgr)
        self._seen: Catalogue | None = Catalogue()
        if create and not self.path.exists():
            self._file.create(lambda _: None)
        self._file.require()
        self._file.read(Store.state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """How many faces it has."""
        return len(self._now().ids)

    def close(self) -> None:
        """Let go of the faces held in memory."""
        self._seen = None

    def scan(
        self, *folders: PathLike, scheduler: str | None = None, progress: bool = False
    ) -> Scan:
        """Find and group the faces below some ``folders``, reading only what is new or changed.

        It can be stopped, and goes on where it was. ``scheduler`` is the address of a Dask cluster
        to send the photos to, and ``progress`` shows a bar.
        """
        roots = [os.path.realpath(check_path("a folder", folder)) for folder in folders]
        if not roots:
            raise ValueError("give at least one folder to scan")
        for root in roots:
            if key_of(root) in self._file.read(Store.forgotten_folders):
                self._file.write(partial(Store.forget_folder, path=root, is_forgotten=False))
        scanner = Scanner(self._file, self._now().photos, roots)
        scanner.follow_moves()
        scanner.read_new(scheduler, progress)
        # Before anything goes, so that a name outlives a photo that was both moved and edited.
        self._regroup()
        scanner.remove_deleted()
        return scanner.report

    def groups(
        self, *, named: bool | None = None, start: int = 0, stop: int | None = None
    ) -> list[Group]:
        """The groups, largest first: all, or those that are ``named`` or not, as a slice."""
        return self._now().groups(named, start, stop)

    def count_groups(self, *, named: bool | None = None) -> int:
        """How many groups there are: all, or those that are ``named`` or not."""
        now = self._now()
        every, people = len(now.sizes[0]), len(now.people)
        return every if named is None else people if named else every - people

    def face(self, face: int) -> FaceRecord:
        """One ``face``, by its id."""
        now = self._now()
        return next(f for f in now.faces_of(now.group_of(_id(face))) if f.id == face)

    def faces(self, group: int, *, start: int = 0, stop: int | None = None) -> list[FaceRecord]:
        """A slice of a ``group``'s faces, the most typical first."""
        (now := self._now()).parts_of(group := _id(group))
        return now.faces_of(
            now.people[now.names[group]][0] if group in now.names else group, start, stop
        )

    def name(self, group: int, name: str | None) -> None:
        """Name a group, or take its name back with None. Groups with one name are one person."""
        text = None if name is None else check_name(name)
        self._write(partial(edits.name, group=_id(group), text=text))

    def join(self, group: int, other: int) -> int:
        """Say that two groups are one person, and return the id of the whole."""
        return self._write(partial(edits.join, group=_id(group), other=_id(other)))

    def reject(self, face: int) -> None:
        """Say that a face is not its group's person, for good."""
        self._write(partial(edits.reject, face=_id(face)))

    def forget(self, name: str | None = None, *, folder: PathLike | None = None) -> int:
        """Erase a person's faces or all those of a ``folder``, and return how many they were.

        A scan does not bring them back, unless it is given that folder or one in it, or a photo
        has been both moved and edited.
        """
        if (name is None) == (folder is None):
            raise ValueError("give either a name or a folder to forget")
        if name is not None:
            return self._write(partial(edits.forget_person, text=name))
        root = os.path.realpath(check_path("folder", folder))
        return self._write(partial(edits.forget_folder, folder=root))

    def find(self, name: str) -> list[FaceRecord]:
        """A person's faces, the most typical first."""
        return (now := self._now()).faces_of(now.person(name)[0])

    def find_like(self, photo: AnyPhoto) -> list[FaceRecord]:
        """The faces that are like the largest one in a ``photo``, best first."""
        face = self._finder.with_layout(self._finder.find(photo).largest(photo))
        scores = (now := self._now()).records["vector"] @ reading.vector_of(face)
        places = np.flatnonzero(scores >= grouping.FLOOR)
        return now.ranked(places, scores[places])

    def pictures(self, faces: Sequence[int]) -> list[bytes | None]:
        """A small JPEG for each of some ``faces``, or None for one that has gone."""
        return self._file.read(lambda store: list(store.pictures(map(_id, faces))))

    def contact_sheet(self, group: int) -> Image.Image:
        """Up to 64 of a ``group``'s faces, from the most typical to the least, with their ids."""
        ids = [face.id for face in self.faces(group)]
        ids = [ids[n] for n in np.linspace(0, len(ids) - 1, min(len(ids), _SHEET), dtype=int)]
        pairs = zip(ids, self.pictures(ids), strict=True)
        return contact_sheet(
            [(f"#{n}", Image.open(io.BytesIO(p))) for n, p in pairs if p], (88, 88)
        )

    def write_sidecars(self, *, progress: bool = False) -> Sidecars:
        """Write the names as face regions in ``photo.jpg.xmp``, and keep all else that it holds."""
        return sidecars.write_all(self._now(), progress)

    def backup(self, path: PathLike, *, force: bool = False) -> None:
        """Write a checked copy to ``path``, as ``Gallery.backup`` does."""
        backups.copy(self._file, check_path("path", path), force)

    def _now(self) -> Catalogue:
        if self._seen is None:
            raise ValueError(f"the library {self.path} is closed")
        self._seen = now = self._file.read(self._seen.refreshed)
        return now

    def _write(self, work: Callable[[Store, Catalogue], T]) -> T:
        before = self._now()  # Most of the reading is done before others are locked out.
        return self._file.write(lambda store: work(store, before.refreshed(store)))

    def _regroup(self) -> None:
        """It is planned outside the transaction, and again if the user has spoken meanwhile."""

        def apply(store: Store, now: Catalogue) -> None:
            grouping.apply(store, unions if now is before else grouping.plan(now))

        if (before := self._now()).parts.max(initial=0) > before.grouped:
            unions = grouping.plan(before)
            self._write(apply)


def _id(number: int) -> int:
    return check_count("an id", number, 0, 2**62)
