import hashlib
import shutil

import facecore as fc
import numpy as np
import pytest
from facecore._util import files
from facecore.datasets import load, make_faces, named
from numpy.testing import assert_array_equal
from openpyxl import Workbook
from PIL import Image
from scipy.io import savemat


def write_images(folder, names):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(np.eye(8, k=number % 7, dtype=np.uint8) * 200).save(folder / name)
    return folder


def test_real_sets_have_their_known_make_up(real):
    assert hashlib.sha256(real("orl").images).hexdigest() == named.ORL_SHA256
    assert np.bincount(real("yaleb").meta["subset"]).tolist() == [0, 263, 456, 455, 526, 714]
    assert real("yaleb").meta["reference"].sum() == 38
    for name, duplicates in ("yale100", 3), ("yale", 9):
        assert np.unique(real(name).labels, return_counts=True)[1].tolist() == [11] * 15
        assert len(real(name).duplicates()) == duplicates


def test_yale_b_is_known_by_its_file_names_in_any_folder(data_path):
    faces = load(data_path("yaleb") / "CroppedYale" / "yaleB01", size=(96, 84))
    assert faces.images.shape == (64, 96, 84)
    assert faces.notes == []


def test_mat_rows_are_column_major_images(faces, tmp_path):
    rows = faces.images.transpose(0, 2, 1).reshape(32, -1)
    savemat(tmp_path / "f.mat", {"fea": rows, "gnd": np.arange(32)[:, None] // 4})
    assert_array_equal(load(tmp_path / "f.mat", size=(96, 80)).images, faces.images)
    with pytest.raises(ValueError, match="size must be given"):
        load(tmp_path / "f.mat")


def test_clutter_and_an_extra_level_change_nothing(folder, faces):
    for clutter in "__MACOSX/faces/x", "faces/person000/.thumbnails", "faces/person001/thumbs":
        (folder.parent / clutter).mkdir(parents=True)
        write_images(folder.parent / clutter, ["a.png"])
    for name in "._0.png", ".DS_Store", "Thumbs.db", "notes.txt":
        (folder / "person002" / name).write_text("junk")
    (folder / "person002" / "loop").symlink_to(folder / "person002")
    (folder / "nobody").mkdir()
    loaded = load(folder.parent)
    assert loaded.fingerprint() == faces.fingerprint()
    assert loaded.notes == ["left out nobody, whose folder is empty"]


def test_mixed_sizes_and_depths_are_brought_together(folder, faces):
    Image.fromarray(faces.images[0].repeat(2, 0).repeat(2, 1)).save(folder / "person000/0.png")
    Image.fromarray(faces.images[1].astype(np.uint16) * 257).save(folder / "person000/1.png")
    loaded = load(folder)
    np.testing.assert_allclose(loaded.images, faces.images / 255, atol=1e-6)
    assert loaded.notes == ["resized 1 image(s) to the usual 96x80"]


def test_a_damaged_image_is_named(folder):
    (folder / "person003/1.png").write_bytes(b"")
    with pytest.raises(ValueError, match=r"person003.1\.png"):
        load(folder)


def test_ar_and_jaffe_are_read_from_their_names(tmp_path, monkeypatch):
    monkeypatch.setenv("FACECORE_DATA", str(tmp_path))
    write_images(tmp_path / "ar", ["M-001-01.bmp", "m-001-06.pgm", "w-001-01.pgm", "w-001-24.pgm"])
    write_images(tmp_path / "jaffe", ["KA.AN1.39.tiff", "KA.HA2.30.tiff", "YM.NE3.51.tiff"])
    assert load("ar").labels.tolist() == ["m-001", "m-001", "w-001", "w-001"]
    assert load("ar").meta["subset"].tolist() == ["neutral", "lighting", "neutral", "scarf"]
    assert load("jaffe").labels.tolist() == ["KA", "KA", "YM"]


@pytest.mark.parametrize("pattern", ["{person}_{pose}.png", r"(?P<person>\d+)_(?P<pose>\w+)"])
def test_a_pattern_reads_a_flat_folder(pattern, tmp_path):
    flat = write_images(tmp_path / "flat", ["007_fa.png", "007_fb.png", "10_fa.png"])
    loaded = load(flat, pattern=pattern)
    assert loaded.labels.tolist() == ["007", "007", "10"]
    assert loaded.meta["pose"].tolist() == ["fa", "fb", "fa"]
    with pytest.raises(ValueError, match="pattern"):
        load(flat)


@pytest.mark.parametrize(
    "text",
    [
        "path,person,split\nim/a.png,007,train\nim/b.png,Zoë L,test\n",
        "\ufeffPath;PERSON;Split\r\nim\\a.png;007;train\r\n\r\n;;\r\nim\\b.png;Zoë\xa0L;test",
        "My faces\n\nsplit\tlabel\tfile\t\ntrain\t007\tim/a.png\t\ntest\tZoe\u0308 L\tim/b.png\t\n",
        'sep=,\n"path", "person", "split"\n"im/a.png", "007 ", "train"\n'
        '"im/b.png", "Zoë  L", "test"',
    ],
)
def test_manifests_as_spreadsheets_save_them(text, tmp_path):
    write_images(tmp_path / "im", ["a.png", "b.png"])
    (tmp_path / "m.csv").write_bytes(text.encode())
    loaded = load(tmp_path / "m.csv")
    assert loaded.labels.tolist() == ["007", "Zoë L"]
    assert loaded.meta["split"].tolist() == ["train", "test"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,b\n1,2", "no header"),
        (b"path,person\na.png,Zo\xeb", "UTF-8"),
        (b"path,person\na.png,", "line 2 has no person"),
        (b"path,person\na.png,Lee, Ann", "line 2 has more cells"),
        (b"path,person\n\ngone.png,x", "line 3: there is no file"),
        (b"path,person,Person\na.png,x,y", "2 columns"),
        (b"path,person\n", "no face images"),
    ],
)
def test_bad_manifests_name_the_cause(data, cause, tmp_path):
    (write_images(tmp_path, ["a.png"]) / "m.csv").write_bytes(data)
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        load(tmp_path / "m.csv")


def test_a_missing_set_says_where_to_get_it_and_put_it(bare):
    for name, origin in ("yaleb", "Extended Yale"), ("orl", "att_faces.zip"):
        with pytest.raises(FileNotFoundError, match=f"{origin}.*FACECORE_DATA"):
            load(name)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_orl_downloads_once_and_only_if_whole(is_damaged, data_path, server, monkeypatch, bare):
    root, address = server
    shutil.copytree(data_path("orl"), root / "orl", copy_function=shutil.copyfile)
    if is_damaged:
        shutil.copyfile(root / "orl/s1/1.pgm", root / "orl/s1/2.pgm")
    archive = shutil.make_archive(root / "faces", "zip", root / "orl")
    monkeypatch.setattr(named, "ORL_URL", f"{address}/faces.zip")
    if is_damaged:
        with pytest.raises(FileNotFoundError, match="checksum"):
            load("orl")
        assert not any(files.cache_folder().iterdir())
    else:
        assert len(load("orl")) == 400
        (root / archive).unlink()
        assert len(load("orl")) == 400


def test_rendered_people_depend_only_on_the_seed():
    assert_array_equal(make_faces(2, 3).images, make_faces(5, 3).images[:6])
    assert fc.explain(make_faces(1, 1, seed=1).images[0], make_faces(1, 1).images[0]).score < 0.3


@pytest.mark.parametrize(
    ("images", "labels", "arrange"),
    [
        ("x", "label", lambda stack: np.moveaxis(stack, 0, 2)),
        ("inputData", "inputLabel", lambda stack: stack.mT.reshape(32, -1).T),
        ("Pictures", "who", lambda stack: stack.mT.reshape(32, -1)),
    ],
)
def test_every_mat_layout_gives_the_same_faces(images, labels, arrange, faces, tmp_path):
    savemat(tmp_path / "f.mat", {images: arrange(faces.images), labels: np.arange(32) // 4})
    options = {"variables": "Pictures,who"} if labels == "who" else {}
    loaded = load(tmp_path / "f.mat", size=(96, 80), **options)
    assert_array_equal(loaded.images, faces.images)
    assert_array_equal(loaded.labels, np.arange(32) // 4)
    if options:
        with pytest.raises(ValueError, match=r"holds Pictures, who.*--variables"):
            load(tmp_path / "f.mat")


def test_a_mat_size_given_the_wrong_way_round_is_refused(real, data_path, tmp_path):
    orl = real("orl")
    savemat(tmp_path / "f.mat", {"fea": orl.images.mT.reshape(400, -1), "gnd": np.arange(400)})
    with pytest.raises(ValueError, match="scrambled; they are smooth at 112x92"):
        load(tmp_path / "f.mat", size=(92, 112))
    assert {load(path).images.shape[1:] for path in data_path("mat").iterdir()} == {(32, 32)}


def test_a_workbook_reads_as_its_csv_does(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    book = Workbook()
    for row in ["Class 4B"], [], ["NAME", "Photo"], [1001, "a.png"], [], ["Zoë", "b.png"]:
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    (tmp_path / "m.csv").write_text("name;photo\n1001;a.png\nZoë;b.png", "cp1252")
    for loaded in load(tmp_path / "m.xlsx"), load(tmp_path / "m.csv", encoding="cp1252"):
        assert loaded.labels.tolist() == ["1001", "Zoë"]
    book.active.append([12345678901234567891, "a.png"])
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(ValueError, match=r"row 7.*lost digits"):
        load(tmp_path / "m.xlsx")


def test_lfw_gives_central_faces_and_its_pairs(data_path, tmp_path, monkeypatch):
    data_path("models")
    for name in "Abel_Pacheco", "Akhmed_Zakayev":
        shutil.copytree(data_path("lfw") / name, tmp_path / "lfw" / name)
    shutil.copytree(data_path("models"), tmp_path / "models")
    lines = (
        "Abel_Pacheco 1 4",
        "Abel_Pacheco 1 Akhmed_Zakayev 3",
        "Akhmed_Zakayev 1 3",
        "Nobody 1 2",
    )
    (tmp_path / "lfw/pairs.txt").write_text("\n".join(["2 1", *lines]))
    monkeypatch.setenv("FACECORE_DATA", str(tmp_path))
    lfw = load("lfw", colour=True)
    assert (lfw.images.shape[1:], lfw.colour.shape[1:]) == ((96, 80), (168, 150, 3))
    assert [[lfw.paths[a].stem[-6:], lfw.paths[b].stem[-6:], fold] for a, b, fold in lfw.pairs] == [
        ["o_0001", "o_0004", 0],
        ["o_0001", "v_0003", 0],
        ["v_0001", "v_0003", 1],
    ]
    assert "1 pair(s)" in lfw.notes[0]
    assert len(lfw.select(lfw.labels == "Akhmed_Zakayev").pairs) == 1
