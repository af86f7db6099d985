"""From a JPEG or a video to a name."""

import shutil
import subprocess
import sys
from functools import partial

import clips
import cv2
import facecore as fc
import numpy as np
import pytest
from facecore.faces.face import aligned
from facecore.faces.finder import Finder
from facecore.networks import runtime
from facecore.networks.sface import SFace
from pipelines import OpenCVPipeline, dlib_vector
from sface_graphs import without_prelu
from timing import IS_WIDE, mean_seconds


@pytest.fixture(scope="module")
def photos():
    """IMM's 640x480 JPEGs: the first of each person, and the others."""
    paths = np.array(fc.datasets.load("imm").paths).reshape(20, 6)
    return paths[:, 0], paths[:, 1:].ravel()


@pytest.fixture(scope="module", params=["hybrid", "elastic"])
def gallery(request, photos, tmp_path_factory):
    with fc.Gallery(tmp_path_factory.mktemp("photos") / "g", method=request.param) as gallery:
        gallery.enroll_all((path.name[:2], path) for path in photos[0])
        yield gallery


def each(function, items):
    return lambda: [function(item) for item in items]


def test_a_webcam_photo(gallery, photos, race):
    enrolled, probes = photos[0], photos[1][::3]
    work, ours = f"640x480 JPEG to a name, {gallery.method}", each(gallery.identify, probes)
    plain, quick = OpenCVPipeline().enrol(enrolled), OpenCVPipeline(160).enrol(enrolled)
    right = [plain.identify(path) == [int(path.name[:2]) - 1] for path in probes]
    assert np.mean(right) > 0.9, "the peer must do the same work"
    race(work, ours, {"OpenCV": each(plain.identify, probes)}, (4, 2), len(probes))
    race(work, ours, {"OpenCV, our shortcuts": each(quick.identify, probes)}, None, len(probes))
    race(work, ours, {"dlib": each(dlib_vector, probes[:3])}, (12, 8), (len(probes), 3))


def test_a_phone_photo(gallery, photos, race, tmp_path):
    random, paths = np.random.default_rng(0), [tmp_path / f"{n}.jpg" for n in range(4)]
    for source, path in zip(photos[1][::25], paths, strict=True):
        large = cv2.resize(cv2.imread(str(source)), (4000, 3000), interpolation=cv2.INTER_CUBIC)
        grain = random.normal(
            0, 3, (3000, 4000, 1)
        )  # Or the file would be far smaller than a phone's.
        cv2.imwrite(
            str(path), (large + grain).clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 90]
        )
    work, ours = f"12 MP JPEG to a name, {gallery.method}", each(gallery.identify, paths)
    plain = OpenCVPipeline().enrol(photos[0])
    quick = OpenCVPipeline(160, cv2.IMREAD_REDUCED_COLOR_8).enrol(photos[0])
    race(work, ours, {"OpenCV": each(plain.identify, paths)}, (3.5, 2), 4)
    race(work, ours, {"OpenCV, our shortcuts": each(quick.identify, paths)}, None, 4)


def test_video(gallery, photos, race, tmp_path):
    walks = [
        clips.walk(clips.head(path), 0, 149, (20 + 210 * n, 60), (50 + 190 * n, 150))
        for n, path in enumerate(photos[1][:15:5])
    ]
    frames = (cv2.resize(frame[:360], (1920, 1080)) for frame in clips.compose(walks, 150))
    clip, peer = clips.save(frames, tmp_path / "a.mp4"), OpenCVPipeline(960).enrol(photos[0])

    def on_every_frame():
        capture = cv2.VideoCapture(str(clip), cv2.CAP_ANY, [cv2.CAP_PROP_N_THREADS, 1])
        return [peer.names(capture.read()[1]) for _ in range(20)]

    assert len(list(gallery.watch(clip))) == len(on_every_frame()[0]) == 3
    work = f"a frame of 1080p H.264 with three faces, {gallery.method}"
    race(work, lambda: list(gallery.watch(clip)), {"OpenCV": on_every_frame}, (8, 6), (150, 20))


def test_sface(photos, race):
    network, theirs = SFace(), runtime.open_session(without_prelu().SerializeToString())
    squares = [aligned(fc.find_faces(path)[0], network.alignment) for path in photos[0][:8]]
    planes = [np.ascontiguousarray(each.transpose(2, 0, 1)[None], np.float32) for each in squares]
    peers = {"ONNX Runtime": each(lambda one: theirs.run(None, {"data": one}), planes)}
    race("SFace, one face", each(network.run, planes), peers, (3, 1.5), len(planes))


def test_liveness(photos, seconds, measure):
    plain, live = (each(partial(Finder().find, live=asked), photos[0]) for asked in (False, True))
    added = (seconds(live) - seconds(plain)) / len(photos[0])
    measure("liveness adds, ms a photo", 1000 * added, 4 if IS_WIDE else 7)


def test_a_cold_start(gallery, photos, measure):
    def process(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    ours, floor = mean_seconds(
        process("-m", "facecore", "identify", gallery.path, photos[0][0]),
        process("-c", "import numpy, PIL.Image, onnxruntime"),
    )
    measure(f"`facecore identify` from cold, {gallery.method}, seconds", ours)
    measure("the same, over importing NumPy, Pillow and ONNX Runtime", ours / floor, 2.5)


def test_a_folder_on_two_cores(gallery, photos, race, tmp_path):
    for path in photos[1][::2]:
        shutil.copyfile(path, tmp_path / path.name)

    def enrol(threads):
        fc.set_num_threads(threads)
        with fc.Gallery(tmp_path / ".g", method=gallery.method) as new:
            new.enroll_all(tmp_path)
        new.path.unlink()
        fc.set_num_threads(1)

    work = f"enrol a folder on two threads, {gallery.method}"
    race(work, lambda: enrol(2), {"one thread": lambda: enrol(1)}, 1.7, 50)
