"""An array's dimensions, attributes and encoding, by xarray's conventions for Zarr."""

import importlib
from typing import Any

import xarray as xr

from zarrjet._api.array import Array
from zarrjet._api.fill_attribute import decode_fill_attribute
from zarrjet._api.node import Node
from zarrjet._api.spellings import plain_metadata
from zarrjet._core.rectilinear import stated_edges
from zarrjet.errors import MetadataError
from zarrjet.xarray._lazy import LazyArray

# Beyond this many chunks along a dimension, the length that covers most of it stands for all.
_MOST_LISTED = 2**20


def stored_variable(array: Array, fill_value_masks: bool | None) -> xr.Variable:
    """The variable before CF decoding. By default the fill value marks missing data in v2 only."""
    dims = _dimensions(array)
    attrs = dict(array.attrs) if array.zarr_format == 3 else visible_attributes(array)
    if array.zarr_format == 2:
        attrs.pop("_ARRAY_DIMENSIONS", None)

    chunks, shards = _chunks_and_shards(array)
    encoding = {
        "chunks": chunks,
        "preferred_chunks": dict(zip(dims, shards or chunks, strict=True)),
        "shards": shards,
        **_codec_objects(array),
    }
    if array.dtype.kind == "T":
        encoding["dtype"] = array.dtype

    if fill_value_masks is None:
        # A scalar without the attribute was not written for xarray, so its zero is a value.
        fill_value_masks = array.zarr_format == 2 and bool(
            dims or "_ARRAY_DIMENSIONS" in array.attrs
        )
    if fill_value_masks:
        if array.fill_value is not None:
            attrs["_FillValue"] = array.fill_value
    else:
        if array.zarr_format == 3:
            encoding["fill_value"] = array.fill_value
        if attrs.get("_FillValue") is not None:
            attrs["_FillValue"] = decode_fill_attribute(array)
    return xr.Variable(dims, LazyArray(array), attrs, encoding)


def visible_attributes(node: Node) -> dict[str, Any]:
    """Without netCDF's bookkeeping."""
    return {name: value for name, value in node.attrs.items() if name[:3].lower() != "_nc"}


def _dimensions(array: Array) -> tuple[str | None, ...]:
    names = array.dimension_names or ()
    if len(names) != array.ndim or None in names:
        field = "dimension_names" if array.zarr_format == 3 else "the attribute _ARRAY_DIMENSIONS"
        raise MetadataError(
            f"{array.location}: xarray needs {field} to name all {array.ndim} dimensions. "
            "Leave the array out with drop_variables=, or read it with zarrjet.open."
        )
    return names


def _chunks_and_shards(array: Array) -> tuple[tuple[Any, ...], tuple[Any, ...] | None]:
    """For each dimension one length or, where they vary, all of them."""
    if stated_edges(array.metadata) is None:
        return array.chunks or (), array.shards
    outer = tuple(_lengths(array._native.chunk_runs(axis)) for axis in range(array.ndim))
    if array.chunks and any(codec["name"] == "sharding_indexed" for codec in array.codecs):
        return array.chunks, outer
    return outer, None


def _lengths(runs: list[tuple[int, int]]) -> int | tuple[int, ...]:
    if not runs:
        return (0,)
    (first, count), last, total = runs[0], runs[-1][0], sum(count for _, count in runs)
    if count >= total - 1 and last <= first:
        return first
    if total > max(_MOST_LISTED, len(runs)):
        return max(runs, key=lambda run: run[0] * run[1])[0]
    return tuple(length for length, count in runs for _ in range(count))


def _codec_objects(array: Array) -> dict[str, Any]:
    """Only `to_zarr` uses these, so they are left out where zarr-python 3 cannot make them."""
    try:
        zarr = importlib.import_module("zarr")
        nowhere = zarr.storage.StorePath(zarr.storage.MemoryStore())
        twin = zarr.Array.from_dict(nowhere, plain_metadata(array))
    except Exception:  # zarr is absent or older, or it lacks a codec, a grid or the data type
        return {}
    serializer = {"serializer": twin.serializer} if array.zarr_format == 3 else {}
    return {"compressors": twin.compressors, "filters": twin.filters, **serializer}
