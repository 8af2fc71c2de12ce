"""Times raw reads from a file to the GPU: zarrjet, plain cuFile and KvikIO."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import zarrjet as zj
from zarrjet import cufile
from zarrjet._figures import format_size
from zarrjet.bench.buffers import Buffer, Buffers, buffers_on
from zarrjet.bench.report import Check
from zarrjet.bench.system import Unavailable
from zarrjet.bench.writes import describe_place, scratch_directory

_SIZES = (1 << 30, 32 << 20)
_THREADS = 16
#: A read is brief, so each run of the benchmark stands for this many.
_READS_PER_RUN = 8
#: The other readers get whichever of these a trial finds best. zarrjet runs with its defaults.
_TASK_SIZES = (1 << 20, 4 << 20, 16 << 20)

#: It fills a buffer from the start of the file.
Read = Callable[[Buffer], object]
#: The settings of one reader.
Variants = list[Read]


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, RuntimeError) as error:
        raise Unavailable(f"{name} cannot be imported: {error}") from error


def _bindings() -> Any:
    """zarrjet opens the driver, so that both use one library and it logs where zarrjet's does."""
    try:
        cufile.open_driver()
    except zj.Error as error:
        raise Unavailable(str(error)) from error
    return _import("cuda.bindings.cufile")


@contextlib.contextmanager
def _zarrjet(path: Path, compat_mode: Any) -> Iterator[Variants]:
    try:
        file = cufile.File(path, compat_mode=compat_mode)
    except zj.Error as error:
        raise Unavailable(error.cufile_name or str(error)) from error
    with file:
        yield [file.read]


@contextlib.contextmanager
def _plain_cufile(path: Path) -> Iterator[Variants]:
    bindings = _bindings()
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)
        except OSError:
            descriptor = os.open(path, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        described = (ctypes.c_int64 * 3)(1, descriptor, 0)  # a CUfileDescr_t
        try:
            handle = bindings.handle_register(ctypes.addressof(described))
        except bindings.cuFileError as error:
            raise Unavailable(f"cuFile refuses the file: {error}") from error
        stack.callback(bindings.handle_deregister, handle)
        pool = stack.enter_context(ThreadPoolExecutor(_THREADS))

        def read_share(task_size: int, out: Buffer, thread: int) -> None:
            out.device.use()
            for start in range(thread * task_size, out.nbytes, _THREADS * task_size):
                bindings.read(
                    handle, out.data.ptr, min(task_size, out.nbytes - start), start, start
                )

        def read(task_size: int, out: Buffer) -> None:
            list(pool.map(partial(read_share, task_size, out), range(_THREADS)))

        yield [partial(read, task_size) for task_size in _TASK_SIZES]


@contextlib.contextmanager
def _kvikio(path: Path) -> Iterator[Variants]:
    kvikio = _import("kvikio")
    with _import("kvikio.defaults").set({"num_threads": _THREADS}), kvikio.CuFile(path) as file:
        yield [partial(file.read, task_size=task_size) for task_size in _TASK_SIZES]


def _count(level: int) -> None:
    """Sets the level of cuFile's statistics, if it has any."""
    with contextlib.suppress(zj.Error):
        cufile.start_stats(level) if level else cufile.stop_stats()


def _rates(
    buffers: Buffers, reads: list[tuple[str, Read]], values: Buffer, rounds: int
) -> tuple[list[float], bool]:
    """The median GB/s of each after a warm-up, and whether every read gave `values`.

    They take turns in a changing order, so that the machine's drift favours none. Only zarrjet
    runs with cuFile's statistics, as it does by default.
    """
    out = buffers.empty(values.shape, values.dtype)
    seconds: list[list[float]] = [[] for _ in reads]
    order, correct = np.random.default_rng(0), True
    for _ in range(rounds + 1):
        for index in order.permutation(len(reads)):
            name, read = reads[index]
            _count(3 if name.startswith("zarrjet") else 0)
            buffers.poison(out)
            start = time.perf_counter()
            read(out)
            buffers.synchronize()
            seconds[index].append(time.perf_counter() - start)
            correct &= buffers.equal(out, values)
    return [values.nbytes / statistics.median(times[1:]) / 1e9 for times in seconds], correct


def _compare(buffers: Buffers, path: Path, values: Buffer, runs: int) -> Check:
    readers = {
        "zarrjet": _zarrjet(path, "auto"),
        "zarrjet through cuFile": _zarrjet(path, "off"),
        "plain cuFile": _plain_cufile(path),
        "KvikIO": _kvikio(path),
    }
    chosen, absent = [], []
    with contextlib.ExitStack() as stack:
        stack.callback(_count, 3)
        for name, reader in readers.items():
            try:
                variants = [(name, read) for read in stack.enter_context(reader)]
            except Unavailable as reason:
                absent.append(f"{name} not run ({reason})")
                continue
            trial, _ = _rates(buffers, variants, values, max(runs, 5))
            chosen.append(variants[int(np.argmax(trial))])
        medians, correct = _rates(buffers, chosen, values, runs * _READS_PER_RUN)
    rates = {name: rate for (name, _), rate in zip(chosen, medians, strict=True)}
    words = [f"{name} {rate:.1f} GB/s" for name, rate in rates.items()] + absent
    others = [rate for name, rate in rates.items() if not name.startswith("zarrjet")]
    return Check(
        section="files",
        name=f"{format_size(values.nbytes)} read no slower than with {_THREADS} threads of others",
        measured=f"{', '.join(words)}; in {describe_place(path.parent)}",
        figures={f"{name.lower().replace(' ', '_')}_gb_s": rate for name, rate in rates.items()},
        met=rates["zarrjet"] >= max(others) if others else None,
        correct=correct,
    )


def check_files(
    device: str, root: Path | str, runs: int = 5, scale: float = 1.0
) -> Iterator[Check]:
    """Reads a file in memory, or in `root`'s page cache, whole and in part."""
    if device == "cpu":
        raise Unavailable("the device is the CPU")
    buffers = buffers_on(device)
    sizes = [max(1, round(size * scale) // 4096) * 4096 for size in _SIZES]
    stored = np.random.default_rng(0).integers(0, 2**63, sizes[0] // 8, np.uint64)
    values = buffers.empty(stored.shape, stored.dtype)
    buffers.deliver(stored, values, 0)
    buffers.synchronize()
    with scratch_directory(root, stored.nbytes) as directory:
        path = Path(directory, "bytes")
        stored.tofile(path)
        for size in sizes:
            yield _compare(buffers, path, values[: size // 8], runs)


#: What is timed: zarrjet's statement, and that of cuda.bindings. Each takes a new snapshot.
_ACCESSES = {
    "a counter": (
        "cufile.stats(1).read_bytes",
        "s = bindings.StatsLevel1(); bindings.get_stats_l1(s.ptr); s.read_bytes",
    ),
    "a histogram": (
        "cufile.stats(2).read_size_kb_hist",
        "s = bindings.StatsLevel2(); bindings.get_stats_l2(s.ptr); s.read_size_kb_hist",
    ),
    "a GPU's counter": (
        "cufile.stats(3).per_gpu_stats[0].read_bytes",
        "s = bindings.StatsLevel3(); bindings.get_stats_l3(s.ptr); s.per_gpu_stats[0].read_bytes",
    ),
}


def check_statistics(calls: int = 2000) -> Iterator[Check]:
    """Times getting one value of cuFile's statistics, beside cuda.bindings.cufile."""
    bindings = _bindings()
    if not hasattr(bindings, "StatsLevel3"):
        raise Unavailable("this cuda.bindings has no classes for cuFile's statistics")
    if (bindings.stats_level1_dtype.itemsize > 512) != (cufile.version() >= (1, 19)):
        raise Unavailable("cuda.bindings expects the statistics of another version of cuFile")
    cufile.start_stats(3)
    names = {"cufile": cufile, "bindings": bindings}
    theirs = bindings.StatsLevel3()
    bindings.get_stats_l3(theirs.ptr)
    ours = cufile.stats(3)
    agree = (
        ours.read_bytes == theirs.detailed.basic.read_bytes
        and np.array_equal(ours.read_size_kb_hist, theirs.detailed.read_size_kb_hist)
        and len(ours.per_gpu_stats) == theirs.num_gpus
    )
    for what, statements in _ACCESSES.items():
        us, bindings_us = (
            1e6 * min(timeit.repeat(statement, number=calls, globals=names)) / calls
            for statement in statements
        )
        yield Check(
            section="files",
            name=f"{what} from cuFile's statistics",
            measured=f"{us:.2f} us against {bindings_us:.2f} us with cuda.bindings",
            figures={"us": us, "cuda_bindings_us": bindings_us},
            met=None,
            correct=agree,
        )
