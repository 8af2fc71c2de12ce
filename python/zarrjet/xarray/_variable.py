"""Variables whose Dask chunks stay on the device.

xarray chunks a backend's array through an adapter that converts every chunk to NumPy, and tells
the backend nothing about `chunks=`. But it does so by calling `chunk` on the variables that the
backend returned, and it keeps their class through indexing and copying.
"""

from numbers import Integral
from typing import Any, Self

import xarray as xr
from xarray.core import indexing
from xarray.namedarray.daskmanager import DaskManager
from xarray.namedarray.parallelcompat import guess_chunkmanager

from zarrjet.xarray._lazy import LazyArray, Wrapper


class DeviceVariable(xr.Variable):
    __slots__ = ()

    def chunk(self, *args: Any, **kwargs: Any) -> Any:
        lazy = isinstance(self._data, LazyArray | Wrapper)
        manager = guess_chunkmanager(kwargs.get("chunked_array_type"))
        if not lazy or not isinstance(manager, DaskManager):
            return super().chunk(*args, **kwargs)
        source = _ChunkSource(self._data)
        meta = source[(slice(0, 0),) * self.ndim]
        options = {"asarray": False, "meta": meta, **(kwargs.pop("from_array_kwargs", None) or {})}
        plain = xr.Variable(self.dims, source, self.attrs, self.encoding, fastpath=True)
        return plain.chunk(*args, from_array_kwargs=options, **kwargs)

    def to_base_variable(self) -> Self:
        """xarray calls this to shed an index, as in `swap_dims`, and there is none to shed."""
        copy: Self = self.copy(deep=False)
        return copy


class _ChunkSource:
    """What Dask slices: each slice is read at once, and returned as it is."""

    def __init__(self, data: LazyArray) -> None:
        self._data = data
        self.shape, self.dtype, self.ndim = data.shape, data.dtype, data.ndim

    def __getitem__(self, key: Any) -> Any:
        items = indexing.expanded_indexer(key, self.ndim)
        basic = all(isinstance(item, Integral | slice) for item in items)
        indexer = indexing.BasicIndexer(items) if basic else indexing.OuterIndexer(items)
        selected = indexing.apply_indexer(self._data, indexer)
        return selected.get_duck_array()
