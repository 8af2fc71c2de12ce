"""Times batches that arrive through `Context.prefetch` while later ones load."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path

import zarrjet as zj
from zarrjet._figures import decode_side, format_duration, format_size
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.catalog import Batch, Case, build_view
from zarrjet.bench.expected import Expected
from zarrjet.bench.floor import mean_needed_bytes
from zarrjet.bench.report import Check, format_floor
from zarrjet.bench.timing import open_array, stats_since

#: damacy's milliseconds per batch on an H100 with 16 cores.
_TARGETS_MS = {"crops": 22, "zstd": 39}


@dataclass(frozen=True)
class Streamed:
    #: The mean time from one batch to the next.
    ms: float
    timed: list[Batch]
    #: The context's counters as the mean per batch, and its peaks as they stand.
    stats: dict[str, int]
    #: Whether every batch was as expected; None without expected values.
    correct: bool | None


def time_streamed(
    context: zj.Context,
    root: Path | str,
    case: Case,
    expected: Expected | None = None,
    *,
    runs: int = 5,
    depth: int = 2,
) -> Streamed:
    """Times `runs` rounds of `depth + 1` batches, or as many as the device can hold for checking.

    Reads that are in flight together may end together, so only whole rounds give a true mean. The
    clock starts after one round and stops before the last `depth` batches, so that the pipeline is
    equally full at both ends.
    """
    if runs < 1:
        raise ValueError(f"the number of runs must be at least 1, not {runs}")
    buffers = buffers_on(context.device)
    buffers.trim_pool()
    in_flight = depth + 1
    fitting = buffers.spare_bytes() // case.nbytes
    timed = in_flight * max(1, min(runs, (fitting - in_flight - depth) // in_flight))
    batches = [case.batch(index) for index in range(in_flight + timed + depth)]
    array = open_array(context, case.store.path(root))
    buffers.fill_pool(len(batches), case.shape, case.store.dtype)

    before = context.stats()
    results, arrivals = [], []
    for result in context.prefetch((build_view(array, batch) for batch in batches), depth):
        arrivals.append(time.perf_counter())
        results.append(result)
    stats = stats_since(context, before, len(batches))

    correct = None
    if expected is not None:
        correct = all(expected.matches(*pair) for pair in zip(batches, results, strict=True))
    ms = 1e3 * (arrivals[depth + timed] - arrivals[depth]) / timed
    return Streamed(ms, batches[in_flight:][:timed], stats, correct)


def check_streamed(
    context: zj.Context, root: Path, case: Case, runs: int, rate: float, most: float | None
) -> Check:
    """`rate` is the floor's, in bytes per second, and `most` the multiple of it that is allowed."""
    expected = Expected(context.device, root, case.store)
    streamed = time_streamed(context, root, case, expected, runs=runs)
    needed = mean_needed_bytes(root, case.store, streamed.timed)
    floor_ms = min(1e3 * needed / rate, streamed.ms)
    target = None if context.device == "cpu" else _TARGETS_MS.get(case.name)
    targets = {}
    if target:
        targets[f" in under {target} ms"] = streamed.ms < target
    if most:
        targets[f" within {most} times the floor"] = streamed.ms <= most * floor_ms
    return Check(
        section="streamed",
        name=f"{case.name} streamed" + " and".join(targets),
        measured=(
            f"{format_duration(streamed.ms)}, {format_floor(streamed.ms, floor_ms)}; "
            f"read {format_size(streamed.stats['bytes_read'])}; "
            f"decode {decode_side(streamed.stats)}"
        ),
        figures={
            "ms": streamed.ms,
            "floor_ms": floor_ms,
            "batches": len(streamed.timed),
            "needed_bytes": needed,
            **streamed.stats,
        },
        met=all(targets.values()) if targets else None,
        correct=bool(streamed.correct),
    )
