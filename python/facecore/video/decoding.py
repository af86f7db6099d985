"""The frames of one file or one connection, upright, with square pixels and their own times."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from facecore._util.arrays import Array
from facecore._util.extras import require
from facecore._util.threads import get_num_threads

#: A stated length may pass the last packet by this many seconds.
_SLACK = 0.25
#: A clock that goes back by more seconds than this has been started again.
_RESTART = 0.5
#: The most pixels in a frame, which is twice 8K's.
MOST_PIXELS = 1 << 26


def library() -> Any:
    return require("av", "photos", "reading and writing video")


class Decoder:
    """Reads on past damage, and remembers it. FFmpeg's errors are left to the caller."""

    def __init__(self, source: Any, **options: Any) -> None:
        self._container = library().open(source, **options)
        self._stream = self._container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            self.close()
            raise EOFError("it has no pictures")
        codec = self._stream.codec_context
        codec.options, codec.thread_count = {"max_pixels": str(MOST_PIXELS)}, get_num_threads()
        # Decoding several frames at once delays each, which only a recording can afford.
        codec.thread_type = "AUTO" if self.has_length else "SLICE"
        self._aspect = float(self._stream.sample_aspect_ratio or 1)
        self._converter = library().video.reformatter.VideoReformatter()
        self.fps = float(self._stream.guessed_rate or self._stream.average_rate or 25)
        #: The time of the latest frame from the first, and of the first damage.
        self.seconds = -1 / self.fps
        self._damaged_at: float | None = None
        self._origin: float | None = None
        self._end = 0.0

    @property
    def has_length(self) -> bool:
        return bool((self._container.size or 0) > 0 or self._container.duration)

    @property
    def has_clock(self) -> bool:
        """A stream of JPEGs has none, and FFmpeg makes one up."""
        return not self._container.format.flags & library().format.Flags.no_timestamps.value

    def frames(self) -> Iterator[tuple[float, Any]]:
        """Each frame with its time, as FFmpeg has it, since one that is dropped needs no pixels."""
        try:
            yield from self._frames()
        except library().FFmpegError:
            # A connection that drops leaves its last frames in the decoder.
            yield from ((self._time_of(frame), frame) for frame in self._decode(None))
            raise

    def _frames(self) -> Iterator[tuple[float, Any]]:
        for packet in self._container.demux():
            if packet.dts is not None or packet.pts is not None:
                ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                self._end = max(self._end, float(ticks * packet.time_base))
            if packet.stream is self._stream:
                for frame in self._decode(packet):
                    yield self._time_of(frame), frame

    def pixels(self, frame: Any) -> Array:
        # The squeezed side is stretched, so that no detail is lost.
        width, height = frame.width * max(self._aspect, 1), frame.height / min(self._aspect, 1)
        if width * height > MOST_PIXELS:
            raise ValueError(f"a frame is over the limit of {MOST_PIXELS:,} pixels")
        rgb = self._converter.reformat(frame, round(width), round(height), "rgb24", threads=1)
        return np.asarray(np.rot90(rgb.to_ndarray(), round(frame.rotation / 90)))

    def damage(self) -> str | None:
        """What was wrong with the frames, once they have all been read."""
        if self._origin is None:
            return "none of it plays"
        if self._is_cut_short():
            return f"it is cut short after {self.seconds:.1f} seconds"
        return None if self._damaged_at is None else f"first at {self._damaged_at:.1f} seconds"

    def close(self) -> None:
        self._container.close()

    def _decode(self, packet: Any) -> list[Any]:
        try:
            frames: list[Any] = self._stream.decode(packet)
            is_damaged = any(each is not None and each.is_corrupt for each in (packet, *frames))
        except library().FFmpegError:
            frames, is_damaged = [], True
        if is_damaged and self._damaged_at is None:
            self._damaged_at = max(self.seconds, 0)
        return frames

    def _time_of(self, frame: Any) -> float:
        """Where a frame has no time, or the clock goes back, the times go on at the usual rate."""
        # AVI stores no times for showing, and FFmpeg's guesses come out of order.
        ticks = frame.dts if self._container.format.name == "avi" else frame.pts
        own = None if ticks is None else float(ticks * self._stream.time_base)
        if self._origin is None or own is None or own - self._origin < self.seconds - _RESTART:
            self.seconds += 1 / self.fps
            self._origin = (own or 0) - self.seconds
        else:
            self.seconds = max(own - self._origin, self.seconds)
        return self.seconds

    def _is_cut_short(self) -> bool:
        """Only these formats state their length. FFmpeg guesses the others' from their size."""
        container, stream = self._container, self._stream
        if container.format.name == "avi":
            return bool(stream.frames * stream.time_base > self._end + _SLACK)
        if container.format.name.startswith("matroska"):
            return bool((container.duration or 0) / 1e6 > self._end + _SLACK + 1 / self.fps)
        last = stream.index_entries[-1] if len(stream.index_entries) else None
        return bool(last and 0 < (container.size or 0) < last.pos + last.size)
