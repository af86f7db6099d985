"""The file: it is private, it forgets, it is shared safely, and it never loses what it took."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
from facecore.gallery.store import Store
from hypothesis import given
from hypothesis import strategies as st

FIXTURES = Path(__file__).parents[1] / "fixtures"
posix = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and file limits")


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copyfile(FIXTURES / "v1.gallery", tmp_path / "old?#%.gallery"))


@pytest.fixture(scope="module")
def probes():
    with np.load(FIXTURES / "v1-probes.npz") as kept:
        return kept["images"]


def test_a_gallery_of_format_one_opens_whole(path, probes):
    with fc.Gallery(path) as gallery:
        assert gallery.counts == {"Ada": 2, "Zoë": 1, "李": 1}
        assert (gallery.cropped, gallery.false_accept_rate) == (True, 0.02)
        assert [gallery.identify(image).name for image in probes] == ["Ada", "Zoë", "李"]
        assert gallery.identify(gallery.crops("Zoë")[0]).score > 0.99


@posix
def test_a_new_gallery_is_one_private_file(faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll("Ada", faces.images[0])
        assert [(file.name, file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [
            ("g", 0o600)
        ]


def test_remove_erases_every_byte_of_a_person(random, tmp_path):
    names = [f"Somebody Number {n:03}" for n in range(200)]
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all([(name, random.random((96, 80))) for name in names], compare=False)
        crops = {name: gallery.crops(name) for name in names}
        for name in random.permutation(names)[:150]:
            gallery.remove(name)
        data = gallery.path.read_bytes()
        for name, crop in crops.items():
            parts = name.encode(), fc._native.templates(crop)[0, 0].tobytes(), crop[0, 50].tobytes()
            assert [part in data for part in parts] == [name in gallery] * 3


def test_readers_carry_on_during_a_write_and_then_see_it(path, probes):
    with fc.Gallery(path) as reader, contextlib.closing(Store(path)) as writer:
        with writer.transaction(write=True), ThreadPoolExecutor(1) as pool:
            writer.remove([1, 2])
            assert pool.submit(reader.identify, probes[0]).result(30).name == "Ada"
            assert "Ada" in fc.Gallery(path)
        assert reader.identify(probes[0]).name is None


def churn(gallery, prefix, image):
    for number in range(8):
        gallery.enroll_all([(f"{prefix}{number}", image)])
        if number % 2:
            gallery.remove(f"{prefix}{number}")


@posix
def test_threads_and_forked_processes_share_a_gallery(path, probes, faces):
    with fc.Gallery(path) as gallery:
        fork = multiprocessing.get_context("fork")
        children = [fork.Process(target=churn, args=(gallery, p, faces.images[0])) for p in "ab"]
        for child in children:
            child.start()
        with ThreadPoolExecutor(3) as pool:
            writers = [pool.submit(churn, gallery, p, faces.images[0]) for p in "cd"]
            seen = pool.submit(lambda: {gallery.verify("Ada", probes[0]).score for _ in range(100)})
        assert [child.join(60) or child.exitcode for child in children] == [0, 0]
        assert ([writer.result() for writer in writers], len(seen.result())) == ([None, None], 1)
        assert set(gallery.names) == {"Ada", "Zoë", "李"} | {p + n for p in "abcd" for n in "0246"}


def expected_after(step):
    """Step 3n enrols person n, 3n + 1 removes person n - 3, and 3n + 2 saves a model."""
    return {str(n) for n in range(step // 3 + 1) if 3 * (n + 3) + 1 > step}


def work_until_killed(folder, step, image, model, pipe):
    gallery = fc.Gallery(folder / "g", cropped=True)
    while True:
        step += 1
        person, action = divmod(step, 3)
        if action == 0:
            gallery.enroll_all([(str(person), image)], compare=False)
        elif action == 1 and person >= 3:
            gallery.remove(str(person - 3))
        elif action == 2:
            model.classes_ = np.array([step])
            fc.save(model, folder / "m")
        pipe.send(step)


@posix
def test_every_acknowledged_change_survives_a_kill(faces, random, tmp_path):
    fork, model = (
        multiprocessing.get_context("fork"),
        fc.make_recognizer().fit(faces.images[0], [-1]),
    )
    fc.save(model, tmp_path / "m")
    step = -1
    for _ in range(200):
        ours, theirs = fork.Pipe(duplex=False)
        child = fork.Process(
            target=work_until_killed, args=(tmp_path, step, faces.images[0], model, theirs)
        )
        child.start()
        assert ours.poll(60)
        time.sleep(random.uniform(0, 0.01))
        os.kill(child.pid, signal.SIGKILL)
        child.join()
        while ours.poll():
            step = ours.recv()
        with fc.Gallery(tmp_path / "g", create=False) as gallery:
            if set(gallery.names) != expected_after(step):  # It landed just before the kill.
                step += 1
            assert set(gallery.names) == expected_after(step)
        assert fc.load(tmp_path / "m").classes_[0] >= step - 2


@posix
def test_a_full_disk_loses_nothing(path, python, faces):
    fc.save(fc.make_recognizer().fit(faces.images[0], ["old"]), path.parent / "m")
    program = """
import resource, sys, facecore as fc
faces, gallery = fc.datasets.make_faces(40, 1), fc.Gallery(sys.argv[1])
model = fc.make_recognizer().fit(faces.images, faces.labels)
resource.setrlimit(resource.RLIMIT_FSIZE, (130_000, 130_000))
for name, image in zip(faces.labels, faces.images):
    try:
        print(gallery.enroll_all([(name, image)])[0].name)
    except OSError as error:
        assert sys.argv[1] in str(error)
try:
    fc.save(model, "m")
except OSError:
    print("Ada", "Zoë", "李")
"""
    acknowledged = python(program, path).split()
    assert 3 < len(acknowledged) < 10
    assert set(fc.Gallery(path).names) == set(acknowledged)
    assert fc.load(path.parent / "m").classes_.tolist() == ["old"]


def run_sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a facecore gallery"),
        (lambda path: path.write_text("a shopping list " * 99), "not a facecore gallery"),
        (lambda path: run_sql(path, "PRAGMA application_id = 5"), "not a facecore gallery"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "newer facecore"),
        (lambda path: os.truncate(path, 30_000), "damaged"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "damaged"),
        (lambda path: run_sql(path, "DELETE FROM faces WHERE id = 2"), "3 of its 4 faces"),
        (lambda path: run_sql(path, "UPDATE faces SET crop = x'00'"), "checksum"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_left_untouched(spoil, cause, path):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"old.*{cause}"):
        fc.Gallery(path, cropped=True)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@given(st.one_of(st.integers(0, 120), st.integers(0, 80_000)), st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(tmp_path_factory, at, bit):
    data, path = (
        bytearray((FIXTURES / "v1.gallery").read_bytes()),
        tmp_path_factory.mktemp("flip") / "hurt",
    )
    data[at % len(data)] ^= 1 << bit
    path.write_bytes(data)
    try:
        with fc.Gallery(path) as gallery:
            is_sound = gallery.counts == {"Ada": 2, "Zoë": 1, "李": 1} and gallery.cropped
    except (ValueError, OSError) as error:
        is_sound = "hurt" in str(error)
    assert is_sound
    assert path.read_bytes() == data
