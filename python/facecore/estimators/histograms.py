"""The field's usual baselines: histograms of local codes."""

import numpy as np

from facecore._util.arrays import Array
from facecore._util.checks import check_count
from facecore.estimators.base import in_chunks
from facecore.estimators.extractors import Extractor
from facecore.features import histograms
from facecore.features.extractors import extract_gabor


class LBPHistograms(Extractor):
    """Histograms of the 59 uniform local binary patterns (Ahonen, Hadid and Pietikäinen 2006).

    Parameters
    ----------
    radius : float
        Of the circle of eight points, in pixels.
    grid : int
        How many blocks there are each way.
    """

    def __init__(self, radius: float = 2.0, grid: int = 8) -> None:
        self.radius = radius
        self.grid = grid

    def _extract(self, images: Array) -> Array:
        codes = histograms.extract_lbp(images, self.radius)
        return histograms.block_histograms(codes, (self.grid, self.grid), histograms.UNIFORM)


class LGBPHistograms(Extractor):
    """Histograms of the patterns of 40 Gabor magnitudes (Zhang, Shan, Gao, Chen and Zhang 2005).

    Parameters
    ----------
    step : int
        Pixels between the samples of each magnitude.
    grid : int
        How many blocks there are each way.
    bins : int
        How many equal ranges the 256 codes fall in.
    """

    def __init__(self, step: int = 2, grid: int = 8, bins: int = 16) -> None:
        self.step = step
        self.grid = grid
        self.bins = bins

    def _extract(self, images: Array) -> Array:
        table = np.arange(256) * check_count("bins", self.bins, 2, 256) // 256

        def extract(few: Array) -> Array:
            maps = extract_gabor(few, self.step)
            codes = histograms.extract_lbp(maps.reshape(-1, *maps.shape[-2:], 1)).reshape(
                maps.shape
            )
            return histograms.block_histograms(codes, (self.grid, self.grid), table)

        return in_chunks(extract, images, 40 * images[0].size)


class LPQHistograms(Extractor):
    """Histograms of the 256 codes of :func:`facecore.extract_lpq`.

    Parameters
    ----------
    window : int
        The window's side in pixels, an odd number.
    grid : int
        How many blocks there are each way.
    """

    def __init__(self, window: int = 7, grid: int = 8) -> None:
        self.window = window
        self.grid = grid

    def _extract(self, images: Array) -> Array:
        codes = histograms.extract_lpq(images, self.window)
        return histograms.block_histograms(codes, (self.grid, self.grid))


class HOG(Extractor):
    """The blocks of :func:`facecore.extract_hog`.

    Parameters
    ----------
    cell : int
        A cell's side in pixels.
    orientations : int
        Bins in half a turn.
    """

    def __init__(self, cell: int = 8, orientations: int = 9) -> None:
        self.cell = cell
        self.orientations = orientations

    def _extract(self, images: Array) -> Array:
        return in_chunks(
            lambda few: histograms.extract_hog(few, self.cell, self.orientations), images
        )
