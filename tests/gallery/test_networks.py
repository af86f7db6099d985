"""A gallery's network: its own, the user's, and moving to another."""

import multiprocessing
import os
import shutil
import signal
import warnings

import facecore as fc
import numpy as np
import pytest
from facecore.gallery.store import Store
from facecore.networks.graphs import Graph
from marks import FIXTURES, posix
from sface_graphs import in_floats
from strangers import photo_of


@pytest.fixture(scope="module")
def own(data_path, tmp_path_factory):
    """SFace in floats stands for a network that we do not know. It takes bytes as they are."""
    data_path("models")
    path = tmp_path_factory.mktemp("own") / "own.onnx"
    path.write_bytes(in_floats().SerializeToString())
    return f"{path}:rgb:mean=0:std=1"


def some(faces, which):
    return [(faces.labels[n], photo_of(faces, n)) for n in np.arange(len(faces))[which]]


def test_a_network_of_ones_own_names_nobody_until_it_is_calibrated(own, real, tmp_path):
    imm = real("imm", True)
    with fc.Gallery(tmp_path / "g", network=own) as gallery:
        gallery.enroll_all(some(imm, np.s_[:48:6]))
        with pytest.warns(UserWarning, match="until it is calibrated"):
            assert gallery.identify(photo_of(imm, 1)).reason == "uncalibrated"
        with warnings.catch_warnings(action="ignore"):
            gallery.calibrate(some(imm, np.s_[48:96]))
    with fc.Gallery(tmp_path / "g") as gallery:
        assert gallery.network == own
        assert all(gallery.identify(face).name == name for name, face in some(imm, np.s_[1:48:6]))
        assert not any(gallery.identify(face) for _, face in some(imm, np.s_[96::3]))


def test_a_vector_may_have_any_length(imm, tmp_path):
    graph = Graph()
    means = graph.add("Flatten", graph.add("GlobalAveragePool", "input"))
    (path := tmp_path / "means.onnx").write_bytes(graph.finish(means, 112, 3))
    rgb, bgr = (fc.embed(imm(1, 1), network=f"{path}:{order}") for order in ("rgb", "bgr"))
    assert rgb.tolist() == pytest.approx(bgr[::-1].tolist())
    with fc.Gallery(tmp_path / "g", network=path) as gallery:
        assert gallery.enroll("Ada", imm(1, 1))


def test_other_weights_are_not_mixed_in(own, imm, tmp_path):
    fc.Gallery(tmp_path / "g").enroll("Ada", imm(1, 1))
    for other in own, "dlib":
        with pytest.raises(ValueError, match="another network"):
            fc.Gallery(tmp_path / "g", network=other)


def test_an_old_gallery_asks_to_be_upgraded_and_records_its_hash(data_path, tmp_path):
    data_path("models")
    with pytest.warns(UserWarning, match="facecore upgrade"):
        gallery = fc.Gallery(shutil.copyfile(FIXTURES / "v2-hybrid.gallery", tmp_path / "g"))
    gallery.rename("Ada", "Ada L.")
    assert len(gallery._session.roster().settings.network["sha256"]) == 64


@pytest.mark.parametrize("name", ["v1", "v2", "v2-hybrid", "v3"])
def test_an_upgrade_keeps_everything(name, probes, data_path, tmp_path):
    data_path("models")
    with warnings.catch_warnings(action="ignore"):
        gallery = fc.Gallery(shutil.copyfile(FIXTURES / f"{name}.gallery", tmp_path / "g"))
        step = gallery._session.roster().rule.per_decade
        gallery._session.write(lambda store, _: store.configure(offset=2 * step))
        before = gallery.false_accept_rate, list(map(gallery.photos, gallery.names))
        found = gallery.upgrade()
    with warnings.catch_warnings(action="error"), fc.Gallery(tmp_path / "g") as gallery:
        assert (gallery.false_accept_rate, list(map(gallery.photos, gallery.names))) == before
        assert (gallery.network, found.photos) == ("sface", 4)
        assert gallery._session.roster().settings.offset == pytest.approx(0.12)
        assert [gallery.identify(image).candidates[0].name for image in probes] == gallery.names
        assert list(found.grey) == gallery.names * (name == "v1")


@pytest.mark.parametrize(("has_margin", "loss"), [(True, 0.02), (False, 0.06)])
def test_an_upgraded_gallery_scores_as_a_fresh_one(has_margin, loss, imm, tmp_path):
    old, fresh = fc.Gallery(tmp_path / "old", method="elastic"), fc.Gallery(tmp_path / "fresh")
    fresh.enroll("Ada", face := fc.find_faces(imm(1, 1))[0])
    old.enroll("Ada", face if has_margin else fc.Face(face.crop, face.portrait))
    old.upgrade()
    assert old.identify(imm(1, 3)).score == pytest.approx(fresh.identify(imm(1, 3)).score, abs=loss)


@posix
def test_a_kill_during_an_upgrade_loses_nothing(probes, data_path, tmp_path):
    def upgrade_until_killed():
        Store.write_settings = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        gallery.upgrade()

    data_path("models")
    gallery = fc.Gallery(shutil.copyfile(FIXTURES / "v3.gallery", tmp_path / "g"))
    before = list(map(gallery.identify, probes))
    (child := multiprocessing.get_context("fork").Process(target=upgrade_until_killed)).start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert list(map(fc.Gallery(gallery.path).identify, probes)) == before


def test_visitors_need_no_names_and_one_who_is_enrolled_is_reported(imm, tmp_path):
    (visitors := tmp_path / "visitors").mkdir()
    shots = [(person, shot) for person in range(2, 10) for shot in (1, 2, 3)] + [(1, 2)]
    for number, photo in enumerate(shots):
        shutil.copyfile(imm(*photo), visitors / f"IMG_{number:04}.jpg")
    with fc.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ada", imm(1, 1))
        with pytest.warns(UserWarning, match=r"IMG_0024\.jpg matches 'Ada'"):
            found = gallery.calibrate(visitors)
        assert (found.stranger_trials, found.people) == (25, 9)
        assert gallery._session.roster().settings.offset > 0
