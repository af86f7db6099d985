import facecore as fc
import numpy as np
import pytest
import references
from facecore import _native
from facecore.estimators import ElasticMatcher
from numpy.testing import assert_allclose, assert_array_equal


def test_templates_follow_the_formulas(faces, every_level):
    expected = [references.elastic_codes(image)[::2, ::2] for image in faces.images[:4]]
    assert np.bitwise_count(_native.templates(faces.images[:4]) ^ expected).mean() < 16e-4


@pytest.mark.parametrize("probe", [1, 2, 3])
def test_cells_find_the_best_shift(probe, faces, every_level):
    # Its mirror image would fit a symmetric face about as well, so make this one lopsided.
    probe, enrolled = faces.images[probe][:, :60], faces.images[0][:, :60]
    codes = [references.elastic_codes(references.resize(x, (96, 80))) for x in (probe, enrolled)]
    score, similarity, shifts = references.elastic_match(codes[0], codes[1][::2, ::2])
    found = fc.explain(probe, enrolled)
    assert not found.mirrored
    assert_array_equal(found.shifts, shifts)
    assert_allclose(found.similarity, similarity, atol=5e-3)
    assert found.score == pytest.approx(score, abs=5e-4)


def test_a_mirror_image_matches_through_the_mirrored_template(faces, every_level):
    found = fc.explain(faces.images[1][:, ::-1], faces.images[1])
    assert found.mirrored
    assert found.score > 0.9
    assert_array_equal(found.enrolled, found.probe)


def test_the_cascade_gives_the_top_people_their_exact_scores(every_level):
    faces = fc.datasets.make_faces(70, 2, light=40)
    model = ElasticMatcher().fit(faces.images[::2], faces.labels[::2])
    probes = faces.images[1::2][::7]
    quick, exact = (
        model.similarity(probes),
        model.set_params(search="exhaustive").similarity(probes),
    )
    assert_array_equal(quick.argmax(axis=1), np.arange(0, 70, 7))
    top = np.argsort(-quick)[:, :3]
    assert (np.take_along_axis(exact - quick, top, 1) == 0).mean() > 0.6  # Or the mirror is better.
    assert_array_equal(quick.max(axis=1), exact.max(axis=1))
    assert exact[0, 0] == pytest.approx(fc.explain(probes[0], faces.images[0]).score)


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
