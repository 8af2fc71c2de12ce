"""Lists the keys of a store that is no directory."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import zarrjet as zj
from zarrjet._storage.keys import open_keys
from zarrjet._storage.location import is_url


def in_directory(node: zj.Array | zj.Group) -> bool:
    """As against a zip file or a URL."""
    return not is_url(node.location) and Path(node.location).is_dir()


class Listing:
    """The keys below a node, sorted."""

    def __init__(self, keys: list[str]) -> None:
        self._keys = sorted({key for key in keys if key and not key.endswith("/")})

    @classmethod
    def of(cls, root: zj.Array | zj.Group) -> Listing | None:
        """None for a directory, which is listed as it is needed, and where there is no listing."""
        if in_directory(root):
            return None
        try:
            keys = root._origin.ask(lambda: open_keys(root._place()).list())
        except zj.UnsupportedError:
            return None
        return cls(list(map(os.fsdecode, keys)))

    def has_array(self, path: str) -> bool:
        """If not, the absence of its chunks from the listing proves nothing."""
        return not {"zarr.json", ".zarray"}.isdisjoint(self.below(path))

    def below(self, path: str) -> Iterator[str]:
        prefix = f"{path}/".lstrip("/")
        rest = (self._keys[i] for i in range(bisect.bisect(self._keys, prefix), len(self._keys)))
        keys = itertools.takewhile(lambda key: key.startswith(prefix), rest)
        return (key.removeprefix(prefix) for key in keys)
