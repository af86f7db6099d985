"""A second core, start-up time and memory."""

import subprocess
import sys
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
from PIL import Image

COMMAND = Path(sys.executable).with_name("facecore")


def call(*command):
    return lambda: subprocess.run(command, check=True, capture_output=True)


@pytest.mark.parametrize(
    "name", ["olgbp", "gabor", "csgt", "gradientface", "distance", "omp", "elastic"]
)
def test_a_second_core(name, race, pictures):
    images = pictures(10_000 if name == "gradientface" else 1000, (96, 84))
    vectors = images.reshape(len(images), -1)[:, ::16].astype(np.float32)
    model = fc.make_recognizer().fit(images[:40], np.arange(40))
    work = {
        "distance": lambda: fc.angle_distance(images, images),
        "omp": lambda: fc.omp(np.tile(vectors[570:], (10, 1)), vectors[:570], 30),
        "elastic": lambda: model.predict(images[:400]),
    }.get(name) or (lambda: getattr(fc, f"extract_{name}")(images))

    def on(threads):
        return lambda: (fc.set_num_threads(threads), work(), fc.set_num_threads(1))

    race(f"{name}, a batch on two threads", on(2), {"one thread": on(1)}, 1.7)


def test_start_up(race, pictures, tmp_path):
    images = pictures(40, (96, 80))
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all((str(n), image) for n, image in enumerate(images))
    Image.fromarray(images[0]).save(tmp_path / "0.png")
    numpy = {"import numpy": call(sys.executable, "-c", "import numpy")}
    race("import facecore", call(sys.executable, "-c", "import facecore"), numpy, 1 / 1.5)
    race("facecore --help", call(COMMAND, "--help"), numpy, 1 / 1.5)
    identify = call(COMMAND, "identify", "--cropped", tmp_path / "g", tmp_path / "0.png")
    race("facecore identify --cropped", identify, numpy, 1 / 3)
    race("facecore list", call(COMMAND, "list", tmp_path / "g"), numpy, None)
    model = tmp_path / "m"
    fc.save(fc.make_recognizer().fit(images, np.arange(40)), model)
    sklearn = {"import sklearn": call(sys.executable, "-c", "import sklearn.pipeline")}
    race("facecore predict", call(COMMAND, "predict", model, tmp_path / "0.png"), sklearn, None)
    race("facecore demo", call(COMMAND, "demo"), sklearn, None)


def test_memory(measure, megabytes):
    def stack(count, size):
        return f"x = random.integers(0, 256, ({count}, *{size}), np.uint8); fc.make_recognizer"

    for count in 1000, 10_000:
        extra = megabytes(stack(count, (96, 84)), "fc.extract_olgbp(x)") - count * 6 * 96 * 84 / 1e6
        measure(f"MB beyond the output, olgbp of {count} images", extra, 8)
    fit = "fc.make_recognizer('{}').fit(x, np.arange(len(x)) // 10)"
    held = megabytes(stack(20_000, (96, 80)), fit.format("elastic"), "VmRSS")
    measure("KB for each image enrolled in elastic", held / 20, 10)
    measure(
        "MB to fit bi-2dlpp on 10000 of 112x92",
        megabytes(stack(10_000, (112, 92)), fit.format("bi-2dlpp")),
        3000,
    )


def test_eight_threads_on_photos_of_many_sizes(measure, megabytes, tmp_path):
    sources = fc.datasets.load("imm").paths[::2]
    for n, (source, width) in enumerate(zip(sources, np.geomspace(320, 4000, 60), strict=True)):
        Image.open(source).resize((int(width), int(width * 0.75))).save(tmp_path / f"{n}.jpg")
    setup = f"from concurrent.futures import *; import os; os.chdir({str(tmp_path)!r})"
    setup += """
gallery = fc.Gallery("g")
gallery.enroll("Ada", "0.jpg")
def serve(n): return (gallery.identify if n % 7 else gallery.identify_all)(f"{n * 37 % 60}.jpg")"""
    work = "list(ThreadPoolExecutor(8).map(serve, range(240)))"
    measure(
        "MB for eight threads on photos of up to 12 MP", megabytes(setup, work, whole=True), 400
    )


def test_a_long_video(measure, megabytes, tmp_path):
    """A known person and a stranger take turns, for 20 seconds each."""
    paths = [str(path) for path in fc.datasets.load("imm").paths[:7:6]]
    setup = f"""
from PIL import Image
faces = [np.asarray(Image.open(path).reduce(4)) for path in {paths}]
gallery = fc.Gallery({str(tmp_path / "g")!r})
gallery.enroll("Ada", {paths[0]!r})
def watch(count):
    frames = (faces[n // 600 % 2] for n in range(count))
    assert sum(bool(each) for each in gallery.watch(frames)) == -(-count // 1200)
watch(3000)"""
    measure("MB more for 100,000 frames than for 3,000", megabytes(setup, "watch(100_000)"), 10)
