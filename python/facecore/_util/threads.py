"""One number of threads for the kernels and for every library that we call."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from facecore import _native

T = TypeVar("T")
R = TypeVar("R")


def get_num_threads() -> int:
    """The number of threads in use: ``OMP_NUM_THREADS`` at first, else the usable cores."""
    return _native.get_num_threads()


def set_num_threads(count: int) -> None:
    """Set the number of threads for the kernels, BLAS and the decoders.

    Parameters
    ----------
    count : int
        Threads, from 1 to 1,024, for the whole process and for the processes that it starts.
    """
    import threadpoolctl

    _native.set_num_threads(count)
    os.environ["OMP_NUM_THREADS"] = str(count)  # For the libraries that are not loaded yet.
    threadpoolctl.threadpool_limits(count)


def map_in_order(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """``map`` on every thread, with only a few results held ahead of the reader."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = get_num_threads()
    if threads == 1 or (isinstance(items, list) and len(items) < 2):
        yield from map(function, items)
        return
    pool, ahead = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
        pool.shutdown(cancel_futures=True)
