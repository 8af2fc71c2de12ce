"""Turns the value of a write into memory that the library can read."""

import contextlib
import importlib.util
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zarrjet import _native
from zarrjet._core.operands import CONVERTIBLE, type_name
from zarrjet._core.reader import Readable, Reader
from zarrjet._interop.arguments import stream_handle
from zarrjet._interop.capture import RelaxedCapture
from zarrjet._interop.casting import cast, native, unmasked
from zarrjet._interop.destination import Shape
from zarrjet._interop.element import ML_TYPES, Element, element_of, is_text
from zarrjet._interop.frameworks import LEGACY_STREAM
from zarrjet._interop.memory import DLPACK_GPU, DLPACK_HOST, Memory, inspect_memory, only_dlpack
from zarrjet._interop.source import OWN_TYPE, Source
from zarrjet._optional import import_optional, is_instance
from zarrjet.errors import ArgumentError, Error, UnsupportedError

_SIZES = {name: size for name, (_, size) in CONVERTIBLE.items()} | {
    "complex64": 8,
    "complex128": 16,
}


def source_of(
    value: Any, element: Element, device: int, stream: Any = None, *, copy: bool = False
) -> Source:
    """The source for an array of `element` whose context is on `device`.

    With `copy` it is private, unless nothing at hand can copy the value's GPU memory.
    """
    target = _Target(element, device, copy)
    source = target.take(value, None if stream is None else stream_handle(stream))
    source.owner = source.owner, stream
    return source


def shape_and_type(value: Any, wanted: Element | None) -> tuple[Shape, Any]:
    """Of data for a new array. The type that is `wanted` tells records from rows."""
    if isinstance(value, Readable):
        return value.shape, _type_of(value._reader.element)
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return tuple(value.shape), value.dtype
    if hasattr(value, "__cuda_array_interface__"):
        interface = value.__cuda_array_interface__
        return tuple(interface["shape"]), interface["typestr"]
    if hasattr(value, "__dlpack__"):
        memory = inspect_memory(value, _native.CPU, None)
        return memory.shape, memory.dtype
    record = wanted.dtype if wanted and wanted.dlpack_type is None and wanted.dtype.names else None
    with _converting("an array"):
        array = np.asarray(value, record)
    return array.shape, array.dtype


@dataclass(slots=True)
class _Target:
    element: Element
    device: int
    copy: bool

    def take(self, value: Any, stream: int | None) -> Source:
        if isinstance(value, np.str_ | np.bytes_):
            value = value[:]
        if isinstance(value, np.ndarray | np.generic):
            with _converting(self.element.name):
                array = unmasked(value)
            return self._from_numpy(array)
        if is_instance(value, "cupy", "ndarray"):
            return self._from_cupy(value, stream)
        if is_instance(value, "torch", "Tensor"):
            return self._from_torch(value, stream)
        if is_instance(value, "jax", "Array"):
            return self._from_jax(value, stream)
        if isinstance(value, Readable):
            return self._from_view(value._reader, value._whole())
        if hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__"):
            return self._from_protocol(value, stream)
        if is_instance(value, "xarray", "DataArray") or is_instance(value, "xarray", "Variable"):
            return self.take(value.data, stream)
        if is_instance(value, "dask.array", "Array"):  # its `__array__` would drop a mask
            return self.take(value.compute(), stream)
        with _converting(self.element.name):
            if hasattr(value, "__array__"):
                return self._from_numpy(unmasked(value))
            array = cast(value, self._numpy_type())
        return self._from_own(array)

    def _from_own(self, array: NDArray[Any], name: str | None = None) -> Source:
        """As `_from_numpy`, for an array that nothing else holds."""
        return replace(replace(self, copy=False)._from_numpy(array, name), private=True)

    def _numpy_type(self) -> np.dtype[Any]:
        """What NumPy converts values to. The library takes them from there to an `MlType`."""
        return np.dtype(np.float64) if self.element.ml_type else self.element.dtype

    def _type_for(self, name: str) -> tuple[int, int] | None:
        """None where the library cannot take numbers of that type."""
        if name == self.element.name and name in _SIZES:
            return OWN_TYPE
        return CONVERTIBLE.get(name) if self.element.name in CONVERTIBLE else None

    def _from_numpy(self, array: NDArray[Any], name: str | None = None) -> Source:
        """`name` is the numeric type whose bits the array holds, if it is not its own."""
        shape, given = array.shape, array
        if 0 in array.strides:
            array = array[_distinct(array.strides)]
            given = array
        array = array.astype(native(array.dtype), copy=False)
        name = name or array.dtype.name
        if (kind := self._type_for(name)) is None:
            if name == "bfloat16":
                bits = array.view(np.uint16).astype(np.uint32)
                bits <<= 16
                array = bits.view(np.float32)
            elif name in ML_TYPES:
                array = array.view(element_of(json.dumps(name)).dtype)
            with _converting(self.element.name):
                array = cast(array, self._numpy_type())
                if self.element.variable_length:
                    return _string_table(array, shape, is_text(self.element.dtype))
            kind = self._type_for(array.dtype.name) or OWN_TYPE
        if self.copy and np.may_share_memory(array, given):
            array = array.copy("K")
        strides = _repeating(array.shape, array.strides)
        return Source(array, array.ctypes.data, shape, strides, kind, private=self.copy)

    def _from_gpu(self, memory: Memory, shape: Shape, *, private: bool) -> Source:
        """`memory` has `shape`, or a length of 1 where that repeats."""
        place, name = memory.destination, str(memory.dtype)
        strides = _repeating(memory.shape, place.strides or _packed(memory.shape, _SIZES[name]))
        kind = self._type_for(name) or OWN_TYPE
        return Source(
            place.owner, place.data, shape, strides, kind, place.device, place.stream, private
        )

    def _from_host(self, memory: Memory) -> Source:
        place, name = memory.destination, str(memory.dtype)
        if name not in _SIZES:
            raise UnsupportedError(f"values of {name} cannot be written")
        dtype = _holder(name)
        if 0 in memory.shape:  # it may have no address
            return self._from_numpy(np.empty(memory.shape, dtype), name)
        return self._from_numpy(place.as_numpy(memory.shape, dtype), name)

    def _stays_on(self, device: int, name: str) -> bool:
        """Other GPU values go through host memory."""
        return device == self.device and self._type_for(name) is not None

    def _from_cupy(self, array: Any, stream: int | None) -> Source:
        stays = self._stays_on(array.device.id, str(array.dtype))
        if stays and not self.copy:
            memory = inspect_memory(array, self.device, stream)
            return self._from_gpu(memory, array.shape, private=False)
        distinct = array[_distinct(array.strides)]
        with array.device, _cupy_stream(stream), RelaxedCapture():
            if not stays:
                return self._from_own(np.broadcast_to(distinct.get(), array.shape))
            memory = inspect_memory(distinct.copy("K"), self.device, stream)
        # The pool knows only the stream that allocated the value, which may not be the one copying.
        memory.destination.owner = memory.destination.owner, None if stream is None else array
        return self._from_gpu(memory, array.shape, private=True)

    def _from_torch(self, given: Any, stream: int | None) -> Source:
        torch = sys.modules["torch"]
        with _torch_stream(given, stream), RelaxedCapture(given.is_cuda):
            tensor = given.detach().resolve_conj().resolve_neg()
            if tensor.layout != torch.strided:
                tensor = tensor.to_dense()
            name = type_name(tensor.dtype)
            if name not in _SIZES or (name in ML_TYPES and self._type_for(name) is None):
                tensor = tensor.to(torch.complex64 if tensor.is_complex() else torch.float32)
            shape = tuple(tensor.shape)
            if not (
                tensor.is_cuda and self._stays_on(tensor.device.index, type_name(tensor.dtype))
            ):
                on_host = tensor[_distinct(tensor.stride())].cpu().expand(shape)
                return self._from_host(inspect_memory(on_host, self.device, None))
            if self.copy:
                tensor = tensor[_distinct(tensor.stride())].clone()
            memory = inspect_memory(tensor, self.device, stream)
        memory.destination.owner = tensor, None if stream is None else given.detach()
        return self._from_gpu(memory, shape, private=self.copy)

    def _from_jax(self, array: Any, stream: int | None) -> Source:
        first, *others = array.devices()
        on_one_gpu = first.platform == "gpu" and not others
        name = str(array.dtype)
        bits = ML_TYPES[name].bits if name in ML_TYPES else None
        packed = bits is not None and bits < 8
        if packed or not (on_one_gpu and self._stays_on(first.local_hardware_id, name)):
            return self._from_numpy(np.asarray(array))
        if self.copy:  # its values never change, but the next step may donate its memory
            array = array.copy()
        if bits == 8:  # not every JAX gives these by DLPack
            array = array.view(np.uint8)
        memory = inspect_memory(only_dlpack(array), self.device, stream)
        memory.dtype = name
        return self._from_gpu(memory, memory.shape, private=self.copy)

    def _from_view(self, reader: Reader, view: _native.View) -> Source:
        """All of it is read first, so it may overlap what is written."""
        name, size = reader.element.name, math.prod(view.shape)
        if name not in _SIZES or size == 0:
            return self._from_own(reader.read(view, "numpy"))
        if reader.device == _native.CPU or not self._stays_on(reader.device, name):
            array = np.empty(view.shape, _holder(name))
            reader.session.native.read(view, array.ctypes.data, _native.CPU, (), 0)
            return self._from_own(array, name)
        buffer = _native.Buffer(self.device, size * reader.element.size)
        reader.session.native.read(view, buffer.data, self.device, (), 0)
        strides, kind = _packed(view.shape, _SIZES[name]), self._type_for(name) or OWN_TYPE
        return Source(buffer, buffer.data, view.shape, strides, kind, self.device, private=True)

    def _from_protocol(self, value: Any, stream: int | None) -> Source:
        """CuPy does the copying, where GPU memory needs any."""
        by_dlpack = hasattr(value, "__dlpack__")
        if by_dlpack and (kind := value.__dlpack_device__()[0]) not in DLPACK_GPU:
            if kind not in DLPACK_HOST:
                raise ArgumentError(
                    f"the value is on DLPack device type {kind}, neither the CPU nor a CUDA GPU"
                )
            return self._from_host(inspect_memory(value, self.device, None))
        if by_dlpack or self.device != _native.CPU:
            memory = inspect_memory(value, self.device, stream)
            copies = self.copy and importlib.util.find_spec("cupy") is not None
            if self._stays_on(memory.destination.device, str(memory.dtype)) and not copies:
                return self._from_gpu(memory, memory.shape, private=False)
        cupy = import_optional("cupy", "zarrjet needs it to bring this GPU value to the host.")
        with _cupy_stream(stream):
            array = cupy.from_dlpack(value) if by_dlpack else cupy.asarray(value)
            source = self._from_cupy(array, stream)
            cupy.cuda.get_current_stream().synchronize()  # the producer's next work may be on any
        return source


def _type_of(element: Element) -> Any:
    if element.variable_length:
        return str if is_text(element.dtype) else bytes
    return element.name if element.ml_type else element.dtype


def _holder(name: str) -> np.dtype[Any]:
    """A type of NumPy's own for the bits of these numbers."""
    return np.dtype(f"u{_SIZES[name]}" if name in ML_TYPES else name)


def _distinct(strides: Shape) -> tuple[Any, ...]:
    """The index that leaves out what zero strides repeat, so that a copy does not spell it out."""
    return *(slice(1 if stride == 0 else None) for stride in strides), ...


def _repeating(shape: Shape, strides: Shape) -> Shape:
    return tuple(0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True))


def _packed(shape: Shape, size: int) -> Shape:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _string_table(array: NDArray[Any], shape: Shape, as_text: bool) -> Source:
    """A zj_string for each element."""
    items = array.ravel().tolist()
    if as_text:
        items = [item.encode() for item in items]
    elif strangers := [item for item in items if not isinstance(item, bytes)]:
        raise TypeError(f"expected bytes, not a {type(strangers[0]).__name__}")
    text = np.frombuffer(b"".join(items), np.uint8)
    sizes = np.fromiter(map(len, items), np.uintp, len(items))
    table = np.stack([np.cumsum(sizes) - sizes + np.uintp(text.ctypes.data), sizes], axis=1)
    strides = _repeating(array.shape, _packed(array.shape, 2 * table.itemsize))
    return Source((table, text), table.ctypes.data, shape, strides, private=True)


@contextlib.contextmanager
def _converting(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        if isinstance(error, Error):
            raise
        raise ArgumentError(f"the value cannot be converted to {name}: {error}") from error


def _cupy_stream(stream: int | None) -> Any:
    if stream is None:
        return contextlib.nullcontext()
    cuda = sys.modules["cupy"].cuda
    if stream in (0, LEGACY_STREAM):
        return cuda.Stream.null
    if hasattr(cuda.Stream, "from_external"):  # since CuPy 14, which deprecates the other way
        return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, stream)))
    return cuda.ExternalStream(stream)


def _torch_stream(tensor: Any, stream: int | None) -> Any:
    if stream is None or not tensor.is_cuda:
        return contextlib.nullcontext()
    cuda = sys.modules["torch"].cuda
    if stream in (0, LEGACY_STREAM):
        return cuda.stream(cuda.default_stream(tensor.device))
    return cuda.stream(cuda.ExternalStream(stream, device=tensor.device))
