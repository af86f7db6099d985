"""What is in a library file, and how it is read and changed. docs/formats.md describes it."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from facecore._util.arrays import Array
from facecore.networks import sface
from facecore.storage import kinds
from facecore.storage.kinds import padding_for

# All that is personal comes after a row's padding.
_TABLES = f"""
CREATE TABLE settings (network TEXT NOT NULL, contents INTEGER NOT NULL, grouped INTEGER NOT NULL);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL, checksum INTEGER NOT NULL,
    padding BLOB NOT NULL, record BLOB NOT NULL
);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, photo INTEGER NOT NULL, checksum INTEGER NOT NULL,
    padding BLOB NOT NULL, record BLOB NOT NULL, picture BLOB NOT NULL
);
CREATE TABLE members (face INTEGER PRIMARY KEY, part INTEGER NOT NULL);
CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE names (part INTEGER PRIMARY KEY, padding BLOB NOT NULL, name BLOB NOT NULL);
CREATE TABLE rejections (face INTEGER, part INTEGER, PRIMARY KEY (face, part));
CREATE TABLE joined (part INTEGER PRIMARY KEY);
CREATE TABLE forgotten (folder INTEGER PRIMARY KEY);
CREATE TABLE changes (id INTEGER PRIMARY KEY, token INTEGER);
CREATE INDEX photos_by_key ON photos (key);
CREATE INDEX faces_by_photo ON faces (photo);
CREATE INDEX members_by_part ON members (part);
INSERT INTO settings VALUES ('{sface.MODEL.sha256}', 0, 0);
"""
FACE = np.dtype([("vector", "<f4", 128), ("box", "<i4", 4), ("is_weak", "<i4")])


class Photo(NamedTuple):
    path: str
    #: The file's size, its time in nanoseconds and its SHA-256.
    size: int
    time: int
    digest: str
    #: Those of the upright picture, and the EXIF orientation that makes it so.
    width: int
    height: int
    orientation: int
    #: Whether a face was erased from it, which reading it again must not bring back.
    has_forgotten: bool = False


def key_of(path: str) -> int:
    """A number to look a path up by, since an index of paths would leave copies of them about."""
    return int.from_bytes(hashlib.sha256(os.fsencode(path)).digest()[:7])


class Store(kinds.Store):
    """A library file, within one transaction.

    Each face is in one *part*. A part without a name is a group, and so are all parts of one name.
    """

    noun = "library"

    def check_everything(self) -> None:
        self.check_structure()
        self.photos()
        self.faces()

    def state(self) -> tuple[int, int]:
        """A token that changes with the photos and faces, and the newest part that was grouped."""
        row = self._run("SELECT contents, grouped FROM settings").fetchone()
        if row is None:
            raise self.damaged("its settings are missing")
        return row[0], row[1]

    def mark_contents(self) -> None:
        self._run("UPDATE settings SET contents = ?", (int.from_bytes(os.urandom(7)),))

    def mark_grouped(self) -> None:
        self._run("UPDATE settings SET grouped = ?", (self.new_part(),))

    def photos(self, condition: str = "1", *values: int) -> dict[int, Photo]:
        rows = self._run(f"SELECT id, checksum, record FROM photos WHERE {condition}", values)
        return {row[0]: Photo(*json.loads(self._checked("photo", *row))) for row in rows}

    def photo_at(self, path: str) -> tuple[int, Photo] | None:
        found = self.photos("key = ?", key_of(path)).items()
        return next((pair for pair in found if pair[1].path == path), None)

    def put_photo(self, photo: Photo, number: int | None = None) -> int:
        record = json.dumps(photo).encode()
        row = number, key_of(photo.path), zlib.crc32(record), padding_for(len(record)), record
        return self._insert("REPLACE INTO photos VALUES (?, ?, ?, zeroblob(?), ?)", row)

    def remove_photos(self, ids: Iterable[int]) -> None:
        for photo in ids:
            self.remove_faces(self.faces("photo = ?", photo)[0].tolist())
            self._run("DELETE FROM photos WHERE id = ?", (photo,))
        self.mark_contents()

    def faces(self, condition: str = "1", *values: int) -> tuple[Array, Array, Array]:
        """Their ids in order, their photos' ids and their records."""
        query = f"SELECT photo, id, checksum, record FROM faces WHERE {condition} ORDER BY id"
        ids, photos, records = [], [], bytearray()
        for photo, *row in self._run(query, values):
            records += self._checked("face", *row)
            ids.append(row[0])
            photos.append(photo)
        return np.array(ids, int), np.array(photos, int), np.frombuffer(records, FACE)

    def faces_beside(self, face: int) -> tuple[Array, Array, Array]:
        """Those of its part."""
        part = "SELECT part FROM members WHERE face = ?"
        return self.faces(f"id IN (SELECT face FROM members WHERE part = ({part}))", face)

    def pictures(self, faces: Iterable[int]) -> Iterator[bytes | None]:
        for face in faces:
            row = self._run("SELECT picture FROM faces WHERE id = ?", (face,)).fetchone()
            yield row and row[0]

    def add_face(self, photo: int, record: bytes, picture: bytes, like: int | None = None) -> None:
        """In a part of its own, or with all that is known of the face that it is ``like``."""
        padding = padding_for(len(record) + len(picture))
        row = photo, zlib.crc32(record), padding, record, picture
        face = self._insert("INSERT INTO faces VALUES (NULL, ?, ?, zeroblob(?), ?, ?)", row)
        if like is None:
            return self.assign([(face, self.new_part())])
        for table in "members", "rejections":
            self._run(
                f"INSERT INTO {table} SELECT ?, part FROM {table} WHERE face = ?", (face, like)
            )
        return None

    def remove_faces(self, ids: list[int]) -> None:
        for table, column in ("faces", "id"), ("members", "face"), ("rejections", "face"):
            self.database.executemany(f"DELETE FROM {table} WHERE {column} = ?", zip(ids))

    def members(self) -> Array:
        """Each face's part, in the order of the faces' ids."""
        rows = self._run("SELECT part FROM members ORDER BY face")
        return np.fromiter((part for (part,) in rows), int)

    def new_part(self) -> int:
        part = self._insert("INSERT INTO parts VALUES (NULL)", ())
        self._run("DELETE FROM parts")  # SQLite remembers the highest id.
        return part

    def assign(self, faces_and_parts: Iterable[tuple[int, int]]) -> None:
        self.database.executemany("REPLACE INTO members VALUES (?, ?)", faces_and_parts)

    def join(self, olds_and_news: list[tuple[int, int]]) -> None:
        """Move each old part's faces, and what was said of it, to the new one."""
        self.database.executemany("UPDATE members SET part = ?2 WHERE part = ?1", olds_and_news)
        news, rejected = dict(olds_and_news), self.rejections()
        self.reject((face, news[part]) for face, part in rejected if part in news)
        self.mark_joined(news[part] for part in self.joined() if part in news)

    def joined(self) -> list[int]:
        """The parts that hold groups which the user joined."""
        return [part for (part,) in self._run("SELECT part FROM joined")]

    def mark_joined(self, parts: Iterable[int]) -> None:
        self.database.executemany("REPLACE INTO joined VALUES (?)", zip(parts))

    def names(self) -> dict[int, str]:
        rows = self._run("SELECT part, name FROM names")
        return {part: str(name, "utf-8", "surrogatepass") for part, name in rows}

    def name(self, part: int, name: str | None) -> None:
        self._run("DELETE FROM names WHERE part = ?", (part,))
        if name is not None:
            text = name.encode("utf-8", "surrogatepass")
            row = part, padding_for(len(text)), text
            self._run("INSERT INTO names VALUES (?, zeroblob(?), ?)", row)

    def rejections(self) -> list[tuple[int, int]]:
        return self._run("SELECT face, part FROM rejections").fetchall()

    def reject(self, faces_and_parts: Iterable[tuple[int, int]]) -> None:
        self.database.executemany("REPLACE INTO rejections VALUES (?, ?)", faces_and_parts)

    def unreject(self, face: int, parts: Iterable[int]) -> None:
        query = "DELETE FROM rejections WHERE face = ? AND part = ?"
        self.database.executemany(query, ((face, part) for part in parts))

    def forgotten_folders(self) -> set[int]:
        return {key for (key,) in self._run("SELECT folder FROM forgotten")}

    def forget_folder(self, path: str, is_forgotten: bool) -> None:
        add, drop = "REPLACE INTO forgotten VALUES (?)", "DELETE FROM forgotten WHERE folder = ?"
        self._run(add if is_forgotten else drop, (key_of(path),))

    def mark_change(self) -> int:
        for table in "names", "rejections", "joined":  # A name goes with its last face.
            lives = f"SELECT 1 FROM members WHERE members.part = {table}.part"
            self._run(f"DELETE FROM {table} WHERE NOT EXISTS ({lives})")
        return super().mark_change()

    def _insert(self, statement: str, row: tuple[Any, ...]) -> int:
        return self._run(statement, row).lastrowid or 0

    def _checked(self, kind: str, number: int, checksum: int, record: bytes) -> bytes:
        if not isinstance(record, bytes) or zlib.crc32(record) != checksum:
            raise self.damaged(f"{kind} {number} fails its checksum")
        return record


LIBRARY = kinds.Kind(0x46434C31, _TABLES, [Store])
