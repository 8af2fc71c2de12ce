"""The chunk lengths of a rectilinear grid, kept as runs, since one may hold countless chunks."""

import bisect
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Self


class Runs:
    """The lengths of the chunks along one axis."""

    def __init__(self, runs: Iterable[Any]) -> None:
        """Each item is as in metadata: a length, or a length and a count."""
        #: Each length, and how many chunks in a row have it.
        self.pairs: list[tuple[int, int]] = []
        for run in runs:
            length, count = map(int, run if isinstance(run, list | tuple) else (run, 1))
            if self.pairs and self.pairs[-1][0] == length:
                count += self.pairs.pop()[1]
            if count:
                self.pairs.append((length, count))
        self._firsts = [0, *itertools.accumulate(count for _, count in self.pairs)]
        self._offsets = [0, *itertools.accumulate(length * count for length, count in self.pairs)]
        #: The number of chunks.
        self.count = self._firsts[-1]

    def offset(self, index: int) -> int:
        """Where a chunk starts, or for `count` where the last one ends."""
        run = bisect.bisect_right(self._firsts, index) - 1
        before = index - self._firsts[run]
        return self._offsets[run] + (before * self.pairs[run][0] if before else 0)

    def index_at(self, offset: int) -> int:
        """The chunk that holds an element."""
        run = bisect.bisect_right(self._offsets, offset) - 1
        return self._firsts[run] + (offset - self._offsets[run]) // self.pairs[run][0]

    def length(self, index: int) -> int:
        return self.pairs[bisect.bisect_right(self._firsts, index) - 1][0]

    def replaced(self, lengths: Mapping[int, int]) -> Self:
        """With these lengths at these indices, which are all less than `count`."""
        pairs, index = [], 0
        pending = sorted(lengths, reverse=True)
        for (length, _), stop in zip(self.pairs, self._firsts[1:], strict=True):
            while pending and pending[-1] < stop:
                changed = pending.pop()
                pairs += [(length, changed - index), (lengths[changed], 1)]
                index = changed + 1
            pairs.append((length, stop - index))
            index = stop
        return type(self)(pairs)

    def to_json(self) -> list[int | list[int]]:
        return [length if count == 1 else [length, count] for length, count in self.pairs]


def stated_edges(metadata: Mapping[str, Any]) -> list[Any] | None:
    """A rectilinear grid's lengths along each axis, as they are stored. None for a regular grid."""
    settings = metadata.get("chunk_grid", {}).get("configuration", {})
    # zarr-python 3.2 called a grid regular if any axis had one length.
    mixed = settings.get("chunk_shape")
    if isinstance(mixed, list) and any(isinstance(axis, list) for axis in mixed):
        return mixed
    edges: list[Any] | None = settings.get("chunk_shapes")
    return edges
