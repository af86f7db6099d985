"""Waiting for a file's locks, in a process that may fork or get a signal at any moment.

The main thread hands its work to a helper: a signal handler may then use the file without waiting
for the very thread that it interrupted, and Ctrl-C is heard while another process holds the lock.
"""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

#: How long another's lock is waited for in all, and at one try, in seconds.
_WAIT, ONE_TRY = 120, 0.02


class _Gate:
    """Waits until no connection is open, as a fork must: a child would inherit their locks."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed, self._users, self._shut = threading.Condition(), 0, 0

    @contextlib.contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._shut)
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def shut(self) -> None:
        with self._changed:
            self._shut += 1
            self._changed.wait_for(lambda: not self._users)

    def open(self) -> None:
        with self._changed:
            self._shut -= 1
            self._changed.notify_all()


_GATE = _Gate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_GATE.shut, after_in_parent=_GATE.open, after_in_child=_GATE.reset)


def when_free(attempt: Callable[[threading.Event], T]) -> T:
    """Try until no lock is in the way. The event is set once nobody waits for the result."""
    cancelled = threading.Event()

    def once() -> T:
        with _GATE.passing():
            return attempt(cancelled)

    try:
        return _off_the_main_thread(lambda: until_free(once, cancelled))
    finally:
        cancelled.set()


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def until_free(attempt: Callable[[], T], cancelled: threading.Event) -> T:
    deadline = time.monotonic() + _WAIT
    while not cancelled.is_set():
        try:
            return attempt()
        except sqlite3.Error as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(ONE_TRY / 10)
    raise InterruptedError


def _off_the_main_thread(function: Callable[[], T]) -> T:
    main = threading.main_thread()
    # Once the main thread has finished, as in an atexit handler, no other can be started.
    if threading.current_thread() is not main or not main.is_alive():
        return function()
    results: list[T] = []
    errors: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)
        done.set()

    threading.Thread(target=run).start()
    while not done.wait(5 * ONE_TRY):  # A signal that reached another thread would not end a wait.
        pass
    if errors:
        raise errors.pop()
    return results[0]
