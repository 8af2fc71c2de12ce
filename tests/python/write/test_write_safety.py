"""Nothing is lost: to killed writers, failing storage, other writers or a mistaken path."""

import contextlib
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import zarrjet as zj
from backends import Backend, assert_same, run_python
from failing import full_disk
from stores import sample
from written import assert_stored, files_in, read_with_zarr, writer

VALUES = sample((4, 4096), "int32")
LAYOUTS = {"chunk": {}, "shard": {"chunks": (1, 1024), "shards": (-1, -1)}}

# What each child starts with: `array`, and `on_device` for the values that it writes.
PRELUDE = """
import os, sys, numpy as np, zarrjet as zj
path, backend, *arguments = sys.argv[1:]
if backend == "emulated":
    os.environ["ZARRJET_EMULATE_GPU"] = "1"
on_device = __import__("cupy").asarray if backend == "cuda" else np.asarray
encoder = "auto" if backend == "host" else "native"
context = zj.Context("cuda" if backend == "cuda" else "cpu", encoder=encoder, threads=2)
array = context.open(path, "r+")
"""


def program(code):
    return PRELUDE + textwrap.dedent(code)


@contextlib.contextmanager
def child(code, path, backend, *arguments):
    """A running writer, which is killed at the end of the block."""
    command = [sys.executable, "-c", program(code), str(path), backend.name, *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def kill_at_work(code, path, backend, delay):
    with child(code, path, backend) as process:
        assert process.stdout.readline() == "working\n"
        time.sleep(delay)
    assert process.returncode == -signal.SIGKILL


# Killed writers


@pytest.mark.parametrize("shards", [None, (1, 2**16)])
def test_a_killed_writer_leaves_each_chunk_old_or_new(context, backend, tmp_path, shards):
    noise = np.random.default_rng(0).integers(0, 2**20, (6, 2**16), "int32")
    chunks = (1, 2**13 if shards else 2**16)
    array = context.create(tmp_path, data=noise, chunks=chunks, shards=shards)
    code = """
        noise = on_device(np.random.default_rng(0).integers(0, 2**20, array.shape, "int32"))
        for step in range(1, 10**9):
            array[...] = noise + step
            if step == 1:
                print("working", flush=True)
    """
    for delay in (0.003, 0.019):
        kill_at_work(code, tmp_path, backend, delay)
        steps = read_with_zarr(tmp_path) - noise
        assert (steps == steps[:, :1]).all()
        assert steps.min() >= max(1, steps.max() - 1)
    array[:, :5] = 0  # no lock is left behind
    assert not read_with_zarr(tmp_path)[:, :5].any()


def test_a_killed_appender_leaves_an_array_of_whole_steps(context, backend, tmp_path):
    array = context.create(
        tmp_path, shape=(0, 2**14), dtype="int32", chunks=(4, 2**12), fill_value=-1
    )
    code = """
        for count in range(10**9):
            rows = np.arange(len(array), len(array) + 3, dtype="int32")
            array.append(on_device(rows.repeat(2**14).reshape(3, -1)))
            if count == 0:
                print("working", flush=True)
    """
    for delay in (0.002, 0.013):
        kill_at_work(code, tmp_path, backend, delay)
        values = read_with_zarr(tmp_path)
        assert len(values) % 3 == 0
        assert (values == np.arange(len(values))[:, None]).all()
    # Even values that are not stored must replace what the killed append left beyond the shape.
    array.append(np.full((8, 2**14), -1))
    assert_stored(tmp_path, np.pad(values, ((0, 8), (0, 0)), constant_values=-1))


# Failing storage


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_full_disk_leaves_the_old_data(context, backend, tmp_path, layout):
    array = context.create(tmp_path, data=VALUES, **{"chunks": -1} | LAYOUTS[layout])
    before, value = files_in(tmp_path), backend.to_device(~VALUES)
    for change in (
        lambda: array.write(..., value),
        lambda: array.write((1, 5), 0),
        lambda: array.append(value),
        lambda: array.attrs.update(history="x" * 2000),
    ):
        with pytest.raises(zj.StoreError, match="too large") as caught, full_disk():
            change()
        assert str(tmp_path) in str(caught.value)
        assert (files_in(tmp_path), array.shape, array.attrs) == (before, VALUES.shape, {})
    context.flush()  # each error has been raised once
    array[...] = value
    assert_stored(tmp_path, ~VALUES)


def test_a_full_disk_keeps_the_array_that_was_to_be_replaced(host, tmp_path):
    host.create(tmp_path, data=VALUES)
    before = files_in(tmp_path)
    with pytest.raises(zj.StoreError, match="too large"), full_disk(10):
        host.create(tmp_path, shape=3, dtype="int8", overwrite=True)
    assert files_in(tmp_path) == before


def test_a_failed_shrink_can_be_repeated(context, tmp_path):
    array = context.create(tmp_path, data=VALUES, chunks=(2, -1))
    with pytest.raises(zj.StoreError, match="too large"), full_disk():
        array.resize(1, 4096)
    assert array.shape == read_with_zarr(tmp_path).shape == VALUES.shape
    array.resize(1, 4096)
    array.resize(VALUES.shape)
    assert_stored(tmp_path, VALUES * (np.arange(4) == 0)[:, None])


def test_a_replaced_file_keeps_its_permissions(host, tmp_path):
    array = host.create(tmp_path, data=VALUES, chunks=-1)
    files = tmp_path / "zarr.json", tmp_path / "c/0/0"
    for file in files:
        file.chmod(0o600)
    array[0], array.attrs["a"] = 1, 1
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]


def test_the_environment_may_change_during_a_write(host, tmp_path):
    host.create(tmp_path, shape=(3000, 256), dtype="int32", chunks=(1, -1), shards=(500, -1))
    code = """
        import time
        from unittest import mock
        count, end = 0, time.monotonic() + 1
        while time.monotonic() < end:
            future = array.write_async(..., np.arange(256, dtype="int32"))
            while not future.done():
                with mock.patch.dict(os.environ, {f"V{i}": "x" for i in range(count % 40)}):
                    count += 1
            future.result()
    """
    assert run_python(program(code), tmp_path, "host").returncode == 0


def test_an_append_that_fails_at_its_metadata_leaves_nothing_to_be_seen(context, tmp_path):
    options = {"chunks": 4, "attributes": {"history": "x" * 2000}, "fill_value": -1}
    array = context.create(tmp_path, data=[1, 2], **options)
    with pytest.raises(zj.StoreError), full_disk():
        array.append([3, 4, 5])
    assert_stored(tmp_path, np.array([1, 2]))
    array.resize(6)
    assert_stored(tmp_path, np.array([1, 2, -1, -1, -1, -1]))


def test_a_denied_write_leaves_the_old_data(context, backend, tmp_path):
    context.create(tmp_path, data=VALUES, zarr_format=2)
    before = files_in(tmp_path)
    code = """
        import ctypes
        context.close()
        # Permissions do not hold for root, until a thread and those it starts give that right up.
        header, rights = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, rights) == 0
        array = zj.Context(context.device, encoder=encoder).open(path, "r+")
        for change in (
            lambda: array.write(0, on_device(np.arange(4096))),
            lambda: array.write(..., 0),
            lambda: array.resize((1, 1)),
            lambda: array.attrs.update(a=1),
            lambda: zj.create(path, data=[1], overwrite=True, device="cpu"),
        ):
            try:
                change()
            except zj.StoreError as error:
                print("denied" in str(error) and path in str(error))
    """
    tmp_path.chmod(0o555)
    try:
        assert run_python(program(code), tmp_path, backend.name).stdout.split() == ["True"] * 5
    finally:
        tmp_path.chmod(0o755)
    assert files_in(tmp_path) == before


def test_ctrl_c_stops_a_write(context, backend, tmp_path):
    """No GPU has bz2, so the write is slow on every backend."""
    context.create(tmp_path, shape=(2000, 2**16), dtype="int32", chunks=(1, -1), compressors="bz2")
    code = """
        import signal, threading
        row = on_device(np.random.default_rng(0).integers(1, 99, 2**16, "int32"))
        array[0] = row
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            array[...] = row
        except KeyboardInterrupt:
            context.flush()
            print(len(os.listdir(path + "/c")) < 1000, bool((array[0] == row).all()))
    """
    assert run_python(program(code), tmp_path, backend.name).stdout.split() == ["True", "True"]


def test_fsync(context, tmp_path):
    array = context.create(tmp_path, name="g/a", data=VALUES[:3], chunks=(2, 1024), fsync=True)
    array.append(VALUES[3:])
    assert_stored(tmp_path / "g" / "a", VALUES)


# Mistaken paths


def test_only_a_zarr_node_is_replaced(host, tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "draft.tex").write_text("two years")
    before = files_in(tmp_path)
    for path in (tmp_path, tmp_path / "thesis", tmp_path / "thesis" / "draft.tex"):
        for mode in ("w", "w-", "a"):
            with pytest.raises(zj.ExistsError):
                host.open(path, mode, shape=1)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", ["..", "../outside", "a/../../outside", ".", "", "zarr.json"])
def test_a_name_cannot_leave_its_group(host, tmp_path, name):
    host.create(tmp_path, name="outside", data=VALUES)
    group = host.create_group(tmp_path / "inside")
    before = files_in(tmp_path)
    for change in (
        lambda: group.create_array(name, data=[1], overwrite=True),
        lambda: group.create_group(name, overwrite=True),
        lambda: group.__delitem__(name),
    ):
        with pytest.raises((zj.ArgumentError, zj.MemberNotFoundError)):
            change()
    assert files_in(tmp_path) == before


def test_erasing_follows_no_link(host, tmp_path):
    host.create(tmp_path / "kept", data=VALUES)
    host.create_group(tmp_path / "group")
    (tmp_path / "group" / "link").symlink_to(tmp_path / "kept")
    assert list(host.open(tmp_path / "group", "w")) == []
    assert_stored(tmp_path / "kept", VALUES)


# Other writers


def rows_of_one_file(context, path, layout):
    """Four writers each take a row, and fill it 128 elements at a time."""
    return context.create(path, shape=(4, 4096), dtype="int32", **{"chunks": -1} | LAYOUTS[layout])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_threads_share_a_file(context, backend, tmp_path, layout):
    rows_of_one_file(context, tmp_path, layout)
    contexts = [context, context, writer(backend, "host"), writer(Backend("host"))]

    def fill(row):
        array = contexts[row].open(tmp_path, "r+")
        for at in range(0, 4096, 128):
            array[row, at : at + 128] = backend.to_device(VALUES[row, at : at + 128])
            array.attrs[f"row {row}"] = at

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    assert_stored(tmp_path, VALUES)
    assert context.open(tmp_path).attrs == {f"row {row}": 3968 for row in range(4)}


def run_together(code, path, backend, count):
    """The children start their work at one moment."""
    code = 'print("ready", flush=True)\ninput()\nrow = int(arguments[0])\n' + textwrap.dedent(code)
    with contextlib.ExitStack() as stack:
        children = [stack.enter_context(child(code, path, backend, row)) for row in range(count)]
        assert [process.stdout.readline() for process in children] == ["ready\n"] * count
        for process in children:
            print(file=process.stdin, flush=True)
        assert [process.wait(60) for process in children] == [0] * count


@pytest.mark.parametrize("layout", LAYOUTS)
def test_processes_share_a_file(context, backend, tmp_path, layout):
    rows_of_one_file(context, tmp_path, layout)
    code = """
        for at in range(0, 4096, 128):
            array[row, at : at + 128] = on_device(np.arange(at, at + 128) + 1)
    """
    run_together(code, tmp_path, backend, 3)
    expected = np.outer([1, 1, 1, 0], np.arange(4096) + 1).astype("int32")
    assert_stored(tmp_path, expected)


def test_processes_append_in_turn(host, tmp_path):
    host.create(tmp_path, shape=(0,), dtype="int64", chunks=16)
    code = """
        for step in range(40):
            array.append([3 * step + row + 1])
    """
    run_together(code, tmp_path, Backend("host"), 3)
    assert_same(np.sort(read_with_zarr(tmp_path)), np.arange(120) + 1)
