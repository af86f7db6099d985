import io

import facecore as fc
import numpy as np
import pillow_heif
import pytest
from facecore.images.decoding import as_bytes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

LOSSLESS = {
    "PNG": "L RGB RGBA LA P",
    "PPM": "L RGB",
    "BMP": "L RGB P",
    "GIF": "L",
    "TIFF": "L RGB CMYK",
}


@pytest.mark.parametrize(
    ("form", "mode"), [(form, mode) for form, modes in LOSSLESS.items() for mode in modes.split()]
)
def test_lossless_files_give_the_same_pixels_under_any_name(form, mode, faces, tmp_path):
    path = tmp_path / "顔 واجهة.dat"
    Image.fromarray(faces.images[0]).convert(mode).save(path, form)
    assert_array_equal(fc.read_image(path), faces.images[0], strict=True)


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_kept(form, faces, tmp_path):
    deep = faces.images[0].astype(np.uint16) * 257
    Image.fromarray(deep).save(tmp_path / "face", form)
    assert_array_equal(fc.read_image(tmp_path / "face"), deep, strict=True)
    assert_array_equal(as_bytes(tmp_path / "face"), as_bytes(faces.images[0] / 255))


@pytest.mark.parametrize(
    ("form", "mode"),
    [
        ("JPEG", "RGB"),
        ("JPEG", "CMYK"),
        ("WEBP", "RGB"),
        ("HEIF", "RGB"),
        ("AVIF", "RGB"),
        ("PNG", "L"),
        ("TIFF", "L"),
    ],
)
def test_rotated_photos_come_upright(form, mode, faces, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(np.rot90(faces.images[0])).convert(mode)
    options = {"exif": exif.tobytes(), "quality": None if form == "TIFF" else 95}
    if form == "HEIF":  # The decoder that we depend on cannot write.
        pillow_heif.from_pillow(sideways).save(tmp_path / "face", **options)
    else:
        sideways.save(tmp_path / "face", form, **options)
    assert np.abs(fc.read_image(tmp_path / "face") - faces.images[0].astype(int)).mean() < 3


def test_a_path_an_array_and_a_pil_image_are_one_picture(random, tmp_path):
    rgb = random.integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(rgb).save(tmp_path / "a.png")
    for picture in rgb, rgb / 255, rgb.astype(np.uint16) * 257, Image.fromarray(rgb):
        assert_array_equal(as_bytes(picture), as_bytes(tmp_path / "a.png"))
    assert_array_equal(as_bytes(rgb[..., ::-1], colour=True, bgr=True), rgb)


def test_a_header_that_claims_a_huge_image_is_refused(tmp_path):
    (tmp_path / "bomb.pgm").write_bytes(b"P5 60000 60000 255 ")
    with pytest.raises(ValueError, match=r"bomb\.pgm.*exceeds limit"):
        fc.read_image(tmp_path / "bomb.pgm")


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from([*LOSSLESS, "JPEG", "WEBP"]),
    st.integers(0, 400),
    st.binary(max_size=3),
    st.booleans(),
)
def test_damaged_files_decode_or_are_named(tmp_path_factory, form, at, junk, is_cut):
    data, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "damaged"
    Image.linear_gradient("L").resize((16, 16)).save(data, form)
    whole = data.getvalue()
    path.write_bytes(whole[:at] + junk + (b"" if is_cut else whole[at + len(junk) :]))
    try:
        is_sound = fc.read_image(path).ndim == 2
    except ValueError as error:
        is_sound = str(path) in str(error)
    assert is_sound


def test_a_file_object_can_be_read_again(faces):
    Image.fromarray(faces.images[0]).save(upload := io.BytesIO(), "PNG")
    for source in upload, upload, upload.getvalue(), memoryview(upload.getvalue()):
        assert_array_equal(fc.read_image(source), faces.images[0])


def test_brightness_is_never_guessed(faces):
    for scale in 1e-3, 0.7, 1.9, 200, 4e4:
        assert_array_equal(as_bytes(faces.images[0] / 255 * scale), as_bytes(faces.images[0] / 255))


def test_transparent_pixels_are_not_seen(random):
    one, other = random.integers(0, 256, (2, 9, 9, 4), np.uint8)
    one[:5, :, 3] = other[:5, :, 3] = 0
    other[5:] = one[5:]
    for form in np.asarray, Image.fromarray, lambda pixels: pixels / 255:
        assert_array_equal(as_bytes(form(one), colour=True), as_bytes(form(other), colour=True))


@pytest.mark.parametrize(
    ("thing", "cause"), [(None, "cv2.imread"), ({}, "not a dict"), (3, "not a int")]
)
def test_what_is_no_picture_is_named(thing, cause):
    with pytest.raises(ValueError, match=cause):
        as_bytes(thing)


@pytest.mark.parametrize(
    ("name", "tags"), [("a.nef", {}), ("a", {254: 1}), ("a.tif", {50706: b"1"})]
)
def test_a_raw_file_is_not_read_as_its_thumbnail(name, tags, faces, tmp_path):
    Image.fromarray(faces.images[0]).save(tmp_path / name, "TIFF", tiffinfo=tags)
    with pytest.raises(ValueError, match="RAW"):
        fc.read_image(tmp_path / name)


def test_the_hosts_heic_opener_is_left_alone(faces, monkeypatch):
    monkeypatch.setitem(Image.OPEN, "HEIF", theirs := (None, None))
    pillow_heif.from_pillow(Image.fromarray(faces.images[0])).save(file := io.BytesIO())
    assert fc.read_image(file).shape == faces.images[0].shape
    assert Image.OPEN["HEIF"] is theirs
