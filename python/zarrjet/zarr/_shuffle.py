"""Finds out what a v2 shuffle means whose `elementsize` zarr-python would take for no shuffle."""

import asyncio
import dataclasses
from typing import Any

from zarr.storage import StorePath

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.spellings import plain_metadata
from zarrjet._storage.workers import callers
from zarrjet.zarr._contexts import context_for


def has_doubtful_shuffle(metadata: Any) -> bool:
    """netCDF-C stores the size as 0, and some of its versions quote it."""
    if metadata.zarr_format != 2:
        return False
    sizes = (getattr(c, "elementsize", 1) for c in (*(metadata.filters or ()), metadata.compressor))
    return any(size == 0 or isinstance(size, str) for size in sizes)


async def with_plain_shuffle(metadata: Any, folder: StorePath) -> Any:
    """zarr-python's copy of the metadata has lost the signs of its writer, so this reads them."""
    documents = {}
    for name in (".zarray", ".zattrs"):
        if (value := await (folder / name).get()) is not None:
            documents[name] = value.to_bytes()
    opening = callers.submit(lambda: context_for(_native.CPU).open(documents, framework="numpy"))
    array = await asyncio.wrap_future(opening)
    assert isinstance(array, Array)
    plain = plain_metadata(array)
    return dataclasses.replace(
        metadata, filters=plain.get("filters"), compressor=plain.get("compressor")
    )
