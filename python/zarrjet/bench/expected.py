"""tensorstore's values of a whole store, against which any number of batches can be checked."""

from __future__ import annotations

from pathlib import Path

from zarrjet.bench.buffers import Buffer, buffers_on
from zarrjet.bench.catalog import Batch, Case, Store
from zarrjet.bench.timing import time_tensorstore


class Expected:
    """Holds the store in the memory of `device`, and leaves its files in the page cache."""

    def __init__(self, device: str, root: Path | str, store: Store) -> None:
        everything = Case(store.name, store, lambda _: [(slice(None),)])
        self.values: Buffer = time_tensorstore(device, root, everything, runs=0).values[0]
        self._buffers = buffers_on(device)

    def matches(self, batch: Batch, result: Buffer) -> bool:
        """Whether `result` is `build_view`'s for `batch`, bit for bit."""
        parts = result[None] if len(batch) == 1 else result
        return (
            result.dtype == self.values.dtype
            and len(parts) == len(batch)
            and all(
                self._buffers.equal(parts[index], self.values[selection])
                for index, selection in enumerate(batch)
            )
        )
