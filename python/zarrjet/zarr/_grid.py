"""Where chunks lie in the array that zarrjet opens.

zarr-python keeps an array's pipeline when it resizes the array, and does not tell it. So the shape
in the pipeline's metadata means nothing, and a rectilinear grid may have gained chunks. The grid
here grows to hold whichever chunks a read names. It need agree with zarr's only on their lengths,
because selections arrive relative to each chunk.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from zarrjet._core.rectilinear import Runs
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
    runs: Runs

    @property
    def edges(self) -> list[int | list[int]]:
        return self.runs.to_json()

    @property
    def count(self) -> int:
        return self.runs.count

    def offset(self, index: int) -> int:
        return self.runs.offset(index)

    def holding(self, lengths: Mapping[int, int]) -> Self:
        runs, last = self.runs, max(lengths)
        if last < runs.count and all(runs.length(index) == n for index, n in lengths.items()):
            return self
        # A chunk that no read has named may have any length that the codecs accept.
        longer = Runs([*runs.pairs, (lengths[last], max(last + 1 - runs.count, 0))])
        return type(self)(longer.replaced(lengths))


Grid = tuple[RegularAxis | VaryingAxis, ...]


def make_grid(shape: Sequence[int], edges: Sequence[Any]) -> Grid:
    """`edges` are as in metadata."""
    return tuple(
        VaryingAxis(Runs(edge))
        if isinstance(edge, list | tuple)
        else RegularAxis(int(edge), -(-extent // max(int(edge), 1)))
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
