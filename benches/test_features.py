import cv2
import facecore as fc
import numpy as np
import peers
import pytest

SIZES = [(32, 32), (83, 60), (96, 84), (112, 92), (192, 168), (512, 512)]
#: Ours, the peer's name and maker, and the sizes with targets of their own.
EXTRACTORS = {
    "olgbp": (fc.extract_olgbp, "pyFFTW", peers.olgbp, {(96, 84): (4, 2.5)}),
    "gabor": (fc.extract_gabor, "pyFFTW, folded", peers.gabor, {(192, 168): 3}),
    "csgt": (fc.extract_csgt, "pyFFTW", peers.circular_statistics, {(112, 92): (6, 3.5)}),
    "gradientface": (
        fc.extract_gradientface,
        "OpenCV",
        lambda _: peers.gradientface,
        {(112, 92): (3.5, 2.5), (512, 512): (2.5, 2)},
    ),
}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", EXTRACTORS)
def test_extraction(name, size, race, pictures, in_turn):
    ours, peer, make, targets = EXTRACTORS[name]
    images, theirs, target = pictures(16, size), make(size), targets.get(size, 2)
    found = ours(images[0])
    agreement = np.isclose(found.ravel(), theirs(images[0]).ravel(), atol=0.01 * found.max())
    assert agreement.mean() > 0.97, "the peer must do the same work"
    race(
        f"{name} {size[0]}x{size[1]}",
        in_turn(ours, images),
        {peer: in_turn(theirs, images)},
        target,
    )
    if size == next(iter(targets)):
        stack = pictures(200, size)
        loop = {peer: lambda: np.array([theirs(image) for image in stack])}
        race(f"{name} {size[0]}x{size[1]}, stack of 200", lambda: ours(stack), loop, target, 200)


@pytest.mark.parametrize("count", [40, 1000])
def test_lbph(count, race, pictures, in_turn):
    images, probes = np.split(pictures(count + 16, (112, 92)), [count])
    ours, theirs, labels = fc.make_recognizer("lbph"), peers.OpenCVRecognizer(), np.arange(count)
    peer = {"OpenCV LBPH": lambda: theirs.fit(images, labels)}
    race(f"LBP histograms of {count}, each", lambda: ours.fit(images, labels), peer, (5, 3), count)
    peer = {"OpenCV LBPH": in_turn(theirs.model_.predict, probes)}
    race(f"lbph, one face among {count}", in_turn(ours.predict, probes), peer, (5, 3))


@pytest.mark.parametrize(
    ("n", "m", "size"),
    [(50, 1000, (112, 92)), (1, 10_000, (112, 92)), (50, 1000, (32, 32)), (50, 1000, (83, 60))],
)
def test_angle_distance(n, m, size, race, pictures):
    a, b = np.split(fc.extract_gradientface(pictures(n + m, size)), [n])
    matcher = cv2.BFMatcher(cv2.NORM_L1)
    peer = {"OpenCV L1": lambda: matcher.match(a.reshape(n, -1), b.reshape(m, -1))}
    for function in fc.angle_distance, fc.nearest_angles:
        work = f"{function.__name__} {n} x {m} of {size[0]}x{size[1]}, a pair"
        race(work, lambda: function(a, b), peer, per=n * m)


@pytest.mark.parametrize("size", [(112, 92), (192, 168), (512, 512)])
def test_resize(size, race, pictures):
    (image,) = pictures(1, size)
    peer = {"OpenCV": lambda: cv2.resize(image, (80, 96), interpolation=cv2.INTER_AREA)}
    race(f"resize {size[0]}x{size[1]} to 96x80", lambda: fc.resize(image, (96, 80)), peer, 1)
