"""Times whole writes of an array in the device's memory, by zarrjet and by tensorstore."""

from __future__ import annotations

import contextlib
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import zarrjet as zj
from zarrjet._figures import encode_side, format_duration, format_size
from zarrjet.bench.buffers import Buffer, buffers_on
from zarrjet.bench.catalog import Store
from zarrjet.bench.expected import Expected
from zarrjet.bench.peer import PeerWriter, create_store
from zarrjet.bench.report import Check
from zarrjet.bench.system import files_in, lives_in_memory
from zarrjet.bench.timing import Timing, open_array, stats_since

_TARGET_SPEEDUP = 3
SIZE_LIMIT = 1.1
_SHARED_MEMORY = Path("/dev/shm")


@contextlib.contextmanager
def scratch_directory(root: Path | str, size: int) -> Iterator[Path]:
    """A temporary directory in /dev/shm if that has room for `size` bytes, or else in `root`."""
    usable = os.access(_SHARED_MEMORY, os.W_OK)
    fits = usable and shutil.disk_usage(_SHARED_MEMORY).free > 1.1 * size
    parent = _SHARED_MEMORY if fits else root
    with tempfile.TemporaryDirectory(dir=parent, prefix=".zarrjet-bench-") as directory:
        yield Path(directory)


def describe_place(directory: Path) -> str:
    return f"{directory.parent} ({'tmpfs' if lives_in_memory(directory) else 'not tmpfs'})"


def stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in files_in(path))


def fresh_arrays(path: Path, runs: int) -> Iterator[None]:
    """Makes way for the array of the warm-up and of each run. It erases only those."""
    if runs < 1:
        raise ValueError(f"the number of runs must be at least 1, not {runs}")
    if path.exists():
        raise FileExistsError(f"{path} is in the way of the array to be written")
    yield
    for _ in range(runs):
        shutil.rmtree(path)
        yield


def time_tensorstore_write(
    device: str, directory: Path | str, store: Store, values: Buffer, *, runs: int = 5
) -> list[float]:
    """The times in ms of writing `values`, on `device`, to `store.path(directory)`."""
    path = store.path(directory)
    buffers = buffers_on(device)
    writer = PeerWriter(store, buffers)
    times = []
    for _ in fresh_arrays(path, runs):
        array = create_store(store, path)
        buffers.synchronize()
        start = time.perf_counter()
        writer.write(array, values)
        times.append(1e3 * (time.perf_counter() - start))
    return times[1:]


def time_zarrjet_write(
    context: zj.Context, directory: Path | str, store: Store, values: Buffer, *, runs: int = 5
) -> Timing:
    """Writes `values`, on the context's device, under the metadata that tensorstore makes.

    The last run's array stays at `store.path(directory)`, and tensorstore checks it.
    """
    path = store.path(directory)
    buffers = buffers_on(context.device)
    times = []
    warmed_up: dict[str, int] = {}
    for _ in fresh_arrays(path, runs):
        create_store(store, path)
        array = open_array(context, path, "r+")
        buffers.synchronize()
        start = time.perf_counter()
        array[...] = values
        times.append(1e3 * (time.perf_counter() - start))
        warmed_up = warmed_up or context.stats()
    correct = buffers.equal(Expected(context.device, directory, store).values, values)
    return Timing(times[1:], stats_since(context, warmed_up, runs), correct)


def check_write(context: zj.Context, root: Path | str, store: Store, runs: int = 5) -> Check:
    """Both writers store the values of `store`, which `root` holds, anew."""
    values = Expected(context.device, root, store).values
    with scratch_directory(root, values.nbytes) as directory:
        path, place = store.path(directory), describe_place(directory)
        peer_runs_ms = time_tensorstore_write(context.device, directory, store, values, runs=runs)
        peer_size = stored_bytes(path)
        shutil.rmtree(path)
        timing = time_zarrjet_write(context, directory, store, values, runs=runs)
        size = stored_bytes(path)
    peer_ms = statistics.median(peer_runs_ms)
    speedup, size_ratio = peer_ms / timing.ms, size / peer_size
    # The speed-up is asked of a GPU. On the host, both writers run the same compressors.
    on_gpu = context.device != "cpu"
    fast = f"{_TARGET_SPEEDUP} times as fast, " if on_gpu else ""
    return Check(
        section="write",
        name=f"{store.name} written {fast}in {SIZE_LIMIT} times the space",
        measured=(
            f"{format_duration(timing.ms)} against {format_duration(peer_ms)}, {speedup:.2f}x; "
            f"{format_size(size)} against {format_size(peer_size)}, {size_ratio:.3f} times; "
            f"encode {encode_side(timing.stats)}; in {place}"
        ),
        figures={
            "ms": timing.ms,
            "tensorstore_ms": peer_ms,
            "speedup": speedup,
            "stored_bytes": size,
            "tensorstore_stored_bytes": peer_size,
            "size_ratio": size_ratio,
            **timing.stats,
        },
        met=size_ratio <= SIZE_LIMIT and (speedup >= _TARGET_SPEEDUP or not on_gpu),
        correct=bool(timing.correct),
    )
