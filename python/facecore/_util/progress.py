"""Progress bars."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], label: str, show: bool, total: int | None = None) -> Iterable[T]:
    """Yield ``items``, under a bar on standard error if ``show`` is true."""
    if not show:
        return items
    from rich import console, markup, progress

    screen = console.Console(file=sys.stderr)
    return progress.track(
        items, markup.escape(label), total, console=screen, transient=screen.is_terminal
    )
