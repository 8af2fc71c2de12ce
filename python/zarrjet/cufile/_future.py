"""The outcome of a file transfer that runs in the background."""

from zarrjet._native import cufile as native
from zarrjet.cufile._pending import Pending, everything, wait_in_slices


class Future:
    """A read or write in flight. It keeps its buffer alive, and dropping it waits for its end."""

    __slots__ = ("__weakref__", "_native", "_unseen_by")

    def __init__(self, transfer: native.Future, written: Pending | None) -> None:
        """`written` is the file's, if this is a write."""
        self._native = transfer
        self._unseen_by = written
        everything.add(self)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the transfer has ended, waiting up to `timeout` seconds for that."""
        return wait_in_slices(self._native.wait, timeout)

    def result(self, timeout: float | None = None) -> int:
        """Waits for the end, and returns the bytes moved or raises the error.

        After `timeout` seconds it raises TimeoutError, and the transfer goes on.
        """
        if not self.wait(timeout):
            raise TimeoutError(f"the transfer did not end within {timeout} seconds")
        self._unseen_by = None
        return self._native.get()

    #: KvikIO's names.
    get = check_bytes_done = result

    def done(self) -> bool:
        """Whether `result` would return or raise without waiting."""
        return self._native.wait(0.0)

    def cancel(self) -> bool:
        """Drops the tasks that have not begun, and returns whether `result` will raise for that.

        It does not wait. A transfer that is queued on a stream cannot be cancelled.
        """
        return self._native.cancel()

    def _leave_failures(self) -> None:
        if (file := self._unseen_by) is not None:
            self._unseen_by = None
            self.wait()
            file.note(self._native.get)

    __del__ = _leave_failures

    def __repr__(self) -> str:
        return f"<zarrjet.cufile.Future {'done' if self.done() else 'running'}>"
