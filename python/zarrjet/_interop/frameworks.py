"""Allocates results with NumPy, CuPy, PyTorch or JAX, each imported when first asked for."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from zarrjet import _native
from zarrjet._interop.arguments import choice, device_label
from zarrjet._interop.capture import RelaxedCapture, refuse_capturing
from zarrjet._interop.destination import Destination, Shape
from zarrjet._interop.element import Element
from zarrjet._optional import import_optional
from zarrjet.errors import ArgumentError, DeviceError, UnsupportedError

Framework = Literal["cupy", "torch", "jax", "numpy"]

# The last argument is the caller's stream, or None for the framework's current one.
#
# A framework's pool may hand out memory that work on its current stream is still using. So where
# the caller names another stream, that stream is first made to wait for the current one.
Allocator = Callable[[Shape, Element, int | None], Destination]

DLPACK_CUDA = 2
_DLPACK_BYTE = (1, 8)
LEGACY_STREAM = 1  # the spelling of the null stream in DLPack, which CUDA accepts too


def resolve_framework(framework: Framework | None, device: int) -> Framework:
    if framework is None:
        return "numpy" if device == _native.CPU else "cupy"
    choice("framework", framework, get_args(Framework))
    if framework == "cupy" and device == _native.CPU:
        raise ArgumentError('framework="cupy" needs a GPU, but the device is "cpu"')
    return framework


@functools.cache
def allocator(framework: Framework, device: int) -> Allocator:
    match resolve_framework(framework, device):
        case "numpy":
            return allocate_numpy
        case "cupy":
            return _cupy_allocator(device)
        case "torch":
            return _torch_allocator(device)
        case "jax":
            return _jax_allocator(device)


def allocate_numpy(shape: Shape, element: Element, stream: int | None = None) -> Destination:
    array = np.empty(shape, element.dtype)
    return Destination(array, array.ctypes.data)


def _lacking(framework: str, element: Element) -> UnsupportedError:
    return UnsupportedError(
        f"{framework} has no arrays of {element.name}. Convert the view with astype, or read it "
        'with framework="numpy" or "jax".'
    )


def _cupy_allocator(device: int) -> Allocator:
    cupy = import_optional(
        "cupy",
        "Install zarrjet[cu12] or zarrjet[cu13] to match your CUDA driver, or pass "
        'framework="torch", "jax" or "numpy".',
    )
    runtime, current_stream = cupy.cuda.runtime, cupy.cuda.get_current_stream

    def allocate_here(shape: Shape, element: Element, stream: int | None) -> Destination:
        dtype = element.dtype
        try:
            with RelaxedCapture():
                array = cupy.ndarray(shape, dtype)
        except (TypeError, ValueError) as error:
            if element.ml_type is None:
                raise
            raise _lacking(f"CuPy {cupy.__version__}", element) from error
        current = current_stream()
        if stream is None:
            stream = current.ptr
        elif stream != current.ptr:
            refuse_capturing(current.is_capturing())
            allocated = current.record()
            runtime.streamWaitEvent(stream, allocated.ptr)
        return Destination(array, array.data.ptr, device, stream)

    def allocate(shape: Shape, element: Element, stream: int | None) -> Destination:
        if runtime.getDevice() == device:
            return allocate_here(shape, element, stream)
        with cupy.cuda.Device(device):
            return allocate_here(shape, element, stream)

    return allocate


def _torch_allocator(device: int) -> Allocator:
    torch = import_optional("torch", 'framework="torch" needs PyTorch.')
    if device != _native.CPU and not torch.cuda.is_available():
        raise DeviceError(f"PyTorch {torch.__version__} cannot use {device_label(device)}")
    where = torch.device(device_label(device))

    def allocate(shape: Shape, element: Element, stream: int | None) -> Destination:
        # Its own types of fewer than 8 bits are only names, whose values it cannot read.
        if element.is_sub_byte or not hasattr(torch, element.name):
            raise _lacking(f"PyTorch {torch.__version__}", element)
        with RelaxedCapture(device != _native.CPU):
            tensor = torch.empty(shape, dtype=getattr(torch, element.name), device=where)
        if device == _native.CPU:
            return Destination(tensor, tensor.data_ptr())
        current = torch.cuda.current_stream(device)
        if stream is None:
            stream = current.cuda_stream
        elif stream != current.cuda_stream:
            with torch.cuda.device(device):
                refuse_capturing(torch.cuda.is_current_stream_capturing())
            if stream in (0, LEGACY_STREAM):
                torch.cuda.default_stream(device).wait_stream(current)
            else:
                torch.cuda.ExternalStream(stream, device=where).wait_stream(current)
        return Destination(tensor, tensor.data_ptr(), device, stream)

    return allocate


@dataclass(frozen=True)
class _FinishedBuffer:
    """Offers a filled GPU buffer by DLPack. No stream has to wait for it."""

    buffer: _native.Buffer
    shape: Shape
    dlpack_type: tuple[int, int]
    device: int

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("zarrjet hands over its buffer where it is, without copying")
        versioned = max_version is not None and max_version[0] >= 1
        return self.buffer.to_dlpack(self.shape, *self.dlpack_type, versioned)


def _jax_allocator(device: int) -> Allocator:
    advice = 'framework="jax" needs JAX.'
    jax, jax_dlpack = import_optional("jax", advice), import_optional("jax.dlpack", advice)
    where = _jax_device(jax, device)

    def refuse_narrowing(element: Element) -> None:
        if (narrow := jax.dtypes.canonicalize_dtype(element.dtype)) != element.dtype:
            raise ArgumentError(
                f"JAX would narrow these {element.name} values to {narrow}. "
                'Call jax.config.update("jax_enable_x64", True), or use another framework.'
            )

    def allocate(shape: Shape, element: Element, stream: int | None) -> Destination:
        refuse_narrowing(element)
        size = math.prod(shape) * element.size
        # JAX packs values of fewer than 8 bits, which it does as it takes them from the host.
        if device == _native.CPU or size == 0 or element.dlpack_type is None or element.is_sub_byte:
            destination = allocate_numpy(shape, element)
            hand_over = functools.partial(jax.device_put, destination.owner, where)
        else:
            buffer = _native.Buffer(device, size)
            destination = Destination(buffer, buffer.data, device, stream or 0)
            # Not every JAX takes the 8-bit floats by DLPack.
            as_bytes = element.ml_type is not None and element.size == 1
            offered = _DLPACK_BYTE if as_bytes else element.dlpack_type
            finished = _FinishedBuffer(buffer, shape, offered, device)
            hand_over = functools.partial(jax_dlpack.from_dlpack, finished)

        def finish() -> Any:
            refuse_narrowing(element)  # the setting may differ where a future is resolved
            array = hand_over()
            return array if array.dtype == element.dtype else array.view(element.dtype)

        destination.finish = finish
        return destination

    return allocate


def _jax_device(jax: Any, device: int) -> Any:
    if device == _native.CPU:
        return jax.local_devices(backend="cpu")[0]
    try:
        return next(d for d in jax.local_devices(backend="gpu") if d.local_hardware_id == device)
    except (RuntimeError, StopIteration) as error:
        raise DeviceError(f"JAX {jax.__version__} cannot use {device_label(device)}") from error
