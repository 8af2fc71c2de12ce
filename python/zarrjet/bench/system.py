"""The cores and the page cache, which the benchmark has to control."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def use_cores(count: int) -> None:
    """Confines the process to `count` cores. Call it before any thread pool sizes itself."""
    allowed = sorted(os.sched_getaffinity(0))
    if not 1 <= count <= len(allowed):
        raise ValueError(f"cannot use {count} cores: this process has {len(allowed)}")
    # Affinity belongs to a thread, and importing NumPy has already started some.
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), allowed[:count])


def files_in(directory: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(directory) for name in names]


def lives_in_memory(path: Path) -> bool:
    """Whether `path` is on a file system with no disk behind it."""
    device = path.stat().st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    kinds = {mount[mount.index("-") + 1] for mount in mounts if mount[2] == number}
    return not kinds.isdisjoint({"tmpfs", "ramfs"})


def _for_each_file(files: list[Path], visit: Callable[[int], None]) -> None:
    def visit_all(share: list[Path]) -> None:
        for path in share:
            with path.open("rb", buffering=0) as file:
                visit(file.fileno())

    threads = core_count()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(visit_all, [files[i::threads] for i in range(threads)]))


def load_into_cache(files: list[Path]) -> None:
    def read_through(descriptor: int) -> None:
        while os.read(descriptor, 1 << 20):
            pass

    _for_each_file(files, read_through)


def drop_from_cache(files: list[Path]) -> None:
    def drop(descriptor: int) -> None:
        os.fsync(descriptor)  # the kernel drops only clean pages
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    _for_each_file(files, drop)
