"""Groups: mappings of arrays and groups."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack, cast

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.node import Node, Scope
from zarrjet._core.creation import ArrayOptions, Blueprint, Existing, existing_for
from zarrjet._storage.workers import Workers
from zarrjet.errors import (
    ArgumentError,
    MemberNotFoundError,
    MetadataError,
    NotFoundError,
    UnsupportedError,
)

_openers = Workers(16)


class Group(Node, Mapping[str, "Array | Group"]):
    """A Zarr group. A key is a member's name, or a path such as "a/b".

    Members are opened when asked for, with the group's options. Only iteration and `len` list the
    store, and only where there is no consolidated metadata.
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
        except (MetadataError, UnsupportedError):
            pass  # it is there, though it cannot be opened
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._origin.ask(self._native.members))

    def __len__(self) -> int:
        return len(self._origin.ask(self._native.members))

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """The names and arrays directly in this group, sorted by name."""
        return ((name, node) for name, get in self._openings() if isinstance(node := get(), Array))

    def groups(self) -> Iterator[tuple[str, Group]]:
        """The names and groups directly in this group, sorted by name."""
        return ((name, node) for name, get in self._openings() if isinstance(node := get(), Group))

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

    def _open(self, path: str) -> _native.Node:
        return self._origin.ask(lambda: self._native.open(path))

    def _create(self, path: str, blueprint: Blueprint, existing: Existing) -> Array | Group:
        member = blueprint.create_member(self._session, self._native, _member_path(path), existing)
        return self._wrap(member, path)

    def _wrap(self, member: _native.Node, path: str) -> Array | Group:
        below = "/".join(name for name in (self.path, *path.split("/")) if name)
        return wrap_node(member, below, self._scope)


def _member_path(path: object) -> str:
    if not isinstance(path, str):
        raise ArgumentError(f"a member's name must be a string, not {path!r}")
    return path


def wrap_node(native: _native.Node, path: str, scope: Scope) -> Array | Group:
    return (Array if native.is_array else Group)(native, path, scope)
