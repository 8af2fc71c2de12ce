"""The floor: the stored bytes that a read needs, over the best rate at which bytes can be moved.

Neither figure comes from zarrjet, so that its mistakes cannot flatter it.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import struct
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from zarrjet.bench.buffers import Buffers
from zarrjet.bench.catalog import Batch, Shape, Store
from zarrjet.bench.system import core_count, drop_from_cache, load_into_cache

_MIB = 1 << 20
_BLOSC_HEADER = struct.Struct("<2xBxIII")
_BLOSC_UNCOMPRESSED = 0x02
_ABSENT = 2**64 - 1
#: The size and number of a thread's pieces. Which is fastest depends on the host.
_WARM_RINGS = tuple(itertools.product((_MIB, 2 * _MIB, 4 * _MIB, 8 * _MIB), (1, 2)))
_COLD_RINGS = ((8 * _MIB, 2),)

Box = list[range]


def _boxes_by_chunk(store: Store, batch: Batch) -> dict[Shape, list[Box]]:
    """For each chunk that the batch touches, the parts wanted, in the chunk's coordinates."""

    def cut(indices: range, size: int) -> list[tuple[int, range]]:
        chunks = range(indices.start // size, (indices.stop - 1) // size + 1)
        return [
            (at, range(max(indices.start - at * size, 0), min(indices.stop - at * size, size)))
            for at in chunks
        ]

    boxes = defaultdict(list)
    for selection in batch:
        for parts in itertools.product(*map(cut, store.ranges(selection), store.chunks)):
            boxes[tuple(at for at, _ in parts)].append([indices for _, indices in parts])
    return boxes


def _needed_in_blosc(file: BinaryIO, store: Store, boxes: list[Box]) -> int:
    """The table and the touched blocks of the Blosc chunk at the position of `file`."""
    flags, decoded, block_size, stored = _BLOSC_HEADER.unpack(file.read(_BLOSC_HEADER.size))
    if flags & _BLOSC_UNCOMPRESSED:
        return int(stored)
    count = -(-decoded // block_size)
    offsets = np.frombuffer(file.read(4 * count), "<u4").astype(np.int64)
    order = np.argsort(offsets)
    sizes = np.empty_like(offsets)
    sizes[order] = np.diff(offsets[order], append=stored)

    # Each row of a box opens a run of blocks and closes it; a block inside any run is needed.
    runs = np.zeros(count + 1, np.int64)
    itemsize = store.dtype.itemsize
    for box in boxes:
        rows = np.zeros(1, np.int64)
        for indices, extent in zip(box[:-1], store.chunks, strict=False):
            rows = np.add.outer(rows * extent, np.arange(indices.start, indices.stop)).ravel()
        starts = (rows * store.chunks[-1] + box[-1].start) * itemsize
        lasts = starts + len(box[-1]) * itemsize - 1
        runs += np.bincount(starts // block_size, minlength=count + 1)
        runs -= np.bincount(lasts // block_size + 1, minlength=count + 1)
    return int(offsets.min() + sizes[np.cumsum(runs[:-1]) > 0].sum())


def _find_in_shard(file: BinaryIO, chunk: Shape, grid: Shape) -> tuple[int, int]:
    """The offset and size of a chunk, from an index at the end with a four-byte checksum."""
    entry = int(np.ravel_multi_index(chunk, grid, mode="wrap"))
    file.seek(16 * (entry - math.prod(grid)) - 4, os.SEEK_END)
    offset, size = struct.unpack("<QQ", file.read(16))
    return offset, size


def needed_bytes(root: Path | str, store: Store, batch: Batch) -> int:
    """The size of the compressed streams that `batch` touches, each counted once."""
    directory = store.path(root)
    grid = tuple(a // b for a, b in zip(store.shards or store.chunks, store.chunks, strict=True))
    total = 0
    for chunk, boxes in _boxes_by_chunk(store, batch).items():
        numbers = [str(at // count) for at, count in zip(chunk, grid, strict=True)]
        key = ".".join(numbers) if store.zarr_format == 2 else "/".join(["c", *numbers])
        # A chunk that holds only the fill value is not stored.
        with contextlib.suppress(FileNotFoundError), (directory / key).open("rb") as file:
            whole = (0, os.fstat(file.fileno()).st_size)
            offset, size = _find_in_shard(file, chunk, grid) if store.shards else whole
            if offset != _ABSENT:
                file.seek(offset)
                in_blocks = store.codec == "blosc" and not store.filters
                total += _needed_in_blosc(file, store, boxes) if in_blocks else size
    return total


def mean_needed_bytes(root: Path | str, store: Store, batches: list[Batch]) -> int:
    distinct = batches[:1] if all(batch == batches[0] for batch in batches) else batches
    return sum(needed_bytes(root, store, batch) for batch in distinct) // len(distinct)


def _sample(files: list[Path]) -> dict[Path, int]:
    """About a gigabyte of the largest files, few enough to have open at once, with their sizes."""
    sample: dict[Path, int] = {}
    for size, path in sorted(((path.stat().st_size, path) for path in files), reverse=True)[:256]:
        if sum(sample.values()) < 1024 * _MIB:
            sample[path] = size
    return sample


def _read_at(descriptor: int, offset: int, into: NDArray[np.uint8]) -> int:
    return os.preadv(descriptor, [into.data], offset)


def best_rate(files: list[Path], buffers: Buffers, *, cold: bool = False) -> float:
    """Bytes per second from `files` to the memory of `buffers`, with one thread on each core."""
    sizes = _sample(files)
    if not cold:
        load_into_cache(list(sizes))
    threads = core_count()
    best = math.inf
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(threads) as pool:
        opened = [(stack.enter_context(p.open("rb")).fileno(), size) for p, size in sizes.items()]
        for piece_size, pieces in _COLD_RINGS if cold else _WARM_RINGS:
            lanes = [buffers.lane(piece_size, pieces) for _ in range(threads)]
            fills = [
                partial(_read_at, descriptor, offset)
                for descriptor, size in opened
                for offset in range(0, size, piece_size)
            ]
            for _ in range(2 if cold else 4):
                if cold:
                    drop_from_cache(list(sizes))
                queue = iter(fills)  # shared, so that a slow thread holds nothing back
                start = time.perf_counter()
                for moving in [pool.submit(lane, queue) for lane in lanes]:
                    moving.result()
                best = min(best, time.perf_counter() - start)
    return sum(sizes.values()) / best
