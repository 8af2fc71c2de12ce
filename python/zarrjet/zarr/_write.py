"""One call of the pipeline's `write`, done as one zarrjet write."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from zarrjet import _native
from zarrjet.errors import ArgumentError, CorruptChunkError, StoreError, UnsupportedError
from zarrjet.zarr._call import Call
from zarrjet.zarr._contexts import context_for
from zarrjet.zarr._grid import Part
from zarrjet.zarr._stats import Fallback, tally


class Write(Call):
    def run(self) -> None:
        """Stores the buffer. After a Fallback, writing all of it again gives the right result."""
        if self._entries[0][1].config.write_empty_chunks:
            raise Fallback("config", "write_empty_chunks is set")
        context = context_for(self._device)
        place, parts = self._locate()
        value = self._buffer
        if self._device != _native.CPU:
            value.device.synchronize()  # the stream that computes it is unknown on this thread
        try:
            opened = self._source.open_for_writing(context, place, parts, self._ends(parts))
            view = self._select(opened, parts, value.shape or _covered_shape(parts))
            source = opened.array._source(value, self._stream)
            future = self._adopt(context._session.writes.start(view, source, wait=False))
        except (ArgumentError, CorruptChunkError, StoreError, UnsupportedError) as error:
            raise Fallback("error", str(error)) from error
        try:
            # Values that the codecs cannot hold do not fall back: numcodecs would store others.
            future.result()
        except (CorruptChunkError, StoreError, UnsupportedError) as error:
            raise Fallback("error", str(error)) from error
        tally.count("write", context)

    def _ends(self, parts: Sequence[Part]) -> dict[int, tuple[int, int]]:
        """For each axis where it shows, the chunk in which the array ends, and where in it.

        It shows in a chunk that is selected whole, yet not to its full length.
        """
        return {
            axis: (part.position[axis], stop)
            for part, entry in zip(parts, self._entries, strict=True)
            if entry[4]
            for axis, stop in _stops(part)
            if stop < part.shape[axis]
        }


def _stops(part: Part) -> Iterator[tuple[int, int]]:
    for axis, (item, length) in enumerate(zip(part.source, part.shape, strict=False)):
        if isinstance(item, slice):
            yield axis, item.indices(length)[1]
        elif isinstance(item, int):
            yield axis, item + 1


def _covered_shape(parts: Sequence[Part]) -> tuple[int, ...]:
    """The shape that a scalar fills."""

    def stop(item: Any) -> int:
        if isinstance(item, slice) and item.stop is not None:
            return int(item.stop)
        if isinstance(item, np.ndarray) and item.size and item.dtype.kind in "iu":
            return int(item.max()) + 1
        raise Fallback("selection", "the chunks' selections do not show the scalar's shape")

    targets = (p.target if isinstance(p.target, tuple) else (p.target,) for p in parts)
    return tuple(max(map(stop, items)) for items in zip(*targets, strict=False))
