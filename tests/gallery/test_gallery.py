import pickle

import facecore as fc
import numpy as np
import pytest
from facecore.gallery import Match
from PIL import Image


@pytest.fixture
def gallery(faces, tmp_path):
    """The first five of the eight people."""
    with fc.Gallery(tmp_path / "g", cropped=True) as people:
        people.enroll_all(zip(faces.labels[:20:4], faces.images[:20:4], strict=True))
        yield people


def test_the_enrolled_are_named_and_strangers_are_not(gallery, faces):
    found = [gallery.identify(image) for image in faces.images]
    assert [match.name for match in found] == [*faces.labels[:20], *[None] * 12]
    assert [bool(match) for match in found] == [True] * 20 + [False] * 12
    assert found[1].candidates[0] == ("person000", found[1].score)
    assert (len(found[-1].candidates), found[-1].reason, found[0].reason) == (5, "unlike", None)


def test_verify_scores_the_claimed_person(gallery, faces):
    right, wrong = (gallery.verify(name, faces.images[1]) for name in ("person000", "person001"))
    assert (bool(right), bool(wrong)) == (True, False)
    assert wrong.score == gallery.explain("person001", faces.images[1]).score < right.score
    with pytest.raises(KeyError, match="did you mean 'person004'"):
        gallery.verify("person04", faces.images[1])


def test_blank_and_noise_match_nobody_at_any_rate(gallery, random):
    gallery.set_false_accept_rate(0.5)
    assert gallery.identify(np.full((50, 50), 9)).problem == "blank"
    assert not any(gallery.identify(random.random((96, 80))) for _ in range(50))


def test_each_bad_photo_is_reported_and_the_rest_enrolled(folder, tmp_path):
    (folder / "person000/broken.jpg").write_text("not a photo")
    (folder / "person000/notes.txt").write_text("not meant to be one")
    Image.new("L", (40, 40), 90).save(folder / "person000/wall.png")
    (folder / "J. Smith").write_bytes((folder / "person001/0.png").read_bytes())
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        results = gallery.enroll_all(folder)
        assert [r.skipped.split(":")[0] for r in results if not r] == ["unreadable", "blank"]
        assert [(r.name, r.resembles) for r in results if r.resembles] == [
            ("J. Smith", "person001")
        ]
        again = gallery.enroll_all(folder, compare=False)
        assert (
            sum(r.skipped == "already enrolled" for r in again)
            == sum(gallery.counts.values())
            == 33
        )


def test_one_photo_raises_or_warns(gallery, faces):
    with pytest.raises(ValueError, match="blank"):
        gallery.enroll("Ada", np.zeros((9, 9)))
    with pytest.raises(ValueError, match="name"):
        gallery.enroll(" ", faces.images[0])
    with pytest.warns(UserWarning, match="matches 'person000'"):
        gallery.enroll("Ada", Image.fromarray(faces.images[1]))
    assert gallery.counts["Ada"] == 1


def test_any_name_comes_back_exactly(gallery, faces):
    names = [
        "007",
        " Zoë ",
        "Zoe\u0308",
        "李",
        "محمد",
        "a\0b\n",
        "'; DROP TABLE faces; --",
        "\udcff",
    ]
    gallery.enroll_all((name, faces.images[-1]) for name in names)
    with pickle.loads(pickle.dumps(gallery)) as reopened:
        assert set(reopened.names) == {*names, *faces.labels[:20]}


def test_removed_people_are_strangers_until_enrolled_again(gallery, faces):
    for name in gallery.names:
        gallery.remove(name)
    with pytest.warns(UserWarning, match="nobody is enrolled"):
        assert gallery.identify(faces.images[1]) == Match(None, reason="empty")
    gallery.enroll("person000", faces.images[4])
    assert (gallery.identify(faces.images[1]).name, gallery.identify(faces.images[5]).name) == (
        None,
        "person000",
    )
    with pytest.raises(KeyError):
        gallery.remove("person001")


def test_the_gallery_remembers_that_it_is_cropped(gallery):
    with fc.Gallery(gallery.path) as reopened:
        assert reopened.cropped
    with pytest.raises(ValueError, match="enrolled from face crops"):
        fc.Gallery(gallery.path, cropped=False)


def test_calibration_stops_at_an_enrolled_person_under_another_name(gallery, faces):
    with pytest.raises(ValueError, match="must be one person"):
        gallery.calibrate((f"file{n}", image) for n, image in enumerate(faces.images))


def test_crops_may_be_standardised_but_not_tiny(gallery, faces):
    image = faces.images[1]
    standardised = gallery.identify((image - image.mean()) / image.std())
    assert standardised.score == pytest.approx(gallery.identify(image).score, abs=0.03)
    with pytest.raises(ValueError, match="16 pixels"):
        gallery.identify(image[::10, ::10])


def test_a_name_is_found_however_its_accents_are_composed(gallery, faces):
    gallery.enroll("Jose\u0301", faces.images[-4])
    assert gallery.verify("Jos\xe9", faces.images[-3])
    gallery.enroll_all(
        [("Jos\xe9", faces.images[-2]), ("\xc5", faces.images[-5]), ("A\u030a", faces.images[-6])]
    )
    assert (gallery.counts["Jose\u0301"], gallery.counts["\xc5"], len(gallery)) == (2, 2, 7)


def test_two_names_for_one_face_are_too_close_to_call(gallery, faces):
    gallery.enroll_all([("twin", faces.images[0])])
    assert gallery.identify(faces.images[1]).reason == "ambiguous"


def test_a_gallery_keeps_its_method_once_it_has_people(gallery, tmp_path):
    with pytest.raises(ValueError, match="facecore upgrade"):
        fc.Gallery(gallery.path, method="hybrid")
    assert [
        fc.Gallery(tmp_path / "new", **options).method
        for options in ({}, {"method": "elastic"}, {})
    ] == ["hybrid", "elastic", "elastic"]


def test_a_numpy_float_is_a_rate(gallery):
    gallery.set_false_accept_rate(np.float32(0.25))
    assert fc.Gallery(gallery.path).false_accept_rate == 0.25


@pytest.mark.parametrize(
    "call",
    [
        lambda gallery: fc.Gallery(None),
        lambda gallery: fc.Gallery(gallery.path, method=["elastic"]),
        lambda gallery: gallery.identify({"photo": 1}),
        lambda gallery: gallery.identify(np.eye(30), top="3"),
        lambda gallery: gallery.set_false_accept_rate("0.01"),
        lambda gallery: gallery.enroll_all(5),
        lambda gallery: gallery.rename("person000", 7),
        lambda gallery: gallery.remove_photo("1"),
        lambda gallery: gallery.backup(None),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_value_error(call, gallery):
    with pytest.raises(ValueError, match=r"must|not a"):
        call(gallery)
