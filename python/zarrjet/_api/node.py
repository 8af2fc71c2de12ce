"""What arrays and groups share."""

from __future__ import annotations

import json
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, Self

from zarrjet import _native
from zarrjet._api.attributes import Attributes
from zarrjet._core.session import Session
from zarrjet._core.spec import to_json
from zarrjet._interop.frameworks import Framework
from zarrjet._storage.location import Located, Place
from zarrjet._storage.origin import Origin, Reopening
from zarrjet.errors import ArgumentError, ReadOnlyError


class Owner(Protocol):
    """What nodes need of the `Context` that makes them."""

    _session: Session

    def _reopen(self, root: Reopening, path: str, framework: Framework) -> Node: ...


class Scope(NamedTuple):
    """What the nodes below one opened root share."""

    context: Owner
    origin: Origin
    framework: Framework


class Node(Located):
    """It pickles as its location, options and context, and unpickling only opens it again."""

    def __init__(self, native: _native.Node, path: str, scope: Scope) -> None:
        self._live_attrs: weakref.ref[Attributes] | None = None
        # By process, since a fork may find one held.
        self._changing: dict[int, threading.RLock] = {}
        self._adopt(native)
        self._path = path
        self._scope = scope
        self._origin = scope.origin
        self._session = scope.context._session

    @property
    def location(self) -> str:
        """Where it is stored: a path, a URL without its secrets, or a name for a Python store."""
        return os.fsdecode(self._native.location)

    @property
    def path(self) -> str:
        """Its path below the group that `open` returned; empty for the node that was opened."""
        return self._path

    @property
    def context(self) -> Any:
        """The `Context` that its reads and writes use."""
        return self._scope.context

    @property
    def zarr_format(self) -> int:
        """2 or 3."""
        return self._native.zarr_format

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of zarr.json, .zarray or .zgroup, less any consolidated metadata."""
        document: dict[str, Any] = json.loads(self._native.metadata)
        return document

    @property
    def read_only(self) -> bool:
        """Whether it was opened with mode "r"."""
        return not self._native.writable

    @property
    def attrs(self) -> Attributes:
        """The user attributes. Setting, deleting or updating them stores the change at once."""
        attrs = self._live_attrs() if self._live_attrs else None
        if attrs is None:
            attrs = Attributes(self._attributes(), self._update_attributes)
            self._live_attrs = weakref.ref(attrs)  # a cycle would keep the context's threads alive
        return attrs

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (*self._scope, self._path)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __dask_tokenize__(self) -> tuple[object, ...]:
        native, access = self._native, self._origin.access
        provider = access.provider if access else None
        place = (provider.first_name, self._path) if provider else native.location
        described = (place, native.metadata, native.attributes, self._origin.missing)
        reach = access and access.token(self._origin.location)
        return "zarrjet.Node", *described, reach, self._scope.framework, self.context.device

    def _place(self) -> Place:
        return Place(self._origin.location, self._origin.access).below(self._path)

    def _adopt(self, native: _native.Node) -> None:
        self._native = native
        self._parsed: tuple[_native.Node, dict[str, Any]] | None = None
        if self._live_attrs and (attrs := self._live_attrs()) is not None:
            attrs._show(self._attributes())

    def _attributes(self) -> dict[str, Any]:
        native, parsed = self._native, self._parsed
        if parsed is None or parsed[0] is not native:
            parsed = self._parsed = native, json.loads(native.attributes)
        return parsed[1]

    def _change(self, change: Callable[[_native.Node], _native.Node]) -> _native.Node:
        """Changes the stored metadata. With many threads, the last change is the one adopted."""
        with self._changing.setdefault(os.getpid(), threading.RLock()):
            changed = change(self._native)
            self._adopt(changed)
        return changed

    def _update_attributes(self, updates: Mapping[str, Any], removed: Iterable[str]) -> None:
        for name in updates:
            if not isinstance(name, str):
                raise ArgumentError(f"an attribute's name must be a string, not {name!r}")
        texts = to_json(updates), to_json(list(removed))
        self._change(lambda node: node.update_attributes(*texts))

    def _require_writable(self) -> None:
        """The library refuses too, but only after the value has been copied or converted."""
        if self.read_only:
            raise ReadOnlyError(f'{self.location} is read-only; open it with mode="r+"')


def _reopen(context: Owner, root: Reopening, framework: Framework, path: str) -> Node:
    return context._reopen(root, path, framework)
