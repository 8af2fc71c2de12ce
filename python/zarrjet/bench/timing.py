"""Times one reader on one case: from the call until the batch is complete in its buffer."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import zarrjet as zj
from zarrjet.bench.buffers import Buffer, Buffers, buffers_on
from zarrjet.bench.catalog import Batch, Case, build_view
from zarrjet.bench.peer import PeerReader, Served
from zarrjet.bench.system import drop_from_cache, files_in, load_into_cache


@dataclass(frozen=True)
class Reference:
    """tensorstore's times and values. Equal batches share one buffer."""

    runs_ms: list[float]
    #: One for the warm-up and one for each run.
    values: list[Buffer]

    @property
    def ms(self) -> float:
        return statistics.median(self.runs_ms)


@dataclass(frozen=True)
class Timing:
    """zarrjet's times, without the warm-up."""

    runs_ms: list[float]
    #: The context's counters as the mean per run, and its peaks as they stand.
    stats: dict[str, int]
    #: Whether every batch equalled the reference; None without one.
    correct: bool | None

    @property
    def ms(self) -> float:
        return statistics.median(self.runs_ms)


class _Stopwatch:
    """Gives every reader the same start: a poisoned buffer, and a warm or an empty page cache."""

    def __init__(self, store: Path, buffers: Buffers, cold: bool) -> None:
        self._files = files_in(store)
        self._buffers = buffers
        self._cold = cold
        self._times_ms: list[float] = []
        if not cold:
            load_into_cache(self._files)

    @property
    def runs_ms(self) -> list[float]:
        return self._times_ms[1:]

    def time(self, read: Callable[[Batch, Buffer], object], batch: Batch, out: Buffer) -> None:
        self._buffers.poison(out)
        if self._cold and self._times_ms:
            drop_from_cache(self._files)
        start = time.perf_counter()
        read(batch, out)
        self._buffers.synchronize()
        self._times_ms.append(1e3 * (time.perf_counter() - start))


def open_array(
    context: zj.Context, path: Path | str, mode: Literal["r", "r+"] = "r", **options: Any
) -> zj.Array:
    array = context.open(path, mode, **options)
    if not isinstance(array, zj.Array):
        raise ValueError(f"{path} is a group, not an array")
    return array


def stats_since(context: zj.Context, before: dict[str, int], reads: int = 1) -> dict[str, int]:
    """The counters' growth per read, rounded up so that 0 means none, and the peaks."""
    return {
        name: value if name.startswith("peak_") else -((before[name] - value) // reads)
        for name, value in context.stats().items()
    }


def _peer_runs(
    device: str,
    root: Path | str,
    case: Case,
    into: Reference,
    runs: int,
    cold: bool,
    served: Served | None = None,
) -> Iterator[None]:
    """Adds the warm-up and then each run to `into`, a step at a time."""
    buffers = buffers_on(device)
    reader = PeerReader(root, case, buffers, served)
    stopwatch = _Stopwatch(case.store.path(root), buffers, cold)
    batches, values = case.batches(runs), into.values
    for index, batch in enumerate(batches):
        repeated = index > 0 and batch == batches[index - 1]
        values.append(values[-1] if repeated else buffers.empty(case.shape, case.store.dtype))
        stopwatch.time(reader.read, batch, values[-1])
        into.runs_ms[:] = stopwatch.runs_ms
        yield


def time_tensorstore(
    device: str, root: Path | str, case: Case, *, runs: int = 5, served: Served | None = None
) -> Reference:
    """Reads into the memory of `device`, "cpu" or "cuda:N". With no runs, it only gets values."""
    reference = Reference([], [])
    for _ in _peer_runs(device, root, case, reference, runs, False, served):
        pass
    return reference


def time_both_cold(
    context: zj.Context, root: Path | str, case: Case, runs: int
) -> tuple[Reference, Timing]:
    """The readers take turns, since a shared disk's rate can halve from one second to the next."""
    reference = Reference([], [])
    peer = _peer_runs(context.device, root, case, reference, runs, True)
    own = zarrjet_runs(context, root, case, reference, runs=runs, cold=True)
    *_, (_, timing) = zip(peer, own, strict=True)
    return reference, timing


def time_zarrjet(
    context: zj.Context,
    root: Path | str,
    case: Case,
    reference: Reference | None = None,
    *,
    runs: int = 5,
    array: zj.Array | None = None,
) -> Timing:
    """Reads into the memory of the context's device. A reference must have as many runs."""
    *_, timing = zarrjet_runs(context, root, case, reference, runs=runs, array=array)
    return timing


def zarrjet_runs(
    context: zj.Context,
    root: Path | str,
    case: Case,
    reference: Reference | None,
    *,
    runs: int,
    cold: bool = False,
    array: zj.Array | None = None,
    stored: Path | None = None,
) -> Iterator[Timing]:
    """The timing so far, after the warm-up and after each run.

    `array` is the store at another location, and `stored` the directory that then has its bytes.
    """
    if runs < 1:
        raise ValueError(f"the number of runs must be at least 1, not {runs}")
    buffers = buffers_on(context.device)
    source = open_array(context, case.store.path(root)) if array is None else array
    out = buffers.empty(case.shape, case.store.dtype)
    stopwatch = _Stopwatch(stored or case.store.path(root), buffers, cold)

    def read(batch: Batch, into: Buffer) -> None:
        build_view(source, batch).read(out=into)

    matches = []
    warmed_up: dict[str, int] = {}
    for index, batch in enumerate(case.batches(runs)):
        stopwatch.time(read, batch, out)
        if reference is not None:
            matches.append(buffers.equal(out, reference.values[index]))
        warmed_up = warmed_up or context.stats()
        stats = stats_since(context, warmed_up, max(index, 1))
        yield Timing(stopwatch.runs_ms, stats, all(matches) if matches else None)
