"""What only the fake cuFile can show. test_cufile.py runs these in a process that has loaded it."""

import errno
import gc
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import zarrjet as zj
from cufile_memory import FakeGpu, noise
from launch import python
from library import SUPPORT
from zarrjet import cufile

MIB = 1 << 20


@pytest.fixture(scope="module")
def gpu():
    return FakeGpu()


@pytest.fixture
def path(tmp_path):
    noise(8 * MIB).tofile(tmp_path / "bytes")
    return tmp_path / "bytes"


@pytest.fixture(autouse=True)
def _closed_driver():
    """Which also shows that the test before has released everything."""
    gc.collect()
    cufile.close_driver()


def test_the_driver_opens_when_needed_and_tells_its_properties():
    assert cufile.unavailable() is None
    assert cufile.version() == (1, 17)
    assert not cufile.driver_is_open()
    assert cufile.properties() == cufile.Properties(
        (2, 26), {"lustre", "nvme"}, {"batch_io", "streams"}, False, True,
        128, 5, 4, 16384, 131072, 1024, 33554432,
    )  # fmt: skip
    assert cufile.driver_is_open()
    assert cufile.bar_size_kib(0) == 1 << 18
    assert Path(cufile.library().log).exists()


def test_parameters_are_set_while_the_driver_is_closed():
    assert cufile.get_parameter("properties_io_batchsize") == 128
    chosen = {"execution_max_io_threads": 3, "prefer_io_uring": True, "logging_level": "DEBUG"}
    for name, value in chosen.items():
        cufile.set_parameter(name, value)
    cufile.open_driver()
    assert {name: cufile.get_parameter(name) for name in chosen} == chosen
    assert cufile.parameter_range("properties_io_batchsize") == (1, 256)
    with pytest.raises(zj.ArgumentError, match=r"CU_FILE_DRIVER_ALREADY_OPEN.*close its driver"):
        cufile.set_parameter("prefer_io_uring", False)
    for name, value in [("nope", 1), ("prefer_io_uring", 1), ("profile_stats", -1), ("log_dir", 1)]:
        with pytest.raises(zj.ArgumentError, match=name):
            cufile.set_parameter(name, value)


def test_the_counters_tell_dma_from_compatibility_mode(gpu, path, monkeypatch):
    target = gpu.upload(np.zeros(4 * MIB, np.uint8))
    with cufile.File(path, compat_mode="off") as file:
        file.read(target, 4096)
        monkeypatch.setenv("FAKE_CUFILE_ROUTE", "dma")
        file.read(target)
        file.read(target, 100)
        cufile.stop_stats()
        file.read(target, 7)
    assert list(file.stats().values()) == [4 * MIB + 4196 + 7, 4 * MIB, 4196, 0, 0]


@pytest.mark.parametrize(
    ("route", "taken"), [("dma", "bytes_cufile_dma"), ("compat", "bytes_pinned")]
)
def test_auto_takes_cufile_only_for_large_transfers_by_dma(path, monkeypatch, route, taken):
    monkeypatch.setenv("FAKE_CUFILE_ROUTE", route)  # a process remembers a file system's answer
    program = f"""
import sys
sys.path.insert(0, {str(SUPPORT)!r})
from cufile_memory import *
from zarrjet import cufile
target = FakeGpu().upload(noise(2 << 20, 1))
file = cufile.File({str(path)!r})
file.read(target, 4096)
assert not cufile.driver_is_open() and file.stats()["bytes_pinned"] == 4096
file.read(target)
print(file.stats()[{taken!r}] >> 20, file.obstacle(0))
"""
    mebibytes, obstacle = python("-c", program).split(maxsplit=1)
    assert mebibytes == "2"
    assert ("compatibility mode" if route == "compat" else "None") in obstacle


@pytest.mark.parametrize(
    ("failure", "kind", "words"),
    [
        ("cuFileDriverOpen:5001", zj.DeviceError, "CU_FILE_DRIVER_NOT_INITIALIZED.*modprobe"),
        ("cuFileDriverOpen:5011", zj.DeviceError, "CU_FILE_CUDA_DRIVER_ERROR.*CUDA error 2"),
        ("cuFileHandleRegister:5008", zj.StoreError, "CU_FILE_IO_NOT_SUPPORTED.*ext4"),
        ("cuFileRead:5036", MemoryError, "CU_FILE_GPU_MEMORY_PINNING_FAILED.*BAR1"),
        ("cuFileRead:-5017", ValueError, "CU_FILE_INVALID_MAPPING_RANGE"),
        ("cuFileRead:5999", zj.DeviceError, r"CU_FILE_UNKNOWN \(5999\).*log"),
        (f"cuFileRead:-{errno.EIO}", OSError, "read 100 bytes at offset 5: Input/output error"),
    ],
)
def test_errors_have_the_name_the_remedy_and_the_file(gpu, path, monkeypatch, failure, kind, words):
    target = gpu.upload(np.zeros(100, np.uint8))
    monkeypatch.setenv("FAKE_CUFILE_FAIL", failure)
    with pytest.raises(kind, match=f"{path}: cuFile cannot .*{words}") as raised:
        cufile.File(path, compat_mode="off").pread(target, file_offset=5).get()
    code = abs(int(failure.partition(":")[2]))
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.cufile_code == (code if code > 5000 else None)
    if cufile.error_name(code):
        assert (error.cufile_name, error.remedy) == (
            cufile.error_name(code),
            cufile.error_remedy(code),
        )


@pytest.mark.parametrize(
    ("mode", "failure", "words"),
    [
        ("off", "cuFileRead:5044", "CU_FILE_IO_ERROR"),
        ("on", "cuMemcpyAsync:700", r"CUDA_ERROR_FAKE \(700\)"),
    ],
)
def test_streams_and_batches_report_failures(gpu, path, monkeypatch, mode, failure, words):
    target, stream = gpu.upload(np.zeros(4096, np.uint8)), gpu.stream()
    monkeypatch.setenv("FAKE_CUFILE_FAIL", failure)
    with cufile.File(path, compat_mode=mode) as file:
        with pytest.raises(zj.Error, match=words):
            file.read_async(target, stream).get()
        batch = cufile.Batch()
        batch.read(file, bytearray(3))
        batch.read(file, target)
        with pytest.raises(zj.Error, match=words):
            batch.submit().result()
    assert [status[:2] for status in batch.status()] == [("complete", 3), ("failed", 0)]


@pytest.mark.parametrize("call", ["read", "write", "read_async"])
def test_a_file_outlasts_a_lack_of_pinned_memory(path, call):
    """In a new process, since pinned memory is kept for later transfers."""
    program = f"""
import os, sys
sys.path.insert(0, {str(SUPPORT)!r})
import pytest, zarrjet as zj
from cufile_memory import *
gpu, values = FakeGpu(), noise(3 << 20, 1)
target = gpu.upload(values)
with zj.cufile.File({str(path)!r}, "r+", compat_mode="on") as file:
    def transfer():
        if {call!r} == "read_async":
            return file.read_async(target, gpu.stream()).get()
        return getattr(file, {call!r})(target)
    os.environ["FAKE_CUFILE_FAIL"] = "cuMemAllocHost:2"
    with pytest.raises(zj.OutOfMemoryError, match="cannot pin host memory"):
        transfer()
    os.environ["FAKE_CUFILE_FAIL"] = ""
    assert transfer() == values.size
print((gpu.download(target) == np.fromfile({str(path)!r}, np.uint8, values.size)).all())
"""
    assert python("-c", program).strip() == "True"


def test_a_batch_tells_its_status_and_can_be_cancelled(gpu, path, monkeypatch):
    target = gpu.upload(np.zeros(4096, np.uint8))
    monkeypatch.setenv("FAKE_CUFILE_HOLD", "1")
    with cufile.File(path, compat_mode="off") as file, cufile.Batch() as batch:
        batch.read(file, target)
        batch.read(file, bytearray(3))
        assert batch.submit().wait(count=1) == 1
        assert batch.wait(timeout=0.02) == 1
        assert [status.state for status in batch.status()] == ["pending", "complete"]
        batch.cancel()
    assert [status.state for status in batch.status()] == ["cancelled", "complete"]
    assert not gpu.download(target).any()


@pytest.mark.parametrize("version", ["1170", "1200"])
def test_each_level_of_statistics_in_each_layout(path, monkeypatch, version):
    monkeypatch.setenv("FAKE_CUFILE_VERSION", version)
    monkeypatch.setenv("FAKE_CUFILE_ROUTE", "dma")
    program = f"""
import json, sys, pytest
sys.path.insert(0, {str(SUPPORT)!r})
from cufile_memory import *
from zarrjet import cufile
with pytest.raises(ValueError, match="not counting"):
    cufile.stats()
cufile.start_stats(1)
with pytest.raises(ValueError, match="level 2"):
    cufile.stats().read_size_kb_hist
with pytest.raises(ValueError, match="level 3"):
    cufile.stats(3)
cufile.start_stats(3)
file, target = cufile.File({str(path)!r}, "r+", compat_mode="off"), FakeGpu().upload(noise(1 << 20))
file.read(target), file.read(target, 5), file.write(target, 8192)
cufile.stop_stats()
stats = cufile.stats()
sizes, gpus = stats.read_size_kb_hist, stats.per_gpu_stats
assert json.loads(json.dumps(stats.as_dict()))["read_ops"] == dict(ok=2, err=0)
assert cufile.stats(2).write_size_kb_hist[2] == 1 and cufile.stats_level() == 0
del stats
assert (sizes.dtype, sizes.shape, sizes.nonzero()[0].tolist()) == ("u8", (32,), [0, 9])
assert (len(gpus), gpus[0].uuid, gpus[-1].read_bytes) == (2, b"0123456789abcdef", 0)
print(gpus[0].n_nvfs_reads, gpus[0].n_posix_reads, gpus[0].n_unaligned_reads, gpus[0].writes_bytes)
"""
    assert python("-c", program).split() == ["1", "1", "1", "8192"]


@pytest.mark.parametrize("version", ["1151", "1161", "1170"])
def test_statistics_stop_start_from_zero_and_end_with_the_process(path, monkeypatch, version):
    monkeypatch.setenv("FAKE_CUFILE_VERSION", version)
    program = f"""
import sys
sys.path.insert(0, {str(SUPPORT)!r})
from cufile_memory import *
from zarrjet import cufile
target = FakeGpu().upload(noise(100))
def read(size):
    with cufile.File({str(path)!r}, compat_mode="off") as file:
        file.read(target, size)
    print(cufile.stats_level(), cufile.stats().read_bytes)
read(5)
cufile.reset_stats()
read(7)
cufile.stop_stats()
read(11)
cufile.start_stats(2)
read(13)
cufile.stop_stats()
cufile.close_driver()
read(17)
"""
    assert python("-c", program).splitlines() == ["3 5", "3 7", "0 7", "2 13", "3 17"]


def test_a_forked_child_is_refused_and_still_reads_to_the_host(gpu, path):
    target, stream = gpu.upload(np.zeros(MIB, np.uint8)), gpu.stream()
    with cufile.File(path, compat_mode="off") as file:
        release = gpu.stall(stream)
        future = file.pread(target, stream=stream)
        if (child := os.fork()) == 0:
            status = 1
            try:
                with pytest.raises(zj.DeviceError, match="spawn"):
                    cufile.File(path, compat_mode="off")
                with pytest.raises(zj.CancelledError, match="forked"):
                    future.get()
                assert file.pread(bytearray(8 * MIB)).get() == 8 * MIB
                file.close()
                status = 0
            finally:
                os._exit(status)
        release()
        assert os.waitpid(child, 0)[1] == 0
        assert future.get() == MIB


@pytest.mark.parametrize("mode", ["auto", "off", "on"])
def test_transfers_beside_the_capture_of_a_graph(gpu, path, mode):
    targets = [gpu.upload(np.zeros(8 * MIB, np.uint8)) for _ in range(4)]
    captured, other = gpu.stream(), gpu.stream()
    with gpu.capturing(captured), cufile.File(path, compat_mode=mode) as file:
        file.read(targets[0])
        file.pread(targets[1]).result()
        file.read_async(targets[2], other).result()
        with cufile.Batch() as batch:
            batch.read(file, targets[3])
        for call in (file.read, file.pread, file.read_async):
            with pytest.raises(zj.ArgumentError, match="capturing a CUDA graph"):
                call(targets[0], stream=captured)
    for target in targets:
        assert np.array_equal(gpu.download(target), noise(8 * MIB))


def test_without_dma_a_batch_is_submitted_a_few_operations_at_a_time(gpu, path):
    target = gpu.upload(np.zeros(MIB, np.uint8))
    cufile.start_stats(3)
    cufile.reset_stats()
    with cufile.File(path, compat_mode="off") as file, cufile.Batch() as batch:
        for start in range(0, MIB, 32768):
            batch.read(file, target, 32768, start, start)
    assert cufile.stats().batch_submit_ops.ok == 4
    assert np.array_equal(gpu.download(target), noise(8 * MIB)[:MIB])
