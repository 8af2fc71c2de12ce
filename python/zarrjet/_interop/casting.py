"""Converts values on the host as NumPy assigns them, but only where that rounds or truncates.

It serves what the library does not cast: Python's values, complex numbers, times, text and records.
A value that would change in any other way is a ValueError, a TypeError or an OverflowError.
"""

import datetime
import decimal
import functools
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zarrjet import _native
from zarrjet._interop.element import Element, is_text

Array = NDArray[Any]
DType = np.dtype[Any]

_MOST_DIMENSIONS = 64
_DAY = 86400
_YEAR = 365.2425 * _DAY
_SECONDS = {"Y": _YEAR, "M": _YEAR / 12, "W": 7 * _DAY, "D": _DAY, "h": 3600, "m": 60} | {
    unit: 1000.0**-power for power, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}


def native(dtype: DType) -> DType:
    """The same type in this machine's byte order. `isnative` overlooks a record's subarrays."""
    return dtype if dtype.isnative and dtype.names is None else dtype.newbyteorder("=")


def unmasked(value: Any) -> Array:
    """`numpy.asarray`, which would give masked elements whatever lies under the mask."""
    array = np.asanyarray(value)
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(array, masked.MaskedArray) and b"\1" in array.mask.tobytes():
        raise ValueError("it has masked elements; choose their value with its method `filled`")
    return np.asarray(array)


def cast(value: Any, dtype: DType) -> Array:
    """An array, a scalar or nested lists as `dtype`. Text of any length may come as objects."""
    if type(value) in (int, float) and dtype.kind in "iuf" and _is_within(value, dtype):
        return np.array(value, dtype)
    if _is_array(type(value)):
        return _from_array(unmasked(value), dtype)
    if isinstance(value, range):
        value = list(value)
    if dtype.names is not None:
        return _records_from_python(value, dtype)
    leaves, types = _leaves(value)
    if (array := _without_loss(value, leaves, types, dtype)) is not None:
        return _from_array(array, dtype)
    if any(_is_array(kind) and not issubclass(kind, np.generic) for kind in types):
        return np.array([cast(item, dtype) for item in value], dtype)
    return _from_array(np.array(value, object), dtype)


def element_bytes(value: Any, element: Element) -> bytes:
    """One value as an element of a fixed size."""
    if element.ml_type is None:
        return cast(value, element.dtype).reshape(()).tobytes()
    number = cast(value, np.dtype(np.float64)).reshape(()).item()
    return _native.cast_float(number, element.ml_type.kind, element.size)


def _is_array(kind: type) -> bool:
    return hasattr(kind, "__array__") and not issubclass(kind, str | bytes)


@functools.cache
def _limits(dtype: DType) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _is_within(number: float, dtype: DType) -> bool:
    """NaN is within a float's limits."""
    least, most = _limits(dtype)
    return least <= number <= most or (dtype.kind == "f" and number != number)


def _leaves(value: Any) -> tuple[Sequence[Any], set[type]]:
    """What nested lists and tuples hold, in any order, and its types."""
    items = value if isinstance(value, list | tuple) else [value]
    for _ in range(_MOST_DIMENSIONS):
        types = set(map(type, items))
        nested = {kind for kind in types if issubclass(kind, list | tuple)}
        if not nested:
            return items, types
        if nested != types:
            items = [item if type(item) in nested else [item] for item in items]
        items = list(itertools.chain.from_iterable(items))
    raise ValueError("it has too many dimensions")


def _without_loss(
    value: Any, leaves: Sequence[Any], types: set[type], dtype: DType
) -> Array | None:
    """The value in the one type that NumPy finds for it, if that keeps all that `dtype` can."""
    if types == {np.ndarray}:
        return np.array(value) if len({leaf.dtype for leaf in leaves}) == 1 else None
    if types in ({str}, {bytes}):
        return np.array(value) if dtype.kind == ("U" if str in types else "S") else None
    if not (types and types <= {bool, int, float} and dtype.kind in "biufc"):
        return None
    if dtype.kind in "fc":
        return np.array(value, np.float64)
    array = np.array(value)
    return array if array.dtype.kind in "biu" or int not in types else None


def _from_array(array: Array, dtype: DType) -> Array:
    if is_text(dtype):
        return _texts(array)
    if array.dtype == dtype:
        return array
    if array.dtype.isbuiltin == 2:  # the narrow numbers that ml_dtypes adds to NumPy
        array = array.astype(np.complex64 if "complex" in array.dtype.name else np.float32)
    if dtype.names is not None:
        return _records(array, dtype)
    if array.dtype.names is not None:
        if len(array.dtype.names) != 1 or array.dtype[0].shape:
            raise TypeError("a record of several values is not one value")
        return _from_array(array[array.dtype.names[0]], dtype)
    if dtype.kind == "O":
        return array.astype(object)
    if dtype.kind in "USV":
        return _fixed_width(array, dtype)
    if array.dtype.kind in "OUST":
        return _from_objects(array, dtype)
    return _times(array, dtype) if dtype.kind in "mM" else _numbers(array, dtype)


def _refuse(array: Array, misfits: Any, dtype: DType, why: str = "is out of the range of") -> None:
    if misfits.any():
        raise ValueError(f"{array[misfits][0]} {why} {dtype}")


def _numbers(array: Array, dtype: DType) -> Array:
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{array.dtype} is not a number; convert it first with astype")
    if np.can_cast(array.dtype, dtype):
        return array.astype(dtype)
    if array.dtype.kind == "c" and dtype.kind != "c":
        _refuse(array, array.imag != 0, dtype, "has an imaginary part, unlike")
        array = array.real
    if dtype.kind == "b":
        _refuse(array, (array != 0) & (array != 1), dtype)
    elif dtype.kind in "iu" and array.size:
        _require_range([array.min().item(), array.max().item()], dtype)
    with np.errstate(over="ignore", under="ignore"):
        result = array.astype(dtype)
    if dtype.kind in "fc" and np.isinf(result).any():
        for part in (np.real, np.imag) if dtype.kind == "c" else (np.real,):
            _refuse(array, np.isinf(part(result)) & np.isfinite(part(array)), dtype)
    return result


def _require_range(numbers: list[Any], dtype: DType) -> None:
    least, most = _limits(dtype)
    for number in numbers:
        finite = isinstance(number, int) or math.isfinite(number)
        if not (finite and least <= int(number) <= most):
            raise ValueError(f"{number} is out of the range of {dtype}")


def _times(array: Array, dtype: DType) -> Array:
    """Numbers count the type's units, and NaN is NaT."""
    if array.dtype.kind == "f":
        missing = np.isnan(array)
        ticks = _numbers(np.where(missing, 0, array), np.dtype(np.int64))
        return np.where(missing, np.iinfo(np.int64).min, ticks).astype(dtype)
    if array.dtype.kind not in "mM":
        return _numbers(array, np.dtype(np.int64)).astype(dtype)
    if array.dtype.kind != dtype.kind:
        raise TypeError("dates and durations do not convert to each other")
    if array.size:  # the earliest and the latest decide
        ticks = array.astype(np.int64).ravel()
        latest = ticks.argmax()
        ticks -= 1  # which takes NaT to the top
        ends = array.flat[[ticks.argmin(), latest]]
        _same_times(ends, ends.astype(dtype))
    return array.astype(dtype)


def _same_times(given: Array, result: Array) -> Array:
    """NumPy's change of unit may wrap, which moves a time much further than truncating does."""
    units = [np.datetime_data(array.dtype) for array in (given, result)]
    if any(unit == "generic" for unit, _ in units):
        return result
    before, after = (_SECONDS[unit] * count for unit, count in units)
    expected = given.astype(np.int64) * float(before)
    error = np.abs(result.astype(np.int64) * float(after) - expected)
    wrapped = np.isnat(result) | (error > 2 * max(before, after) + 1e-9 * np.abs(expected))
    _refuse(given, wrapped & ~np.isnat(given), result.dtype)
    return result


def _from_objects(array: Array, dtype: DType) -> Array:
    """To numbers or times. Each type goes on its own, since a common one could lose digits."""
    items = array.ravel().tolist()
    groups: dict[Any, Any] = defaultdict(list)
    types = set(map(type, items))
    if len(types) == 1 and not types & {np.datetime64, np.timedelta64}:
        return _from_items(items, dtype).reshape(array.shape)
    for index, item in enumerate(items):
        groups[type(item), getattr(item, "dtype", None)].append(index)
    result = np.empty(len(items), dtype)
    for indices in groups.values():
        result[indices] = _from_items([items[index] for index in indices], dtype)
    return result.reshape(array.shape)


def _from_items(items: list[Any], dtype: DType) -> Array:
    first = items[0]
    if isinstance(first, list | tuple | np.ndarray):
        raise ValueError("its rows differ in length")
    if isinstance(first, np.number | np.bool_ | np.datetime64 | bool | float | complex):
        return _from_array(np.array(items), dtype)
    if dtype.kind in "mM" and hasattr(first, "to_numpy"):  # NumPy would drop pandas' nanoseconds
        times = [item.to_numpy() if item == item else None for item in items]
        return _from_objects(np.array(times, object), dtype)
    if dtype.kind in "mM" and not isinstance(first, int):
        result = np.array(items, dtype)
        if dtype.kind == "m" and not isinstance(first, datetime.timedelta):
            return result  # text counts the type's units
        return _same_times(np.array(items, f"{dtype.kind}8[s]"), result)
    if first is None:
        raise TypeError("None is not a number")
    if isinstance(first, str | bytes):
        items = [_parsed(item, dtype) for item in items]
    if dtype.kind in "iumM":
        whole = dtype if dtype.kind in "iu" else np.dtype(np.int64)
        items = items if isinstance(first, int) else list(map(int, items))
        _require_range([min(items), max(items)], whole)
        return np.array(items, whole).astype(dtype)
    wide = np.array(items, np.complex128 if dtype.kind == "c" else np.float64)
    for index in np.flatnonzero(np.isinf(wide)):
        if items[index] != wide[index].item():
            raise ValueError(f"{items[index]} is out of the range of {dtype}")
    return _numbers(wide, dtype)


def _parsed(text: str | bytes, dtype: DType) -> complex | decimal.Decimal:
    text = text.decode() if isinstance(text, bytes) else text
    if dtype.kind in "biu":
        return int(text)
    number = complex(text) if dtype.kind == "c" else float(text)
    # A Decimal stays finite where a float does not.
    return decimal.Decimal(text) if number in (math.inf, -math.inf) else number


def _texts(array: Array) -> Array:
    """Objects, each of which is a `str`."""
    if array.dtype.kind not in "OUST":
        if array.dtype.kind in "fcmM" and (array != array).any():
            raise ValueError("a missing value is not text")
        array = array.astype(str)
    objects = array.astype(object, copy=False)
    if array.dtype.kind == "U" or set(map(type, objects.flat)) <= {str}:
        return objects
    return np.array([_text(item) for item in objects.flat], object).reshape(array.shape)


def _text(item: Any) -> str:
    if isinstance(item, str | bytes):  # `str` would give an enumeration's name
        return item.decode() if isinstance(item, bytes) else str.__str__(item)
    if isinstance(item, list | tuple | np.ndarray):
        raise ValueError("its rows differ in length")
    # NaN and NaT differ from themselves, and pandas' NA does not say.
    same = item == item
    if item is None or not (isinstance(same, bool | np.bool_) and same):
        raise ValueError(f"the missing value {item!r} is not text; replace it first")
    return str(item)


def _bytes(item: Any, dtype: DType) -> bytes:
    if isinstance(item, bytes | np.void):
        return bytes(item)
    if dtype.kind == "V":
        raise TypeError(f"expected bytes, not a {type(item).__name__}")
    return _text(item).encode("ascii")


def _is_all_text(dtype: DType) -> bool:
    return dtype.kind in "UST" and not hasattr(dtype, "na_object")


def _fixed_width(array: Array, dtype: DType) -> Array:
    if array.dtype.kind == "V":
        array = array.view(f"S{array.itemsize}")
    elif array.dtype.kind == "O" and dtype.kind != "U":
        array = np.array([_bytes(item, dtype) for item in array.flat], bytes).reshape(array.shape)
    elif not _is_all_text(array.dtype) and dtype.kind != "V":
        array = _texts(array).astype(str)
    if dtype.kind == "V" and array.dtype.kind != "S":
        raise TypeError(f"{array.dtype} is not bytes")
    width = dtype.itemsize // (4 if dtype.kind == "U" else 1)
    _refuse(array, np.char.str_len(array) > width, dtype, "is too long for")
    return array.astype(f"S{width}").view(dtype) if dtype.kind == "V" else array.astype(dtype)


def _records(array: Array, dtype: DType) -> Array:
    """Fields are matched by name, or in order where the names differ. A scalar fills them all."""
    names, given = dtype.names or (), array.dtype.names
    if given is None and array.dtype.kind == "O":
        return _records_from_python(array.tolist(), dtype).reshape(array.shape)
    if given is None:
        columns = [array] * len(names)
    elif set(given) == set(names):
        columns = [array[name] for name in names]
    elif len(given) == len(names) and all(
        ours == theirs or theirs not in names for ours, theirs in zip(names, given, strict=True)
    ):
        columns = [array[name] for name in given]
    else:
        raise TypeError(f"its fields {given} do not match {names}")
    return _from_columns(columns, array.shape, dtype)


def _records_from_python(value: Any, dtype: DType) -> Array:
    """A tuple is a record, and a list holds several."""
    count = len(dtype.names or ())
    if isinstance(value, tuple):
        return _records_from_python([value], dtype).reshape(())
    if not isinstance(value, list):
        return _from_columns([value] * count, (), dtype)
    if not (value and all(isinstance(item, tuple) for item in value)):
        return np.array([cast(item, dtype) for item in value], dtype)
    if set(map(len, value)) != {count}:
        raise ValueError(f"each record must have {count} fields")
    return _from_columns(list(map(list, zip(*value, strict=True))), (len(value),), dtype)


def _from_columns(columns: list[Any], shape: tuple[int, ...], dtype: DType) -> Array:
    result = np.zeros(shape, dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        field = dtype[name]
        try:
            values = cast(column, field.base)
            inner = values.shape[len(shape) :]
            values = values.reshape(shape + (1,) * (field.ndim - len(inner)) + inner)
            result[name] = np.broadcast_to(values, shape + field.shape)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"field {name!r}: {error}") from error
    return result
