"""Moves Zarr arrays between storage and GPU memory, decoding and encoding them on the GPU.

Importing the package touches no GPU and imports no array framework but NumPy.
"""

from zarrjet import _native, cufile
from zarrjet._array import Array
from zarrjet._attributes import Attributes
from zarrjet._context import Context
from zarrjet._doctor import DoctorReport, doctor
from zarrjet._future import Future
from zarrjet._group import Group
from zarrjet._kvikio import open_cupy_array
from zarrjet._open import create, create_group, open
from zarrjet._view import View, concat, stack
from zarrjet.errors import (
    ArgumentError,
    CancelledError,
    CorruptChunkError,
    DeviceError,
    Error,
    ExistsError,
    FallbackWarning,
    InternalError,
    MemberNotFoundError,
    MetadataError,
    MissingDependencyError,
    NotFoundError,
    OutOfMemoryError,
    ReadOnlyError,
    SelectionError,
    StoreError,
    UnsupportedError,
)

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "Array",
    "Attributes",
    "CancelledError",
    "Context",
    "CorruptChunkError",
    "DeviceError",
    "DoctorReport",
    "Error",
    "ExistsError",
    "FallbackWarning",
    "Future",
    "Group",
    "InternalError",
    "MemberNotFoundError",
    "MetadataError",
    "MissingDependencyError",
    "NotFoundError",
    "OutOfMemoryError",
    "ReadOnlyError",
    "SelectionError",
    "StoreError",
    "UnsupportedError",
    "View",
    "__version__",
    "concat",
    "create",
    "create_group",
    "cufile",
    "doctor",
    "open",
    "open_cupy_array",
    "stack",
]
