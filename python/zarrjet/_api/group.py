"""Groups: mappings of arrays and groups."""

from __future__ import annotations

import functools
import json
import os
import warnings
from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any, Unpack, cast

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.node import Node, Scope
from zarrjet._core.creation import ArrayOptions, Blueprint, Existing, existing_for
from zarrjet._storage.keys import open_keys
from zarrjet._storage.workers import Workers
from zarrjet.errors import (
    ArgumentError,
    Error,
    MemberNotFoundError,
    MetadataError,
    NotFoundError,
    UnsupportedError,
)

_openers = Workers(16)

#: The errors of a member that is there, but whose metadata zarrjet cannot follow.
UNREADABLE = (MetadataError, UnsupportedError)


class Group(Node, Mapping[str, "Array | Group"]):
    """A Zarr group. A key is a member's name, or a path such as "a/b".

    Members are opened when asked for, with the group's options. Only iteration and `len` list the
    store, and only where there is no consolidated metadata.

    A member whose metadata is invalid or unsupported is among the keys, and opening it raises.
    `items`, `values`, `arrays` and `groups` go past it, with a warning.
    """

    # Comparing as a mapping would open every member.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, path: str) -> Array | Group:
        if not isinstance(path, str):
            raise MemberNotFoundError(f"{self.location} is a group, so {path!r} selects nothing")
        try:
            member = self._open(path)
        except NotFoundError as error:
            raise MemberNotFoundError(*error.args) from None
        return self._wrap(member, path)

    def __delitem__(self, path: str) -> None:
        """Erases a member, with all that is below it."""
        try:
            self._native.erase(_member_path(path))
        except NotFoundError as error:
            raise MemberNotFoundError(*error.args) from None

    def __contains__(self, path: object) -> bool:
        if not isinstance(path, str):
            return False
        try:
            self._open(path)
        except (NotFoundError, ArgumentError):
            return False
        except UNREADABLE:
            pass  # it is there, though it cannot be opened
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._origin.ask(self._native.members))

    def __len__(self) -> int:
        return len(self._origin.ask(self._native.members))

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """The names and arrays directly in this group, sorted by name."""
        return self._readable(Array)

    def groups(self) -> Iterator[tuple[str, Group]]:
        """The names and groups directly in this group, sorted by name."""
        return self._readable(Group)

    def items(self) -> ItemsView[str, Array | Group]:
        """The names and members directly in this group, sorted by name."""
        return _Items(self)

    def values(self) -> ValuesView[Array | Group]:
        """The members directly in this group, sorted by name."""
        return _Values(self)

    def create_array(
        self, name: str, *, overwrite: bool = False, **options: Unpack[ArrayOptions]
    ) -> Array:
        """As `zarrjet.create`, at a name or path below this group and in the group's format."""
        self._require_writable()
        blueprint = Blueprint.of_array(self._session, options, self.zarr_format)
        return cast(Array, self._create(name, blueprint, existing_for(overwrite)))

    def create_group(
        self, name: str, *, overwrite: bool = False, attributes: Mapping[str, Any] | None = None
    ) -> Group:
        """As `zarrjet.create_group`, at a name or path below this group."""
        blueprint = Blueprint.of_group(attributes=attributes)
        return cast(Group, self._create(name, blueprint, existing_for(overwrite)))

    def consolidate(self) -> None:
        """Stores the metadata of all the nodes below this group in the group's own.

        Members that it listed before keep their order.
        """
        self._change(_native.Node.consolidate)

    def __repr__(self) -> str:
        return f"<zarrjet.Group {self.location!r} on {self.context.device}>"

    def _openings(self) -> list[tuple[str, Callable[[], Array | Group]]]:
        """For each member, a call that returns it. Those of a remote store open side by side."""
        calls = [(name, functools.partial(self.__getitem__, name)) for name in self]
        if self._origin.access is None:
            return list(calls)
        return [(name, _openers.submit(call).result) for name, call in calls]

    def _readable(self, kind: type[Node]) -> Iterator[tuple[str, Any]]:
        openings = self._openings()

        def members() -> Iterator[tuple[str, Any]]:
            for name, opening in openings:
                try:
                    member = opening()
                except UNREADABLE as error:
                    if kind is Node or self._stated_kind(name) in (kind, None):
                        warnings.warn(f"{name!r} is left out: {error}", stacklevel=2)
                    continue
                if isinstance(member, kind):
                    yield name, member

        return members()

    def _stated_kind(self, name: str) -> type[Node] | None:
        """What a member that cannot be opened says that it is, if it does."""

        def document() -> bytes:
            file = "zarr.json" if self.zarr_format == 3 else ".zarray"
            return open_keys(self._place()).read(os.fsencode(f"{name}/{file}"))

        try:
            text = self._origin.ask(document)
            stated = json.loads(text)["node_type"] if self.zarr_format == 3 else "array"
            return {"array": Array, "group": Group}[stated]
        except (Error, ValueError, KeyError, TypeError, RecursionError):
            return None

    def _open(self, path: str) -> _native.Node:
        return self._origin.ask(lambda: self._native.open(path))

    def _create(self, path: str, blueprint: Blueprint, existing: Existing) -> Array | Group:
        member = blueprint.create_member(self._session, self._native, _member_path(path), existing)
        return self._wrap(member, path)

    def _wrap(self, member: _native.Node, path: str) -> Array | Group:
        below = "/".join(name for name in (self.path, *path.split("/")) if name)
        return wrap_node(member, below, self._scope)


class _Items(ItemsView[str, "Array | Group"]):
    _mapping: Group

    def __iter__(self) -> Iterator[tuple[str, Array | Group]]:
        return self._mapping._readable(Node)


class _Values(ValuesView["Array | Group"]):
    _mapping: Group

    def __iter__(self) -> Iterator[Array | Group]:
        return (member for _, member in self._mapping._readable(Node))


def _member_path(path: object) -> str:
    if not isinstance(path, str):
        raise ArgumentError(f"a member's name must be a string, not {path!r}")
    return path


def wrap_node(native: _native.Node, path: str, scope: Scope) -> Array | Group:
    return (Array if native.is_array else Group)(native, path, scope)
