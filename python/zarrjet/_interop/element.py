"""An array's data type, in the terms of each framework."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from zarrjet._optional import import_optional
from zarrjet.errors import MissingDependencyError

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_NUMPY_1 = np.__version__.startswith("1.")
# NumPy 1 has no type for text of any length. xarray marks an array of `str` objects in this way.
_TEXT = np.dtype(object, metadata={"element_type": str}) if _NUMPY_1 else np.dtypes.StringDType()


class MlType(NamedTuple):
    """A number that NumPy has only through ml_dtypes."""

    kind: int  # its zj_kind
    dlpack_code: int
    bits: int

    @property
    def size(self) -> int:
        return -(-self.bits // 8)


ML_TYPES = {
    "bfloat16": MlType(4, 4, 16),
    "float8_e3m4": MlType(14, 7, 8),
    "float8_e4m3": MlType(15, 8, 8),
    "float8_e4m3b11fnuz": MlType(16, 9, 8),
    "float8_e4m3fn": MlType(17, 10, 8),
    "float8_e4m3fnuz": MlType(18, 11, 8),
    "float8_e5m2": MlType(19, 12, 8),
    "float8_e5m2fnuz": MlType(20, 13, 8),
    "float8_e8m0fnu": MlType(21, 14, 8),
    "float4_e2m1fn": MlType(22, 17, 4),
    "int2": MlType(23, 0, 2),
    "int4": MlType(24, 0, 4),
    "uint2": MlType(25, 1, 2),
    "uint4": MlType(26, 1, 4),
}


def is_numeric(dtype: np.dtype[Any]) -> bool:
    """Bool and numbers, which are the types that may go to a GPU."""
    return dtype.kind in "biufc" or dtype.name in ML_TYPES


def is_text(dtype: np.dtype[Any]) -> bool:
    """Whether its values are `str` of any length. Other objects are `bytes`."""
    return dtype.kind == "T" or bool(dtype.metadata and dtype.metadata.get("element_type") is str)


def dlpack_type_name(dlpack_type: tuple[int, int]) -> str:
    code, bits = dlpack_type
    names = {0: "int", 1: "uint", 2: "float", 5: "complex"}
    for name, ml_type in ML_TYPES.items():
        if (ml_type.dlpack_code, ml_type.bits) == dlpack_type:
            # DLPack packs several into a byte.
            return name if bits >= 8 else f"packed {name}"
    if dlpack_type == (_DLPACK_CODES["b"], 8):
        return "bool"
    return f"{names[code]}{bits}" if code in names else f"DLPack type {code} of {bits} bits"


class Element:
    """A data type. Only `dtype` needs ml_dtypes, so PyTorch works without it."""

    def __init__(self, descriptor: str) -> None:
        self._spec = json.loads(descriptor)
        self.variable_length: bool = self._spec in ("string", "bytes")
        # (type code, bits) for bool and numbers, which are the types that may go to a GPU.
        self.dlpack_type: tuple[int, int] | None = None
        self.ml_type = ML_TYPES.get(self._spec) if isinstance(self._spec, str) else None
        if self.ml_type:
            self.name, self.size = self._spec, self.ml_type.size
            self.dlpack_type = self.ml_type.dlpack_code, self.ml_type.bits
            return
        self.name, self.size = str(self.dtype), self.dtype.itemsize
        if self.dtype.kind in _DLPACK_CODES:
            self.dlpack_type = (_DLPACK_CODES[self.dtype.kind], 8 * self.size)

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        if self._spec == "string":
            return _TEXT
        return _numpy_type(object if self._spec == "bytes" else self._spec)

    @property
    def is_sub_byte(self) -> bool:
        """Whether a value takes only the low bits of its byte."""
        return self.ml_type is not None and self.ml_type.bits < 8

    def scalar(self, data: bytes) -> Any:
        """The value of one element's bytes."""
        if self.variable_length:
            return data.decode() if self._spec == "string" else data
        return np.ndarray((), self.dtype, data)[()]


def _numpy_type(spec: Any) -> np.dtype[Any]:
    """`spec` may be a list of fields as in Zarr v2: [name, type] or [name, type, shape]."""
    if isinstance(spec, list):
        spec = [(name, _numpy_type(field), *map(tuple, shape)) for name, field, *shape in spec]
    elif isinstance(spec, str) and spec in ML_TYPES:
        advice = f'Install it to hold {spec} values, or read with framework="torch" or astype.'
        ml_dtypes = import_optional("ml_dtypes", advice)
        if not hasattr(ml_dtypes, spec):
            raise MissingDependencyError(f"ml_dtypes {ml_dtypes.__version__} lacks {spec}")
        spec = getattr(ml_dtypes, spec)
    dtype: np.dtype[Any] = np.dtype(spec)
    return dtype


@functools.lru_cache(maxsize=256)
def element_of(descriptor: str) -> Element:
    return Element(descriptor)
