"""What one call of the pipeline's `read` or `write` needs in order to be one zarrjet request."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from zarr.abc.store import ByteRequest, Store
from zarr.storage import LocalStore, StorePath

from zarrjet import _native
from zarrjet._core.future import Future
from zarrjet._core.indexing import outer_view, point_view
from zarrjet._optional import is_instance
from zarrjet._storage.location import Access, Place
from zarrjet._storage.zarr_store import Loop, ZarrProvider
from zarrjet.zarr._grid import Part
from zarrjet.zarr._selection import rebuild_outer, rebuild_points, selects_points
from zarrjet.zarr._source import Opened, Source
from zarrjet.zarr._stats import Fallback

# A chunk's StorePath and ArraySpec, the selections of the chunk and of the buffer, and whether the
# whole chunk is selected.
Entry = tuple[Any, Any, Any, Any, bool]


def is_on_gpu(buffer: object) -> bool:
    return is_instance(buffer, "cupy", "ndarray")


class CallProvider(ZarrProvider):
    """Serves one call, on the loop that zarr-python would have used the store on."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.absent: set[str] = set()
        self._callers_loop = asyncio.get_running_loop()

    def _loop(self) -> Loop:
        return self._callers_loop

    def _path(self) -> str:
        return ""  # it changes no metadata, so it needs no group above the store

    async def _get(self, store: Store, key: str, byte_range: ByteRequest | None) -> Any:
        if (value := await super()._get(store, key, byte_range)) is None:
            self.absent.add(key)
        else:
            self.absent.discard(key)
        return value


class Call:
    """Made on the thread that zarr-python calls on, and run on another. Both may raise Fallback."""

    def __init__(
        self, source: Source, entries: Sequence[Entry], buffer: Any, drop_axes: tuple[int, ...]
    ) -> None:
        store = _store_of([entry[0] for entry in entries])
        source.check()
        # A subclass may keep or change the bytes in any way.
        self._root = store.root.absolute() if type(store) is LocalStore else CallProvider(store)
        self._source = source
        self._entries = entries
        self._paths = [entry[0].path for entry in entries]
        self._buffer = buffer
        self._drop_axes = drop_axes
        self._future: Future | None = None
        self._cancelled = False
        self._device, self._stream = _native.CPU, None
        if is_on_gpu(buffer):
            # CuPy's pool may have handed out memory that this thread's stream is still using.
            self._device = buffer.device.id
            self._stream = sys.modules["cupy"].cuda.get_current_stream(self._device)
        elif type(buffer) not in (np.ndarray, np.memmap):
            raise Fallback("buffer", f"the buffer holds a {type(buffer).__name__}")

    def cancel(self) -> None:
        """Asks the request to stop, from any thread."""
        self._cancelled = True
        if self._future is not None:
            self._future.cancel()

    def _adopt(self, future: Future) -> Future:
        self._future = future
        if self._cancelled:
            future.cancel()
        return future

    def _locate(self) -> tuple[Place, list[Part]]:
        """Where the array is, and the part that each entry selects."""
        prefix, positions = self._source.locate(self._paths)
        parts = [
            Part(position, spec.shape, source, target)
            for position, (_, spec, source, target, _) in zip(positions, self._entries, strict=True)
        ]
        if isinstance(self._root, Path):
            return Place(os.fsencode(self._root / prefix)), parts
        return Place(os.fsencode(prefix), Access(provider=self._root)), parts

    def _select(self, opened: Opened, parts: list[Part], shape: tuple[int, ...]) -> _native.View:
        node, grid = opened.array._native, opened.grid
        if selects_points(parts):
            return point_view(node, rebuild_points(parts, grid, shape))
        return outer_view(node, rebuild_outer(parts, grid, shape, self._drop_axes))


def _store_of(getters: list[Any]) -> Store:
    store: Store = getters[0].store
    if not all(type(getter) is StorePath and getter.store is store for getter in getters):
        raise Fallback("store", "the chunks are not all at plain paths of one store")
    return store
