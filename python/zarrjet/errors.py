"""What zarrjet raises. Every error derives from `Error` and from the fitting built-in."""

import concurrent.futures
import re

_FROM_CUFILE = re.compile(r".*cuFile cannot .*: (CU_FILE_\w+) \((\d+)\)[^.]*\. (.*)", re.DOTALL)


class Error(Exception):
    """The base of zarrjet's errors. Its properties are None unless cuFile gave one of its codes."""

    @property
    def cufile_name(self) -> str | None:
        """Such as "CU_FILE_HANDLE_NOT_REGISTERED"."""
        return found[1] if (found := _FROM_CUFILE.match(str(self))) else None

    @property
    def cufile_code(self) -> int | None:
        """Such as 5027."""
        return int(found[2]) if (found := _FROM_CUFILE.match(str(self))) else None

    @property
    def remedy(self) -> str | None:
        """What to change, in words."""
        return found[3] if (found := _FROM_CUFILE.match(str(self))) else None


class ArgumentError(Error, ValueError):
    """An argument has a value that the call cannot use."""


class SelectionError(Error, IndexError):
    """A selection is malformed, or reaches outside the array."""


class MetadataError(Error, ValueError):
    """An array's or a group's metadata is invalid."""


class UnsupportedError(Error, NotImplementedError):
    """A codec, a data type or a request is valid, but beyond zarrjet or one of its limits."""


class CorruptChunkError(Error, ValueError):
    """A chunk is cut short, or contradicts itself, its checksum or the metadata."""


class StoreError(Error, OSError):
    """The storage cannot be read or written."""


class NotFoundError(StoreError, FileNotFoundError):
    """A path holds no array or group, or a chunk is absent under `missing="raise"`."""


class MemberNotFoundError(NotFoundError, KeyError):
    """A group has no member of that name."""


class ExistsError(StoreError, FileExistsError):
    """Something is in the way of a new array or group."""


class ReadOnlyError(Error, PermissionError, ValueError):
    """The array or group was not opened for writing."""


class DeviceError(Error, RuntimeError):
    """The GPU, its driver, nvCOMP or cuFile is absent or has failed."""


# In the other order, `__new__` refuses the call with which tblib unpickles errors for Dask.
class OutOfMemoryError(MemoryError, Error):
    """Host or GPU memory ran out."""


class CancelledError(Error, concurrent.futures.CancelledError):
    """A read or write was cancelled, or a read's context was closed, before it ended."""


class MissingDependencyError(Error, ImportError):
    """An optional package that the call needs cannot be imported."""


class InternalError(Error, RuntimeError):
    """A fault in zarrjet itself."""


class FallbackWarning(UserWarning):
    """Work that would run on a GPU runs on the CPU. The message says why."""


# The extension raises these, by the value of zj_status.
_BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: SelectionError,
    3: NotFoundError,
    4: MetadataError,
    5: UnsupportedError,
    6: CorruptChunkError,
    7: StoreError,
    8: DeviceError,
    9: OutOfMemoryError,
    10: CancelledError,
    11: InternalError,
    12: ExistsError,
    13: ReadOnlyError,
}
