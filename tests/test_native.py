"""The boundary with Rust: no input panics, and processes, threads and signals behave."""

import sys
from concurrent.futures import ThreadPoolExecutor

import facecore as fc
import numpy as np
import pytest
from facecore import _native
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")

dtypes = st.sampled_from(["u1", "<u2", ">u2", "i1", "i8", "f2", "f4", ">f8", "f8", "?", "c8"])
views = st.sampled_from([np.asarray, np.transpose, np.flip, lambda a: a[..., ::2] if a.ndim else a])
shapes = st.one_of(
    arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5),
    arrays.array_shapes(min_dims=2, max_dims=2, max_side=40),
)
any_array = st.builds(lambda array, view: view(array), arrays.arrays(dtypes, shapes), views)
counts = st.one_of(
    st.integers(1, 5), st.integers(-2, 40), st.sampled_from([2**31, 2**64, -(2**70)])
)
numbers = st.one_of(st.floats(0.1, 6), st.floats())

CALLS = {
    "olgbp": lambda a, b, i, j, x: fc.extract_olgbp(a, scales=i, orientations=j, min_wavelength=x),
    "olgbp defaults": lambda a, b, i, j, x: fc.extract_olgbp(a, spread=x),
    "gabor": lambda a, b, i, j, x: fc.extract_gabor(a, i, scales=2, orientations=j),
    "circular": lambda a, b, i, j, x: fc.extract_circular_gabor(a, i, scales=j),
    "csgt": lambda a, b, i, j, x: fc.extract_csgt(a, i),
    "spline": lambda a, b, i, j, x: fc.extract_gradientface(a, i, j),
    "gaussian": lambda a, b, i, j, x: fc.extract_gradientface(a, sigma=x),
    "resize": lambda a, b, i, j, x: fc.resize(a, (i, j)),
    "distance": lambda a, b, i, j, x: fc.angle_distance(a, b),
    "nearest": lambda a, b, i, j, x: fc.nearest_angles(a, a, i)[1],
    "omp": lambda a, b, i, j, x: fc.omp(a, b, i, x),
    "omp on itself": lambda a, b, i, j, x: fc.omp(a, a, i),
    "ksvd": lambda a, b, i, j, x: fc.ksvd(a, i, j, 2, update="exact"),
    "explain": lambda a, b, i, j, x: fc.explain(a, b).similarity,
    "elastic": lambda a, b, i, j, x: fc.make_recognizer(top=i).fit(a, [0]).similarity(b),
}


@pytest.mark.parametrize("name", CALLS)
@given(any_array, any_array, counts, counts, numbers)
def test_any_input_gives_finite_values_or_a_value_error(name, a, b, i, j, x):
    try:
        result = CALLS[name](a, b, i, j, x)
    except ValueError as error:
        result = len(str(error))
    assert np.isfinite(result).all()


def test_an_index_checks_what_it_is_given():
    template, owner = np.zeros((1, 48, 40), np.uint16), np.zeros(1, np.uint32)
    for templates, owners in (template[:, 1:], owner), (template, owner[:0]), (template, ~owner):
        with pytest.raises(ValueError, match=r"template|people"):
            _native.Index(templates, owners)
    with pytest.raises(ValueError, match="nobody"):
        _native.Index().scores(np.zeros((1, 9, 9)), "quick", 1)


def test_threads_share_the_kernels(faces):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fc.extract_olgbp, [faces.images] * 8))
    assert all(np.array_equal(codes, found[0]) for codes in found)


@posix
def test_workers_of_every_kind_work_after_the_library_has(python):
    program = """
import multiprocessing, joblib, facecore as fc
def total(images): return int(fc.extract_olgbp(images).sum())
if __name__ == "__main__":
    fc.set_num_threads(2)
    images = fc.datasets.make_faces(10, 20).images
    found = {total(images)}
    for kind in "fork", "spawn":
        with multiprocessing.get_context(kind).Pool(2) as pool:
            found.update(pool.map(total, [images] * 2))
    found.update(joblib.Parallel(2)(joblib.delayed(total)(images) for _ in range(2)))
    print(len(found))
"""
    assert python(program) == "1\n"


@posix
@pytest.mark.parametrize(
    "call",
    [
        "fc.extract_gabor(np.broadcast_to(x[:512, :512], (10**6, 512, 512)), 256)",
        "fc.omp(np.broadcast_to(x[0], (10**5, 1000)), x, 900)",
        "fc.ksvd(x, 500, 100, 10**9)",
        "index.scores(np.broadcast_to(x[:96, :80], (10**5, 96, 80)), 'exhaustive', 1)",
    ],
)
def test_ctrl_c_stops_calls_that_would_take_many_minutes(call, python):
    program = f"""
import os, signal, threading, numpy as np, facecore as fc
from facecore import _native
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).random((1000, 1000))
index = _native.Index(np.ones((2000, 48, 40), np.uint16), np.zeros(2000, np.uint32))
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print(fc.extract_olgbp(x[:9, :9]).shape)
"""
    assert python(program) == "(3, 2, 9, 9)\n"


@posix
def test_limits_are_refused_before_memory_is_taken(python):
    program = """
import resource, numpy as np, facecore as fc
fc.omp, fc.datasets
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
big = np.broadcast_to(np.uint8(1), (4096, 4096))
for call in [
    lambda: fc.extract_olgbp(np.broadcast_to(np.uint8(1), (10**5, 10**5))),
    lambda: fc.extract_gabor(big),
    lambda: fc.extract_olgbp(big, scales=8, orientations=8),
    lambda: fc.extract_olgbp(np.broadcast_to(np.uint8(1), (10**7, 96, 84))),
    lambda: fc.omp(np.ones((10**4, 2)), np.ones((10**5, 2))),
    lambda: fc.omp(np.ones((10**4, 2)), np.ones((20_000, 2))),
    lambda: fc.datasets.make_faces(10**6, 10**3),
]:
    try:
        call()
    except (ValueError, MemoryError) as error:
        print("memory" if isinstance(error, MemoryError) else "limit")
"""
    assert python(program).split() == "limit limit limit memory limit memory limit".split()


def test_light_uses_import_nothing_heavy(python):
    program = """
import sys, facecore as fc, facecore.cli
print("numpy" in sys.modules)
fc.extract_olgbp([[1, 2], [3, 5]]), fc.Gallery
print({"sklearn", "scipy", "cv2", "matplotlib", "pooch"} & set(sys.modules))
"""
    assert python(program) == "False\nset()\n"


def test_omp_num_threads_sets_the_default(python, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert python("import facecore; print(facecore.get_num_threads())") == "7\n"
