"""One call of the pipeline's `read`, done as one zarrjet read."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from zarr.storage import LocalStore, StorePath

from zarrjet import _native
from zarrjet._future import Future
from zarrjet._indexing import outer_view, point_view
from zarrjet._reader import Reader
from zarrjet.errors import ArgumentError, CorruptChunkError, StoreError, UnsupportedError
from zarrjet.zarr._contexts import context_for
from zarrjet.zarr._selection import Part, rebuild_outer, rebuild_points, selects_points
from zarrjet.zarr._source import Opened, Source
from zarrjet.zarr._stats import Fallback, tally

# A chunk's StorePath and ArraySpec, the selections of the chunk and of the output, and whether the
# whole chunk is wanted.
Entry = tuple[Any, Any, Any, Any, bool]


def is_on_gpu(out: object) -> bool:
    return isinstance(out, getattr(sys.modules.get("cupy"), "ndarray", ()))


class Read:
    """Made on the thread that allocated `out`, and run on another. Both may raise Fallback."""

    def __init__(
        self, source: Source, entries: Sequence[Entry], out: Any, drop_axes: tuple[int, ...]
    ) -> None:
        self._root = _root_of([entry[0] for entry in entries])
        source.check()
        self._source = source
        self._entries = entries
        self._out = out
        self._drop_axes = drop_axes
        self._future: Future | None = None
        self._cancelled = False
        self._device, self._stream = _native.CPU, None
        if is_on_gpu(out):
            # CuPy's pool may have handed out memory that this thread's stream is still using.
            self._device = out.device.id
            self._stream = sys.modules["cupy"].cuda.get_current_stream(self._device)
        elif type(out) not in (np.ndarray, np.memmap):
            raise Fallback("buffer", f"the output is a {type(out).__name__}")

    def run(self) -> list[bool]:
        """Fills `out`, and returns whether each entry's chunk is stored."""
        context = context_for(self._device)
        paths = [entry[0].path for entry in self._entries]
        prefix, positions = self._source.locate(paths)
        parts = [
            Part(position, spec.shape, source, target)
            for position, (_, spec, source, target, _) in zip(positions, self._entries, strict=True)
        ]
        try:
            opened = self._source.open(context, str(self._root / prefix), parts)
            present = self._fill(opened.array._reader, self._select(opened, parts), paths)
        except (CorruptChunkError, StoreError, UnsupportedError) as error:
            raise Fallback("error", str(error)) from error
        tally.count_read(context)
        return present

    def cancel(self) -> None:
        """Asks `run` to stop, from any thread."""
        self._cancelled = True
        if self._future is not None:
            self._future.cancel()

    def _select(self, opened: Opened, parts: list[Part]) -> _native.View:
        node, grid, shape = opened.array._native, opened.grid, self._out.shape
        if selects_points(parts):
            return point_view(node, rebuild_points(parts, grid, shape))
        return outer_view(node, rebuild_outer(parts, grid, shape, self._drop_axes))

    def _fill(self, reader: Reader, view: _native.View, paths: list[str]) -> list[bool]:
        out = self._out
        swapped = self._device == _native.CPU and not out.dtype.isnative
        if swapped:
            out = out.view(out.dtype.newbyteorder())
        # Where absence is an error, a chunk written during the read must not hide that the read
        # found none.
        strict = not getattr(self._entries[0][1].config, "read_missing_chunks", True)
        before = self._stored(paths) if strict else [True] * len(paths)
        try:
            self._future = future = reader.read_async(view, None, out, self._stream)
        except ArgumentError as error:
            raise Fallback("buffer", str(error)) from None
        if self._cancelled:
            future.cancel()
        after = self._stored(paths)
        future.result()
        if swapped:
            out.byteswap(inplace=True)
        return [first and second for first, second in zip(before, after, strict=True)]

    def _stored(self, paths: list[str]) -> list[bool]:
        root = str(self._root)
        # A Path for each chunk would cost several times the system call.
        return [os.path.isfile(f"{root}/{path}") for path in paths]  # noqa: PTH113


def _root_of(getters: list[Any]) -> Path:
    """The directory that holds every chunk. A subclass may keep or change the bytes in any way."""
    store = getattr(getters[0], "store", getters[0])
    if type(store) is not LocalStore:
        raise Fallback("store", f"the store is a {type(store).__name__}, not a plain LocalStore")
    if not all(type(getter) is StorePath and getter.store is store for getter in getters):
        raise Fallback("store", "the chunks are not all at plain paths of one store")
    return store.root.absolute()
