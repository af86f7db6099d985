import facecore as fc
import numpy as np
import pytest
import references
from facecore import _native
from numpy.testing import assert_allclose, assert_array_equal

SHAPES = [(1, 1), (2, 37), (17, 5), (32, 32), (83, 61)]
EXTRACTORS = [fc.extract_olgbp, fc.extract_gabor, fc.extract_csgt, fc.extract_gradientface]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("full", [False, True])
def test_olgbp_bits_are_the_signs_of_the_responses(shape, full, random, every_level):
    image = random.integers(0, 256, shape, np.uint8)
    responses = references.log_gabor_responses(image, full=full)
    codes = fc.extract_olgbp(image, full=full)
    bits = codes[:, :, None] >> np.arange(responses.shape[2])[:, None, None] & 1
    is_clear = np.abs(responses - 1e-6) > 5e-7
    assert is_clear.mean() > 0.999
    assert_array_equal(bits[is_clear], responses[is_clear] > 1e-6)


@pytest.mark.parametrize(
    ("shape", "step"), [((41, 37), 1), ((50, 70), 8), ((47, 140), 22), ((9, 9), 3)]
)
def test_gabor_is_a_linear_convolution_sampled(shape, step, random, every_level):
    image = random.random(shape) * 200
    expected = references.magnitudes(image, references.gabor_kernels())[:, ::step, ::step]
    expected = expected[:, : shape[0] // step, : shape[1] // step].reshape(
        5, 8, shape[0] // step, -1
    )
    assert_allclose(fc.extract_gabor(image, step), expected, atol=2e-4 * expected.max())


@pytest.mark.parametrize(("shape", "block"), [((112, 92), 4), ((23, 41), 5), ((8, 9), 1)])
def test_csgt_is_the_block_statistics_of_circular_magnitudes(shape, block, random, every_level):
    image = random.integers(0, 256, shape, np.uint8)
    maps = references.magnitudes(image, references.circular_kernels())
    # The kernels end at four deviations, which moves their response to the mean by 0.3%.
    assert_allclose(fc.extract_circular_gabor(image, 1), maps, atol=0.2)
    ours = fc.extract_circular_gabor(image, 1).astype(float)
    assert_allclose(
        fc.extract_csgt(image, block), references.block_statistics(ours, block), atol=1e-3
    )


def test_a_quarter_turn_turns_csgt(faces):
    turned = np.rot90(fc.extract_csgt(faces.images[0]), axes=(1, 2))
    assert_allclose(fc.extract_csgt(np.rot90(faces.images[0])), turned, atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "smoothing",
    [
        {},
        {"order": 0, "scale": 1},
        {"order": 2, "scale": 2},
        {"order": 5, "scale": 7},
        {"sigma": 0.6},
    ],
)
def test_gradientface_is_the_nearest_step_to_the_gradient(shape, smoothing, random, every_level):
    image = random.integers(0, 256, shape, np.uint8)
    gradient = references.gradient(image, **smoothing)
    angles = fc.extract_gradientface(image, **smoothing)
    error = np.angle(gradient * np.exp(-2j * np.pi * angles / 256)) * 256 / (2 * np.pi)
    assert np.abs(error[np.abs(gradient) > 0.05]).max(initial=0) < 0.52
    assert not angles[np.abs(gradient) < 1e-12].any()


@pytest.mark.parametrize("size", [(96, 80), (7, 130), (20, 15), (40, 30), (1, 1)])
def test_resize_averages_areas(size, random, every_level):
    image = random.random((40, 30))
    assert_allclose(fc.resize(image, size), references.resize(image, size), atol=1e-6)


def test_flat_images_give_zero_codes(every_level):
    for value in 0, 0.3, 77:
        assert not fc.extract_olgbp(np.full((30, 31), value)).any()
        assert not fc.extract_gradientface(np.full((30, 31), value)).any()


@pytest.mark.parametrize("extract", [fc.extract_olgbp, fc.extract_gradientface])
def test_codes_ignore_type_scale_and_strides(extract, faces):
    images = faces.images
    misaligned = np.frombuffer(b"\0" + images.astype(float).tobytes(), float, offset=1)
    forms = [
        images.astype(np.uint16) * 257,
        images.astype(">u2"),
        images.astype(np.int64),
        images / np.float32(255),
        images * np.float32(0.37e-20),
        images * 1e200,
        np.asfortranarray(images),
        images[:, ::-1].copy()[:, ::-1],
        np.repeat(images, 2, axis=2)[:, :, ::2],
        misaligned.reshape(images.shape),
        np.repeat(images[..., None], 3, axis=3),
        list(images),
    ]
    for form in forms:
        assert_array_equal(extract(form), extract(images))


@pytest.mark.parametrize("extract", EXTRACTORS)
def test_a_stack_is_its_images_on_any_threads(extract, faces, on_threads):
    for found in on_threads(lambda: extract(faces.images)):
        assert_array_equal(found, [extract(image) for image in faces.images])


def test_real_codes_agree_across_simd_levels(real, every_level):
    images = fc.resize(real("yaleb").images[::60], (96, 84))
    found = fc.extract_olgbp(images)
    _native.set_simd_level("portable")
    assert (found != fc.extract_olgbp(images)).mean() < 2e-5


@pytest.mark.parametrize("extract", EXTRACTORS)
@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.zeros((0, 9, 9)), "empty"),
        (np.zeros(9), "shape"),
        (np.zeros((2, 2, 9, 9)), "shape"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), np.inf, np.float32), "infinity"),
        (np.zeros((9, 9), complex), "real numbers"),
        ("face.png", "real numbers"),
        ([np.zeros((9, 9)), np.zeros((8, 9))], "one size"),
        (np.broadcast_to(0.0, (5000, 5000)), "limit"),
    ],
)
def test_bad_images_are_refused_with_the_cause(extract, images, cause):
    with pytest.raises(ValueError, match=cause):
        extract(images)


def test_angle_search_agrees_with_the_formula(random, every_level):
    a, b = (random.integers(0, 256, (n, 131, 130), np.uint8) for n in (35, 9))
    a[0], b[0], b[5] = 0, 128, b[2]  # The largest possible sums, and a tie.
    gaps = np.abs(a[:, None].astype(np.int16) - b)
    expected = np.minimum(gaps, 256 - gaps).sum(axis=(2, 3)) * 2 * np.pi / 256
    assert_allclose(fc.angle_distance(a, b), expected)
    indices, distances = fc.nearest_angles(a, b, 4)
    assert_array_equal(indices, expected.argsort(kind="stable")[:, :4])
    assert_allclose(distances, np.sort(expected)[:, :4])


def test_angles_must_be_bytes_of_one_shape():
    with pytest.raises(ValueError, match="uint8"):
        fc.angle_distance(np.zeros((1, 4, 6)), np.zeros((1, 4, 6)))
    with pytest.raises(ValueError, match="but those in b"):
        fc.angle_distance(np.zeros((1, 4, 6), np.uint8), np.zeros((1, 6, 4), np.uint8))
