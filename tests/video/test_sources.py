"""Files as people save them, pipes, and streams on the loopback address."""

import http.server
import io
import itertools
import os
import socket
import struct
import threading
import time
import traceback
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import save
from facecore.video import live
from facecore.video.recording import Recording
from facecore.video.sources import name_of, open_video
from marks import posix
from PIL import Image

FRAMES = np.random.default_rng(0).integers(0, 256, (60, 48, 64, 3), np.uint8)


def times(source):
    return [seconds for seconds, frame in open_video(source).frames if frame is not None]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "%d:http.mov"])
def test_frames_have_their_own_times_from_the_first(name, tmp_path):
    numbers = np.r_[0:30, 90:120]
    start = 0 if name.endswith("avi") else 1800
    path = save(FRAMES, tmp_path / name, times=(numbers + start).tolist())
    found = times(path)
    assert len(found) == 60
    assert found[5:25] + found[35:55] == pytest.approx(np.r_[5:25, 95:115] / 30, abs=0.07)
    still = save([FRAMES[0]] * 60, tmp_path / f"still-{name}")  # Which gets B-frames.
    assert times(still) == pytest.approx(np.arange(60) / 30, abs=0.07)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_missing_end_is_reported_after_what_plays(name, tmp_path):
    path, seen = (
        save(FRAMES, tmp_path / name, **{"movflags": "faststart"} if "mp4" in name else {}),
        [],
    )
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        seen.extend(open_video(path).frames)
    assert 15 < len(seen) < 35


def test_a_damaged_spot_is_read_past(tmp_path):
    path, seen = save(FRAMES, tmp_path / "a.mp4"), []
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)
    with pytest.raises(ValueError, match="damaged: first at"):
        seen.extend(seconds for seconds, _ in open_video(path).frames)
    assert seen[-1] == pytest.approx(59 / 30)


def test_a_phones_rotation_is_honoured(tmp_path):
    data = save(FRAMES[:3], path := tmp_path / "a.mp4").read_bytes()
    plain = next(open_video(path).frames)[1]
    upright, turned = (
        struct.pack(">5i", *m) for m in ((65536, 0, 0, 0, 65536), (0, 65536, 0, -65536, 0))
    )
    at = data.index(upright, data.index(b"tkhd"))
    path.write_bytes(data[:at] + turned + data[at + 20 :])
    np.testing.assert_array_equal(next(open_video(path).frames)[1], np.rot90(plain, -1))


def test_pixels_are_made_square(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(FRAMES[0])) + stream.encode())
    assert next(open_video(tmp_path / "a.mp4").frames)[1].shape == (48, 128, 3)


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{address}/a.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_file_opens_no_other_file_or_address(text, server, monkeypatch):
    root, address = server
    monkeypatch.chdir(root)
    save(FRAMES, root / "a.ts")
    (root / "list.m3u8").write_text(text.format(address=address))
    with pytest.raises(ValueError, match="not a video"):
        times(root / "list.m3u8")


def test_what_is_no_video_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4"):
        open_video(tmp_path / "gone.mp4")
    with pytest.raises(ValueError, match="iterable of frames"):
        open_video(np.zeros((480, 640, 3)))
    with pytest.raises(ValueError, match="RTSP or HTTP"):
        open_video("ftp://127.0.0.1/a")


@posix
def test_a_pipe_and_an_address_of_known_length_give_every_frame(server, tmp_path):
    root, address = server
    data = save(FRAMES, root / "a.ts").read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[data]).start()
    assert times(pipe) == times(f"{address}/a.ts") == pytest.approx(np.arange(60) / 30)


def test_a_stream_is_picked_up_again_and_at_last_given_up_on(tmp_path, monkeypatch):
    data, answers = save(FRAMES[:3], tmp_path / "a.ts").read_bytes(), [200, 503, 200]

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status := answers.pop(0) if answers else 503)
            self.end_headers()
            self.wfile.write(data * (status == 200))

    monkeypatch.setattr(live, "PATIENCE", 3)
    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        frames, seen = open_video(f"http://127.0.0.1:{running.server_port}/").frames, []
        with pytest.raises(OSError, match="no frame for 3 seconds"):
            seen.extend(seconds for seconds, frame in frames if frame is not None)
        running.shutdown()
    assert (len(seen), seen == sorted(seen), seen[3] > 1) == (6, True, True)


def test_a_stream_of_jpegs_is_timed_as_it_arrives():
    Image.fromarray(FRAMES[0]).save(jpeg := io.BytesIO(), "JPEG")

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=edge")
            self.end_headers()
            head = f"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            for number in range(60):
                self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                time.sleep(0.2 * (number >= 50))

    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as running:
        threading.Thread(target=running.handle_request, daemon=True).start()
        frames = open_video(f"http://127.0.0.1:{running.server_port}/").frames
        found = (seconds for seconds, frame in frames if frame is not None)
        steps = itertools.islice(itertools.pairwise(found), 55)
        assert any(0.15 < later - earlier < 0.3 for earlier, later in steps)


def test_a_live_source_drops_frames_rather_than_lag():
    sent = threading.Event()

    def camera():
        yield from ((n / 30, "frame") for n in range(100))
        sent.set()

    next(frames := live.in_background(camera(), is_live=True))
    sent.wait(60)
    rest = [seconds for seconds, frame in frames if frame]
    assert len(rest) <= 4
    assert rest[-1] > 3


def test_no_password_reaches_a_message():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    secret = "hunter" + "2"
    with pytest.raises(OSError, match="cannot be opened") as caught:
        open_video(f"rtsp://ada:{secret}@127.0.0.1:{port}/pass={secret}?key={secret}")
    assert secret not in "".join(traceback.format_exception(caught.value))
    assert name_of("http://ada:b@c@door/?x") == "http://door"
    assert name_of("http://door/?pass=a@b") == name_of("http://ada:a/b@door") == "http://..."


def test_a_recording_is_private_h264_at_the_sources_times(tmp_path):
    recording = Recording(path := tmp_path / "a.mp4", 119.883)
    for seconds in (0, 0.01, 3, 3.5):
        recording.write(FRAMES[0, :47, :63].copy(), seconds)
    recording.close()
    assert times(path) == pytest.approx([0, 0.01, 3, 3.5])
    with av.open(str(path)) as written:
        stream = written.streams.video[0].codec_context
        assert (stream.name, stream.pix_fmt) == ("h264", "yuv420p")
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileExistsError):
        Recording(path, 30)
