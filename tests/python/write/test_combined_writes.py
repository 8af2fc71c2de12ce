"""Queued writes to one chunk or shard are stored together, and each keeps its own outcome."""

import contextlib
import itertools
import math
import threading
import time
import warnings

import numcodecs
import numpy as np
import pytest
import zarr
from zarr.storage import MemoryStore

import zarrjet as zj
from backends import assert_same, counting
from failing import ONCE, Bucket, InStore, held_up
from random_cases import pick, random_basic, take_outer, v2_layout, v3_layout
from stores import sample
from written import assert_stored, read_with_zarr, writer

VALUES = sample((64, 64), "int32")
SHARD = {"chunks": (8, 8), "shards": (64, 64), "compressors": None}
LAYOUTS = {"shard": SHARD, "chunk": {"chunks": (64, 64), "compressors": None}}


def tiles(halo=0):
    for y, x in itertools.product(range(0, 64, 8), repeat=2):
        yield np.s_[max(y - halo, 0) : y + 8 + halo, max(x - halo, 0) : x + 8 + halo]


@contextlib.contextmanager
def queued(array, path):
    """Writes cannot start within the block, since one of `VALUES` is stalled before them."""
    array[...] = ~VALUES
    with held_up(path / "c/0/0"):
        array.write_async(..., VALUES)
        yield


def create(context, path, **layout):
    return context.create(path, shape=VALUES.shape, dtype="int32", fsync=False, **layout)


def outcomes(futures):
    """The type of each one's error."""
    found = []
    for future in futures:
        try:
            found.append(future.result(60))
        except zj.Error as error:
            found.append(type(error))
    return found


# How much is written


@pytest.mark.parametrize("halo", [0, 3])
@pytest.mark.parametrize("layout", [*LAYOUTS.values(), SHARD | {"shards": (32, 32)}], ids=str)
def test_queued_tiles_are_stored_once(context, backend, tmp_path, layout, halo):
    array, expected = create(context, tmp_path, **layout), VALUES.copy()
    with counting(context) as growth:
        with queued(array, tmp_path):
            for number, tile in enumerate(tiles(halo)):
                expected[tile] = ~VALUES[tile] + number
                array.write_async(tile, backend.to_device(expected[tile]))
        context.flush()
    assert_stored(tmp_path, expected)
    stored = sum(file.stat().st_size for file in tmp_path.glob("c/*/*"))
    # Twice by `queued`. A tile across several shards ends the combining for all but one of them.
    most = 5 if halo and layout.get("shards") == (32, 32) else 3
    assert growth["bytes_written"] <= most * stored


def test_tiles_that_come_slowly_wait_for_each_other(host, tmp_path):
    group = host.create_group(tmp_path, fsync=False)
    group.create_array("a", shape=VALUES.shape, dtype="int32", **SHARD)
    with counting(host) as growth:
        for tile in tiles():
            group["a"].write_async(tile, VALUES[tile])
            time.sleep(0.003)
        host.flush()
    assert_stored(tmp_path / "a", VALUES)
    assert growth["bytes_written"] < 8 * VALUES.nbytes  # one by one, they would take 36 times


def test_a_lone_tile_is_stored_though_nobody_waits(host, tmp_path):
    array = create(host, tmp_path, **SHARD)
    array.write_async(np.s_[:8, :8], 7)
    deadline = time.monotonic() + 30
    while not (tmp_path / "c/0/0").exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)
    assert read_with_zarr(tmp_path).sum() == 7 * 64


@pytest.mark.parametrize("how", ["result", "poll", "flush", "read", "assign", "resize", "cancel"])
def test_a_caller_that_waits_is_not_delayed(host, tmp_path, how):
    array, times = create(host, tmp_path, **SHARD), []
    for tile in itertools.islice(tiles(), 8):
        began = time.monotonic()
        future = array.write_async(tile, 7)
        {
            "result": future.result,
            "poll": lambda: [time.sleep(0.001) for _ in iter(future.done, True)],  # noqa: B023
            "flush": host.flush,
            "read": lambda: array[0, 0],
            "assign": lambda: array.write((63, 63), 1),
            "resize": lambda: array.resize(VALUES.shape),
            "cancel": lambda: (future.cancel(), host.flush()),  # noqa: B023
        }[how]()
        times.append(time.monotonic() - began)
        assert future.done()
    assert min(times) < 0.1


def test_tiles_of_more_than_the_working_memory(backend, tmp_path):
    context = writer(backend, least_memory=True)
    layout = {"chunks": (1, 2**18), "shards": (40, 2**18), "fsync": False}
    array = context.create(tmp_path, shape=(40, 2**18), dtype="int32", **layout)
    futures = []
    for row in range(40):
        futures.append(array.write_async(row, backend.to_device(np.full(2**18, row + 1, "int32"))))
        assert row < 17 or futures[row - 17].done()
    context.flush()
    assert (read_with_zarr(tmp_path) == np.arange(1, 41)[:, None]).all()


def test_tiles_share_a_conditional_upload_that_another_writer_overtakes(host, server):
    bucket = Bucket(server)
    array = create(host, bucket.location("a"), **SHARD, **bucket.options)
    array[...] = ~VALUES
    key, all_queued, uploads = "group/a/c/0/0", threading.Event(), []
    theirs = server.values[key]

    def overtake(request):
        if request.method == "PUT" and request.key == key:
            assert all_queued.wait(60)
            uploads.append(request)
            if len(uploads) == 2:
                server.values[key] = theirs

    server.fault = overtake
    array.write_async(..., 5)
    expected = ~VALUES
    for tile in itertools.islice(tiles(halo=2), 0, None, 3):
        array.write_async(tile, VALUES[tile])
        expected[tile] = VALUES[tile]
    all_queued.set()
    host.flush()
    assert ["if-match" in upload.headers for upload in uploads] == [False, True, True]
    assert_same(zarr.open_array(bucket.judged() / "a")[...], expected)


@pytest.mark.parametrize("step", [(90, 180), (3, 64, 64), (180, 360), (10_000,)])
def test_default_chunks_take_each_step_once(host, tmp_path, step):
    steps = sample((6, 1, *step), "float32")
    array = host.create(tmp_path, shape=(0, *step), dtype="float32", fsync=False)
    with counting(host) as growth:
        for values in steps:
            array.append(values)
    assert_stored(tmp_path, np.concatenate(steps))
    assert growth["bytes_encoded_cpu"] == steps.nbytes


@pytest.mark.parametrize("shape", [(0,), (0, 3), (0, 50, 50), (300, 0, 0)])
def test_small_steps_share_a_chunk_that_is_quick_to_rewrite(host, tmp_path, shape):
    array = host.create(tmp_path, shape=shape, dtype="float32")
    assert 2**17 < 4 * math.prod(array.chunks) < 2**19


# Each write has its own outcome


@pytest.mark.parametrize("layout", LAYOUTS)
def test_refused_and_cancelled_tiles_fail_alone(context, backend, tmp_path, layout):
    array, expected = create(context, tmp_path, **LAYOUTS[layout]), VALUES.copy()
    failures, futures = {9: zj.ArgumentError, 20: zj.CancelledError, 50: zj.ArgumentError}, []
    with counting(context) as growth:
        with queued(array, tmp_path):
            for number, tile in enumerate(tiles(halo=3)):
                values = np.full(VALUES[tile].shape, float(number))
                if failures.get(number) is zj.ArgumentError:
                    values[-1, -1] = np.nan  # later tiles cover it
                elif number not in failures:
                    expected[tile] = number
                futures.append(array.write_async(tile, backend.to_device(values)))
            assert futures[20].cancel()
        assert outcomes(futures) == [failures.get(number) for number in range(64)]
    assert_stored(tmp_path, expected)
    assert growth["bytes_written"] < 20 * VALUES.nbytes


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("by", ["cast", "filter"])
def test_a_value_is_refused_though_a_later_write_replaces_it(context, backend, tmp_path, by):
    filters = [numcodecs.AsType("i4", "i8")] if by == "filter" else None
    dtype = "int64" if filters else "int32"
    array = context.create(tmp_path, shape=VALUES.shape, dtype=dtype, chunks=-1, filters=filters)
    with queued(array, tmp_path):
        futures = [
            array.write_async(0, backend.to_device(np.full(64, 2**40))),
            array.write_async(..., backend.to_device(~VALUES)),
        ]
    assert outcomes(futures) == [zj.ArgumentError, None]
    assert (read_with_zarr(tmp_path) == ~VALUES).all()


def test_packbits_refuses_a_value_though_a_later_write_replaces_it(host, tmp_path):
    layout = {"chunks": -1, "filters": [numcodecs.PackBits()], "zarr_format": 2}
    array = host.create(tmp_path, shape=(8, 8), dtype="uint8", **layout)
    futures = [array.write_async(0, 5), array.write_async(np.s_[:2], 1)]
    assert outcomes(futures) == [zj.ArgumentError, None]
    assert read_with_zarr(tmp_path).sum() == 16


def test_a_damaged_inner_chunk_fails_only_the_tile_that_needs_it(context, tmp_path):
    array = context.create(tmp_path, data=VALUES, **SHARD | {"compressors": "crc32c"})
    shard = tmp_path / "c/0/0"
    shard.write_bytes(bytes(8) + shard.read_bytes()[8:])
    futures = [array.write_async(np.s_[y : y + 4, :4], y) for y in (8, 0, 16)]
    assert outcomes(futures) == [None, zj.CorruptChunkError, None]
    expected = VALUES.copy()
    expected[8:12, :4], expected[16:20, :4] = 8, 16
    assert_same(zarr.open_array(tmp_path)[8:], expected[8:])


def test_only_the_tiles_beyond_a_shrunk_shape_fail(context, tmp_path):
    array = context.create(tmp_path, data=VALUES, **SHARD)
    zarr.open_array(tmp_path, mode="r+").resize((32, 64))
    futures = [array.write_async(row, row) for row in (1, 40, 2, 50)]
    assert outcomes(futures) == [None, zj.SelectionError, None, zj.SelectionError]
    zarr.open_array(tmp_path, mode="r+").resize((64, 64))
    expected = VALUES.copy()
    expected[1], expected[2] = 1, 2
    assert_stored(tmp_path, expected)


def test_a_read_waits_for_no_later_write(context, tmp_path):
    array = create(context, tmp_path, chunks=(32, 64))
    array[...] = VALUES
    with held_up(tmp_path / "c/1/0"):
        with held_up(tmp_path / "c/0/0"):
            array.write_async(np.s_[:32], 1)
            array.write_async(0, 2)
            read = array.lazy[:2].read_async()
            later = array.write_async(np.s_[31:33], 3)
        assert read.result(30)[:, 0].tolist() == [2, 1]
        assert not later.done()
    context.flush()


# Random queues


class Queue:
    """An array that takes rounds of background writes. Each value tells which write gave it."""

    def __init__(self, backend, place, path, seed):
        self.backend, self.place, self.path = backend, place, path
        self.rng = rng = np.random.default_rng([seed, 17])
        chunks = tuple(rng.integers(2, 7, rng.integers(1, 4)).tolist())
        shape = tuple(int(rng.integers(edge, 4 * edge)) for edge in chunks)
        with warnings.catch_warnings(action="ignore"):
            layout = pick(rng, [v2_layout, v3_layout, v3_layout])(rng, np.dtype("int32"), chunks)
        context = writer(backend, pick(rng, [None, None, "host"]), least_memory=seed % 2 == 1)
        store, options = (place.location("a"), place.options) if place else (path, {})
        self.array = context.create(store, shape=shape, fill_value=0, **layout, **options)
        self.model = np.zeros(shape, "int32")
        self.places = np.arange(self.model.size).reshape(shape)
        grid = [i // edge for i, edge in zip(np.indices(shape), layout["chunks"], strict=True)]
        self.objects = np.ravel_multi_index(grid, shape).ravel()
        self.numbers = itertools.count(1)

    def start(self, kind):
        """Returns a write's future, number, places, values, and the object that refuses it."""
        rng, number = self.rng, next(self.numbers)
        key = random_basic(rng, self.model.shape)
        places = take_outer(self.places, key)
        if rng.random() < 0.2:
            key = tuple(rng.integers(0, extent, 5) for extent in self.model.shape)
            places = self.places[key]
        values = np.array((number << 16 | places) * (kind != "fill"), "int32")
        given, refusing = values.astype("int32" if kind == "plain" else "float64"), None
        if kind == "refused" and places.size:
            spoiled = pick(rng, places.ravel())
            given[places == spoiled], refusing = np.nan, self.objects[spoiled]
        given = given if rng.random() < 0.1 else self.backend.to_device(given)
        future = self.array.write_async(key, given)
        if kind == "cancelled":
            future.cancel()
        return future, number, np.ravel(places), values.ravel(), refusing

    def stored(self):
        if self.place is None:
            return read_with_zarr(self.path).astype("int32")
        with warnings.catch_warnings(action="ignore"):
            return zarr.open_array(self.place.judged(), path="a", mode="r")[...].astype("int32")

    def round(self, faulty):
        # The fill value would not tell whether a failed write has been stored.
        kinds = ["plain"] * 8 + ["cast", "cast", "refused", "cancelled"] + ["fill"] * (not faulty)
        kinds = [pick(self.rng, kinds) for _ in range(16)]
        fault = contextlib.nullcontext(lambda: False)
        with self.place.failing(self.rng.integers(12), ONCE) if faulty else fault as struck:
            writes = [self.start(kind) for kind in kinds]
            seen = None if faulty else self.array[...]
            errors = outcomes(write[0] for write in writes)
            allowed = {zj.StoreError} if struck() else set()
        stored = self.stored()
        for kind, error, write in zip(kinds, errors, writes, strict=True):
            _, number, places, values, refusing = write
            own = {None} if refusing is None else {zj.ArgumentError}
            assert error in allowed | own | ({zj.CancelledError} if kind == "cancelled" else own)
            if error is not None:
                # It has reached an object wholly or not at all.
                reached = self.objects[stored.ravel() >> 16 == number]
                assert refusing not in reached.tolist()
                kept = np.isin(self.objects[places], reached)
                places, values = places[kept], values[kept]
            self.model.put(places, values)
        assert_same(stored, self.model, str(self.array.metadata))
        if seen is not None:
            assert_same(seen, self.model)


@pytest.mark.parametrize("seed", range(10))
def test_random_queues_in_a_directory(backend, tmp_path, seed):
    queue = Queue(backend, None, tmp_path, seed)
    for _ in range(3):
        queue.round(faulty=False)


@pytest.mark.parametrize("seed", range(10, 14))
@pytest.mark.parametrize("kind", ["s3", "python"])
def test_random_queues_in_a_failing_store(backend, server, kind, seed):
    queue = Queue(backend, Bucket(server) if kind == "s3" else InStore(MemoryStore()), None, seed)
    for faulty in (True, False, True, True):
        queue.round(faulty)
