"""Scanning photos, and a library of 100,000 faces."""

import os
import time

import cv2
import facecore as fc
import numpy as np
import pytest
from facecore.library.store import FACE
from libraries import add
from pipelines import OpenCVPipeline


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Photos of 12 MP with one to three faces, from 70 to 1,000 pixels wide."""
    folder, random = tmp_path_factory.mktemp("album"), np.random.default_rng(0)
    sources = iter(fc.datasets.load("imm").paths[::2])
    for number in range(12):
        photo = cv2.resize(random.uniform(40, 200, (30, 40, 3)), (4000, 3000))
        for place in range(count := number % 3 + 1):
            width = int(min(np.exp(random.uniform(np.log(160), np.log(2200))), 4000 // count))
            head = cv2.resize(cv2.imread(str(next(sources)))[:, 120:520], (width, width * 6 // 5))
            photo[: len(head), 4000 // count * place :][:, :width] = head
        photo = (photo + random.normal(0, 3, (3000, 4000, 1))).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"{number}.jpg"), photo, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return folder


def test_scanning(album, race, tmp_path):
    def scan(threads=1):
        fc.set_num_threads(threads)
        found = fc.Library(tmp_path / "l").scan(album).faces
        (tmp_path / "l").unlink()
        fc.set_num_threads(1)
        return found

    def script(peer):
        return lambda: sum(len(peer.vectors(cv2.imread(str(p)))) for p in album.iterdir())

    peers = (script(OpenCVPipeline(side)) for side in (640, 1000, 1333, 2000, 4000))
    assert scan() == 24
    race("scan a 12 MP photo", scan, {"OpenCV": next(p for p in peers if p() >= 24)}, (3, 2), 12)
    race("scan on two threads", lambda: scan(2), {"one thread": scan}, 1.7, 12)


def simulated(random):
    """Five people with 8,000 faces each, 1,000 with 20 and 40,000 with one, as alike as LFW's."""
    people = random.permutation(
        np.repeat(np.arange(41_005), [8000] * 5 + [20] * 1000 + [1] * 40_000)
    )
    spread = random.uniform(0.5, 1.0, (len(people), 1))
    vectors = random.normal(size=(41_005, 128))[people] + spread * random.normal(
        size=(len(people), 128)
    )
    records = np.zeros(len(people), FACE)
    records["vector"] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return records


def test_a_hundred_thousand(measure, megabytes, seconds, tmp_path, monkeypatch):
    album, library = tmp_path / "album", fc.Library(tmp_path / "l")
    for number in range(100_000):
        (path := album / f"{number // 500}/{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (0, 0))
    add(library, simulated(np.random.default_rng(0)), folder=album)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    among, start = "100,000 faces of a library", time.perf_counter()
    peak = megabytes("", f"fc.Library({str(library.path)!r})._regroup()", whole=True)
    measure(f"s to group {among}, two threads", time.perf_counter() - start, 60)
    measure(f"MB to group {among}", peak, 1000)
    measure(f"MB on disk for {among}", library.path.stat().st_size / 1e6)
    assert [group.size for group in library.groups(stop=5)] == pytest.approx([8000] * 5, abs=80)
    measure(
        f"s to open and rescan {among}", seconds(lambda: fc.Library(library.path).scan(album)), 5
    )
    start = time.perf_counter()
    add(library, simulated(np.random.default_rng(0))[:100], 100_000, album)
    library._regroup()
    measure(f"s to add and group 100 more among {among}", time.perf_counter() - start)
    largest, example = library.groups(stop=1)[0].id, fc.datasets.load("imm").paths[0]
    work = {
        "name a group, and list 20": lambda: (
            library.name(largest, "Ada"),
            library.groups(stop=20),
        ),
        "find a name's 8,000": lambda: library.find("Ada"),
        "find by a photo": lambda: library.find_like(example),
    }
    for (what, call), limit in zip(work.items(), (None, 100, 100), strict=True):
        measure(f"ms to {what} among {among}", 1000 * seconds(call), limit)
    library.path.unlink()
