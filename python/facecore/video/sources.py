"""Frames, with their times, from a video file, a camera or any iterable."""

import contextlib
import queue
import threading
import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from facecore._util import files
from facecore._util.arrays import Array
from facecore._util.checks import check_number
from facecore._util.extras import require
from facecore._util.threads import get_num_threads
from facecore.images.decoding import Picture, path_of

Source: TypeAlias = files.PathLike | int | Iterable[Picture]
Frames: TypeAlias = Generator[tuple[float, Picture], None, None]

#: Containers only estimate their length, so a file is cut short if it lacks more than this
#: share of it and this many seconds.
_MISSING_SHARE, _MISSING_SECONDS = 0.1, 0.5
#: How often a wait for the camera looks up to see whether it should stop, in seconds.
_POLL = 0.1


def opencv() -> Any:
    return require("cv2", "photos", "video")


@dataclass(frozen=True)
class Video:
    frames: Frames
    fps: float
    bgr: bool


def open_video(source: Source, fps: float, bgr: bool) -> Video:
    """``fps`` and ``bgr`` describe an iterable; a file or a camera has its own."""
    fps = check_number("fps", fps, 1e-3, 1e4)
    if isinstance(source, Integral):
        capture = _capture(int(source), f"camera {source} cannot be opened", OSError)
        return Video(_live(capture, int(source)), _rate(capture, fps), True)
    if name := path_of(source):
        path = Path(name).expanduser().resolve()
        if not path.is_file():
            raise FileNotFoundError(f"there is no video file at {name}")
        capture = _capture(str(path), f"{name} is damaged, or is not a video", ValueError)
        return Video(_recorded(capture, name, _rate(capture, fps)), _rate(capture, fps), True)
    is_one_picture = len(getattr(source, "shape", (0,) * 4)) == 2 or getattr(source, "shape", ())[
        2:
    ] == (3,)
    if not isinstance(source, Iterable) or isinstance(source, bytes) or is_one_picture:
        raise ValueError("a video is a file's path, a camera's number or an iterable of frames")
    return Video(((number / fps, frame) for number, frame in enumerate(source)), fps, bgr)


def _capture(source: int | str, failure: str, error: type[Exception]) -> Any:
    cv2 = opencv()
    options = [cv2.CAP_ANY, [cv2.CAP_PROP_N_THREADS, get_num_threads()]]
    capture = cv2.VideoCapture(source, *(options if isinstance(source, str) else ()))
    if not capture.isOpened():
        raise error(failure)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Phones store frames as the sensor lay.
    return capture


def _rate(capture: Any, default: float) -> float:
    rate = float(capture.get(opencv().CAP_PROP_FPS))
    return rate if rate > 0 else default


def _recorded(capture: Any, name: str, fps: float) -> Frames:
    cv2, seconds, count = opencv(), -1 / fps, 0
    try:
        length = capture.get(cv2.CAP_PROP_FRAME_COUNT) / fps
        while (frame := capture.read()[1]) is not None:
            # The frame's own time, since phones vary their rate.
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds, count = stamp if stamp > seconds else seconds + 1 / fps, count + 1
            yield seconds, frame
    finally:
        capture.release()
    missing = length - max(seconds, count / fps)
    if count == 0 or missing > max(_MISSING_SHARE * length, _MISSING_SECONDS):
        raise ValueError(f"{name} is damaged: only {count / fps:.1f} of {length:.1f} seconds play")


def _live(capture: Any, number: int) -> Frames:
    """Only the newest frame: a thread keeps reading, so that none queue up in the driver."""
    newest: queue.Queue[tuple[float, Array]] = queue.Queue(1)
    stop, start = threading.Event(), time.monotonic()

    def read() -> None:
        while not stop.is_set() and (frame := capture.read()[1]) is not None:
            with contextlib.suppress(queue.Empty):
                newest.get_nowait()
            newest.put((time.monotonic() - start, frame))
        capture.release()

    reader, count = threading.Thread(target=read, daemon=True), 0
    reader.start()
    try:
        while reader.is_alive() or not newest.empty():
            with contextlib.suppress(queue.Empty):
                yield newest.get(timeout=_POLL)
                count += 1
    finally:
        stop.set()
        reader.join(10 * _POLL)
    if count == 0:
        raise OSError(f"camera {number} gives no frames")


class Recording:
    """Writes RGB frames to a new video file that only its owner can read."""

    def __init__(self, path: files.PathLike, fps: float) -> None:
        self._path = files.check_output(path, "empty", lambda _: False)
        self._fps = fps
        self._writer: Any = None
        self._count = 0

    def write(self, rgb: Array, seconds: float) -> None:
        """Add a frame, repeated for as many as a live source has dropped."""
        cv2 = opencv()
        if self._writer is None:
            self._path.touch(0o600)
            self._size = rgb.shape[1], rgb.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path), codec, self._fps, self._size)
            if not self._writer.isOpened():
                self._path.unlink(missing_ok=True)
                raise ValueError(f"{self._path} cannot be written; name it .mp4, .mov or .avi")
        frame = cv2.cvtColor(cv2.resize(rgb, self._size), cv2.COLOR_RGB2BGR)
        for _ in range(max(round(seconds * self._fps) + 1 - self._count, 1)):
            self._writer.write(frame)
            self._count += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
