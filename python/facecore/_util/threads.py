"""One number of threads for the kernels and for every library that we call."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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


def on_a_new_thread(function: Callable[[], R]) -> R:
    """Call a function that needs much memory for a moment.

    glibc keeps what a thread has freed for that thread alone. One that ends passes it on.
    """

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    # Not a pool, which refuses work once the main thread has ended.
    future = Future[R]()
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    return future.result()
