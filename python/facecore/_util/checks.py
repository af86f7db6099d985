"""Checks of arguments, with errors that name them."""

from collections.abc import Collection
from numbers import Integral

import numpy as np


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return ``value`` if it is a whole number from ``low`` to ``high``."""
    if isinstance(value, Integral) and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_number(name: str, value: object, low: float = 0.0, high: float = 1e30) -> float:
    """Return ``value`` if it is a number from ``low`` to ``high``."""
    if isinstance(value, int | float | np.integer | np.floating) and low <= value <= high:
        return float(value)
    raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
