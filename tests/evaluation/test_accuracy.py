"""What the methods must reach on real faces, with their defaults."""

import facecore as fc
import numpy as np
import pytest

SINGLE = {"protocol": "single-sample"}


def percent(methods, faces, **options):
    return [100 * result.accuracy for result in fc.compare(methods, faces, **options)]


@pytest.mark.parametrize(
    ("method", "data", "options", "least"),
    [
        ("olgbp", "yaleb", SINGLE, 90),
        ("bspline-gradientface", "yaleb", SINGLE, 87),
        ("glc-ksvd2", "yaleb", {"train": 32, "repeats": 2}, 99.3),
        ("glc-ksvd2", "yaleb", {"train": 32, "params": {"paper_features": True}}, 95.8),
        ("elastic", "yaleb", SINGLE, 99.5),
        ("elastic", "orl", {}, 92.9),
        ("lbph", "orl", {}, 63.75),  # What OpenCV's gets, here and below.
        ("lbph", "yaleb", SINGLE, 52.48),
        ("lbph", "yaleb", SINGLE | {"params": {"illumination": "tan-triggs"}}, 90),
        ("elastic", "orl", {"train": 5, "params": {"search": "cascade"}}, 99.7),
        ("elastic", "yale100", {}, 98.8),
    ],
)
def test_rank_one(method, data, options, least, real):
    assert percent(method, real(data), **options)[0] >= least


def test_each_step_of_csgt_wmt_helps(real):
    plain, blocks, fused = percent("csgt,csgt-tsf,csgt-wmt", real("orl"), train=8, repeats=30)
    assert plain < blocks < fused
    assert fused >= 98


@pytest.mark.parametrize(("data", "least"), [("orl", 55), ("yale100", 58)])
def test_the_spline_beats_the_gaussian_in_noise(data, least, real):
    gaussian, spline = percent("gradientface,bspline-gradientface", real(data), noise=0.05)
    assert spline >= max(least, gaussian + 5)


def test_the_two_dimensional_family_reaches_the_papers_table(real):
    from facecore.evaluation.papers.lpp import ORL_2D

    options = {"protocol": "first-k", "sweep": {"n_components": range(2, 14)}}
    sweeps = [percent(list(ORL_2D), real("orl"), train=k, **options) for k in range(2, 7)]
    rows = dict(zip(ORL_2D, np.reshape(sweeps, (5, -1, 12)).max(axis=2).T, strict=True))
    assert rows["2dpca"] == pytest.approx(ORL_2D["2dpca"], abs=0.0051)
    assert rows["bi-2dlpp"].mean() >= 92
    for name, theirs in ORL_2D.items():
        assert rows[name].mean() >= np.mean(theirs) - 1.5, name


@pytest.mark.parametrize(
    ("damage", "least"), [({"occlusion": 0.6}, 99), ({"shift": 5, "turn": 5, "zoom": 0.05}, 99.5)]
)
def test_elastic_matching_survives_damage(damage, least, real):
    faces = real("yaleb").select(real("yaleb").meta["subset"] <= 3)
    faces.images = fc.resize(faces.images, (96, 80))
    assert percent("elastic", faces, **SINGLE, **damage)[0] >= least


@pytest.mark.parametrize(("data", "options"), [("yaleb", SINGLE), ("orl", {})])
def test_the_cascade_loses_almost_nothing(data, options, real):
    sweep = {"search": ["cascade", "exhaustive"]}
    cascade, exhaustive = percent("elastic", real(data), sweep=sweep, **options)
    assert cascade >= exhaustive - 0.2


def test_small_training_sets_do_not_break_the_discriminant_projections(real):
    assert min(percent("bi-2dlda,bi-2dlpp", real("yale100"), train=3)) > 75
    as_written = {"train": 5, "params": {"formulation": "difference"}}
    assert percent("bi-2dlpp", real("orl"), **as_written)[0] > 85


def test_the_spline_smooths_for_noise_that_only_probes_have(real):
    options = {"probe_noise": 0.05, "repeats": 3}
    fixed = percent(
        "bspline-gradientface", real("orl"), sweep={"order": [3], "scale": [3, 5, 7]}, **options
    )
    assert percent("bspline-gradientface", real("orl"), **options)[0] >= max(fixed) - 1
