"""Files and GPU memory, with the real cuFile. test_cufile.py runs them again with the fake one."""

import faulthandler
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

import zarrjet as zj
from cufile_memory import FAKED, FakeGpu, RealGpu, noise
from launch import python
from library import SUPPORT
from zarrjet import cufile

pytestmark = pytest.mark.gpu

MIB = 1 << 20
#: Sizes, file offsets and buffer offsets.
SHAPES = [(1, 0, 0), (4095, 1, 3), (4096, 4096, 0), (MIB + 1, 4097, 511), (5 * MIB + 77, 3, 4096)]


@pytest.fixture(scope="module")
def gpu():
    return FakeGpu() if FAKED else RealGpu()


@pytest.fixture(autouse=True)
def _time_limit():
    """Nothing but the end of the process gets a thread out of cuFile."""
    faulthandler.dump_traceback_later(90, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def path():
    """Without nvidia-fs and udev, cuFile registers files only in memory."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder, "bytes")


@pytest.fixture
def counting():
    if (problem := cufile.unavailable()) or cufile.version() < (1, 17):
        pytest.skip(f"needs cuFile 1.17: {problem or cufile.library().path}")
    cufile.start_stats(3)
    cufile.reset_stats()


@pytest.fixture(params=["off", "on"])
def mode(request):
    if request.param == "off":
        request.getfixturevalue("counting")
    return request.param


def blocking(file, verb, buffer, size, file_offset, offset, _stream):
    return getattr(file, verb)(buffer[offset:], size, file_offset)


def threaded(file, verb, buffer, size, file_offset, offset, _stream):
    return getattr(file, f"p{verb}")(buffer[offset:], size, file_offset, 700_001).get()


def raw(file, verb, buffer, size, file_offset, offset, _stream):
    return getattr(file, f"raw_{verb}")(buffer, size, file_offset, offset)


def batched(file, verb, buffer, size, file_offset, offset, _stream):
    batch = cufile.Batch()
    getattr(batch, verb)(file, buffer, size, file_offset, offset)
    return batch.submit().result(30)[0]


def streamed(file, verb, buffer, size, file_offset, offset, stream):
    return getattr(file, f"raw_{verb}_async")(buffer, stream, size, file_offset, offset).get(30)


CALLS = [blocking, threaded, raw, batched, streamed]


@pytest.mark.parametrize("call", CALLS)
def test_round_trips_at_any_alignment_touch_only_their_bytes(gpu, path, mode, call):
    stream = gpu.stream()
    for size, file_offset, offset in SHAPES:
        values, stored = noise(offset + size + 5, 1), noise(file_offset + size + 9, 2)
        stored.tofile(path)
        source, target = gpu.upload(values), gpu.upload(np.full_like(values, 7))
        gpu.download(target)
        with cufile.File(path, "r+", compat_mode=mode) as file:
            assert call(file, "write", source, size, file_offset, offset, stream) == size
            assert call(file, "read", target, size, file_offset, offset, stream) == size
        stored[file_offset : file_offset + size] = values[offset : offset + size]
        assert path.read_bytes() == stored.tobytes()
        values[:offset] = values[offset + size :] = 7
        assert np.array_equal(gpu.download(target), values)
        moved = file.stats()
        assert moved["bytes_cufile"] == (2 * size if mode == "off" else 0)
        assert moved["bytes_pinned"] == (2 * size if mode == "on" else 0)


# On a stream, the file's size is not known in advance, so the outcome is left to cuFile.
@pytest.mark.parametrize(
    ("mode", "call"),
    [("off", call) for call in CALLS[:-1]] + [("on", call) for call in CALLS],
    indirect=["mode"],
)
def test_a_read_stops_at_the_end_of_the_file(gpu, path, mode, call):
    stored = noise(MIB + 5)
    stored.tofile(path)
    target, stream = gpu.upload(np.full(3 * MIB, 7, np.uint8)), gpu.stream()
    with cufile.File(path, compat_mode=mode) as file:
        assert call(file, "read", target, 0, 0, 0, stream) == 0
        assert call(file, "read", target, 3 * MIB, 2, 0, stream) == MIB + 3
        assert call(file, "read", target, 100, 2 * MIB, 0, stream) == 0
    values = gpu.download(target)
    assert np.array_equal(values[: MIB + 3], stored[2:])
    assert (values[MIB + 3 :] == 7).all()


def test_a_transfer_longer_than_the_pinned_memory_goes_in_pieces(gpu, path):
    values = noise(35 * MIB + 1)
    source, target = gpu.upload(values), gpu.upload(np.zeros_like(values))
    stream = gpu.stream()
    with cufile.File(path, "w+", compat_mode="on") as file:
        futures = [file.write_async(source, stream), file.read_async(target, stream)]
        assert [future.get(30) for future in futures] == [values.size] * 2
    assert np.array_equal(gpu.download(target), values)


@pytest.mark.usefixtures("counting")
def test_the_statistics_count_blocking_calls(gpu, path):
    buffer = gpu.upload(noise(10_001))
    with cufile.File(path, "w+", compat_mode="off") as file:
        file.write(buffer, file_offset=3)
        file.read(buffer, 5000, 1)
    stats = cufile.stats()
    print(stats, file.stats())
    assert (stats.level, stats.hdl_register_ops.ok, stats.read_ops.err) == (3, 1, 0)
    assert (stats.write_ops.ok, stats.write_bytes) == (1, 10_001)
    assert (stats.read_ops.ok, stats.read_bytes) == (1, 5000)
    assert np.flatnonzero(stats.read_size_kb_hist).tolist() == [1]
    assert np.flatnonzero(stats.write_size_kb_hist).tolist() == [2]
    assert len(stats.per_gpu_stats[0].uuid) == 16
    assert sum(one.n_nvfs_reads + one.n_p2p_reads for one in stats.per_gpu_stats) == 0
    assert file.stats()["bytes_cufile_compat"] == 15_001


@pytest.mark.usefixtures("counting")
def test_the_statistics_count_batches(gpu, path):
    noise(MIB).tofile(path)
    buffer = gpu.upload(noise(MIB))
    with cufile.File(path, "r+", compat_mode="off") as file, cufile.Batch() as batch:
        batch.read(file, buffer, 4096, 8192)
        batch.read(file, buffer, 8192, 4096, dev_offset=8192)
        batch.write(file, buffer, 4096, 65536, dev_offset=32768)
        batch.read(file, buffer, 777, 5, dev_offset=65536)  # not aligned
    stats = cufile.stats()
    print(stats)
    assert stats.batch_submit_ops.ok == 1
    assert (stats.batch_read_bytes, stats.batch_write_bytes) == (12288, 4096)


@pytest.mark.usefixtures("counting")
def test_the_statistics_count_calls_on_a_stream(gpu, path):
    buffer, stream = gpu.upload(noise(10_001)), gpu.stream()
    with cufile.File(path, "w+", compat_mode="off") as file:
        file.write_async(buffer, stream, 5001, 3).get(30)
        file.read_async(buffer, stream, 333, 7).get(30)
    stats = cufile.stats()
    print(stats)
    assert (stats.write_ops.ok, stats.write_bytes) == (1, 5001)
    assert (stats.read_ops.ok, stats.read_bytes) == (1, 333)


@pytest.mark.usefixtures("counting")
def test_starting_again_changes_the_level_and_keeps_the_counts(gpu, path):
    with cufile.File(path, "w", compat_mode="off") as file:
        file.write(gpu.upload(noise(5)))
    cufile.start_stats(2)
    assert (cufile.stats().level, cufile.stats().write_bytes) == (2, 5)


@pytest.mark.parametrize("stream", [None, 1, 2], ids=["null", "legacy", "per-thread"])
def test_the_default_streams_take_transfers(gpu, path, mode, stream):
    values = noise(MIB + 1)
    source, target = gpu.upload(values), gpu.upload(np.zeros_like(values))
    with cufile.File(path, "w+", compat_mode=mode) as file:
        futures = [file.write_async(source, stream), file.read_async(target, stream)]
        assert [future.get(30) for future in futures] == [values.size] * 2
    assert np.array_equal(gpu.download(target), values)


def test_what_a_cancelled_batch_calls_complete_has_arrived(gpu, path, mode):
    stored = noise(400 * 69_632).reshape(400, -1)
    stored.tofile(path)
    target = gpu.upload(np.zeros(stored.size, np.uint8))
    with cufile.File(path, compat_mode=mode) as file, cufile.Batch() as batch:
        for start in range(0, stored.size, 69_632):
            batch.read(file, target, 69_632, start, start)
        assert batch.submit().wait(count=1, timeout=30) >= 1
        batch.cancel()
    states = np.array([status.state for status in batch.status()])
    assert {"complete"} <= set(states) <= {"complete", "cancelled"}
    arrived = gpu.download(target).reshape(stored.shape)
    assert np.array_equal(arrived[states == "complete"], stored[states == "complete"])


def test_a_batch_may_exceed_what_cufile_takes_at_once(gpu, path, mode):
    stored = noise(300 * 4096)
    stored.tofile(path)
    target, on_host = gpu.upload(np.zeros_like(stored)), bytearray(50)
    with cufile.File(path, compat_mode=mode) as file, cufile.Batch() as batch:
        for row in range(300):
            batch.read(file, target, 4096, 4096 * row, 4096 * (299 - row))
        batch.read(file, on_host, file_offset=1)
    assert batch.result() == [4096] * 300 + [50]
    assert np.array_equal(gpu.download(target).reshape(300, -1)[::-1].ravel(), stored)
    assert on_host == stored[1:51].tobytes()


@pytest.mark.parametrize("call", ["pwrite", "write_async"])
def test_a_transfer_follows_the_work_on_its_stream(gpu, path, mode, call):
    values = noise(2 * MIB + 1)
    source, buffer = gpu.upload(values), gpu.upload(np.zeros_like(values))
    stream = gpu.stream()
    with cufile.File(path, "w", compat_mode=mode) as file:
        getattr(file, call)(buffer, stream=stream).get(30)  # first uses allocate, and may wait
        release = gpu.stall(stream)
        gpu.copy(buffer, source, stream)
        if blocks := (mode, call) == ("off", "write_async"):  # cuFile makes its caller wait
            threading.Timer(0.1, release).start()
        future = getattr(file, call)(buffer, stream=stream)
        waited = not future.wait(0.05)
        release()
    assert path.read_bytes() == values.tobytes()
    assert waited or blocks


@pytest.mark.parametrize("call", ["pwrite", "write_async"])
def test_host_memory_follows_a_stream_that_is_named(gpu, path, call):
    values, stream = np.zeros(5, np.uint8), gpu.stream()
    with cufile.File(path, "w") as file:
        release = gpu.stall(stream)
        future = getattr(file, call)(values, stream=stream)
        future.wait(0.05)
        values[:] = 1
        release()
    assert path.read_bytes() == values.tobytes()


def test_many_reads_wait_on_several_streams_at_once(gpu, path, mode):
    stored = noise(24 * (MIB + 3)).reshape(24, -1)
    stored.tofile(path)
    size, streams = stored.shape[1], [gpu.stream() for _ in range(3)]
    for _ in range(2):  # the second time, with what the first has released
        target = gpu.upload(np.zeros(stored.size, np.uint8))
        gpu.download(target[:1])
        with cufile.File(path, compat_mode=mode) as file:
            futures = [
                file.read_async(target, streams[row % 3], size, row * size, row * size)
                for row in range(24)
            ]
        assert [future.get() for future in futures] == [size] * 24
        assert np.array_equal(gpu.download(target), stored.ravel())


def test_later_work_on_the_stream_follows_a_read(gpu, path, mode):
    values = noise(3 * MIB + 1)
    values.tofile(path)
    first, second = gpu.upload(np.zeros_like(values)), gpu.upload(np.zeros_like(values))
    stream = gpu.stream()
    with cufile.File(path, compat_mode=mode) as file:
        futures = [file.read_async(first, stream)]
        gpu.copy(second, first, stream)
        futures.append(file.read_async(first, stream, 10, 1))
    assert [future.get() for future in futures] == [values.size, 10]
    assert np.array_equal(gpu.download(second), values)


def test_a_read_that_waits_for_its_stream_can_be_cancelled(gpu, path):
    noise(MIB).tofile(path)
    target, stream = gpu.upload(np.zeros(MIB, np.uint8)), gpu.stream()
    with cufile.File(path) as file:
        release = gpu.stall(stream)
        future = file.pread(target, stream=stream)
        with pytest.raises(TimeoutError):
            future.result(0.01)
        assert future.cancel()
        with pytest.raises(zj.CancelledError):
            future.result(5)
        release()
    assert not gpu.download(target).any()


@pytest.mark.usefixtures("counting")
def test_registered_memory_serves_its_slices(gpu, path):
    stored = noise(MIB)
    stored.tofile(path)
    target, stream = gpu.upload(np.zeros(2 * MIB, np.uint8)), gpu.stream()
    with cufile.register_buffer(target), cufile.register_stream(stream):
        with pytest.raises(zj.Error, match="CU_FILE_MEMORY_ALREADY_REGISTERED"):
            cufile.register_buffer(target)
        with cufile.File(path, compat_mode="off") as file:
            assert file.read(target[8193:]) == MIB
            assert file.read_async(target, stream, 100, 1).get(30) == 100
        with pytest.raises(zj.ArgumentError, match="still in use"):
            cufile.close_driver()
    values = gpu.download(target)
    assert np.array_equal(values[8193 : 8193 + MIB], stored)
    assert np.array_equal(values[:100], stored[1:101])
    assert cufile.stats().buf_deregister_ops.ok == 1


@pytest.mark.usefixtures("counting")
def test_a_refusal_has_a_name_and_a_remedy_and_auto_reads_anyway(gpu, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.setenv("FAKE_CUFILE_REFUSE", folder)
        path, stored = Path(folder, "bytes"), noise(2 * MIB + 1)
        stored.tofile(path)
        try:
            cufile.File(path, compat_mode="off").close()
        except zj.StoreError:
            pass
        else:
            pytest.skip(f"cuFile accepts the file system of {folder}")
        with pytest.raises(zj.StoreError, match=f"{path}: cuFile cannot register") as raised:
            cufile.File(path, "w", compat_mode="off")
        error = raised.value
        assert (error.cufile_name, error.cufile_code) == ("CU_FILE_HANDLE_NOT_REGISTERED", 5027)
        assert "file system" in error.remedy

        target = gpu.upload(np.zeros_like(stored))
        with cufile.File(path) as file:
            assert file.read(target) == file.stats()["bytes_pinned"] == stored.size
            assert file.obstacle(0)
        assert np.array_equal(gpu.download(target), stored)


def run_program(path, program):
    """In `path`'s folder, with 8 MiB in that file and in the GPU's `buffer`."""
    noise(8 * MIB).tofile(path)
    start = f"""
import ctypes, faulthandler, os, sys
faulthandler.dump_traceback_later(60, exit=True)
faulthandler.enable()
sys.path.insert(0, {str(SUPPORT)!r})
from cufile_memory import *
from zarrjet import cufile
os.environ.pop("CUFILE_LOGFILE_PATH", None)
os.chdir({str(path.parent)!r})
gpu = FakeGpu() if FAKED else RealGpu()
buffer = gpu.upload(noise(8 << 20))
"""
    output = python("-c", start + program)
    assert list(path.parent.iterdir()) == [path]  # no cufile.log
    return output.split()


@pytest.mark.usefixtures("counting")
@pytest.mark.parametrize("end", ["", "future.get(); ctypes.CDLL(None).exit(0)"], ids=["py", "c"])
def test_a_program_exits_cleanly_with_everything_open(path, end):
    program = """
registration = cufile.register_buffer(buffer)
file = cufile.File("bytes", "r+", compat_mode="off")
print(file.read_async(buffer, gpu.stream()).get())
print(file.read(buffer), cufile.stats().level, flush=True)
future = file.pwrite(buffer, file_offset=8 << 20)
"""
    assert run_program(path, program + end) == [str(8 * MIB), str(8 * MIB), "3"]
    assert path.read_bytes() == 2 * noise(8 * MIB).tobytes()


@pytest.mark.usefixtures("counting")
def test_the_driver_opens_again_with_new_parameters(path):
    program = """
name = "properties_io_batchsize"
print(cufile.get_parameter(name), cufile.driver_is_open())
for size in 64, 32:
    cufile.set_parameter(name, size)
    with cufile.File("bytes", compat_mode="off") as file:
        assert file.read(buffer) == file.stats()["bytes_cufile_compat"] == 8 << 20, file.stats()
        assert file.read_async(buffer, gpu.stream(), 1 << 20, size).get() == 1 << 20
        assert (gpu.download(buffer[: 1 << 20]) == noise(8 << 20)[size:][: 1 << 20]).all()
        with cufile.Batch() as batch:
            for at in range(0, 70 * 4096, 4096):
                batch.read(file, buffer, 4096, at, at)
    print(cufile.get_parameter(name), cufile.properties().max_batch_io_size)
    cufile.close_driver()
"""
    assert run_program(path, program) == ["128", "False", "64", "64", "32", "32"]


def test_statistics_can_be_stopped_at_any_moment():
    """With any version, PyTorch's too: older ones race with a thread of their own."""
    if (problem := cufile.unavailable()) or cufile.version() < (1, 15):
        pytest.skip(f"needs cuFile 1.15: {problem or cufile.library().path}")
    program = """
import os, time
from zarrjet import cufile
levels = set()
for _ in range(60):
    cufile.start_stats(3)
    cufile.reset_stats()
    time.sleep(0.02)
    counting = cufile.stats_level()
    cufile.stop_stats()
    levels.add((counting, cufile.stats_level()))
cufile.close_driver()
cufile.start_stats(3)
print(levels, cufile.stats_level(), os.getpid())
"""
    levels, process = python("-c", program).rsplit(maxsplit=1)
    assert levels == "{(3, 0)} 3"
    segments = Path("/proc/sysvipc/shm").read_text().splitlines()
    assert process not in [line.split()[4] for line in segments], "shared memory is left behind"


@pytest.mark.usefixtures("counting")
def test_the_driver_tells_its_settings():
    values = {name: cufile.get_parameter(name) for name in cufile.parameter_names()}
    properties = cufile.properties()
    print(values, properties, cufile.bar_size_kib(0))
    assert values["properties_allow_compat_mode"] is properties.allow_compat_mode is True
    assert values["properties_max_direct_io_size_kb"] == properties.max_direct_io_size_kb
    assert values["logging_level"] in ("ERROR", "WARN")
    least, most = cufile.parameter_range("properties_io_batchsize")
    assert least <= properties.max_batch_io_size <= most


@pytest.mark.skipif(FAKED, reason="frameworks need a real GPU")
def test_every_framework_is_a_buffer(path):
    import cupy

    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    values = np.arange(MIB, dtype=np.float32)
    managed = cupy.ndarray(MIB, np.float32, cupy.cuda.malloc_managed(4 * MIB))
    pooled = cupy.ndarray(MIB, np.float32, cupy.cuda.malloc_async(4 * MIB))
    with cufile.File(path, "w+") as file:
        assert file.write(jnp.asarray(values)) == 4 * MIB
        for target in (torch.zeros(MIB, device="cuda"), torch.zeros(MIB).pin_memory()):
            assert file.read(target) == 4 * MIB
            assert np.array_equal(target.cpu().numpy(), values)
        for target in (managed, pooled):
            assert file.read(target) == 4 * MIB
            assert np.array_equal(target.get(), values)
