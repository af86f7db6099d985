"""The boundary with Rust: no input panics, and processes, threads and signals behave."""

from concurrent.futures import ThreadPoolExecutor

import facecore as fc
import numpy as np
import pytest
from facecore import _native
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from marks import posix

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
    "lbp": lambda a, b, i, j, x: fc.extract_lbp(a, x),
    "lpq": lambda a, b, i, j, x: fc.extract_lpq(a, 2 * i + 1),
    "hog": lambda a, b, i, j, x: fc.extract_hog(a, i, j),
    "histograms": lambda a, b, i, j, x: fc.block_histograms(a, (i, j)),
    "chi-square": lambda a, b, i, j, x: fc.chi_square(a, b),
    "illumination": lambda a, b, i, j, x: fc.normalize_illumination(a),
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


@pytest.mark.parametrize("name", CALLS)
@given(st.data(), st.integers(1, 4), st.integers(1, 4), st.floats(2, 6))
def test_valid_input_gives_finite_values(name, data, i, j, x):
    is_codes = name in ("distance", "nearest", "histograms")
    dtype = "u1" if is_codes else data.draw(st.sampled_from(["u1", ">u2", "i8", "f4", "f8"]))
    shape, view = (
        data.draw(st.tuples(st.integers(8, 40), st.integers(8, 40))),
        data.draw(st.sampled_from([np.asarray, np.transpose, np.flip])),
    )
    a, b = (
        view(data.draw(arrays.arrays(dtype, shape, elements=st.integers(0, 255)))) for _ in range(2)
    )
    i, x = 1 if name == "nearest" else i, x / 10 if name == "omp" else x
    result = CALLS[name](a, b, i, j, x)
    assert result.size > 0
    assert np.isfinite(result).all()


def test_an_index_checks_what_it_is_given():
    index, image = _native.Index(_native.templates(np.eye(9)[None])), np.zeros((1, 9, 9))
    for call, cause in [
        (lambda: index.added(np.zeros((1, 9), np.uint8)), "bytes"),
        (lambda: index.take(np.uint32([1])), "past the end"),
        (lambda: index.scores(image, np.uint32([0, 0]), 1, "quick", 1, []), "one owner"),
        (lambda: index.scores(image, np.uint32([1]), 1, "quick", 1, []), "last column"),
        (lambda: _native.Index().scores(image, np.uint32([]), 1, "quick", 1, []), "nobody"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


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
        "index.scores(np.broadcast_to(x[:9, :9], (10**5, 9, 9)), owners, 1, 'exhaustive', 1, [])",
    ],
)
def test_ctrl_c_stops_calls_that_would_take_many_minutes(call, python):
    program = f"""
import os, signal, threading, numpy as np, facecore as fc
from facecore import _native
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).random((1000, 1000))
index = _native.Index(np.ones((2000, _native.TEMPLATE_BYTES), np.uint8))
owners = np.zeros(2000, np.uint32)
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
print({"sklearn", "scipy", "cv2", "onnxruntime", "matplotlib", "pooch"} & set(sys.modules))
"""
    assert python(program) == "False\nset()\n"


def test_omp_num_threads_sets_the_default(python, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert python("import facecore; print(facecore.get_num_threads())") == "7\n"


@posix
@pytest.mark.parametrize("by_call", [False, True])
def test_one_thread_means_one_for_every_library(by_call, imm, python, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2" if by_call else "1")
    program = f"""
import sys, facecore as fc, threadpoolctl
fc.find_faces(sys.argv[1])
{"fc.set_num_threads(1)" * by_call}
fc.make_recognizer("eigenfaces").fit(fc.datasets.make_faces(4, 2).images, [0, 1] * 4)
pools = threadpoolctl.threadpool_info()
print({{fc.get_num_threads(), *(pool["num_threads"] for pool in pools)}})
"""
    assert python(program, imm(1, 1)) == "{1}\n"
