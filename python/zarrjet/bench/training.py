"""Trains one model from each feed, and compares them. Importing this needs PyTorch."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import zarrjet as zj
from zarrjet._figures import format_duration
from zarrjet.bench import feeds
from zarrjet.bench.catalog import Store
from zarrjet.bench.model import Size, Trainer, calibrate, deterministic
from zarrjet.bench.report import Check
from zarrjet.bench.system import Unavailable, cpu_seconds

STEP_MS = 50.0
#: The largest relative difference between two runs' losses at any step.
LOSS_TOLERANCE = 1e-5

_TARGET_RATIO = 1.05
#: As many steps as a DataLoader queues batches at most. The warm-up drains what it queued while
#: starting, and as many are drawn beyond the end, so that every feed loads until the clock stops.
_MARGIN = 24


@dataclass(frozen=True)
class Run:
    """The times are for the steps after the warm-up. The lists cover every step."""

    step_ms: float
    #: The share of the time between the end of one step and the arrival of the next batch.
    waiting: float
    #: Of this process and its workers.
    cpu_seconds: float
    losses: list[float]
    checksums: list[int]

    def loss_difference(self, other: Run) -> float:
        """The largest relative difference, or NaN if a loss is not finite."""
        mine, theirs = np.array(self.losses), np.array(other.losses)
        return float(np.max(np.abs(mine - theirs) / np.abs(theirs)))

    def agrees_with(self, other: Run) -> bool:
        return self.checksums == other.checksums and self.loss_difference(other) <= LOSS_TOLERANCE


class Experiment:
    """Sizes a model for `device`. Each run then trains it anew, on the same shuffled chunks."""

    def __init__(
        self, device: str, root: Path | str, store: Store, step_ms: float = STEP_MS, steps: int = 40
    ) -> None:
        if steps < 1:
            raise ValueError(f"the number of steps must be at least 1, not {steps}")
        if store.shape[1] < 2:
            raise Unavailable("the model needs two levels, and the store has one at this scale")
        if device != "cpu" and not torch.cuda.is_available():
            raise Unavailable(f"PyTorch {torch.__version__} cannot use {device}")
        self._device, self._root, self._store, self._steps = device, root, store, steps
        rng, count = np.random.default_rng(5), store.shape[0]
        epochs = range(math.ceil((steps + 2 * _MARGIN) / count))
        self._times = [int(index) for _ in epochs for index in rng.permutation(count)]
        with self._on_device():
            self.size: Size = calibrate((1, *store.shape[1:]), device, step_ms)

    def resident(self) -> Run:
        return self._train(feeds.resident(self._device, self._root, self._store, self._times))

    def refine(self, step_ms: float) -> Run:
        """Corrects the model's depth by a run on resident data, and returns such a run of it."""
        run, size = self.resident(), self.size
        layers = max(1, round((size.layers + 1) * step_ms / run.step_ms) - 1)
        if size.layers < 8 or abs(run.step_ms / step_ms - 1) < 0.02:
            return run
        self.size = Size(size.width, layers)
        return self.resident()

    def zarrjet(self, context: zj.Context, depth: int = 2) -> Run:
        return self._train(feeds.prefetched(context, self._root, self._store, self._times, depth))

    def data_loader(self, workers: int) -> Run:
        where = self._device, self._root, self._store
        return self._train(feeds.data_loader(*where, self._times, workers))

    def _on_device(self) -> contextlib.AbstractContextManager[object]:
        on_cpu = self._device == "cpu"
        return contextlib.nullcontext() if on_cpu else torch.cuda.device(self._device)

    def _train(self, feed: feeds.Feed) -> Run:
        with self._on_device(), deterministic(), contextlib.closing(feed):
            trainer = Trainer(self.size, self._store.shape[1], self._device)
            outcomes = [trainer.step(next(feed)) for _ in range(_MARGIN)]
            waited, cpu_before, start = 0.0, cpu_seconds(), time.perf_counter()
            for _ in range(self._steps):
                asked = time.perf_counter()
                batch = next(feed)
                waited += time.perf_counter() - asked
                outcomes.append(trainer.step(batch))
                del batch  # as in the warm-up, so that no more memory has to be allocated
            elapsed = time.perf_counter() - start
            cpu = cpu_seconds() - cpu_before
        return Run(
            step_ms=1e3 * elapsed / self._steps,
            waiting=waited / elapsed,
            cpu_seconds=cpu,
            losses=[loss for loss, _ in outcomes],
            checksums=[checksum for _, checksum in outcomes],
        )


def _check(name: str, run: Run, resident: Run, target: float | None = None) -> Check:
    ratio, difference = run.step_ms / resident.step_ms, run.loss_difference(resident)
    comparison = f"{ratio:.3f} times resident; losses differ by {difference:.0e}"
    if run is resident:
        comparison = f"loss {run.losses[0]:.4f}, then {run.losses[-1]:.4f}"
    return Check(
        section="training",
        name=name + (f", within {target - 1:.0%}" if target else ""),
        measured=(
            f"step {format_duration(run.step_ms)}, waiting {run.waiting:.1%}, "
            f"CPU {run.cpu_seconds:.2f} s; {comparison}"
        ),
        figures={
            "step_ms": run.step_ms,
            "waiting": run.waiting,
            "cpu_seconds": run.cpu_seconds,
            "ratio": ratio,
            "loss_difference": difference,
        },
        met=None if target is None else ratio <= target,
        correct=run.agrees_with(resident),
    )


def check_training(
    context: zj.Context, root: Path, store: Store, step_ms: float = STEP_MS
) -> Iterator[Check]:
    on_gpu = context.device != "cpu"
    try:
        experiment = Experiment(context.device, root, store, step_ms)
        resident = experiment.refine(step_ms)
        size = experiment.size
        name = f"resident data, {size.layers + 2} convolutions of {size.width} channels"
        yield _check(name, resident, resident)
        # On the CPU, decoding and training compete for the same cores.
        target = _TARGET_RATIO if on_gpu else None
        yield _check("zarrjet's prefetch", experiment.zarrjet(context), resident, target)
        workers = feeds.worker_count(math.prod(store.shape[1:]) * store.dtype.itemsize)
        name = f"DataLoader over tensorstore, num_workers={workers}"
        yield _check(name, experiment.data_loader(workers), resident)
    finally:
        if on_gpu:
            torch.cuda.empty_cache()
