"""Finds the memory of a caller's array, of any framework."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from zarrjet import _native
from zarrjet._interop.destination import Destination, Shape
from zarrjet._interop.element import dlpack_type_name
from zarrjet._interop.frameworks import DLPACK_CUDA, LEGACY_STREAM
from zarrjet._optional import is_instance
from zarrjet.errors import ArgumentError

DLPACK_HOST = (1, 3)  # pageable and pinned
DLPACK_GPU = (DLPACK_CUDA, 13)  # device and managed


@dataclass(slots=True)
class Memory:
    """Where an array's elements are, and the stream whose work on them comes first."""

    destination: Destination
    shape: Shape
    # A NumPy dtype, or the name of a numeric type.
    dtype: np.dtype[Any] | str
    read_only: bool = False
    # Of an element, where DLPack has described it.
    bits: int | None = None


def inspect_memory(out: Any, device: int, stream: int | None) -> Memory:
    if isinstance(out, np.ndarray):
        destination = Destination(out, out.ctypes.data, strides=out.strides)
        return Memory(destination, out.shape, out.dtype, not out.flags.writeable)
    if is_instance(out, "cupy", "ndarray"):
        return _from_cupy(out, stream)
    if is_instance(out, "torch", "Tensor"):
        return _from_torch(out, stream)
    if is_instance(out, "jax", "Array"):
        raise ArgumentError('out is a JAX array, which is read-only; pass framework="jax" instead')
    if hasattr(out, "__dlpack__"):
        return _from_dlpack(out, stream)
    if hasattr(out, "__cuda_array_interface__"):
        return _from_cuda_array_interface(out, device, stream)
    raise ArgumentError(
        "out must be a NumPy array, or have __dlpack__ or __cuda_array_interface__, "
        f"but is a {type(out).__name__}"
    )


def only_dlpack(array: Any) -> SimpleNamespace:
    """Lets `inspect_memory` take a JAX array, whose memory is only to be read."""
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


def _from_cupy(out: Any, stream: int | None) -> Memory:
    device = out.device.id
    if stream is None:
        stream = sys.modules["cupy"].cuda.get_current_stream(device).ptr
    destination = Destination(out, out.data.ptr, device, stream, out.strides)
    return Memory(destination, out.shape, out.dtype)


def _from_torch(out: Any, stream: int | None) -> Memory:
    torch = sys.modules["torch"]
    if out.requires_grad:
        raise ArgumentError("out requires gradients, which a read would bypass; pass out.detach()")
    if out.layout != torch.strided or out.is_conj() or out.is_neg():
        raise ArgumentError("out must be a dense tensor, and not a conjugate or negative view")
    if out.device.type not in ("cpu", "cuda"):
        raise ArgumentError(f"out is on {out.device}, which is neither the CPU nor a CUDA GPU")
    strides = tuple(step * out.element_size() for step in out.stride())
    destination = Destination(out, out.data_ptr(), strides=strides)
    if out.is_cuda:
        destination.device = out.device.index
        if stream is None:
            stream = torch.cuda.current_stream(out.device).cuda_stream
        destination.stream = stream
    return Memory(destination, tuple(out.shape), str(out.dtype).removeprefix("torch."))


def _from_dlpack(out: Any, stream: int | None) -> Memory:
    kind, device = out.__dlpack_device__()
    if kind in DLPACK_HOST:
        device, stream = _native.CPU, None
    elif kind in DLPACK_GPU:
        stream = stream or LEGACY_STREAM  # the producer makes it wait for its own work
    else:
        raise ArgumentError(f"out is on DLPack device type {kind}, neither the CPU nor a CUDA GPU")
    try:
        capsule = out.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer older than DLPack 1.0
        capsule = out.__dlpack__(stream=stream)
    data, shape, steps, dlpack_type, read_only = _native.inspect_dlpack(capsule)
    strides = tuple(step * dlpack_type[1] // 8 for step in steps)
    destination = Destination((out, capsule), data, device, stream or 0, strides, lambda: out)
    return Memory(destination, shape, dlpack_type_name(dlpack_type), read_only, dlpack_type[1])


def _from_cuda_array_interface(out: Any, device: int, stream: int | None) -> Memory:
    """The interface names no device, so the memory is taken to be on the context's."""
    if device == _native.CPU:
        raise ArgumentError("out is on a GPU, but the array was opened for cpu")
    interface = out.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ArgumentError("the array has a mask, which zarrjet cannot honour")
    data, read_only = interface["data"]
    if stream is None:
        stream = interface.get("stream") or 0
    destination = Destination(out, data, device, stream, tuple(interface.get("strides") or ()))
    return Memory(destination, tuple(interface["shape"]), np.dtype(interface["typestr"]), read_only)
