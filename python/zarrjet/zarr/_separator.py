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
from zarr.abc.store import Store
from zarr.core.common import concurrent_map
from zarr.storage import LocalStore, StorePath

from zarrjet.errors import MetadataError

_ENOUGH_NAMES = 32


class SeparatorCheck:
    """For one array. It ends once .zarray is known to state dots, and a chunk to have them."""

    def __init__(self, metadata: Any) -> None:
        exempt = (
            metadata.zarr_format != 2
            or len(metadata.shape) < 2
            or metadata.dimension_separator != "."
        )
        # That alone proves little: zarr-python states it whenever it stores the metadata.
        self._stated: bool | None = True if exempt else None
        self._flat = exempt

    async def after_read(self, chunks: Sequence[StorePath], present: Sequence[bool]) -> None:
        self._flat |= any(present)
        absent = [chunk for chunk, found in itertools.zip_longest(chunks, present) if not found]
        if absent and not (self._flat and await self._is_stated(absent[0])):
            await _refuse_nested(absent)

    async def before_write(self, chunks: Sequence[StorePath]) -> None:
        """The write must not start a second set of keys, nor hide a chunk."""
        stated = await self._is_stated(chunks[0])
        if not self._flat:
            first = _folder_of(chunks[0]) / ("0" + ".0" * _name_of(chunks[0]).count("."))
            await _refuse_nested([chunks[0], first])
            if not stated and (nested := await _nested_folder(_folder_of(first), first)):
                raise _refusal(f"chunks are stored under nested keys in {nested}/")
            self._flat = True
        if not stated:
            await _refuse_nested(chunks)

    async def _is_stated(self, chunk: StorePath) -> bool:
        """zarr-python's copy of the metadata does not tell."""
        if self._stated is None:
            document = await (_folder_of(chunk) / ".zarray").get()
            fields = {} if document is None else json.loads(document.to_bytes())
            self._stated = bool(fields.get("dimension_separator"))
        return self._stated


def _folder_of(chunk: StorePath) -> StorePath:
    return StorePath(chunk.store, chunk.path.rpartition("/")[0])


def _name_of(chunk: StorePath) -> str:
    return chunk.path.rpartition("/")[2]


def _refusal(finding: str) -> MetadataError:
    return MetadataError(
        f"{finding}, where zarr-python does not look. Add "
        '"dimension_separator": "/" to the .zarray of its array, or use zarrjet.open.'
    )


async def _refuse_nested(chunks: Sequence[StorePath]) -> None:
    store = chunks[0].store
    names = (chunk.path.rpartition("/") for chunk in chunks)
    keys = [folder + slash + name.replace(".", "/") for folder, slash, name in names]
    if type(store) is LocalStore:  # whose `exists` costs many times the system call
        found = await asyncio.to_thread(
            list, map(os.path.isfile, (f"{store.root}/{k}" for k in keys))
        )
    else:
        items = [(store, key) for key in keys]
        found = await concurrent_map(items, _exists, config.get("async.concurrency"))
    if key := next(itertools.compress(keys, found), None):
        raise _refusal(f"the chunk {key} is stored under a nested key")


async def _exists(store: Store, key: str) -> bool:
    try:
        return await store.exists(key)
    except Exception:  # a store may refuse keys that zarr-python would never have asked for
        return False


async def _nested_folder(folder: StorePath, first: StorePath) -> str | None:
    """A folder of chunks, such as "1", among the first names in an array's folder."""
    try:
        # Many stores list a whole folder before they give its first name.
        if await first.exists():
            return None
        for name in await _some_names(folder):
            if name.isdecimal() and await _some_names(folder / name):
                return (folder / name).path
    except Exception:  # a store that can be written need not allow listing
        return None
    return None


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
