import numpy as np
import pytest
from facecore.evaluation import metrics
from sklearn.metrics import roc_auc_score, roc_curve, top_k_accuracy_score


def test_ranks_agree_with_scikit_learn(random):
    scores, truth = random.random((200, 9)), random.integers(0, 9, 200)
    expected = [top_k_accuracy_score(truth, scores, k=k) for k in range(1, 9)]
    assert metrics.cmc(scores, truth) == pytest.approx([*expected, 1])


def test_tied_ranks_go_to_the_earlier_column():
    assert metrics.ranks([[1, 1, 1]] * 4, [0, 1, 2, -1]).tolist() == [1, 2, 3]


@pytest.mark.parametrize("far", [0, 0.01, 0.07, 0.5, 1])
def test_verification_agrees_with_scikit_learn_on_tied_scores(far, random):
    genuine, impostor = random.integers(10, 40, 90), random.integers(0, 30, 300)
    truth, scores = np.arange(390) < 90, np.r_[genuine, impostor]
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert metrics.tar_at_far(genuine, impostor, far) == true[false <= far].max()
    area = np.trapezoid(*metrics.roc(genuine, impostor)[::-1])
    assert area == pytest.approx(roc_auc_score(truth, scores))


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [([2, 3], [0, 1], 0), ([0, 1], [2, 3], 1), ([1, 1], [1, 1], 0.5), ([1, 2], [0, 1], 0.25)],
)
def test_equal_error_rates_worked_by_hand(genuine, impostor, expected):
    assert metrics.eer(genuine, impostor) == expected


def test_the_open_set_rate_worked_by_hand():
    scores = [[9, 0], [5, 0], [8, 0], [0, 3], [5, 1], [2, 2]]
    truth = [0, 0, 1, 1, -1, -1]  # The second ties with a stranger, and the third is wrong.
    assert [metrics.open_set_rate(scores, truth, far) for far in (0, 0.5)] == [0.25, 0.75]


def test_what_cannot_be_measured_is_an_error():
    with pytest.raises(ValueError, match="impostor"):
        metrics.eer([1], [])
    with pytest.raises(ValueError, match="NaN"):
        metrics.cmc([[np.nan]], [0])
