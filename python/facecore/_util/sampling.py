"""A bounded sample of a sequence of any length."""

from typing import Generic, TypeVar

T = TypeVar("T")


class EvenSample(Generic[T]):
    """Evenly spaced items, from the first on: whenever it is full, every second one goes."""

    def __init__(self, most: int) -> None:
        self.items: list[T] = []
        self.count, self._most, self._stride = 0, most, 1

    def add(self, item: T) -> None:
        if self.count % self._stride == 0:
            self.items.append(item)
        self.count += 1
        if len(self.items) > self._most:
            self.items, self._stride = self.items[::2], 2 * self._stride
