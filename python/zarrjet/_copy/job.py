"""Runs a copy as a sequence of steps that a journal counts.

The first step makes the groups and the empty arrays, so that options that do not fit fail at once.
Each further step is one tile. The store's other files follow the last.
"""

import contextlib
import dataclasses
import importlib.util
import itertools
import math
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote_to_bytes

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.group import Group
from zarrjet._copy import transfer
from zarrjet._copy.codec_traits import Flags, names_with
from zarrjet._copy.consolidating import by_rank, consolidate, refresh_above
from zarrjet._copy.conventions import Role, is_named
from zarrjet._copy.files import copy_files, other_files
from zarrjet._copy.layout import Changes, create_group_like, create_like, may_change_values
from zarrjet._copy.ome import OmeConversion
from zarrjet._copy.source import Source, is_consolidated
from zarrjet._copy.staging import Staging
from zarrjet._copy.tiles import Box, Tiling, choose_tiling, element_bytes, sparse_chunks
from zarrjet._copy.upload import Upload
from zarrjet._interop.element import ML_TYPES
from zarrjet._storage.location import Place
from zarrjet.errors import ArgumentError, MetadataError, UnsupportedError

#: Takes an array's path and the bytes copied, copied before an interruption, and in all.
Progress = Callable[[str, int, int, int], None]


@dataclasses.dataclass
class Summary:
    """Bytes are those of decoded values."""

    arrays: int
    groups: int
    files: int
    bytes: int
    bytes_copied: int = 0
    bytes_resumed: int = 0
    seconds: float = 0


def _bytes_in(box: Box, array: Array) -> int:
    return math.prod(item.stop - item.start for item in box) * array.dtype.itemsize


class _Job:
    def __init__(
        self,
        source: Source,
        staging: Staging | Upload,
        changes: Changes,
        memory: int,
        progress: Progress,
    ) -> None:
        self._source, self._staging, self._changes = source, staging, changes
        self._memory, self._progress = memory, progress
        self._context = source.context
        self._files = other_files(source, changes.zarr_format) if changes.files else []
        self._ome = OmeConversion(source, changes.zarr_format, self._files)
        variables = (array for path, array in source.arrays.items() if path not in self._ome.axes)
        self._in_dataset = source.in_group and any(a.ndim and is_named(a) for a in variables)
        total = sum(array.nbytes for array in source.arrays.values())
        self.summary = Summary(len(source.arrays), len(source.groups), len(self._files), total)

    def run(self) -> None:
        if not self._staging.done:
            self._create_nodes()
            self._staging.record_step()
        first_step = 1
        for path in self._source.arrays:
            first_step += self._copy_array(path, first_step)
        self._consolidate()
        copy_files(self._source.keys, self._staging.open_keys(), self._files)

    def _create_nodes(self) -> None:
        for path, group in self._source.groups.items():
            attributes = self._ome.attributes.get(path, group.attrs)
            place, fsync = self._staging.place(path), self._staging.fsync
            create_group_like(group, place, self._changes, attributes, fsync=fsync)
        for path in self._source.arrays:
            self._create_array(path, self._staging.place(path))

    def _create_array(self, path: str, place: Path, *, exact: bool = False) -> Array:
        array, fsync = self._source.arrays[path], self._staging.fsync
        is_index = array.dimension_names == (path.rpartition("/")[2],)
        role = Role(self._in_dataset, self._ome.axes.get(path), is_index)
        try:
            return create_like(array, place, self._changes, role, exact=exact, fsync=fsync)
        except (ArgumentError, MetadataError, UnsupportedError) as error:
            cause = str(error).replace(f"{place}: ", "")
            hint = " (`filters=False` drops filters)" if may_change_values(array) else ""
            raise ArgumentError(
                f"cannot copy {self._source.name_of(path)}: {cause}{hint}"
            ) from error

    def _open(self, path: str) -> Array | Group:
        place, fsync = self._staging.place(path), self._staging.fsync
        return self._context.open(place, "r+", framework="numpy", consolidated=False, fsync=fsync)

    def _copy_array(self, path: str, first_step: int) -> int:
        """Copies the tiles that the journal lacks, and returns the number of all."""
        source, staging = self._source.arrays[path], self._staging
        target = staging.open_array(path) if isinstance(staging, Upload) else self._open(path)
        assert isinstance(target, Array)
        values = self._source.values(path)
        only = sparse_chunks(source, target) if values.fills else None
        tiling = choose_tiling(values.chunks, target, self._memory, only)
        done = self._staging.done - first_step
        before = dataclasses.replace(self.summary)
        self.summary.bytes_resumed += sum(
            _bytes_in(b, source) for b in itertools.islice(tiling, done)
        )
        try:
            # Closed at once, since no write may outlast the lock.
            with contextlib.closing(self._move(path, target, tiling, done)) as boxes:
                for box in boxes:
                    self._staging.record_step()
                    self.summary.bytes_copied += _bytes_in(box, source)
                    self._report(path)
        except transfer.ValuesChanged as cause:
            self.summary = before
            self._staging.rewind(first_step)
            self._make_exact(path, target, cause)
            return self._copy_array(path, first_step)
        self.summary.bytes_copied += source.nbytes - sum(_bytes_in(b, source) for b in tiling)
        self._report(path)
        return len(tiling)

    def _make_exact(self, path: str, failed: Array, cause: Exception) -> None:
        """Erases the local chunks, and replaces the metadata in one step."""
        staging, source = self._staging, self._source.name_of(path)
        array = self._create_array(path, staging.spare, exact=True)
        if array.codecs == failed.codecs:
            raise ArgumentError(f"cannot copy {source} with these compressors: {cause}")
        dropped = "filters and registered codecs" if names_with(failed, Flags.HOOKED) else "filters"
        warnings.warn(f"{source}: copied without its {dropped}: {cause}", stacklevel=1)
        name, place = "zarr.json" if array.zarr_format == 3 else ".zarray", staging.place(path)
        for entry in place.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name not in (name, ".zattrs"):
                entry.unlink()
        (staging.spare / name).replace(place / name)

    def _move(self, path: str, target: Array, tiling: Tiling, done: int) -> transfer.Moves:
        source = self._source.values(path).view
        boxes, size = itertools.islice(tiling, done, None), tiling.size * element_bytes(target)
        if size > self._memory and done < len(tiling):
            warnings.warn(
                f"{self._source.name_of(path)}: one chunk of the copy takes {size} bytes, which is "
                "more than half of `memory`",
                stacklevel=1,
            )
        if may_change_values(target):
            return transfer.move_checked(source, target, boxes)
        in_cupy = source.dtype.kind in "biufc" and source.dtype.name not in ML_TYPES
        on_gpu = "cpu" != self._context.device == source._reader.session.options.device
        on_gpu &= in_cupy
        cupy = on_gpu and importlib.util.find_spec("cupy") is not None
        behind = 2 if 3 * size <= self._memory else 0
        return transfer.move(source, target, boxes, "cupy" if cupy else "numpy", behind)

    def _report(self, path: str) -> None:
        summary = self.summary
        self._progress(path, summary.bytes_copied, summary.bytes_resumed, summary.bytes)

    def _consolidate(self) -> None:
        asked = self._changes.consolidate
        for path, group in reversed(self._source.groups.items()):
            listed = asked is not False and is_consolidated(group)
            if listed or (asked and not path):
                target = self._open(path)
                assert isinstance(target, Group)
                ranks = self._source.consolidated_order(path) if listed else {}
                consolidate(target, by_rank(path, ranks), bool(self._staging.fsync))


def run(
    source: Source,
    target: Place,
    changes: Changes,
    *,
    memory: int,
    overwrite: bool,
    restart: bool,
    fsync: bool,
    progress: Progress,
) -> Summary:
    """Copies, or resumes. `memory` bounds the tiles, beside the context's working memory."""
    began = time.perf_counter()
    context = source.context
    changes.check(source.arrays.values(), is_group=bool(source.groups))
    if target.access:
        with tempfile.TemporaryDirectory(prefix="zarrjet-") as folder:
            upload = Upload(source, target, overwrite, Path(folder))
            job = _Job(source, upload, changes, memory, progress)
            job.run()
            upload.publish()
        refresh_above(context, target)
        return dataclasses.replace(job.summary, seconds=time.perf_counter() - began)

    destination = local_path(target).resolve()
    source.check_apart_from(destination)
    source.check_apart_from(Staging.folder_of(destination))
    options = {f"`{name}`": value for name, value in vars(changes).items()}
    identity = {
        "the source": source.identity(),
        "the source's metadata": source.digest(),
        "the source's chunks": source.chunks_version(),
        "zarrjet's version": _native.version(),
        "`memory`": memory,
        **options,
    }
    resumable = identity["the source"] and identity["the source's chunks"]
    with Staging(destination, fsync or None) as staging:
        if restart or not resumable or not staging.published:
            staging.check_destination(overwrite)
        staging.begin(identity if resumable else {}, restart)
        if staging.resumed_from and (changed := source.changed_since(staging.resumed_from)):
            raise staging.refusal(f"{changed} has changed since it began")
        job = _Job(source, staging, changes, memory, progress)
        if staging.complete:
            job.summary.bytes_resumed = job.summary.bytes
        else:
            job.run()
        staging.publish(overwrite)
    refresh_above(context, Place(os.fsencode(destination)))
    return dataclasses.replace(job.summary, seconds=time.perf_counter() - began)


def local_path(place: Place) -> Path:
    if place.path.startswith(b"file://"):
        return Path(os.fsdecode(unquote_to_bytes(place.path[7:].removeprefix(b"localhost"))))
    return Path(os.fsdecode(place.path))
