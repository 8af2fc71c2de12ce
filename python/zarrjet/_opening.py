"""One opening of a root, which the nodes below it share."""

from typing import Any

from zarrjet import _native
from zarrjet._origin import Origin


class Opening:
    """The nodes in one pickle open their root once, however many they are."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    def __reduce__(self) -> tuple[Any, ...]:
        return Reopening, (self.origin,)


class Reopening:
    """An unpickled opening, which holds its root only until the pickle is loaded."""

    def __init__(self, origin: Origin) -> None:
        self.opening = Opening(origin)
        self._root = origin.open()

    def member(self, path: str) -> _native.Node:
        """It is opened through its group, whose consolidated metadata may describe it."""
        return self.opening.origin.ask(lambda: self._root.open(path)) if path else self._root
