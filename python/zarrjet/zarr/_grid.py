"""Where chunks lie in the array that zarrjet opens.

zarr-python keeps an array's pipeline when it resizes the array, and does not tell it. So the shape
in the pipeline's metadata means nothing, and a rectilinear grid may have gained chunks. The grid
here grows to hold whichever chunks a read names. It need agree with zarr's only on their lengths,
because selections arrive relative to each chunk.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from zarrjet._core.rectilinear import Runs
from zarrjet.zarr._stats import Fallback


class Part(NamedTuple):
    """`out[target] = chunk[source]` in NumPy's terms, for the chunk at `position` in the grid."""

    position: tuple[int, ...]
    shape: tuple[int, ...]
    source: Any
    target: Any


@dataclass(frozen=True)
class RegularAxis:
    # Named as in a rectilinear grid's metadata, where one integer stands for equal chunks.
    edges: int
    count: int

    def offset(self, index: int) -> int:
        return index * self.edges

    def to_json(self) -> int:
        return self.edges

    def holding(self, lengths: Mapping[int, int]) -> Self:
        """An axis that has chunks of these lengths at these indices; itself, if it has."""
        if set(lengths.values()) != {self.edges}:
            raise Fallback("selection", "a chunk's shape differs from that in the metadata")
        count = max(lengths) + 1
        return self if count <= self.count else type(self)(self.edges, count)


class VaryingAxis(Runs):
    def holding(self, lengths: Mapping[int, int]) -> Self:
        last = max(lengths)
        if last < self.count and all(self.length(index) == n for index, n in lengths.items()):
            return self
        # A chunk that no read has named may have any length that the codecs accept.
        longer = type(self)([*self.pairs, (lengths[last], max(last + 1 - self.count, 0))])
        return longer.replaced(lengths)


Grid = tuple[RegularAxis | VaryingAxis, ...]


def make_grid(shape: Sequence[int], edges: Sequence[Any]) -> Grid:
    """`edges` are as in metadata."""
    return tuple(
        VaryingAxis(edge)
        if isinstance(edge, list | tuple)
        else RegularAxis(int(edge), -(-extent // max(int(edge), 1)))
        for extent, edge in zip(shape, edges, strict=True)
    )


def grow_grid(grid: Grid, parts: Sequence[Part]) -> Grid:
    """A grid that has the chunk of each part."""
    return tuple(
        axis.holding({part.position[k]: part.shape[k] for part in parts})
        for k, axis in enumerate(grid)
    )
