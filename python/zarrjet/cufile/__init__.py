"""Files that are read into, and written from, GPU memory, and the rest of NVIDIA's cuFile API.

`File` works with or without cuFile. Everything else that is about cuFile itself raises DeviceError
where it cannot be used, and `unavailable()` says why.
"""

from zarrjet._native.cufile import GpuStats, OpCount, Stats
from zarrjet.cufile._batch import Batch, Status
from zarrjet.cufile._driver import (
    Library,
    Properties,
    bar_size_kib,
    close_driver,
    driver_is_open,
    error_name,
    error_remedy,
    get_parameter,
    library,
    open_driver,
    parameter_names,
    parameter_range,
    properties,
    set_parameter,
    unavailable,
    version,
)
from zarrjet.cufile._file import File
from zarrjet.cufile._future import Future
from zarrjet.cufile._registration import Registration, register_buffer, register_stream
from zarrjet.cufile._stats import reset_stats, start_stats, stats, stats_level, stop_stats

#: KvikIO's name.
CuFile = File

__all__ = [
    "Batch",
    "CuFile",
    "File",
    "Future",
    "GpuStats",
    "Library",
    "OpCount",
    "Properties",
    "Registration",
    "Stats",
    "Status",
    "bar_size_kib",
    "close_driver",
    "driver_is_open",
    "error_name",
    "error_remedy",
    "get_parameter",
    "library",
    "open_driver",
    "parameter_names",
    "parameter_range",
    "properties",
    "register_buffer",
    "register_stream",
    "reset_stats",
    "set_parameter",
    "start_stats",
    "stats",
    "stats_level",
    "stop_stats",
    "unavailable",
    "version",
]
