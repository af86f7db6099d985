import facecore as fc
import numpy as np
import pytest
from facecore import estimators as parts
from facecore.estimators import subspaces
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

VECTOR_ESTIMATORS = (
    "CRC SRC KSVD LabelConsistentKSVD NearestNeighbor "
    "WeightedPCA RandomProjection Fisher ChannelWeights"
)


@parametrize_with_checks([getattr(parts, name)() for name in VECTOR_ESTIMATORS.split()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def problem(random):
    return random.normal(size=(15, 40)), np.arange(15) % 4, random.normal(size=(6, 40))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_residuals_equal_those_of_a_reconstruction(is_sparse, problem):
    samples, labels, probes = problem
    atoms, model = normalize(samples), parts.SRC() if is_sparse else parts.CRC()
    expected = []
    for probe in normalize(probes):
        if is_sparse:
            code = Lasso(0.01 / 40, fit_intercept=False, tol=1e-12).fit(atoms.T, probe).coef_
        else:
            code = np.linalg.solve(atoms @ atoms.T + 0.001 * np.eye(15), atoms @ probe)
        shares = [code * (labels == label) for label in range(4)]
        lengths = 1 if is_sparse else np.linalg.norm(shares, axis=1)
        expected.append(-np.linalg.norm(probe - shares @ atoms, axis=1) / lengths)
    assert_allclose(model.fit(samples, labels).similarity(probes), expected, atol=1e-6)


def test_src_can_keep_a_few_atoms_a_class(problem):
    assert len(parts.SRC(atoms_per_class=2).fit(*problem[:2]).atoms_) == 8


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_nearest_neighbour_agrees_with_scikit_learn(metric, problem):
    models = parts.NearestNeighbor(metric), KNeighborsClassifier(1, metric=metric)
    assert_array_equal(*(model.fit(*problem[:2]).predict(problem[2]) for model in models))


@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
@pytest.mark.parametrize("power", [0, 1])
@pytest.mark.parametrize("exact_up_to", [3000, 1])
def test_weighted_pca_agrees_with_scikit_learn(shape, power, exact_up_to, random, monkeypatch):
    monkeypatch.setattr(subspaces, "_EXACT_PCA", exact_up_to)
    samples = random.normal(size=shape) * 0.8 ** np.arange(shape[1])
    expected = PCA(5, whiten=bool(power), svd_solver="full").fit_transform(samples)
    assert_allclose(
        np.abs(parts.WeightedPCA(5, power).fit_transform(samples)), np.abs(expected), atol=1e-6
    )


def test_channel_weights_are_variance_ratios():
    samples = [[0, 0], [2, 2], [4, 2], [6, 4]]  # Between 16 and 4; within 4 and 4.
    fusion = parts.ChannelWeights(2).fit(samples, [0, 0, 1, 1])
    assert_allclose(fusion.weights_, [0.8, 0.2])
    assert_allclose(fusion.transform([[10, 5]]), [[9]])
    assert_allclose(fusion.fit(samples, [0, 1, 2, 3]).weights_, [0.5, 0.5])


def test_label_consistency_draws_codes_to_their_own_class():
    samples, labels = load_digits(return_X_y=True)

    def own_share(alpha):
        model = parts.LabelConsistentKSVD(n_nonzero=5, alpha=alpha).fit(samples[::2], labels[::2])
        assert model.score(samples[1::2], labels[1::2]) > 0.9
        weights = np.abs(model.sparse_codes(samples))
        return weights[labels[:, None] == np.arange(150) // 15].sum() / weights.sum()

    assert own_share(0.05) > own_share(0) + 0.01


def test_a_grid_search_takes_short_names(faces):
    search = GridSearchCV(fc.make_recognizer("olgbp"), {"scales": [2]}, cv=2).fit(
        faces.images, faces.labels
    )
    assert search.best_estimator_["features"].scales == 2


@pytest.mark.parametrize(
    "step",
    [
        parts.WeightedPCA(3),
        parts.RandomProjection(3),
        parts.Fisher(),
        parts.KSVD(3, 1),
        parts.ChannelWeights(2),
    ],
)
def test_vector_steps_can_give_data_frames(step, random):
    frame = step.set_output(transform="pandas").fit_transform(
        random.random((12, 6)), np.arange(12) % 4
    )
    assert frame.columns.tolist() == [f"{type(step).__name__.lower()}{n}" for n in range(3)]
