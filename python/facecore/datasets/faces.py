"""A data set in memory."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from facecore._util.arrays import Array, ArrayLike
from facecore._util.labels import as_labels, encode_labels, members
from facecore.faces.face import PORTRAIT_PLACE
from facecore.images.stacks import as_stack

#: Neighbouring pixels of a face are correlated by more than this, even in heavy noise.
_LEAST_CORRELATION = 0.15


@dataclass(eq=False, repr=False)
class Faces:
    """Grey images of one size, each with the person it shows.

    Attributes
    ----------
    images : array of shape (n, h, w)
    labels : array of shape (n,)
    paths : list of Path
        The file of each image; empty if they did not come from files of their own.
    meta : dict of arrays of shape (n,)
        Whatever else is known of each image, such as Yale B's ``subset``.
    name : str
    notes : list of str
        What the loader left out or changed.
    colour : uint8 array of shape (n, height, width, 3), or None
        The same faces in RGB, for the methods with a network. Detected faces have more around
        them here than in ``images``.
    pairs : array of shape (n_pairs, 3), or None
        The set's own pairs to verify: two indices and a fold.
    detected : bool
        Whether the detector cut the images out of photos.
    portraits : uint8 array of shape (n, 192, 176, 3), or None
        Detected faces in RGB, aligned and wide enough for any network. ``colour`` is part of it.
    """

    images: Array
    labels: Array
    paths: list[Path] = field(default_factory=list)
    meta: dict[str, Array] = field(default_factory=dict)
    name: str = "faces"
    notes: list[str] = field(default_factory=list)
    colour: Array | None = None
    pairs: Array | None = None
    detected: bool = False
    portraits: Array | None = None

    def __post_init__(self) -> None:
        self.images, self.labels = as_stack(self.images)[0], as_labels(self.labels)
        if self.portraits is not None:
            self.colour = self.portraits[PORTRAIT_PLACE]
        self.meta = {key: np.asarray(column) for key, column in self.meta.items()}
        for key, column in {"labels": self.labels, **self.meta}.items():
            if len(column) != len(self):
                raise ValueError(f"there are {len(self)} images but {len(column)} of {key!r}")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        count, height, width = self.images.shape
        people = len(set(self.labels.tolist()))
        return f"<Faces {self.name}: {count} images of {people} people, {height}x{width}>"

    def select(self, which: ArrayLike) -> Self:
        """The images at some indices, or where a mask is true."""
        kept = np.arange(len(self))[which]
        paths = [self.paths[index] for index in kept] if self.paths else []
        meta = {key: column[kept] for key, column in self.meta.items()}
        columns = ("images", "labels", "colour" if self.portraits is None else "portraits")
        arrays = {name: vars(self)[name][kept] for name in columns if vars(self)[name] is not None}
        return replace(self, **arrays, paths=paths, meta=meta, pairs=self._pairs_among(kept))

    def pictures(self, colour: bool, aligned: bool) -> Array:
        """The form of the faces that a method asks for, or grey if there is no ``colour``."""
        if not aligned:
            return self.colour if colour and self.colour is not None else self.images
        if self.portraits is None:
            raise ValueError(f"aligned portraits need {self.name} loaded with detection and colour")
        return self.portraits

    def _pairs_among(self, kept: Array) -> Array | None:
        if self.pairs is None:
            return None
        places = np.full(len(self), -1)
        places[kept] = np.arange(len(kept))
        pairs = np.column_stack([places[self.pairs[:, :2]], self.pairs[:, 2]])
        return np.asarray(pairs[(pairs >= 0).all(axis=1)])

    def by_person(self) -> list[Array]:
        """The indices of each person's images, with people in sorted order."""
        return members(encode_labels(self.labels)[1])

    def describe(self, index: int) -> str:
        """A short name for one image."""
        return "/".join(self.paths[index].parts[-2:]) if self.paths else f"image {index}"

    def fingerprint(self) -> str:
        """SHA-256 of the pixels and labels, in order."""
        header = (self.images.shape, self.images.dtype.name, self.labels.tolist())
        digest = hashlib.sha256(ascii(header).encode())
        digest.update(np.ascontiguousarray(self.images).data)
        return digest.hexdigest()

    def duplicates(self) -> list[list[int]]:
        """Groups of images with identical pixels."""
        groups = defaultdict(list)
        for index, image in enumerate(self.images):
            groups[hashlib.sha256(image.tobytes()).digest()].append(index)
        return [group for group in groups.values() if len(group) > 1]

    def noise_only(self) -> list[int]:
        """Images whose neighbouring pixels are unrelated, as in no picture of anything."""

        def is_noise(image: Array) -> bool:
            pixels = image.astype(np.float32)
            steps = min(np.square(np.diff(pixels, axis=axis)).mean() for axis in (0, 1))
            return bool(steps > 2 * (1 - _LEAST_CORRELATION) * pixels.var())

        has_neighbours = min(self.images.shape[1:]) > 1
        return [
            index for index, image in enumerate(self.images) if has_neighbours and is_noise(image)
        ]

    def blanks(self) -> list[int]:
        """Images of one flat grey."""
        is_flat = self.images.min(axis=(1, 2)) == self.images.max(axis=(1, 2))
        return [int(index) for index in np.flatnonzero(is_flat)]
