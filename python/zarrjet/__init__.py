"""Reads Zarr arrays into GPU memory, decoding them on the GPU.

    import zarrjet as zj

    a = zj.open("ocean.zarr")
    x = a[10:12, :, 720:1440]
    batch = zj.stack([a.lazy[t] for t in times]).read(framework="torch")

Importing the package touches no GPU and imports no array framework but NumPy.
"""

from zarrjet import _native
from zarrjet._array import Array
from zarrjet._context import Context
from zarrjet._future import Future
from zarrjet._group import Group
from zarrjet._open import open
from zarrjet._view import View, concat, stack
from zarrjet.errors import (
    ArgumentError,
    CancelledError,
    CorruptChunkError,
    DeviceError,
    Error,
    FallbackWarning,
    InternalError,
    MemberNotFoundError,
    MetadataError,
    MissingDependencyError,
    NotFoundError,
    OutOfMemoryError,
    SelectionError,
    StoreError,
    UnsupportedError,
)

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "Array",
    "CancelledError",
    "Context",
    "CorruptChunkError",
    "DeviceError",
    "Error",
    "FallbackWarning",
    "Future",
    "Group",
    "InternalError",
    "MemberNotFoundError",
    "MetadataError",
    "MissingDependencyError",
    "NotFoundError",
    "OutOfMemoryError",
    "SelectionError",
    "StoreError",
    "UnsupportedError",
    "View",
    "__version__",
    "concat",
    "open",
    "stack",
]
