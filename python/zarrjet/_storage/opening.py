"""One opening of a root, which the nodes below it share."""

import contextlib
import os
from pathlib import Path
from typing import Any

from zarrjet import _native
from zarrjet._storage.origin import Origin
from zarrjet.errors import NotFoundError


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
        self._root: _native.Node | None = None

    def member(self, path: str) -> _native.Node:
        """It is opened through its group, unless it is an array that describes itself."""
        origin = self.opening.origin
        folder = Path(os.fsdecode(origin.location), path)
        if path and origin.access is None and folder.is_dir():
            with contextlib.suppress(NotFoundError):
                node = origin._replace(location=bytes(folder), consolidated=0).open()
                if node.is_array:
                    return node
        root = self._root = self._root or origin.open()
        return origin.ask(lambda: root.open(path)) if path else root
