"""Thousands of unnamed photos, grouped by person."""

from facecore.library.library import Library
from facecore.library.results import FaceRecord, Group, Scan, Sidecars

__all__ = ["FaceRecord", "Group", "Library", "Scan", "Sidecars"]
