"""Turns zarr-python's spellings of shapes, data types, codecs and fill values into JSON values."""

import base64
import enum
import json
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from zarrjet._core.indexing import to_numpy
from zarrjet._core.operands import type_name
from zarrjet._interop.casting import cast, element_bytes, native
from zarrjet._interop.element import ML_TYPES, Element, element_of, is_text
from zarrjet.errors import ArgumentError, UnsupportedError


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"Zarr metadata is JSON: {error}") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufUT":
        return value.tolist()
    raise TypeError(f"it cannot hold a {type(value).__name__}")


def shape_of(shape: Any) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    except TypeError as error:
        raise ArgumentError(f"a shape must hold integers, not {shape!r}") from error
    if not all(0 <= length < 2**63 for length in lengths):
        raise ArgumentError(f"a shape's lengths must be from 0 to 2**63 - 1, not {lengths}")
    return lengths


def block_shape(blocks: Any) -> Any:
    """A chunk or shard shape. True is "auto", and False the whole array."""
    if isinstance(blocks, bool):
        return "auto" if blocks else -1
    if isinstance(blocks, Mapping):
        return {**blocks, "shape": block_shape(blocks.get("shape"))}
    return list(blocks) if np.iterable(blocks) and not isinstance(blocks, str) else blocks


def data_type(dtype: Any) -> tuple[Any, Element]:
    """The descriptor to store, and the element that reads and writes use."""
    if hasattr(dtype, "to_native_dtype"):  # zarr's
        is_bytes = type(dtype).__name__ == "VariableLengthBytes"
        dtype = bytes if is_bytes else dtype.to_native_dtype()
    if isinstance(dtype, str) and (dtype == "string" or dtype in ML_TYPES):
        return dtype, element_of(json.dumps(dtype))
    if type(dtype).__module__ == "torch":
        return data_type(type_name(dtype))
    try:
        given = np.dtype(
            "S" if isinstance(dtype, str) and dtype == "variable_length_bytes" else dtype
        )
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{dtype!r} is not a data type") from error
    return _descriptor(given), element_of(json.dumps(_descriptor(native(given))))


def _descriptor(dtype: np.dtype[Any]) -> Any:
    if dtype.names is not None:
        fields = ((name, dtype[name]) for name in dtype.names)
        return [[name, _descriptor(f.base), *([f.shape] if f.shape else [])] for name, f in fields]
    if dtype.name in ML_TYPES:
        return dtype.name
    if is_text(dtype) or (dtype.kind in "US" and dtype.itemsize == 0):
        return "bytes" if dtype.kind == "S" else "string"
    if dtype.kind == "O":
        raise ArgumentError("objects cannot be stored; pass dtype=str or dtype=bytes")
    if dtype.shape or dtype.isbuiltin == 2:  # one that a package has added to NumPy
        raise UnsupportedError(f"data type {dtype} is not supported")
    return dtype.str


def codec(given: Any) -> Any:
    if given is None or isinstance(given, str | Mapping):
        return given
    if hasattr(given, "to_dict"):  # zarr's
        metadata = given.to_dict()
        # These hold placeholders, which zarr-python replaces once it knows the data type.
        if unset := getattr(given, "_tunable_attrs", None):
            settings = metadata["configuration"].items()
            metadata["configuration"] = {key: value for key, value in settings if key not in unset}
        return metadata
    if hasattr(given, "get_config"):  # numcodecs'
        return given.get_config()
    raise ArgumentError(
        f"a codec must be a name, a dict, or a zarr or numcodecs object, not {given!r}"
    )


def codecs(given: Any) -> Any:
    if given is None:
        return []
    return list(map(codec, given)) if isinstance(given, list | tuple) else codec(given)


def key_encoding(given: Any) -> Any:
    return given.to_dict() if hasattr(given, "to_dict") else given


def fill(value: Any, element: Element, descriptor: Any, zarr_format: int) -> Any:
    """A fill value as metadata spells it."""
    if value is None:
        return "none" if zarr_format == 2 else None
    is_zero = isinstance(value, int) and value == 0
    if is_zero and element.dlpack_type is None and element.dtype.kind not in "mM":
        return None  # zarr-python's users write 0 for the empty value of any type
    try:
        given = value if isinstance(value, np.ndarray) else to_numpy(value)  # keeps a mask
        spelt = _fill(given, element, descriptor, zarr_format)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"{element.name} cannot hold fill_value={value!r}: {error}") from error
    if spelt == "none" and zarr_format == 2:  # which is how zj_create spells null
        raise UnsupportedError(f"a Zarr v2 array cannot be created with fill_value={value!r}")
    return spelt


def _fill(value: Any, element: Element, descriptor: Any, zarr_format: int) -> Any:
    if element.ml_type:
        element_bytes(value, element)  # raises if it is out of range
        number = cast(value, np.dtype(np.float64)).item()
        if "int" in element.name and not number.is_integer():
            raise ValueError("it is not a whole number")
        return _float(number, zarr_format=2)
    if descriptor == "bytes":
        return base64.b64encode(value).decode()
    scalar = cast(value, element.dtype).reshape(())
    match element.dtype.kind:
        case "i" | "u" if scalar != value:
            raise ValueError("it is not a whole number")
        case "f":
            return _float(scalar, zarr_format)
        case "c":
            return [_float(scalar.real, zarr_format), _float(scalar.imag, zarr_format)]
        case "m" | "M":
            return scalar.view(np.int64).item()
        case "S":
            return base64.b64encode(scalar.item()).decode()
        case "V":
            stored = scalar.astype(element_of(json.dumps(descriptor)).dtype)
            return base64.b64encode(stored.tobytes()).decode()
    return scalar.item()


def _float(value: Any, zarr_format: int) -> float | str:
    number = float(value)
    if math.isfinite(number):
        return number
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    if zarr_format == 2 or value.tobytes() == value.dtype.type(math.nan).tobytes():
        return "NaN"
    return f"0x{value.view(f'u{value.itemsize}').item():0{2 * value.itemsize}x}"
