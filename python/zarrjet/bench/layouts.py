"""Times reads of whole chunks in many layouts: against the floor, and under each decoder."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import zarrjet as zj
from zarrjet._figures import decode_side, format_duration, format_size
from zarrjet.bench.buffers import Buffer, Buffers, buffers_on
from zarrjet.bench.catalog import Case, Store, first_chunks
from zarrjet.bench.floor import needed_bytes
from zarrjet.bench.report import Check, format_floor
from zarrjet.bench.system import files_in, load_into_cache
from zarrjet.bench.timing import Reference, Timing, open_array, stats_since, time_zarrjet

DECODERS = ("auto", "native", "host")

#: Bytes per second at which a result can be written, however few bytes are stored.
_RESULT_RATE = 400e9
_MOST_OVER_FASTER = 1.1
#: The router's reads stop at this size, by which the sides' times grow in proportion.
_MOST_ROUTED_BYTES = 256 << 20
#: A read takes turns under the decoders until this is spent, so short reads get more runs.
_SECONDS_PER_READ = 0.06
#: The median of these leaves out a run in which the context's working memory grew.
_FEWEST_TURNS = 3
_MOST_TURNS_PER_RUN = 4


def _sizes(root: Path, case: Case) -> dict[str, float]:
    store = case.store
    stored = needed_bytes(root, store, case.batch())
    chunk_bytes = math.prod(store.chunks) * store.dtype.itemsize
    return {
        "chunks": case.nbytes // chunk_bytes,
        "chunk_bytes": chunk_bytes,
        "bytes": case.nbytes,
        "stored_bytes": stored,
        "compression_ratio": case.nbytes / stored,
    }


def check_layout(
    context: zj.Context,
    root: Path,
    case: Case,
    written: NDArray[Any],
    runs: int,
    rate: float,
    *,
    has_target: bool,
) -> Check:
    """`written` is the whole store, and `rate` the best from the page cache to the device."""
    expected = buffers_on(context.device).holding(written[case.batch()[0]])
    timing = time_zarrjet(context, root, case, Reference([], [expected] * (1 + runs)), runs=runs)
    ms, sizes = timing.ms, _sizes(root, case)
    floor_ms = 1e3 * max(sizes["stored_bytes"] / rate, case.nbytes / _RESULT_RATE)
    target_ms = 2 * floor_ms + 3
    return Check(
        section="layouts",
        name=case.name + (f" within {format_duration(target_ms)}" if has_target else ""),
        measured=(
            f"{format_duration(ms)}, {format_floor(ms, floor_ms)}; {format_size(case.nbytes)} "
            f"from {format_size(sizes['stored_bytes'])}; decode {decode_side(timing.stats)}"
        ),
        figures={"ms": ms, "floor_ms": floor_ms, "target_ms": target_ms, **sizes, **timing.stats},
        met=ms <= target_ms if has_target else None,
        correct=bool(timing.correct),
    )


def _counts(store: Store) -> list[int]:
    """Powers of four, and the most chunks that the router reads of `store`."""
    chunk_bytes = math.prod(store.chunks) * store.dtype.itemsize
    most = min(math.prod(store.grid), max(1, _MOST_ROUTED_BYTES // chunk_bytes))
    return [4**power for power in range(most.bit_length()) if 2 * 4**power <= most] + [most]


def _time_in_turns(
    buffers: Buffers,
    readers: Mapping[str, tuple[zj.Context, zj.View]],
    expected: Buffer,
    runs: int,
) -> dict[str, Timing]:
    """The order changes with each turn, so that the machine's drift favours no reader."""
    out = buffers.empty(expected.shape, expected.dtype)
    names = list(readers)
    before = {name: context.stats() for name, (context, _) in readers.items()}
    times_ms: dict[str, list[float]] = {name: [] for name in names}
    correct = dict.fromkeys(names, True)
    deadline = math.inf
    for turn in range(1 + _MOST_TURNS_PER_RUN * runs):
        for index in range(len(names)):
            name = names[(turn + index) % len(names)]
            buffers.poison(out)
            start = time.perf_counter()
            readers[name][1].read(out=out)
            buffers.synchronize()
            times_ms[name].append(1e3 * (time.perf_counter() - start))
            correct[name] &= buffers.equal(out, expected)
        deadline = min(deadline, time.perf_counter() + _SECONDS_PER_READ)
        if turn >= _FEWEST_TURNS and time.perf_counter() > deadline:
            break
    return {
        name: Timing(ms[1:], stats_since(readers[name][0], before[name], len(ms)), correct[name])
        for name, ms in times_ms.items()
    }


def _judge(name: str, sizes: Mapping[str, float], timings: Mapping[str, Timing]) -> Check:
    ms = {decoder: timing.ms for decoder, timing in timings.items()}
    ratio = ms["auto"] / min(ms["native"], ms["host"])
    auto, native = timings["auto"].stats, timings["native"].stats
    return Check(
        section="router",
        name=f"{name}, {sizes['chunks']} x {format_size(sizes['chunk_bytes'])}",
        measured=(
            "  ".join(f"{decoder} {format_duration(ms[decoder]):>8}" for decoder in DECODERS)
            + f"  {ratio:.2f} times the faster; decode {decode_side(auto)}"
        ),
        figures={
            **{f"{decoder}_ms": ms[decoder] for decoder in DECODERS},
            "auto_over_faster": ratio,
            "runs": len(timings["auto"].runs_ms),
            **sizes,
            **{key: auto[key] for key in ("bytes_decoded_gpu", "bytes_decoded_cpu")},
            "native_bytes_decoded_cpu": native["bytes_decoded_cpu"],
        },
        met=ratio <= _MOST_OVER_FASTER,
        correct=all(timing.correct for timing in timings.values()),
    )


def check_router(
    contexts: Mapping[str, zj.Context], root: Path, store: Store, written: NDArray[Any], runs: int
) -> Iterator[Check]:
    """Reads more and more chunks of `store`. `contexts` has one for each of `DECODERS`."""
    buffers = buffers_on(contexts["auto"].device)
    load_into_cache(files_in(store.path(root)))
    arrays = {name: open_array(context, store.path(root)) for name, context in contexts.items()}
    for count in _counts(store):
        case = first_chunks(store.name, store, count)
        (box,) = case.batch()
        readers = {name: (contexts[name], array.lazy[box]) for name, array in arrays.items()}
        timings = _time_in_turns(buffers, readers, buffers.holding(written[box]), runs)
        yield _judge(store.name, _sizes(root, case), timings)
