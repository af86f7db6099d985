"""Figures, with the ``plot`` extra: the public name of ``facecore.reports.plots``."""

from facecore.reports.plots import *  # noqa: F403
