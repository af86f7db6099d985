import json
import zipfile
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def saved(faces, tmp_path):
    fc.save(fc.make_recognizer().fit(faces.images[::4], faces.labels[::4]), tmp_path / "a.model")
    return tmp_path / "a.model"


@pytest.mark.parametrize(
    "name", "olgbp src fisherfaces csgt-wmt glc-ksvd2 bspline-gradientface bi-2dlpp".split()
)
def test_models_of_format_one_still_give_their_scores(name):
    with np.load(FIXTURES / "v1-probes.npz") as kept:
        model = fc.load(FIXTURES / f"v1-{name}.model")
        assert model.classes_.tolist() == ["Ada", "Zoë", "李"]
        np.testing.assert_allclose(
            model.similarity(kept["images"]), kept[name], rtol=2e-2, atol=2e-3
        )


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, place, bit, is_cut):
    whole = FIXTURES / "v1-elastic.model"
    data, path = bytearray(whole.read_bytes()), tmp_path_factory.getbasetemp() / "hurt.model"
    at = int(place * len(data))
    data[at] ^= 1 << bit
    path.write_bytes(data[:at] if is_cut else data)
    try:
        is_sound = np.array_equal(*(fc.load(p).similarity(np.eye(30)) for p in (path, whole)))
    except ValueError as error:
        is_sound = "hurt.model" in str(error)
    assert is_sound


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"version": 4}, "newer facecore"),
        ({"version": 1, "model": ["os.system", ["true"]]}, "damaged"),
        ({"version": 1, "model": ["array", 0]}, "allow_pickle"),
    ],
)
def test_a_file_cannot_ask_for_code_or_a_newer_format(header, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("facecore-model.json", json.dumps(header))
        with archive.open("0.npy", "w") as member:
            np.save(member, np.array([print]), allow_pickle=True)
    with pytest.raises(ValueError, match=cause):
        fc.load(tmp_path / "m")


def test_a_failed_save_leaves_what_was_there(saved, tmp_path):
    before = saved.read_bytes()
    for unsaveable in SVC(), fc.make_recognizer("olgbp"):
        with pytest.raises(ValueError, match=r"without pickle|not fitted"):
            fc.save(unsaveable, saved)
    assert (saved.read_bytes(), list(tmp_path.iterdir())) == (before, [saved])


def test_save_replaces_only_models(saved, tmp_path):
    fc.save(fc.load(saved), saved)
    fc.Gallery(tmp_path / "office.gallery").close()
    with pytest.raises(FileExistsError, match="not a facecore model"):
        fc.save(fc.load(saved), tmp_path / "office.gallery")


@pytest.mark.parametrize(
    "name", ["v1-elastic", "v2-elastic", "v2-hybrid", "v3-hybrid", "v2-bspline-gradientface"]
)
def test_stored_matchers_open_and_take_todays_score(name, probes, data_path, tmp_path):
    data_path("models")
    model = fc.load(FIXTURES / f"{name}.model")
    assert model.predict(probes).tolist() == ["Ada", "Zoë", "李"]
    fc.save(model, tmp_path / "again")
    np.testing.assert_array_equal(
        fc.load(tmp_path / "again").similarity(probes), model.similarity(probes)
    )
    if then := json.loads((FIXTURES / "hybrid-scores.json").read_text()).get(f"{name}.model"):
        assert model.similarity(probes).diagonal() == pytest.approx(then, abs=0.02)
    if name == "v1-elastic":
        both = model, fc.load(FIXTURES / "v2-elastic.model")
        old, today = (each.set_params(search="exhaustive").similarity(probes) for each in both)
        np.testing.assert_allclose(old, today, atol=0.06)
        assert model.partial_fit(probes[0][::-1], ["new"]).predict(probes[0][::-1]) == "new"


def test_a_home_folder_is_expanded(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    fc.save(fc.load("~/a.model"), "~/b.model")
    assert (tmp_path / "b.model").read_bytes() == saved.read_bytes()
