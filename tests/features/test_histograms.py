"""The baselines' kernels, against scikit-image and against plain references."""

import facecore as fc
import numpy as np
import pytest
from facecore import estimators
from facecore.features.histograms import UNIFORM
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from references import gabor_kernels, gradient, magnitudes
from scipy import ndimage
from skimage import exposure, feature


def plain_histograms(codes, grid, bins):
    rows, columns = (
        np.arange(count + 1) * side // count for count, side in zip(grid, codes.shape, strict=True)
    )
    blocks = [
        block for band in np.split(codes, rows[1:-1]) for block in np.split(band, columns[1:-1], 1)
    ]
    return np.array([np.bincount(block.ravel(), minlength=bins) / block.size for block in blocks])


@pytest.mark.parametrize("radius", [1, 1.5, 2, 3])
def test_lbp_codes_are_scikit_images(radius, faces, every_level):
    for image in faces.images[1], faces.images[2][:37, :21] // 32, np.full((9, 9), 77, np.uint8):
        assert_array_equal(
            fc.extract_lbp(image, radius), feature.local_binary_pattern(image, 8, radius)
        )


def test_lbph_counts_scikit_images_uniform_patterns(faces):
    image = faces.images[1]
    theirs = feature.local_binary_pattern(image, 8, 2, "nri_uniform").astype(int)
    assert (
        len(set(zip(UNIFORM[fc.extract_lbp(image, 2)].ravel(), theirs.ravel(), strict=True))) == 59
    )
    ours = estimators.LBPHistograms().fit_transform(image).reshape(64, 59)
    assert_allclose(np.sort(ours), np.sort(plain_histograms(theirs, (8, 8), 59)), atol=1e-6)


@pytest.mark.parametrize("window", [3, 7])
def test_lpq_is_the_signs_of_four_fourier_coefficients(window, faces, every_level):
    image, (y, x) = faces.images[1][:45, :38], np.indices((window, window)) - window // 2
    waves = [
        np.exp(2j * np.pi * (v * y + u * x) / window) for v, u in ((0, 1), (1, 0), (1, 1), (-1, 1))
    ]
    responses = [ndimage.correlate(image / image.max(), wave) for wave in waves]  # It conjugates.
    parts = [part for response in responses for part in (response.real, response.imag)]
    expected = sum((part > 1e-4) << bit for bit, part in enumerate(parts))
    assert (fc.extract_lpq(image, window) == expected).mean() > 0.999


def test_hog_is_scikit_images(faces, every_level):
    for image, cell, bins in (faces.images[1], 8, 9), (faces.images[2][:47, :33], 5, 7):
        expected = feature.hog(image, bins, (cell, cell), (2, 2), feature_vector=False)
        assert_allclose(fc.extract_hog(image, cell, bins), expected, atol=1e-4)


@given(st.integers(1, 30), st.integers(1, 30), st.data())
def test_block_histograms_share_out_every_pixel(height, width, data):
    codes = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    grid = data.draw(st.integers(1, height)), data.draw(st.integers(1, width))
    assert_allclose(
        fc.block_histograms(codes, grid).reshape(-1, 256),
        plain_histograms(codes, grid, 256),
        atol=1e-6,
    )


@pytest.mark.parametrize("length", [1, 32, 59, 1000])
def test_chi_square_follows_its_formula(length, random, every_level):
    a, b = (random.poisson(0.7, (count, length)) for count in (3, 19))
    expected = ((a[:, None] - b) ** 2 / np.maximum(a[:, None] + b, 1)).sum(axis=2)
    assert_allclose(fc.chi_square(a, b), expected, rtol=1e-5)


def test_lgbphs_counts_the_patterns_of_gabor_magnitudes(faces):
    image = faces.images[1][:48, :32]
    maps = magnitudes(image, gabor_kernels())[:, ::2, ::2]
    codes = [
        feature.local_binary_pattern((m * 1e6).astype(int), 8, 1).astype(int) // 16 for m in maps
    ]
    expected = np.ravel([plain_histograms(each, (2, 2), 16) for each in codes])
    assert np.abs(estimators.LGBPHistograms(grid=2).fit_transform(image) - expected).mean() < 5e-4


def test_the_reconstructed_baselines_follow_their_descriptions(faces):
    image = faces.images[1]
    turned = gradient(image, sigma=0.9) * np.exp(-1j * np.pi * np.arange(5) / 5)[:, None, None]
    phases = estimators.OGPF().fit_transform(image).reshape(turned.shape) * (2 * np.pi / 256)
    assert np.abs(np.angle(turned * np.exp(-1j * phases))).max() < 0.03
    slopes = (gradient(image, sigma=1) * np.exp(-1j * np.pi * np.arange(8) / 8)[:, None, None]).real
    codes = np.tensordot(1 << np.arange(8), slopes > 0, 1)
    assert (estimators.OGBP().fit_transform(image) == codes.ravel()).mean() > 0.95
    length = ndimage.gaussian_gradient_magnitude(image.astype(float), 0.6)
    ring, masks = [5, 2, 1, 0, 3, 6, 7, 8], np.zeros((8, 9))
    for n in range(8):
        masks[n, ring] = np.roll([5, 5, -3, -3, -3, -3, -3, 5], n)
    kirsch = np.array([ndimage.correlate(length, mask.reshape(3, 3)) for mask in masks])
    sectors = np.round(np.angle(gradient(image, sigma=0.6)) * 128 / np.pi).astype(int) % 256 // 32
    codes = np.tensordot(1 << np.arange(4), kirsch[:4] > kirsch[4:], 1) + 16 * sectors
    assert (
        np.abs(
            estimators.CSGMP().fit_transform(image) - plain_histograms(codes, (8, 8), 128).ravel()
        ).mean()
        < 1e-4
    )


def tan_triggs(image):
    image = ndimage.gaussian_filter(image**0.2, 1) - ndimage.gaussian_filter(image**0.2, 2)
    image /= np.mean(np.abs(image) ** 0.1) ** 10
    image /= np.mean(np.minimum(np.abs(image), 10) ** 0.1) ** 10
    return (np.tanh(image / 10) + 1) / 2


def weberface(image):
    smooth = ndimage.gaussian_filter(image, 1)
    excess = ndimage.correlate(smooth, [[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])
    return np.arctan(2 * excess / (smooth + 1 / 255)) / np.pi + 0.5


def self_quotient(image):
    ratios = [(image + 1 / 255) / (ndimage.gaussian_filter(image, s) + 1 / 255) for s in (1, 2, 4)]
    return np.arctan(ratios).mean(axis=0) * 2 / np.pi


@pytest.mark.parametrize(
    ("method", "plain"),
    [
        ("tan-triggs", tan_triggs),
        ("weberface", weberface),
        ("self-quotient", self_quotient),
        ("equalize", lambda image: exposure.equalize_hist(np.rint(image * 1e4).astype(np.uint16))),
    ],
)
def test_illumination_steps_follow_their_formulas(method, plain, faces):
    expected = [plain(image / image.max()) for image in faces.images[:3]]
    assert_allclose(fc.normalize_illumination(faces.images[:3], method), expected, atol=2e-3)
