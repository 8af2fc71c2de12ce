"""The memory that a read fills, and how it becomes the caller's result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from zarrjet import _native
from zarrjet._interop.element import Element, is_text
from zarrjet.errors import CorruptChunkError

Shape = tuple[int, ...]


@dataclass(slots=True)
class Destination:
    """`owner` keeps the memory at `data` alive. It is the result, unless `finish` makes one."""

    owner: Any
    data: int
    device: int = _native.CPU
    # A cudaStream_t whose earlier work the read must follow.
    stream: int = 0
    # In bytes; empty for C order.
    strides: Shape = ()
    # Runs once, after the read has succeeded and while its request is alive.
    finish: Callable[[], Any] | None = None

    def result(self) -> Any:
        return self.owner if self.finish is None else self.finish()

    def as_numpy(self, shape: Shape, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
        """Its host memory, without a copy."""
        interface = {
            "version": 3,
            "data": (self.data, False),
            "shape": shape,
            "strides": self.strides or None,
            "typestr": dtype.str,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))


def through_gpu(host: Destination, shape: Shape, element: Element, device: int) -> Destination:
    """A buffer on `device` that is copied to `host` once it is filled."""
    size = math.prod(shape) * element.size
    if size == 0:
        return host
    buffer = _native.Buffer(device, size)

    def finish() -> Any:
        target = host.as_numpy(shape, np.dtype(f"V{element.size}"))
        if target.flags.c_contiguous:
            buffer.copy_to_host(host.data)
        else:
            packed = np.empty(shape, target.dtype)
            buffer.copy_to_host(packed.ctypes.data)
            target[...] = packed
        return host.result()

    return Destination(buffer, buffer.data, device, finish=finish)


def through_references(host: Destination, element: Element, location: str) -> Destination:
    """A table of zj_string whose strings are copied into the NumPy array that `host` owns."""
    array = host.owner
    table = np.empty((array.size, 2), np.uintp)

    def finish() -> Any:
        try:
            items = _native.strings(table.ctypes.data, array.size, is_text(element.dtype))
        except UnicodeDecodeError as error:
            raise CorruptChunkError(f"{location}: a string is not UTF-8: {error}") from error
        array[...] = np.array(items, array.dtype).reshape(array.shape)
        return array

    return Destination(table, table.ctypes.data, finish=finish)
