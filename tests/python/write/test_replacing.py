"""Creating, replacing and reshaping leave the old array or the new, and nothing in between."""

import contextlib
import functools
import os
import signal
import threading

import numpy as np
import pytest
import zarr
from zarr.core.buffer import cpu

import zarrjet as zj
from backends import assert_same
from failing import full_disk, held_up, icechunk_store, run_with_shim
from faulty import Answer
from served import s3
from stores import sample
from written import assert_stored, chunk_keys, files_in

VALUES = sample((4, 4096), "int32")
PACKED = {"id": "fixedscaleoffset", "offset": 0, "scale": 1, "dtype": "<i4", "astype": "u1"}


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


@pytest.mark.parametrize("where", ["directory", "working directory", "mapping"])
def test_values_that_are_refused_leave_the_old_array(
    context, backend, tmp_path, monkeypatch, where
):
    place = {} if where == "mapping" else tmp_path / "a"
    old = context.create(place, data=VALUES, chunks=(1, -1))
    if where == "working directory":
        monkeypatch.chdir(place)
    before = dict(place) if where == "mapping" else files_in(tmp_path)
    data = backend.to_device(VALUES)
    for options in ({"dtype": "uint8"}, {"zarr_format": 2, "filters": [PACKED]}):
        with pytest.raises(zj.ArgumentError):
            context.create(place, data=data, overwrite=True, **options)
        assert (place if where == "mapping" else files_in(tmp_path)) == before
    assert_same(old[...], VALUES)
    context.create(place, data=data[:2], chunks=(2, -1), zarr_format=2, overwrite=True)
    keys = place if where == "mapping" else files_in(place)
    assert set(keys) - {".zattrs"} == {".zarray", "0.0"}
    if where == "working directory":
        assert_stored(place.cwd(), VALUES[:2])


def test_a_creation_that_fails_leaves_nothing(context, backend, tmp_path, zarr_format):
    with pytest.raises(zj.StoreError, match="too large"), full_disk():
        context.create(tmp_path / "a", data=backend.to_device(VALUES), zarr_format=zarr_format)
    assert files_in(tmp_path) == {}


def test_a_replaced_directory_keeps_its_permissions_and_its_links(host, tmp_path):
    host.create(tmp_path / "a", data=[1])
    (tmp_path / "a").chmod(0o2750)
    (tmp_path / "link").symlink_to(tmp_path / "a")
    host.create(tmp_path / "link", data=VALUES, overwrite=True)
    assert_stored(tmp_path / "a", VALUES)
    assert (tmp_path / "a").stat().st_mode & 0o7777 == 0o2750
    assert names_in(tmp_path) == ["a", "link"]


def test_a_replaced_directory_keeps_its_extended_attributes(host, tmp_path):
    host.create(path := tmp_path / "a", data=[1])
    try:
        os.setxattr(path, "user.project", b"ocean")
    except OSError as error:
        pytest.skip(f"needs extended attributes: {error}")
    host.create(path, data=[2], overwrite=True)
    assert os.getxattr(path, "user.project") == b"ocean"


def test_the_next_replacement_removes_what_a_killed_one_left(host, tmp_path):
    host.create(tmp_path / "a", data=[1])
    code = """
        import sys, failing, zarrjet as zj
        def replace():
            zj.create(sys.argv[1], data=range(50), chunks=1, overwrite=True, device="cpu")
        assert failing.Directory("", True).attempt(replace, 60, failing.KILL) == (True, True)
    """
    run_with_shim(code, tmp_path / "a")
    assert len(names_in(tmp_path)) == 2
    assert_stored(tmp_path / "a", np.array([1]))
    host.create(tmp_path / "a", data=[2], overwrite=True)
    assert names_in(tmp_path) == ["a"]


@pytest.mark.parametrize("name", ["a.zip", "a.OZX", "a.zarr.zip/inner"])
def test_nothing_new_is_named_as_a_zip_file(host, server, tmp_path, name):
    for place, options in ((tmp_path / name, {}), (f"s3://bucket/{name}", s3(server))):
        with pytest.raises(zj.UnsupportedError, match="ZipStore"):
            host.create(place, data=[1], **options)
    assert (names_in(tmp_path), server.values) == ([], {})
    zarr.create_array(zarr.storage.LocalStore(tmp_path / name), data=VALUES)
    host.create(tmp_path / name, data=[1], overwrite=True)  # a directory that is there stays usable


# Syncing

SYNCED = {
    "new": ("zj.create(path + '/b', data=[1], **options)", {True}),
    "appended": ("array.append([3])", {None, True}),
    "assigned": ("array[0] = 5", {None, True}),
    "attribute": ("array.attrs['a'] = 1", {None, True}),
    "replaced": ("zj.create(path + '/a', data=[3], overwrite=True, **options)", {None, True}),
}


@pytest.mark.parametrize("fsync", [None, False, True])
def test_what_replaces_stored_bytes_is_synced_first(tmp_path, fsync):
    code = f"""
        import sys, failing, zarrjet as zj
        path, options = sys.argv[1], dict(device="cpu", fsync={fsync})
        array = zj.create(path + "/a", data=[1, 2], chunks=1, **options)
        failing.shim().log_files()
        for change in sys.argv[2:]:
            print("next", flush=True)
            exec(change)
    """
    logs = run_with_shim(code, tmp_path, *(change for change, _ in SYNCED.values())).stdout
    for log, (name, (_, syncing)) in zip(logs.split("next")[1:], SYNCED.items(), strict=True):
        assert ("fsync" in log) == (fsync in syncing), name
        if fsync in syncing and name != "new":
            before_it_takes_the_name = log.partition("rename")[0]
            assert "fsync" in before_it_takes_the_name.rpartition("pwrite")[2], name
        if fsync is None and name == "appended":
            assert log.count("fsync") == 1  # the document, and not the new chunk


# Reshaping


@pytest.mark.parametrize("shards", [None, (4, 6)])
@pytest.mark.parametrize("grown", [(7, 9), (5, 3000), (3, 9)])
def test_what_a_resize_adds_reads_as_fill(context, tmp_path, shards, grown):
    values = sample((9, 9), "int32")
    context.create(tmp_path, data=values, chunks=(2, 3), shards=shards, fill_value=-1)
    document = tmp_path / "zarr.json"
    document.write_text(document.read_text().replace("[9,9]", "[5,4]"))  # as a killed shrink
    array = context.open(tmp_path, "r+")
    assert array.shape == (5, 4)
    array.resize(grown)
    expected = np.full(grown, -1, "int32")
    expected[:5, :4] = values[: min(5, grown[0]), :4]
    assert_stored(tmp_path, expected)


def test_growing_leaves_alone_a_shard_that_holds_nothing_there(host, tmp_path):
    array = host.create(tmp_path, data=VALUES, chunks=(1, -1), shards=(64, -1))
    before = (tmp_path / "c/0/0").stat().st_ino
    array.resize(5, 4096)
    assert (tmp_path / "c/0/0").stat().st_ino == before


@pytest.mark.parametrize("where", ["v2", "v3", "s3", "mapping", "icechunk"])
def test_a_sparse_array_is_resized_in_the_time_of_its_chunks(host, server, tmp_path, where):
    places = {"s3": "s3://bucket/a", "mapping": {}}
    place = icechunk_store() if where == "icechunk" else places.get(where, tmp_path)
    options = (s3(server) if where == "s3" else {}) | {"zarr_format": 2 if where == "v2" else 3}
    huge = 10**9, 10**9
    array = host.create(place, name="a", shape=huge, dtype="u1", chunks=(10, 10), **options)
    points = [0, 14, 15, 10**8], [0, 3, 3, 10**7]
    array.vindex[points] = [1, 2, 3, 4]
    array.resize(15, 20)
    if where.startswith("v"):
        assert len(chunk_keys(tmp_path / "a")) == 2
    array.resize(huge)
    assert array.vindex[points].tolist() == [1, 2, 0, 0]


def test_icechunk_appends_shrinks_and_commits(host):
    store = icechunk_store()
    array = host.open(store, "r+").create_array("a", data=np.arange(1, 6), chunks=2)
    array.append([6, 7, 8])
    array.resize(3)
    store.session.commit("cut")
    assert zarr.core.sync.collect_aiterator(store.list_prefix("a")) == (
        "a/zarr.json",
        "a/c/0",
        "a/c/1",
    )
    assert zarr.open_array(store, path="a", mode="r")[...].tolist() == [1, 2, 3]


def test_growing_leaves_alone_an_edge_chunk_that_is_clean(host, tmp_path):
    array = host.create(tmp_path, data=[1, 2, 3], chunks=8)
    before = (tmp_path / "c/0").stat().st_ino
    array.resize(5)
    assert (tmp_path / "c/0").stat().st_ino == before


def test_growing_keeps_what_a_writer_without_the_lock_has_added(host):
    class Racing(dict):
        """The other writer does all its work while this one looks for leftovers."""

        def __getitem__(self, key):
            if key == "c/1" and "c/1" not in self:
                other = zarr.open_array({k: cpu.Buffer.from_bytes(v) for k, v in self.items()})
                other.append([20])
                self.update({k: v.to_bytes() for k, v in other.store._store_dict.items()})
            return super().__getitem__(key)

    array = host.create(Racing(), data=[10], chunks=1)
    array.resize(2)
    assert array[...].tolist() == [10, 20]


@pytest.mark.parametrize("where", ["s3", "mapping"])
def test_a_replacement_in_place_leaves_no_chunk_absent_meanwhile(host, server, where):
    class Watched(dict):
        def __delitem__(self, key):
            erased.append(key)
            super().__delitem__(key)

    erased, store = [], Watched()
    place, options = ("s3://bucket", s3(server)) if where == "s3" else (store, {})
    for values in (VALUES, ~VALUES):
        array = host.create(place, data=values, chunks=(1, -1), overwrite=True, **options)
    erased += [request.key for request in server.take()[0] if request.method == "DELETE"]
    assert {key for key in erased if not key.startswith(".zarrjet")} == {"zarr.json"}
    assert_same(array[...], ~VALUES)


def test_a_node_that_cannot_be_erased_stays_in_the_listing(host, server):
    group = host.create_group("s3://bucket/g", **s3(server))
    group.create_array("a", data=[1])
    group.consolidate()
    server.fault = lambda request: request.method == "DELETE" and Answer(403)
    for change in (group.__delitem__, functools.partial(group.create_group, overwrite=True)):
        with pytest.raises(zj.StoreError, match="403"):
            change("a")
        assert list(host.open(f"{server.url}/g")) == ["a"]


def test_a_group_that_was_replaced_takes_no_members(host, tmp_path):
    for successor in ({"data": [1]}, {"zarr_format": 2}):
        group = host.create_group(tmp_path, overwrite=True)
        host.open(tmp_path, "w", **successor)
        with pytest.raises(zj.NotFoundError, match="no longer"):
            group.create_array("a", data=[1])


# Signals


class Interruption(Exception):
    pass


def interrupt(*_):
    raise Interruption


@contextlib.contextmanager
def signalled(number, handler):
    """The main thread gets the signal a moment after the block has begun."""
    timer = threading.Timer(0.1, signal.pthread_kill, (threading.main_thread().ident, number))
    old = signal.signal(number, handler)
    try:
        timer.start()
        yield
    finally:
        timer.join()
        signal.signal(number, old)


@pytest.mark.parametrize("stalled", ["", "c/1/0", "zarr.json"])
def test_ctrl_c_cancels_an_append(host, tmp_path, stalled):
    """While it waits for its turn, writes its chunks, or stores the new shape."""
    array = host.create(tmp_path, data=VALUES[:3], chunks=(2, -1))
    before = files_in(tmp_path)
    with (
        held_up(tmp_path / stalled, 0.4),
        signalled(signal.SIGINT, interrupt),
        pytest.raises(Interruption),
    ):
        array.append(VALUES)
    assert (array.shape, files_in(tmp_path)) == ((3, 4096), before)
    host.flush()


def test_a_signal_handler_may_append_after_the_append_that_it_meets(host, tmp_path):
    array = host.create(tmp_path, data=[1], chunks=4)
    with held_up(tmp_path / "c/0", 0.3), signalled(signal.SIGUSR1, lambda *_: array.append([3])):
        array.append([2])
    assert_stored(tmp_path, np.array([1, 2, 3]))
    with (
        held_up(tmp_path / "c/0", 0.3),
        signalled(signal.SIGINT, lambda *_: array.append([5])),
        pytest.raises(zj.ArgumentError, match="inside another change"),
    ):
        array.append([4])
    assert_stored(tmp_path, np.array([1, 2, 3]))
