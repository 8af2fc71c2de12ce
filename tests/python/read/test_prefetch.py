"""Context.prefetch."""

import collections
import gc
import itertools
import time
import weakref

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, counting, run_python
from stores import SLOW_CHUNK, blosc, sample, write_v2

VALUES = sample((12, 50))
Pair = collections.namedtuple("Pair", "view label")


@pytest.fixture
def path(tmp_path):
    return write_v2(tmp_path, VALUES, (1, 50), compressor=blosc())


@pytest.fixture
def array(backend, path):
    return backend.context().open(path)


def decoded(context):
    return context.stats()["bytes_decoded_cpu"]


def test_reads_ahead_end_though_nobody_waits(array):
    futures = []
    for row in range(4):
        futures.append(array.lazy[row].read_async())
        deadline = time.monotonic() + 30
        while not futures[-1].done():
            assert time.monotonic() < deadline
            time.sleep(0.02)
    for row, future in enumerate(futures):
        assert_same(future.result(), VALUES[row])


@pytest.mark.parametrize("depth", [0, 1, 3, 50])
def test_kept_batches_are_in_order_and_intact(array, depth):
    order = np.random.default_rng(depth).integers(12, size=30)
    kept = list(array.context.prefetch((array.lazy[i] for i in order), depth))
    for batch, index in zip(kept, order, strict=True):
        assert_same(batch, VALUES[index])
    assert list(array.context.prefetch([], depth)) == []


def test_later_batches_load_meanwhile(array):
    context, indices = array.context, itertools.count()
    with counting(context) as growth:
        batches = context.prefetch((array.lazy[i] for i in indices), depth=3)
        next(batches)
        context.flush()
    assert next(indices) == 4
    assert growth["bytes_decoded_gpu"] + growth["bytes_decoded_cpu"] == VALUES[:4].nbytes


def test_structures_and_labels(array):
    label = np.arange(3)
    inner = collections.OrderedDict(pair=Pair(array.lazy[1], label), none=None)
    given = {"list": [array.lazy[0], "name"], "tuple": (inner, array.lazy[2].astype("f8"), 5)}
    batch, plain = array.context.prefetch([given, "plain"])
    assert (list(batch), plain) == (["list", "tuple"], "plain")
    assert (type(batch["list"]), batch["list"][1]) == (list, "name")
    found, converted, number = batch["tuple"]
    assert (type(found), type(found["pair"]), found["none"], number) == (type(inner), Pair, None, 5)
    assert found["pair"].label is label
    assert_same(batch["list"][0], VALUES[0])
    assert_same(found["pair"].view, VALUES[1])
    assert converted.dtype == np.float64
    assert isinstance(inner["pair"].view, zj.View)


def test_a_sampler_may_refill_one_container(array):
    def batches(batch):
        for index in range(4):
            batch["view"], batch["labels"][0] = array.lazy[index], index
            yield batch

    for index, batch in enumerate(array.context.prefetch(batches({"labels": [None]}))):
        assert batch["labels"] == [index]
        assert_same(batch["view"], VALUES[index])


def test_the_prefetching_context_reads(backend, array):
    other = backend.context(least_memory=True)
    with counting(array.context) as opener, counting(other) as reader:
        (batch,) = other.prefetch([array.lazy[3]], framework="numpy")
    assert isinstance(batch, np.ndarray)
    assert_same(batch, VALUES[3])
    assert opener["bytes_read"] == 0 < reader["bytes_read"]


@pytest.mark.gpu
def test_a_view_for_another_device(path):
    on_gpu = zj.open(path, device="cuda")
    batches = on_gpu.context.prefetch([on_gpu.lazy[0], zj.open(path, device="cpu").lazy[0]])
    assert_same(next(batches), VALUES[0])
    with pytest.raises(zj.ArgumentError, match="opened for cpu"):
        next(batches)


def test_bad_arguments_are_refused_at_the_call():
    context = zj.Context("cpu")
    for option in ({"depth": -1}, {"depth": 1.5}, {"framework": "cupy"}):
        with pytest.raises(zj.ArgumentError, match=next(iter(option))):
            context.prefetch([], **option)
    with pytest.raises(TypeError):
        context.prefetch(5)


def test_a_read_error_comes_at_its_batch(array, path):
    (path / "3.0").write_bytes(b"damaged")
    # The iterable fails too, later in the sequence but earlier in time.
    batches = array.context.prefetch(((array.lazy[0], array.lazy[i]) for i in range(13)), 20)
    for index in range(3):
        assert_same(next(batches)[1], VALUES[index])
    with pytest.raises(zj.CorruptChunkError, match=r"3\.0"):
        next(batches)
    assert list(batches) == []


def test_an_error_of_the_iterable_comes_at_its_batch(array):
    batches = array.context.prefetch((array.lazy[i] for i in [0, 1, 99, 2]), depth=5)
    for index in range(2):
        assert_same(next(batches), VALUES[index])
    with pytest.raises(zj.SelectionError, match="99"):
        next(batches)


def test_break_cancels_the_reads(slow):
    for _ in slow.context.prefetch([slow.lazy[0], slow.lazy[...], slow.lazy[...]]):
        break
    slow.context.flush()
    assert decoded(slow.context) < slow.nbytes / 2


def test_closing_the_generator_cancels_the_reads(slow):
    batches = slow.context.prefetch([slow.lazy[0], slow.lazy[...]])
    next(batches)
    batches.close()
    slow.context.flush()
    assert decoded(slow.context) < slow.nbytes / 2


def test_closing_the_context_ends_it(slow):
    batches = slow.context.prefetch([slow.lazy[0], slow.lazy[1], slow.lazy[...]])
    first = next(batches)
    slow.context.close()
    with pytest.raises(zj.CancelledError, match="closed"):
        next(batches)
    assert_same(first, SLOW_CHUNK)


@pytest.mark.parametrize("ending", ["exhausted", "dropped", "read error", "iterable error"])
def test_no_array_waits_for_the_garbage_collector(path, monkeypatch, ending):
    array, allocated, empty = zj.open(path, device="cpu"), [], np.empty

    def watched(*arguments):
        result = empty(*arguments)
        allocated.append(weakref.ref(result))
        return result

    (path / "9.0").write_bytes(b"damaged")
    third = {"read error": 9, "iterable error": 99}.get(ending, 2)
    batches = array.context.prefetch({"x": [array.lazy[i]]} for i in [0, 1, third, 3, 4])
    monkeypatch.setattr(np, "empty", watched)
    gc.disable()
    try:
        try:
            collections.deque(itertools.islice(batches, 1 if ending == "dropped" else 9), 0)
        except zj.Error:
            assert "error" in ending
        del batches
        assert len(allocated) >= 2
        assert not any(reference() is not None for reference in allocated)
    finally:
        gc.enable()


def test_ctrl_c_cancels_every_batch(slow_path):
    code = """
        import os, signal, sys, threading, zarrjet as zj
        signal.signal(signal.SIGINT, signal.default_int_handler)
        context = zj.Context("cpu", threads=1)
        array = context.open(sys.argv[1])
        batches = context.prefetch([array.lazy[...]] * 9)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            next(batches)
        except KeyboardInterrupt:
            context.flush()
            print(context.stats()["bytes_decoded_cpu"] < array.nbytes / 2, list(batches))
    """
    assert run_python(code, slow_path).stdout == "True []\n"


def test_exit_in_the_middle(slow_path):
    code = """
        import atexit, sys
        # Handlers run last to first, so this one follows zarrjet's.
        atexit.register(lambda: print(context.stats()["bytes_decoded_cpu"] < array.nbytes / 2))
        import zarrjet as zj
        context = zj.Context("cpu", threads=1)
        array = context.open(sys.argv[1])
        batches = context.prefetch([array.lazy[0], array.lazy[...], array.lazy[...]])
        next(batches)
    """
    done = run_python(code, slow_path)
    assert (done.stdout, done.stderr) == ("True\n", "")
