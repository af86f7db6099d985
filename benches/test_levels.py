"""Every kernel at each SIMD level that this CPU has."""

import facecore as fc
import numpy as np
import pytest
from facecore import _native


@pytest.fixture(scope="module")
def works(pictures):
    images = pictures(1100, (100, 88))
    face, vectors = images[-1], images.reshape(1100, -1)[:, ::17].astype(np.float32)
    vectors -= vectors.mean(axis=0)
    angles = fc.extract_gradientface(images)

    def predict(count, *method, **options):
        model = fc.make_recognizer(*method, **options).fit(images[:count], np.arange(count))
        return lambda: model.predict(face)

    return {
        "olgbp": lambda: fc.extract_olgbp(face),
        "gabor": lambda: fc.extract_gabor(face),
        "csgt": lambda: fc.extract_csgt(face),
        "gradientface": lambda: fc.extract_gradientface(face),
        "resize": lambda: fc.resize(face, (96, 80)),
        "angle_distance, 50 x 1000": lambda: fc.angle_distance(angles[:50], angles[100:]),
        "omp, 500 signals on 600 atoms": lambda: fc.omp(vectors[:500], vectors[500:], 30),
        "omp, one signal": lambda: fc.omp(vectors[0], vectors[500:], 30),
        "ksvd, one iteration": lambda: fc.ksvd(vectors, 300, 15, 1),
        "lbph among 1000": predict(1000, "lbph"),
        "lpq among 40": predict(40, "lpq"),
        "hog among 40": predict(40, "hog"),
        "elastic among 40, exhaustive": predict(40, search="exhaustive"),
        "elastic among 40, quick": predict(40, search="quick"),
        "elastic among 1000, quick": predict(1000, search="quick"),
    }


def test_every_level(works, seconds, grid):
    levels = _native.simd_levels()
    for name, work in works.items():
        times = {}
        for level in reversed(levels):  # Which leaves the best one chosen.
            _native.set_simd_level(level)
            times[level] = seconds(work)
        grid("Each SIMD level, on faces of 100x88", name, times)
