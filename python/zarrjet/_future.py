"""The outcome of a read that runs in the background."""

import math
import threading
from typing import Any

from zarrjet import _native
from zarrjet._destination import Destination


class Future:
    """A read in flight, from `View.read_async`.

    Dropping the future cancels the read, and waits until it no longer touches its destination.
    """

    __slots__ = ("_destination", "_lock", "_request", "_result")

    def __init__(self, request: _native.Request, destination: Destination) -> None:
        self._request = request
        self._destination = destination
        self._lock = threading.Lock()
        self._result: Any = None

    def result(self, timeout: float | None = None) -> Any:
        """Waits for the read, and returns its array or raises its error.

        After `timeout` seconds it raises TimeoutError, and the read goes on.
        """
        if not self._request.wait(math.inf if timeout is None else timeout):
            raise TimeoutError(f"the read did not end within {timeout} seconds")
        self._request.check()
        with self._lock:
            if self._result is None:
                self._result = self._destination.result()
            return self._result

    def done(self) -> bool:
        """Whether `result` would return or raise without waiting for the read."""
        return self._request.wait(0.0)

    def cancel(self) -> bool:
        """Asks the read to stop, and returns whether `result` will raise CancelledError.

        It does not wait: the destination may be written until `done()` is true.
        """
        return self._request.cancel()

    def __repr__(self) -> str:
        return f"<zarrjet.Future {'done' if self.done() else 'running'}>"
