"""Checks that a caller's `out` array can take a read."""

from typing import Any

import numpy as np

from zarrjet import _native
from zarrjet._interop.arguments import device_label
from zarrjet._interop.destination import Destination, Shape
from zarrjet._interop.element import Element
from zarrjet._interop.memory import inspect_memory
from zarrjet.errors import ArgumentError


def wrap_out(
    out: Any, shape: Shape, element: Element, device: int, stream: int | None
) -> Destination:
    """The destination that fills `out`, for a context on `device`."""
    memory = inspect_memory(out, device, stream)
    destination = memory.destination
    if memory.shape != shape:
        raise ArgumentError(f"out has shape {memory.shape}, but the view has shape {shape}")
    named = isinstance(memory.dtype, str)
    if memory.dtype != (element.name if named else element.dtype):
        raise ArgumentError(f"out has data type {memory.dtype}, but the view has {element.name}")
    if element.dlpack_type is None and not isinstance(out, np.ndarray):
        raise ArgumentError(f"out must be a NumPy array to hold {element.name}")
    if destination.device not in (_native.CPU, device):
        raise ArgumentError(
            f"out is on {device_label(destination.device)}, "
            f"but the array was opened for {device_label(device)}"
        )
    if memory.read_only:
        raise ArgumentError("out is read-only")
    if _may_overlap(shape, destination.strides, element.size):
        raise ArgumentError(f"out has elements that overlap (strides {destination.strides} bytes)")
    return destination


def _may_overlap(shape: Shape, strides: Shape, item_size: int) -> bool:
    """False where each dimension steps over all the finer ones, as in any slice or transpose."""
    if not strides or 0 in shape:
        return False
    span = item_size
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False
