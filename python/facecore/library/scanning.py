"""Bringing a library into step with the photos on disk."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from facecore._util.progress import track
from facecore._util.threads import map_in_order
from facecore.images.folders import RAW_SUFFIXES
from facecore.library import reading
from facecore.library.edits import is_below
from facecore.library.reading import Reading
from facecore.library.results import Scan
from facecore.library.store import Photo, Store
from facecore.library.walking import Stamp, Walk
from facecore.storage.transactions import File

#: What has been read is written this often, in seconds, so that a stop loses little.
_WRITE_INTERVAL = 2.0
#: A face in an edited photo is the one that was there if their cosine reaches this; and
#: a face in another file is, if it reaches that.
_SAME_FACE, _COPY = 0.7, 0.9
#: The largest file that is read, in bytes.
LARGEST = 1 << 29


class Scanner:
    def __init__(self, file: File[Store], known: dict[int, Photo], roots: list[str]) -> None:
        for root in roots:
            if not Path(root).is_dir() and not any(is_below(p.path, root) for p in known.values()):
                raise FileNotFoundError(f"there is no folder {root}")
        self._file, self._known = file, dict(known)
        self._walk = Walk(roots, file.read(Store.forgotten_folders))
        self.report = Scan(unreadable=list(self._walk.errors))
        stamps = {photo.path: photo[1:3] for photo in known.values()}
        self._todo = {p: stamp for p, stamp in self._walk.files.items() if stamps.get(p) != stamp}
        self.report.unchanged = len(self._walk.files) - len(self._todo)
        #: For a copy of a photo from which a face was erased, that photo's id.
        self._censored = {photo.digest: n for n, photo in known.items() if photo.has_forgotten}

    def follow_moves(self) -> None:
        """A photo that has left its path, and is found by its contents, keeps all that it had."""
        sizes, left, moves = {stamp.size for stamp in self._todo.values()}, defaultdict(list), {}
        for number, photo in self._known.items():
            if photo.size in sizes and self._has_left(photo.path):
                left[photo.digest].append(number)
        sizes = {self._known[numbers[0]].size for numbers in left.values()}
        paths = [path for path, stamp in self._todo.items() if stamp.size in sizes]
        for path, digest in zip(paths, map_in_order(_digest_of, paths), strict=True):
            if numbers := left.get(digest):
                numbers.remove(n := max(numbers, key=lambda n: self._known[n].path == path))
                size, stamp = self._todo.pop(path)
                moves[n] = self._known[n]._replace(path=path, size=size, time=stamp)
                self.report.moved += path != self._known[n].path
                self.report.unchanged += path == self._known[n].path
        if moves:
            self._file.write(partial(_move, moves=moves))
            self._known |= moves

    def read_new(self, scheduler: str | None, progress: bool) -> None:
        if not self._todo:
            return
        reading.prepare()
        done, written = list[tuple[str, Stamp, Reading]](), time.monotonic()
        try:
            readings = self._readings(scheduler)
            for path, found in track(readings, "Scanning", progress, len(self._todo)):
                if isinstance(found, str):
                    self.report.unreadable.append(f"{path} {found}")
                else:
                    done.append((path, self._todo[path], found))
                if time.monotonic() - written > _WRITE_INTERVAL:
                    batch, done, written = done, [], time.monotonic()
                    self._add(batch)
        finally:
            self._add(done)

    def remove_deleted(self) -> None:
        """Only from a folder that is there and holds something, as an unplugged drive does not."""
        walk, gone, missing = self._walk, [], set()
        for number, photo in self._known.items():
            is_there = photo.path in walk.files or photo.path in walk.failed
            if not is_there and any(is_below(photo.path, root) for root in walk.roots):
                if (folder := os.path.dirname(photo.path)) in walk.listed:  # noqa: PTH120
                    gone.append(number)
                else:
                    missing.add(folder)
        if gone:
            self._file.write(partial(_remove, photos=gone))
        self.report.removed, self.report.missing = len(gone), sorted(missing)

    def _readings(self, scheduler: str | None) -> Iterator[tuple[str, Reading | str]]:
        if scheduler is None:
            found = map_in_order(lambda path: _read(_contents(path)), self._todo)
            yield from zip(self._todo, found, strict=True)
            return
        import joblib

        from facecore._util.cluster import backend

        with backend(-1, scheduler):
            tasks = (joblib.delayed(_read)(_contents(path)) for path in self._todo)
            found = joblib.Parallel(return_as="generator", batch_size=1)(tasks)
            yield from zip(self._todo, found, strict=True)

    def _add(self, batch: list[tuple[str, Stamp, Reading]]) -> None:
        def add(store: Store) -> int:
            store.mark_contents()
            count = 0
            for path, stamp, found in batch:
                photo = Photo(
                    path, *stamp, found.digest, found.width, found.height, found.orientation
                )
                count += _put(store, photo, found, self._censored.get(found.digest))
            return count

        if batch:
            self.report.faces += self._file.write(add)
            self.report.read += len(batch)

    def _has_left(self, path: str) -> bool:
        return (
            not os.path.lexists(path) or os.path.realpath(path) in self._todo or path in self._todo
        )


def _move(store: Store, moves: dict[int, Photo]) -> None:
    replaced = [store.photo_at(photo.path) for photo in moves.values()]
    store.remove_photos(old[0] for old in replaced if old and old[0] not in moves)
    for number, photo in moves.items():
        for old in store.photos("id = ?", number).values():
            store.put_photo(photo._replace(has_forgotten=old.has_forgotten), number)
    store.mark_contents()


def _remove(store: Store, photos: list[int]) -> None:
    """What was said of a face that is going holds for its copies, which are in its part."""
    gone = set(photos)
    for face, part in store.rejections():
        _, (photo,), (record,) = store.faces("id = ?", face)
        if photo in gone:
            ids, _, others = store.faces_beside(face)
            copies = ids[others["vector"] @ record["vector"] >= _COPY]
            store.reject((copy, part) for copy in copies.tolist())
    store.remove_photos(photos)


def _put(store: Store, photo: Photo, found: Reading, censored: int | None) -> int:
    """An edited photo's faces keep what was said of them, and gain none if one was erased.

    Returns how many faces were stored.
    """
    number, old = store.photo_at(photo.path) or (None, None)
    is_censored = censored is not None or bool(old and old.has_forgotten)
    ids, _, records = store.faces("photo = ?", censored or number or 0)
    stale = store.faces("photo = ?", number or 0)[0].tolist()
    number = store.put_photo(photo._replace(has_forgotten=is_censored), number)
    cosines = found.records["vector"] @ records["vector"].T
    for record, picture, row in zip(found.records, found.pictures, cosines, strict=True):
        like = None
        if row.max(initial=0) >= _SAME_FACE:
            like = int(ids[best := np.argmax(row)])
            cosines[:, best] = 0
        if like or not is_censored:
            store.add_face(number, record.tobytes(), picture, like)
    store.remove_faces(stale)
    return len(store.faces("photo = ?", number)[0])


def _contents(path: str) -> bytes | str:
    """The file, or the end of a sentence that says why not."""
    try:
        if Path(path).suffix.lower() in RAW_SUFFIXES:
            return "is a camera's RAW file"
        if Path(path).stat().st_size > LARGEST:
            return f"is over the limit of {LARGEST >> 20} MB"
        return Path(path).read_bytes()
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def _read(contents: bytes | str) -> Reading | str:
    return contents if isinstance(contents, str) else reading.read(contents)


def _digest_of(path: str) -> str:
    contents = _contents(path)
    return "" if isinstance(contents, str) else reading.digest_of(contents)
