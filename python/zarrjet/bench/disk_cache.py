"""Times a second epoch through the disk cache, against the same store on the same disk."""

from __future__ import annotations

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import zarrjet as zj
from zarrjet._figures import format_duration, format_size
from zarrjet.bench.catalog import Case
from zarrjet.bench.remote import CONNECTIONS, DELAY_MS, counted, serve
from zarrjet.bench.report import Check
from zarrjet.bench.system import files_in, lives_in_memory
from zarrjet.bench.timing import Timing, open_array, time_tensorstore, zarrjet_runs

MOST = 1.15
#: A server's versions of younger files are not trusted.
_SETTLED_SECONDS = 4


def _check(name: str, timing: Timing, local: Timing, requests: float) -> Check:
    """No read that asks for its chunks' versions can end before the server has answered."""
    round_trips_ms = DELAY_MS * math.ceil(requests / CONNECTIONS)
    bound = f"; their round trips take {round_trips_ms} ms" if round_trips_ms else ""
    stats = timing.stats
    return Check(
        section="disk-cache",
        name=name,
        measured=(
            f"{format_duration(timing.ms)} against {format_duration(local.ms)}, "
            f"{timing.ms / local.ms:.2f} times; {format_size(stats['bytes_from_disk_cache'])} "
            f"from the cache, {stats['bytes_read']} bytes from the store, "
            f"{requests:.0f} requests{bound}"
        ),
        figures={"ms": timing.ms, "local_ms": local.ms, "requests": requests, **stats},
        met=stats["bytes_read"] == 0 and timing.ms <= MOST * local.ms,
        correct=bool(timing.correct and local.correct),
    )


def check_disk_cache(
    new_context: Callable[..., zj.Context], device: str, root: Path, case: Case, runs: int
) -> Iterator[Check]:
    """One context fills the cache from the server, and others are timed, as later jobs would be."""
    files = [file.stat() for file in files_in(case.store.path(root))]
    time.sleep(max(0, max(file.st_mtime for file in files) + _SETTLED_SECONDS - time.time()))
    size = 2 * sum(file.st_size + (16 << 10) for file in files) + (1 << 20)
    reference = time_tensorstore(device, root, case, runs=runs)
    steps = partial(zarrjet_runs, root=root, case=case, reference=reference, runs=runs)
    with (
        contextlib.closing(serve(root)) as server,
        tempfile.TemporaryDirectory(dir=root, prefix=".cache-") as folder,
    ):
        url = f"{server.url}/{case.store.path(root).name}"
        caching = partial(new_context, disk_cache=folder, disk_cache_size=size)

        def in_turns(immutable: bool, cold: bool) -> tuple[Timing, Timing, float]:
            """The pace of a shared disk, and of its host, drifts by more than the target allows."""
            with caching() as context, new_context() as other:
                array = open_array(context, url, immutable=immutable)
                cached = steps(context, cold=cold, array=array, stored=Path(folder))
                turns = zip(cached, steps(other, cold=cold), strict=True)
                (timing, local), totals = counted(server, lambda: list(turns)[-1])
            return timing, local, float(totals[0]) // len(case.batches(runs))

        with caching() as context:
            list(steps(context, array=open_array(context, url, immutable=True)))
        os.sync()  # write-back would disturb the timings
        for cold in (False,) if lives_in_memory(root) else (False, True):
            for immutable in (False, True) if not cold else (True,):
                how = "immutable" if immutable else "validated"
                name = f"{case.name} through disk_cache, {how}, {'cold' if cold else 'warm'}"
                yield _check(name, *in_turns(immutable, cold))
