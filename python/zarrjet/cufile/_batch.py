"""Many reads and writes that are submitted at once."""

import functools
from typing import Any, Literal, NamedTuple, Self

from zarrjet._interop.arguments import whole_number
from zarrjet._native import cufile as native
from zarrjet.cufile._file import Described, File, describe
from zarrjet.cufile._pending import everything, wait_in_slices
from zarrjet.errors import ArgumentError, CancelledError, Error


class Status(NamedTuple):
    """Where an operation of a batch stands. `nbytes` is what a complete one moved."""

    state: Literal["pending", "complete", "cancelled", "failed"]
    nbytes: int = 0
    error: Error | None = None


class Batch:
    """Any number of reads and writes, of any files, which end in any order.

    A batch is submitted once. It keeps its buffers alive, and dropping it or leaving its `with`
    block waits for its end.
    """

    def __init__(self) -> None:
        self._operations: list[tuple[File, Described]] = []
        self._owners: list[object] = []
        self._native: native.Batch | None = None
        # The writes whose outcomes nobody has seen.
        self._unseen: set[int] = set()

    def read(
        self,
        file: File,
        buf: Any,
        size: int | None = None,
        file_offset: int = 0,
        dev_offset: int = 0,
    ) -> int:
        """Adds a read, and returns its position in the batch."""
        return self._add(file, *describe(False, buf, size, file_offset, dev_offset=dev_offset))

    def write(
        self,
        file: File,
        buf: Any,
        size: int | None = None,
        file_offset: int = 0,
        dev_offset: int = 0,
    ) -> int:
        """Adds a write, and returns its position in the batch."""
        return self._add(file, *describe(True, buf, size, file_offset, dev_offset=dev_offset))

    def submit(self) -> Self:
        """Starts every operation, and returns the batch."""
        self._require_unsubmitted()
        operations = [(file._open(), operation) for file, operation in self._operations]
        self._native = native.submit(operations, tuple(self._owners))
        self._unseen = {index for index, (_, (writes, *_)) in enumerate(operations) if writes}
        for pending in {everything, *(file._pending for file, _ in self._operations)}:
            pending.add(self)
        return self

    def wait(self, *, count: int | None = None, timeout: float | None = None) -> int:
        """Waits until `count` operations, or all, have ended, and returns how many have."""
        batch = self._submitted()
        wanted = len(self) if count is None else min(whole_number("count", count), len(self))
        wait_in_slices(lambda seconds: batch.wait(wanted, seconds) >= wanted, timeout)
        return batch.wait(0, 0.0)

    def status(self) -> list[Status]:
        """Where each operation stands, without waiting."""
        return [self._status(index) for index in range(len(self))]

    def result(self, timeout: float | None = None) -> list[int]:
        """Waits for all, and returns the bytes that each moved or raises the first error."""
        if self.wait(timeout=timeout) < len(self):
            raise TimeoutError(f"the batch did not end within {timeout} seconds")
        self._unseen.clear()
        return [self._submitted().result(index) or 0 for index in range(len(self))]

    def done(self) -> bool:
        """Whether every operation has ended."""
        return self.wait(count=0) == len(self)

    def cancel(self) -> None:
        """Does not wait. An operation that ends as cancelled may have moved any of its bytes."""
        self._submitted().cancel()

    def __len__(self) -> int:
        return len(self._operations)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """A batch that was not submitted yet is now, and raises its first error."""
        if kind is None and self._native is None:
            self.submit().result()
        elif self._native is not None:
            if kind is not None:
                self.cancel()
            self.wait()

    def _leave_failures(self) -> None:
        while self._unseen:
            batch, index = self._submitted(), self._unseen.pop()
            self.wait()
            self._operations[index][0]._pending.note(functools.partial(batch.result, index))

    __del__ = _leave_failures

    def _add(self, file: File, operation: Described, owner: object) -> int:
        self._require_unsubmitted()
        if not isinstance(file, File):
            raise ArgumentError(f"file must be a zarrjet.cufile.File, not {file!r}")
        self._operations.append((file, operation))
        self._owners.append(owner)
        return len(self) - 1

    def _status(self, index: int) -> Status:
        batch = self._submitted()
        try:
            moved = batch.result(index)
        except Error as error:
            self._unseen.discard(index)
            state: Any = "cancelled" if isinstance(error, CancelledError) else "failed"
            return Status(state, error=error.with_traceback(None))
        return Status("pending") if moved is None else Status("complete", moved)

    def _require_unsubmitted(self) -> None:
        if self._native is not None:
            raise ArgumentError("the batch has been submitted already; make a new one")

    def _submitted(self) -> native.Batch:
        if self._native is None:
            raise ArgumentError("the batch has not been submitted")
        return self._native
