"""Descriptors, memory and forked children over the life of a loader."""

import os
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import zarr

from backends import assert_same, run_python
from stores import blosc, sample, write_repeated, write_v2

# Runs `child` in a fork, and fails unless that returns True in good time.
IN_A_FORK = """
        import os, signal, sys, time, warnings, numpy as np, zarrjet as zj
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_a_fork(child):
            # A child inherits the locks that busy threads hold in AddressSanitizer's allocator.
            busy = "asan" in os.environ.get("LD_PRELOAD", "")
            while busy:
                before = time.process_time()
                time.sleep(0.2)
                busy = time.process_time() - before > 0.002
            if (process := os.fork()) == 0:
                signal.alarm(20)
                sys.exit(0 if child() else 1)
            assert os.waitpid(process, 0)[1] == 0
"""


def environment(backend):
    return {"ZARRJET_EMULATE_GPU": "1"} if backend.name == "emulated" else {}


def device_of(backend):
    return "cuda" if backend.name == "cuda" else "cpu"


@pytest.fixture(scope="module")
def many_path(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    for index in range(2000):
        write_v2(root / str(index), np.full(8, index, "int32"))
    return root


@pytest.fixture(scope="module")
def slow_path(tmp_path_factory):
    chunk = sample((2**17,), "uint8")
    return write_repeated(tmp_path_factory.mktemp("slow"), chunk, 500, numcodecs.BZ2(1))


def test_thousands_of_arrays_with_few_descriptors(backend, many_path):
    code = """
        import os, resource, sys, zarrjet as zj
        # The CUDA driver holds descriptors of its own.
        limit = 256 if sys.argv[2] == "cuda" else 64
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        context = zj.Context(sys.argv[2])
        arrays = [context.open(f"{sys.argv[1]}/{index}") for index in range(2000)]
        for batch in context.prefetch([zj.stack(array.lazy[3] for array in arrays)] * 3):
            print(batch.tolist() == list(range(2000)))
    """
    done = run_python(code, many_path, device_of(backend), **environment(backend))
    assert done.stdout.split() == ["True"] * 3


def test_a_forked_child_reads_on_the_host(slow_path):
    code = """
        array = zj.Context("cpu", threads=2).open(sys.argv[1])
        expected = array[0]
        batches = array.context.prefetch([array.lazy[0], array.lazy[...]])
        next(batches)

        def child():
            try:
                next(batches)
                return False
            except zj.ArgumentError as error:
                assert "parent process" in str(error)
            (prefetched,) = array.context.prefetch([array.lazy[2]])
            opened = zj.open(sys.argv[1], device="cpu")
            return all(np.array_equal(x, expected) for x in (array[1], prefetched, opened[3]))

        for _ in range(3):
            in_a_fork(child)
        batches.close()
        print(np.array_equal(array[4], expected))
    """
    assert run_python(IN_A_FORK + code, slow_path).stdout == "True\n"


def test_a_forked_child_is_told_to_spawn(gpu_backend, slow_path):
    code = """
        array = zj.open(sys.argv[1], device=sys.argv[2])
        expected = array[0].tolist()
        future = array.lazy[...].read_async()

        def child():
            for read in (lambda: array[0], lambda: next(array.context.prefetch([array.lazy[0]]))):
                try:
                    read()
                except zj.DeviceError as error:
                    print("spawn" in str(error), flush=True)
            # As in multiprocessing, which spares a child the exit handlers of CUDA and CuPy.
            os._exit(0)

        in_a_fork(child)
        future.cancel()
        print(array[1].tolist() == expected)
    """
    arguments = slow_path, device_of(gpu_backend)
    done = run_python(IN_A_FORK + code, *arguments, **environment(gpu_backend))
    assert done.stdout.split() == ["True"] * 3


def usage(backend, context):
    """Descriptors, threads, resident bytes, and bytes of GPU memory."""
    handles = [len(list(Path("/proc/self", kind).iterdir())) for kind in ("fd", "task")]
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    if backend.name != "cuda":
        return *handles, resident, 0
    import cupy

    # The driver's own count includes other processes; the benchmark's soak watches that.
    pooled = cupy.get_default_memory_pool().total_bytes()
    return *handles, resident, pooled + context.stats()["peak_gpu_memory"]


def test_ten_thousand_batches_leave_nothing_behind(backend, tmp_path):
    values = sample((16, 256), "uint16")
    write_v2(tmp_path / "blosc", values, (1, 256), compressor=blosc(typesize=2))
    zarr.create_array(tmp_path / "sharded", data=values, chunks=(1, 256), shards=(8, 256))
    with backend.new_context(threads=2, gpu_memory="64MiB", host_memory="64MiB") as context:
        arrays = [context.open(path) for path in tmp_path.iterdir()]

        def usage_after(count):
            views = (arrays[i % 2].lazy[i % 16].normalize(0, 1) for i in range(count))
            for index, batch in enumerate(context.prefetch(views, depth=4)):
                if index % 500 == 0:
                    assert_same(batch, values[index % 16].astype("float32"))
            context.flush()
            return usage(backend, context)

        before, after = usage_after(1000), usage_after(10_000)
    descriptors, threads, resident, gpu = np.subtract(after, before)
    assert descriptors <= 0
    assert threads <= 32  # the pool for calls that would block starts them on demand
    assert gpu <= 4 * 2**20
    # AddressSanitizer holds freed memory back.
    assert resident < 2 * 2**20 or "asan" in os.environ.get("LD_PRELOAD", "")
