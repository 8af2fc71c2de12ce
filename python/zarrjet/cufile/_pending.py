"""Waiting for transfers in a way that Ctrl-C can interrupt."""

import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Protocol

_SLICE_SECONDS = 0.05


def wait_in_slices(wait: Callable[[float], bool], timeout: float | None) -> bool:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while not wait(min(_SLICE_SECONDS, max(0.0, deadline - time.monotonic()))):
        if not time.monotonic() < deadline:
            return False
    return True


class InFlight(Protocol):
    def wait(self) -> object: ...


class Pending:
    """Futures and batches that still exist. Dropping one has waited for it already."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.RLock()
        self._items: weakref.WeakSet[InFlight] = weakref.WeakSet()

    def add(self, item: InFlight) -> None:
        with self._lock:
            self._items.add(item)

    def wait(self) -> None:
        with self._lock:
            items = list(self._items)
        for item in items:
            item.wait()


everything = Pending()
os.register_at_fork(after_in_child=everything.clear)
