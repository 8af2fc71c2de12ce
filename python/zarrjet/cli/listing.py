"""Lists the keys of a store that is no directory."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

import zarrjet as zj
from zarrjet._keys import open_keys
from zarrjet._location import is_url

_UTF8_FLAG = 0x800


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
        with contextlib.suppress(zj.UnsupportedError):
            keys = root._origin.ask(lambda: open_keys(root._place()).list())
            return cls(list(map(os.fsdecode, keys)))
        if is_url(root.location):
            return None
        try:
            return cls(_in_zip(Path(root.location)))
        except (zipfile.BadZipFile, NotImplementedError):  # the library reads a few more
            return None

    def has_array(self, path: str) -> bool:
        """If not, the absence of its chunks from the listing proves nothing."""
        return not {"zarr.json", ".zarray"}.isdisjoint(self.below(path))

    def below(self, path: str) -> Iterator[str]:
        prefix = f"{path}/".lstrip("/")
        rest = (self._keys[i] for i in range(bisect.bisect(self._keys, prefix), len(self._keys)))
        keys = itertools.takewhile(lambda key: key.startswith(prefix), rest)
        return (key.removeprefix(prefix) for key in keys)


def _in_zip(root: Path) -> list[str]:
    path = next(path for path in (root, *root.parents) if path.exists())
    prefix = "".join(f"{part}/" for part in root.relative_to(path).parts)
    with zipfile.ZipFile(path) as archive:
        names = map(_entry_name, archive.infolist())
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """Many writers use UTF-8 without saying so."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./").lstrip("/")
