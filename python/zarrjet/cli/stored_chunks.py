"""Finds the chunks or shards that an array has in its store."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import zarrjet as zj
from zarrjet.cli.listing import Listing, in_directory

Position = tuple[int, ...]

_NUMBER = re.compile(r"[0-9]+")


class Chunk(NamedTuple):
    key: str
    #: Its indices along each dimension, as far as they lie inside the array.
    spans: list[range]


class StoredChunks:
    """A store that is neither a directory nor in `listing` may hold each chunk of the grid.

    A listing that meets both flat and nested keys raises MetadataError.
    """

    def __init__(self, array: zj.Array, path: str, listing: Listing | None) -> None:
        """`path` is the array's in `listing`."""
        self._path, self._listing = path, listing if listing and listing.has_array(path) else None
        self._node, self._grid = array._native, array._info.grid_shape
        self._may_nest = array.zarr_format == 2 and not array.metadata.get("dimension_separator")
        self._directory = array.location
        #: The first key that was listed, by whether it is nested.
        self._examples: dict[bool, str] = {}
        #: Whether iteration leaves out the absent chunks.
        self.listed = self._listing is not None or in_directory(array)
        self.in_grid = math.prod(self._grid)

    def count(self) -> int:
        return sum(1 for _ in self) if self.listed else self.in_grid

    def __iter__(self) -> Iterator[Chunk]:
        if self._listing is not None:
            return self._among(self._listing.below(self._path))
        return self._in_folder("") if self.listed else self._all_below((), nested=False)

    def _chunk(self, position: Position, *, nested: bool) -> Chunk:
        key, starts, stops = self._node.chunk_at(position)
        key = key.replace(".", "/") if nested and self._may_nest else key
        return Chunk(key, list(map(range, starts, stops)))

    def _all_below(self, above: Position, *, nested: bool) -> Iterator[Chunk]:
        if len(above) == len(self._grid):
            yield self._chunk(above, nested=nested)
        elif self.in_grid:
            for number in range(self._grid[len(above)]):
                yield from self._all_below((*above, number), nested=nested)

    def _note(self, key: str) -> None:
        self._examples.setdefault("/" in key, key)
        if len(self._examples) > 1:
            raise zj.MetadataError(
                f"the array has both the key {self._examples[False]} and the key "
                f'{self._examples[True]}, and no "dimension_separator" in its .zarray says which '
                "kind counts"
            )

    def _first_at(self, path: str) -> tuple[Position, Chunk | None]:
        """The numbers in a key or a folder's path, and the first chunk that has them."""
        rank = len(self._grid)
        above = tuple(map(int, _NUMBER.findall(path)))[:rank]
        first = above + (0,) * (rank - len(above))
        if any(number >= count for number, count in zip(first, self._grid, strict=True)):
            return above, None
        return above, self._chunk(first, nested="." not in path)

    def _among(self, keys: Iterator[str]) -> Iterator[Chunk]:
        for key in keys:
            if (chunk := self._first_at(key)[1]) and chunk.key == key:
                self._note(key)
                yield chunk

    def _in_folder(self, prefix: str) -> Iterator[Chunk]:
        """A name counts if it is the key, or begins the key, of the chunk that its numbers give."""
        with os.scandir(f"{self._directory}/{prefix}") as entries:
            for entry in entries:
                path = prefix + entry.name
                above, chunk = self._first_at(path)
                if chunk is None:
                    continue
                if chunk.key == path:
                    self._note(path)
                    yield chunk
                elif chunk.key.startswith(f"{path}/"):
                    # Reading the chunks tells what is wrong with their folder.
                    readable = os.access(f"{entry.path}/", os.R_OK)
                    yield from (
                        self._in_folder(f"{path}/")
                        if readable
                        else self._all_below(above, nested=True)
                    )
