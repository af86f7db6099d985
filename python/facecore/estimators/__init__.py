"""The scikit-learn estimators that recipes are made of."""

from facecore.estimators.base import Recognizer
from facecore.estimators.dictionary import KSVD, LabelConsistentKSVD
from facecore.estimators.extractors import (
    OLGBP,
    BlockStatistics,
    CircularGabor,
    Gabor,
    Gradientface,
    Pixels,
    Standardize,
)
from facecore.estimators.matchers import ElasticMatcher, HybridMatcher, ResNetMatcher
from facecore.estimators.matrix import MatrixProjection
from facecore.estimators.neighbors import AngleNeighbor, MatrixNeighbor, NearestNeighbor
from facecore.estimators.representation import CRC, SRC
from facecore.estimators.subspaces import ChannelWeights, Fisher, RandomProjection, WeightedPCA

__all__ = [
    "CRC",
    "KSVD",
    "OLGBP",
    "SRC",
    "AngleNeighbor",
    "BlockStatistics",
    "ChannelWeights",
    "CircularGabor",
    "ElasticMatcher",
    "Fisher",
    "Gabor",
    "Gradientface",
    "HybridMatcher",
    "LabelConsistentKSVD",
    "MatrixNeighbor",
    "MatrixProjection",
    "NearestNeighbor",
    "Pixels",
    "RandomProjection",
    "Recognizer",
    "ResNetMatcher",
    "Standardize",
    "WeightedPCA",
]
