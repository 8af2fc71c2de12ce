"""The benchmark's model and its training step. Importing this needs PyTorch."""

from __future__ import annotations

import contextlib
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

Tensor = Any

_WIDTHS = (16, 32, 64, 128)
_MOST_LAYERS = 64


@dataclass(frozen=True)
class Size:
    """The channels and the number of the residual layers."""

    width: int
    layers: int


@contextlib.contextmanager
def deterministic() -> Iterator[None]:
    settings = torch.utils.deterministic
    enabled, fill = torch.are_deterministic_algorithms_enabled(), settings.fill_uninitialized_memory
    torch.use_deterministic_algorithms(True)
    settings.fill_uninitialized_memory = False  # it would add a pass over every new batch
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(enabled)
        settings.fill_uninitialized_memory = fill


class Trainer:
    """Residual convolutions that predict a chunk's lower levels from its upper ones.

    Trainers of one size start from the same weights.
    """

    def __init__(self, size: Size, levels: int, device: str) -> None:
        self._upper = levels // 2
        channels = [self._upper, *[size.width] * (size.layers + 1), levels - self._upper]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            layers = [
                torch.nn.Conv2d(channels[index], channels[index + 1], 3, padding=1)
                for index in range(len(channels) - 1)
            ]
        self._layers = [layer.to(device) for layer in layers]
        weights = [weight for layer in self._layers for weight in layer.parameters()]
        self._optimizer = torch.optim.Adam(weights, lr=1e-4)

    def step(self, batch: Tensor) -> tuple[float, int]:
        """Trains on a normalised chunk, in which land is 0. Returns its loss and its checksum.

        It waits for the current stream alone, so reads of later batches go on.
        """
        first, *residual, last = self._layers
        upper, lower = batch[:, : self._upper], batch[:, self._upper :]
        hidden = first(upper)
        for layer in residual:
            hidden = hidden + layer(torch.nn.functional.gelu(hidden))
        sea = lower != 0
        loss = ((last(hidden) - lower).square() * sea).sum() / sea.sum().clamp(min=1)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        checksum = batch.view(torch.int32).sum()
        return loss.item(), checksum.item()


def calibrate(shape: tuple[int, ...], device: str, step_ms: float) -> Size:
    """The size whose step on a resident batch of `shape` is nearest to `step_ms`."""
    batch = torch.ones(shape, device=device)

    def measure(width: int, layers: int) -> float:
        trainer = Trainer(Size(width, layers), shape[1], device)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            trainer.step(batch)
            times.append(1e3 * (time.perf_counter() - start))
        return statistics.median(times[2:])

    with deterministic():
        # Doubling the width at most quadruples the step, which leaves room to add layers.
        for width in _WIDTHS:
            if (one_ms := measure(width, 1)) > step_ms / 6:
                break
        if one_ms >= step_ms:
            return Size(width, 1)
        layers = 4
        for _ in range(2):
            layer_ms = max((measure(width, layers) - one_ms) / (layers - 1), one_ms / 20)
            layers = min(max(1 + round((step_ms - one_ms) / layer_ms), 2), _MOST_LAYERS)
    return Size(width, layers)
