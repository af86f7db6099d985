"""Writing H.264 that browsers play."""

import contextlib
import os
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from facecore._util import files
from facecore._util.arrays import Array
from facecore._util.threads import get_num_threads
from facecore.video.decoding import library

_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}


class Recording:
    """Writes RGB frames, each at its own time, to a new file that only its owner can read."""

    def __init__(self, path: files.PathLike, fps: float) -> None:
        self._path = files.check_output(path, "empty", lambda _: False)
        if self._path.suffix.lower() not in _FORMATS:
            raise ValueError(f"{path} cannot be written; name it {', '.join(_FORMATS)}")
        self._format = _FORMATS[self._path.suffix.lower()]
        self._rate = Fraction(fps).limit_denominator(1001)
        # AVI has a slot for every tick.
        self._tick = 1 / self._rate if self._format == "avi" else Fraction(1, 90_000)
        self._held, self._last = contextlib.ExitStack(), -1
        self._stream: Any = None

    def write(self, rgb: Array, seconds: float) -> None:
        with self._blaming():
            stream = self._stream = self._stream or self._open(*rgb.shape[:2])
            frame = library().VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts = self._last = max(round(seconds / self._tick), self._last + 1)
            frame.time_base = self._tick
            stream.container.mux(stream.encode(frame))

    def close(self) -> None:
        with self._blaming(), self._held:
            if self._stream is not None:
                self._stream.container.mux(self._stream.encode())

    def _open(self, height: int, width: int) -> Any:
        self._path.touch(0o600)
        self._path.chmod(0o600)
        file = self._held.enter_context(os.fdopen(os.open(self._path, os.O_WRONLY), "wb"))
        container = self._held.enter_context(library().open(file, "w", self._format))
        stream = container.add_stream("libx264", self._rate, {"preset": "veryfast", "bf": "0"})
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt, codec.time_base, codec.thread_count = (
            "yuv420p",
            self._tick,
            get_num_threads(),
        )
        return stream

    @contextlib.contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except (OSError, library().FFmpegError) as error:
            raise OSError(f"{self._path} cannot be written: {error.strerror}") from None
