"""Where chunks lie in the array that zarrjet opens.

zarr-python keeps an array's pipeline when it resizes the array, and does not tell it. So the shape
in the pipeline's metadata means nothing, and a rectilinear grid may have gained chunks. The grid
here grows to hold whichever chunks a read names. It need agree with zarr's only on their lengths,
because selections arrive relative to each chunk.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from zarrjet.zarr._stats import Fallback


@dataclass(frozen=True)
class RegularAxis:
    # Named as in a rectilinear grid's metadata, where one integer stands for equal chunks.
    edges: int
    count: int

    def offset(self, index: int) -> int:
        return index * self.edges

    def holding(self, lengths: Mapping[int, int]) -> Self:
        """An axis that has chunks of these lengths at these indices; itself, if it has."""
        if set(lengths.values()) != {self.edges}:
            raise Fallback("selection", "a chunk's shape differs from that in the metadata")
        count = max(lengths) + 1
        return self if count <= self.count else type(self)(self.edges, count)


@dataclass(frozen=True)
class VaryingAxis:
    edges: tuple[int, ...]

    @property
    def count(self) -> int:
        return len(self.edges)

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *itertools.accumulate(self.edges)]

    def offset(self, index: int) -> int:
        return self._offsets[index]

    def holding(self, lengths: Mapping[int, int]) -> Self:
        if all(index < self.count and self.edges[index] == n for index, n in lengths.items()):
            return self
        # A chunk that no read has named may have any length that the codecs accept.
        edges = [*self.edges, *[self.edges[-1]] * (max(lengths) + 1 - self.count)]
        for index, length in lengths.items():
            edges[index] = length
        return type(self)(tuple(edges))


Grid = tuple[RegularAxis | VaryingAxis, ...]


def make_grid(shape: Sequence[int], edges: Sequence[int | Iterable[int]]) -> Grid:
    return tuple(
        VaryingAxis(tuple(edge))
        if isinstance(edge, Iterable)
        else RegularAxis(edge, -(-extent // max(edge, 1)))
        for extent, edge in zip(shape, edges, strict=True)
    )


def grow_grid(
    grid: Grid, positions: Sequence[Sequence[int]], shapes: Sequence[Sequence[int]]
) -> Grid:
    """A grid that has a chunk of each shape at each position."""
    columns = zip(grid, zip(*positions, strict=True), zip(*shapes, strict=True), strict=True)
    return tuple(
        axis.holding(dict(zip(indices, lengths, strict=True))) for axis, indices, lengths in columns
    )
