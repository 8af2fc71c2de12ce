"""The memory that batches are read into. All of the benchmark's CuPy code is here."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zarrjet.bench.catalog import Shape
from zarrjet.bench.system import core_count

#: A C-contiguous NumPy or CuPy array.
Buffer = Any
#: Each reads some bytes into the start of the array that it is given, and returns their number.
Fills = Iterable[Callable[[NDArray[np.uint8]], int]]

#: No element of any store consists of this byte alone.
POISON = 0xA5


class Buffers(Protocol):
    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Buffer: ...

    def holding(self, values: NDArray[Any]) -> Buffer:
        """`values` in this memory, which for the host may be the same array."""

    def poison(self, buffer: Buffer) -> None:
        """Overwrites every element with a value that no store holds, and waits for that."""

    def equal(self, first: Buffer, second: Buffer) -> bool:
        """Compares bit for bit."""

    def synchronize(self) -> None: ...

    def spare_bytes(self) -> int:
        """How much a measurement may fill with results that it keeps."""

    def gpu_bytes_in_use(self) -> int | None:
        """By every process, as the driver counts; None for host memory."""

    def fill_pool(self, count: int, shape: Shape, dtype: np.dtype[Any]) -> None:
        """Leaves poisoned memory for `count` results with the allocator, as a loop's would have."""

    def trim_pool(self) -> None:
        """Returns the allocator's idle memory to the system."""

    def staging(self, shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """Where a CPU reader puts a batch first; None if it can fill the buffer itself."""

    def deliver(self, part: NDArray[Any], out: Buffer, offset: int) -> None:
        """Starts moving a part of the staging array to the byte `offset` of `out`."""

    def collect(self, values: Buffer, part: NDArray[Any]) -> None:
        """Copies `values` to a part of the staging array, and waits for that."""

    def lane(self, piece_size: int, pieces: int) -> Callable[[Fills], None]:
        """One thread's route from files to this memory, which fills its `pieces` in turn.

        It returns once the bytes are there.
        """


class HostBuffers:
    _PIECE_SIZE = 4 << 20

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(core_count())

    def _in_pieces(self, work: Callable[..., object], *buffers: Buffer) -> list[object]:
        flat = [buffer.reshape(-1).view(np.uint8) for buffer in buffers]
        starts = range(0, len(flat[0]), self._PIECE_SIZE)
        pieces = [[one[start : start + self._PIECE_SIZE] for start in starts] for one in flat]
        return list((self._pool.map if len(starts) > 1 else map)(work, *pieces))

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Buffer:
        return np.empty(shape, dtype)

    def holding(self, values: NDArray[Any]) -> Buffer:
        return np.ascontiguousarray(values)

    def poison(self, buffer: Buffer) -> None:
        self._in_pieces(lambda piece: piece.fill(POISON), buffer)

    def equal(self, first: Buffer, second: Buffer) -> bool:
        return first.shape == second.shape and all(self._in_pieces(np.array_equal, first, second))

    def synchronize(self) -> None:
        """Host reads are complete when they return."""

    def spare_bytes(self) -> int:
        return os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4

    def gpu_bytes_in_use(self) -> None:
        return None

    def fill_pool(self, count: int, shape: Shape, dtype: np.dtype[Any]) -> None:
        """NumPy keeps no pool."""

    def trim_pool(self) -> None:
        """NumPy keeps no pool."""

    def staging(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        return None

    def deliver(self, part: NDArray[Any], out: Buffer, offset: int) -> None:
        """Without staging, the part is in place."""

    def collect(self, values: Buffer, part: NDArray[Any]) -> None:
        """Without staging, the part is the values."""

    def lane(self, piece_size: int, pieces: int) -> Callable[[Fills], None]:
        ring = np.ones((pieces, piece_size), np.uint8)

        def move(fills: Fills) -> None:
            for turn, fill in enumerate(fills):
                fill(ring[turn % pieces])

        return move


class GpuBuffers:
    """Makes its GPU the calling thread's current one."""

    def __init__(self, ordinal: int) -> None:
        try:
            self._cupy = importlib.import_module("cupy")
            self._cupyx = importlib.import_module("cupyx")
        except ImportError as error:
            raise ImportError(
                "measuring on a GPU needs CuPy: install cupy-cuda12x or cupy-cuda13x, "
                "or pass --device cpu"
            ) from error
        self._device = self._cupy.cuda.Device(ordinal)
        self._device.use()

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Buffer:
        return self._cupy.empty(shape, dtype)

    def holding(self, values: NDArray[Any]) -> Buffer:
        buffer, contiguous = self.empty(values.shape, values.dtype), np.ascontiguousarray(values)
        self.deliver(contiguous, buffer, 0)
        self.synchronize()
        return buffer

    def poison(self, buffer: Buffer) -> None:
        buffer.data.memset(POISON, buffer.nbytes)
        self.synchronize()

    def equal(self, first: Buffer, second: Buffer) -> bool:
        bits = np.dtype(f"u{first.dtype.itemsize}")
        return bool(self._cupy.array_equal(first.view(bits), second.view(bits)))

    def synchronize(self) -> None:
        self._device.synchronize()

    def spare_bytes(self) -> int:
        free, _ = self._device.mem_info
        return int(free) // 2

    def gpu_bytes_in_use(self) -> int:
        free, total = self._device.mem_info
        return int(total - free)

    def fill_pool(self, count: int, shape: Shape, dtype: np.dtype[Any]) -> None:
        for buffer in [self.empty(shape, dtype) for _ in range(count)]:
            self.poison(buffer)

    def trim_pool(self) -> None:
        self._cupy.get_default_memory_pool().free_all_blocks()

    def staging(self, shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
        pinned: NDArray[Any] = self._cupyx.empty_pinned(shape, dtype)
        return pinned

    def deliver(self, part: NDArray[Any], out: Buffer, offset: int) -> None:
        (out.data + offset).copy_from_host_async(part.ctypes.data, part.nbytes)

    def collect(self, values: Buffer, part: NDArray[Any]) -> None:
        values.get(out=part)

    def lane(self, piece_size: int, pieces: int) -> Callable[[Fills], None]:
        cuda = self._cupy.cuda
        stream = cuda.Stream(non_blocking=True)
        target = self.empty((piece_size,), np.dtype(np.uint8))
        slots = [self.staging(target.shape, target.dtype) for _ in range(pieces)]
        ring = [(slot, slot.ctypes.data, cuda.Event(disable_timing=True)) for slot in slots]

        def move(fills: Fills) -> None:
            self._device.use()
            for turn, fill in enumerate(fills):
                slot, address, copied = ring[turn % len(ring)]
                copied.synchronize()
                target.data.copy_from_host_async(address, fill(slot), stream)
                copied.record(stream)
            stream.synchronize()

        return move


def buffers_on(device: str) -> Buffers:
    """The memory of a `Context.device`: "cpu" or "cuda:N"."""
    return HostBuffers() if device == "cpu" else GpuBuffers(int(device.partition(":")[2] or 0))
