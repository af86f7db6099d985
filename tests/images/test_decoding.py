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

pillow_heif.register_heif_opener()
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
    assert_array_equal(as_bytes(tmp_path / "face"), faces.images[0])


@pytest.mark.parametrize(
    ("form", "mode"),
    [
        ("JPEG", "RGB"),
        ("JPEG", "CMYK"),
        ("WEBP", "RGB"),
        ("HEIF", "RGB"),
        ("PNG", "L"),
        ("TIFF", "L"),
    ],
)
def test_rotated_photos_come_upright(form, mode, faces, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(np.rot90(faces.images[0])).convert(mode)
    sideways.save(
        tmp_path / "face", form, exif=exif.tobytes(), quality=None if form == "TIFF" else 95
    )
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
