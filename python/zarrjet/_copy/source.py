"""The nodes to be copied, and whether they are still those of an interrupted copy."""

import contextlib
import functools
import hashlib
import json
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.context import Context, Missing
from zarrjet._api.group import Group
from zarrjet._api.recipe import arrays_in
from zarrjet._api.view import View
from zarrjet._copy.variables import choose
from zarrjet._core.values import shape_and_type
from zarrjet._optional import is_instance
from zarrjet._storage.keys import consolidated_order, open_keys
from zarrjet._storage.location import Place, is_url, resolve
from zarrjet.errors import ArgumentError, MetadataError, NotFoundError, StoreError, UnsupportedError

Node = Array | Group

# How many times its own size a view's arrays at URLs may be, for its copy to resume.
_MOST_ASKED = 16


def in_directory(node: Node) -> bool:
    """As against a zip file or a URL."""
    return not is_url(node.location) and Path(node.location).is_dir()


def is_node(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _document(directory: Path) -> dict[str, object]:
    path = directory / "zarr.json"
    document = json.loads(path.read_bytes()) if path.is_file() else {}
    return document if isinstance(document, dict) else {}


def is_consolidated(group: Group) -> bool:
    if not in_directory(group):
        try:
            group.context.open(group, framework="numpy", consolidated=True)
        except (MetadataError, NotFoundError):
            return False
        return True
    directory = Path(group.location)
    if group.zarr_format == 2:
        return (directory / ".zmetadata").is_file()
    return bool(_document(directory).get("consolidated_metadata"))


def _members(group: Group) -> dict[str, Node]:
    """Each by its own metadata or, if a member's folder has none, by the consolidated copy."""
    members = {name: opening() for name, opening in group._openings()}
    if not in_directory(group):
        return members
    directory = Path(group.location)
    unlisted = (path.name for path in directory.iterdir() if path.name not in members)
    if names := [name for name in unlisted if (directory / name).is_dir()]:
        summary = group.context.open(directory, framework="numpy")
        assert isinstance(summary, Group)
        members |= {name: summary[name] for name in names if name in summary}
    return dict(sorted(members.items()))


def _walk(node: Node, path: str, ancestors: frozenset[Path]) -> Iterator[tuple[str, Node]]:
    yield path, node
    if isinstance(node, Group):
        directory = Path(node.location).resolve()
        if directory in ancestors:
            raise ArgumentError(f"{node.location} is a link to a group that contains it")
        for name, member in _members(node).items():
            yield from _walk(member, f"{path}/{name}".lstrip("/"), ancestors | {directory})


def _listing(root: Node, keys: _native.Keys) -> list[str] | None:
    try:
        names = map(os.fsdecode, root._origin.ask(keys.list))
    except UnsupportedError:
        return None
    except StoreError as error:
        if isinstance(error.__cause__, NotImplementedError):  # as VirtualiZarr's lists only folders
            return None
        raise
    return sorted({name for name in names if name and not name.endswith("/")})


def _walk_member(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    return _walk(node, path, frozenset())


class Values(NamedTuple):
    """What fills an array of the copy."""

    view: View
    #: The shape of the pieces in which it is decoded, as far as that is known.
    chunks: Sequence[int]
    #: Whether all that lies outside the array's listed chunks reads as its fill value.
    fills: bool


class Source:
    """An array, or a group with all that is below it or with only some `variables`."""

    def __init__(
        self,
        context: Context,
        place: Place,
        variables: Sequence[str] | None = None,
        missing: Missing = "fill",
    ) -> None:
        self.context, self._place = context, place
        opening = functools.partial(context.open, place, framework="numpy", missing=missing)
        # A URL may have no listing but the consolidated one.
        root = opening(consolidated=None if place.access else False)
        self.location = root.location if place.access else str(Path(root.location).resolve())
        self.keys = open_keys(place)
        #: Sorted. None for a directory, which is listed as needed, and where there is no listing.
        self.listing = None if in_directory(root) else _listing(root, self.keys)
        self._fills = missing == "fill" and (in_directory(root) or self.listing is not None)
        roots = [root]
        # Consolidated metadata may lack the newer members.
        if place.access and self.listing is not None:
            with contextlib.suppress(NotFoundError):  # .zmetadata can stand for .zgroup
                roots.append(opening(consolidated=False))
        #: By their paths below the root, which is "". Groups come before their members.
        self.nodes: dict[str, Node] = {}
        if variables is None:
            for top in roots:
                self.nodes |= _walk(top, "", frozenset())
        else:
            summaries = [] if place.access else [opening()]
            self.nodes = choose([*reversed(roots), *summaries], variables, _walk_member)
        self.arrays = {p: node for p, node in self.nodes.items() if isinstance(node, Array)}
        self.groups = {p: node for p, node in self.nodes.items() if isinstance(node, Group)}
        partial = {} if variables is None else self.groups
        members = (f"{path}/{name}".lstrip("/") for path in partial for name in partial[path])
        self._omitted = set(members) - self.nodes.keys()

    @property
    def reads(self) -> list[Node]:
        """The stored nodes that the copy depends on."""
        return list(self.nodes.values())

    def values(self, path: str) -> Values:
        array = self.arrays[path]
        return Values(array.lazy[...], array.chunks or [1] * array.ndim, self._fills)

    def name_of(self, path: str) -> str:
        return self.nodes[path].location

    def omits(self, key: str) -> bool:
        """Whether it belongs to a member that was not chosen."""
        return any(str(path) in self._omitted for path in (key, *PurePosixPath(key).parents))

    def identity(self) -> str | None:
        """Tells the source from others, in another process too where the store allows."""
        return _snapshot(self._place) or self.location

    def chunks_version(self) -> str | None:
        """Differs once a chunk at a URL has changed. None if a change could go unnoticed."""
        digest = hashlib.sha256()
        for array in self._remote_arrays():
            place = array._place()
            in_python = place.access is not None and place.access.provider is not None
            if not (version := _snapshot(place) if in_python else array._native.chunks_version()):
                return None
            digest.update(os.fsencode(version))
        return digest.hexdigest()

    def _remote_arrays(self) -> list[Array]:
        return [node for node in self.reads if isinstance(node, Array) and not _is_local(node)]

    @property
    def in_group(self) -> bool:
        """Whether the arrays are members of a group."""
        return bool(self.groups) or (
            in_directory(self.nodes[""]) and is_node(Path(self.location).parent)
        )

    def consolidated_order(self, path: str) -> dict[str, int]:
        """That of a group's members. It is empty if the document is damaged."""
        try:
            return consolidated_order(self.keys, path, self.groups[path].zarr_format)
        except (ValueError, AttributeError):
            return {}

    def check_apart_from(self, destination: Path) -> None:
        for node in filter(_is_local, self.reads):
            directory = Path(node.location).resolve()
            if destination.is_relative_to(directory) or directory.is_relative_to(destination):
                raise ArgumentError(
                    f"cannot copy {directory} to {destination}: one holds the other"
                )

    def digest(self) -> str:
        documents = [(path, node.metadata, dict(node.attrs)) for path, node in self.nodes.items()]
        return hashlib.sha256(json.dumps(documents).encode()).hexdigest()

    def changed_since(self, nanoseconds: int) -> Path | None:
        """A file or folder of an array that has been written, replaced or moved since then."""
        for array in filter(_is_local, self.reads):
            holder = next(p for p in Path(array.location, "_").parents if p.exists())
            if holder.is_file() and holder.stat().st_ctime_ns > nanoseconds:
                return holder
            if not isinstance(array, Array):
                continue
            for parent, _, names in os.walk(array.location):
                for path in (*(Path(parent, name) for name in names), Path(parent)):
                    if path.exists() and path.stat().st_ctime_ns > nanoseconds:
                        return path
        return None


class ViewSource(Source):
    """A view. An empty array in memory stands for its metadata."""

    def __init__(self, context: Context, view: View, zarr_format: int | None) -> None:
        store: dict[str, bytes] = {}
        shape, dtype = shape_and_type(view, None)
        context.create(store, shape=shape, dtype=dtype, zarr_format=zarr_format, framework="numpy")
        super().__init__(context, resolve(store))
        self._view, self._arrays = view, arrays_in(view._recipe)
        #: None for a view of single points, which does not record what it reads.
        self.digest_of_view: str | None = None
        with contextlib.suppress(UnsupportedError):
            self.digest_of_view = view.__dask_tokenize__()[1]

    @property
    def reads(self) -> list[Node]:
        return list(self._arrays)

    def values(self, path: str) -> Values:
        alike = (array.chunks for array in self._arrays if array.shape == self._view.shape)
        chunks = next(filter(None, alike), (1,) * self._view.ndim)
        return Values(self._view, chunks, fills=False)

    def name_of(self, path: str) -> str:
        return "the view"

    def identity(self) -> str | None:
        return self.digest_of_view

    def chunks_version(self) -> str | None:
        at_urls = (array for array in self._remote_arrays() if not _snapshot(array._place()))
        asked = sum(math.prod(array.shape) for array in at_urls)
        # Asking about every chunk would cost more than a small part takes to copy again.
        if asked > _MOST_ASKED * math.prod(self._view.shape):
            return None
        return super().chunks_version()


def _is_local(node: Node) -> bool:
    return node._origin.access is None


def _snapshot(place: Place) -> str | None:
    """A Python store has a name for one process only, but an Icechunk snapshot never changes."""
    provider = place.access and place.access.provider
    if provider and is_instance(provider.store, "icechunk", "IcechunkStore"):
        session = provider.store.session
        if session.read_only:
            return f"{session.snapshot_id}/{os.fsdecode(place.path)}"
    return None
