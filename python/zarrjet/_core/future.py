"""The outcome of a read or write that runs in the background."""

import math
import threading
from collections.abc import Callable
from typing import Any

from zarrjet import _native


class Future:
    """A read or write in flight, from `View.read_async` or `Array.write_async`.

    Dropping the future of a read cancels it, and waits until it no longer touches its destination.
    A write goes on without its future.
    """

    __slots__ = ("_finish", "_lock", "_request", "_result")

    def __init__(self, request: _native.Request, finish: Callable[[], Any]) -> None:
        """`finish` gives the result of a request that has succeeded."""
        self._request = request
        self._finish = finish
        self._lock = threading.Lock()
        self._result: Any = None

    def result(self, timeout: float | None = None) -> Any:
        """Waits for the end, and returns a read's array, or None for a write, or raises the error.

        After `timeout` seconds it raises TimeoutError, and the work goes on.
        """
        if not self._request.wait(math.inf if timeout is None else timeout):
            raise TimeoutError(f"the request did not end within {timeout} seconds")
        self._request.check()
        with self._lock:
            if self._result is None:
                self._result = self._finish()
            return self._result

    def done(self) -> bool:
        """Whether `result` would return or raise without waiting."""
        return self._request.wait(0.0)

    def cancel(self) -> bool:
        """Asks the work to stop, and returns whether `result` will raise CancelledError.

        It does not wait: the caller's memory may be in use until `done()` is true. A cancelled
        write leaves each chunk wholly old or wholly new.
        """
        return self._request.cancel()

    def __repr__(self) -> str:
        return f"<zarrjet.Future {'done' if self.done() else 'running'}>"
