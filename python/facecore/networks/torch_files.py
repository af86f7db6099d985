"""The tensors in a file of PyTorch's first format, read without PyTorch or running code."""

import io
import math
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

from facecore._util.arrays import Array

#: All that a pickle may name. A tensor comes out as its storage, its offset and its shape.
_KNOWN = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch", "FloatStorage"): "<f4",
    ("torch", "LongStorage"): "<i8",
    ("torch._utils", "_rebuild_tensor_v2"): lambda *place: place[:3],
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _KNOWN:
            raise pickle.UnpicklingError(f"a file of tensors has no need of {module}.{name}")
        return _KNOWN[module, name]

    def persistent_load(self, storage: Any) -> Any:
        return storage[1:3]  # Its type and its key.


def read_tensors(contents: bytes) -> dict[str, Array]:
    """The file is five pickles, and then each storage as its length and its values."""
    file = io.BytesIO(contents)
    *_, tensors, keys = (_Unpickler(file).load() for _ in range(5))
    types, storages = {key: np.dtype(kind) for (kind, key), _, _ in tensors.values()}, {}
    for key in keys:
        count = int.from_bytes(file.read(8), "little")
        storages[key] = np.frombuffer(file.read(count * types[key].itemsize), types[key])
    return {
        name: storages[key][offset : offset + math.prod(shape)].reshape(shape)
        for name, ((_, key), offset, shape) in tensors.items()
    }
