"""Lists the keys of a store that is no directory."""

from __future__ import annotations

import os
from pathlib import Path

import zarrjet as zj
from zarrjet._storage.keys import open_keys
from zarrjet._storage.location import is_url


def in_directory(node: zj.Array | zj.Group) -> bool:
    """As against a zip file or a URL."""
    return not is_url(node.location) and Path(node.location).is_dir()


def list_keys(root: zj.Array | zj.Group) -> list[str] | None:
    """Sorted. None for a directory, which is listed as needed, and where there is no listing."""
    if in_directory(root):
        return None
    try:
        keys = root._origin.ask(lambda: open_keys(root._place()).list())
    except zj.UnsupportedError:
        return None
    return sorted({key for key in map(os.fsdecode, keys) if key and not key.endswith("/")})
