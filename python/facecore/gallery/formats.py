"""Galleries of earlier formats: how each reads as today's, and its one step to the next."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from facecore import _native
from facecore.faces.face import CROP_SHAPE
from facecore.gallery.store import TABLES, Row, Settings, Store, StoredFace, Summary
from facecore.matching.methods import Method
from facecore.networks.choice import to_record
from facecore.networks.dlib import Dlib
from facecore.storage.kinds import Change, Kind

_SINCE_3 = "network", "needs_upgrade", "own_rule"


class Format2(Store):
    """Its one network was dlib's, whose weights it did not record."""

    def migrate(self) -> None:
        self.write_settings(self.summary().settings)
        self._run("PRAGMA user_version = 3")

    def _settings(self, stored: dict[str, Any]) -> Settings:
        network = Dlib(sha256="") if stored.get("method") == "hybrid" else None
        return Settings(**stored, network=to_record(network), needs_upgrade=bool(network))


class Format1(Format2):
    """It had no records, portraits or history, and another elastic score."""

    #: How far its offset had to rise for a tenth as many false accepts.
    _OFFSET_PER_DECADE = 1.7
    _TO_FORMAT_2 = (
        "ALTER TABLE settings ADD digest INTEGER",
        "ALTER TABLE settings ADD token INTEGER",
        "ALTER TABLE faces ADD record BLOB",
        "ALTER TABLE faces ADD portrait BLOB",
        "DROP TABLE removals",
        "CREATE TABLE changes (id INTEGER PRIMARY KEY, face INTEGER, token INTEGER)",
        "UPDATE settings SET digest = (SELECT ifnull(sum(checksum), 0) FROM faces)",
        "PRAGMA user_version = 2",
    )

    def migrate(self) -> None:
        if not self._run("PRAGMA auto_vacuum").fetchone()[0]:
            # This cannot be done in a transaction, and changes no contents.
            self.check_everything()
            self.database.commit()
            self.database.executescript("PRAGMA auto_vacuum = FULL; VACUUM; BEGIN IMMEDIATE")
            return
        settings, ids = vars(self.summary().settings), self.ids()
        for statement in self._TO_FORMAT_2:
            self._run(statement)
        for face, _, _ in self.faces(ids):
            self.rewrite(face)
        self._write_json({key: value for key, value in settings.items() if key not in _SINCE_3})
        self.mark_change()

    def summary(self) -> Summary:
        stored, faces = self._settings_row(3)
        # A calibration belongs to the old score. As much is kept as made the rule stricter.
        offset = max(stored["offset"], 0) / self._OFFSET_PER_DECADE * Method().rule.per_decade
        changes = {"offset": offset, "needs_calibration": stored["offset"] != 0}
        return Summary(self._settings(stored | changes), faces, None, None)

    def last_change(self) -> None:
        return None

    def has_had(self, change: Change | None) -> bool:
        return False

    def is_part_of(self, other: Store) -> bool:
        """With no history to go by, whether ``other`` has every face under the same name."""
        theirs = {(face.name, crop) for face, _, crop in other.faces_after(0)}
        return all((face.name, crop) in theirs for face, _, crop in self.faces_after(0))

    def _rows(self, condition: str, value: int) -> Iterator[tuple[Any, ...]]:
        query = f"SELECT id, checksum, name, template, crop FROM faces WHERE {condition}"
        return self._run(query, (value,))

    def _face(self, number: int, checksum: int, name: bytes, *rest: bytes) -> Row | None:
        """With a template that is made again from the crop."""
        template, crop = rest
        if zlib.crc32(crop, zlib.crc32(template, zlib.crc32(name))) != checksum:
            return None
        template = _native.templates(np.frombuffer(crop, "u1").reshape(1, *CROP_SHAPE)).tobytes()
        face = StoredFace(number, str(name, "utf-8", "surrogatepass"), template, crop, b"{}")
        return face, checksum, zlib.crc32(crop)


#: When what is stored changes, add a format here, and give the one before it a ``migrate``.
GALLERY = Kind[Store](0x46434731, TABLES, (Format1, Format2, Store))  # "FCG1"
