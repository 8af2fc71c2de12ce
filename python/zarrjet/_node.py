"""What arrays and groups share."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

from zarrjet import _native
from zarrjet._frameworks import Framework
from zarrjet.errors import UnsupportedError

if TYPE_CHECKING:
    from zarrjet._context import Context


class _Attributes(dict[str, Any]):
    """A dict, so that it serialises, which refuses changes that would never reach the store."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise UnsupportedError("attributes are read-only")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)


class Origin(NamedTuple):
    """The arguments that opened a node, or the group above it."""

    location: bytes
    missing: int = 0
    consolidated: int = 0
    immutable: bool = False
    metadata: str | None = None

    def open(self) -> _native.Node:
        return _native.open(*self)


class Node:
    """It pickles as its location, options and context, and unpickling opens it again."""

    def __init__(
        self,
        native: _native.Node,
        origin: Origin,
        path: str,
        context: Context,
        framework: Framework,
    ) -> None:
        self._native = native
        self._origin = origin
        self._path = path
        self._context = context
        self._framework = framework

    @property
    def location(self) -> str:
        """Where it is stored. `zarrjet.open` accepts this."""
        return os.fsdecode(self._native.location)

    @property
    def path(self) -> str:
        """Its path below the group that `open` returned; empty for the node that was opened."""
        return self._path

    @property
    def context(self) -> Context:
        return self._context

    @property
    def zarr_format(self) -> int:
        return self._native.zarr_format

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of zarr.json, .zarray or .zgroup, less any consolidated metadata."""
        document: dict[str, Any] = json.loads(self._native.metadata)
        return document

    @functools.cached_property
    def attrs(self) -> Mapping[str, Any]:
        """The user attributes, read-only."""
        return _Attributes(json.loads(self._native.attributes))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._context, self._origin, self._path, self._framework)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __dask_tokenize__(self) -> tuple[object, ...]:
        native = self._native
        described = (native.location, native.metadata, native.attributes, self._origin.missing)
        return "zarrjet.Node", *described, self._framework, self._context.device


def _reopen(context: Context, origin: Origin, path: str, framework: Framework) -> Node:
    """A member is opened through its group, whose consolidated metadata may describe it."""
    root = context._open(origin, framework)
    return root[path] if path else root
