"""Carries out a plan in a group, and takes it back if any step fails.

An append stores its chunks beyond the arrays' shapes, where no reader looks. Only then do the
shapes change, one straight after another, and the consolidated metadata last and in one step.
"""

import json
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

import numpy as np

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.context import Context, Missing
from zarrjet._api.group import Group
from zarrjet._copy.transfer import abandon
from zarrjet._core.creation import Blueprint, Existing
from zarrjet._core.future import Future
from zarrjet._optional import import_optional, is_instance
from zarrjet._storage.keys import takes_metadata_first, write_key
from zarrjet._storage.location import Place
from zarrjet._storage.origin import Origin
from zarrjet.errors import Error, UnsupportedError
from zarrjet.xarray._write_plan import Assignment, Plan, Stored


class Change:
    """With `compute` false, Dask's values are left for `store_chunked`, and read as fill."""

    def __init__(
        self,
        group: Group,
        keys: _native.Keys,
        stored: Stored,
        plan: Plan,
        *,
        compute: bool,
        fsync: bool | None,
    ) -> None:
        self._group, self._stored, self._plan, self._fsync = group, stored, plan, fsync
        self._place, self._keys = group._place(), keys
        self._shapes_first = takes_metadata_first(self._place)
        self._now = [item for item in plan.assignments if compute or not item.is_chunked]
        old = stored.arrays
        self._growing = [
            a for a in plan.assignments if a.name in old and a.shape != old[a.name].shape
        ]
        # What `undo` takes back. Each is noted before its step, which may fail half way.
        self._created: list[str] = []
        self._reshaped: dict[str, bytes] = {}
        self._extended: list[tuple[Array, Assignment]] = []
        self._attributes: dict[str, Any] | None = None

    def apply(self, chunk_options: Mapping[str, Any]) -> None:
        for name, units in self._plan.units.items():
            self._group[name].attrs["units"] = units
        for item in self._plan.assignments:
            if item.name not in self._stored.arrays:
                self._create(item)
                self._created.append(item.name)
        if self._shapes_first:
            self._store_shapes()
        self._store_values(chunk_options)
        if json.dumps(self._plan.attributes) != json.dumps(self._group.attrs):
            self._attributes = dict(self._group.attrs)
            self._group.attrs.put(self._plan.attributes)
        if not self._shapes_first:
            self._store_shapes()

    def undo(self, relist: Callable[[], None]) -> None:
        """As far as the store allows. `relist` renews the consolidated metadata."""
        if self._shapes_first:
            self._erase_extensions()
        restored = [_attempt(write_key, self._keys, *pair) for pair in self._reshaped.items()]
        for name in self._created:
            _attempt(self._group.__delitem__, name)
        if self._attributes is not None:
            _attempt(self._group.attrs.put, self._attributes)
        # Values that a reader may still be shown must stay.
        hidden = not self._reshaped or (all(restored) and _attempt(relist))
        if hidden and not self._shapes_first:
            self._erase_extensions()

    def _create(self, item: Assignment) -> None:
        blueprint = Blueprint.of_documents(item.metadata, item.attributes)
        if not item.name.startswith("__"):
            self._group._create(item.name, blueprint, Existing.FAIL)
            return
        # A group refuses such a name in v3, but it is xarray's for a DataArray that has none.
        origin = Origin.of(self._place.below(item.name), writable=True, fsync=self._fsync)
        self._group.context._create(origin, blueprint, Existing.FAIL, "numpy")

    def _store_values(self, chunk_options: Mapping[str, Any]) -> None:
        context, growing = self._group.context, {item.name for item in self._growing}
        pairs = []
        for item in self._now:
            metadata = None
            if item.name in growing and not self._shapes_first:
                metadata = {**self._stored.arrays[item.name].metadata, "shape": item.shape}
            pairs.append((open_target(context, self._place, item, self._fsync, metadata), item))
        self._extended = [pair for pair in pairs if pair[1].name in growing]
        _store_in_memory(pair for pair in pairs if not pair[1].is_chunked)
        if chunked := [pair for pair in pairs if pair[1].is_chunked]:
            store_chunked(chunked, chunk_options, compute=True)

    def _store_shapes(self) -> None:
        """`Array.resize` would erase the new chunks, and consolidate after each array."""
        file = "zarr.json" if self._plan.zarr_format == 3 else ".zarray"
        keys = [f"{item.name}/{file}" for item in self._growing]
        texts = [self._keys.read(key.encode()) for key in keys]
        written = {item.name for item in self._now}
        for item, key, text in zip(self._growing, keys, texts, strict=True):
            self._reshaped[key] = text
            if item.name in written:
                document = {**json.loads(text), "shape": item.shape}
                write_key(self._keys, key, json.dumps(document, indent=2).encode())
                continue
            array = open_target(self._group.context, self._place, item, self._fsync)
            if item.name in self._stored.shapes:
                array.resize(self._stored.shapes[item.name])
            array.resize(item.shape)

    def _erase_extensions(self) -> None:
        for array, item in self._extended:
            fill = np.zeros((), array.dtype) if array.fill_value is None else array.fill_value
            _attempt(array.write, item.region, fill)


def open_target(
    context: Context,
    group: Place,
    item: Assignment,
    fsync: bool | None,
    metadata: Mapping[str, Any] | None = None,
) -> Array:
    """With `metadata`, the array that it describes, whatever is stored."""
    missing = "raise" if item.write_empty_chunks else "fill"  # "raise" stores every chunk
    origin = Origin.of(
        group.below(item.name),
        missing=get_args(Missing).index(missing),
        metadata=metadata and json.dumps(metadata),
        writable=True,
        fsync=fsync,
    )
    array = context._open(origin, "numpy")
    assert isinstance(array, Array)
    return array


def _attempt(action: Callable[..., object], *arguments: object) -> bool:
    try:
        action(*arguments)
    except (Error, OSError):
        return False
    return True


def _store_in_memory(pairs: Iterable[tuple[Array, Assignment]]) -> None:
    """All at once. No write outlasts the call."""
    writes: list[Future] = []
    try:
        for array, item in pairs:
            if item.values.size:
                writes.append(array.write_async(item.region, item.values, copy=False))
        for write in writes:
            write.result()
    except BaseException:
        abandon(writes)
        raise


def store_chunked(
    pairs: list[tuple[Array, Assignment]], options: Mapping[str, Any], *, compute: bool
) -> Any:
    """Returns a Delayed unless it computes."""
    advice = "compute=False needs Dask."
    dask, arrays = import_optional("dask", advice), import_optional("dask.array", advice)
    targets = [_ChunkTarget(array) for array, _ in pairs]
    sources, regions = (
        [item.values for _, item in pairs],
        [item.region or None for _, item in pairs],
    )
    options = {"lock": False, "regions": regions, "compute": compute, **options}
    if not compute:
        return dask.delayed(_finish)(arrays.store(sources, targets, **options) if pairs else None)
    try:
        return arrays.store(sources, targets, **options)
    finally:
        for target in targets:
            target.close()


def _finish(writes: object) -> None:
    """Depends on all the writes."""


class _ChunkTarget:
    """What Dask assigns to. After a failure Dask leaves its other tasks running, so it closes."""

    def __init__(self, array: Array, lost: str | None = None) -> None:
        self._array, self._lost = array, lost
        self._name = uuid.uuid4().hex
        self._idle = threading.Condition()
        self._writing, self._closed = 0, False

    def __setitem__(self, key: Any, values: Any) -> None:
        if self._lost:
            raise UnsupportedError(
                f"a Dask worker would write into its own copy of the {self._lost}, and the values "
                'would be lost. Pass chunkmanager_store_kwargs={"scheduler": "threads"}.'
            )
        with self._idle:
            if self._closed:
                return
            self._writing += 1
        try:
            self._array[key] = values
        finally:
            with self._idle:
                self._writing -= 1
                self._idle.notify_all()

    def close(self) -> None:
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._writing)

    def __dask_tokenize__(self) -> str:
        return self._name

    def __reduce__(self) -> tuple[Any, ...]:
        place = self._array._place()
        store = place.access.provider.store if place.access and place.access.provider else None
        in_memory = isinstance(store, dict) or is_instance(store, "zarr.storage", "MemoryStore")
        private = in_memory or takes_metadata_first(place)
        return _ChunkTarget, (self._array, type(store).__name__ if private else None)
