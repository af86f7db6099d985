"""Enrolling, identifying and verifying."""

import dataclasses
import difflib
import os
import unicodedata
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.checks import check_count, check_number
from facecore._util.files import PathLike
from facecore._util.progress import track
from facecore.faces.detector import Detector, Face, is_blank, whole_face
from facecore.gallery import store
from facecore.gallery.results import (
    ALREADY_ENROLLED,
    Calibration,
    Candidate,
    Enrolment,
    Match,
    Verification,
)
from facecore.gallery.roster import Roster
from facecore.images.decoding import Picture, as_bytes
from facecore.images.people import Photos, describe, named_photos
from facecore.matching import decision
from facecore.matching.explanation import CROP_SHAPE, Explanation, explain

_CALIBRATION_FACES = 1000
#: A match this rare among strangers is a wrong name, which would wreck a calibration.
_SAME_PERSON_RATE = 1e-8


def _check_rate(rate: float) -> float:
    return check_number("false_accept_rate", rate, 1e-9, 0.5)


class Gallery:
    """People enrolled from photos, kept in one file. Threads and processes may share it.

    A photo is a path, an array or a PIL image. Every change is on disk when its call returns.

    Parameters
    ----------
    path : str or path
    cropped : bool, optional
        Whether pictures are face crops already, so that no detector is needed. The gallery
        remembers it; a new one expects whole photos.
    false_accept_rate : float, optional
        The share of strangers that may get a name, for this object only. By default the
        gallery's own, which is 0.01 until :meth:`calibrate` or :meth:`set_false_accept_rate`.
    bgr : bool
        Whether colour arrays are in OpenCV's order.
    create : bool
        Whether to make the file if there is none.
    detector : path, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        cropped: bool | None = None,
        false_accept_rate: float | None = None,
        bgr: bool = False,
        create: bool = True,
        detector: PathLike | None = None,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._rate = None if false_accept_rate is None else _check_rate(false_accept_rate)
        self._bgr, self._model = bgr, detector
        if create and not self.path.exists():
            store.create(self.path)
        if not self.path.is_file():
            raise FileNotFoundError(f"there is no gallery file at {path}")
        self._open()
        if cropped is not None and cropped != self.cropped:
            if self._current().people:
                kind = "face crops" if self.cropped else "whole photos"
                raise ValueError(f"{path} was enrolled from {kind}, so cropped cannot be {cropped}")
            self._configure(cropped=bool(cropped))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Path]]:
        options: dict[str, Any] = {
            "false_accept_rate": self._rate,
            "bgr": self._bgr,
            "detector": self._model,
        }
        return partial(type(self), create=False, **options), (self.path,)

    def __len__(self) -> int:
        return len(self._current().people)

    def __contains__(self, name: object) -> bool:
        return name in self._current().people

    def close(self) -> None:
        """Let go of the file."""
        self._reader.close()
        self._writer.close()

    @property
    def names(self) -> list[str]:
        """Everybody enrolled, sorted."""
        return list(self.counts)

    @property
    def counts(self) -> dict[str, int]:
        """How many photos each person has."""
        roster = self._current()
        with roster.lock:
            return {name: len(roster.people[name].faces) for name in sorted(roster.people)}

    @property
    def cropped(self) -> bool:
        """Whether pictures are taken to be face crops."""
        return self._current().settings.cropped

    @property
    def false_accept_rate(self) -> float:
        """The share of strangers that may get a name."""
        return self._rate or self._current().settings.false_accept_rate

    def set_false_accept_rate(self, rate: float) -> None:
        """Store a new rate in the gallery."""
        self._configure(false_accept_rate=_check_rate(rate))
        self._rate = None

    def prepare(self) -> None:
        """Load the detector now, if one is needed, rather than at the first photo."""
        self._finder()

    def enroll(self, name: str, photo: Picture) -> Enrolment:
        """Add a photo of one person, new or known.

        Raises ValueError if the photo is no good, and warns if it matches somebody else.
        """
        (result,) = self.enroll_all([(name, photo)])
        if result.is_failure:
            raise ValueError(f"{result.source} was not enrolled: {result.skipped}")
        if result.resembles:
            message = f"{result.source} is enrolled as {name!r} but matches {result.resembles!r}"
            warnings.warn(message, stacklevel=2)
        return result

    def enroll_all(
        self, photos: Photos, *, compare: bool = True, progress: bool = False
    ) -> list[Enrolment]:
        """Enrol many photos, and report on each; a bad one does not stop the rest.

        Parameters
        ----------
        photos : path, or iterable of paths and (name, photo) pairs
            A file is named after its person. A folder holds such files, or a folder a person.
        compare : bool
            Look for somebody else that each photo matches. That is a search a photo; without
            it, time grows only with the number of photos.
        progress : bool
        """
        pairs, size = named_photos(photos), 1 if compare else 256
        batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        shown = track(batches, "Enrolling", progress)
        return [result for batch in shown for result in self._enroll_batch(batch, compare)]

    def remove(self, name: str) -> None:
        """Erase a person from the file. Raises KeyError if they are not in it."""
        self._current()
        with self._writer.transaction(write=True):
            self._writer.remove(self._faces_of(name))
        self._current()

    def crops(self, name: str) -> Array:
        """The aligned faces that are stored for a person, ``(n, 96, 80)``."""
        stored = (self._reader.crop(face) for face in self._faces_of(name))
        return np.frombuffer(b"".join(filter(None, stored)), np.uint8).reshape(-1, *CROP_SHAPE)

    def identify(self, photo: Picture, top: int = 5) -> Match:
        """Who the largest face in a photo is, with the ``top`` candidates."""
        faces = self._find(photo)
        return self._match(faces[0], top) if faces else Match(None, problem=self._nothing(photo))

    def identify_all(self, photo: Picture, top: int = 5) -> list[Match]:
        """A match for every face in a photo, largest first."""
        return [self._match(face, top) for face in self._find(photo)]

    def verify(self, name: str, photo: Picture) -> Verification:
        """Whether :meth:`identify` would give this name. Raises KeyError if it is not enrolled."""
        crops, faces = self.crops(name), self._find(photo)
        if not faces:
            return Verification(False, problem=self._nothing(photo))
        score = max(_native.explain(faces[0].crop[None], crop[None])[0] for crop in crops)
        return Verification(self._match(faces[0], 1).name == self._enrolled(name), score)

    def explain(self, name: str, photo: Picture) -> Explanation:
        """How the largest face in a photo fits the most alike of a person's faces."""
        crops, faces = self.crops(name), self._find(photo)
        if not faces:
            raise ValueError(f"{describe(photo)}: {self._nothing(photo)}")
        return max((explain(faces[0].crop, crop) for crop in crops), key=lambda fit: fit.score)

    def calibrate(self, photos: Photos = (), false_accept_rate: float | None = None) -> Calibration:
        """Fit the threshold to your own faces and camera, and store it.

        Every enrolled face, and each of ``photos``, is tried as a stranger with its own person
        left out. ``photos`` are given as for :meth:`enroll_all`, of people enrolled or not.
        """
        rate = self.false_accept_rate if false_accept_rate is None else false_accept_rate
        _check_rate(rate)
        found = [(name, self._sole_crop(photo)) for name, photo in named_photos(photos)]
        usable = [(name, crop) for name, crop in found if not isinstance(crop, str)]
        new = [(name, crop) for name, crop in usable if not self._has(name, crop)]
        strangers, genuine = [], []
        for trial, (name, crop) in enumerate(new + self._sample_of_crops()):
            ranked = self._roster.rank(crop, decision.PEOPLE_COMPARED + 1)
            if others := [candidate for candidate in ranked if candidate.name != name]:
                strangers.append(self._margin(others, rate))
                if self._margin(others, _SAME_PERSON_RATE) >= 0:
                    raise ValueError(
                        f"a photo of {name!r} matches {others[0].name!r} so well that they must be "
                        "one person; give each person one name, with a folder a person"
                    )
            if trial < len(new) and name in self:
                genuine.append(self._margin(ranked, rate) if ranked[0].name == name else -np.inf)
        if len(strangers) < decision.MIN_TRIALS:
            raise ValueError(
                f"calibration needs {decision.MIN_TRIALS} faces to try as strangers and has "
                f"{len(strangers)}; give it more photos, of people enrolled or not"
            )
        offsets = self._roster.settings.offset, decision.offset_for(strangers, rate)

        def accepted(margins: list[float]) -> tuple[int, int]:
            before, after = (sum(margin >= offset for margin in margins) for offset in offsets)
            return before, after

        self._configure(false_accept_rate=rate, offset=offsets[1])
        self._rate = None
        counts = len(strangers), accepted(strangers), len(genuine), accepted(genuine)
        return Calibration(rate, *counts, skipped=len(found) - len(usable))

    def _open(self) -> None:
        self._process = os.getpid()
        # Two connections, so that this object's readers carry on while its writer waits.
        self._reader, self._writer = store.Store(self.path), store.Store(self.path)
        self._reader.check()
        self._roster = Roster()
        self._roster.refresh(self._reader)

    def _current(self) -> Roster:
        if self._process != os.getpid():  # SQLite's connections must not cross a fork.
            self._open()
        self._roster.refresh(self._reader)
        return self._roster

    def _configure(self, **changes: Any) -> None:
        self._current()
        with self._writer.transaction(write=True):
            self._writer.configure(dataclasses.replace(self._current().settings, **changes))

    def _faces_of(self, name: str) -> dict[int, int]:
        return self._current().faces_of(self._enrolled(name))

    def _enrolled(self, name: str) -> str:
        """The name as it was enrolled: file systems and keyboards compose accents differently."""
        for form in name, *(unicodedata.normalize(kind, str(name)) for kind in ("NFC", "NFD")):
            if form in self:
                return form
        guess = difflib.get_close_matches(str(name), self.names, 1)
        hint = f"; did you mean {guess[0]!r}?" if guess else ""
        raise KeyError(f"{name!r} is not enrolled in {self.path}{hint}")

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._model)

    def _finder(self) -> Callable[[Picture, bool], list[Face]]:
        return whole_face if self.cropped else self._detector.find

    def _find(self, photo: Picture) -> list[Face]:
        return self._finder()(photo, self._bgr)

    def _nothing(self, photo: Picture) -> str:
        """Why no face was found."""
        return "blank" if self.cropped or is_blank(as_bytes(photo, bgr=self._bgr)) else "no face"

    def _sole_crop(self, photo: Picture) -> Array | str:
        """The crop of the one face in a photo, or why there is none."""
        find = self._finder()
        try:
            faces = find(photo, self._bgr)
        except (OSError, ValueError) as error:
            return f"unreadable: {error}"
        if len(faces) == 1:
            # Stretched first, so that a dark face keeps the fractions that shrinking gave it.
            crop = faces[0].crop
            return np.asarray(np.rint(crop * (255 / max(crop.max(), 1))), np.uint8)
        return "several faces" if faces else self._nothing(photo)

    def _match(self, face: Face, top: int) -> Match:
        ranked = self._roster.rank(
            face.crop, max(check_count("top", top), decision.PEOPLE_COMPARED)
        )
        if not ranked:
            return Match(None, box=face.box)
        settings = self._roster.settings
        is_known = self._margin(ranked, self._rate or settings.false_accept_rate) >= settings.offset
        name, score = ranked[0]
        return Match(name if is_known else None, score, tuple(ranked[:top]), face.box)

    def _margin(self, ranked: list[Candidate], rate: float) -> float:
        images = len(self._roster.faces_of(ranked[0].name)) or 1
        return decision.margin([candidate.score for candidate in ranked], images, rate)

    def _has(self, name: str, crop: Array) -> bool:
        return name in self and any(np.array_equal(crop, known) for known in self.crops(name))

    def _sample_of_crops(self) -> list[tuple[str, Array]]:
        names = self.names
        names = names[:: len(names) // _CALIBRATION_FACES + 1]
        each = _CALIBRATION_FACES // max(len(names), 1)
        return [(name, crop) for name in names for crop in self.crops(name)[:each]]

    def _enroll_batch(self, pairs: list[tuple[str, Picture]], compare: bool) -> list[Enrolment]:
        """Prepare outside the transaction, so that other writers wait only for the disk."""
        results: list[Enrolment] = []
        rows = {}
        for name, photo in pairs:
            crop, result = self._sole_crop(photo), Enrolment(name, describe(photo))
            if isinstance(crop, str):
                result = dataclasses.replace(result, skipped=crop)
            else:
                template = _native.templates(crop[None]).astype("<u2").tobytes()
                rows[len(results)] = name, template, crop.tobytes()
                taken_for = self._match(Face(None, crop), 1).name if compare else None
                result = dataclasses.replace(
                    result, resembles=taken_for if taken_for != name else None
                )
            results.append(result)
        with self._writer.transaction(write=True):
            roster, added = self._current(), set()
            for place, row in rows.items():
                if row in added or store.checksum(*row) in roster.faces_of(row[0]).values():
                    results[place] = Enrolment(row[0], results[place].source, ALREADY_ENROLLED)
                else:
                    self._writer.add(*row)
                    added.add(row)
        return results
