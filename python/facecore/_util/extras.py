"""Importing what an optional extra provides."""

import importlib
from types import ModuleType


def require(module: str, extra: str, purpose: str, alternative: str = "") -> ModuleType:
    """Import ``module``, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the `{extra}` extra: "
            f'run `pip install ".[{extra}]"` in the facecore checkout{alternative}'
        ) from error
