"""Writes in the background: their order beside reads and erasures, and the ends of processes."""

import subprocess
import sys
import textwrap
import time
import weakref

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, run_python
from failing import full_disk, held_up, icechunk_store
from stores import sample
from written import assert_stored, read_with_zarr

VALUES = sample((4, 4096), "int32")


@pytest.mark.parametrize("how", ["path", "member", "del"])
def test_erasing_waits_for_pending_writes(host, tmp_path, how):
    group = host.create_group(tmp_path)
    old = group.create_array("a", data=VALUES, chunks=-1)
    options = {"shape": VALUES.shape, "dtype": "int32", "chunks": -1, "overwrite": True}
    with held_up(tmp_path / "a/c/0/0", 0.2):
        futures = [old.write_async(..., value) for value in (1, 2)]
        if how == "del":
            del group["a"]
            with pytest.raises(zj.StoreError, match="no longer exists"):
                old[...] = 3
            assert not (tmp_path / "a").exists()
        if how == "path":
            host.create(tmp_path / "a", **options)
        else:
            group.create_array("a", **options)
        assert all(future.done() for future in futures)
    host.flush()
    assert_stored(tmp_path / "a", np.zeros_like(VALUES))


def test_a_stalled_write_does_not_hold_the_memory_of_later_ones(host, tmp_path):
    array = host.create(tmp_path, data=VALUES, chunks=(1, -1))
    with held_up(tmp_path / "c/0/0"):
        array.write_async(0, 1)
        value = VALUES[0].copy()
        alive = weakref.ref(value)
        array.write_async(1, value, copy=False).result()
        del value
        assert alive() is None
    host.flush()


def test_replacing_waits_for_the_writes_of_other_contexts_and_paths(host, tmp_path):
    host.create(tmp_path / "real", name="g/a", data=VALUES, chunks=-1)
    (tmp_path / "link").symlink_to(tmp_path / "real/g")
    with zj.Context("cpu") as other, held_up(tmp_path / "link/a/c/0/0", 0.2):
        future = other.open(tmp_path / "link/a", "r+").write_async(..., 1)
        host.create_group(tmp_path / "real", overwrite=True)
        assert future.done()
    assert [file.name for file in (tmp_path / "real").iterdir()] == ["zarr.json"]


def test_a_read_sees_its_contexts_earlier_writes(context, backend, tmp_path):
    array = context.create(tmp_path, data=VALUES, chunks=(1, -1))
    other = context.open(tmp_path)
    with held_up(tmp_path / "c/1/0"):
        array.write_async((1, slice(5)), backend.to_device(~VALUES[1, :5]))
        views = other.lazy[1], other.lazy[[3, 1], 9:], zj.stack([array.lazy[0], array.lazy[1]])
        waiting = [view.read_async() for view in views]
        assert_same(other[2:], VALUES[2:])  # other chunks need not wait
        assert_same(zj.stack([other.lazy[0], other.lazy[2]]).read(), VALUES[[0, 2]])
        assert not any(future.done() for future in waiting)
        dropped = other.lazy[1].read_async()
        assert dropped.cancel()
        with pytest.raises(zj.CancelledError):
            dropped.result(10)
    expected = VALUES.copy()
    expected[1, :5] = ~VALUES[1, :5]
    for future, values in zip(
        waiting, [expected[1], expected[[3, 1], 9:], expected[:2]], strict=True
    ):
        assert_same(future.result(), values)


@pytest.mark.parametrize("kind", ["icechunk", "memory", "fsspec"])
def test_store_objects_for_the_same_data_share_their_writes(host, tmp_path, kind):
    session, values = icechunk_store().session, {}
    new_store = {
        "icechunk": lambda: session.store,
        "memory": lambda: zarr.storage.MemoryStore(values),
        "fsspec": lambda: zarr.storage.FsspecStore.from_url(f"memory://{tmp_path}"),
    }[kind]
    array = host.create(new_store(), name="a", shape=300, chunks=1, dtype="int32")
    reader = host.open(new_store())["a"]
    assert reader.location == array.location
    array.write_async(..., 7)
    assert (reader[::-1] == 7).all()
    assert host.create({}, name="a", data=[1]).location != array.location


def test_starting_a_write_costs_the_same_however_many_wait(host, tmp_path):
    array = host.create(tmp_path, data=np.ones(4, "int32"), fsync=False)
    costs = []
    with held_up(tmp_path / "c/0"):
        for block in range(10):
            began = time.thread_time()
            for step in range(100):
                array.write_async(0, 100 * block + step)
            costs.append(time.thread_time() - began)
    assert array[0] == 999
    assert min(costs[-3:]) < 3 * min(costs[:3])


@pytest.mark.parametrize("place", ["result", "flush", "close"])
def test_an_error_in_the_background_is_raised_once(backend, tmp_path, place):
    context = backend.new_context()
    array = context.create(tmp_path, data=VALUES)
    with full_disk():
        future = array.write_async(..., backend.to_device(~VALUES))
        with pytest.raises(zj.StoreError, match="too large"):
            getattr(future if place == "result" else context, place)()
    assert context.closed == (place == "close")
    context.close()
    assert_stored(tmp_path, VALUES)


# The ends of processes


@pytest.fixture
def good_and_bad(host, tmp_path):
    root = host.create_group(tmp_path)
    for name in ("good", "bad"):
        root.create_array(name, shape=(30, 4096), dtype="int32", chunks=(1, -1))
    (tmp_path / "bad" / "c").write_text("a file in the way of the chunks")
    return tmp_path


ENDINGS = {
    "exit": ("write()", 1),
    "dropped context": ("write()\ndel group", 1),
    "own status": ("write()\nsys.exit(7)", 7),
    "seen": ("with contextlib.suppress(zj.StoreError):\n  write().result()", 0),
    "two seen": (
        "write(), write()\nwith contextlib.suppress(zj.Error):\n  group.context.flush()",
        0,
    ),
    "forked worker": ("in_worker('fork')", 1),
    "spawned worker": ("in_worker('spawn')", 1),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_unseen_failure_is_printed_and_fails_the_process(good_and_bad, ending):
    code, status = ENDINGS[ending]
    script = good_and_bad / "script.py"
    script.write_text(
        textwrap.dedent("""
            import atexit, contextlib, multiprocessing, sys, numpy as np, zarrjet as zj
            group = zj.Context("cpu").open(sys.argv[1], "r+")
            def write():
                group["good"].write_async(..., np.arange(4096))
                return group["bad"].write_async(..., np.arange(4096))
            def in_worker(method):
                worker = multiprocessing.get_context(method).Process(target=write)
                worker.start(), worker.join(), sys.exit(worker.exitcode)
            if __name__ == "__main__":
                atexit.register(print, "handlers ran")
        """)
        + textwrap.indent(code, "    ")
    )
    done = subprocess.run([sys.executable, script, good_and_bad], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "handlers ran\n"), done.stderr
    printed = f"zarrjet: a background write failed: {good_and_bad}/bad"
    assert done.stderr.count(printed) == (status != 0)
    assert_stored(good_and_bad / "good", np.tile(np.arange(4096, dtype="int32"), (30, 1)))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pools_workers_finish_their_writes_when_it_ends(host, tmp_path, method):
    host.create(tmp_path, data=np.ones((2, 8), "int32"), chunks=(1, -1))
    code = """
        import fcntl, multiprocessing, sys, threading, zarrjet as zj
        array = zj.open(sys.argv[1], "r+", device="cpu")
        task = "array.write_async(row, 7) and None"
        with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
            chunks = [open(f"{sys.argv[1]}/c/{row}/0") for row in range(2)]
            for chunk in chunks:
                fcntl.flock(chunk, fcntl.LOCK_EX)
            pool.starmap(eval, [(task, {"array": array, "row": row}) for row in range(2)])
            threading.Timer(0.3, lambda: [chunk.close() for chunk in chunks]).start()
    """
    run_python(code, tmp_path, method)
    assert (read_with_zarr(tmp_path) == 7).all()


def test_a_pools_worker_prints_its_failure_when_it_is_ended(good_and_bad):
    code = """
        import multiprocessing, sys, time, zarrjet as zj
        def task(array, started):
            array.write_async(..., 1)
            started.set()
            time.sleep(60)
        forking = multiprocessing.get_context("fork")
        array, started = zj.open(sys.argv[1], "r+", device="cpu"), forking.Event()
        with forking.Pool(1, task, (array, started)):
            started.wait()
    """
    assert "a background write failed" in run_python(code, good_and_bad / "bad").stderr


@pytest.mark.parametrize("change", ["array.append([2])", "array.attrs.update(b=2)"])
def test_a_child_inherits_no_lock_of_a_change_in_progress(host, tmp_path, change):
    host.create(tmp_path, data=[1], chunks=1)
    code = f"""
        import fcntl, os, signal, sys, threading, time, warnings, zarrjet as zj
        warnings.simplefilter("ignore", DeprecationWarning)
        array = zj.open(sys.argv[1], "r+", device="cpu")
        with open(sys.argv[1] + "/zarr.json") as document:
            fcntl.flock(document, fcntl.LOCK_EX)
            threading.Thread(target=array.append, args=([3],)).start()
            while not os.path.exists(sys.argv[1] + "/c/1"):
                time.sleep(0.001)
            if (child := os.fork()) == 0:
                signal.alarm(20)
                {change}
                os._exit(0)
            fcntl.flock(document, fcntl.LOCK_UN)
        sys.exit(os.waitpid(child, 0)[1])
    """
    run_python(code, tmp_path)
    assert read_with_zarr(tmp_path).tolist() == ([1, 3, 2] if "append" in change else [1, 3])
