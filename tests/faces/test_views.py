"""Views of a photo, against SciPy's interpolation, and how many photos are held at once."""

import os
import subprocess
import sys

import numpy as np
import pytest
from facecore import _native
from scipy import ndimage


@pytest.mark.parametrize("border", ["mirror", "nearest", "mean"])
def test_a_view_is_bilinear(border, every_level, random):
    for height, width in (1, 1), (2, 3), (37, 50), (64, 91):
        pixels = random.integers(0, 256, (height, width, 3), np.uint8)
        origin, across, down = random.normal(0, [9, 1, 1], (2, 3)).T @ [1, 1j]
        found = _native.view(pixels, (origin, across, down), (21, 35), border, False)
        y, x = np.mgrid[:21, :35]
        at = origin + x * across + y * down
        mode = "nearest" if border == "nearest" else "reflect"
        expected = np.dstack(
            [
                ndimage.map_coordinates(plane, [at.imag, at.real], float, 1, mode)
                for plane in pixels.transpose(2, 0, 1)
            ]
        )
        is_inside = (at.real >= 0) & (at.real < width - 1) & (at.imag >= 0) & (at.imag < height - 1)
        checked = is_inside | (border != "mean")
        np.testing.assert_allclose(found[checked], expected[checked], atol=0.51)


def test_beyond_the_edge_lies_the_mean_and_a_dark_view_is_stretched(every_level):
    pixels = np.array([[[10, 20, 30], [30, 40, 50]]], np.uint8)
    assert _native.view(pixels, (-20 - 9j, 1, 1j), (20, 40), "mean", False)[0, 0].tolist() == [
        20,
        30,
        40,
    ]
    assert _native.view(pixels, (1, 1, 1j), (1, 1), "nearest", True).tolist() == [[[153, 204, 255]]]


@pytest.mark.parametrize("shape", [(2, 2), (7, 33), (40, 130)])
def test_halving_takes_means_of_four(shape, every_level, random):
    pixels = random.integers(0, 256, (*shape, 3), np.uint8)
    height, width = shape[0] // 2, shape[1] // 2
    expected = pixels[: 2 * height, : 2 * width].reshape(height, 2, width, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(_native.halved(pixels), expected, atol=0.5)


def test_each_core_may_hold_a_large_photo_even_after_the_main_thread_ends(tmp_path):
    program = """
import threading
from facecore.faces.photo import Photo
from PIL import Image

def hold():
    threading.main_thread().join()
    with Photo("large.png") as photo:
        together.wait(30)
        assert photo.shape == (1500, 2000)

Image.new("RGB", (2000, 1500)).save("large.png")
together = threading.Barrier(4, lambda: print("all held"))
for _ in range(4):
    threading.Thread(target=hold).start()
"""
    settings = os.environ | {"OMP_NUM_THREADS": "4"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=settings, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("all held\n", "")
