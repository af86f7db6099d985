"""A stored group of people, to be recognised in photos and video."""

from facecore.gallery.gallery import Gallery
from facecore.gallery.results import (
    Attendance,
    Calibration,
    Candidate,
    Enrolment,
    Event,
    Finding,
    Match,
    PhotoRecord,
    Presence,
    Sighting,
    Upgrade,
)
from facecore.matching.pairs import Verification

__all__ = [
    "Attendance",
    "Calibration",
    "Candidate",
    "Enrolment",
    "Event",
    "Finding",
    "Gallery",
    "Match",
    "PhotoRecord",
    "Presence",
    "Sighting",
    "Upgrade",
    "Verification",
]
