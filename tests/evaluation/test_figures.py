"""Figures are right, or blank with a reason."""

import json
from dataclasses import replace

import facecore as fc
import numpy as np
import pytest
from facecore import evaluation
from facecore.evaluation import metrics
from facecore.evaluation.papers import lpp
from marks import FIXTURES
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


def test_eer_does_not_mind_each_split_having_its_own_scale(faces):
    result = fc.evaluate("olgbp", faces, train=2, repeats=4)
    trials = [replace(t, scores=t.scores * 3**n + 50 * n) for n, t in enumerate(result.trials)]
    scaled = replace(result, trials=trials)
    each = [metrics.eer(*metrics.pairs(t.scores, t.truth)) for t in result.trials]
    assert (scaled.eer, scaled.summary()["eer_std"]) == pytest.approx(
        (np.mean(each), np.std(each, ddof=1))
    )
    assert scaled.tar() == result.tar()
    np.testing.assert_allclose(scaled.roc(), result.roc())
    assert metrics.eer(*scaled.pairs()) > scaled.eer + 0.1


def test_leave_one_out_pools_and_says_so(faces):
    with pytest.warns(UserWarning, match="pooled"):
        result = fc.evaluate("eigenfaces", faces, protocol="leave-one-out")
    assert result.eers == [metrics.eer(*result.pairs())]


def test_elastic_scores_are_exact_unless_asked_otherwise(faces):
    default, exact, quick = (
        fc.compare("elastic", faces, repeats=1, params=params)
        for params in ({}, {"search": "exhaustive"}, {"search": "quick"})
    )
    np.testing.assert_array_equal(default[0].trials[0].scores, exact[0].trials[0].scores)
    assert (default.notes, "estimates" in quick.notes[0]) == ([], True)


@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(1), DecisionTreeClassifier(), SVC(decision_function_shape="ovo")]
)
def test_a_classifier_without_scores_gets_no_curves(model, faces, tmp_path):
    found = fc.compare([model, "crc"], faces.select(np.s_[:12]), train=2, repeats=2)
    summary = found[0].summary()
    assert [summary[name] for name in ("eer", "tar", "rank5")] == [None] * 3
    assert "EER and TAR are blank" in found.notes[0]
    assert found[1].eer > 0
    evaluation.write_report(found, tmp_path / "r.html")


def test_settings_can_be_swept_and_rerun(faces, tmp_path):
    found = fc.compare(
        "crc,2dpca", faces, repeats=2, sweep={"train": [1, 3], "occlusion": [0, 0.5]}
    )
    alone = fc.evaluate("2dpca", faces, repeats=2, train=3, occlusion=0.5)
    assert found["2dpca train=3 occlusion=0.5"].accuracies.tolist() == alone.accuracies.tolist()
    (tmp_path / "run.json").write_text(json.dumps(found.record()))
    assert [r.accuracy for r in evaluation.rerun(tmp_path / "run.json", faces)] == [
        r.accuracy for r in found
    ]
    with pytest.raises(ValueError, match="sweep of train"):
        fc.compare("crc", faces, protocol="k-fold", sweep={"train": [1, 2]})


def test_open_set_applies_the_gallerys_own_rule(real, tmp_path):
    orl = real("orl").select(np.s_[:160])
    result = fc.evaluate("elastic", orl, protocol="open-set", repeats=1, enrolled=5)
    (train, test), rates = result.splits[0], result.gallery_rates(0.1)
    with fc.Gallery(tmp_path / "g", cropped=True, false_accept_rate=0.1) as gallery:
        gallery.enroll_all(zip(orl.labels[train], orl.images[train], strict=True))
        names = np.array([str(gallery.identify(image).name) for image in orl.images[test]])
    is_known = np.isin(orl.labels[test], orl.labels[train])
    worst = max((names[~is_known] == name).mean() for name in orl.labels[train])
    expected = (
        (names == orl.labels[test])[is_known].mean(),
        (names[~is_known] != "None").mean(),
        worst,
    )
    assert worst > 0
    assert list(rates.values()) == pytest.approx(expected, abs=0.025)


def test_an_odd_one_out_is_enrolled_and_its_like_are_tried(real, faces):
    found = fc.compare(
        "elastic", real("yale100"), protocol="open-set", repeats=2, odd_one_out=faces
    )
    assert [len(split.train) for split in found[0].splits] == [8, 8]
    assert {"named", "strangers", "worst person", "odd one"} <= set(found.table().columns)
    assert found[0].gallery_rates()["odd_one"] == 0
    twins = fc.datasets.Faces(faces.images[[0] * 8], np.arange(8) // 2)
    (found,) = fc.compare("elastic", real("yale100"), protocol="open-set", odd_one_out=twins)
    assert found.gallery_rates()["odd_one"] == 1


@pytest.fixture
def paired(faces):
    """Four folds of two people each."""
    pairs = [
        (8 * fold + a, 8 * fold + b, fold)
        for fold in range(4)
        for a, b in ((0, 1), (4, 6), (2, 5), (3, 7))
    ]
    return replace(faces, pairs=np.array(pairs))


def test_each_fold_of_pairs_takes_the_threshold_of_the_others(paired):
    result = fc.evaluate("elastic", paired, protocol="pairs")
    assert result.accuracies.tolist() == [1] * 4
    assert result.trials[0].scores[0, 0] == pytest.approx(fc.explain(*paired.images[[1, 0]]).score)
    raised = [replace(result.trials[0], scores=result.trials[0].scores + 1), *result.trials[1:]]
    assert replace(result, trials=raised).accuracies[0] == 0.5


def test_a_method_that_learns_never_sees_its_folds_pairs(paired, monkeypatch):
    fitted, fit = [], fc.estimators.WeightedPCA.fit
    monkeypatch.setattr(
        fc.estimators.WeightedPCA, "fit", lambda *a: fitted.append(set(a[2])) or fit(*a)
    )
    assert "accuracy" in fc.compare("eigenfaces", paired, protocol="pairs").table().columns
    assert [
        len(people - set(paired.labels[8 * n : 8 * n + 8])) for n, people in enumerate(fitted)
    ] == [6] * 4
    assert list(map(len, fitted)) == [6] * 4


def test_the_2dlpp_paper_gets_ars_uncovered_images():
    ar = fc.datasets.Faces(np.zeros((26, 9, 9)), ["m"] * 26, meta={"number": np.arange(1, 27)})
    (experiment,) = (each for each in lpp.experiments() if each.title == "AR")
    assert experiment.prepare(ar).meta["number"].tolist() == [*range(1, 8), *range(14, 21)]


def test_evaluations_of_the_first_release_rerun(faces):
    stored = json.loads((FIXTURES / "v1-evaluation.json").read_text())["results"]
    found = evaluation.rerun(FIXTURES / "v1-evaluation.json", faces)
    assert [r.accuracy for r in found] == pytest.approx(
        [row["accuracy"] for row in stored], abs=0.021
    )


def test_splits_of_detected_faces_outlive_the_detector(real, tmp_path):
    imm = real("imm", True)
    with pytest.warns(UserWarning, match="older than these crops"):
        splits = evaluation.load_splits(FIXTURES / "v1-imm-splits.json", imm)
    evaluation.save_splits(splits, imm, tmp_path / "s.json")
    assert (
        len(evaluation.load_splits(tmp_path / "s.json", replace(imm, images=imm.images[:, ::-1])))
        == 2
    )
    with pytest.raises(ValueError, match="other images"):
        evaluation.load_splits(tmp_path / "s.json", imm.select(np.s_[::-1]))


def test_a_title_does_not_fix_what_is_swept(faces):
    found = fc.compare("crc", faces, repeats=2, sweep={"train": [2, 3]})
    assert "(train images per person, 2 draws" in found.table().title


def test_a_report_says_how_and_whom_to_cite(real, tmp_path):
    faces = real("imm", True).select(np.arange(18))
    fc.evaluation.write_report(fc.compare("olgbp,sface", faces, repeats=1), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in (
        "scales=3",
        "network=sface",
        "found by YuNet",
        "tis.201708015",
        "Zhong",
        "Nordstrøm",
    ):
        assert part in page
    assert "King" not in page


@pytest.mark.parametrize(
    ("wish", "shape"), [("sees_colour", (168, 150, 3)), ("sees_portraits", (192, 176, 3))]
)
def test_an_estimator_of_ones_own_can_ask_for_colour_or_portraits(wish, shape, real):
    class Mine(DummyClassifier):
        def fit(self, X, y):
            shapes.append(X.shape[1:])
            return super().fit(X, y)

    shapes = []
    setattr(Mine, wish, True)
    fc.evaluate(Mine(), real("imm", True), repeats=1)
    assert set(shapes) == {shape}
