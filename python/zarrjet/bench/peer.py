"""tensorstore: it writes the stores, and is what zarrjet is compared with."""

from __future__ import annotations

import importlib
import math
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zarrjet.bench.buffers import Buffer, Buffers
from zarrjet.bench.catalog import Batch, Case, Store
from zarrjet.bench.system import core_count


@dataclass(frozen=True)
class Served:
    """Where a server has a store, and how many requests tensorstore may have in flight."""

    url: str
    requests: int


def import_tensorstore() -> ModuleType:
    try:
        return importlib.import_module("tensorstore")
    except ImportError as error:
        raise ImportError(
            "tensorstore writes and checks the sample stores, and it is not installed: "
            "pip install 'zarrjet[bench]'"
        ) from error


def _spec(store: Store, path: Path) -> dict[str, Any]:
    metadata: dict[str, Any]
    if store.zarr_format == 2:
        compressor = store.codec and {"id": store.codec, **(store.settings or {})}
        metadata = {
            "chunks": store.chunks,
            "compressor": compressor,
            "dtype": store.dtype.str,
            "fill_value": "NaN",
        }
    else:
        codecs: list[dict[str, Any]] = [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": store.codec, "configuration": store.settings},
        ]
        if store.shards:
            sharding = {"chunk_shape": store.chunks, "codecs": codecs}
            codecs = [{"name": "sharding_indexed", "configuration": sharding}]
        grid = {"name": "regular", "configuration": {"chunk_shape": store.shards or store.chunks}}
        metadata = {"chunk_grid": grid, "codecs": codecs}
    return {
        "driver": "zarr" if store.zarr_format == 2 else "zarr3",
        "kvstore": {"driver": "file", "path": str(path)},
        "metadata": metadata,
    }


def _context() -> Any:
    """Pools that suit the cores that the process may use, and no fsync."""
    resources = {
        "data_copy_concurrency": {"limit": core_count()},
        "file_io_concurrency": {"limit": 2 * core_count()},
        "file_io_sync": False,
    }
    return import_tensorstore().Context(resources)


def create_store(store: Store, path: Path) -> Any:
    ts, spec = import_tensorstore(), _spec(store, path)
    schema = {"shape": store.shape, "dtype": store.dtype}
    return ts.open(spec, create=True, context=_context(), **schema).result()


def write_store(store: Store, path: Path, values: NDArray[Any]) -> None:
    create_store(store, path).write(values, can_reference_source_data_indefinitely=True).result()


def open_store(root: Path | str, store: Store, served: Served | None = None) -> Any:
    spec = _spec(store, store.path(root))
    if served:
        spec["kvstore"] = {
            "driver": "http",
            "base_url": served.url,
            "context": {"http_request_concurrency": {"limit": served.requests}},
        }
    return import_tensorstore().open(spec, context=_context()).result()


class PeerReader:
    """tensorstore at its best: all reads in flight at once, into one reused host buffer.

    For a GPU that buffer is pinned, and each selection is copied on as soon as it is there.
    """

    def __init__(
        self, root: Path | str, case: Case, buffers: Buffers, served: Served | None = None
    ) -> None:
        self._ts = import_tensorstore()
        self._array = open_store(root, case.store, served)
        self._buffers = buffers
        self._staging = buffers.staging(case.shape, case.store.dtype)

    def read(self, batch: Batch, out: Buffer) -> None:
        """Fills `out`. Copies to a GPU may still be under way on return."""
        host: NDArray[Any] = out if self._staging is None else self._staging
        parts = host[np.newaxis] if len(batch) == 1 else host
        targets = [self._ts.array(part, copy=False, write=True) for part in parts]
        reads = [
            target.write(self._array[selection])
            for target, selection in zip(targets, batch, strict=True)
        ]
        for index, (read, part) in enumerate(zip(reads, parts, strict=True)):
            read.result()
            self._buffers.deliver(part, out, offset=index * part.nbytes)


class PeerWriter:
    """tensorstore at its best: whole chunks, all in flight at once, encoded where they lie.

    From a GPU they pass through one reused pinned buffer, and each slab is handed over as soon as
    it is there.
    """

    _SLAB_BYTES = 16 << 20

    def __init__(self, store: Store, buffers: Buffers) -> None:
        self._buffers = buffers
        self._staging = buffers.staging(store.shape, store.dtype)
        layer = (store.shards or store.chunks)[0]
        layer_bytes = layer * math.prod(store.shape[1:]) * store.dtype.itemsize
        step, extent = layer * max(1, self._SLAB_BYTES // layer_bytes), store.shape[0]
        self._slabs = [slice(start, min(start + step, extent)) for start in range(0, extent, step)]

    def write(self, array: Any, values: Buffer) -> None:
        host: NDArray[Any] = values if self._staging is None else self._staging
        writes = []
        for slab in self._slabs:
            self._buffers.collect(values[slab], host[slab])
            writes.append(
                array[slab].write(host[slab], can_reference_source_data_indefinitely=True)
            )
        for write in writes:
            write.result()
