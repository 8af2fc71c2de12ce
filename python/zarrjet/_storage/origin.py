"""How a node was opened, which is all that it takes to open it again."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from zarrjet import _native
from zarrjet._storage.credentials import Credentials
from zarrjet._storage.location import Access, Location, StorageOptions, resolve
from zarrjet._storage.workers import interruptible
from zarrjet.errors import NotFoundError

T = TypeVar("T")


class Origin(NamedTuple):
    """The arguments that opened a node, or the group above it."""

    location: bytes
    missing: int = 0
    consolidated: int = 0
    immutable: bool = False
    metadata: str | None = None
    writable: bool = False
    fsync: bool | None = None
    # None for local files.
    access: Access | None = None
    decoding: bool = False

    @classmethod
    def of(
        cls,
        location: Location,
        storage_options: StorageOptions | None = None,
        credentials: Credentials | None = None,
        *,
        writable: bool = False,
        **options: Any,
    ) -> Origin:
        path, access, decoding = resolve(location, storage_options, credentials, writable=writable)
        return cls(path, writable=writable, access=access, decoding=decoding, **options)

    def __repr__(self) -> str:
        return "<Origin>"  # a URL may hold secrets

    def __reduce__(self) -> tuple[Any, ...]:
        """The nodes in one pickle share the result, so they open their root only once."""
        return Reopening, tuple(self)

    @property
    def target(self) -> _native.Target:
        options = self.missing, self.consolidated, self.immutable, self.metadata, self.writable
        reach = self.access.native if self.access else ("", None, None)
        fsync = None if self.fsync is None else bool(self.fsync)
        return _native.Target(self.location, *options, fsync, *reach, self.decoding)

    def open(self) -> _native.Node:
        return self.ask(self.target.open)

    def ask(self, question: Callable[[], T]) -> T:
        """Reads metadata. A remote store may take long, so Ctrl-C ends the wait for one."""
        return interruptible(question) if self.access else question()

    def settled(self, node: _native.Node) -> Origin:
        """A local node's own location is absolute, so it holds in any working directory."""
        return self if self.access else self._replace(location=node.location)


class Reopening:
    """An unpickled origin, which holds its root only until the pickle is loaded."""

    def __init__(self, *fields: Any) -> None:
        self.origin = Origin(*fields)
        self._root: _native.Node | None = None

    def member(self, path: str) -> _native.Node:
        """It is opened through its group, unless it is an array that describes itself."""
        origin = self.origin
        folder = Path(os.fsdecode(origin.location), path)
        if path and origin.access is None and folder.is_dir():
            with contextlib.suppress(NotFoundError):
                node = origin._replace(location=bytes(folder), consolidated=0).open()
                if node.is_array:
                    return node
        root = self._root = self._root or origin.open()
        return origin.ask(lambda: root.open(path)) if path else root
