"""Scanning, grouping, and what the user says, on IMM's people."""

import multiprocessing
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import distributed
import facecore as fc
import numpy as np
import pytest
from facecore.library import reading
from facecore.library.store import FACE, Photo
from marks import posix
from PIL import Image, ImageFilter


@pytest.fixture
def pictures(imm, tmp_path):
    """Four photos of person 1, three of 2 and two of 3."""
    (folder := tmp_path / "pictures").mkdir()
    for person in 1, 2, 3:
        for shot in range(1, 6 - person):
            shutil.copyfile(imm(person, shot), folder / f"{person}-{shot}.jpg")
    return folder


@pytest.fixture
def library(pictures, tmp_path):
    with fc.Library(tmp_path / "l") as made:
        made.scan(pictures)
        made.name(made.groups()[0].id, "Ada Lovelace")
        yield made


def stems(faces):
    return sorted(face.path.stem for face in faces)


def shown(library):
    return [(group.name, stems(group.faces)) for group in library.groups()]


ADA = ["1-1", "1-2", "1-3", "1-4"]
ALL = [("Ada Lovelace", ADA), (None, ["2-1", "2-2", "2-3"]), (None, ["3-1", "3-2"])]


def test_people_are_grouped_and_found(library, imm):
    assert shown(library) == ALL
    assert stems(library.find("Ada Lovelace")) == stems(library.find_like(imm(1, 5))) == ADA
    assert library.find_like(imm(9, 1)) == []
    assert library.contact_sheet(library.groups()[0].id).size == (382, 120)
    assert library.path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(KeyError, match="did you mean 'Ada Lovelace'"):
        library.find("Ada Lovelase")


def test_a_rescan_reads_only_what_is_new(library, pictures, imm):
    before = library.groups()
    (pictures / "trip").mkdir()
    (pictures / "1-1.jpg").rename(pictures / "trip/moved.jpg")
    (pictures / "3-2.jpg").unlink()
    os.utime(pictures / "2-1.jpg", (0, 0))
    shutil.copyfile(imm(1, 5), pictures / "1-5.jpg")
    shutil.copyfile(imm(2, 5), pictures / "2-5.jpg")
    (pictures / "broken.jpg").write_text("no")
    done = library.scan(pictures)
    assert (done.read, done.moved, done.removed, done.unchanged) == (2, 1, 1, 7)
    assert done.unreadable == [f"{pictures}/broken.jpg is not an image in a known format"]
    assert stems(library.find("Ada Lovelace")) == [*ADA[1:], "1-5", "moved"]
    assert [a.id == b.id for a, b in zip(before, library.groups(), strict=True)] == [
        True,
        False,
        True,
    ]
    with pytest.raises(KeyError, match="may have changed"):
        library.name(before[1].id, "Bob")


def test_photos_that_swap_names_or_are_edited_keep_what_was_said(library, pictures):
    library.reject(next(f.id for f in library.find("Ada Lovelace") if f.path.stem == "1-2"))
    for old, new in ("1-1", "x"), ("2-1", "1-1"), ("x", "2-1"):
        (pictures / f"{old}.jpg").rename(pictures / f"{new}.jpg")
    Image.open(pictures / "1-2.jpg").rotate(90, expand=True).save(pictures / "1-2.jpg")
    assert library.scan(pictures).read == 1
    assert stems(library.find("Ada Lovelace")) == ["1-3", "1-4", "2-1"]


@pytest.mark.parametrize("is_emptied", [False, True])
def test_an_unplugged_drive_erases_nothing(is_emptied, library, pictures):
    shutil.rmtree(pictures)
    if is_emptied:
        pictures.mkdir()
    assert (
        library.scan(pictures).missing == library.scan(pictures.parent).missing == [str(pictures)]
    )
    assert shown(library) == ALL


def test_names_join_groups_and_can_be_taken_back(library):
    ada, second, third = library.groups()
    library.name(second.id, "Ada Lovelace")
    assert [group.size for group in library.groups()] == [7, 2]
    library.name(second.id, None)
    assert (shown(library), library.groups()) == (ALL, [ada, second, third])
    library.name(library.join(second.id, third.id), "Bob")
    assert len(library.find("Bob")) == 5


def test_a_rejection_is_for_good(library, pictures, imm):
    face = library.find("Ada Lovelace")[0]
    library.reject(face.id)
    shutil.copyfile(imm(1, 5), pictures / "1-5.jpg")
    library.scan(pictures)
    for group in library.groups():
        if group.size > 1 and group.faces[0].path.stem.startswith("1"):
            library.name(group.id, "Ada Lovelace")
    assert stems(library.find("Ada Lovelace")) == sorted({*ADA, "1-5"} - {face.path.stem})


def test_a_rejection_passes_to_a_copy(library, pictures, imm):
    library.reject(next(f.id for f in library.find("Ada Lovelace") if f.path.stem == "1-2"))
    Image.open(pictures / "1-2.jpg").save(pictures / "copy.jpg")
    (pictures / "1-2.jpg").unlink()
    library.scan(pictures)
    shutil.copyfile(imm(1, 6), pictures / "1-6.jpg")
    library.scan(pictures)
    assert "copy" not in stems(library.find("Ada Lovelace"))


def test_joining_a_rejected_face_by_itself_overrules_that(library):
    library.reject(library.groups()[1].faces[0].id)
    _, rest, _, alone = library.groups()
    assert len(library.faces(library.join(alone.id, rest.id))) == 3


def test_a_linked_folder_is_known_by_its_real_path(library, pictures, tmp_path):
    pictures.rename(tmp_path / "big")
    pictures.symlink_to(tmp_path / "big")
    assert (library.scan(pictures).moved, shown(library)) == (9, ALL)
    assert library.forget(folder=pictures) == 9
    assert library.scan(tmp_path).read == 0


def test_two_faces_of_one_photo_do_not_join_two_groups_of_one_name(library, pictures, imm):
    library.name(library.groups()[1].id, "Ada Lovelace")
    pair = Image.new("RGB", (1280, 480))
    pair.paste(Image.open(imm(1, 5))), pair.paste(Image.open(imm(2, 5)), (640, 0))
    pair.save(pictures / "pair.jpg")
    library.scan(pictures)
    assert stems(library.find("Ada Lovelace")).count("pair") == 1


def test_two_faces_of_one_photo_stay_apart_and_blurred_ones_join_nobody(imm, tmp_path):
    pair = Image.new("RGB", (1280, 480))
    pair.paste(Image.open(imm(1, 1))), pair.paste(Image.open(imm(1, 2)), (640, 0))
    pair.save(tmp_path / "pair.jpg")
    for shot in 1, 2:
        Image.open(imm(2, shot)).filter(ImageFilter.GaussianBlur(7)).save(tmp_path / f"{shot}.jpg")
    (library := fc.Library(tmp_path / "l")).scan(tmp_path)
    assert [group.size for group in library.groups()] == [1] * 4


def test_a_forgotten_person_is_gone_and_stays_gone(library, pictures):
    faces = library.find("Ada Lovelace")
    traces = [b"Lovelace", *(p[-200:] for p in library.pictures([face.id for face in faces]))]
    assert all(trace in library.path.read_bytes() for trace in traces[:1])
    assert library.forget("Ada Lovelace") == 4
    assert not any(trace in library.path.read_bytes() for trace in traces)
    Image.open(pictures / "1-1.jpg").save(pictures / "1-1.jpg", quality=80)
    shutil.copyfile(pictures / "1-2.jpg", pictures / "copy.jpg")
    library.scan(pictures)
    assert shown(library) == ALL[1:]


def test_a_forgotten_folder_returns_only_if_it_is_asked_for(library, pictures):
    assert library.forget(folder=pictures) == 9
    library.scan(pictures.parent)
    assert (len(library), b"1-1.jpg" in library.path.read_bytes()) == (0, False)
    assert library.scan(pictures).read == 9


def test_erasing_leaves_no_stale_copy(random, tmp_path):
    def fill(store):
        for n, record in enumerate(records):
            photo = store.put_photo(Photo(f"/{n}/secret {n:04}", 0, 0, "", 1, 1, 1))
            store.add_face(photo, record.tobytes(), random.bytes(random.integers(500, 9000)))

    records = np.zeros(300, FACE)
    records["vector"] = random.random((300, 128))
    (library := fc.Library(tmp_path / "l"))._file.write(fill)
    for n in (gone := random.permutation(300)[:200]):
        library._file.write(lambda store, n=n: store.remove_photos([int(n) + 1]))
    data = library.path.read_bytes()
    assert not any(records[n].tobytes()[:16] in data or b"secret %04d" % n in data for n in gone)


def test_a_stopped_scan_goes_on(pictures, tmp_path, monkeypatch):
    def read_until_stopped(contents):
        if contents == (pictures / "3-1.jpg").read_bytes():
            raise KeyboardInterrupt
        return read(contents)

    library, read = fc.Library(tmp_path / "l"), reading.read
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(reading, "read", read_until_stopped) or library.scan(pictures)
    assert library.scan(pictures).read == 2
    assert [group.size for group in library.groups()] == [4, 3, 2]


@posix
def test_a_kill_loses_no_name(library, pictures, imm, random):
    def work():
        while True:
            shutil.copyfile(imm(1, 5), pictures / "new.jpg")
            library.scan(pictures)
            (pictures / "new.jpg").unlink()
            library.scan(pictures)

    for _ in range(25):
        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        time.sleep(random.uniform(0, 0.15))
        os.kill(child.pid, signal.SIGKILL)
        child.join()
        assert stems(fc.Library(library.path).find("Ada Lovelace"))[:4] == ADA


@posix
def test_a_cluster_finishes_though_a_worker_is_killed(data_path, tmp_path):
    def kill_one():
        while not (busy := [w for w in cluster.scheduler.workers.values() if w.processing]):
            time.sleep(0.01)
        os.kill(busy[0].pid, signal.SIGKILL)

    data_path("models")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    library = fc.Library(tmp_path / "l")
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        (killer := threading.Thread(target=kill_one, daemon=True)).start()
        done = library.scan(Path(data_path("imm")), scheduler=cluster.scheduler_address)
        assert not killer.is_alive()
    assert (done.read, [group.size for group in library.groups()]) == (120, [6] * 20)
