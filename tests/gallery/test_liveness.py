"""A print or a screen gets no name, and neither does what cannot be judged."""

import io
import pickle
import shutil

import facecore as fc
import numpy as np
import pytest
from facecore.faces import liveness
from facecore.faces.photo import Photo
from facecore.networks import minifasnet
from facecore.networks.torch_files import read_tensors
from PIL import Image, ImageOps

SCORES = {"live": 0.996, "print": 0.028, "screen": 0.005}


@pytest.fixture(scope="module")
def paths(data_path):
    data_path("models")
    return {kind: next(data_path("spoof").glob(f"*{kind}*")) for kind in SCORES}


@pytest.fixture(scope="module")
def photos(paths):
    return {kind: ImageOps.exif_transpose(Image.open(path)) for kind, path in paths.items()}


@pytest.fixture(scope="module")
def gallery(photos, tmp_path_factory):
    """The people of the three photos."""
    people = fc.Gallery(tmp_path_factory.mktemp("live") / "g")
    for kind, photo in photos.items():
        if not (len(people) and people.identify(photo)):
            people.enroll_all([(kind, photo)])
    return people


@pytest.mark.parametrize("kind", SCORES)
def test_scores_are_the_makers_however_the_photo_is_given(kind, gallery, paths, photos):
    forms = [paths[kind], paths[kind].read_bytes(), *(np.rot90(photos[kind], n) for n in (1, 2, 3))]
    matches = [gallery.identify(form, live=True) for form in forms]
    bgr = np.array(photos[kind])[..., ::-1]
    matches += fc.Gallery(gallery.path, bgr=True).identify_all(bgr, live=True)[:1]
    assert [match.liveness for match in matches] == pytest.approx([SCORES[kind]] * 6, abs=0.02)
    assert {match.reason for match in matches} == {None if kind == "live" else "not live"}
    name = gallery.identify(paths[kind]).name
    assert bool(gallery.verify(name, paths[kind], live=True)) == (kind == "live")


def test_each_network_sees_its_own_growth(photos):
    with Photo(photos["print"]) as photo:
        views = [liveness.surroundings(photo, 286 + 236j, 100 * n, 1) for n in minifasnet.GROWTHS]
    assert minifasnet.run(views) == pytest.approx([0.046, 0.031], abs=0.01)


def test_what_cannot_be_judged_gets_no_name(gallery, photos):
    live = photos["live"]
    for reason, photo in {
        liveness.NO_SURROUNDINGS: fc.find_faces(live)[0],
        liveness.TOO_CLOSE: live.crop((70, 100, 340, 380)),
        liveness.TOO_SMALL: live.resize((66, 88)),
        liveness.NO_COLOUR: ImageOps.colorize(live.convert("L"), "black", "violet"),
    }.items():
        match = gallery.identify(photo, live=True)
        assert (match.name, match.reason, match.liveness) == (None, reason, None)


def test_the_threshold_can_be_set(gallery, paths):
    assert gallery.identify(paths["print"], live=0.002)
    assert not gallery.identify(paths["live"], live=0.9999)
    with pytest.raises(ValueError, match="live must be"):
        gallery.identify(paths["live"], live=0.0)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1] * 20, [(True, 19)]),
        ([1] * 2, [(False, 1)]),
        ([0] * 4 + [1] * 36, [(False, 39)]),
        ([1] * 10 + [0] * 30, [(True, 9), (False, 39)]),
    ],
)
def test_video_needs_several_live_looks(scores, expected, gallery, photos, monkeypatch):
    """The same picture all along, so that only the verdicts tell the print from the person."""
    now = []
    monkeypatch.setattr(minifasnet, "run", lambda _: now[-1:])
    frames = (now.append(score) or photos["live"] for score in scores)
    found = [(bool(each), 10 * each.end) for each in gallery.watch(frames, fps=10, live=True)]
    assert [named for named, _ in found] == [named for named, _ in expected]
    assert all(
        0 <= last - end + 1e-6 < 9 for (_, end), (_, last) in zip(found, expected, strict=True)
    )


def test_a_name_does_not_cover_what_could_not_be_judged(gallery, photos):
    grey = photos["live"].convert("L").convert("RGB")
    grey.paste("red", (150, 60, 190, 68))
    sightings = gallery.watch([grey] * 20 + [photos["live"]] * 40, fps=10, live=True)
    assert [each.start >= 2 for each in sightings if each] == [True]


def test_a_print_is_absent_from_video_and_attendance(gallery, photos):
    (sighting,) = gallery.watch([photos["print"]] * 20, live=True)
    assert (sighting.name, sighting.reason) == (None, "not live")
    assert not any(gallery.attendance(photos["print"], live=True).people)


def test_it_is_measured_on_folders(paths, tmp_path):
    for kind, path in paths.items():
        (tmp_path / kind).mkdir()
        shutil.copy(path, tmp_path / kind)
    table = fc.evaluation.measure_liveness(tmp_path, [0.001, 0.5, 1])
    assert table.columns == ["threshold", "BPCER", "APCER print", "APCER screen"]
    assert table.rows == [[0.001, 0, 100, 100], [0.5, 0, 0, 0], [1, 100, 0, 0]]


def test_a_pickle_cannot_run_code():
    pickle.dump(print, file := io.BytesIO())
    with pytest.raises(pickle.UnpicklingError, match="no need of builtins"):
        read_tensors(file.getvalue())
