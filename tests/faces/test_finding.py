import shutil
import sys

import facecore as fc
import numpy as np
import pytest
from facecore.faces import detector
from PIL import Image


@pytest.fixture(scope="module")
def imm(data_path):
    data_path("models")
    return data_path("imm")


@pytest.fixture
def gallery(imm, tmp_path):
    with fc.Gallery(tmp_path / "g") as people:
        assert all(
            people.enroll_all((path.name[:2], path) for path in sorted(imm.glob("*-1?.jpg")))
        )
        yield people


def test_raw_photos_are_recognised_from_the_first(gallery, imm):
    probes = sorted(imm.glob("*-[2-6]?.jpg"))
    assert np.mean([gallery.identify(p).candidates[0].name == p.name[:2] for p in probes]) >= 0.96


def test_every_face_in_a_large_group_photo_gets_its_name_and_box(gallery, imm):
    group = Image.new("RGB", (4032, 3024), "gray")
    for name, scale, left in ("01-5m", 4, 0), ("02-5m", 1.5, 2300), ("03-5m", 0.6, 3500):
        photo = Image.open(imm / f"{name}.jpg")
        group.paste(photo.resize((int(640 * scale), int(480 * scale))), (left, 300))
    matches = gallery.identify_all(group)
    assert [match.name for match in matches] == ["01", "02", "03"]
    assert 0 < matches[0].box[0] < 2300 < matches[1].box[0] < 3500 < matches[2].box[0]
    assert gallery.enroll_all([("x", group)])[0].skipped == "several faces"


def test_a_face_that_fills_the_photo_is_found(gallery, imm):
    photo = Image.open(imm / "02-5m.jpg")
    x, y, width, height = gallery.identify(photo).box
    close = photo.crop((x - 10, y - 10, x + width + 10, y + height + 10)).resize(
        (9 * width, 9 * height)
    )
    assert gallery.identify(close).name == "02"


def test_bgr_arrays_can_be_declared(gallery, imm):
    rgb = np.asarray(Image.open(imm / "01-2m.jpg"))
    assert fc.Gallery(gallery.path, bgr=True).identify(rgb[..., ::-1]) == gallery.identify(rgb)


def test_a_photo_without_a_face_is_never_taken_for_one(gallery, random):
    for shape in (300, 400), (1, 1), (3, 2000):
        assert gallery.identify(random.random(shape)).problem in ("no face", "blank")
    assert gallery.enroll_all([("x", random.random((300, 400)))])[0].skipped == "no face"


def test_a_missing_extra_or_model_says_how_to_get_it(faces, tmp_path, monkeypatch):
    monkeypatch.delenv("FACECORE_DATA")
    with fc.Gallery(tmp_path / "g") as gallery:
        with pytest.raises(FileNotFoundError, match="FACECORE_DATA/models"):
            gallery.enroll("Ada", faces.images[0])
        monkeypatch.setitem(sys.modules, "cv2", None)
        with pytest.raises(ImportError, match=r"\.\[photos\]"):
            gallery.enroll("Ada", faces.images[0])


def test_the_model_downloads_once_and_only_with_its_checksum(data_path, server, monkeypatch):
    root, address = server
    monkeypatch.delenv("FACECORE_DATA")
    monkeypatch.setattr(detector, "MODEL_URL", f"{address}/model")
    (root / "model").write_text("an error page")
    with pytest.raises(FileNotFoundError, match="SHA256"):
        detector.Detector()
    with pytest.raises(ValueError, match="not a YuNet model"):
        detector.Detector(root / "model")
    shutil.copyfile(data_path("models") / detector.MODEL_NAME, root / "model")
    detector.Detector()
    (root / "model").unlink()
    assert detector.Detector().find(np.zeros((50, 50))) == []
