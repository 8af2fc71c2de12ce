"""The chunk lengths of a rectilinear grid, which its metadata may run-length encode."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def rectilinear_edges(metadata: Mapping[str, Any]) -> list[int | Iterator[int]] | None:
    """For each axis, the length of every chunk or of each. None for a regular grid."""
    grid = metadata.get("chunk_grid", {})
    if grid.get("name") != "rectilinear":
        return None
    axes = grid["configuration"]["chunk_shapes"]
    return [runs if isinstance(runs, int) else _expand(runs) for runs in axes]


def _expand(runs: Sequence[Any]) -> Iterator[int]:
    """Lazily, since a run may reach far beyond the array."""
    for run in runs:
        yield from itertools.repeat(*run) if isinstance(run, Sequence) else (run,)
