"""Transfers in flight: waits that Ctrl-C can interrupt, and failed writes that nobody has seen."""

import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Protocol

from zarrjet._native import cufile as native
from zarrjet.errors import CancelledError, Error

_SLICE_SECONDS = 0.05


def wait_in_slices(wait: Callable[[float], bool], timeout: float | None) -> bool:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while not wait(min(_SLICE_SECONDS, max(0.0, deadline - time.monotonic()))):
        if not time.monotonic() < deadline:
            return False
    return True


class InFlight(Protocol):
    def wait(self) -> object: ...

    def _leave_failures(self) -> None:
        """Waits, and gives each write whose outcome nobody has seen to its file's `note`."""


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

    def note(self, outcome: Callable[[], object]) -> None:
        """Keeps the error, if any, that `outcome` raises for one of this file's writes."""
        try:
            outcome()
        except CancelledError:
            pass
        except Error as error:
            _failures.setdefault(self, []).append(error.with_traceback(None))

    def finish(self) -> list[Error]:
        """Waits for all, and takes the failures of this file's writes that nobody has seen."""
        with self._lock:
            items = list(self._items)
        for item in items:
            item.wait()
            item._leave_failures()
        return _failures.pop(self, [])


everything = Pending()
_failures: dict[Pending, list[Error]] = {}
os.register_at_fork(after_in_child=everything.clear)
os.register_at_fork(after_in_child=_failures.clear)


def finish_everything() -> None:
    """At exit, where there is no caller to raise an error to."""
    everything.finish()
    while _failures:
        native.report_lost_write(os.fsencode(str(_failures.popitem()[1][0])))
