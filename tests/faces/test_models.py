"""The two pretrained models: getting them, running them, and telling nobody."""

import bz2
import shutil
import socket
import sys
from dataclasses import replace

import facecore as fc
import numpy as np
import pytest
from facecore._util import downloads, files
from facecore.faces import detector, libraries, resnet
from facecore.gallery import upkeep


def test_embeddings_agree_with_dlibs_own(imm, data_path, tmp_path):
    dlib = pytest.importorskip("dlib")
    (tmp_path / "net.dat").write_bytes(
        bz2.decompress((data_path("models") / resnet.MODEL.name).read_bytes())
    )
    theirs = dlib.face_recognition_model_v1(str(tmp_path / "net.dat"))
    for ours in resnet.ResNet(), resnet.ResNet(tmp_path / "net.dat"):
        for person in 1, 2, 8:
            square = fc.find_faces(imm(person, 2))[0].portrait[-150:].copy()
            np.testing.assert_allclose(
                ours.run(square), theirs.compute_face_descriptor(square), atol=1e-4
            )


def test_a_run_leaves_no_device_id(imm, python, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "TMPDIR":
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)
    program = "import sys, facecore as fc; print(bool(fc.same_person(*sys.argv[1:])))"
    assert python(program, imm(1, 1), imm(1, 2)) == "True\n"
    assert [path.suffix for path in home.rglob("*") if path.is_file()] == [".graph"]


def test_a_missing_extra_or_model_says_what_to_do(faces, data_path, tmp_path, monkeypatch, bare):
    yunet = data_path("models") / detector.MODEL.name
    with pytest.raises(FileNotFoundError, match=r"detector.*unreachable.*FACECORE_DATA/models"):
        fc.Gallery(tmp_path / "g").enroll("Ada", faces.images[0])
    with pytest.raises(FileNotFoundError, match=r"network.*\.dat\.bz2.*--method elastic"):
        fc.Gallery(tmp_path / "g", detector=yunet).enroll("Ada", faces.images[0])
    assert fc.Gallery(tmp_path / "g").method == "hybrid"
    libraries.opencv.cache_clear()
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match=r"\.\[photos\].*--method elastic"):
        fc.Gallery(tmp_path / "g").enroll("Ada", faces.images[0])


@pytest.mark.parametrize(
    ("module", "load"), [(detector, detector.Detector), (resnet, resnet.ResNet)]
)
def test_a_model_downloads_once_and_only_if_whole(
    module, load, data_path, server, monkeypatch, bare
):
    root, address = server
    monkeypatch.setattr(module, "MODEL", replace(module.MODEL, url=f"{address}/model"))
    (root / "model").write_text("an error page")
    with pytest.raises(FileNotFoundError, match="SHA256"):
        load()
    with pytest.raises(ValueError, match=r"is not (a YuNet|dlib's)"):
        load(root / "model")
    shutil.copyfile(data_path("models") / module.MODEL.name, root / "model")
    load()
    (root / "model").unlink()
    assert module.MODEL.locate().parent == files.cache_folder() / "models"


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
    assert not fc.same_person(imm(1, 1), imm(1, 3), false_accept_rate=1e-9)
    assert fc.same_person(imm(1, 1), np.zeros((99, 99))).problem == "blank"
    with pytest.raises(ValueError, match="same_person"):
        fc.compare(str(imm(1, 1)), str(imm(1, 3)))


def test_each_cue_is_explained_and_can_be_rebuilt_from_the_file(imm, tmp_path):
    with fc.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ada", imm(1, 1))
        why = gallery.explain("Ada", imm(1, 2))
        assert why.score == pytest.approx(gallery.identify(imm(1, 2)).score)
        assert why.score == pytest.approx(why.cues["network"] + 0.4 * (why.cues["elastic"] - 0.12))
        ((_, stored),) = upkeep.pictures(gallery._session, "Ada")
    portraits = np.array(stored), fc.find_faces(imm(1, 1))[0].portrait
    assert np.linalg.norm(np.subtract(*(resnet.ResNet().embed(p, True) for p in portraits))) < 0.06


@pytest.mark.parametrize(("shadow", "power"), [(200, 1), (52, 1), (25, 0.69), (3, 0.5), (0, 0.5)])
def test_only_a_face_in_shadow_is_lifted(shadow, power):
    square = np.full((150, 150, 3), 255, np.uint8)
    square[:, :75] = shadow
    assert resnet._lifting_power(square) == pytest.approx(power, abs=0.01)
