"""Times whole writes in many layouts against the floor, and has both peers read them back."""

from __future__ import annotations

import importlib
import shutil
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import zarrjet as zj
from zarrjet._figures import encode_side, format_duration, format_size
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.catalog import Store
from zarrjet.bench.peer import open_store
from zarrjet.bench.report import Check, format_floor
from zarrjet.bench.system import files_in, is_installed, lives_in_memory
from zarrjet.bench.timing import open_array, stats_since
from zarrjet.bench.writes import SIZE_LIMIT, describe_place, fresh_arrays, scratch_directory

#: Bytes per second on the reference machine: into new files on tmpfs, into one of them, and
#: through an encoder.
_STORE_RATE = 25e9
_FILE_RATE = 2.5e9
_VALUE_RATE = 100e9


def _chunk_sizes(path: Path) -> list[int]:
    return [file.stat().st_size for file in files_in(path) if file.name[0].isdigit()]


def _readers(directory: Path, store: Store) -> dict[str, Callable[[], NDArray[Any]]]:
    """Those that are installed and have the store's codecs."""
    readers: dict[str, Callable[[], NDArray[Any]]] = {}
    if not store.filters and store.codec != "lz4":
        readers["tensorstore"] = lambda: open_store(directory, store).read().result()
    if is_installed("zarr"):
        with warnings.catch_warnings(action="ignore"):
            array = importlib.import_module("zarr").open_array(store.path(directory), mode="r")
        readers["zarr-python"] = lambda: array[...]
    return readers


def _read_back(directory: Path, store: Store, written: NDArray[Any]) -> dict[str, bool]:
    readers, host = _readers(directory, store), buffers_on("cpu")
    with ThreadPoolExecutor() as pool:
        reads = {name: pool.submit(read) for name, read in readers.items()}
    return {
        name: host.equal(np.ascontiguousarray(read.result()), written)
        for name, read in reads.items()
    }


def check_write_layout(
    context: zj.Context,
    root: Path,
    store: Store,
    written: NDArray[Any],
    runs: int,
    has_target: bool,
) -> Check:
    """Writes `written` anew, under the metadata with which the reference in `root` holds it."""
    buffers, written = buffers_on(context.device), np.ascontiguousarray(written)
    values, reference = buffers.holding(written), store.path(root)
    times_ms = []
    warmed_up: dict[str, int] = {}
    with scratch_directory(root, written.nbytes) as directory:
        path, place = store.path(directory), describe_place(directory)
        has_target &= lives_in_memory(directory)
        for _ in fresh_arrays(path, runs):
            path.mkdir()
            shutil.copy(reference / (".zarray" if store.zarr_format == 2 else "zarr.json"), path)
            array = open_array(context, path, "r+")
            start = time.perf_counter()
            array[...] = values
            times_ms.append(1e3 * (time.perf_counter() - start))
            warmed_up = warmed_up or context.stats()
        sizes, verdicts = _chunk_sizes(path), _read_back(directory, store, written)
    ms, stats = statistics.median(times_ms[1:]), stats_since(context, warmed_up, runs)
    size, reference_sizes = sum(sizes), _chunk_sizes(reference)
    size_ratio = size / sum(reference_sizes)
    # The floor follows the reference's sizes, so that storing more does not raise the target.
    floor_ms = 1e3 * max(
        sum(reference_sizes) / _STORE_RATE,
        max(reference_sizes) / _FILE_RATE,
        written.nbytes / _VALUE_RATE,
    )
    target_ms = 1.5 * floor_ms + 10
    limit = f" within {format_duration(target_ms)}," if has_target else ""
    return Check(
        section="write-layouts",
        name=f"{store.name} written{limit} in {SIZE_LIMIT} times the space",
        measured=(
            f"{format_duration(ms)}, {format_floor(ms, floor_ms)}; {format_size(size)} from "
            f"{format_size(written.nbytes)}, {size_ratio:.3f} times; encode {encode_side(stats)}; "
            f"in {place}; read by {' and '.join(verdicts)}"
        ),
        figures={
            "ms": ms,
            "floor_ms": floor_ms,
            "target_ms": target_ms,
            "bytes": written.nbytes,
            "stored_bytes": size,
            "size_ratio": size_ratio,
            **stats,
        },
        met=size_ratio <= SIZE_LIMIT and (ms <= target_ms or not has_target),
        correct=bool(verdicts) and all(verdicts.values()),
    )
