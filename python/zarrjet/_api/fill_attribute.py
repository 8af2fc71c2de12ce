"""The attribute _FillValue, by which xarray marks missing data in Zarr v3."""

import base64
import struct
from typing import Any

import numpy as np

from zarrjet._api.array import Array
from zarrjet._interop.element import is_text
from zarrjet.errors import MetadataError


def encode_fill_attribute(value: Any, dtype: np.dtype[Any]) -> Any:
    """None where xarray has no spelling that it reads back."""
    match "T" if is_text(dtype) else dtype.kind:
        case "b":
            return bool(value)
        case "i" | "u":
            return int(value)
        case "f":
            return _base64(value)
        case "c":
            return [_base64(value.real), _base64(value.imag)]
        case "U" | "T":
            return str(value)
        case "S" if value.isascii():
            return value.decode()
        case _:
            return None


def _base64(value: Any) -> str:
    return base64.b64encode(struct.pack("<d", float(value))).decode()


def decode_fill_attribute(array: Array) -> Any:
    value, dtype = array.attrs["_FillValue"], array.dtype
    try:
        match dtype.kind:
            case "f":
                return _float(value) if isinstance(value, str) else dtype.type(value)
            case "c":
                real, imaginary = value
                return complex(_float(real), _float(imaginary))
            case "i" | "u":
                return int(value)
            case "b":
                return bool(value)
            case _:
                return np.asarray(value, dtype)[()]
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise MetadataError(
            f"{array.location}: the attribute _FillValue is {value!r}, which is no {dtype}: {error}"
        ) from error


def _float(value: str | float) -> float:
    """xarray writes the Base64 of a little-endian double. Others write as in `fill_value`."""
    if not isinstance(value, str) or value in ("NaN", "Infinity", "-Infinity"):
        return float(value)
    return float(struct.unpack("<d", base64.b64decode(value, validate=True))[0])
