import facecore as fc
import numpy as np
import peers
import pytest
from facecore.estimators.recipes import RECIPES


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_beside_opencv(name, race):
    """Eigenfaces and Fisherfaces race their twins; LBPH is only a yardstick for the rest."""
    faces = fc.datasets.load("orl")
    step = 10 if name in ("hybrid", "sface", "resnet") else 2
    images, labels, probes = faces.images[::step], faces.labels[::step], faces.images[1::step]
    kind = {"eigenfaces": "Eigen", "fisherfaces": "Fisher"}.get(name, "LBPH")
    ours, theirs, peer = fc.make_recognizer(name), peers.OpenCVRecognizer(kind), f"OpenCV {kind}"
    target = 2 if kind != "LBPH" or name in ("elastic", "lbph") else None
    race(
        f"{name}: fit {len(images)}",
        lambda: ours.fit(images, labels),
        {peer: lambda: theirs.fit(images, labels)},
        target,
    )
    for some in probes[:1], probes:
        peer_call = {peer: lambda: theirs.predict(some)}
        race(
            f"{name}: predict {len(some)}, each",
            lambda: ours.predict(some),
            peer_call,
            target,
            len(some),
        )


@pytest.mark.parametrize("count", [200, 2000])
def test_bi_2dlpp(count, race, pictures):
    images, probes = np.split(pictures(2 * count, (112, 92)), 2)
    labels, model = np.arange(count) // 5, fc.make_recognizer("bi-2dlpp")
    ours = lambda: model.fit(images, labels).predict(probes)
    theirs = lambda: peers.bi_2dlpp(images, labels, probes)
    assert (ours() == theirs()).mean() > 0.95, "the peer must do the same work"
    race(f"bi-2dlpp: fit {count} and predict as many", ours, {"NumPy": theirs})
