from collections.abc import Sequence
from typing import Any, Final, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

# Whether it writes, the address, the size, the file offset, the task size and the stream.
_Described: TypeAlias = tuple[bool, int, int, int, int, int]

def add_search_paths(paths: bytes, /) -> None: ...

# The problem, the major and minor version, the library's path and its log's.
def library() -> tuple[bytes, int, int, bytes, bytes]: ...
def open_driver() -> None: ...
def close_driver() -> None: ...
def driver_is_open() -> bool: ...
def report_lost_write(message: bytes) -> None: ...
def shut_down() -> None: ...

# The fields of zj_cufile_properties.
def properties() -> tuple[int, ...]: ...
def bar_size_kib(device: int, /) -> int: ...
def parameters() -> dict[str, int]: ...
def get_parameter(name: str, /) -> str: ...
def set_parameter(name: str, value: str, /) -> None: ...
def parameter_range(name: str, /) -> tuple[int, int]: ...
def error_name(code: int, /) -> str: ...
def error_remedy(code: int, /) -> str: ...

# Each `kept` lives for as long as the result does.
@final
class Registration: ...

def register_buffer(address: int, size: int, kept: object, /) -> Registration: ...
def register_stream(stream: int, kept: object, /) -> Registration: ...

@final
class File:
    def __init__(self, file: bytes | int, flags: str, compat_mode: int, /) -> None: ...
    def descriptor(self) -> int: ...
    def open_flags(self) -> int: ...
    def obstacle(self, device: int, /) -> str | None: ...
    # The fields of zj_file_stats.
    def stats(self) -> tuple[int, ...]: ...
    def run(self, operation: _Described, /) -> int: ...
    def start(self, operation: _Described, on_stream: bool, kept: object, /) -> Future: ...

@final
class Future:
    def wait(self, seconds: float, /) -> bool: ...
    def get(self) -> int: ...
    def cancel(self) -> bool: ...

@final
class Batch:
    def wait(self, count: int, seconds: float, /) -> int: ...
    # None while the operation is in flight.
    def result(self, index: int, /) -> int | None: ...
    def cancel(self) -> None: ...

def submit(operations: Sequence[tuple[File, _Described]], kept: object, /) -> Batch: ...
def start_stats(level: int, /) -> None: ...
def stop_stats() -> None: ...
def reset_stats() -> None: ...
def stats_level() -> int: ...
def stats(level: int, /) -> Stats: ...

@final
class OpCount:
    ok: Final[int]
    err: Final[int]
    def as_dict(self) -> dict[str, int]: ...

@final
class GpuStats:
    uuid: Final[bytes]
    read_bytes: Final[int]
    read_bw_bytes_per_sec: Final[int]
    read_utilization: Final[int]
    read_duration_us: Final[int]
    n_total_reads: Final[int]
    n_p2p_reads: Final[int]
    n_nvfs_reads: Final[int]
    n_posix_reads: Final[int]
    n_unaligned_reads: Final[int]
    n_dr_reads: Final[int]
    n_sparse_regions: Final[int]
    n_inline_regions: Final[int]
    n_reads_err: Final[int]
    writes_bytes: Final[int]
    write_bw_bytes_per_sec: Final[int]
    write_utilization: Final[int]
    write_duration_us: Final[int]
    n_total_writes: Final[int]
    n_p2p_writes: Final[int]
    n_nvfs_writes: Final[int]
    n_posix_writes: Final[int]
    n_unaligned_writes: Final[int]
    n_dr_writes: Final[int]
    n_writes_err: Final[int]
    n_mmap: Final[int]
    n_mmap_ok: Final[int]
    n_mmap_err: Final[int]
    n_mmap_free: Final[int]
    reg_bytes: Final[int]
    def as_dict(self) -> dict[str, Any]: ...

@final
class Stats:
    level: Final[int]
    read_ops: Final[OpCount]
    write_ops: Final[OpCount]
    hdl_register_ops: Final[OpCount]
    hdl_deregister_ops: Final[OpCount]
    buf_register_ops: Final[OpCount]
    buf_deregister_ops: Final[OpCount]
    read_bytes: Final[int]
    write_bytes: Final[int]
    read_bw_bytes_per_sec: Final[int]
    write_bw_bytes_per_sec: Final[int]
    read_lat_avg_us: Final[int]
    write_lat_avg_us: Final[int]
    read_ops_per_sec: Final[int]
    write_ops_per_sec: Final[int]
    read_lat_sum_us: Final[int]
    write_lat_sum_us: Final[int]
    batch_submit_ops: Final[OpCount]
    batch_complete_ops: Final[OpCount]
    batch_setup_ops: Final[OpCount]
    batch_cancel_ops: Final[OpCount]
    batch_destroy_ops: Final[OpCount]
    batch_enqueued_ops: Final[OpCount]
    batch_posix_enqueued_ops: Final[OpCount]
    batch_processed_ops: Final[OpCount]
    batch_posix_processed_ops: Final[OpCount]
    batch_nvfs_submit_ops: Final[OpCount]
    batch_p2p_submit_ops: Final[OpCount]
    batch_aio_submit_ops: Final[OpCount]
    batch_iouring_submit_ops: Final[OpCount]
    batch_mixed_io_submit_ops: Final[OpCount]
    batch_total_submit_ops: Final[OpCount]
    batch_read_bytes: Final[int]
    batch_write_bytes: Final[int]
    batch_read_bw_bytes: Final[int]
    batch_write_bw_bytes: Final[int]
    batch_submit_lat_avg_us: Final[int]
    batch_completion_lat_avg_us: Final[int]
    batch_submit_ops_per_sec: Final[int]
    batch_complete_ops_per_sec: Final[int]
    batch_submit_lat_sum_us: Final[int]
    batch_completion_lat_sum_us: Final[int]
    last_batch_read_bytes: Final[int]
    last_batch_write_bytes: Final[int]
    read_size_kb_hist: Final[NDArray[np.uint64]]
    write_size_kb_hist: Final[NDArray[np.uint64]]
    per_gpu_stats: Final[tuple[GpuStats, ...]]
    def as_dict(self) -> dict[str, Any]: ...
