import timeit
from functools import partial

import cv2
import facecore as fc
import numpy as np
import peers
import pytest
from facecore.estimators.recipes import RECIPES


def dataset(name, *rendered):
    try:
        return fc.datasets.load(name)
    except FileNotFoundError:
        return fc.datasets.make_faces(*rendered)


def train_lbph(images):
    model = cv2.face.LBPHFaceRecognizer_create()
    model.train(list(images), np.arange(len(images), dtype=np.int32))
    return model


@pytest.fixture(scope="module")
def crowd():
    """ORL's people from one image each, then rendered ones; probes of ORL's; and strangers."""
    orl = fc.resize(dataset("orl", 40, 10, (112, 92)).images, (96, 80)).round().astype(np.uint8)
    others = fc.datasets.make_faces(99_960, 1, seed=1).images
    strangers = fc.resize(dataset("yale100", 15, 11).images[::11], (96, 80)).astype(np.uint8)
    return np.concatenate([orl[::10], others]), np.delete(orl, np.s_[::10], 0), strangers


@pytest.mark.parametrize(("count", "target"), [(40, 2), (1000, 10), (10_000, 25), (100_000, None)])
def test_identify(count, target, crowd, race, seconds, measure, tmp_path):
    enrolled, probes, strangers = crowd[0][:count], crowd[1], crowd[2]
    model, lbph = fc.make_recognizer().fit(enrolled, np.arange(count)), train_lbph(enrolled)
    gallery = fc.Gallery(tmp_path / "g", cropped=True)
    gallery.enroll_all(((str(n), image) for n, image in enumerate(enrolled)), compare=False)
    peer = {"OpenCV LBPH": lambda: lbph.predict(probes[0])}  # Every probe takes it as long.
    some = probes[:: 1 if count <= 1000 else 7]
    for who, ours, images, goal in [
        ("elastic", model.predict, some, target),
        ("Gallery", gallery.identify, some, target),
        ("Gallery, strangers", gallery.identify, strangers, None),
    ]:
        times = [timeit.timeit(partial(ours, image), number=1) for image in images]
        for name, average in ("median", np.median), ("mean", np.mean):
            race(f"identify among {count}, {who}, {name}", average(times), peer, goal)

    def enrol_and_remove():
        gallery.enroll_all([("new", strangers[0])], compare=False)
        gallery.remove("new")

    measure(f"ms to enrol and remove one among {count}", 1000 * seconds(enrol_and_remove))
    if count <= 10_000:
        truth = np.arange(360) // 9
        fc.set_num_threads(2)
        rates = [model.set_params(search=s).score(probes, truth) for s in ("exhaustive", "cascade")]
        fc.set_num_threads(1)
        measure(
            f"points the cascade loses among {count}, 360 probes", 100 * (rates[0] - rates[1]), 0.2
        )
    if count == 1000:
        lbph.write(str(tmp_path / "lbph.yml"))
        peer = {
            "OpenCV LBPH": lambda: cv2.face.LBPHFaceRecognizer_create().read(
                str(tmp_path / "lbph.yml")
            )
        }
        race("open 1000 faces", lambda: fc.Gallery(tmp_path / "g").close(), peer, 50)
    (tmp_path / "g").unlink()


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_beside_opencv(name, race):
    """Eigenfaces and Fisherfaces race their twins; LBPH is only a yardstick for the rest."""
    faces = dataset("orl", 40, 10, (112, 92))
    images, labels, probes = faces.images[::2], faces.labels[::2], faces.images[1::2]
    kind = {"eigenfaces": "Eigen", "fisherfaces": "Fisher"}.get(name, "LBPH")
    ours, theirs, peer = fc.make_recognizer(name), peers.OpenCVRecognizer(kind), f"OpenCV {kind}"
    target = 2 if kind != "LBPH" or name == "elastic" else None
    race(
        f"{name}: fit 200",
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


def test_a_learned_dictionary_beside_src(race):
    faces = dataset("yaleb", 38, 64, (192, 168))
    train, test = fc.evaluation.Protocol(train=32).splits(faces)[0]
    learned, src = (
        fc.make_recognizer(n).fit(faces.images[train], faces.labels[train])
        for n in ("glc-ksvd2", "src")
    )
    probes = faces.images[test[::6]]
    peer = {"our src": lambda: src.predict(probes)}
    race(
        "glc-ksvd2: predict, 32 images a person",
        lambda: learned.predict(probes),
        peer,
        12,
        len(probes),
    )
