"""Checks that a long run of small batches leaves memory and descriptors flat."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from pathlib import Path

import zarrjet as zj
from zarrjet._figures import decode_side
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.catalog import Case, build_view, small_crops
from zarrjet.bench.expected import Expected
from zarrjet.bench.report import Check
from zarrjet.bench.system import descriptor_count, resident_bytes
from zarrjet.bench.timing import open_array

BATCHES = 10_000

_MIB = 1 << 20
#: The growth that counts as flat. The driver hands out GPU memory 2 MiB at a time.
_TOLERANCES = {"GPU memory": 2 * _MIB, "resident memory": 8 * _MIB, "descriptors": 0}


def _usage(context: zj.Context) -> dict[str, int]:
    context.flush()
    gc.collect()
    usage = {"resident memory": resident_bytes(), "descriptors": descriptor_count()}
    gpu = buffers_on(context.device).gpu_bytes_in_use()
    return usage if gpu is None else {"GPU memory": gpu, **usage}


def check_soak(
    context: zj.Context, root: Path | str, case: Case, batches: int = BATCHES
) -> Iterator[Check]:
    """Compares the usage after a tenth of the batches, small crops of the case's store, and all."""
    if batches < 10:
        raise ValueError(f"a soak needs at least 10 batches, not {batches}")
    crops = small_crops(case.store)
    expected = Expected(context.device, root, case.store)
    array = open_array(context, case.store.path(root))
    labelled = ((build_view(array, batch), batch) for batch in map(crops.batch, range(batches)))
    marks, usages, right = (batches // 10, batches), [], 0
    for count, (result, batch) in enumerate(context.prefetch(labelled), 1):
        right += expected.matches(batch, result)
        if count in marks:
            usages.append(_usage(context))

    early, late = usages
    for name in early:
        first, last = (
            f"{usage[name]}" if name == "descriptors" else f"{usage[name] / _MIB:.1f} MiB"
            for usage in usages
        )
        yield Check(
            section="soak",
            name=f"flat {name}",
            measured=(
                f"{first} after {marks[0]} batches, {last} after {batches}; "
                f"decode {decode_side(context.stats())}"
            ),
            figures={"early": early[name], "late": late[name], "batches": batches},
            met=late[name] - early[name] <= _TOLERANCES[name],
            correct=right == batches,
        )
