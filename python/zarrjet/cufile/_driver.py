"""cuFile's library, driver and settings, which belong to the process."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from zarrjet._interop.arguments import device_ordinal, whole_number
from zarrjet._interop.libraries import locate_cufile
from zarrjet._native import cufile as native
from zarrjet.errors import ArgumentError, DeviceError

_SIZE, _FLAG, _TEXT = range(3)  # zj_cufile_parameter_kind
_STORAGE = {
    0: "lustre", 1: "wekafs", 2: "nfs", 3: "gpfs", 4: "nvme", 5: "nvmeof", 6: "scsi",
    7: "scaleflux_csd", 8: "nvmesh", 9: "beegfs", 11: "nvme_p2p", 12: "scatefs", 13: "virtiofs",
    14: "panfs",
}  # fmt: skip
_FEATURES = dict(enumerate(("dynamic_routing", "batch_io", "streams", "parallel_io", "p2p")))


@dataclass(frozen=True)
class Library:
    """The copy of cuFile that was found.

    Attributes:
        problem: Why cuFile cannot be used, or None if it can.
        version, path: None if no library loaded.
        log: Where it logs, or None if it cannot be used.
    """

    problem: str | None
    version: tuple[int, int] | None
    path: str | None
    log: str | None


@dataclass(frozen=True)
class Properties:
    """The features and limits of cuFile's driver.

    Attributes:
        nvfs_version: The kernel module's. Without the module, it is (0, 0).
        storage: The kinds of storage that have DMA, such as "nvme" and "lustre".
    """

    nvfs_version: tuple[int, int]
    storage: frozenset[str]
    features: frozenset[str]
    use_poll_mode: bool
    allow_compat_mode: bool
    max_batch_io_size: int
    max_batch_io_timeout_ms: int
    poll_threshold_size_kb: int
    max_direct_io_size_kb: int
    max_device_cache_size_kb: int
    per_buffer_cache_size_kb: int
    max_device_pinned_mem_size_kb: int


def library() -> Library:
    """Loads cuFile and initialises CUDA, without opening cuFile's driver. It never raises."""
    locate_cufile()
    problem, major, minor, path, log = native.library()
    return Library(
        problem.decode(errors="backslashreplace") or None,
        (major, minor) if path else None,
        os.fsdecode(path) or None,
        os.fsdecode(log) or None,
    )


def unavailable() -> str | None:
    """Why cuFile cannot be used, or None if it can."""
    return library().problem


def version() -> tuple[int, int]:
    """The library's major and minor version, which needs no GPU."""
    found = library()
    if found.version is None:
        raise DeviceError(found.problem)
    return found.version


def open_driver() -> None:
    """Opens the driver now, and not when something first needs it. It closes at exit."""
    locate_cufile()
    native.open_driver()


def close_driver() -> None:
    """Closes the driver. It raises ArgumentError while a file, buffer or stream is registered."""
    native.close_driver()


def driver_is_open() -> bool:
    """Whether zarrjet has cuFile's driver open."""
    return native.driver_is_open()


def properties() -> Properties:
    """The driver's features and limits. It opens the driver."""
    locate_cufile()
    major, minor, storage, control, features, *limits = native.properties()
    return Properties(
        (major, minor),
        _named_bits(storage, _STORAGE),
        _named_bits(features, _FEATURES),
        bool(control & 1),
        bool(control & 2),
        *limits,
    )


def _named_bits(bits: int, names: Mapping[int, str]) -> frozenset[str]:
    return frozenset(name for bit, name in names.items() if bits >> bit & 1)


def bar_size_kib(device: str | int = "cuda") -> int:
    """The GPU's window on the bus, which bounds registered memory. It opens the driver."""
    locate_cufile()
    return native.bar_size_kib(device_ordinal(device))


def parameter_names() -> list[str]:
    """The settings: cufile.h's `CUFILE_PARAM_` constants, in lower case and without the prefix."""
    return list(native.parameters())


def _kind_of(name: str) -> int:
    kinds = native.parameters()
    if name not in kinds:
        raise ArgumentError(f"cuFile has no parameter {name!r}; it has {', '.join(kinds)}")
    locate_cufile()
    return kinds[name]


def get_parameter(name: str) -> int | bool | str:
    """A setting's value. A closed driver is opened for a moment to learn a default."""
    kind = _kind_of(name)
    text = native.get_parameter(name)
    return int(text) if kind == _SIZE else text == "true" if kind == _FLAG else text


def set_parameter(name: str, value: int | bool | str | os.PathLike[str]) -> None:
    """Changes a setting, while the driver is closed. The value holds whenever it opens."""
    kind = _kind_of(name)
    if kind == _SIZE:
        text = str(whole_number(name, value))
    elif kind == _FLAG and isinstance(value, bool):
        text = str(value).lower()
    elif kind == _TEXT and isinstance(value, str | os.PathLike):
        text = os.fspath(value)
    else:
        wanted = "True or False" if kind == _FLAG else "a string"
        raise ArgumentError(f"{name} must be {wanted}, not {value!r}")
    native.set_parameter(name, text)


def parameter_range(name: str) -> tuple[int, int]:
    """The least and the greatest value of a numeric parameter."""
    _kind_of(name)
    return native.parameter_range(name)


def error_name(code: int) -> str | None:
    """Such as "CU_FILE_HANDLE_NOT_REGISTERED" for 5027 or -5027; None for an unknown code."""
    return native.error_name(min(abs(code), 2**31 - 1)) or None


def error_remedy(code: int) -> str | None:
    """What to change after an error with that code; None for an unknown code."""
    return native.error_remedy(min(abs(code), 2**31 - 1)) or None
