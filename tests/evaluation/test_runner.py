import json

import distributed
import facecore as fc
import numpy as np
import pytest
from facecore import estimators, evaluation
from facecore.evaluation import Degradation, Protocol, trials
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

GRID = {
    "methods": "elastic,eigenfaces,glc-ksvd2,bi-2dlpp",
    "train": 2,
    "repeats": 3,
    "probe_noise": 0.02,
}


def scores(comparison):
    return [trial.scores for result in comparison for trial in result.trials]


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: calls.append(a) or original(*a))
    return calls


@pytest.mark.parametrize(
    ("protocol", "count", "training"),
    [
        (Protocol("first-k", 3), 1, 24),
        (Protocol("random-k", 2, repeats=4), 4, 16),
        (Protocol("single-sample"), 1, 8),
        (Protocol("leave-one-out"), 32, 31),
        (Protocol("k-fold", folds=4), 4, 24),
        (Protocol("open-set", repeats=2), 2, 4),
    ],
)
def test_protocols_divide_all_the_images(protocol, count, training, faces):
    splits = protocol.splits(faces)
    assert len({tuple(split.train) for split in splits}) == count
    for train, test in splits:
        assert (len(train), sorted([*train, *test])) == (training, list(range(32)))
        assert len(set(np.unique(faces.labels[train], return_counts=True)[1])) == 1 + (
            training == 31
        )


def test_columns_define_fixed_splits_and_subsets(faces):
    meta = {"split": ["Gallery", "probe"] * 16, "subset": ["b", "a", "a", "c"] * 8}
    marked = fc.datasets.Faces(faces.images, faces.labels, meta=meta)
    assert_array_equal(fc.evaluate("crc", marked).splits[0].train, np.arange(0, 32, 2))
    assert fc.evaluate("elastic", marked, protocol="subsets").accuracy_by() == {"a": 1, "c": 1}


def test_a_result_is_that_of_fitting_on_the_training_images_alone(faces):
    for name in "csgt-wmt", "bspline-gradientface", "2dlda":
        result = fc.evaluate(name, faces, train=2, repeats=1)
        train, test = result.splits[0]
        model = fc.make_recognizer(name).fit(faces.images[train], faces.labels[train])
        np.testing.assert_allclose(
            result.trials[0].scores, model.similarity(faces.images[test]), 1e-3
        )
        assert result.accuracy == model.score(faces.images[test], faces.labels[test])


def test_fixed_features_are_computed_once_and_a_dimension_sweep_fits_once(faces, monkeypatch):
    extractions = count_calls(monkeypatch, estimators.OLGBP, "transform")
    fits = count_calls(monkeypatch, estimators.MatrixProjection, "fit")
    sweep = {"alpha": [0.1, 0.01], "n_components": [2, 9, 5]}
    found = fc.compare("olgbp,bi-2dpca", faces, repeats=2, sweep=sweep)
    assert (len(found), len(extractions), len(fits)) == (9, 1, 2)
    alone = fc.compare("bi-2dpca", faces, repeats=2, params={"n_components": 5})
    np.testing.assert_allclose(scores([found["bi-2dpca n_components=5"]]), scores(alone), 1e-4)


def test_any_classifier_is_accepted(faces):
    class Corner(BaseEstimator):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.three_d_array = True
            return tags

        def fit(self, images, labels):
            self.first_ = labels[images[:, 0, 0].argmax()]
            return self

        def predict(self, images):
            return [self.first_] * len(images)

    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    methods = {"rows": SVC(), "images": make_pipeline(flatten, SVC()), "own": Corner()}
    found = fc.compare(
        methods | {"ours": estimators.CRC()}, faces, train=2, repeats=2, sweep={"C": [5]}
    )
    assert_array_equal(scores([found[0]]), scores([found[1]]))
    assert (found["own"].accuracy, found["ours"].accuracy > 0.3) == (1 / 8, True)


def test_serial_parallel_and_dask_runs_are_identical(faces):
    serial = scores(fc.compare(faces=faces, **GRID))
    assert_array_equal(scores(fc.compare(faces=faces, jobs=2, **GRID)), serial)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert_array_equal(
            scores(fc.compare(faces=faces, scheduler=cluster.scheduler_address, **GRID)), serial
        )
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_second_run_does_only_what_is_missing(faces, tmp_path, monkeypatch):
    first = fc.compare(faces=faces, resume=tmp_path, **GRID)
    lost, cut = list(tmp_path.iterdir())[:2]
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    runs = count_calls(monkeypatch, trials, "run")
    assert_array_equal(scores(fc.compare(faces=faces, resume=tmp_path, **GRID)), scores(first))
    assert len(runs) == 2
    fc.compare(faces=faces, resume=tmp_path, **GRID | {"probe_noise": 0.03})
    assert len(runs) == 14


def test_resuming_notices_an_edited_estimator(python, tmp_path):
    program = """
import facecore as fc, mine
print(fc.evaluate(mine.Mine(), fc.datasets.make_faces(4, 2), repeats=1, resume="done").accuracy)
"""
    source = """
from sklearn.dummy import DummyClassifier
class Mine(DummyClassifier):
    def predict(self, X):
        return self.classes_{}
"""
    found = []
    for answer in "", "[::-1]":
        (tmp_path / "mine.py").write_text(source.format(answer))
        found.append(float(python(program)))
    assert found == [1, 0]


def test_the_json_is_enough_to_rerun(faces, tmp_path):
    options = {
        "seed": 3,
        "params": {"paper_features": True},
        "sweep": {"n_components": np.array([3, 6])},
    }
    first = fc.compare(faces=faces, **options, **GRID)
    (tmp_path / "run.json").write_text(json.dumps(first.record(), allow_nan=False))
    again = evaluation.rerun(tmp_path / "run.json", faces)
    assert_array_equal(scores(again), scores(first))
    assert [result.name for result in again] == [result.name for result in first]
    with pytest.raises(ValueError, match="other images"):
        evaluation.load_splits(tmp_path / "run.json", faces.select(slice(1, None)))


def test_duplicates_blanks_and_overlap_are_reported(faces):
    spoiled = faces.select(slice(None))
    spoiled.images[[1, 4]], spoiled.images[9] = spoiled.images[0], 7
    spoiled.images[13] = np.random.default_rng(0).integers(0, 256, (96, 80))
    with pytest.warns(UserWarning, match="image") as caught:
        fc.evaluate("crc", spoiled, protocol="first-k")
    text = " ".join(str(warning.message) for warning in caught)
    for finding in (
        "more than once",
        "different people",
        "blank, such as image 9",
        "1 of 24 probes",
        "noise, such as image 13",
    ):
        assert finding in text


def test_the_paired_test_is_a_t_test_over_people(faces):
    a, b = fc.compare("elastic,eigenfaces", faces)
    by_person = [np.bincount(probes // 4, right) for probes, right in (a.outcomes(), b.outcomes())]
    assert evaluation.paired_test(a, b).p_value == pytest.approx(stats.ttest_rel(*by_person).pvalue)
    assert evaluation.paired_test(a, a) == (0, 1)


def test_damage_has_the_size_asked_for():
    grey = np.full((20, 96, 80), 0.5)
    training, probes = Degradation(noise=0.01).apply(grey, 0)
    assert probes is training
    assert probes.var() == pytest.approx(0.01, rel=0.02)
    for share in 0.6, 0.9:
        training, probes = Degradation(occlusion=share).apply(grey, 0)
        assert (probes != training).mean() == pytest.approx(share, abs=0.01)
    ramp = np.broadcast_to(np.arange(80) / 80, (200, 96, 80))
    moved = 80 * (Degradation(shift=5).apply(ramp, 0)[1] - ramp)[:, 48, 40]
    assert 4.8 < np.abs(moved).max() <= 5


def test_impossible_splits_are_explained(faces):
    with pytest.raises(ValueError, match="at most 4 image"):
        fc.evaluate("crc", faces, train=4)
    with pytest.raises(ValueError, match="indices from 0 to 31"):
        fc.evaluate("crc", faces, protocol=[([0], [32])])
