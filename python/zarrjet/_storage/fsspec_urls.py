"""The URLs that fsspec serves: those of schemes that the library lacks, and chained ones."""

import contextlib
import importlib
import os
import re
from collections.abc import Mapping
from typing import Any

from zarrjet import _native
from zarrjet._optional import import_optional
from zarrjet._storage.calls import without_secrets
from zarrjet.errors import (
    ArgumentError,
    Error,
    MissingDependencyError,
    NotFoundError,
    StoreError,
    UnsupportedError,
)

_FIRST_PROTOCOL = re.compile(r"([a-z][a-z0-9_+]*)(://|::)", re.IGNORECASE)
_ERRORS: dict[type[Exception], type[Error]] = {
    ImportError: MissingDependencyError,
    FileNotFoundError: NotFoundError,
    TypeError: ArgumentError,
    ValueError: ArgumentError,
}


def is_fsspec_url(location: str) -> bool:
    found = _FIRST_PROTOCOL.match(location)
    if not found:
        return False
    if found[2] == "://":
        return found[1].lower() != "file" and not _native.remote_scheme(found[0])
    if "://" in location:
        return True
    # "zip::data.zip" is a chain, but a directory may have such a name too.
    with contextlib.suppress(ImportError):
        protocols = importlib.import_module("fsspec").available_protocols()
        return found[1] in protocols and not os.path.lexists(location.partition("/")[0])
    return False


def open_fsspec_url(url: str, options: Mapping[str, Any]) -> Any:
    """zarr-python 3's store, which reads ranges. Without that package, a mapping."""
    shown, protocol = without_secrets(url), url.partition(":")[0]
    fsspec = import_optional("fsspec", f"zarrjet needs it to open {shown}.")
    if protocol not in fsspec.available_protocols() and protocol not in fsspec.registry:
        raise UnsupportedError(f"{shown}: neither zarrjet nor fsspec knows {protocol}://")
    try:
        store_type = importlib.import_module("zarr.storage").FsspecStore
    except (ImportError, AttributeError):
        store_type = None
    try:
        if store_type is None:
            return fsspec.get_mapper(url, **options)
        if not protocol.endswith("cache"):
            return store_type.from_url(url, storage_options=dict(options))
        # On zarr's event loop, fsspec's caches would use a session that belongs to another.
        wrappers = importlib.import_module("fsspec.implementations.asyn_wrapper")
        system, path = fsspec.url_to_fs(url, **options)
        return store_type(wrappers.AsyncFileSystemWrapper(system, asynchronous=True), path=path)
    except Exception as error:
        kinds = (ours for theirs, ours in _ERRORS.items() if isinstance(error, theirs))
        cause = without_secrets(f"{type(error).__name__}: {error}")
        # A traceback would show the original error, with any password in the URL.
        raise next(kinds, StoreError)(f"fsspec cannot open {shown}: {cause}") from None
