"""The writes of a context that run in the background."""

import functools
import math
import os
import sys
import threading
import weakref

from zarrjet import _native
from zarrjet._core.future import Future
from zarrjet._interop.source import Source

# How many earlier writes a new one may look at: some for itself, and one for so many elements.
_LOOKS_PER_WRITE = 8
_ELEMENTS_PER_LOOK = 16384


class PendingWrites:
    """Keeps the memory of each write until it has ended, whatever becomes of its future.

    Memory is released when a later write starts, its result is taken, or the context is flushed.
    """

    def __init__(self, context: _native.Context) -> None:
        self._context = context
        self._started: dict[_native.Request, Source] = {}
        self._looks = 0
        # The process that has started writes, whose errors may not have been seen.
        self._writer: int | None = None

    def start(self, view: _native.View, source: Source, *, wait: bool) -> Future:
        self._looks += _LOOKS_PER_WRITE + math.prod(source.shape) // _ELEMENTS_PER_LOOK
        if self._looks >= len(self._started):
            self._release_ended()
        if self._writer != os.getpid():
            self._writer = os.getpid()
            _writers.add(self)
            _hook_into_worker(os.getpid())
        request = self._context.write_async(view, source.spread(view.shape))
        self._started[request] = source
        if wait:
            request.wait(math.inf)
        return Future(request, functools.partial(self._release, request))

    def wait(self) -> None:
        """Unlike the context's own waits, it answers Ctrl-C."""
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
        self._writer = None
        self._context.finish()
        self._release_ended()

    __del__ = finish

    def _release(self, request: _native.Request) -> None:
        self._started.pop(request, None)

    def _release_ended(self) -> None:
        self._looks = 0
        for request in self._started.copy():
            if request.wait(0.0):
                self._release(request)


_writers: weakref.WeakSet[PendingWrites] = weakref.WeakSet()


def finish_all() -> None:
    """Finishes this process's writes, and prints the failures that nobody has seen."""
    for writes in list(_writers):
        writes.finish()


@functools.cache
def _hook_into_worker(process: int) -> None:
    """The workers of multiprocessing exit without `atexit`, and a pool ends them by SIGTERM."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return
    from multiprocessing.util import Finalize

    _native.finish_writes_on_sigterm()
    Finalize(None, _end_worker, exitpriority=-sys.maxsize)


def _end_worker() -> None:
    # Before Python 3.13, a worker's threads are waited for only after this.
    threading._shutdown()  # type: ignore[attr-defined]
    finish_all()
    if _native.report_lost_writes():
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(1)
