"""Threads for calls that may block for ever, which must hold up neither Ctrl-C nor exit."""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")


class Workers:
    """Unlike those of `concurrent.futures`, they are daemons, and a forked child gets its own."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._spare <= 0 and self._threads < self._most:
                threading.Thread(target=self._run, name="zarrjet", daemon=True).start()
                self._threads += 1
                self._spare += 1
            self._spare -= 1
            self._tasks.put((future, work))
        return future

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._threads = 0
        # Threads less unfinished tasks.
        self._spare = 0

    def _run(self) -> None:
        while True:
            self._finish(*self._tasks.get())
            with self._lock:
                self._spare += 1

    @staticmethod
    def _finish(future: Future[Any], work: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
                del future  # the traceback holds this frame


# For calls into the library. They wait for stores, so no store's own work may queue behind them.
callers = Workers(256)


def interruptible(work: Callable[[], T]) -> T:
    """Runs `work`, which changes nothing. After Ctrl-C it goes on, and its outcome is dropped."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    try:
        future = callers.submit(work)
    except RuntimeError:  # an exiting interpreter starts no thread
        return work()
    try:
        # A signal that comes just before a wait, or to another thread, does not end that wait.
        while not wait([future], timeout=0.1).done:
            pass
        return future.result()
    finally:
        del future  # the traceback holds this frame
