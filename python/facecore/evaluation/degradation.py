"""Seeded damage to images: noise, occlusion and misalignment."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from facecore._util.arrays import Array
from facecore._util.checks import check_number
from facecore.images.stacks import resize, white_level

_LIMITS = {"noise": 10, "probe_noise": 10, "occlusion": 1, "shift": 4096, "turn": 180, "zoom": 0.9}


@dataclass(frozen=True)
class Degradation:
    """What to do to images before a method sees them.

    Attributes
    ----------
    noise : float
        The variance of Gaussian noise on every image, with white at 1; the result is clipped.
    probe_noise : float
        The same, on probes only, as are all that follow.
    occlusion : float
        The share of the area under a square of random texture.
    shift, turn, zoom : float
        The most that a probe is moved each way (pixels), turned (degrees) and scaled (a share).
    """

    noise: float = 0.0
    probe_noise: float = 0.0
    occlusion: float = 0.0
    shift: float = 0.0
    turn: float = 0.0
    zoom: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(name, value, 0, _LIMITS[name])

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in vars(self).items() if value)

    def apply(self, images: Array, seed: int) -> tuple[Array, Array]:
        """Every image as it trains, and as it is as a probe; one array if they are the same."""
        if not any(vars(self).values()):
            return images, images
        if images.ndim == 4:  # The same damage to each colour.
            planes = zip(
                *(self.apply(plane, seed) for plane in np.moveaxis(images, 3, 0)), strict=True
            )
            training, probes = (np.stack(each, axis=3) for each in planes)
            return training, probes
        # One stream for each kind of damage, so that adding one leaves the others as they were.
        noise, probe_noise, cover, move = np.random.default_rng([seed, 1]).spawn(4)
        clean = np.multiply(images, 1 / white_level(images), dtype=np.float32)
        training = probes = _noisy(clean, self.noise, noise)
        if self.shift or self.turn or self.zoom:
            probes = np.stack([self._moved(image, move) for image in probes])
        if self.occlusion:
            probes = np.stack([self._covered(image, cover) for image in probes])
        return training, _noisy(probes, self.probe_noise, probe_noise)

    def _moved(self, image: Array, random: np.random.Generator) -> Array:
        angle = np.radians(random.uniform(-self.turn, self.turn))
        matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix /= 1 + random.uniform(-self.zoom, self.zoom)
        centre = (np.array(image.shape) - 1) / 2
        offset = centre - matrix @ (centre + random.uniform(-self.shift, self.shift, 2))
        return ndimage.affine_transform(image, matrix, offset, order=1, mode="reflect")

    def _covered(self, image: Array, random: np.random.Generator) -> Array:
        area = self.occlusion * image.size
        # A square if it fits, else as wide as the image and as long as the area needs.
        short = max(min(round(area**0.5), *image.shape), 1)
        long = max(min(round(area / short), max(image.shape)), 1)
        size = (long, short) if image.shape[0] >= image.shape[1] else (short, long)
        top, left = random.integers(np.subtract(image.shape, size) + 1)
        # Equal detail in every octave, as in a photograph.
        octaves = [resize(random.standard_normal((n, n)), size) for n in (4, 8, 16, 32, 64)]
        covered = image.copy()
        covered[top : top + size[0], left : left + size[1]] = np.clip(0.5 + sum(octaves) / 8, 0, 1)
        return covered


def _noisy(images: Array, variance: float, random: np.random.Generator) -> Array:
    if not variance:
        return images
    noisy = np.asarray(random.standard_normal(images.shape, np.float32))
    noisy *= variance**0.5
    noisy += images
    noisy.clip(0, 1, out=noisy)
    return noisy
