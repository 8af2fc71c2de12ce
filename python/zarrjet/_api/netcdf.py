"""Metadata that means the same to every reader, for a v2 array that netCDF-C may have written."""

from typing import Any

from zarrjet._api.array import Array


def plain_metadata(array: Array) -> dict[str, Any]:
    """`array.metadata`, with the element sizes and levels as the library has understood them."""
    document = array.metadata
    if array.zarr_format == 3:
        return document
    stored = [c for c in (*(document.get("filters") or ()), document.get("compressor")) if c]
    for codec, understood in zip(reversed(stored), reversed(array.codecs), strict=False):
        settings = understood.get("configuration") or {}
        codec.update({key: settings[key] for key in ("elementsize", "level") if key in settings})
        if codec.get("elementsize") == 0:
            codec["elementsize"] = 1
    return document
