"""The scikit-learn estimators that recipes are made of."""

from facecore.estimators.base import Recognizer
from facecore.estimators.dictionary import KSVD, LabelConsistentKSVD
from facecore.estimators.extractors import (
    OLGBP,
    BlockStatistics,
    CircularGabor,
    Gabor,
    Illumination,
    Pixels,
    Standardize,
)
from facecore.estimators.gradients import CSGMP, OGBP, OGPF, AdaptiveRecognizer, Gradientface
from facecore.estimators.histograms import HOG, LBPHistograms, LGBPHistograms, LPQHistograms
from facecore.estimators.matchers import (
    ElasticMatcher,
    HybridMatcher,
    NetworkMatcher,
    ResNetMatcher,
)
from facecore.estimators.matrix import MatrixProjection
from facecore.estimators.neighbors import AngleNeighbor, MatrixNeighbor, NearestNeighbor
from facecore.estimators.representation import CRC, SRC
from facecore.estimators.subspaces import ChannelWeights, Fisher, RandomProjection, WeightedPCA

__all__ = [
    "CRC",
    "CSGMP",
    "HOG",
    "KSVD",
    "OGBP",
    "OGPF",
    "OLGBP",
    "SRC",
    "AdaptiveRecognizer",
    "AngleNeighbor",
    "BlockStatistics",
    "ChannelWeights",
    "CircularGabor",
    "ElasticMatcher",
    "Fisher",
    "Gabor",
    "Gradientface",
    "HybridMatcher",
    "Illumination",
    "LBPHistograms",
    "LGBPHistograms",
    "LPQHistograms",
    "LabelConsistentKSVD",
    "MatrixNeighbor",
    "MatrixProjection",
    "NearestNeighbor",
    "NetworkMatcher",
    "Pixels",
    "RandomProjection",
    "Recognizer",
    "ResNetMatcher",
    "Standardize",
    "WeightedPCA",
]
