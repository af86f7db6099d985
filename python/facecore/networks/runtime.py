"""The one place that imports ONNX Runtime, and the cache of what is built from models' files."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from facecore._util import files
from facecore._util.extras import require

_PURPOSE = "finding faces in photos"
_WITHOUT = "; face crops need no extra with --cropped and --method elastic"


def onnx() -> ModuleType:
    """The library that reads and writes graphs. It is slow to import, so only builders may."""
    return require("onnx", "photos", _PURPOSE, _WITHOUT)


def open_session(graph: bytes) -> Any:
    """An ONNX Runtime session that threads may share.

    It runs on its caller's thread alone: a pool of its own would not survive a fork, and
    photos are spread over the cores instead.
    """
    # Without this, set before the import, it reports to its makers and stores a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = require("onnxruntime", "photos", _PURPOSE, _WITHOUT)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every size of photo.
    options.log_severity_level = 3
    return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def sha256(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def built_once(name: str, source: str, build: Callable[[], bytes]) -> bytes:
    """What ``build`` makes of the file with the hash ``source``, kept for later processes.

    ``name`` ends in a version, which is raised whenever ``build`` changes.
    """
    name = f"{name}-{source[:16]}.graph"
    for folder in files.scratch_folders():
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            digest, contents = file.read(32), file.read()
            if hashlib.sha256(contents).digest() == digest:
                return contents
    onnx()
    contents = build()
    for folder in files.scratch_folders(create=True):
        with contextlib.suppress(OSError):  # With no cache at all, every process builds its own.
            with files.replacing(folder / name) as draft:
                draft.write_bytes(hashlib.sha256(contents).digest() + contents)
            break
    return contents


def changed_file(path: Path) -> ValueError:
    return ValueError(f"{path} no longer holds the network that the faces were enrolled with")
