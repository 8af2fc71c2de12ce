"""Three ways to feed a training loop the same normalised chunks. Importing this needs PyTorch."""

from __future__ import annotations

import multiprocessing
import shutil
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import torch

import zarrjet as zj
from zarrjet.bench.catalog import Store
from zarrjet.bench.model import Tensor
from zarrjet.bench.peer import open_store
from zarrjet.bench.system import Unavailable, core_count
from zarrjet.bench.timing import open_array

#: Yields the chunks at the given time indices, each complete in the device's memory.
Feed = Generator[Tensor, None, None]

#: A power of two divides exactly, so PyTorch's multiplying by the reciprocal gives the same bits.
_MEAN, _STD = 12.0, 8.0
_BATCHES_PER_WORKER = 2
_MOST_WORKERS = 12
_WORKER_TIMEOUT_S = 120


def _normalize(values: Tensor, device: str) -> Tensor:
    normal = ((values.to(device, non_blocking=True) - _MEAN) / _STD).nan_to_num_(0.0)
    if normal.is_cuda:
        torch.cuda.current_stream(normal.device).synchronize()
    return normal


def resident(device: str, root: Path | str, store: Store, times: Iterable[int]) -> Feed:
    values = _normalize(torch.from_numpy(open_store(root, store).read().result()), device)
    # A copy is aligned as the other feeds' batches are, and alignment can select another kernel.
    chunks = [chunk.clone() for chunk in values.split(1)]
    for time in times:
        yield chunks[time]


def prefetched(
    context: zj.Context, root: Path | str, store: Store, times: Iterable[int], depth: int = 2
) -> Feed:
    array = open_array(context, store.path(root))
    views = (array.lazy[time : time + 1].normalize(_MEAN, _STD, nan=0.0) for time in times)
    return context.prefetch(views, depth, framework="torch")


class _Chunks:
    """A map-style dataset. Each worker opens the store for itself."""

    def __init__(self, root: Path | str, store: Store) -> None:
        self._root, self._store = root, store
        self._array: Any = None

    def __len__(self) -> int:
        return self._store.shape[0]

    def __getitem__(self, time: int) -> Tensor:
        if self._array is None:
            self._array = open_store(self._root, self._store)
        return torch.from_numpy(self._array[time].read().result())


def worker_count(batch_bytes: int) -> int:
    """Leaves a quarter of the cores to the training and pinning threads."""
    total, _, free = shutil.disk_usage("/dev/shm")
    # A tmpfs without a limit reports a size of 0.
    fitting = (free // batch_bytes - 2) // _BATCHES_PER_WORKER if total else _MOST_WORKERS
    if fitting < 1:
        raise Unavailable(f"a DataLoader needs more than the {free >> 20} MiB free in /dev/shm")
    return max(1, min(3 * core_count() // 4, _MOST_WORKERS, fitting))


def data_loader(
    device: str, root: Path | str, store: Store, times: Iterable[int], workers: int
) -> Feed:
    """The workers only read. Normalising is left to the device, where it costs far less."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch"])
    loader = torch.utils.data.DataLoader(
        _Chunks(root, store),
        sampler=list(times),
        num_workers=workers,
        prefetch_factor=_BATCHES_PER_WORKER,
        pin_memory=device != "cpu",
        persistent_workers=True,
        multiprocessing_context=processes,
        timeout=_WORKER_TIMEOUT_S,
    )
    for batch in loader:
        yield _normalize(batch, device)
