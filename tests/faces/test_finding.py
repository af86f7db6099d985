"""From a photo to a face, for photos as people really take them."""

import io
import struct

import cv2
import facecore as fc
import numpy as np
import pytest
from facecore.faces import search
from facecore.faces.detector import Detector
from facecore.faces.finder import Finder
from facecore.networks.yunet import MODEL
from PIL import Image, ImageFilter

PEOPLE = range(1, 21)


@pytest.fixture(scope="module", params=["hybrid", "elastic"])
def gallery(request, imm, tmp_path_factory):
    with fc.Gallery(tmp_path_factory.mktemp("imm") / "g", method=request.param) as people:
        assert all(people.enroll_all((str(person), imm(person, 1)) for person in PEOPLE))
        yield people


@pytest.fixture(scope="module")
def photo(imm):
    return lambda person, shot=5: Image.open(imm(person, shot)).convert("RGB")


def encoded(image, **options):
    image.save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def with_mistyped_tag(image):
    tags = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    return encoded(image.rotate(90, expand=True), exif=exif)


def beside_an_erased_face(image):
    canvas, erased = Image.new("RGBA", (1600, 720)), image.resize((960, 720)).rotate(180)
    erased.putalpha(0)
    canvas.paste(image), canvas.paste(erased, (640, 0))
    return canvas


def turned(angle):
    return lambda image: image.rotate(angle, Image.BILINEAR, expand=True)


AWKWARD = {
    **{f"turned {angle}": turned(angle) for angle in (45, 90, 180, 270, 315)},
    "dark": lambda image: np.rint(np.array(image) * 0.04).astype(np.uint8),
    "bytes": encoded,
    "file": lambda image: io.BytesIO(encoded(image)),
    "mistyped tag": with_mistyped_tag,
    "alpha": beside_an_erased_face,
    "12 MP": lambda image: encoded(image.resize((4000, 3000), Image.NEAREST)),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_photos_are_recognised(kind, gallery, photo):
    named = [gallery.identify(AWKWARD[kind](photo(person))).name for person in PEOPLE]
    assert named == list(map(str, PEOPLE))


def test_raw_photos_are_recognised_from_the_first(gallery, imm):
    probes = [(person, shot) for person in PEOPLE for shot in range(2, 7)]
    right = [gallery.identify(imm(*probe)).candidates[0].name == str(probe[0]) for probe in probes]
    assert np.mean(right) >= 0.96


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_boxes_and_landmarks_stay_in_the_photos_own_pixels(turns, photo):
    pixels = np.array(photo(2))
    (upright,), (found,) = fc.find_faces(pixels), fc.find_faces(np.rot90(pixels, turns))

    def mask(face, shape):
        x, y, width, height = face.box
        return cv2.rectangle(np.zeros(shape, np.uint8), (x, y), (x + width, y + height), 1, -1)

    expected = np.rot90(mask(upright, pixels.shape[:2]), turns)
    assert (mask(found, expected.shape) & expected).sum() > 0.85 * expected.sum()
    assert all(expected[round(y), round(x)] for x, y in found.landmarks)
    assert fc.explain(found, upright).score > 0.4


def test_an_upright_photo_pays_for_no_turns(photo, monkeypatch):
    looks, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *a: looks.append(a[1].shape) or detect(*a))
    Finder().find(photo(2, 1))
    assert looks == [(160, 192, 3), (128, 128, 3)]


@pytest.mark.parametrize("width", [104, 64])
def test_a_small_face_in_a_large_photo_is_found(width, gallery, photo):
    canvas = Image.new("RGB", (4000, 3000), (90, 110, 90))
    canvas.paste(photo(3).resize((width, width * 3 // 4), Image.LANCZOS), (2950, 420))
    (match,) = gallery.identify_all(encoded(canvas, quality=95))
    assert 2950 < match.box[0] < 2950 + width / 2
    assert gallery.identify(canvas).box


def test_every_face_in_a_large_group_photo_gets_its_name_and_box(gallery, photo):
    group = Image.new("RGB", (4032, 3024), "gray")
    for person, scale, left in (1, 4, 0), (2, 1.5, 2300), (3, 0.6, 3500):
        group.paste(photo(person).resize((int(640 * scale), int(480 * scale))), (left, 300))
    matches = gallery.identify_all(group)
    assert [match.name for match in matches] == ["1", "2", "3"]
    assert 0 < matches[0].box[0] < 2300 < matches[1].box[0] < 3500 < matches[2].box[0]


def test_a_face_that_fills_the_photo_is_found(gallery, photo):
    x, y, width, height = gallery.identify(photo(2)).box
    close = photo(2).crop((x - 10, y - 10, x + width + 10, y + height + 10))
    assert gallery.identify(close.resize((9 * width, 9 * height))).name == "2"


def test_bgr_arrays_can_be_declared(gallery, photo):
    rgb = np.asarray(photo(1, 2))
    assert fc.Gallery(gallery.path, bgr=True).identify(rgb[..., ::-1]) == gallery.identify(rgb)


def test_a_photo_without_a_face_is_never_taken_for_one(gallery, random):
    for shape in (300, 400), (1, 1), (3, 2000):
        assert gallery.identify(random.random(shape)).problem in ("no face", "blank")
    assert gallery.identify(np.full((99, 99, 3), (9, 90, 200), np.uint8)).problem == "blank"
    assert gallery.enroll_all([("x", random.random((300, 400)))])[0].skipped == "no face"


def test_enrolment_takes_a_main_face_and_lets_the_user_pick_among_equals(photo, tmp_path):
    crowded, pair = photo(2, 1), Image.new("RGB", (1200, 480))
    crowded.paste(photo(3, 1).resize((96, 72)), (10, 10))
    pair.paste(photo(4, 1)), pair.paste(photo(5, 1).resize((560, 420)), (640, 0))
    with fc.Gallery(tmp_path / "g") as gallery:
        with pytest.warns(UserWarning, match="1 bystander"):
            gallery.enroll("Ada", crowded)
        with pytest.raises(ValueError, match="several faces; pick one with find_faces"):
            gallery.enroll("Bob", pair)
        gallery.enroll("Bob", fc.find_faces(pair)[1])
        gallery.enroll("Cy", photo(6, 1).rotate(180))
        assert [gallery.identify(photo(n)).name for n in (2, 3, 4, 5, 6)] == [
            "Ada",
            None,
            None,
            "Bob",
            "Cy",
        ]


@pytest.mark.parametrize(
    ("word", "shot", "spoil"),
    [
        ("small", 1, lambda image: image.resize((128, 96))),
        ("blurred", 1, lambda image: image.filter(ImageFilter.GaussianBlur(5))),
        ("turned", 4, lambda image: image),
    ],
)
def test_a_poor_face_is_enrolled_with_advice(word, shot, spoil, photo, tmp_path):
    with fc.Gallery(tmp_path / "g", method="elastic") as gallery:
        assert not any(
            result.advice for result in gallery.enroll_all((str(n), photo(n, 1)) for n in PEOPLE)
        )
        spoiled = gallery.enroll_all((str(n), spoil(photo(n, shot))) for n in PEOPLE)
        assert all(spoiled)
        assert sum(word in str(result.advice) for result in spoiled) >= (
            8 if word == "turned" else 17
        )
        with pytest.warns(UserWarning, match="small.*retake"):
            gallery.enroll("1", photo(1, 2).resize((128, 96)))


def test_the_detector_agrees_with_opencvs_reading_of_the_same_file(photo, data_path):
    rgb = np.array(photo(7))
    theirs = cv2.FaceDetectorYN.create(str(data_path("models") / MODEL.name), "", (640, 480), 0.8)
    (row,), (ours,) = theirs.detect(rgb[..., ::-1].copy())[1], Detector().detect(rgb, 0.8, 1)
    np.testing.assert_allclose(ours.points, row[4:14:2] + 1j * row[5:14:2], atol=0.05)
    assert ours.centre == pytest.approx(complex(*(row[:2] + row[2:4] / 2)), abs=0.05)
    assert (ours.width, ours.confidence) == pytest.approx((row[2], row[14]), rel=1e-3)


def test_wallpaper_of_faces_costs_few_looks_and_has_a_limit(photo, monkeypatch):
    x, y, width, height = fc.find_faces(photo(1, 1))[0].box
    tile = photo(1, 1).crop((x - 30, y - 30, x + width + 30, y + height + 30)).resize((32, 32))
    wallpaper, looks, detect = np.tile(tile, (20, 20, 1)), [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *a: looks.append(1) or detect(*a))
    assert Finder().find(wallpaper).faces
    assert len(looks) < 400
    monkeypatch.setattr(search, "MOST_CANDIDATES", 99)
    with pytest.raises(ValueError, match="limit of 99"):
        fc.find_faces(wallpaper)


def test_nostrils_are_not_taken_for_the_central_face(data_path):
    face = Finder().central(data_path("yaleb") / "CroppedYale/yaleB36/yaleB36_P00A-010E-20.pgm")
    assert face.box[2] > 120
