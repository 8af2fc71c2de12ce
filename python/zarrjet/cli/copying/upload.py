"""A copy to a URL. Nothing can be renamed there, so it grows in place, and cannot be resumed."""

from __future__ import annotations

import os

import zarrjet as zj
from zarrjet._calls import without_secrets
from zarrjet._location import Place
from zarrjet.cli.copying.source import Node, Source

# The root has this attribute until the copy is complete.
_MARK = "zarrjet_copy_incomplete"


class Upload:
    """Stands where a local copy has its `Staging`."""

    fsync = False

    def __init__(self, source: Source, destination: Place, overwrite: bool) -> None:
        self.done = 0
        self._context, self._destination = source.nodes[""].context, destination
        location = without_secrets(os.fsdecode(destination.path))
        ours, theirs = (url.rstrip("/") + "/" for url in (source.location, location))
        if ours.startswith(theirs) or theirs.startswith(ours):
            raise ValueError(f"cannot copy {ours} to {theirs}: one holds the other")
        try:
            present = self._open()
        except zj.NotFoundError:
            return
        if not overwrite and _MARK not in present.attrs:
            raise FileExistsError(f"{present.location} exists; --overwrite replaces it")

    def place(self, path: str) -> Place:
        return self._destination.below(path)

    def record_step(self) -> None:
        if not self.done:
            self.mark()
        self.done += 1

    def rewind(self, done: int) -> None:
        self.done = done

    def mark(self) -> None:
        self._open().attrs[_MARK] = True

    def finish(self) -> None:
        del self._open().attrs[_MARK]

    def _open(self) -> Node:
        return self._context.open(self._destination, "r+", framework="numpy")
