"""Runs the benchmark's sections."""

from __future__ import annotations

import contextlib
import importlib.metadata
import itertools
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import zarrjet as zj
from zarrjet._figures import format_duration
from zarrjet.bench import codecs, rollout, soak
from zarrjet.bench.adapters import ADAPTERS, check_adapter
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.cache import Side, check_cache
from zarrjet.bench.catalog import (
    CASES,
    COLD_CEILING,
    FEW_CORES,
    FULL_CORES,
    GUARDS,
    LAYOUTS,
    NO_SLOWER,
    SMALL_CHUNKS,
    WORKLOADS,
    WRITTEN,
    Case,
    Ceiling,
    cases,
)
from zarrjet.bench.disk_cache import check_disk_cache
from zarrjet.bench.fields import Values
from zarrjet.bench.files import check_files, check_statistics
from zarrjet.bench.floor import best_rate, mean_needed_bytes
from zarrjet.bench.layouts import DECODERS, check_layout, check_router
from zarrjet.bench.memory import check_memory
from zarrjet.bench.remote import check_https, check_remote
from zarrjet.bench.report import Check, Report, Row, verdict
from zarrjet.bench.samplers import SAMPLERS, check_samplers
from zarrjet.bench.stores import Progress, make_stores
from zarrjet.bench.streamed import check_streamed
from zarrjet.bench.system import (
    Unavailable,
    core_count,
    files_in,
    lives_in_memory,
    on_cores,
    require_package,
)
from zarrjet.bench.timing import time_both_cold, time_tensorstore, time_zarrjet
from zarrjet.bench.write_layouts import check_write_layout
from zarrjet.bench.writes import check_write

#: The cases of each section, in the order in which they run. The soak and the files precede
#: PyTorch, which frees memory and descriptors in the background and loads a cuFile of its own. The
#: last section empties the page cache.
_CASES = {
    "workloads": WORKLOADS,
    "guards": GUARDS,
    "layouts": LAYOUTS,
    "router": SMALL_CHUNKS + tuple(n for n in LAYOUTS if n not in ("zstd-air-1", "zstd-cells-4")),
    "memory": WORKLOADS,
    "streamed": WORKLOADS,
    "samplers": ("crops",),
    "cache": ("ocean", "weather"),
    "adapters": ("weather",),
    "soak": ("crops",),
    "files": ("weather",),
    "training": ("ocean",),
    "write": ("weather", "ocean", "zstd"),
    "write-layouts": WRITTEN,
    "rollout": ("ocean",),
    "codecs": ("weather", "ocean", "crops"),
    "remote": WORKLOADS,
    "disk-cache": WORKLOADS,
    "cpu": WORKLOADS,
    "cold": WORKLOADS,
}
SECTIONS = tuple(_CASES)

Measurement = Callable[[], Iterable[Row | Check]]


@dataclass(frozen=True)
class Settings:
    cases: Sequence[str] = CASES
    sections: Sequence[str] = SECTIONS
    runs: int = 5
    scale: float = 1.0
    #: The cores that the process had before it was confined, if it was.
    all_cores: Sequence[int] = ()
    #: These five go to every `Context`.
    device: str | None = None
    decoder: Literal["auto", "native", "nvcomp", "host"] = "auto"
    threads: int | None = None
    encoder: Literal["auto", "native", "nvcomp", "host"] = "auto"
    io: Literal["auto", "cufile", "posix", "direct"] = "auto"


def _schedule(settings: Settings, device: str) -> list[tuple[str, Case]]:
    sections = set(settings.sections)
    if device == "cpu" and "workloads" in sections:
        sections = sections - {"workloads"} | {"cpu"}
    catalog = cases(settings.scale)
    steps = [
        (section, catalog[name])
        for section in SECTIONS
        if section in sections
        for name in _CASES[section]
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
        self._values = Values()
        #: What the steps of the current section share.
        self._section = contextlib.ExitStack()
        self._decoders: dict[str, zj.Context] = {}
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
                    "encoder": settings.encoder,
                    "io": settings.io,
                    "cores": core_count(),
                    "threads": context.threads,
                    "runs": settings.runs,
                    "scale": settings.scale,
                }
            )
        buffers_on(self._device)  # without CuPy, fail before writing gigabytes
        self._steps = _schedule(settings, self._device)

    def _new_context(self, device: str | None, **options: Any) -> zj.Context:
        """Every measurement gets its own, so that the peaks are its own."""
        settings = self._settings
        beside_gpu = device == "cpu" and settings.device != "cpu"
        chosen = {"decoder": settings.decoder, "encoder": settings.encoder, "io": settings.io}
        sides: dict[str, Any] = {} if beside_gpu else chosen
        return zj.Context(device=device, threads=settings.threads, **sides | options)

    def _measure_route(self, device: str, cold: bool, suffix: str = "") -> str:
        route = f"{'disk' if cold else 'page cache'} to {'host' if device == 'cpu' else 'GPU'}"
        route += suffix
        if route not in self._report.rates:
            stores = {case.store.path(self._root) for _, case in self._steps}
            files = [file for store in stores for file in files_in(store)]
            rate = self._report.rates[route] = best_rate(files, buffers_on(device), cold=cold)
            self._progress(f"{route}: {rate / 1e9:.1f} GB/s")
        return route

    def _compare(self, section: str, case: Case) -> Iterator[Row]:
        device = "cpu" if section == "cpu" else self._device
        root, runs, cold = self._root, self._settings.runs, section == "cold"
        route = self._measure_route(device, cold)
        with self._new_context(device) as context:
            if cold:
                reference, timing = time_both_cold(context, root, case, runs)
            else:
                reference = time_tensorstore(device, root, case, runs=runs)
                timing = time_zarrjet(context, root, case, reference, runs=runs)
        yield Row(
            section=section,
            case=case.name,
            route=route,
            zarrjet_runs_ms=timing.runs_ms,
            tensorstore_runs_ms=reference.runs_ms,
            target=case.target if section == "workloads" else 1 if cold else NO_SLOWER,
            batch_bytes=case.nbytes,
            needed_bytes=mean_needed_bytes(root, case.store, case.batches(runs)[1:]),
            stats=timing.stats,
            correct=bool(timing.correct),
        )

    def _has_ceilings(self) -> bool:
        return self._device != "cpu" and core_count() >= FULL_CORES

    def _ceiling(self, case: Case) -> Ceiling:
        """The limits that apply with this device and these cores."""
        if case.ceiling is None or self._device == "cpu" or core_count() < FEW_CORES:
            return Ceiling()
        if self._has_ceilings():
            return replace(case.ceiling, few_cores=None)
        return Ceiling(few_cores=case.ceiling.few_cores)

    def _read_layout(self, case: Case) -> Iterator[Check]:
        require_package(case.store.writer)
        rate = self._report.best_rate(self._measure_route(self._device, cold=False))
        written, runs = self._values.of(case.store), self._settings.runs
        full = self._has_ceilings()
        with self._new_context(self._device) as context:
            yield check_layout(context, self._root, case, written, runs, rate, has_target=full)

    def _route(self, case: Case) -> Iterator[Check]:
        require_package(case.store.writer)
        if not self._decoders:
            self._section.callback(self._decoders.clear)
            self._decoders |= {
                name: self._section.enter_context(self._new_context(self._device, decoder=name))
                for name in DECODERS
            }
        written = self._values.of(case.store)
        return check_router(self._decoders, self._root, case.store, written, self._settings.runs)

    def _against_all_cores(self, row: Row, most: float) -> Iterator[Check]:
        """The floor is measured on cores that the readers were kept from."""
        if len(self._settings.all_cores) < FULL_CORES:
            raise Unavailable(f"its floor needs --cores on a machine with {FULL_CORES}")
        with on_cores(self._settings.all_cores[:FULL_CORES]):
            route = self._measure_route(self._device, False, f" with {FULL_CORES} cores")
        yield self._report.against_route(row, route, most)

    def _in_context(
        self, measure: Callable[..., Iterable[Check] | Check], *arguments: Any
    ) -> Iterator[Check]:
        """Calls `measure` with a new context, and then the `arguments`."""
        with self._new_context(self._device) as context:
            outcome = measure(context, *arguments)
            yield from [outcome] if isinstance(outcome, Check) else outcome

    def _stream(self, case: Case) -> Iterator[Check]:
        rate = self._report.best_rate(self._measure_route(self._device, cold=False))
        most = self._ceiling(case).streamed
        return self._in_context(check_streamed, self._root, case, self._settings.runs, rate, most)

    def _read_cached(self, side: Side, case: Case) -> Iterator[Check]:
        if side == "gpu" and self._device == "cpu":
            raise Unavailable("the device is the CPU")
        new_context = partial(self._new_context, self._device)
        return check_cache(new_context, side, self._root, case, self._settings.runs)

    def _train(self, case: Case) -> Iterator[Check]:
        require_package("torch")
        from zarrjet.bench import training

        step_ms = training.STEP_MS * self._settings.scale
        return self._in_context(training.check_training, self._root, case.store, step_ms)

    def _write_layout(self, case: Case) -> Iterator[Check]:
        store, runs, full = case.store, self._settings.runs, self._has_ceilings()
        require_package(store.writer)
        written = self._values.of(store)
        return self._in_context(check_write_layout, self._root, store, written, runs, full)

    def _roll_out(self, case: Case) -> Iterator[Check]:
        written, runs = self._values.of(case.store), self._settings.runs
        step_ms = rollout.STEP_MS * self._settings.scale
        return self._in_context(rollout.check_rollout, self._root, written, runs, step_ms)

    def _measurements(self, section: str, case: Case) -> dict[str, Measurement]:
        """The parts of a step that can fail without each other, by name."""
        name, root = f"{section}/{case.name}", self._root
        runs, scale = self._settings.runs, self._settings.scale
        measure = self._in_context
        match section:
            case "layouts":
                return {name: partial(self._read_layout, case)}
            case "router":
                return {name: partial(self._route, case)}
            case "memory":
                new_context = partial(self._new_context, self._device)
                return {name: partial(check_memory, new_context, self._device, root, case)}
            case "streamed":
                return {name: partial(self._stream, case)}
            case "samplers":
                settings = root, runs, scale, self._has_ceilings()
                return {
                    f"samplers/{kind}": partial(measure, check_samplers, kind, *settings)
                    for kind in SAMPLERS
                }
            case "cache":
                return {f"{name}/{s}": partial(self._read_cached, s, case) for s in get_args(Side)}
            case "adapters":
                return {
                    f"{name}/{one}": partial(measure, check_adapter, one, root, case.store, runs)
                    for one in ADAPTERS
                }
            case "soak":
                return {
                    name: partial(measure, soak.check_soak, root, case, round(soak.BATCHES * scale))
                }
            case "training":
                return {name: partial(self._train, case)}
            case "write":
                return {name: partial(measure, check_write, root, case.store, runs)}
            case "write-layouts":
                return {name: partial(self._write_layout, case)}
            case "rollout":
                return {name: partial(self._roll_out, case)}
            case "codecs":
                return {
                    name: partial(
                        measure, codecs.check_codecs, root, case.store, min(runs, codecs.RUNS)
                    )
                }
            case "files":
                rates = partial(check_files, self._device, root, runs, scale)
                return {"files/rates": rates, "files/statistics": check_statistics}
            case "remote":
                most_ms = self._ceiling(case).remote_ms
                steps = {name: partial(measure, check_remote, root, case, runs, most_ms)}
                if case.ceiling and case.ceiling.remote_ms:
                    steps[f"{name}/https"] = partial(measure, check_https, root, case, runs)
                return dict(steps)
            case "disk-cache":
                new_context = partial(self._new_context, self._device)
                return {
                    name: partial(check_disk_cache, new_context, self._device, root, case, runs)
                }
            case _:
                return {name: partial(self._compare, section, case)}

    def _record(self, name: str, outcome: Row | Check) -> None:
        if isinstance(outcome, Check):
            self._report.checks.append(outcome)
            self._progress(f"{outcome.name}: {outcome.measured}, {verdict(outcome)}")
            return
        self._report.rows.append(outcome)
        self._progress(
            f"{name}: {format_duration(outcome.zarrjet_ms)} against "
            f"{format_duration(outcome.tensorstore_ms)}, {outcome.speedup:.2f}x, {verdict(outcome)}"
        )

    def _attempt(self, name: str, measure: Measurement) -> None:
        report = self._report
        try:
            buffers_on(self._device).trim_pool()
            for outcome in measure():
                self._record(name, outcome)
        except Unavailable as reason:
            report.notes.append(f"{name}: not run, since {reason}.")
            self._progress(report.notes[-1])
        except Exception as error:
            kind = "" if isinstance(error, zj.Error) else f"{type(error).__name__}: "
            report.errors.append(f"{name}: {kind}{error}")
            self._progress(report.errors[-1])
            if sys.flags.dev_mode:
                traceback.print_exc()

    def run(self) -> Report:
        report, steps = self._report, self._steps
        if self._device == "cpu" and any(section == "router" for section, _ in steps):
            report.notes.append("router: not run, since the device is the CPU.")
            steps = self._steps = [step for step in steps if step[0] != "router"]
        storeless = ("files", "rollout", "samplers")
        stores = [case.store for section, case in steps if section not in storeless]
        make_stores(self._root, stores, self._progress, self._values)
        report.setup["tensorstore"] = importlib.metadata.version("tensorstore")
        if self._settings.scale != 1:
            report.notes.append("The stores are scaled down; the targets are for their full size.")
        if any(section == "cold" for section, _ in steps) and lives_in_memory(self._root):
            report.notes.append(f"Cold disk: not applicable, since {self._root} is in memory.")
            steps = [(section, case) for section, case in steps if section != "cold"]
        for _, group in itertools.groupby(steps, lambda step: step[0]):
            with self._section:
                for section, case in group:
                    for name, measure in self._measurements(section, case).items():
                        self._attempt(name, measure)
        # Any workload may have raised the floor's rate, so these come last.
        catalog = cases(self._settings.scale)
        warm = "cpu" if self._device == "cpu" else "workloads"
        for row in report.rows:
            ceiling = self._ceiling(catalog[row.case])
            if row.section == warm and (ceiling.one_call or ceiling.ms):
                self._record(row.case, report.against_floor(row, ceiling.one_call, ceiling.ms))
            if row.section == "cold":
                check = report.against_floor(row, COLD_CEILING, None)
                self._record(row.case, replace(check, name=f"cold {check.name}"))
            if row.section == warm and ceiling.few_cores:
                against = partial(self._against_all_cores, row, ceiling.few_cores)
                self._attempt(f"floor/{row.case}", against)
        return report


def run(root: Path | str, settings: Settings, progress: Progress = lambda _: None) -> Report:
    """Makes the stores that `root` lacks and measures. A failure does not end the run."""
    return _Suite(Path(root).absolute(), settings, progress).run()
