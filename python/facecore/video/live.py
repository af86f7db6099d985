"""Sources that keep their reader waiting: cameras, streams and pipes."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

from facecore.video.decoding import Decoder, library

#: Times in seconds, each with its picture, or with None to say that time passes without one.
Frames: TypeAlias = Generator[tuple[float, Any], None, None]

#: A source that is silent for this many seconds is opened again, until it has been for that many.
STALL, PATIENCE = 5.0, 30.0
#: How often a wait looks up, in seconds.
_POLL = 0.1
#: How many frames may wait to be looked at.
_BACKLOG = 4
#: When they do, a live source is thinned to frames this many seconds apart. Its first second comes
#: in one burst, and a face would be lost across so long a gap.
_THINNED = 0.3


class _Reader(threading.Thread):
    """Queues frames, and at last whatever ended them."""

    def __init__(self, frames: Frames, is_live: bool) -> None:
        super().__init__(daemon=True)
        self.waiting: queue.Queue[Any] = queue.Queue(_BACKLOG)
        self.stop, self._frames, self._is_live = threading.Event(), frames, is_live

    def run(self) -> None:
        last = -math.inf
        with contextlib.closing(self._frames):
            try:
                while not self.stop.is_set():
                    seconds, picture = next(self._frames)
                    is_spare = self._is_live and self.waiting.full() and seconds < last + _THINNED
                    if picture is not None and not is_spare:
                        self._put((last := seconds, picture))
            except Exception as error:
                self._put(error)

    def _put(self, item: object) -> None:
        """A live source waits less than a thinned frame lasts, so that it never falls behind."""
        while not self.stop.is_set():
            with contextlib.suppress(queue.Full):
                self.waiting.put(item, timeout=_THINNED / 2)
                break
            if self._is_live:
                with contextlib.suppress(queue.Empty):
                    self.waiting.get_nowait()


def in_background(frames: Frames, is_live: bool = False) -> Frames:
    """Reads on a thread, so that Ctrl-C is heard. A live source drops frames so as not to lag."""
    (reader := _Reader(frames, is_live)).start()
    seconds, arrival = 0.0, time.monotonic()
    try:
        while True:
            try:
                item = reader.waiting.get(timeout=_POLL)
            except queue.Empty:
                yield seconds + is_live * (time.monotonic() - arrival), None
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, Exception):
                raise item
            seconds, arrival = item[0], time.monotonic()
            yield item
    finally:
        reader.stop.set()


def reconnecting(first: Decoder, connect: Callable[[], Decoder], name: str) -> Frames:
    """The frames of a source that should never end."""
    with contextlib.closing(in_background(_endless(first, connect, name), True)) as frames:
        for seconds, frame in frames:
            yield seconds, frame and frame[0].pixels(frame[1])


def _endless(first: Decoder | None, connect: Callable[[], Decoder], name: str) -> Frames:
    seconds, arrival = 0.0, time.monotonic()
    while time.monotonic() - arrival < PATIENCE:
        with (
            contextlib.suppress(library().FFmpegError, EOFError),
            contextlib.closing(first or connect()) as decoder,
        ):
            start = 0.0 if first else None
            for own, frame in decoder.frames():
                # Each connection has its own clock, so ours bridges the outage.
                start = seconds + time.monotonic() - arrival if start is None else start
                now = time.monotonic()
                seconds, arrival = (
                    start + own if decoder.has_clock else seconds + now - arrival,
                    now,
                )
                yield seconds, (decoder, frame)
        first = None
        yield seconds, None
        time.sleep(5 * _POLL)
    raise OSError(f"{name} has sent no frame for {PATIENCE:g} seconds")
