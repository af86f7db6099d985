"""The pretrained models: getting them, running them, and telling nobody."""

import bz2
import re
import shutil
import socket
from dataclasses import replace

import facecore as fc
import numpy as np
import pytest
from facecore._util import downloads, files
from facecore.faces.detector import Detector
from facecore.faces.embedding import lifting_power
from facecore.faces.face import aligned
from facecore.networks import choice, dlib, runtime, sface, yunet
from sface_graphs import published


def planes_of(photo, network):
    square = aligned(fc.find_faces(photo)[0], network.alignment)
    return np.ascontiguousarray(square.transpose(2, 0, 1)[None], np.float32)


def test_embeddings_agree_with_dlibs_own(imm, data_path, tmp_path):
    library, packed = pytest.importorskip("dlib"), data_path("models") / dlib.MODEL.name
    (tmp_path / "net.dat").write_bytes(bz2.decompress(packed.read_bytes()))
    theirs = library.face_recognition_model_v1(str(tmp_path / "net.dat"))
    for ours in map(choice.choose, ["dlib", tmp_path / "net.dat"]):
        for person in 1, 2, 8:
            planes = planes_of(imm(person, 2), ours)
            square = planes[0].transpose(1, 2, 0).astype(np.uint8).copy()
            expected = theirs.compute_face_descriptor(square)
            np.testing.assert_allclose(ours.run(planes)[0], expected, atol=1e-4)


def test_sface_agrees_with_onnx_runtime_on_the_published_file(imm, every_level):
    theirs, network = runtime.open_session(published().SerializeToString()), sface.SFace()
    planes = np.concatenate([planes_of(imm(n, n % 6 + 1), network) for n in range(1, 9)])
    expected = np.concatenate([theirs.run(None, {"data": one[None]})[0] for one in planes])
    found = network.run(planes)
    cosines = np.vecdot(found, expected) / np.prod(np.linalg.norm([found, expected], axis=2), 0)
    assert cosines.mean() >= 0.999
    np.testing.assert_array_equal(network.run(planes[3:4])[0], found[3])


def test_vectors_are_given_for_one_photo_or_many(imm):
    one, many = fc.embed(imm(1, 1)), fc.embed([imm(1, 1), imm(1, 2), imm(2, 1)])
    np.testing.assert_array_equal(many[0], one)
    itself, same, other = many @ one
    assert (itself, same > 0.6, other < 0.4) == (pytest.approx(1), True, True)
    assert fc.embed([]).shape == fc.embed([], network="dlib").shape == (0, 128)
    with pytest.raises(ValueError, match="is blank"):
        fc.embed(np.zeros((99, 99)))


def test_a_run_leaves_no_device_id(imm, python, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "TMPDIR":
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)
    program = "import sys, facecore as fc; print(bool(fc.same_person(*sys.argv[1:])))"
    assert python(program, imm(1, 1), imm(1, 2)) == "True\n"
    assert [path.suffix for path in home.rglob("*") if path.is_file()] == [".graph"] * 2


def test_a_missing_extra_or_model_says_what_to_do(imm, data_path, tmp_path, python, monkeypatch):
    program = """
import sys, facecore as fc
from facecore._util import downloads
def unreachable(*_):
    raise OSError("unreachable")
downloads.download = unreachable
for options in {}, {"detector": sys.argv[2]}, {"detector": sys.argv[3]}:
    try:
        fc.Gallery("g", **options).enroll("Ada", sys.argv[1])
    except (OSError, ImportError) as error:
        print(type(error).__name__, error)
    sys.modules.update({"onnx": None} if options else {})
"""
    detector = data_path("models") / yunet.MODEL.name
    (tmp_path / "other.onnx").write_bytes(b"x")
    monkeypatch.delenv("FACECORE_DATA")
    for name in "XDG_CACHE_HOME", "TMPDIR":
        monkeypatch.setenv(name, str(tmp_path))
    lines = python(program, imm(1, 1), detector, "other.onnx").splitlines()
    assert re.match(r"FileNotFoundError.*detector.*unreachable.*FACECORE_DATA/models", lines[0])
    assert re.match(r"FileNotFoundError.*network.*sface.*--method elastic", lines[1])
    assert re.match(r"ImportError.*\.\[photos\].*--method elastic", lines[2])


@pytest.mark.parametrize("module", [yunet, dlib, sface])
def test_a_model_downloads_once_and_only_if_whole(module, data_path, server, bare):
    root, address = server
    model = replace(module.MODEL, url=f"{address}/model")
    (root / "model").write_text("an error page")
    with pytest.raises(FileNotFoundError, match="SHA256"):
        model.locate()
    shutil.copyfile(data_path("models") / model.name, root / "model")
    model.locate()
    (root / "model").unlink()
    assert model.locate().parent == files.cache_folder() / "models"


@pytest.mark.parametrize("load", [Detector, lambda path: choice.choose(path).load()])
@pytest.mark.parametrize("name", ["page.dat", "page.onnx"])
def test_a_file_that_is_no_model_is_named(load, name, tmp_path):
    (tmp_path / name).write_text("an error page")
    with pytest.raises(ValueError, match=f"{name} is not (a YuNet|dlib's|an ONNX)"):
        load(tmp_path / name)


def test_a_silent_server_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.05)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(OSError, match="timed out"),
    ):
        downloads.download(f"http://127.0.0.1:{silent.getsockname()[1]}/", None, tmp_path / "f")


def test_two_photos_are_compared_without_a_gallery(imm):
    same, different = fc.same_person(imm(1, 1), imm(1, 3)), fc.same_person(imm(1, 1), imm(3, 3))
    assert (bool(same), bool(different)) == (True, False)
    assert fc.same_person(imm(1, 3), imm(1, 1)).score == pytest.approx(same.score)
    assert fc.same_person(imm(1, 1), np.zeros((99, 99))).problem == "blank"
    with pytest.raises(ValueError, match="same_person"):
        fc.compare(str(imm(1, 1)), str(imm(1, 3)))


@pytest.mark.parametrize(
    ("network", "joined"),
    [("sface", lambda e: 1.5 * max(e - 0.2, 0)), ("dlib", lambda e: 0.4 * (e - 0.12))],
)
def test_each_cue_is_explained(network, joined, imm, tmp_path):
    with fc.Gallery(tmp_path / "g", network=network) as gallery:
        gallery.enroll("Ada", imm(1, 1))
        why = gallery.explain("Ada", imm(1, 2))
        assert why.score == pytest.approx(gallery.identify(imm(1, 2)).score)
        assert why.score == pytest.approx(why.cues["network"] + joined(why.cues["elastic"]))


def test_a_score_does_not_depend_on_the_batch(real):
    images = real("yaleb").images[:128:3]
    model = fc.make_recognizer("hybrid").fit(images[[0, 22]], [1, 2])
    alone = np.concatenate([model.similarity(image[None]) for image in images])
    np.testing.assert_array_equal(model.similarity(images), alone)


@pytest.mark.parametrize(("shadow", "power"), [(200, 1), (52, 1), (25, 0.69), (3, 0.5), (0, 0.5)])
def test_only_a_face_in_shadow_is_lifted(shadow, power):
    square = np.full((112, 112, 3), 255, np.uint8)
    square[:, :56] = shadow
    assert lifting_power(square, sface.SFace.alignment.face) == pytest.approx(power, abs=0.01)


def test_tight_crops_that_the_detector_doubts_are_still_aligned(real, data_path):
    data_path("models")
    paths = {path.stem: path for path in real("yaleb").paths}
    front, side = paths["yaleB33_P00A+000E+00"], paths["yaleB33_P00A+050E+00"]
    assert np.dot(*fc.embed([front, side], cropped=True)) > 0.45
    other = paths["yaleB33_P00A+060E-20"]
    assert fc.same_person(side, other, cropped=True, method="hybrid")
