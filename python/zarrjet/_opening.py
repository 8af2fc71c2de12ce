"""One opening of a root, which the nodes below it share."""

from typing import Any

from zarrjet import _native
from zarrjet._origin import Origin


class Opening:
    """The nodes in one pickle open their root once, however many they are."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self._root: _native.Node | None = None

    def reopen(self, path: str) -> _native.Node:
        """A member is opened through its group, whose consolidated metadata may describe it."""
        root = self._root = self._root or self.origin.open()
        return self.origin.ask(lambda: root.open(path)) if path else root

    def __reduce__(self) -> tuple[Any, ...]:
        return Opening, (self.origin,)
