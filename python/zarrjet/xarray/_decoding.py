"""CF masking and scaling, done wherever the values are."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zarrjet._api.view import View
from zarrjet.errors import UnsupportedError


@dataclass(frozen=True)
class Decoding:
    """The steps from stored numbers to decoded ones, with the order and precision of xarray's."""

    # The stored type, with the sign that `_Unsigned` gives it.
    packed: np.dtype[Any]
    # The type in which values are masked and scaled, and that of the three fields below.
    working: np.dtype[Any]
    sentinels: tuple[Any, ...]
    scale: Any
    offset: Any
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, stored: np.dtype[Any], decoded: np.dtype[Any], encoding: Mapping[str, Any]) -> Self:
        """From what xarray made of a variable's metadata: its data type and its encoding."""
        packed = _with_sign(stored, encoding.get("_Unsigned"))
        fills = _fill_values(stored, packed, encoding)
        factors = [encoding.get(name) for name in ("scale_factor", "add_offset")]
        scaled = any(factor is not None for factor in factors)
        if fills and scaled and decoded.kind in "iu":
            decoded = np.dtype(np.float64)  # an integer scale_factor leaves xarray no NaN
        working = decoded
        if decoded.kind == "b":
            working = np.dtype(np.float64) if fills or scaled else packed
        scale, offset = (None if f is None else working.type(np.ravel(f).item()) for f in factors)
        with np.errstate(all="ignore"):
            rounded = [np.asarray(fill).astype(working)[()] for fill in fills]
            sentinels = {near for near, fill in zip(rounded, fills, strict=True) if near == fill}
        return cls(packed, working, tuple(sorted(sentinels)), scale, offset, decoded)

    def apply(self, values: Any) -> Any:
        """Decodes a NumPy or CuPy array, in place where it can. Idle steps cost nothing."""
        # CuPy launches kernels on the current GPU, which need not be the array's.
        with contextlib.nullcontext() if isinstance(values, np.ndarray) else values.device:
            if values.dtype != self.packed:
                values = values.view(self.packed)
            values = values.astype(self.working, copy=False)
            for sentinel in self.sentinels:
                np.copyto(values, _blank(self.working), where=values == sentinel)
            if self.scale is not None:
                values *= self.scale
            if self.offset is not None:
                values += self.offset
            return values.astype(self.dtype, copy=False)

    def fuse(self, view: View, name: str) -> View:
        """The decoded form of `view`, which holds stored values of the variable `name`."""
        view = view.astype(self.packed)
        factors = {"scale": self.scale, "offset": self.offset}
        given = {key: factor for key, factor in factors.items() if factor is not None}
        if self.sentinels or given:
            if self.working not in (np.float32, np.float64):
                raise UnsupportedError(
                    f"a View masks and scales in float32 or float64, and {name} needs "
                    f"{self.working}. Read it through xarray."
                )
            view = view.astype(self.working).mask(*self.sentinels)
        if given:
            view = view.rescale(**given)
        return view.astype(self.dtype)


def _with_sign(stored: np.dtype[Any], unsigned: object) -> np.dtype[Any]:
    if stored.kind in "iu" and unsigned in ("true", "false"):
        return np.dtype(f"{'u' if unsigned == 'true' else 'i'}{stored.itemsize}")
    return stored


def _fill_values(
    stored: np.dtype[Any], packed: np.dtype[Any], encoding: Mapping[str, Any]
) -> list[Any]:
    """The numbers that stand for missing data, apart from NaN, which already does."""
    fills = []
    for name in ("_FillValue", "missing_value"):
        for fill in np.ravel(encoding.get(name, ())):
            if not isinstance(fill, np.number | np.bool_) or np.isnan(fill):
                continue
            if name == "_FillValue" and packed != stored:
                fill = np.asarray(fill).astype(packed).item()
            elif stored.kind == fill.dtype.kind == "f" and abs(fill) <= np.finfo(stored).max:
                fill = stored.type(fill)  # JSON holds the double nearest to the stored number
            fills.append(fill)
    return fills


def _blank(dtype: np.dtype[Any]) -> Any:
    """Integers remain only where the units are a duration's, and take the bits of NaT."""
    if dtype.kind == "i":
        return dtype.type(np.iinfo(dtype).min)
    return dtype.type(complex(np.nan, np.nan) if dtype.kind == "c" else np.nan)
