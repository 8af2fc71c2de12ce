"""Work on one member of a group does not cost time or memory for all the others."""

import json
import os
import pickle
import shutil
import time

import numpy as np
import pytest
import zarr

from backends import run_python

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")


def make_group(host, path, count, zarr_format=3):
    group = host.create_group(path, zarr_format=zarr_format, fsync=False)
    for index in range(count):
        group.create_array(f"v{index}", shape=4, dtype="int32", fill_value=index)
    group.consolidate()
    return group


def least_cpu_time(work, repeats):
    times = []
    for index in range(repeats):
        began = time.process_time()
        work(index)
        times.append(time.process_time() - began)
    return min(times)


@pytest.mark.parametrize("how", ["member", "path", "name"])
def test_a_creation_does_not_parse_the_other_members(host, tmp_path, zarr_format, how):
    def cost(count):
        path = tmp_path / str(count)
        group = make_group(host, path, count, zarr_format)
        options = {"shape": 4, "dtype": "int32", "zarr_format": zarr_format}

        def create(index):
            if how == "member":
                assert f"new{index}" not in group
                group.create_array(f"new{index}", **options)
            elif how == "path":
                host.create(path / f"new{index}", fsync=False, **options)
            else:
                host.create(path, name=f"new{index}", fsync=False, **options)

        return least_cpu_time(create, 15)

    few, many = cost(5), cost(300)
    assert many < 3 * few
    theirs = zarr.open_group(tmp_path / "300", mode="r", use_consolidated=True)
    assert (len(list(theirs.members())), theirs["new14"].shape) == (315, (4,))


def test_a_large_update_of_attributes_takes_linear_time(host, tmp_path):
    group = host.create_group(tmp_path)

    def cost(count):
        return least_cpu_time(lambda n: group.attrs.put({f"{n}.{i}": i for i in range(count)}), 2)

    assert cost(20_000) < 30 * cost(2000)
    assert len(json.loads((tmp_path / "zarr.json").read_text())["attributes"]) == 2000


@pytest.mark.parametrize("zipped", [False, True])
def test_unpickled_members_share_what_their_root_holds(host, tmp_path, zipped):
    group = make_group(host, path := tmp_path / "g", 200)
    group.attrs["history"] = "x" * 200_000
    if zipped:
        path = shutil.make_archive(path, "zip", path)
    arrays = [array for _, array in host.open(path).arrays()]
    (tmp_path / "pickles").write_bytes(pickle.dumps([pickle.dumps(array) for array in arrays]))
    code = """
        import os, pickle, resource, sys, zarrjet
        def used():
            pages = int(open("/proc/self/statm").read().split()[1])
            return pages * resource.getpagesize() >> 10, len(os.listdir("/proc/self/fd"))
        first, *others = pickle.load(open(sys.argv[1], "rb"))
        arrays, before = [pickle.loads(first)], used()
        arrays += map(pickle.loads, others)
        print(*(after - start for start, after in zip(before, used())))
        assert all(array[0] == int(array.path[1:]) for array in arrays)
    """
    # ASan would keep what has been freed.
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    done = run_python(code, tmp_path / "pickles", ASAN_OPTIONS=options)
    kilobytes, descriptors = map(int, done.stdout.split())
    assert (kilobytes < 20_000, descriptors) == (True, 0)


def test_look_ups_in_an_immutable_store_are_made_once(host, server, tmp_path):
    host.create_group(tmp_path).create_array("a/b", data=np.arange(3))
    server.load(tmp_path)
    options = {"storage_options": {"endpoint_url": server.endpoint, "anon": True}}
    for immutable in (True, False):
        group = host.open("s3://bucket", immutable=immutable, **options)
        for _ in range(2):
            server.take()
            assert (group["a"]["b"].shape, group["a/b"].shape) == ((3,), (3,))
            assert ("c" in group, list(group["a"])) == (False, ["b"])
        assert bool(server.take()[0]) != immutable
