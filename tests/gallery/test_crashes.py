"""Kills and full disks: the file always opens, with every change that was acknowledged."""

import multiprocessing
import os
import resource
import shutil
import signal
import time
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
from marks import FIXTURES, posix

pytestmark = posix
IMAGES = fc.datasets.make_faces(2, 1, seed=3).images
OLD = {"Ada": 2, "Zoë": 1, "李": 1}
#: Each step, and the gallery after it. The first migrates the file, and the last undoes that.
STEPS = [
    (lambda g: g.enroll_all([("new", image) for image in IMAGES]), OLD | {"new": 2}),
    (lambda g: g.rename("new", "renamed"), OLD | {"renamed": 2}),
    (lambda g: g.remove_photo(g.photos("renamed")[0].id), OLD | {"renamed": 1}),
    (lambda g: g.backup(g.path.with_name("bak"), force=True), OLD | {"renamed": 1}),
    (lambda g: g.rename("renamed", "Zoë", merge=True), OLD | {"Zoë": 2}),
    (lambda g: g.remove("Ada", "Zoë"), {"李": 1}),
    (lambda g: g.merge(g.path.with_name("bak"), merge=True), OLD | {"renamed": 1}),
    (lambda g: g.restore(FIXTURES / "v1.gallery", g.path), OLD),
]


def in_a_child(work, *arguments):
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    return child


def step_until_killed(path, done):
    gallery = fc.Gallery(path)
    while True:
        STEPS[done.value % len(STEPS)][0](gallery)
        done.value += 1


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copyfile(FIXTURES / "v1.gallery", tmp_path / "g"))


def test_every_acknowledged_change_survives_a_kill(old, random):
    done, journals, start = multiprocessing.RawValue("i", 0), 0, time.perf_counter()
    for step, _ in STEPS:
        in_a_child(lambda step=step: step(fc.Gallery(old))).join()
    lap = time.perf_counter() - start  # So that kills land in every step, however slow the machine.
    for _ in range(200):
        child = in_a_child(step_until_killed, old, done)
        time.sleep(random.uniform(0, lap / 3))
        os.kill(child.pid, signal.SIGKILL)
        child.join()
        assert child.exitcode == -signal.SIGKILL
        journals += Path(f"{old}-journal").exists()
        counts = fc.Gallery(old, create=False).counts
        done.value += counts != STEPS[(done.value - 1) % len(STEPS)][1]  # It landed unannounced.
        assert counts == STEPS[(done.value - 1) % len(STEPS)][1]
    assert (done.value > len(STEPS), journals > 0) == (True, True)
    assert {path.name.removesuffix("-journal") for path in old.parent.iterdir()} == {"g", "bak"}


def with_room(path, size, step, dies):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if dies else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    try:
        step(fc.Gallery(path))
    except OSError:
        os._exit(3)


@pytest.mark.parametrize("dies", [False, True])
def test_a_full_disk_at_any_point_loses_nothing(dies, old):
    before, failures = OLD, 0
    for step, after in STEPS:
        for size in range(4096, 400_000, 12_288):
            (child := in_a_child(with_room, old, size, step, dies)).join()
            assert child.exitcode in (0, 3, -signal.SIGXFSZ)
            counts = fc.Gallery(old).counts
            assert counts == after if child.exitcode == 0 else counts in (before, after)
            failures += child.exitcode != 0
            if counts == after and (child.exitcode == 0 or after != before):
                break
        before = after
    assert (counts, failures > 30) == (OLD, True)


@pytest.mark.parametrize("dies", [False, True])
def test_a_failed_write_leaves_nothing_that_remove_cannot_erase(dies, faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all(
            [("Bob", faces.images[4]), ("Bob", faces.images[5]), ("Lovelace", faces.images[0])]
        )
        gallery.remove("Bob")
        more = [("Lovelace", image) for image in faces.images[8:20]]
        size = gallery.path.stat().st_size + 8192
        (
            child := in_a_child(with_room, gallery.path, size, lambda g: g.enroll_all(more), dies)
        ).join()
        assert child.exitcode
        gallery.remove("Lovelace")
    assert b"Lovelace" not in gallery.path.read_bytes()


@pytest.mark.parametrize("put_back", [shutil.copyfile, shutil.move, fc.Gallery.restore])
def test_a_journal_from_before_a_restore_does_no_harm(put_back, faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all(zip(faces.labels[:8], faces.images[:8], strict=True))
        gallery.backup(tmp_path / "bak")
        gallery.remove("person000")
        size, more = gallery.path.stat().st_size, [("Cy", image) for image in faces.images[8:12]]
        in_a_child(with_room, gallery.path, size, lambda g: g.enroll_all(more), True).join()
        assert (tmp_path / "g-journal").stat().st_size
        put_back(tmp_path / "bak", gallery.path)
        assert gallery.counts == {"person000": 4, "person001": 4}
        assert not (tmp_path / "g-journal").exists()


def save_until_killed(model, path, done):
    while True:
        model.classes_ = np.array([done.value + 1])
        fc.save(model, path)
        done.value += 1


def test_a_saved_model_survives_a_kill_and_a_full_disk(faces, old, random):
    model, done = fc.make_recognizer().fit(faces.images[0], [0]), multiprocessing.RawValue("i", 0)
    fc.save(model, saved := old.with_name("m"))
    for _ in range(30):
        child = in_a_child(save_until_killed, model, saved, done)
        time.sleep(random.uniform(0.003, 0.015))
        os.kill(child.pid, signal.SIGKILL)
        child.join()
        assert fc.load(saved).classes_[0] >= done.value
    before = saved.read_bytes()
    (child := in_a_child(with_room, old, 2000, lambda _: fc.save(model, saved), False)).join()
    assert (child.exitcode, saved.read_bytes()) == (3, before)
