"""A stored group of people, to be recognised in photos."""

from facecore.gallery.gallery import Gallery
from facecore.gallery.results import Calibration, Candidate, Enrolment, Match, Verification

__all__ = ["Calibration", "Candidate", "Enrolment", "Gallery", "Match", "Verification"]
