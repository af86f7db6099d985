"""Sidecars, as exiftool reads and writes them."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import facecore as fc
import numpy as np
import pytest
from facecore.library import xmp
from PIL import Image, ImageOps

NAME = 'Zoë <"&"> 李'


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("exiftool is missing")
    return lambda *words: subprocess.check_output(["exiftool", *map(str, words)])


@pytest.fixture
def named(tmp_path):
    def scan():
        (library := fc.Library(tmp_path / "l")).scan(tmp_path)
        library.name(library.groups()[0].id, NAME)
        return library

    return scan


def tags(exiftool, path):
    return json.loads(exiftool("-json", "-struct", path))[0]


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_regions_fall_on_the_face_in_every_orientation(suffix, exiftool, named, imm, tmp_path):
    upright, masks = Image.open(imm(1, 1)).crop((150, 60, 640, 480)), {}
    x, y, width, height = fc.find_faces(upright)[0].box
    (mask := Image.new("1", upright.size)).paste(1, (x, y, x + width, y + height))
    for orientation in range(1, 9):
        stored = []
        for image in (
            upright.copy(),
            mask.copy(),
        ):  # Each turn undoes itself, but 6 and 8 each other.
            image.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
            stored.append(Image.fromarray(np.array(ImageOps.exif_transpose(image))))
        (exif := Image.Exif())[274] = orientation
        stored[0].save(tmp_path / f"{orientation}.{suffix}", exif=exif)
        masks[orientation] = stored[1]
    assert named().write_sidecars().written == 8
    for orientation, mask in masks.items():
        info = tags(exiftool, tmp_path / f"{orientation}.{suffix}.xmp")["RegionInfo"]
        (region,), size = info["RegionList"], [info["AppliedToDimensions"][key] for key in "WH"]
        centre, sides = (
            np.array([region["Area"][k] for k in keys]) * size for keys in ("XY", "WH")
        )
        assert (region["Name"], region["Type"], tuple(size)) == (NAME, "Face", mask.size)
        assert [*(centre - sides / 2), *(centre + sides / 2)] == pytest.approx(
            mask.getbbox(), abs=9
        )


def test_what_others_wrote_is_kept_and_only_ours_is_dropped(exiftool, named, imm, tmp_path):
    for shot in 1, 2, 3:
        shutil.copyfile(imm(1, shot), tmp_path / f"{shot}.jpg")
    theirs = "{AppliedToDimensions={W=640,H=480},RegionList=[{Name=Rex,Type=Pet}]}"
    exiftool("-Rating=4", f"-RegionInfo={theirs}", shared := tmp_path / "1.jpg.xmp")
    (broken := tmp_path / "3.jpg.xmp").write_text("<half")
    done = (library := named()).write_sidecars()
    assert (done.written, len(done.failed), broken.read_text()) == (2, 1, "<half")
    assert library.write_sidecars().written == 0
    exiftool("-overwrite_original", "-Title=Park", shared)

    def names():
        return [region["Name"] for region in tags(exiftool, shared)["RegionInfo"]["RegionList"]]

    assert names() == ["Rex", NAME]
    library.forget(NAME)
    library.write_sidecars()
    assert (names(), (tmp_path / "2.jpg.xmp").exists()) == (["Rex"], False)
    assert {"Rating": 4, "Title": "Park"}.items() <= tags(exiftool, shared).items()


def test_a_sidecar_that_its_photo_has_left_loses_our_names(named, imm, tmp_path):
    shutil.copyfile(imm(1, 1), tmp_path / "a.jpg")
    (library := named()).write_sidecars()
    (tmp_path / "a.jpg").rename(tmp_path / "b.jpg")
    library.scan(tmp_path)
    library.write_sidecars()
    assert [path.name for path in tmp_path.glob("*.xmp")] == ["b.jpg.xmp"]


def test_a_line_break_in_an_attribute_is_kept():
    packet = xmp.EMPTY.replace(b"<x:xmpmeta ", b'<x:xmpmeta note="one&#xA;two" ')
    written = xmp.with_regions(packet, [xmp.Region("Ada", 0.5, 0.5, 0.1, 0.1)], (9, 9))
    assert ElementTree.fromstring(written).get("note") == "one\ntwo"
