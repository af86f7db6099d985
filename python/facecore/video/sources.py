"""Frames, with their times, from a file, a pipe, an address, a camera or any iterable."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import IO, Any, TypeAlias

from facecore._util import files
from facecore._util.checks import check_number
from facecore._util.text import without_passwords
from facecore.images.decoding import Picture, path_of
from facecore.video import live
from facecore.video.decoding import Decoder, library
from facecore.video.live import Frames

Source: TypeAlias = files.PathLike | int | IO[bytes] | Iterable[Picture]

#: The files that are taken for videos when a folder is given.
SUFFIXES = frozenset(".3gp .avi .m4v .mkv .mov .mp4 .mpg .mts .ts .webm .wmv".split())
_ADDRESS = re.compile(r"(\w\w+)://(?:[^/?#]*@)?([^/?#]*)")
_SCHEMES = "rtsp", "rtsps", "http", "https"
#: A playlist can name other files and addresses. A file may open none, and an address no file.
_FOR_FILES = {"protocol_whitelist": "none"}
_FOR_ADDRESSES = {
    "protocol_whitelist": "http,https,tls,tcp,rtp,udp",
    "rtsp_flags": "prefer_tcp",
    "analyzeduration": "1000000",  # In microseconds. FFmpeg would study a stream for five seconds.
}


@dataclass(frozen=True)
class Video:
    frames: Frames
    fps: float
    bgr: bool = False


def open_video(source: Source, fps: float = 30, bgr: bool = False) -> Video:
    """``fps`` and ``bgr`` describe an iterable; any other source has its own."""
    fps = check_number("fps", fps, 1e-3, 1e4)
    if isinstance(source, Integral):
        return _remote(partial(_camera, int(source)), f"camera {source}")
    if isinstance(source, str) and is_address(source):
        if source.partition(":")[0].lower() not in _SCHEMES:
            raise ValueError(f"{name_of(source)} is not an RTSP or HTTP address")
        connect = partial(
            Decoder, source, options=_FOR_ADDRESSES, timeout=(2 * live.STALL, live.STALL)
        )
        return _remote(connect, name_of(source))
    if name := path_of(source):
        if not (path := Path(name).expanduser()).exists() or path.is_dir():
            raise FileNotFoundError(f"there is no video file at {without_passwords(name)}")
        # By its number, since FFmpeg reads meanings into a name.
        file = io.FileIO(os.open(path, os.O_RDONLY))
        return _local(file, name, file.close)
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return _local(source, "the video", lambda: None)
    shape = getattr(source, "shape", ())
    is_one_picture = len(shape) == 2 or shape[2:] == (3,)
    if not isinstance(source, Iterable) or isinstance(source, bytes) or is_one_picture:
        raise ValueError(
            "a video is a file, an address, a camera's number or an iterable of frames"
        )
    return Video(((number / fps, frame) for number, frame in enumerate(source)), fps, bgr)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def name_of(source: object) -> str:
    """Of an address only the host, since cameras take passwords in the path and the query too."""
    if not (address := _ADDRESS.match(str(source))):
        return str(source)
    # After a later @ may come the host, if a password has a slash, or the rest of a password.
    is_clear = "@" not in str(source)[address.end() :]
    return f"{address[1]}://{address[2] if is_clear else '...'}"


def _local(file: Any, name: str, close: Callable[[], None]) -> Video:
    try:
        decoder = Decoder(file, options=_FOR_FILES)
    except (library().FFmpegError, EOFError):
        close()
        raise ValueError(f"{name} is damaged, or is not a video") from None
    frames = _recorded(decoder, name, close)
    return Video(frames if file.seekable() else live.in_background(frames), decoder.fps)


def _remote(connect: Callable[[], Decoder], name: str) -> Video:
    try:
        decoder = connect()
    except (library().FFmpegError, EOFError) as error:
        cause = getattr(error, "strerror", error)  # The whole error quotes the address.
    else:
        if decoder.has_length:
            return Video(live.in_background(_recorded(decoder, name)), decoder.fps)
        return Video(live.reconnecting(decoder, connect, name), decoder.fps)
    raise OSError(f"{name} cannot be opened: {cause}")


def _recorded(decoder: Decoder, name: str, close: Callable[[], None] = lambda: None) -> Frames:
    with contextlib.ExitStack() as stack:
        stack.callback(close)
        stack.callback(decoder.close)
        try:
            for seconds, frame in decoder.frames():
                yield seconds, decoder.pixels(frame)
            damage = decoder.damage()
        except library().FFmpegError as error:
            damage = f"it stops after {max(decoder.seconds, 0):.1f} seconds ({error.strerror})"
    if damage:
        raise ValueError(f"{name} is damaged: {damage}")


def _camera(number: int) -> Decoder:
    if sys.platform == "win32":
        devices = library().enumerate_input_devices("dshow")
        names = [device.name for device in devices if "video" in device.media_types]
        if not 0 <= number < len(names):
            raise EOFError("there is no such camera")
        return Decoder(f"video={names[number]}", format="dshow", timeout=live.STALL)
    if sys.platform == "darwin":
        options = {"framerate": "30"}  # Its default of 29.97 is one that most cameras refuse.
        return Decoder(str(number), format="avfoundation", options=options, timeout=live.STALL)
    return Decoder(f"/dev/video{number}", format="v4l2", timeout=live.STALL)
