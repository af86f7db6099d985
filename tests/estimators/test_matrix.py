import facecore as fc
import numpy as np
import pytest
from facecore.estimators import Gradientface, MatrixNeighbor, MatrixProjection
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.spatial.distance import cdist


def supervised_laplacian(images, labels, k, t):
    rows = images.reshape(len(images), -1)
    heat, same = np.exp(-cdist(rows, rows, "sqeuclidean") / t), labels[:, None] == labels
    alike = (heat[~same] > heat[~same].mean()).sum() / 2
    weights = np.where(same, heat * (1 + heat) / len(rows), heat * (1 - heat) / alike)
    edges = np.zeros_like(same)
    for i, order in enumerate(np.argsort(-heat)[:, 1:]):
        edges[i, order[same[i, order]][:k]] = edges[i, order[~same[i, order]][:k]] = True
    graph = weights * (edges | edges.T)
    return np.diag(graph.sum(axis=1)) - graph


def test_row_axes_solve_the_kronecker_problem(random):
    images, labels = random.random((18, 7, 5)) * 255, np.arange(18) % 3
    laplacian = supervised_laplacian(images, labels, 2, 1e6)
    stacked, centred = images.reshape(-1, 5), (images - images.mean(axis=0)).reshape(-1, 5)
    local = stacked.T @ np.kron(laplacian, np.eye(7)) @ stacked
    expected = linalg.eigh(centred.T @ centred, local + 5e-4 * np.trace(local) * np.eye(5))[1][
        :, ::-1
    ]
    found = MatrixProjection("slpp+pca", n_neighbors=2, t=1e6).fit(images, labels).row_axes_
    assert_allclose(np.abs(found), np.abs(expected) / np.linalg.norm(expected, axis=0), atol=1e-3)


@pytest.mark.parametrize("formulation", ["ratio", "difference"])
def test_the_range_of_the_pixels_does_not_matter(formulation, faces):
    model = fc.make_recognizer("bi-2dlpp", formulation=formulation, t=1e8)
    forms = faces.images, faces.images / 255
    assert_allclose(
        *(model.fit(x[::2], faces.labels[::2]).similarity(x[1::2]) for x in forms), rtol=1e-2
    )


def test_a_constant_border_changes_nothing(faces):
    model = fc.make_recognizer("improved-2dlpp", n_components=4)
    forms = faces.images, np.pad(faces.images, ((0, 0), (0, 0), (9, 9)), constant_values=200)
    assert_allclose(
        *(model.fit(x[::2], faces.labels[::2]).similarity(x[1::2]) for x in forms), rtol=1e-2
    )


def test_the_two_distances():
    known, probe = np.zeros((1, 2, 2)), [[[3, 5], [4, 12]]]
    assert MatrixNeighbor("columns").fit(known, [0]).similarity(probe) == -(5 + 13)
    assert MatrixNeighbor("frobenius").fit(known, [0]).similarity(probe) == -np.hypot(5, 13)


def test_hopeless_training_is_explained(faces):
    with pytest.raises(ValueError, match="images that differ"):
        MatrixProjection().fit(faces.images[[0, 0]])
    with pytest.raises(ValueError, match="t is so small"):
        MatrixProjection("lpp", t=1).fit(faces.images)


def test_the_spline_widens_with_the_noise(faces, random):
    noise = random.normal(size=faces.images.shape)
    scales = [Gradientface().fit(faces.images + level * noise).scale_ for level in (0, 15, 60)]
    assert scales[0] < scales[1] < scales[2]
