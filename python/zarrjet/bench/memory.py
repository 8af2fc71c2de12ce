"""Checks that reads take only what they need from storage, and keep to their memory budget."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import zarrjet as zj
from zarrjet.bench.buffers import Buffer, buffers_on
from zarrjet.bench.catalog import Case, build_view
from zarrjet.bench.report import Check
from zarrjet.bench.timing import open_array, time_tensorstore

_TILE_LIMIT = 16_000_000
_SMALL_BUDGET = 256 << 20
_COPIES = 10


@dataclass(frozen=True)
class _Usage:
    correct: bool
    bytes_read: int
    #: Peak and budget of the working memory, for "gpu" and "host".
    memory: dict[str, tuple[int, int]]

    @property
    def within_budget(self) -> bool:
        return all(peak <= budget for peak, budget in self.memory.values())


def _read_once(context: zj.Context, paths: list[Path], case: Case, expected: Buffer) -> _Usage:
    """Reads the case's first batch from all of `paths` in one call, and closes the context."""
    with context:
        buffers = buffers_on(context.device)
        out = buffers.empty((len(paths), *case.shape), case.store.dtype)
        buffers.poison(out)
        views = [build_view(open_array(context, path), case.batch()) for path in paths]
        zj.stack(views).read(out=out)
        stats = context.stats()
        memory = {"host": (stats["peak_host_memory"], context.host_memory)}
        if context.device != "cpu":
            memory = {"gpu": (stats["peak_gpu_memory"], context.gpu_memory), **memory}
        correct = all(buffers.equal(out[copy], expected) for copy in range(len(paths)))
        return _Usage(correct, stats["bytes_read"], memory)


def _mib(size: int) -> str:
    return f"{size / (1 << 20):.0f}"


def _tile_check(usage: _Usage) -> Check:
    return Check(
        section="memory",
        name="the surface tile reads under 16 MB",
        measured=f"{usage.bytes_read / 1e6:.1f} MB",
        figures={"bytes_read": usage.bytes_read},
        met=0 < usage.bytes_read < _TILE_LIMIT,
        correct=usage.correct,
    )


def _budget_check(case: Case, side: str, usage: _Usage) -> Check:
    peak, budget = usage.memory[side]
    return Check(
        section="memory",
        name=f"{case.name} with {side}_memory={_mib(budget)}MiB",
        measured=f"peak {_mib(peak)} MiB",
        figures={f"peak_{side}_memory": peak},
        met=usage.within_budget,
        correct=usage.correct,
    )


def _growth_check(case: Case, once: _Usage, tenfold: _Usage) -> Check:
    figures = {"bytes_read_once": once.bytes_read, "bytes_read_tenfold": tenfold.bytes_read}
    measured = []
    for side, (peak, budget) in once.memory.items():
        grown = tenfold.memory[side][0]
        measured.append(f"{side} {_mib(peak)}, then {_mib(grown)}, of {_mib(budget)} MiB")
        figures |= {
            f"peak_{side}_memory_once": peak,
            f"peak_{side}_memory_tenfold": grown,
            f"{side}_memory": budget,
        }
    nothing_shared = tenfold.bytes_read > (_COPIES - 1) * once.bytes_read
    measured.append(f"read {tenfold.bytes_read / once.bytes_read:.1f}x")
    return Check(
        section="memory",
        name=f"ten times {case.name} keeps to the same budget",
        measured="; ".join(measured),
        figures=figures,
        met=once.within_budget and tenfold.within_budget and nothing_shared,
        correct=once.correct and tenfold.correct,
    )


def check_memory(
    new_context: Callable[..., zj.Context], device: str, root: Path, case: Case
) -> Iterator[Check]:
    """The checks that concern a workload. `new_context` takes `Context`'s memory keywords."""
    path = case.store.path(root)
    expected = time_tensorstore(device, root, case, runs=0).values[0]
    side = "host" if device == "cpu" else "gpu"
    small = new_context(**{f"{side}_memory": _SMALL_BUDGET})
    yield _budget_check(case, side, _read_once(small, [path], case, expected))
    if case.name == "surface":
        yield _tile_check(_read_once(new_context(), [path], case, expected))
    if case.name == "ocean":
        once = _read_once(new_context(), [path], case, expected)
        with tempfile.TemporaryDirectory() as scratch:
            links = [Path(scratch, str(copy)) for copy in range(_COPIES)]
            for link in links:
                link.symlink_to(path)
            yield _growth_check(case, once, _read_once(new_context(), links, case, expected))
