"""Where joblib's tasks run: here, or on a Dask cluster."""

import contextlib
from collections.abc import Iterator

import joblib

from facecore._util.extras import require


@contextlib.contextmanager
def backend(jobs: int, scheduler: str | None) -> Iterator[None]:
    """Loky and Dask both tell each worker its share of the cores, which the kernels obey."""
    if scheduler is None:
        with joblib.parallel_config(n_jobs=jobs):
            yield
        return
    distributed = require("distributed", "dask", "running on a cluster")
    with distributed.Client(scheduler, timeout=10), joblib.parallel_config("dask", n_jobs=-1):
        yield
