"""Futures, threads, Ctrl-C and interpreter exit."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, run_python, to_numpy
from random_cases import random_basic
from stores import SLOW_CHUNK as CHUNK
from stores import blosc, sample, write_v2


def test_a_future_gives_one_result(slow):
    future = slow.lazy[:2].read_async()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: future.result(timeout=60), range(4)))
    assert all(result is results[0] for result in results)
    assert future.done()
    assert not future.cancel()
    assert_same(future.result(), np.stack([CHUNK] * 2))


def test_timeout_and_cancel(slow):
    future = slow.lazy[...].read_async()
    with pytest.raises(TimeoutError):
        future.result(timeout=0.02)
    assert not future.done()
    assert future.cancel()
    with pytest.raises(zj.CancelledError):
        future.result()
    assert future.done()
    assert slow.context.stats()["bytes_decoded_cpu"] < slow.nbytes
    assert_same(slow[7], CHUNK)


def test_a_future_keeps_out_and_its_context_alive(slow_path):
    out = np.zeros((8, CHUNK.size), "u1")
    alive = weakref.ref(out)
    future = zj.Context("cpu", threads=1).open(slow_path).lazy[:8].read_async(out=out)
    del out
    gc.collect()
    assert future.result() is alive()
    assert_same(alive(), np.stack([CHUNK] * 8))
    del future
    assert alive() is None


def test_a_dropped_future_stops_writing(backend, slow):
    out = backend.to_device(np.zeros((200, CHUNK.size), "u1"))
    slow.lazy[:200].read_async(out=out)
    after_dropping = to_numpy(out).copy()
    slow.context.flush()
    assert_same(out, after_dropping)
    assert not after_dropping.any(axis=1).all()


def test_flush_waits(slow):
    futures = [slow.lazy[i : i + 2].read_async() for i in range(4)]
    slow.context.flush()
    assert all(future.done() for future in futures)


def test_close_cancels(slow):
    future = slow.lazy[...].read_async()
    slow.context.close()
    assert future.done()
    with pytest.raises(zj.CancelledError):
        future.result()


def test_python_runs_during_a_read(slow):
    reader = threading.Thread(target=lambda: slow[:24])
    seen = set()
    reader.start()
    while reader.is_alive():
        seen.add(slow.context.stats()["bytes_decoded_cpu"])
    assert len(seen) > 2


def test_many_threads(backend, tmp_path):
    values = sample((8, 200, 300))
    write_v2(tmp_path, values, (2, 200, 150), compressor=blosc("zstd"))
    context = backend.context(backend.forced().decoder, least_memory=True)
    shared = context.open(tmp_path)

    def work(seed):
        rng = np.random.default_rng(seed)
        for array in [shared, context.open(tmp_path)] * 5:
            key = random_basic(rng, values.shape)
            future, cancelled = array.lazy[key].read_async(), array.lazy[...].read_async()
            cancelled.cancel()
            assert_same(array[key], values[key])
            assert_same(future.result(), values[key])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_ctrl_c_cancels_a_read(slow_path):
    code = """
        import os, signal, sys, threading, zarrjet as zj
        signal.signal(signal.SIGINT, signal.default_int_handler)
        array = zj.Context("cpu", threads=1).open(sys.argv[1])
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            array[...]
        except KeyboardInterrupt:
            array.context.flush()
            print(array.context.stats()["bytes_decoded_cpu"] < array.nbytes / 2, array[0].size)
    """
    assert run_python(code, slow_path).stdout.split() == ["True", str(CHUNK.size)]


def test_exit_with_reads_in_flight(device, slow_path):
    code = """
        import sys, threading, time, zarrjet as zj
        array = zj.Context(sys.argv[2], threads=2).open(sys.argv[1])
        array[0]

        def read_for_ever(key):
            while True:
                try:
                    array[key]
                except zj.Error:
                    pass

        futures = [array.lazy[...].read_async() for _ in range(3)]
        for key in (..., 0, 1):
            threading.Thread(target=read_for_ever, args=(key,), daemon=True).start()
        time.sleep(0.1)
        print(any(future.done() for future in futures))
    """
    done = run_python(code, slow_path, device)
    assert (done.stdout, done.stderr) == ("False\n", "")
