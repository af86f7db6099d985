import numpy as np
import pytest
from facecore.matching.grouping import link
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score


@pytest.mark.parametrize("floor", [0.1, 0.45, 0.8])
@pytest.mark.parametrize("count", [2, 9, 400])
def test_groups_are_those_of_scipys_average_linkage(count, floor, random):
    centres = random.normal(size=(30, 16))
    vectors = centres[random.integers(30, size=count)] + random.normal(0, 0.7, (count, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tree = hierarchy.linkage(vectors, "average", "cosine")
    expected = hierarchy.fcluster(tree, 1 - floor, "distance")
    assert adjusted_rand_score(expected, link(vectors, floor)) == 1


@pytest.mark.parametrize("count", [0, 1, 50])
def test_copies_are_one_group(count):
    assert link(np.full((count, 4), 0.5), 0.45).tolist() == [0] * count
