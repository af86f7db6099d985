"""Keeping finished trials on disk, so that an interrupted run does only the rest."""

import contextlib
import inspect
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from facecore import _native, datasets
from facecore._util.files import PathLike
from facecore.evaluation.degradation import Degradation

#: Raise this when scores change, so that trials from before are run again.
_SCORES = 3


def digest(value: object) -> str:
    """A digest of ``value``, including the code of classes and functions made on the spot."""
    try:
        return str(joblib.hash(value))
    except Exception:  # Lambdas and local classes have no name to be pickled by.
        return str(joblib.hash(cloudpickle.dumps(value)))


class Finished:
    """The trials of an earlier run."""

    def __init__(
        self, folder: PathLike | None, setting: tuple[datasets.Faces, Degradation, int]
    ) -> None:
        self._folder = Path(folder) if folder is not None else None
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._setting = (
                _native.__version__,
                _SCORES,
                setting[0].fingerprint(),
                digest(setting[0].colour),
                *setting[1:],
            )

    def path(self, model: Any, *work: object) -> Path | None:
        if self._folder is None:
            return None
        return self._folder / f"{digest((self._setting, model, _code_of(model), work))}.npz"


def _code_of(model: Any) -> list[str]:
    """The source of the modules that define a model's parts, so that editing one is noticed."""
    sources = []
    for part in model, *model.get_params().values():
        with contextlib.suppress(OSError, TypeError):
            sources.append(inspect.getsource(inspect.getmodule(part) or type(part)))
    return sources
