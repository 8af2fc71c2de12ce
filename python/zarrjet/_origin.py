"""How a node was opened, which is all that it takes to open it again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from zarrjet import _native
from zarrjet._credentials import Credentials
from zarrjet._location import Access, Location, StorageOptions, resolve
from zarrjet._workers import interruptible

T = TypeVar("T")


class Origin(NamedTuple):
    """The arguments that opened a node, or the group above it."""

    location: bytes
    missing: int = 0
    consolidated: int = 0
    immutable: bool = False
    metadata: str | None = None
    writable: bool = False
    fsync: bool = False
    # None for local files.
    access: Access | None = None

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
        path, access = resolve(location, storage_options, credentials, writable=writable)
        return cls(path, writable=writable, access=access, **options)

    def __repr__(self) -> str:
        return "<Origin>"  # a URL may hold secrets

    def open(self) -> _native.Node:
        options = self.missing, self.consolidated, self.immutable, self.metadata, self.writable
        return self.ask(lambda: _native.open(self.location, *options, self.fsync, *self._reach))

    def create(self, spec: str, existing: int) -> _native.Node:
        options = self.missing, self.consolidated, self.fsync
        return _native.create(self.location, spec, existing, *options, *self._reach)

    def ask(self, question: Callable[[], T]) -> T:
        """Reads metadata. A distant store may take long, so that answers Ctrl-C."""
        return interruptible(question) if self.access else question()

    def settled(self, node: _native.Node) -> Origin:
        """A local node's own location is absolute, so it holds in any working directory."""
        return self if self.access else self._replace(location=node.location)

    @property
    def _reach(self) -> tuple[str, _native.CredentialSource | None, _native.Store | None]:
        return self.access.native if self.access else ("", None, None)
