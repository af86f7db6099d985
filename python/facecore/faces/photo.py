"""A photo, decoded no finer than the views that are asked of it."""

import contextlib
import functools
import math
import threading
from typing import Self

import numpy as np
from PIL import Image

from facecore import _native
from facecore._util.arrays import Array, Shape
from facecore._util.sharing import PerProcess
from facecore._util.threads import get_num_threads, on_a_new_thread
from facecore.faces.geometry import Frame
from facecore.images.decoding import ImageFile, Picture, as_bytes, is_encoded, upright_size

#: A JPEG decodes at 1/2, 1/4 or 1/8 of its size much faster. Up to this many pixels on the
#: longer side, a second decoding for the face would cost more than that saves.
_DRAFT_SIDE = 640
_MOST_DRAFT_HALVINGS = 3
#: Photos of more pixels than this are held one to a core, however many threads ask.
_LARGE = 1_000_000
_ROOM = PerProcess(lambda: threading.Semaphore(max(get_num_threads(), 2)))


class Photo:
    """RGB pixels at full size, at half size, and so on. Use it in a ``with`` block.

    Given a ``side``, a file is decoded only once, to at least that many pixels on its longer side.
    """

    def __init__(self, picture: Picture, bgr: bool = False, side: int | None = None) -> None:
        self._side = side
        self._held = contextlib.ExitStack()
        self._has_room = False
        self._levels: dict[int, Array] = {}
        self._picture, self._bgr = picture, bgr
        self._file = ImageFile(picture) if is_encoded(picture) else None  # type: ignore[arg-type]

    def __enter__(self) -> Self:
        with self._held:
            self._load()
            self._held = self._held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._levels.clear()
        self._held.close()

    def view(self, frame: Frame, shape: Shape, border: str = "mean") -> Array:
        """What ``frame`` shows, with its brightest pixel near 255.

        Beyond the photo's edge lies its ``"mean"`` colour, or its ``"mirror"`` image.
        """
        finest = min(self._levels) if self._side else 0
        halvings = max(math.floor(math.log2(abs(frame.step))), finest)
        return view_of(self._level(halvings), frame.shrunk(2**halvings), shape, border)

    def sample(self, frame: Frame, shape: Shape) -> Array:
        """What ``frame`` shows of the finest pixels at hand, neither averaged nor brightened."""
        halvings = min(self._levels)
        origin, step = frame.shrunk(2**halvings)
        axes = origin, step, 1j * step
        return _native.view(self._levels[halvings], axes, shape, "nearest", False)

    def pixels(self) -> Array:
        """The whole photo at its own size."""
        return self._level(0)

    def smallest(self) -> Array:
        """The smallest copy of the whole photo that has been needed."""
        return self._levels[max(self._levels)]

    def _load(self) -> None:
        if self._file is None:
            picture = self._picture
            if isinstance(picture, Image.Image):
                self._wait_for_room(picture.width * picture.height)
            pixels = as_bytes(picture, colour=True, bgr=self._bgr)
            self._levels[0] = np.ascontiguousarray(pixels)
            self.shape: Shape = pixels.shape[:2]
            return
        with self._file.opened() as image:
            if image.format not in ("JPEG", "MPO"):
                self._decode(image, 0)
            self.shape = upright_size(image)[::-1]
            if not self._levels:
                halvings = math.floor(math.log2(max(self.shape) / (self._side or _DRAFT_SIDE)))
                self._decode(image, min(max(halvings, 0), _MOST_DRAFT_HALVINGS))

    def _decode(self, image: Image.Image, halvings: int) -> None:
        width = image.width
        if halvings:
            image.draft("RGB", (max(width >> halvings, 1), max(image.height >> halvings, 1)))
        self._wait_for_room(image.width * image.height)
        decode = functools.partial(as_bytes, image, colour=True)
        pixels = on_a_new_thread(decode) if self._has_room else decode()
        self._levels[round(math.log2(width / image.width))] = pixels

    def _wait_for_room(self, pixels: int) -> None:
        if pixels > _LARGE and not self._has_room:
            self._held.enter_context(_ROOM.value)
            self._has_room = True

    def _level(self, halvings: int) -> Array:
        if self._file and halvings < min(self._levels):
            with self._file.opened() as image:
                self._decode(image, halvings)
        if halvings not in self._levels:
            self._levels[halvings] = _native.halved(self._level(halvings - 1))
        return self._levels[halvings]


def view_of(pixels: Array, frame: Frame, shape: Shape, border: str = "mean") -> Array:
    """``Photo.view``, of RGB pixels that are fine enough for it and no finer."""
    return _native.view(pixels, (frame.origin, frame.step, 1j * frame.step), shape, border, True)


def as_planes(rgb: Array, power: float, bgr: bool = False) -> Array:
    """Floats ``(3, h, w)`` to 255: a root of each byte over the brightest, which lifts shadows."""
    return _native.planes(rgb, _lifting(max(int(rgb.max()), 1), power), bgr)


@functools.lru_cache(256)
def _lifting(peak: int, power: float) -> Array:
    return np.asarray((np.arange(256, dtype=np.float32) / peak) ** power * 255)
