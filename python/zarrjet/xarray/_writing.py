"""`to_zarr`: finds what is stored, has the write planned, and makes or changes the group."""

import contextlib
import os
import posixpath
import shutil
import unicodedata
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.context import Context, shared_context
from zarrjet._api.group import Group
from zarrjet._api.open import _context_for
from zarrjet._copy import consolidating
from zarrjet._copy.job import local_path
from zarrjet._copy.source import is_consolidated
from zarrjet._copy.staging import Staging
from zarrjet._interop.memory import DLPACK_GPU
from zarrjet._storage.addresses import overlapping
from zarrjet._storage.credentials import Credentials
from zarrjet._storage.keys import open_keys
from zarrjet._storage.location import Location, Place, StorageOptions, resolve
from zarrjet.errors import ArgumentError, Error, ExistsError, NotFoundError
from zarrjet.xarray._recovery import settled_shapes
from zarrjet.xarray._sources import places_read_by
from zarrjet.xarray._write_plan import Plan, Stored, import_zarr, make_plan
from zarrjet.xarray._write_steps import Change, open_target, store_chunked

Mode = Literal["w", "w-", "a", "a-", "r+"]
Region = Mapping[str, slice | Literal["auto"]] | Literal["auto"]


def to_zarr(
    dataset: xr.Dataset | xr.DataArray,
    store: Location,
    mode: Mode | None = None,
    group: str | None = None,
    encoding: Mapping[Any, Mapping[str, Any]] | None = None,
    *,
    compute: bool = True,
    consolidated: bool | None = None,
    append_dim: Hashable | None = None,
    region: Region | None = None,
    safe_chunks: bool = True,
    align_chunks: bool = False,
    zarr_format: int | None = None,
    write_empty_chunks: bool | None = None,
    chunkmanager_store_kwargs: Mapping[str, Any] | None = None,
    storage_options: StorageOptions | None = None,
    credentials: Credentials | None = None,
    fsync: bool | None = None,
    device: str | int | None = None,
    context: Context | None = None,
) -> Any:
    """`dataset.to_zarr(store, ...)`, packed and compressed where the values are.

    The keywords not listed here are xarray's. It needs zarr-python 3, which writes no values. It
    returns None, or with `compute=False` a Dask `Delayed` that stores the chunked variables.

    Values that their encoding cannot hold are an ArgumentError. An append that fails leaves the
    dataset at its old length.

    Args:
        dataset: Its variables may be CuPy, NumPy or Dask arrays.
        store: Any location that `zarrjet.create` takes, such as an Icechunk session's store.
        storage_options: As in `zarrjet.open`.
        credentials: Likewise.
        fsync: Likewise.
        device: The default is the GPU that holds the values, or else the CPU.
        context: The default is the one that all arrays on the device share.
    """
    # Here, so that the engine reads with releases of xarray that lack them.
    from xarray.backends.writers import _validate_dataset_names
    from xarray.backends.zarr import _choose_default_mode

    dataset = _as_dataset(dataset)
    _validate_dataset_names(dataset)
    chosen = _choose_default_mode(mode=mode, append_dim=append_dim, region=region)
    if device is not None or context is not None:
        context = _context_for(device, context)
    if type(store) is dict and not any(isinstance(value, bytes) for value in store.values()):
        store = import_zarr().storage.MemoryStore(store)  # xarray reads only zarr's buffers there
    if isinstance(store, str | os.PathLike):
        store = os.path.expanduser(store)  # noqa: PTH111, as it may be a URL
    root = resolve(store, storage_options, credentials, writable=True)
    site = _Site(root, group, context or shared_context(_native.CPU), fsync)
    chunk_options = chunkmanager_store_kwargs or {}

    with site.taking_turns() if append_dim is not None else contextlib.nullcontext():
        stored = site.survey(chosen, dataset, append_dim, zarr_format)
        plan = make_plan(
            dataset,
            stored,
            encoding or {},
            mode=chosen,
            append_dim=append_dim,
            write_region=dict(region) if isinstance(region, Mapping) else region,
            safe_chunks=safe_chunks,
            align_chunks=align_chunks,
            write_empty=write_empty_chunks,
        )
        site.context = context or shared_context(_device_of(plan))
        site.write(chosen, stored, plan, compute, chunk_options, consolidated is not False)
    if compute:
        return None
    later = [item for item in plan.assignments if item.is_chunked]
    pairs = [(open_target(site.context, site.place, item, fsync), item) for item in later]
    return store_chunked(pairs, chunk_options, compute=False)


def _as_dataset(given: object) -> xr.Dataset:
    """A DataArray gets the names by which `open_dataarray` restores it."""
    from xarray.backends.api import DATAARRAY_NAME, DATAARRAY_VARIABLE

    if isinstance(given, xr.Dataset):
        return given
    if not isinstance(given, xr.DataArray):
        raise TypeError(f"expected a Dataset or a DataArray, not a {type(given).__name__}")
    if given.name is None:
        return given.to_dataset(name=DATAARRAY_VARIABLE)
    if given.name in given.coords or given.name in given.dims:
        return given.to_dataset(name=DATAARRAY_VARIABLE).assign_attrs({DATAARRAY_NAME: given.name})
    return given.to_dataset()


def _device_of(plan: Plan) -> int:
    for item in plan.assignments:
        values = item.values._meta if item.is_chunked else item.values
        kind, ordinal = getattr(values, "__dlpack_device__", lambda: (0, 0))()
        if kind in DLPACK_GPU:
            return int(ordinal)
    return _native.CPU


class _Site:
    """The group at `path` in the store at `root`."""

    def __init__(self, root: Place, path: str | None, context: Context, fsync: bool | None) -> None:
        names = [name for name in (path or "").split("/") if name]
        if {".", ".."}.intersection(names):
            raise ArgumentError(f"group must be a path inside the store, not {path!r}")
        self._root, self._path, self._fsync = root, "/".join(names), fsync
        self.place, self.context = root.below(self._path), context
        # Those that hold the lock, through which no change goes once it is lost.
        self._locked: _native.Keys | None = None

    @contextlib.contextmanager
    def taking_turns(self) -> Iterator[None]:
        """With the other appends to the group."""
        keys = open_keys(self.place, writable=True, fsync=self._fsync)
        with contextlib.ExitStack() as stack:
            # An append to a group that is not there is refused later.
            with contextlib.suppress(NotFoundError):
                stack.callback(keys.lock().release)
                self._locked = keys
            yield

    def survey(
        self, mode: Mode, dataset: xr.Dataset, append_dim: Hashable | None, zarr_format: int | None
    ) -> Stored:
        group = self._find(self.place) if append_dim is None or self._locked else None
        if group is None and mode == "r+":
            self.context.open(self.place, consolidated=False, framework="numpy")  # raises
        if group is not None and mode == "w-":
            raise ExistsError(f'{group.location} exists; mode="w" replaces it')
        kept = group if group is not None and mode != "w" else None
        holder = self._find(self._root) if kept is None and self._path else kept
        if holder is None:
            return Stored(zarr_format)
        if not isinstance(holder, Group):
            raise ExistsError(f"{holder.location} is an array, and a dataset is a group")
        if zarr_format not in (None, holder.zarr_format):
            raise ArgumentError(
                f"zarr_format is {zarr_format}, but {holder.location} is Zarr v{holder.zarr_format}"
            )
        if kept is None:
            return Stored(holder.zarr_format)
        wanted = {*dataset.variables, *dataset.dims}
        if append_dim is None:
            members = {name: holder[name] for name in holder if name in wanted}
        else:
            members = dict(holder.arrays())
        arrays = {name: node for name, node in members.items() if isinstance(node, Array)}
        stored = Stored(holder.zarr_format, dict(holder.attrs), arrays)
        if append_dim is not None:
            stored.shapes = settled_shapes(stored, self._root, self._path, dataset, append_dim)
        return stored

    def write(
        self,
        mode: Mode,
        stored: Stored,
        plan: Plan,
        compute: bool,
        chunk_options: Mapping[str, Any],
        consolidate: bool,
    ) -> None:
        def change_of(group: Group) -> Change:
            keys = self._locked or open_keys(group._place(), writable=True, fsync=self._fsync)
            return Change(group, keys, stored, plan, compute=compute, fsync=self._fsync)

        folder = self._folder_to_swap() if mode in ("w", "w-") else None
        if mode == "w" and not (folder and compute):
            self._spare_sources(plan)
        if folder:
            self._make_parents(plan.zarr_format)
            with Staging(folder, self._fsync) as staging:
                staging.check_destination(overwrite=mode == "w")
                staging.begin({}, restart=True)
                _make_like(staging.tree, folder)
                place = Place(os.fsencode(staging.tree))
                change_of(self._create(place, plan, overwrite=False)).apply(chunk_options)
                staging.publish(overwrite=mode == "w")
            self._relist(consolidate)
            return

        group = None if mode in ("w", "w-") else self._find(self.place)
        if is_new := group is None:
            self._make_parents(plan.zarr_format)
            group = self._create(self.place, plan, overwrite=mode == "w", share=mode[0] == "a")
        assert isinstance(group, Group)
        change = change_of(group)
        try:
            change.apply(chunk_options)
            if mode != "r+":
                self._relist(consolidate)
        except BaseException:
            change.undo(lambda: self._relist(False))
            if is_new:
                self._erase_if_empty()
            raise

    def _spare_sources(self, plan: Plan) -> None:
        """The old group is about to be erased, before Dask has read anything."""
        chunked = (item.values for item in plan.assignments if item.is_chunked)
        if shared := overlapping(
            (p for values in chunked for p in places_read_by(values)), self.place
        ):
            raise ArgumentError(
                f'mode="w" would erase {shared[0]} before its values are read. Load them first, '
                "or write to another place."
            )

    def _find(self, place: Place) -> Array | Group | None:
        try:
            return self.context.open(
                place, "r+", consolidated=False, fsync=self._fsync, framework="numpy"
            )
        except NotFoundError:
            return None

    def _create(self, place: Place, plan: Plan, *, overwrite: bool, share: bool = False) -> Group:
        """With `share`, another writer may have made it meanwhile."""
        group = self.context.open(
            place,
            "w" if overwrite else "a" if share else "w-",
            zarr_format=plan.zarr_format,
            attributes=plan.attributes,
            fsync=self._fsync,
            framework="numpy",
        )
        assert isinstance(group, Group)
        return group

    def _make_parents(self, zarr_format: int) -> None:
        names = self._path.split("/") if self._path else []
        for depth in range(len(names)):
            place = self._root.below("/".join(names[:depth]))
            self._create(place, Plan(zarr_format), overwrite=False, share=True)

    def _folder_to_swap(self) -> Path | None:
        """The group's directory, if a new one can be made beside it and take its place."""
        if self.place.access is not None:
            return None
        folder = local_path(self.place).resolve()
        beside = next(parent for parent in (*folder.parents, folder) if parent.exists())
        fixed = os.path.ismount(folder) or Path.cwd().is_relative_to(folder)
        return folder if os.access(beside, os.W_OK) and not fixed else None

    def _erase_if_empty(self) -> None:
        with contextlib.suppress(Error):
            if isinstance(group := self._find(self.place), Group) and not len(group):
                keys = open_keys(self.place, writable=True)
                for name in (b".zmetadata", b".zattrs", b".zgroup", b"zarr.json"):
                    keys.erase(name)
                consolidating.refresh_parents(self.context, self.place)

    def _relist(self, consolidate: bool) -> None:
        """Renews all consolidated metadata that lists the group. xarray gives the root some."""
        path = self._path
        while True:
            group = self._find(self._root.below(path))
            if isinstance(group, Group) and ((consolidate and not path) or is_consolidated(group)):
                consolidating.consolidate(group, _as_zarr_python_sorts, self._fsync)
            if not path:
                break
            path = posixpath.dirname(path)
        consolidating.refresh_parents(self.context, self._root)


def _make_like(new: Path, old: Path) -> None:
    """A directory that replaces another keeps its group, permissions and access lists."""
    new.mkdir()
    if old.exists():
        with contextlib.suppress(PermissionError):
            os.chown(new, -1, old.stat().st_gid)
        shutil.copystat(old, new)


def _as_zarr_python_sorts(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()
