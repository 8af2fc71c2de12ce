"""Notices a v2 array whose chunks are nested, as "0/1", where zarr-python looks for "0.1".

zarr-python takes an absent `dimension_separator` for ".", and would give only fill values. The
pipeline cannot simply use the other keys, since zarr-python resizes and falls back by its own.
"""

from collections.abc import Sequence
from typing import Any

from zarr import config
from zarr.core.common import concurrent_map
from zarr.storage import StorePath

from zarrjet.errors import MetadataError


class SeparatorCheck:
    """For one array. It asks the store nothing once a chunk is known to have a key with dots."""

    def __init__(self, metadata: Any) -> None:
        self._settled = (
            metadata.zarr_format != 2
            or len(metadata.shape) < 2
            or metadata.dimension_separator != "."
        )

    async def after_read(self, chunks: Sequence[StorePath], any_present: bool) -> None:
        self._settled |= any_present
        if not self._settled:
            await _refuse_nested(chunks)

    async def before_write(self, chunks: Sequence[StorePath]) -> None:
        """The write must not start a second set of keys. The array's first chunk is tried too."""
        if not self._settled:
            folder, _, key = chunks[0].path.rpartition("/")
            first = StorePath(chunks[0].store, folder) / ("0" + ".0" * key.count("."))
            await _refuse_nested([chunks[0], first])
            self._settled = True


async def _refuse_nested(chunks: Sequence[StorePath]) -> None:
    items = [(chunk,) for chunk in chunks]
    keys = await concurrent_map(items, _nested_key, config.get("async.concurrency"))
    if key := next(filter(None, keys), None):
        raise MetadataError(
            f"the chunk {key} is stored under a nested key, where zarr-python does not look. Add "
            '"dimension_separator": "/" to the .zarray of its array, or use zarrjet.open.'
        )


async def _nested_key(chunk: StorePath) -> str | None:
    folder, slash, name = chunk.path.rpartition("/")
    key = folder + slash + name.replace(".", "/")
    try:
        return key if await chunk.store.exists(key) else None
    except Exception:  # a store may refuse keys that zarr-python would never have asked for
        return None
