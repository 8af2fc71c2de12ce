"""Times a model's steps with and without a write in the background after each."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import zarrjet as zj
from zarrjet._figures import encode_side, format_duration, format_size
from zarrjet.bench.buffers import Buffer, buffers_on
from zarrjet.bench.peer import import_tensorstore
from zarrjet.bench.report import Check
from zarrjet.bench.timing import stats_since
from zarrjet.bench.writes import describe_place, scratch_directory

STEP_MS = 50.0
_TARGET_RATIO = 1.05
_WARM_UP = 2
_STEPS_PER_RUN = 4


class _Model:
    """A step keeps the whole device busy with passes over memory, and then fetches a value."""

    def __init__(self, work: Buffer, step_ms: float) -> None:
        self._work, self._passes = work, 8
        self.step()
        for _ in range(2):
            start = time.perf_counter()
            self.step()
            ms = 1e3 * (time.perf_counter() - start)
            self._passes = max(1, round(self._passes * step_ms / ms))

    def step(self) -> int:
        for _ in range(self._passes):
            self._work += 1
        return int(self._work[0])


def _time_steps(model: _Model, steps: range, states: Buffer, array: zj.Array | None) -> float:
    """The mean in ms, until the last write is stored."""
    start = time.perf_counter()
    for step in steps:
        model.step()
        if array is not None:
            array.write_async(step, states[step % len(states)])
    if array is not None:
        array.context.flush()
    return 1e3 * (time.perf_counter() - start) / len(steps)


def check_rollout(
    context: zj.Context, root: Path, written: NDArray[Any], runs: int, step_ms: float
) -> Check:
    """Each step writes the next slab of `written`, to an array of the default chunks and codec."""
    buffers, host = buffers_on(context.device), buffers_on("cpu")
    states, timed = buffers.holding(written), range(_WARM_UP, _WARM_UP + _STEPS_PER_RUN * runs)
    model = _Model(buffers.empty((4 * written[0].size,), np.dtype(np.uint32)), step_ms)
    with scratch_directory(root, timed.stop * written[0].nbytes) as directory:
        path, place = directory / "rollout.zarr", describe_place(directory)
        array = context.create(path, shape=(timed.stop, *written.shape[1:]), dtype=written.dtype)
        _time_steps(model, range(_WARM_UP), states, array)
        warmed_up = context.stats()
        alone_ms = _time_steps(model, timed, states, None)
        ms = _time_steps(model, timed, states, array)
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
        stored = import_tensorstore().open(spec).result().read().result()
    correct = all(
        host.equal(state, host.holding(written[step % len(written)]))
        for step, state in enumerate(stored)
    )
    ratio, stats = ms / alone_ms, stats_since(context, warmed_up, len(timed))
    # On the CPU, encoding and the model compete for the same cores.
    on_gpu = context.device != "cpu"
    return Check(
        section="rollout",
        name=f"a step that writes {format_size(written[0].nbytes)}"
        + (f", within {_TARGET_RATIO - 1:.0%}" if on_gpu else ""),
        measured=(
            f"{format_duration(ms)} against {format_duration(alone_ms)}, {ratio:.3f} times; "
            f"encode {encode_side(stats)}; in {place}"
        ),
        figures={"step_ms": ms, "alone_ms": alone_ms, "ratio": ratio, **stats},
        met=ratio <= _TARGET_RATIO if on_gpu else None,
        correct=correct,
    )
