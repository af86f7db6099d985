import facecore as fc
import numpy as np
import pytest
import references
from facecore import _native
from facecore.estimators import ElasticMatcher
from numpy.testing import assert_allclose, assert_array_equal


def test_templates_follow_the_formulas(faces, every_level):
    for image, template in zip(faces.images[:2], _native.templates(faces.images[:2]), strict=True):
        samples, traits, _ = references.elastic_encoding(image)
        assert np.bitwise_count(template[:3840].view("<u2") ^ samples.ravel()).mean() < 16e-4
        assert_allclose(
            template[3840:].reshape(4, 60) / 255,
            traits.reshape(4, 60) / [[1], [1], [4], [0.5]],
            atol=0.01,
        )


@pytest.mark.parametrize(("probe", "mirrored"), [(1, False), (2, True), (3, False)])
def test_cells_find_the_best_shift_and_weigh_it(probe, mirrored, faces, every_level):
    # Its mirror image would fit a symmetric face about as well, so make this one lopsided.
    probe, enrolled = (references.resize(faces.images[n][:, :60], (96, 80)) for n in (probe, 0))
    probe = probe[:, ::-1] if mirrored else probe
    score, evidence, shifts = references.elastic_match(probe, enrolled, mirrored)
    found = fc.explain(probe, enrolled)
    assert found.mirrored == mirrored
    assert_array_equal(found.shifts, shifts)
    assert_allclose(found.similarity, evidence, atol=0.012)
    assert found.score == pytest.approx(score, abs=2e-3)


@pytest.mark.parametrize("search", ["quick", "cascade"])
def test_a_search_compares_the_top_people_in_full(search, every_level):
    """Each gets the exact score of their image or of its mirror, and a clear best of the better."""
    faces = fc.datasets.make_faces(70, 2, light=40)
    model = ElasticMatcher(search).fit(faces.images[::2], faces.labels[::2])
    templates = _native.templates(faces.images[::2])
    for person in range(0, 70, 7):
        probe = faces.images[2 * person + 1]
        scores, sides = model.similarity(probe)[0], _native.explain(probe[None], templates)[0]
        top = np.argsort(-scores)[:3]
        assert (top[0], scores[person]) == (person, sides[person].max())
        assert all(scores[each] in sides[each] for each in top)
    assert_array_equal(
        model.set_params(search="exhaustive").similarity(probe)[0], sides.max(axis=1)
    )


def test_the_owners_that_are_wanted_are_compared_in_full(faces):
    many = fc.datasets.make_faces(200, 1, seed=1).images
    templates, owners = _native.templates(many), np.arange(200, dtype=np.uint32)
    scores = _native.Index(templates).scores(faces.images[:1], owners, 200, "quick", 1, [*range(9)])
    sides = _native.explain(faces.images[:1], templates)[0]
    assert all(scores[0, each] in sides[each] for each in range(9))


def test_a_mirror_image_matches_through_the_mirrored_template(faces, every_level):
    found = fc.explain(faces.images[1][:, ::-1], faces.images[1])
    assert found.mirrored
    assert found.score == pytest.approx(
        fc.explain(faces.images[1], faces.images[1]).score, abs=0.02
    )
    assert_array_equal(found.enrolled, found.probe)


def test_scores_are_the_same_on_any_threads(faces, on_threads):
    model = ElasticMatcher().fit(faces.images, faces.labels)
    first, *others = on_threads(lambda: model.similarity(faces.images[:, ::-1]))
    assert all(np.array_equal(first, other) for other in others)


def test_partial_fit_equals_fit(faces):
    stepwise = ElasticMatcher("exhaustive")
    for part in np.array_split(np.arange(32)[::-1], 5):
        stepwise.partial_fit(faces.images[part], faces.labels[part])
    whole = ElasticMatcher("exhaustive").fit(faces.images, faces.labels)
    assert_array_equal(stepwise.classes_, whole.classes_)
    assert_array_equal(stepwise.similarity(faces.images[:3]), whole.similarity(faces.images[:3]))
    stepwise.partial_fit(faces.images[0, ::-1], [7])
    assert stepwise.predict([faces.images[0, ::-1], faces.images[0]]).tolist() == [7, "person000"]


def test_crops_may_have_any_sizes(faces):
    sizes = [(96, 80), (200, 150), (71, 67)]
    crops = [fc.resize(image, sizes[n % 3]) for n, image in enumerate(faces.images)]
    assert ElasticMatcher().fit(crops[::4], faces.labels[::4]).score(crops, faces.labels) == 1


def test_very_long_numbers_stay_apart_as_labels(faces):
    labels = [12345678901234567891, 12345678901234567892, 1001]
    assert (
        ElasticMatcher().fit(faces.images[:12:4], labels).predict(faces.images[1:12:4]).tolist()
        == labels
    )


def test_noise_matches_no_face_however_strong(real, random):
    orl = real("orl")
    model = ElasticMatcher("exhaustive").fit(orl.images[::10], orl.labels[::10])
    noises = [random.random((96, 80)) ** power for power in (0.01, 1, 4, 30)]
    assert (
        model.similarity([*noises, np.indices((96, 80)).sum(axis=0) % 2, np.eye(96, 80)]).max()
        < 0.17
    )
