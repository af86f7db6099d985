"""Searching among real faces: ORL's people from one image each, and then LFW's."""

import itertools
import time

import cv2
import facecore as fc
import numpy as np
import peers
import pytest
import strangers
from facecore.gallery.store import StoredFace
from timing import mean_seconds

#: For a stranger among so many: a gallery's targets, and the estimator's.
TARGETS = {40: ((2.5, 2), (2, 1.3)), 1000: ((15, 7), (4, 2))}


@pytest.fixture(scope="module")
def crowd():
    """10,000 faces to enrol, other photos of the first 40, and 100 strangers."""
    orl = fc.resize(fc.datasets.load("orl").images, (96, 80)).round().astype(np.uint8)
    lfw = strangers.load("lfw")
    firsts = lfw.images[[images[0] for images in lfw.by_person()]]
    # LFW has too few people, so they come again in tighter crops.
    again = [fc.resize(firsts[100:, n:, n:], (96, 80)).round().astype(np.uint8) for n in (5, 10)]
    enrolled = np.concatenate([orl[::10], firsts[100:], *again])[:10_000]
    return enrolled, np.delete(orl, np.s_[::10], 0), firsts[:100]


def enrol(path, images, method="elastic"):
    gallery = fc.Gallery(path, cropped=True, method=method)
    gallery.enroll_all(((str(n), image) for n, image in enumerate(images)), compare=False)
    return gallery


@pytest.mark.parametrize("count", [40, 1000, 10_000])
def test_identify(count, crowd, race, measure, tmp_path):
    enrolled, known, unknown = crowd[0][:count], crowd[1], crowd[2]
    model, gallery = (
        fc.make_recognizer().fit(enrolled, np.arange(count)),
        enrol(tmp_path / "g", enrolled),
    )
    lbph = cv2.face.LBPHFaceRecognizer_create()
    lbph.train(list(enrolled), np.arange(count, dtype=np.int32))
    peer = {"OpenCV LBPH": lambda: lbph.predict(known[0])}  # Every probe takes it as long.
    ways = {"Gallery": gallery.identify, "elastic estimator": model.predict}
    for (way, ours), target in zip(ways.items(), TARGETS.get(count, (2, 2)), strict=True):
        for who, images in ("strangers", unknown), ("known faces", known[::4]):
            images = images[:: 1 if count <= 1000 else 4]
            work = f"{way}, among {count}, all {who}"
            race(work, lambda: list(map(ours, images)), peer, target, (len(images), 1))
    if count <= 1000:
        fc.set_num_threads(2)
        truth = np.arange(360) // 9
        rates = [model.set_params(search=s).score(known, truth) for s in ("exhaustive", "cascade")]
        fc.set_num_threads(1)
        measure(
            f"points the cascade loses among {count}, 360 probes", 100 * (rates[0] - rates[1]), 0.2
        )
    if count == 1000:
        lbph.write(saved := str(tmp_path / "lbph.yml"))
        peer = {"OpenCV LBPH": lambda: cv2.face.LBPHFaceRecognizer_create().read(saved)}
        race("open 1000 faces", lambda: fc.Gallery(gallery.path).close(), peer, 50)


@pytest.mark.parametrize("name", ["lfw", "gt"])
def test_strangers_who_share_a_camera(name, race):
    """They score higher than strangers from another set, so a search gives up on them later."""
    faces = strangers.load(name)
    people = [faces.images[images] for images in faces.by_person()[:50]]
    enrolled = np.array([images[0] for images in people[:40]])
    unknown = np.concatenate([images[:5] for images in people[40:]])
    model, lbph = fc.make_recognizer().fit(enrolled, np.arange(40)), peers.OpenCVRecognizer()
    lbph.fit(enrolled, np.arange(40))
    peer = {"OpenCV LBPH": lambda: list(map(lbph.model_.predict, unknown))}
    work = f"elastic estimator, among 40 of {name}, all strangers from {name}"
    race(work, lambda: list(map(model.predict, unknown)), peer, TARGETS[40][1], len(unknown))


def multiply(gallery, times):
    """Store everybody again under other names, which is quicker than enrolling them."""

    def write(store, _):
        faces = [face for face, _, _ in store.faces_after(0)]
        for copy, face in itertools.product(range(1, times), faces):
            store.add(StoredFace(0, f"{face.name}/{copy}", *face[2:4], b"{}"), None)

    gallery._session.write(write)


@pytest.mark.parametrize("method", ["elastic", "hybrid"])
def test_a_hundred_thousand(method, crowd, seconds, measure, megabytes, tmp_path):
    fc.set_num_threads(2)
    with enrol(path := tmp_path / "g", crowd[0][:1000], method) as gallery:
        multiply(gallery, 100)
    fc.set_num_threads(1)
    among, start = f"among 100,000, {method}", time.perf_counter()
    gallery = fc.Gallery(path)
    measure(f"s to open, {among}", time.perf_counter() - start)
    took = seconds(lambda: list(map(gallery.identify, crowd[2][:10])))
    measure(f"ms to identify a stranger's crop {among}", 100 * took)
    if method == "hybrid":
        few = enrol(tmp_path / "few", crowd[0][:40], method)
        times = mean_seconds(
            *(lambda g=g: list(map(g.identify, crowd[2][:10])) for g in (gallery, few))
        )
        measure("the same, over the time among 40", times[0] / times[1], 3)
    names = iter(gallery.names)
    for work, change in {
        "rename": lambda: len(gallery.rename(name := next(names), f"{name}'") or gallery),
        "remove": lambda: len(gallery.remove(next(names)) or gallery),
    }.items():
        measure(f"ms to {work} one {among}", 1000 * seconds(change))
    gallery.close()
    held = megabytes("fc.Gallery", f"fc.Gallery({str(path)!r})", "VmRSS")
    measure(f"KB in memory for each face {among}", held / 100, 10)
    path.unlink()
