"""An array's data type, in the terms of each framework."""

import functools
import json
from typing import Any

import numpy as np

from zarrjet._optional import import_optional

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DLPACK_BFLOAT16 = (4, 16)
_NUMPY_1 = np.__version__.startswith("1.")
# NumPy 1 has no type for text of any length. xarray marks an array of `str` objects in this way.
_TEXT = np.dtype(object, metadata={"element_type": str}) if _NUMPY_1 else np.dtypes.StringDType()


def is_text(dtype: np.dtype[Any]) -> bool:
    """Whether its values are `str` of any length. Other objects are `bytes`."""
    return dtype.kind == "T" or bool(dtype.metadata and dtype.metadata.get("element_type") is str)


def dlpack_type_name(dlpack_type: tuple[int, int]) -> str:
    code, bits = dlpack_type
    names = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
    if dlpack_type == (_DLPACK_CODES["b"], 8):
        return "bool"
    return f"{names[code]}{bits}" if code in names else f"DLPack type {code} of {bits} bits"


class Element:
    """A data type. Only `dtype` needs ml_dtypes for bfloat16, so PyTorch works without it."""

    def __init__(self, descriptor: str) -> None:
        self._spec = json.loads(descriptor)
        self.variable_length: bool = self._spec in ("string", "bytes")
        # (type code, bits) for bool and numbers, which are the types that may go to a GPU.
        self.dlpack_type: tuple[int, int] | None = None
        if self._spec == "bfloat16":
            self.name, self.size, self.dlpack_type = "bfloat16", 2, _DLPACK_BFLOAT16
            return
        self.name, self.size = str(self.dtype), self.dtype.itemsize
        if self.dtype.kind in _DLPACK_CODES:
            self.dlpack_type = (_DLPACK_CODES[self.dtype.kind], 8 * self.size)

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        if self._spec == "bfloat16":
            advice = 'Install it to hold bfloat16 values, or read with framework="torch".'
            return _numpy_type(import_optional("ml_dtypes", advice).bfloat16)
        if self._spec == "string":
            return _TEXT
        return _numpy_type(object if self._spec == "bytes" else self._spec)

    def scalar(self, data: bytes) -> Any:
        """The value of one element's bytes."""
        if self.variable_length:
            return data.decode() if self._spec == "string" else data
        return np.ndarray((), self.dtype, data)[()]


def _numpy_type(spec: Any) -> np.dtype[Any]:
    """`spec` may be a list of fields as in Zarr v2: [name, type] or [name, type, shape]."""
    if isinstance(spec, list):
        spec = [(name, _numpy_type(field), *map(tuple, shape)) for name, field, *shape in spec]
    dtype: np.dtype[Any] = np.dtype(spec)
    return dtype


@functools.lru_cache(maxsize=256)
def element_of(descriptor: str) -> Element:
    return Element(descriptor)
