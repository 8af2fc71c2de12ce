"""Finds the chunks or shards that an array has in its store."""

from __future__ import annotations

import bisect
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import zarrjet as zj
from zarrjet._location import is_url

Position = tuple[int, ...]

_NUMBER = re.compile(r"0|[1-9][0-9]*")


class _Axis:
    """The chunks along one dimension, as runs of equal ones."""

    def __init__(self, extent: int, edges: int | list[Any]) -> None:
        self._extent = extent
        #: The number, the start and the length of each run's first chunk.
        self._runs: list[tuple[int, int, int]] = []
        self.count = start = 0
        for run in edges if isinstance(edges, list) else [[edges, extent]]:
            if start >= extent:
                break
            length, repeats = map(int, run if isinstance(run, list) else (run, 1))
            repeats = min(repeats, -((start - extent) // length))
            self._runs.append((self.count, start, length))
            self.count += repeats
            start += repeats * length

    def span(self, number: int) -> range:
        first, start, length = self._runs[bisect.bisect(self._runs, (number + 1,)) - 1]
        start += (number - first) * length
        return range(start, min(start + length, self._extent))


class Chunk(NamedTuple):
    position: Position
    key: str


class StoredChunks:
    """A local directory is listed. Any other store may hold each chunk of the grid."""

    def __init__(self, array: zj.Array) -> None:
        metadata = array.metadata
        grid = metadata.get("chunk_grid", {}) if array.zarr_format == 3 else {}
        if grid.get("name") == "rectilinear":
            edges = grid["configuration"]["chunk_shapes"]
        elif grid:
            edges = grid["configuration"]["chunk_shape"]
        else:
            edges = array.chunks
        self._axes = [_Axis(*pair) for pair in zip(array.shape, edges, strict=True)]
        self._lead, self._separators = _key_encoding(metadata, array.zarr_format)
        self._directory = array.location
        #: Whether iteration leaves out the absent chunks.
        self.listed = not is_url(self._directory) and Path(self._directory).is_dir()
        self.in_grid = math.prod(axis.count for axis in self._axes)

    def count(self) -> int:
        return sum(1 for _ in self) if self.listed else self.in_grid

    def spans(self, chunk: Chunk) -> list[range]:
        """The chunk's indices along each dimension, as far as they lie inside the array."""
        return [axis.span(n) for axis, n in zip(self._axes, chunk.position, strict=True)]

    def __iter__(self) -> Iterator[Chunk]:
        if not self.listed:
            yield from self._all_below((), self._separators[0])
        elif not self._axes:
            chunk = self._chunk((), "")
            if os.path.lexists(f"{self._directory}/{chunk.key}"):
                yield chunk
        else:
            # With one dimension and no lead, both separators spell the same keys.
            for separator in self._separators[: len(self._axes)]:
                yield from self._in_flat() if separator == "." else self._in_nested(())

    def _chunk(self, position: Position, separator: str) -> Chunk:
        return Chunk(position, separator.join([*self._lead, *map(str, position)]) or "0")

    def _position(self, above: Position, names: list[str]) -> Position | None:
        """None unless the names go on from `above` inside the grid."""
        if not all(map(_NUMBER.fullmatch, names)):
            return None
        position = (*above, *map(int, names))
        inside = all(n < axis.count for n, axis in zip(position, self._axes, strict=False))
        return position if inside else None

    def _all_below(self, above: Position, separator: str) -> Iterator[Chunk]:
        if len(above) == len(self._axes):
            yield self._chunk(above, separator)
        elif self.in_grid:
            for number in range(self._axes[len(above)].count):
                yield from self._all_below((*above, number), separator)

    def _in_flat(self) -> Iterator[Chunk]:
        lead = len(self._lead)
        with os.scandir(self._directory) as entries:
            for entry in entries:
                names = entry.name.split(".")
                if names[:lead] != self._lead or len(names) != lead + len(self._axes):
                    continue
                if position := self._position((), names[lead:]):
                    yield Chunk(position, entry.name)

    def _in_nested(self, above: Position) -> Iterator[Chunk]:
        if len(above) == len(self._axes):
            yield self._chunk(above, "/")
            return
        folder = "/".join([self._directory, *self._lead, *map(str, above)])
        try:
            entries = os.scandir(folder)
        except OSError:
            # Reading the chunks tells what is wrong with their folder.
            if os.path.lexists(folder):
                yield from self._all_below(above, "/")
            return
        with entries:
            for entry in entries:
                if position := self._position(above, [entry.name]):
                    yield from self._in_nested(position)


def _key_encoding(metadata: dict[str, Any], zarr_format: int) -> tuple[list[str], str]:
    """What comes before a key's numbers, and the separators that it may have."""
    if zarr_format == 2:
        return [], metadata.get("dimension_separator") or "./"
    encoding = metadata["chunk_key_encoding"]
    if isinstance(encoding, str):
        encoding = {"name": encoding}
    lead, usual = (["c"], "/") if encoding["name"] == "default" else ([], ".")
    return lead, (encoding.get("configuration") or {}).get("separator") or usual
