"""The contract that every recipe keeps."""

import pickle

import facecore as fc
import numpy as np
import pytest
from facecore.estimators.recipes import RECIPES
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

NETWORKS = ("hybrid", "resnet")


@pytest.fixture(params=RECIPES)
def name(request, data_path):
    if request.param in NETWORKS:
        data_path("models")
    return request.param


@pytest.fixture(scope="module")
def rendered():
    return fc.datasets.make_faces(4, 6, (48, 40), light=8, shift=0.3)


@pytest.fixture
def easy(name, rendered, real):
    """Four people, six images each. A network knows only real faces."""
    if name not in NETWORKS:
        return rendered
    return real("orl").select([10 * person + shot for person in (0, 1, 5, 7) for shot in range(6)])


def test_it_recognises_and_survives_clone_pickle_and_save(name, easy, tmp_path):
    model = clone(fc.make_recognizer(name))
    with pytest.raises(NotFittedError):
        model.predict(easy.images)
    scores = model.fit(easy.images[::2], easy.labels[::2]).decision_function(easy.images)
    assert_array_equal(model.predict(easy.images), easy.labels)
    assert_array_equal(model.classes_[scores.argmax(axis=1)], easy.labels)
    assert model.predict(easy.images[7]).tolist() == [easy.labels[7]]
    fc.save(model, tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(model)), fc.load(tmp_path / "model"):
        assert_array_equal(copy.decision_function(easy.images), scores)


def test_probes_may_differ_in_range_size_and_colour(name, easy):
    model = fc.make_recognizer(name).fit(easy.images[::2], easy.labels[::2])
    larger, colour = easy.images.repeat(2, 1).repeat(2, 2), easy.images[..., None].repeat(3, 3)
    for probes in easy.images / 255, easy.images.astype(np.uint16) * 257, larger, colour:
        # To SFace alone, rendered faces are close calls.
        assert model.score(probes, easy.labels) >= (0.9 if name == "sface" else 1)


@pytest.mark.parametrize("people", [[3, -1, 10, 7], [("a", 1), ("a", 2), None, "007"]])
def test_labels_keep_their_type(name, people, easy, tmp_path):
    labels = [person for person in people for _ in range(6)]
    fc.save(fc.make_recognizer(name).fit(easy.images, labels), tmp_path / "model")
    assert fc.load(tmp_path / "model").predict(easy.images).tolist() == labels


def test_it_works_in_a_pipeline_under_grid_search(name, easy):
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), fc.make_recognizer(name))
    search = GridSearchCV(pipeline, {"functiontransformer__func": [np.zeros_like, np.abs]}, cv=2)
    with pytest.warns() if "2d" in name else np.errstate():
        search.fit(easy.images, easy.labels)
    assert (search.best_index_, search.best_score_) == (1, 1.0)


def test_one_image_a_person_is_enough_or_is_explained(name, easy):
    model = fc.make_recognizer(name)
    if name == "fisherfaces":
        with pytest.raises(ValueError, match="one image a person"):
            model.fit(easy.images[::6], easy.labels[::6])
    else:
        assert model.fit(easy.images[::6], easy.labels[::6]).score(easy.images, easy.labels) > 0.9


def test_duplicates_blanks_and_constant_borders_give_finite_scores(name, easy):
    images = np.pad(easy.images[[0, 0, 0, 6, 7, 0]], ((0, 0), (4, 4), (4, 4)))
    images[2] = 0
    model = fc.make_recognizer(name).fit(images, [0, 0, 1, 2, 2, 3])
    assert np.isfinite(model.similarity(images)).all()
    assert model.predict(images[3:5]).tolist() == [2, 2]


def test_bad_input_is_refused(name, easy):
    broken = easy.images.astype(float)
    broken[3, 4, 5] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fc.make_recognizer(name).fit(broken, easy.labels)
    with pytest.raises(ValueError, match="NaN"):
        fc.make_recognizer(name).fit(easy.images, easy.labels).predict(broken)
    with pytest.raises(ValueError, match="24 samples but 3 labels"):
        fc.make_recognizer(name).fit(easy.images, [1, 2, 3])
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        fc.make_recognizer(name, colour=1)


def test_any_recipe_can_even_out_the_light_first(name, easy, tmp_path):
    model = fc.make_recognizer(name, illumination="equalize").fit(
        easy.images[::2], easy.labels[::2]
    )
    fc.save(model, tmp_path / "model")
    dimmed = 255 * (easy.images / 255) ** 3
    assert_array_equal(fc.load(tmp_path / "model").predict(dimmed), model.predict(easy.images))
    assert model.score(dimmed, easy.labels) > 0.9
