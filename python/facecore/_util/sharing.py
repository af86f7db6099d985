"""Things that threads share, made so that a forked child does not wait on its parent's."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    """Holds a lock or the like, and makes a new one in a forked child."""

    def __init__(self, make: Callable[[], T]) -> None:
        self.value = make()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "value", make()))


_MAKING = PerProcess(threading.RLock)


def made_once(make: Callable[..., T]) -> Callable[..., T]:
    """``functools.cache``, where threads that ask together do not each make their own."""
    cached = functools.cache(make)

    @functools.wraps(make)
    def get(*arguments: object) -> T:
        with _MAKING.value:
            return cached(*arguments)

    return get
