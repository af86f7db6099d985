"""Sightings in clips that are composed from still photos."""

import struct
import time
import tracemalloc
from types import SimpleNamespace

import cv2
import facecore as fc
import numpy as np
import pytest
from clips import compose, head, save, walk
from facecore.video.following import Tracker


@pytest.fixture(scope="module", params=["hybrid", "elastic"])
def gallery(request, imm, tmp_path_factory):
    path = tmp_path_factory.mktemp("watch") / "g"
    with fc.Gallery(path, method=request.param, bgr=True) as people:
        people.enroll_all((str(person), imm(person, 1)) for person in range(1, 7))
        yield people


@pytest.fixture(scope="module")
def person(imm):
    return lambda number: head(imm(number, 5))


def frames_of(sightings):
    """Each sighting's name, and its first and last frames."""
    found = [(each.name, round(30 * each.start), round(30 * each.end)) for each in sightings]
    return sorted(found, key=lambda each: (each[1], str(each[0])))


def test_each_appearance_is_one_sighting(gallery, person):
    walks = [
        *(
            walk(person(1), first, last, (20, 20), (60, 40))
            for first, last in ((0, 19), (40, 59), (95, 104))
        ),
        walk(person(12), 5, 80, (400, 250), (300, 280)),
    ]
    assert frames_of(gallery.watch(compose(walks, 110))) == [
        ("1", 0, 59),
        (None, 5, 80),
        ("1", 95, 104),
    ]


@pytest.mark.parametrize("other", [2, 12])
def test_crossing_people_keep_their_names(other, gallery, person):
    walks = [
        walk(person(1), 0, 69, (0, 150), (480, 150)),
        walk(person(other), 4, 89, (480, 160), (0, 140)),
    ]
    assert frames_of(gallery.watch(compose(walks, 90))) == [
        ("1", 0, 69),
        ("2" if other == 2 else None, 4, 89),
    ]


def test_a_stranger_in_the_same_place_does_not_inherit_a_name(gallery, person):
    walks = [walk(person(3), 0, 39, (200, 100)), walk(person(13), 40, 99, (200, 100))]
    (known, _, end), (stranger, start, _) = frames_of(gallery.watch(compose(walks, 100)))
    assert (known, stranger, end + 1) == ("3", None, start)
    assert start == pytest.approx(40, abs=3)


@pytest.mark.parametrize("shots", [(1, 5), (5, 1)])
def test_one_name_is_not_on_two_faces_at_once(shots, gallery, imm):
    """The better match has it, even if that one leaves long before the other."""
    brief, long = (head(imm(4, shot)) for shot in shots)
    walks = [walk(brief, 0, 9, (20, 20)), walk(long, 3, 70, (400, 200))]
    names = [name for name, _, _ in frames_of(gallery.watch(compose(walks, 71)))]
    assert names == ["4" if shot == 1 else None for shot in shots]


def test_an_interruption_keeps_the_sightings_so_far(gallery, person):
    def frames():
        yield from compose([walk(person(5), 0, 9, (99, 99))], 10)
        raise KeyboardInterrupt

    sightings = gallery.watch(frames(), fps=10)
    assert (first := next(sightings)).name == "5"
    assert first.end == pytest.approx(0.9)
    with pytest.raises(KeyboardInterrupt):
        next(sightings)


def test_a_file_is_watched_and_annotated(gallery, person, tmp_path):
    clip = save(compose([walk(person(6), 3, 20, (99, 99))], 24), tmp_path / "in.mp4")
    assert frames_of(gallery.watch(clip, annotate=tmp_path / "out.mp4")) == [("6", 3, 20)]
    written = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    frames = [written.read()[1].astype(int) for _ in range(24)]
    source = cv2.VideoCapture(str(clip))
    drawn = [(np.abs(frame - source.read()[1]).max(axis=2) > 50).sum() for frame in frames]
    assert [count > 200 for count in drawn] == [3 <= number <= 20 for number in range(24)]
    assert (tmp_path / "out.mp4").stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileExistsError):
        gallery.watch(clip, annotate=clip)


def test_a_phones_rotation_is_honoured(gallery, person, tmp_path):
    data = save(compose([walk(person(6), 0, 9, (99, 99))], 10), tmp_path / "in.mp4").read_bytes()
    upright, turned = (
        struct.pack(">5i", *m) for m in ((65536, 0, 0, 0, 65536), (0, 65536, 0, -65536, 0))
    )
    at = data.index(upright, data.index(b"tkhd"))
    (tmp_path / "in.mp4").write_bytes(data[:at] + turned + data[at + 20 :])
    assert [
        each.name for each in gallery.watch(tmp_path / "in.mp4", annotate=tmp_path / "out.mp4")
    ] == ["6"]
    assert cv2.VideoCapture(str(tmp_path / "out.mp4")).read()[1].shape == (640, 480, 3)


def test_a_missing_or_damaged_video_is_named(gallery, person, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4"):
        gallery.watch(tmp_path / "gone.mp4")
    for name in "a.mp4", "a.avi":
        clip = save(compose([walk(person(6), 0, 59, (99, 99))], 60), tmp_path / name)
        clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])
        with pytest.raises(ValueError, match=f"{name} is damaged"):
            list(gallery.watch(clip))
    with pytest.raises(ValueError, match="iterable of frames"):
        gallery.watch(np.zeros((480, 640, 3)))


def test_a_camera_drops_frames_that_it_cannot_keep_up_with(gallery, person, monkeypatch):
    frames, seen = list(compose([walk(person(2), 0, 0, (99, 99))], 1)) * 400, []

    def read():
        time.sleep(0.0005)
        return True, frames.pop() if frames else None

    camera = SimpleNamespace(
        read=read, isOpened=lambda: True, get=lambda _: 30, set=max, release=lambda: None
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    update = Tracker.update
    monkeypatch.setattr(Tracker, "update", lambda *a: seen.append(time.sleep(0.02)) or update(*a))
    assert [each.name for each in gallery.watch(0)] == ["2"]
    assert not frames
    assert len(seen) < 200


def test_memory_stays_flat(gallery, person):
    frames = list(compose([walk(person(n), 2 * n, 2 * n, (99, 99)) for n in range(1, 4)], 8))
    sizes = []

    def repeated():
        for _ in range(12):
            yield from frames
            sizes.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    count = sum(1 for _ in gallery.watch(repeated(), fps=1))
    tracemalloc.stop()
    assert count == 36
    assert sizes[-1] - sizes[2] < 100_000
