"""Capturing a CUDA graph, in the global mode, beside reads, writes and transfers.

A stalled stream holds each piece of work back until the capture has begun, and the capture lasts
until the work has ended. test_graph_capture.py runs these tests.
"""

import contextlib
import gc
import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, run_python
from cufile_memory import noise
from library import SUPPORT
from stalls import STALL_CYCLES
from stores import blosc, sample, write_v2
from written import assert_stored
from zarrjet import cufile

pytestmark = pytest.mark.gpu

VALUES = sample((8, 512, 1024), "int32")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def path(tmp_path):
    return write_v2(tmp_path / "a", VALUES, (1, 256, 1024), compressor=blosc())


class Capture:
    """A graph around a block, which must come out whole. Making one stalls the current stream."""

    def __init__(self, torch, stream=None):
        self.torch, self.stream = torch, stream or torch.cuda.Stream()
        self.ones = torch.ones(1024, device="cuda")
        (self.ones * 2 + 1).sum().item()  # loads the kernels
        torch.cuda._sleep(2 * STALL_CYCLES)

    @contextlib.contextmanager
    def running(self):
        graph = self.torch.cuda.CUDAGraph()
        # torch.cuda.graph would first wait for the whole device.
        with self.torch.cuda.stream(self.stream):
            graph.capture_begin()
            try:
                doubled = self.ones * 2
                yield
                result = doubled + 1
            finally:
                graph.capture_end()
        self.torch.cuda.synchronize()
        self.ones.fill_(2)
        graph.replay()
        assert result.sum().item() == 5 * 1024


def on_another_thread(call):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call).result(60)


@pytest.mark.parametrize("decoder", ["native", "nvcomp", "host"])
def test_prefetching(torch, path, decoder):
    with zj.Context("cuda", decoder=decoder, gpu_cache="64MiB") as context:
        array = context.open(path, framework="torch")
        empty = array.lazy[:0]
        for _ in ("cold", "warm"):
            capture = Capture(torch)
            batches = context.prefetch([empty, *[array.lazy[...]] * 3], depth=3)
            next(batches)
            with capture.running():
                results = list(batches)
            assert len(results) == 3
            for result in results:
                assert_same(result, VALUES)


@pytest.mark.parametrize("encoder", ["native", "nvcomp", "host"])
@pytest.mark.parametrize("compressors", ["blosc-lz4", "zstd"])
def test_writing(torch, tmp_path, encoder, compressors):
    value = torch.from_numpy(VALUES).cuda()
    with zj.Context("cuda", encoder=encoder) as context:
        options = {"chunks": (2, 256, 1024), "compressors": compressors}
        array = context.create(tmp_path, shape=VALUES.shape, dtype="int32", **options)
        for part in (np.s_[:3], np.s_[3:]):  # the second merges
            capture = Capture(torch)
            future = array.write_async(part, value[part])
            with capture.running():
                assert not future.done()
                future.result()
    assert_stored(tmp_path, VALUES)


@pytest.mark.parametrize("framework", ["torch", "cupy", "numpy"])
def test_a_context_that_lives_and_ends_on_another_thread(torch, path, tmp_path, framework):
    pytest.importorskip(framework)
    zj.open(path, framework=framework)[0]  # the framework starts outside the capture
    torch.cuda.empty_cache()

    def live():
        with zj.Context("cuda", decoder="native", host_cache="64MiB") as context:
            array = context.open(path, framework=framework)
            array.lazy[...].read_async()  # dropped
            copy = context.create(tmp_path / "b", data=array)
            copy.write_async(..., array[...]).result()
            return array[...]

    with Capture(torch).running():
        result = on_another_thread(live)
    assert_same(result, VALUES)
    assert_stored(tmp_path / "b", VALUES)


def test_a_context_that_the_capturing_thread_collects(torch, path):
    cycle = [zj.Context("cuda", decoder="native").open(path, framework="torch")]
    cycle[0][...]
    cycle.append(cycle)
    with Capture(torch).running():
        del cycle
        gc.collect()


def test_kernels_that_load_during_a_capture(torch, path, tmp_path):
    code = """
        import sys, torch, zarrjet as zj
        sys.path[:0] = sys.argv[3:]
        from graph_capture import Capture, on_another_thread

        def copy():
            with zj.Context("cuda", decoder="nvcomp", encoder="nvcomp") as context:
                context.create(sys.argv[2], data=context.open(sys.argv[1]), compressors="zstd")

        with Capture(torch).running():
            on_another_thread(copy)
    """
    run_python(code, path, tmp_path / "b", Path(__file__).parent, SUPPORT)
    assert_stored(tmp_path / "b", VALUES)


def test_work_that_follows_a_stream_which_then_captures(torch, path, tmp_path):
    array, stream = zj.open(path, framework="torch"), torch.cuda.Stream()
    value = array[...]
    target = zj.create(tmp_path / "b", shape=VALUES.shape, dtype="int32")
    with torch.cuda.stream(stream), cufile.File(tmp_path / "bytes", "w") as file:
        capture = Capture(torch, stream)
        futures = array.lazy[...].read_async(), target.write_async(..., value), file.pwrite(value)
        with capture.running():
            read, _, written = (future.result() for future in futures)
    assert_same(read, VALUES)
    assert_stored(tmp_path / "b", VALUES)
    assert (written, (tmp_path / "bytes").read_bytes()) == (VALUES.nbytes, VALUES.tobytes())


@pytest.mark.parametrize("mode", ["on", "off"])
@pytest.mark.parametrize("how", ["threads", "stream", "batch", "raw"])
def test_file_transfers(torch, mode, how):
    if mode == "off" and ((problem := cufile.unavailable()) or cufile.version() < (1, 17)):
        pytest.skip(f"needs cuFile 1.17: {problem or cufile.library().path}")
    values = noise((24 << 20) + 77)
    source, target = (
        torch.from_numpy(values).cuda(),
        torch.zeros(values.size, dtype=torch.uint8).cuda(),
    )

    def start(file, verb, buffer):
        if how == "batch":
            batch = cufile.Batch()
            for start, stop in itertools.pairwise([0, 4096, 9000, 1 << 20, 3 << 20, values.size]):
                getattr(batch, verb)(file, buffer, stop - start, start, start)
            return batch.submit()
        if how == "raw":
            return pool.submit(getattr(file, f"raw_{verb}"), buffer)
        return getattr(file, f"p{verb}" if how == "threads" else f"{verb}_async")(buffer)

    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, ThreadPoolExecutor(1) as pool:
        with cufile.File(Path(folder, "bytes"), "w+", compat_mode=mode) as file:
            for verb, buffer in ("write", source), ("read", target):
                capture = Capture(torch)
                future = start(file, verb, buffer)
                with capture.running():
                    future.result(60)
        assert_same(np.fromfile(Path(folder, "bytes"), "u1"), values)
    assert_same(target, values)


def test_an_array_through_cufile(torch):
    if (problem := cufile.unavailable()) or cufile.version() < (1, 17):
        pytest.skip(f"needs cuFile 1.17: {problem or cufile.library().path}")
    value = torch.from_numpy(VALUES).cuda()

    def write_and_read(folder):
        with zj.Context("cuda", io="cufile") as context:
            array = context.create(folder, data=value, chunks=(4, 512, 1024), compressors=None)
            return array.lazy[...].read(framework="torch")

    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        with Capture(torch).running():
            result = on_another_thread(lambda: write_and_read(folder))
        assert_stored(Path(folder), VALUES)
    assert_same(result, VALUES)


def test_a_capturing_stream_is_refused(torch, path, tmp_path):
    array = zj.open(path, "r+", framework="torch")
    value, other = array[...] + 1, torch.cuda.Stream()
    with cufile.File(tmp_path / "bytes", "w+") as file, Capture(torch).running():
        for call in (
            lambda: array[0],
            lambda: array.lazy[...].read(out=value),
            lambda: array.lazy[...].read(stream=other),
            lambda: array.write(..., value),
            lambda: array.write_async(..., value),
            lambda: array.append(value),
            lambda: file.write(value),
            lambda: file.pread(value),
            lambda: file.read_async(value),
        ):
            with pytest.raises(zj.ArgumentError, match="capturing a CUDA graph"):
                call()
    assert_stored(path, VALUES)


def test_the_default_stream_beside_a_blocking_one_that_captures(path):
    cupy = pytest.importorskip("cupy")
    array, stream = zj.open(path), cupy.cuda.Stream()
    out, ones = cupy.empty(VALUES.shape, "int32"), cupy.ones(4)
    ones += 1
    future = zj.Context("cuda", decoder="native").open(path).lazy[...].read_async(framework="numpy")
    with stream:
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            ones += 1
            with pytest.raises(zj.ArgumentError, match="capturing a CUDA graph"):
                array.lazy[...].read(out=out, stream=0)
            assert_same(future.result(), VALUES)
        finally:
            graph = stream.end_capture()
        graph.launch()
    stream.synchronize()
    assert ones.tolist() == [3] * 4


def test_mapping_pages(torch, tmp_path):
    """The context in which pages are pinned is made, used and destroyed during the capture."""
    values = sample((4, 6 << 20), "int32")
    path = write_v2(tmp_path / "a", values, (1, 6 << 20))
    out, stream = torch.empty(values.shape, dtype=torch.int32, device="cuda"), torch.cuda.Stream()

    def read():
        with zj.Context("cuda", threads=4) as context:
            for _ in range(500):
                context.open(path).lazy[...].read(out=out, stream=stream)
                if context.stats()["bytes_read_posix_mapped"] > 0:
                    return True
        return False

    with Capture(torch).running():
        assert on_another_thread(read)
    assert_same(out, values)
