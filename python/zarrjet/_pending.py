"""The writes of a context that run in the background."""

import collections
import functools
import math
import os
import sys
import threading
import weakref

from zarrjet import _native
from zarrjet._future import Future
from zarrjet._source import Source
from zarrjet.errors import Error


class PendingWrites:
    """Keeps the memory of each write until it has ended, whatever becomes of its future.

    Memory is released when the next write starts, a result is taken, or the context is flushed.
    """

    def __init__(self, context: _native.Context) -> None:
        self._context = context
        self._started: collections.deque[tuple[_native.Request, Source]] = collections.deque()
        self._releasing = threading.Lock()
        # The process that has started writes, whose errors may not have been seen.
        self._writer: int | None = None

    def start(self, view: _native.View, source: Source, *, wait: bool) -> Future:
        self._release_ended()
        if self._writer != os.getpid():
            self._writer = os.getpid()
            _finish_at_exit(self)
        request = self._context.write_async(view, source.spread(view.shape))
        self._started.append((request, source))
        if wait:
            request.wait(math.inf)
        return Future(request, self._release_ended)

    def wait(self) -> None:
        """Unlike the library's own waits, it answers Ctrl-C."""
        for request, _ in self._started.copy():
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
        if not self._releasing.acquire(blocking=False):
            return
        try:
            while self._started and self._started[0][0].wait(0.0):
                self._started.popleft()
        finally:
            self._releasing.release()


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
