"""Finds the bytes of a caller's buffer."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from zarrjet._interop.arguments import stream_handle, whole_number
from zarrjet._interop.memory import Memory, inspect_memory, only_dlpack
from zarrjet._optional import is_instance
from zarrjet.errors import ArgumentError

_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__")


class Span(NamedTuple):
    address: int
    size: int
    #: The stream whose work on the memory comes first.
    stream: int
    #: It keeps the memory and the stream alive.
    owner: object


def find_span(buf: Any, size: int | None, offset: int, stream: Any, *, filled: bool) -> Span:
    """`size` bytes from `offset` of `buf`, or all the rest. A read needs them to be `filled`."""
    handle = None if stream is None else stream_handle(stream)
    memory, item_size = _inspect(buf, handle, filled)
    place = memory.destination
    if filled and memory.read_only:
        raise ArgumentError("the buffer is read-only")
    total = math.prod(memory.shape) * item_size
    if total and place.strides:
        steps = list(zip(memory.shape, place.strides, strict=True))
        if not _is_dense(reversed(steps), item_size) and not _is_dense(steps, item_size):
            raise ArgumentError(f"the buffer must be contiguous, but has strides {place.strides}")
    offset = whole_number("dev_offset", offset)
    size = max(0, total - offset) if size is None else whole_number("size", size)
    if offset + size > total:
        raise ArgumentError(f"the buffer has {total} bytes, too few for {size} from byte {offset}")
    handle = place.stream if handle is None else handle
    return Span(place.data + offset, size, handle, (place, stream))


def _is_dense(steps: Iterable[tuple[int, int]], item_size: int) -> bool:
    for extent, stride in steps:
        if extent > 1 and stride != item_size:
            return False
        item_size *= extent
    return True


def _inspect(buf: Any, stream: int | None, filled: bool) -> tuple[Memory, int]:
    """The memory, and the size of an element."""
    if is_instance(buf, "torch", "Tensor"):
        return inspect_memory(buf if filled else buf.detach(), 0, stream), buf.element_size()
    if is_instance(buf, "jax", "Array"):
        if filled:
            raise ArgumentError("the buffer is a JAX array, which is read-only")
        buf = only_dlpack(buf)
    elif not any(hasattr(buf, name) for name in _PROTOCOLS):
        buf = _from_buffer_protocol(buf)
    memory = inspect_memory(buf, 0, stream)  # the driver tells which GPU it is on
    if memory.bits is not None:
        if memory.bits % 8:
            raise ArgumentError(f"the buffer holds {memory.dtype}; view it as bytes first")
        return memory, memory.bits // 8
    dtype = np.dtype(memory.dtype)
    if dtype.hasobject:
        raise ArgumentError(f"the buffer holds references (data type {dtype}), not bytes")
    return memory, dtype.itemsize


def _from_buffer_protocol(buf: Any) -> Any:
    if hasattr(buf, "__array_interface__"):
        return np.asarray(buf)
    try:
        view = memoryview(buf)
    except TypeError:
        raise ArgumentError(
            "the buffer must be bytes-like, or have __dlpack__ or __cuda_array_interface__, "
            f"but is a {type(buf).__name__}"
        ) from None
    plain = view.c_contiguous and "O" not in view.format
    return np.frombuffer(view, np.uint8) if plain else np.asarray(view)
