"""The caches of stored bytes in GPU and host memory."""

import os
import time
from dataclasses import dataclass

import numcodecs
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting
from stores import blosc, sample, write_v2

CAPACITY = 4 * 2**20
ROW = 2**15
# A file younger than this may change again without a new timestamp, so it is not cached.
SETTLING = 0.06


@dataclass
class Cached:
    context: zj.Context
    peak: str

    def epoch(self, array, values, rows):
        """Reads and checks the rows, and returns the share of their bytes that the cache gave."""
        groups = np.array_split(np.asarray(rows), max(1, len(rows) // 8))
        with counting(self.context) as growth:
            for group in groups:
                assert_same(array.lazy[group].read(), values[group])
        assert self.context.stats()[self.peak] <= CAPACITY
        return growth["bytes_from_cache"] / (growth["bytes_from_cache"] + growth["bytes_read"])


@pytest.fixture(params=["host_cache", "gpu_cache"])
def cached(request, backend):
    if (backend.name, request.param) == ("host", "gpu_cache"):
        pytest.skip("the host backend has no GPU memory")
    options = {"gpu_memory": "64MiB", "host_memory": "64MiB", request.param: CAPACITY}
    with backend.new_context(decoder=backend.decoders[backend.name != "host"], **options) as made:
        yield Cached(made, f"peak_{request.param}")


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    """Incompressible rows, which take twice the capacity."""
    values = np.random.default_rng(0).integers(256, size=(2 * CAPACITY // ROW, ROW), dtype="u1")
    path = write_v2(tmp_path_factory.mktemp("rows"), values, (1, ROW), compressor=numcodecs.LZ4())
    time.sleep(SETTLING)
    return path, values


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    root, values = tmp_path_factory.mktemp("layouts"), sample((8, ROW))
    for name, compressor in {"blosc": blosc(), "zstd": numcodecs.Zstd(1), "raw": None}.items():
        write_v2(root / name, values, (4, ROW), compressor=compressor)
    zarr.create_array(root / "sharded", data=values, chunks=(1, ROW // 4), shards=(4, ROW))
    time.sleep(SETTLING)
    return root, values


def test_settings(device):
    with zj.Context(device, host_cache="2MiB", gpu_cache=0) as context:
        assert (context.host_cache, context.gpu_cache) == (2**21, 0)
    for name in ("gpu_cache", "host_cache"):
        for size in (-1, "lots"):
            with pytest.raises(zj.ArgumentError, match=name):
                zj.Context(device, **{name: size})


def test_a_later_epoch_reads_nothing_from_the_store(cached, layouts):
    root, values = layouts
    for path in sorted(root.iterdir()):
        array = cached.context.open(path)
        assert cached.epoch(array, values, range(8)) < 0.1, path.name
        assert cached.epoch(array, values, range(8)) == 1, path.name
        assert_same(array[5, 1000:9000:3], values[5, 1000:9000:3])
    assert cached.context.stats()[cached.peak] > 0


def test_without_a_cache_every_epoch_reads_the_store(backend, layouts):
    context = backend.forced()
    array = context.open(layouts[0] / "raw")
    array[...]
    with counting(context) as growth:
        array[...]
    assert growth["bytes_read"] == array.nbytes


@pytest.mark.parametrize("in_place", [False, True], ids=["renamed", "in place"])
def test_a_replaced_chunk_is_seen(cached, tmp_path, in_place):
    values = sample((2, ROW))
    array = cached.context.open(write_v2(tmp_path, values, (1, ROW)))
    time.sleep(SETTLING)
    assert [cached.epoch(array, values, [0, 1]) for _ in range(2)] == [0, 1]
    values[1] = sample((ROW,), seed=1)
    (tmp_path / ("1.0" if in_place else "new")).write_bytes(values[1].tobytes())
    if not in_place:
        (tmp_path / "new").replace(tmp_path / "1.0")
    assert cached.epoch(array, values, [0, 1]) == 0.5
    (tmp_path / "0.0").unlink()
    assert_same(array[0], np.zeros(ROW, "float32"))


def test_a_file_that_has_just_changed_is_not_cached(cached, tmp_path):
    values = sample((1, 256))
    array = cached.context.open(write_v2(tmp_path, values))
    array[...]
    with (tmp_path / "0.0").open("r+b") as chunk:
        # Many of these writes fall within one tick of the clock that stamps files.
        for version in range(100):
            values[0, 0] = version
            os.pwrite(chunk.fileno(), values.tobytes(), 0)
            assert cached.epoch(array, values, [0]) == 0


@pytest.mark.parametrize("shuffled", [False, True], ids=["sequential", "shuffled"])
def test_a_scan_of_twice_the_capacity(cached, scanned, shuffled):
    path, values = scanned
    array, rng, rows = cached.context.open(path), np.random.default_rng(0), np.arange(len(values))
    orders = [rng.permutation(rows) if shuffled else rows for _ in range(5)]
    shares = [cached.epoch(array, values, order) for order in orders]
    assert min(shares[1:]) > 0.4, shares


def test_reading_each_chunk_several_times_in_a_row_evicts_nothing(cached, scanned):
    path, values = scanned
    array = cached.context.open(path)
    for _ in range(3):
        with counting(cached.context) as growth:
            for first in range(0, len(values), 8):
                for quarter in range(0, ROW, ROW // 4):
                    key = np.s_[first : first + 8, quarter : quarter + ROW // 4]
                    assert_same(array[key], values[key])
    # Of the half that does not fit, each chunk is fetched four times.
    assert growth["bytes_read"] < 0.6 * 4 * values.nbytes


def test_members_of_an_immutable_group_share_the_cache(cached, tmp_path):
    values = sample((8, ROW))
    zarr.create_group(tmp_path).create_array("a", data=values, chunks=(1, ROW))
    group = cached.context.open(tmp_path, immutable=True)
    assert [cached.epoch(group["a"], values, range(8)) for _ in range(2)] == [0, 1]


def test_a_large_chunk_that_the_host_decodes_stays_on_the_gpu(gpu_backend, tmp_path):
    values = sample((3 * 2**20,))
    assert values.nbytes > 8 * 2**20
    write_v2(tmp_path, values, values.shape, compressor=numcodecs.Zstd(1))
    with gpu_backend.new_context(decoder="host", gpu_cache="64MiB") as context:
        array = context.open(tmp_path, immutable=True)
        assert_same(array[:], values)
        with counting(context) as growth:
            assert_same(array[5:], values[5:])
    assert growth["bytes_read"] == growth["bytes_decoded_cpu"] == 0


def test_a_new_working_set_takes_over(cached, scanned):
    path, values = scanned
    array, count = cached.context.open(path), len(values) * 3 // 8
    for _ in range(6):
        cached.epoch(array, values, range(count))
    shares = [cached.epoch(array, values, range(count, 2 * count)) for _ in range(4)]
    assert shares[-1] > 0.9, shares
