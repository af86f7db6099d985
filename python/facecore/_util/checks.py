"""Checks of arguments, with errors that name them."""

import os
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return ``value`` if it is a whole number from ``low`` to ``high``."""
    if isinstance(value, Integral) and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_number(name: str, value: object, low: float = 0.0, high: float = 1e30) -> float:
    """Return ``value`` if it is a number from ``low`` to ``high``."""
    if isinstance(value, Real) and low <= float(value) <= high:
        return float(value)
    raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if not any(
        value is choice or (isinstance(value, str) and value == choice) for choice in choices
    ):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_path(name: str, value: object) -> Path:
    """Return ``value`` as a path, with ``~`` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{name} must be a path, not a {type(value).__name__}")
    return Path(value).expanduser()


def check_shape(name: str, value: object) -> tuple[int, int]:
    """Return ``value`` if it is two whole numbers of at least 1."""
    if not isinstance(value, Collection) or len(value) != 2:
        raise ValueError(f"{name} must be two whole numbers, height first, not {value!r}")
    height, width = (check_count(name, side) for side in value)
    return height, width
