"""The order of a dataset's variables, which decides that of their channels."""

from collections.abc import Callable

from zarrjet._api.array import Array
from zarrjet._api.group import Group
from zarrjet._api.node import Node
from zarrjet._storage.keys import consolidated_order, open_keys


class MemberOrder:
    """That of the consolidated metadata, as in zarr-python. Without any, that of the names."""

    def __init__(self, root: Node, *, consolidated: bool) -> None:
        self._root = root
        self._keys = root._origin.ask(lambda: open_keys(root._place())) if consolidated else None
        self._ranks: dict[str, int] = {}
        self._consulted: set[str] = set()

    def openings(self, group: Group) -> list[tuple[str, Callable[[], Array | Group]]]:
        """As `Group._openings`. A remote store's members open while the order is read."""
        openings = group._openings()
        paths = {name: f"{group.path}/{name}".lstrip("/") for name, _ in openings}
        for holder in ("", group.path):
            if len(paths) > 1 and self._ranks.keys().isdisjoint(paths.values()):
                self._consult(holder)
        last = len(self._ranks)
        return sorted(openings, key=lambda item: self._ranks.get(paths[item[0]], last))

    def _consult(self, group: str) -> None:
        keys, version = self._keys, self._root.zarr_format
        if keys is not None and group not in self._consulted:
            self._consulted.add(group)
            self._ranks |= self._root._origin.ask(lambda: consolidated_order(keys, group, version))
