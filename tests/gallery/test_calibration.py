import facecore as fc
import numpy as np
import pytest


@pytest.fixture
def orl(real):
    return real("orl")


@pytest.fixture
def gallery(orl, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as people:
        people.enroll_all(zip(orl.labels[:100:10], orl.images[:100:10], strict=True))
        yield people


def pairs(faces, which):
    return list(zip(faces.labels[which], faces.images[which], strict=True))


def named(gallery, images):
    return sum(bool(gallery.identify(image)) for image in images)


def test_copies_of_one_photo_are_one_trial(gallery, orl):
    with pytest.raises(ValueError, match="has 11 different"):
        gallery.calibrate([(f"visitor {n % 50}", orl.images[160]) for n in range(500)])


def test_one_visitors_many_photos_cannot_loosen(gallery, orl, random):
    before = named(gallery, orl.images[100:])
    frames = orl.images[160] + random.normal(0, 2, (100, 112, 92))
    found = gallery.calibrate(("visitor", frame) for frame in frames)
    assert (found.stranger_trials, found.people) == (110, 11)
    assert named(gallery, orl.images[100:]) <= before


def test_calibration_meets_its_rate_on_other_strangers_and_is_stored(gallery, orl):
    gallery.set_false_accept_rate(0.04)
    found = gallery.calibrate(pairs(orl, np.s_[:250]))
    assert (found.stranger_trials, found.genuine_trials, found.people) == (250, 90, 25)
    assert found.false_accepts[0] != found.false_accepts[1] == pytest.approx(10, abs=4)
    with fc.Gallery(gallery.path) as reopened:
        assert named(reopened, orl.images[100:250]) == named(gallery, orl.images[100:250])
        assert named(reopened, orl.images[250:]) / 150 < 0.1


def test_a_later_photo_does_not_inherit_a_loosening(real, random, tmp_path):
    yaleb = real("yaleb")
    first = yaleb.select(yaleb.meta["reference"])
    own = yaleb.images[yaleb.labels == first.labels[0]]
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all(pairs(first, np.s_[:1]))
        dim = [
            image + random.normal(0, noise, (192, 168)) for image in own for noise in (9, 14, 20)
        ]
        before = named(gallery, dim)
        gallery.calibrate(pairs(fc.datasets.make_faces(150, 1), np.s_[:]))
        assert named(gallery, dim) > before
        gallery.remove(first.labels[0])
        gallery.enroll_all(pairs(first, np.s_[:1]))
        assert named(gallery, dim) == before
