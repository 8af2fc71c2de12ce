"""Notices a v2 array whose chunks are nested, as "0/1", where zarr-python looks for "0.1".

zarr-python takes an absent `dimension_separator` for ".", and would give only fill values. The
pipeline cannot simply use the other keys, since zarr-python resizes and falls back by its own.
"""

import asyncio
import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zarr import config
from zarr.core.common import concurrent_map
from zarr.storage import LocalStore, StorePath

from zarrjet.errors import MetadataError

_ENOUGH_NAMES = 32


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
        """The write must not start a second set of keys."""
        if not self._settled:
            path, _, key = chunks[0].path.rpartition("/")
            folder = StorePath(chunks[0].store, path)
            first = folder / ("0" + ".0" * key.count("."))
            await _refuse_nested([chunks[0], first])
            if nested := await _nested_folder(folder, first):
                raise _refusal(f"chunks are stored under nested keys in {nested}/")
            self._settled = True


def _refusal(finding: str) -> MetadataError:
    return MetadataError(
        f"{finding}, where zarr-python does not look. Add "
        '"dimension_separator": "/" to the .zarray of its array, or use zarrjet.open.'
    )


async def _refuse_nested(chunks: Sequence[StorePath]) -> None:
    items = [(chunk,) for chunk in chunks]
    keys = await concurrent_map(items, _nested_key, config.get("async.concurrency"))
    if key := next(filter(None, keys), None):
        raise _refusal(f"the chunk {key} is stored under a nested key")


async def _nested_key(chunk: StorePath) -> str | None:
    folder, slash, name = chunk.path.rpartition("/")
    key = folder + slash + name.replace(".", "/")
    try:
        return key if await chunk.store.exists(key) else None
    except Exception:  # a store may refuse keys that zarr-python would never have asked for
        return None


async def _nested_folder(folder: StorePath, first: StorePath) -> str | None:
    """A folder of chunks, such as "1", among the first names in an array's folder."""
    try:
        # Many stores list a whole folder before they give its first name.
        if await _states_separator(folder) or await first.exists():
            return None
        for name in await _some_names(folder):
            if name.isdecimal() and await _some_names(folder / name):
                return (folder / name).path
    except Exception:  # a store that can be written need not allow listing
        return None
    return None


async def _states_separator(folder: StorePath) -> bool:
    """zarr-python's copy of the metadata does not tell."""
    document = await (folder / ".zarray").get()
    return document is not None and bool(json.loads(document.to_bytes()).get("dimension_separator"))


async def _some_names(folder: StorePath) -> list[str]:
    if isinstance(folder.store, LocalStore):
        return await asyncio.to_thread(_some_local_names, folder.store.root / folder.path)
    names = []
    async for name in folder.store.list_dir(folder.path):
        names.append(name)
        if len(names) == _ENOUGH_NAMES:
            break
    return names


def _some_local_names(folder: Path) -> list[str]:
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        return [entry.name for entry in itertools.islice(entries, _ENOUGH_NAMES)]
