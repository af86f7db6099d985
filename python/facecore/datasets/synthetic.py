"""Rendered faces, for tests, demos and large benchmarks."""

import numpy as np

from facecore._util.arrays import Array, Shape
from facecore._util.checks import check_count, check_number
from facecore.datasets.faces import Faces

# Gaussian blobs on a face that spans -1..1 each way: x, y, width, height, relief, pigment.
# Each is mirrored about the middle, where the two halves add up.
_FEATURES = np.array(
    [
        [0.00, 0.00, 0.80, 1.20, 0.50, 0.00],  # head
        [0.00, -0.05, 0.08, 0.25, 0.05, 0.00],  # bridge of the nose
        [0.00, 0.18, 0.12, 0.09, 0.07, 0.00],  # tip
        [0.13, 0.27, 0.05, 0.03, -0.02, -0.90],  # nostril
        [0.42, -0.32, 0.20, 0.11, -0.09, -0.15],  # eye socket
        [0.42, -0.31, 0.15, 0.035, 0.03, 0.60],  # white of the eye
        [0.42, -0.31, 0.055, 0.045, 0.00, -2.20],  # iris
        [0.42, -0.37, 0.16, 0.018, 0.00, -0.80],  # lashes
        [0.43, -0.53, 0.19, 0.035, 0.02, -1.10],  # brow
        [0.52, 0.12, 0.20, 0.18, 0.05, 0.05],  # cheek
        [0.00, 0.54, 0.24, 0.07, 0.025, -0.15],  # lips
        [0.00, 0.54, 0.24, 0.018, -0.01, -0.50],  # the line between them
        [0.00, 0.88, 0.25, 0.12, 0.03, 0.00],  # chin
    ]
)
_MARKS = 160
_MAX_BYTES = 8 << 30


def make_faces(
    n_people: int = 20,
    n_images: int = 6,
    size: Shape = (96, 80),
    *,
    light: float = 70.0,
    shift: float = 2.0,
    noise: float = 0.01,
    seed: int = 0,
) -> Faces:
    """Render synthetic faces, each person with a relief and an albedo of their own.

    Parameters
    ----------
    n_people, n_images : int
        Each person's first image is lit from the front and not shifted.
    size : (height, width)
        In pixels.
    light : float
        The others are lit from up to this many degrees off the camera's axis...
    shift : float
        ...and moved by up to this many pixels.
    noise : float
        The deviation of sensor noise, with white at 1.
    seed : int
        A person looks the same for one seed, however many others are made.

    Examples
    --------
    >>> make_faces(3, 4)
    <Faces synthetic: 12 images of 3 people, 96x80>
    """
    shape = (check_count("n_people", n_people), check_count("n_images", n_images))
    height, width = (check_count("size", side, 8, 4096) for side in size)
    if n_people * n_images * height * width > _MAX_BYTES:
        raise ValueError(f"those faces are over the limit of {_MAX_BYTES >> 30} GiB")
    light, shift = check_number("light", light, 0, 90), check_number("shift", shift, 0, 4096)
    check_number("noise", noise, 0, 1)
    images, angles = np.empty((*shape, height, width), np.uint8), np.zeros(shape)
    for person in range(n_people):
        random = np.random.default_rng([check_count("seed", seed, 0), person])
        blobs = _person(random)
        for shot in range(n_images):
            angles[person, shot] = light * np.sqrt(random.random()) * (shot > 0)
            offset = random.uniform(-shift, shift, 2) * (shot > 0)
            lamp = _lamp(np.radians(angles[person, shot]), random.uniform(0, 2 * np.pi))
            image = _render(blobs, (height, width), offset, lamp)
            image += noise * random.standard_normal(image.shape, np.float32)
            images[person, shot] = (255 * image.clip(0, 1)).round()
    labels = np.repeat([f"person{person:03}" for person in range(n_people)], n_images)
    meta = {
        "light": angles.ravel(),
        "subset": np.searchsorted([25, 50], angles.ravel()) + 1,
        "reference": np.tile(np.arange(n_images) == 0, n_people),
    }
    return Faces(images.reshape(-1, height, width), labels, meta=meta, name="synthetic")


def _person(random: np.random.Generator) -> Array:
    """One person's blobs: the usual features moved and resized, and small marks all over."""
    features = _FEATURES.copy()
    features[:, 2:] *= random.lognormal(0, 0.2, features[:, 2:].shape)
    features[:, 0] *= random.lognormal(0, 0.08)
    for part in slice(1, 4), slice(4, 8), slice(8, 9), slice(10, 12):
        features[part, 1] += random.normal(0, 0.035)
    marks = np.column_stack(
        [
            random.uniform(-1, 1, (_MARKS, 2)),
            random.uniform(0.02, 0.09, (_MARKS, 2)),
            random.normal(0, (0.003, 0.08), (_MARKS, 2)),
        ]
    )
    return np.concatenate([features, features * [-1, 1, 1, 1, 1, 1], marks], dtype=np.float32)


def _lamp(angle: float, bearing: float) -> Array:
    aside = np.sin(angle)
    return np.array([aside * np.cos(bearing), aside * np.sin(bearing), np.cos(angle)], np.float32)


def _render(blobs: Array, size: Shape, offset: Array, lamp: Array) -> Array:
    """Lambertian shading. The blobs are separable, so each field is one matrix product."""
    x, y, widths, heights, relief, pigment = blobs.T
    down, down_slope = _profiles(size[0], float(offset[0]), y, heights)
    across, across_slope = _profiles(size[1], float(offset[1]), x, widths)
    dx, dy = (down * relief) @ across_slope.T, (down_slope * relief) @ across.T
    albedo = 0.7 * np.exp((down * pigment) @ across.T)
    shading = (lamp[2] - lamp[0] * dx - lamp[1] * dy) / np.sqrt(1 + dx * dx + dy * dy)
    image: Array = albedo * (0.06 + shading.clip(0))
    return image


def _profiles(pixels: int, offset: float, centres: Array, widths: Array) -> tuple[Array, Array]:
    """Each blob's bell curve along one axis, and its slope."""
    positions = (np.arange(pixels, dtype=np.float32)[:, None] + 0.5 - offset) * (2 / pixels) - 1
    distance = ((positions - centres) / widths).clip(-6, 6)  # Further out is slow subnormals.
    bell = np.exp(-distance * distance / 2)
    return bell, -distance / widths * bell
