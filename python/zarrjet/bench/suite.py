"""Runs the benchmark's sections."""

from __future__ import annotations

import importlib.metadata
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import zarrjet as zj
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.catalog import GUARDS, NO_SLOWER, WORKLOADS, Case, cases
from zarrjet.bench.floor import best_rate, needed_bytes
from zarrjet.bench.memory import check_memory
from zarrjet.bench.report import Report, Row, format_duration, verdict
from zarrjet.bench.stores import Progress, make_stores
from zarrjet.bench.system import core_count, files_in, lives_in_memory
from zarrjet.bench.timing import time_tensorstore, time_zarrjet

#: In the order in which they run: the last one empties the page cache.
SECTIONS = ("workloads", "guards", "memory", "cpu", "cold")


@dataclass(frozen=True)
class Settings:
    cases: Sequence[str] = WORKLOADS + GUARDS
    sections: Sequence[str] = SECTIONS
    runs: int = 5
    scale: float = 1.0
    #: These three go to every `Context`.
    device: str | None = None
    decoder: Literal["auto", "nvcomp", "host"] = "auto"
    threads: int | None = None


def _schedule(settings: Settings, device: str) -> list[tuple[str, Case]]:
    sections = set(settings.sections)
    if device == "cpu" and "workloads" in sections:
        sections = sections - {"workloads"} | {"cpu"}
    catalog = cases(settings.scale)
    steps = [
        (section, catalog[name])
        for section in SECTIONS
        if section in sections
        for name in (GUARDS if section == "guards" else WORKLOADS)
        if name in settings.cases
    ]
    if not steps:
        raise ValueError("none of the chosen cases belongs to a chosen section")
    return steps


class _Suite:
    def __init__(self, root: Path, settings: Settings, progress: Progress) -> None:
        self._root = root
        self._settings = settings
        self._progress = progress
        with self._new_context(settings.device) as context:
            self._device = context.device
            self._report = Report(
                {
                    "zarrjet": zj.__version__,
                    "tensorstore": None,
                    "device": context.device,
                    "GPU": None if context.device == "cpu" else context.device_name,
                    "nvCOMP": context.nvcomp_version,
                    "decoder": settings.decoder,
                    "cores": core_count(),
                    "threads": context.threads,
                    "runs": settings.runs,
                    "scale": settings.scale,
                }
            )
        buffers_on(self._device)  # without CuPy, fail before writing gigabytes
        self._steps = _schedule(settings, self._device)

    def _new_context(self, device: str | None, **budgets: int) -> zj.Context:
        """Every measurement gets its own, so that the peaks are its own."""
        settings = self._settings
        beside_gpu = device == "cpu" and settings.device != "cpu"
        decoder = "auto" if beside_gpu else settings.decoder
        return zj.Context(device=device, decoder=decoder, threads=settings.threads, **budgets)

    def _measure_route(self, device: str, cold: bool) -> str:
        route = f"{'disk' if cold else 'page cache'} to {'host' if device == 'cpu' else 'GPU'}"
        if route not in self._report.rates:
            stores = {case.store.path(self._root) for _, case in self._steps}
            files = [file for store in stores for file in files_in(store)]
            rate = self._report.rates[route] = best_rate(files, buffers_on(device), cold=cold)
            self._progress(f"{route}: {rate / 1e9:.1f} GB/s")
        return route

    def _compare(self, section: str, case: Case) -> None:
        device = "cpu" if section == "cpu" else self._device
        root, runs, cold = self._root, self._settings.runs, section == "cold"
        route = self._measure_route(device, cold)
        reference = time_tensorstore(device, root, case, runs=runs, cold=cold)
        with self._new_context(device) as context:
            timing = time_zarrjet(context, root, case, reference, runs=runs, cold=cold)
        timed = case.batches(runs)[1:]
        distinct = timed[:1] if all(batch == timed[0] for batch in timed) else timed
        row = Row(
            section=section,
            case=case.name,
            route=route,
            zarrjet_runs_ms=timing.runs_ms,
            tensorstore_runs_ms=reference.runs_ms,
            target=case.target if section == "workloads" else NO_SLOWER,
            batch_bytes=math.prod(case.shape) * case.store.dtype.itemsize,
            needed_bytes=sum(needed_bytes(root, case.store, b) for b in distinct) // len(distinct),
            stats=timing.stats,
            correct=bool(timing.correct),
        )
        self._report.rows.append(row)
        self._progress(
            f"{section}/{case.name}: {format_duration(row.zarrjet_ms)} against "
            f"{format_duration(row.tensorstore_ms)}, {row.speedup:.2f}x, {verdict(row)}"
        )

    def _check_memory(self, case: Case) -> None:
        new_context = partial(self._new_context, self._device)
        for check in check_memory(new_context, self._device, self._root, case):
            self._report.checks.append(check)
            self._progress(f"{check.name}: {check.measured}, {verdict(check)}")

    def run(self) -> Report:
        report, steps = self._report, self._steps
        make_stores(self._root, [case.store for _, case in steps], self._progress)
        report.setup["tensorstore"] = importlib.metadata.version("tensorstore")
        if self._settings.scale != 1:
            report.notes.append("The stores are scaled down; the targets are for their full size.")
        if any(section == "cold" for section, _ in steps) and lives_in_memory(self._root):
            report.notes.append(f"Cold disk: not applicable, since {self._root} is in memory.")
            steps = [(section, case) for section, case in steps if section != "cold"]
        for section, case in steps:
            try:
                if section == "memory":
                    self._check_memory(case)
                else:
                    self._compare(section, case)
            except zj.Error as error:
                report.errors.append(f"{section}/{case.name}: {error}")
                self._progress(report.errors[-1])
        return report


def run(root: Path | str, settings: Settings, progress: Progress = lambda _: None) -> Report:
    """Makes the stores that `root` lacks and measures. A failed read does not end the run."""
    return _Suite(Path(root).absolute(), settings, progress).run()
