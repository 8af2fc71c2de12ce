"""The writes of a context that run in the background."""

from __future__ import annotations

import functools
import math
import os
import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from zarrjet import _native
from zarrjet._future import Future
from zarrjet.errors import Error

if TYPE_CHECKING:
    from zarrjet._source import Source


class PendingWrites:
    """Keeps the memory of each write until it has ended, whatever becomes of its future.

    Memory is released when the next write starts, a result is taken, or the context is flushed.
    """

    def __init__(self, context: _native.Context) -> None:
        self._context = context
        # With the location of its array, and its memory.
        self._started: dict[_native.Request, tuple[bytes, Source]] = {}
        # The process that has started writes, whose errors may not have been seen.
        self._writer: int | None = None

    def start(self, location: bytes, view: _native.View, source: Source, *, wait: bool) -> Future:
        self._release_ended()
        if self._writer != os.getpid():
            self._writer = os.getpid()
            _finish_at_exit(self)
        request = self._context.write_async(view, source.spread(view.shape))
        self._started[request] = location, source
        if wait:
            request.wait(math.inf)
        return Future(request, self._release_ended)

    def wait(self) -> None:
        """Unlike the library's own waits, it answers Ctrl-C."""
        for request in self._started.copy():
            request.wait(math.inf)
        self._release_ended()

    def close(self) -> None:
        self._writer = None
        try:
            self._context.close()
        finally:
            self._release_ended()

    def finish(self) -> None:
        """Closes a context that has written, where there is no caller to raise an error to."""
        if self._writer is None or self._writer != os.getpid():
            return
        try:
            self.close()
        except Error as error:
            print(f"zarrjet: a background write failed: {error}", file=sys.stderr)

    __del__ = finish

    def _release_ended(self) -> None:
        for request in self._started.copy():
            if request.wait(0.0):
                self._started.pop(request, None)


_writers: weakref.WeakSet[PendingWrites] = weakref.WeakSet()


def _finish_at_exit(writes: PendingWrites) -> None:
    _writers.add(writes)
    _hook_into_multiprocessing(os.getpid())


@functools.cache
def _hook_into_multiprocessing(process: int) -> None:
    """Its workers exit without running what `atexit` holds."""
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util.Finalize(None, finish_all, exitpriority=0)


def finish_all() -> None:
    """Finishes this process's writes, and prints the failures that nobody has seen."""
    for writes in list(_writers):
        writes.finish()


def wait_for_all() -> None:
    """Waits for this process's writes, and leaves their outcomes."""
    for writes in list(_writers):
        if writes._writer == os.getpid():
            writes.wait()


def wait_below(find_location: Callable[[], bytes]) -> None:
    """Waits for this process's writes into a node that is about to be erased, if it is there."""
    started = [entry for writes in list(_writers) for entry in writes._started.copy().items()]
    if not started:
        return
    try:
        node = os.path.realpath(find_location()) + b"/"
    except Error:
        return
    for request, (location, _) in started:
        if (os.path.realpath(location) + b"/").startswith(node):
            request.wait(math.inf)
