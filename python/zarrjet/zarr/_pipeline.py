"""The class that zarr-python calls."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from zarr.core.array import create_codec_pipeline
from zarr.core.codec_pipeline import BatchedCodecPipeline
from zarr.storage import StorePath, WrapperStore

from zarrjet._fallback import warn_once
from zarrjet._storage.workers import callers
from zarrjet.errors import ArgumentError, CorruptChunkError
from zarrjet.zarr._call import Entry, is_on_gpu
from zarrjet.zarr._read import Read
from zarrjet.zarr._source import Source
from zarrjet.zarr._stats import Fallback, tally
from zarrjet.zarr._write import Write

if TYPE_CHECKING:
    from zarr.abc.codec import GetResult
    from zarr.abc.store import Store
    from zarr.core.buffer import NDBuffer
    from zarr.core.metadata import ArrayMetadata

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class CodecPipeline(BatchedCodecPipeline):
    """Reads and writes through zarrjet. Where that cannot, it is the stock pipeline.

    zarr-python makes and calls it, once `codec_pipeline.path` names it.
    """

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
        results = await self._read(entries, out, drop_axes)
        if self._source is not None:
            # Early releases of the stock pipeline give no results.
            present = [result["status"] == "present" for result in results or ()]
            await self._source.separator.after_read([entry[0] for entry in entries], present)
        return results

    async def _read(
        self, entries: list[Entry], out: NDBuffer, drop_axes: tuple[int, ...]
    ) -> tuple[GetResult, ...]:
        stock = await self._stock(entries)
        try:
            call = Read(self._require_source(), entries, out.as_ndarray_like(), drop_axes)
            present = await _run(call.run, call.cancel)
        except Fallback as raised:
            fallback = raised
        else:
            return tuple({"status": "present" if found else "missing"} for found in present)
        tally.count_fallback("read", fallback)
        with _explained(fallback, out, "read", "decodes"):
            return await stock.read(entries, out, drop_axes)

    async def write(
        self, batch_info: Iterable[Entry], value: NDBuffer, drop_axes: tuple[int, ...] = ()
    ) -> None:
        entries = list(batch_info)
        # The stock pipeline raises zarr-python's error for a read-only store.
        if not self._is_outermost(entries) or entries[0][0].read_only:
            return await super().write(entries, value, drop_axes)
        if self._source is not None:
            await self._source.separator.before_write([entry[0] for entry in entries])
        stock = await self._stock(entries)
        try:
            call = Write(self._require_source(), entries, value.as_ndarray_like(), drop_axes)
            return await _run(call.run, call.cancel)
        except Fallback as raised:
            fallback = raised
        tally.count_fallback("write", fallback)
        if isinstance(fallback.__cause__, CorruptChunkError):
            store = _Unchanging(entries[0][0].store)
            entries = [(StorePath(store, entry[0].path), *entry[1:]) for entry in entries]
        with _explained(fallback, value, "write", "encodes"):
            return await stock.write(entries, value, drop_axes)

    async def _stock(self, entries: list[Entry]) -> BatchedCodecPipeline:
        """The pipeline to fall back to."""
        pipeline = self
        if self._source is not None and (plain := await self._source.clarify(entries[0][0])):
            v2: Any = self.array_bytes_codec
            codec = dataclasses.replace(v2, filters=plain.filters, compressor=plain.compressor)
            pipeline = dataclasses.replace(self, array_bytes_codec=codec)
        return cast(BatchedCodecPipeline, super(CodecPipeline, pipeline))

    @staticmethod
    def _is_outermost(entries: list[Entry]) -> bool:
        """False for the chunks inside a shard, whose read or write has been counted already."""
        return bool(entries) and isinstance(entries[0][0], StorePath)

    def _require_source(self) -> Source:
        if self._source is None:
            raise Fallback("metadata", "the pipeline was made from codecs, without metadata")
        return self._source


class _Unchanging(WrapperStore[Any]):
    """Lets zarr-python raise its own error for a damaged chunk, but store nothing made from it."""

    async def set(self, key: str, value: Any) -> None:
        pass

    async def delete(self, key: str) -> None:
        pass


async def _run(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    try:
        # Not in the loop's executor, which the store may need in order to answer.
        return await asyncio.wrap_future(callers.submit(work))
    except asyncio.CancelledError:
        cancel()
        raise


@contextlib.contextmanager
def _explained(fallback: Fallback, buffer: NDBuffer, call: str, verb: str) -> Iterator[None]:
    """Surrounds the stock pipeline, which repeats failed calls to raise the errors users know."""
    if fallback.reason != "error" and is_on_gpu(buffer.as_ndarray_like()):
        warn_once(
            f"zarr {call} {fallback.reason}",
            f"zarrjet leaves this {call} to zarr-python, which {verb} on the CPU: {fallback}",
        )
    try:
        yield
    except Exception as error:
        if fallback.reason == "error":
            error.add_note(f"zarrjet: {fallback}")
        raise
    if isinstance(fallback.__cause__, CorruptChunkError):
        raise fallback.__cause__  # zarr-python has overlooked it
