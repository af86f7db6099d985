"""A stored group of people, to be recognised in photos and video."""

from facecore.gallery.gallery import Gallery
from facecore.gallery.results import (
    Calibration,
    Candidate,
    Enrolment,
    Finding,
    Match,
    PhotoRecord,
    Sighting,
    Upgrade,
)
from facecore.matching.pairs import Verification

__all__ = [
    "Calibration",
    "Candidate",
    "Enrolment",
    "Finding",
    "Gallery",
    "Match",
    "PhotoRecord",
    "Sighting",
    "Upgrade",
    "Verification",
]
