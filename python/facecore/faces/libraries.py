"""The one place that imports OpenCV and ONNX Runtime, and sets them up."""

import functools
import os
from types import ModuleType
from typing import Any

from facecore._util.extras import require
from facecore._util.threads import get_num_threads

_PURPOSE = "finding faces in photos"
_WITHOUT = "; face crops need no extra with --cropped and --method elastic"


@functools.cache
def opencv() -> ModuleType:
    cv2 = require("cv2", "photos", _PURPOSE, _WITHOUT)
    cv2.setNumThreads(min(cv2.getNumThreads(), get_num_threads()))
    return cv2


def onnx() -> ModuleType:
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
