"""The class that zarr-python calls."""

from __future__ import annotations

import asyncio
import dataclasses
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from zarr.core.array import create_codec_pipeline
from zarr.core.codec_pipeline import BatchedCodecPipeline
from zarr.storage import StorePath

from zarrjet._arguments import warn_once
from zarrjet.errors import ArgumentError, CorruptChunkError, FallbackWarning
from zarrjet.zarr._read import Entry, Read, is_on_gpu
from zarrjet.zarr._source import Source
from zarrjet.zarr._stats import Fallback, tally

if TYPE_CHECKING:
    from zarr.abc.codec import GetResult
    from zarr.abc.store import Store
    from zarr.core.buffer import NDBuffer
    from zarr.core.metadata import ArrayMetadata


@dataclasses.dataclass(frozen=True)
class CodecPipeline(BatchedCodecPipeline):
    """Reads local directories through zarrjet, and is the stock pipeline for everything else."""

    # zarr-python's setting names a pipeline by its module.
    __module__ = "zarrjet.zarr"

    # None in a pipeline made from codecs alone, such as the stock one's inside a shard.
    _source: Source | None = dataclasses.field(default=None, compare=False, repr=False)

    @classmethod
    def from_array_metadata_and_store(cls, array_metadata: ArrayMetadata, store: Store) -> Self:
        # Without a store, zarr-python builds the configured class from the codecs.
        pipeline = create_codec_pipeline(array_metadata)
        if not isinstance(pipeline, cls):
            raise ArgumentError(f'"codec_pipeline.path" must name {cls.__module__}.{cls.__name__}')
        return dataclasses.replace(pipeline, _source=Source(array_metadata))

    async def read(
        self, batch_info: Iterable[Entry], out: NDBuffer, drop_axes: tuple[int, ...] = ()
    ) -> tuple[GetResult, ...]:
        entries = list(batch_info)
        if not self._is_outermost(entries):
            return await super().read(entries, out, drop_axes)
        try:
            present = await self._read_directly(entries, out, drop_axes)
        except Fallback as raised:
            fallback = raised
        else:
            return tuple({"status": "present" if found else "missing"} for found in present)
        return await self._fall_back(fallback, entries, out, drop_axes)

    async def write(
        self, batch_info: Iterable[Entry], value: NDBuffer, drop_axes: tuple[int, ...] = ()
    ) -> None:
        entries = list(batch_info)
        if self._is_outermost(entries):
            tally.count_write()
        await super().write(entries, value, drop_axes)

    @staticmethod
    def _is_outermost(entries: list[Entry]) -> bool:
        """False for the chunks inside a shard, whose read or write has been counted already."""
        return bool(entries) and isinstance(entries[0][0], StorePath)

    async def _read_directly(
        self, entries: list[Entry], out: NDBuffer, drop_axes: tuple[int, ...]
    ) -> list[bool]:
        if self._source is None:
            raise Fallback("metadata", "the pipeline was made from codecs, without metadata")
        read = Read(self._source, entries, out.as_ndarray_like(), drop_axes)
        try:
            return await asyncio.to_thread(read.run)
        except asyncio.CancelledError:
            read.cancel()
            raise

    async def _fall_back(
        self, fallback: Fallback, entries: list[Entry], out: NDBuffer, drop_axes: tuple[int, ...]
    ) -> tuple[GetResult, ...]:
        """Reads that failed come here too, so that callers catch the errors that they know."""
        tally.count_fallback(fallback)
        if fallback.reason != "error" and is_on_gpu(out.as_ndarray_like()):
            warn_once(
                f"zarr {fallback.reason}",
                f"zarrjet leaves this read to zarr-python, which decodes on the CPU: {fallback}",
            )
        try:
            results = await super().read(entries, out, drop_axes)
        except Exception as error:
            if fallback.reason == "error":
                error.add_note(f"zarrjet: {fallback}")
            raise
        if isinstance(fallback.__cause__, CorruptChunkError):
            message = f"zarr-python read data that zarrjet finds damaged: {fallback}"
            warnings.warn(message, FallbackWarning, stacklevel=1)
        return results
