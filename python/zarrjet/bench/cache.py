"""Times reads from a chunk cache that holds the whole store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import zarrjet as zj
from zarrjet._figures import decode_side, format_duration, format_size
from zarrjet.bench.catalog import Case
from zarrjet.bench.expected import Expected
from zarrjet.bench.report import Check
from zarrjet.bench.streamed import Streamed, time_streamed
from zarrjet.bench.timing import Reference, Timing, time_zarrjet

Side = Literal["gpu", "host"]

_TARGET_GB_S = 70
#: With the decoded size, this holds the store however badly it compresses.
_HEADROOM = 64 << 20


def _check(case: Case, side: Side, timing: Timing | Streamed) -> Check:
    streamed, stats = isinstance(timing, Streamed), timing.stats
    gb_s = case.nbytes / timing.ms / 1e6
    name = f"{case.name} from {side}_cache, {'streamed' if streamed else 'one call'}"
    met = None
    if side == "gpu":
        met = stats["bytes_read"] == 0 < stats["bytes_from_cache"]
        if streamed:
            name += f" at {_TARGET_GB_S} GB/s"
            met = met and gb_s >= _TARGET_GB_S
    return Check(
        section="cache",
        name=name,
        measured=(
            f"{gb_s:.1f} GB/s, {format_duration(timing.ms)}; "
            f"{format_size(stats['bytes_from_cache'])} from the cache, "
            f"{stats['bytes_read']} bytes from the store; decode {decode_side(stats)}"
        ),
        figures={"gb_s": gb_s, "ms": timing.ms, **stats},
        met=met,
        correct=bool(timing.correct),
    )


def check_cache(
    new_context: Callable[..., zj.Context], side: Side, root: Path, case: Case, runs: int
) -> Iterator[Check]:
    """`case` reads its whole store, and `new_context` takes `Context`'s cache keywords."""
    with new_context(**{f"{side}_cache": case.nbytes + _HEADROOM}) as context:
        expected = Expected(context.device, root, case.store)
        reference = Reference([], [expected.values.reshape(case.shape)] * (1 + runs))
        # The warm-up of the single calls fills the cache.
        yield _check(case, side, time_zarrjet(context, root, case, reference, runs=runs))
        yield _check(case, side, time_streamed(context, root, case, expected, runs=runs))
