"""A copy to a URL or a Python store.

Nothing can be renamed there, so it grows in place, and cannot be resumed.

Its metadata waits in a local folder until all else is stored. Meanwhile the URL holds a group that
has no members, so no array can be read in part. A store such as Icechunk needs an array's metadata
before its chunks, and shows nothing to others until it is committed.
"""

import os
from pathlib import Path

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.group import Group
from zarrjet._copy.files import DOCUMENTS, copy_files
from zarrjet._copy.source import Source
from zarrjet._storage.addresses import overlapping
from zarrjet._storage.keys import open_keys, takes_metadata_first
from zarrjet._storage.location import Place
from zarrjet._storage.origin import Origin
from zarrjet.errors import ArgumentError, ExistsError, NotFoundError

# The attribute of the group that stands in for the copy.
_MARK = "zarrjet_copy_incomplete"


class Upload:
    """Stands where a local copy has its `Staging`."""

    fsync = False

    def __init__(self, source: Source, destination: Place, overwrite: bool, folder: Path) -> None:
        self.done = 0
        self.tree, self.spare = folder / "new", folder / "spare"
        self._context = source.context
        self._destination = destination
        if shared := overlapping((node._place() for node in source.reads), destination):
            raise ArgumentError(f"cannot copy {shared[0]} to {shared[1]}: one holds the other")
        try:
            present = self._context.open(destination, "r+", framework="numpy")
        except NotFoundError:
            return
        if not overwrite and _MARK not in present.attrs:
            raise ExistsError(f"{present.location} exists; `overwrite=True` replaces it")

    def place(self, path: str) -> Path:
        return self.tree / path

    def open_array(self, path: str) -> Array | Group:
        if takes_metadata_first(self._destination):
            if not path:
                self.open_keys().erase(b"zarr.json")  # a group cannot become an array
            copy_files(self._local_keys(), self.open_keys(), [f"{path}/zarr.json".lstrip("/")])
        document = self._context.open(self.place(path), framework="numpy")._native.metadata
        origin = Origin.of(self._destination.below(path), metadata=document, writable=True)
        return self._context._open(origin, "numpy")

    def open_keys(self) -> _native.Keys:
        return open_keys(self._destination, writable=True)

    def record_step(self) -> None:
        if not self.done:
            self._context.create_group(
                self._destination,
                overwrite=True,
                zarr_format=3 if (self.tree / "zarr.json").exists() else 2,
                attributes={_MARK: True},
                framework="numpy",
            )
        self.done += 1

    def rewind(self, done: int) -> None:
        self.done = done

    def publish(self) -> None:
        """Members come before their groups, and the document that has the mark is replaced last."""
        keys = [
            os.path.relpath(Path(folder, name), self.tree)
            for folder, _, names in os.walk(self.tree, topdown=False)
            for name in DOCUMENTS
            if name in names
        ]
        last = "zarr.json" if "zarr.json" in keys else ".zattrs"
        keys.remove(last)
        source, target = self._local_keys(), self.open_keys()
        copy_files(source, target, keys)
        if ".zarray" in keys:
            target.erase(b".zgroup")
        copy_files(source, target, [last])

    def _local_keys(self) -> _native.Keys:
        return open_keys(Place(os.fsencode(self.tree)))
