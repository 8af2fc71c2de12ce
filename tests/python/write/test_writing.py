"""What assignments, changes of shape and background writes store."""

import gc
import json
import pickle
import weakref

import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs

import zarrjet as zj
from backends import assert_same, counting
from stores import BYTES, CRC32C, sample
from written import assert_stored, chunk_keys, writer

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

VALUES = sample((6, 8), "int32")


def smooth(shape):
    """Values that compress well."""
    return (np.arange(np.prod(shape)) // 64 % 500).astype("float32").reshape(shape)


# What is stored


def blosc(cname, shuffle):
    return {"id": "blosc", "cname": cname, "clevel": 3, "shuffle": shuffle}


GPU_LAYOUTS = {
    "default": {},
    "blosc-lz4": {"compressors": "blosc-lz4"},
    "blosc-zstd": {"compressors": "blosc-zstd"},
    "bit-shuffle": {"compressors": blosc("lz4", 2), "zarr_format": 2},
    "zstd-checksum": {"compressors": codecs.ZstdCodec(checksum=True)},
    "zstd-crc32c": {"compressors": ["zstd", CRC32C]},
    "shards": {"compressors": "zstd", "shards": (512, 512)},
    "lz4": {"compressors": numcodecs.LZ4(), "filters": numcodecs.Shuffle(4), "zarr_format": 2},
}


@pytest.mark.parametrize("layout", GPU_LAYOUTS)
def test_only_compressed_bytes_leave_the_gpu(gpu_backend, tmp_path, layout):
    context, values = writer(gpu_backend), smooth((512, 1024))
    with counting(context) as counts:
        context.create(
            tmp_path, data=gpu_backend.to_device(values), chunks=(256, 512), **GPU_LAYOUTS[layout]
        )
    stored = sum((tmp_path / key).stat().st_size for key in chunk_keys(tmp_path))
    assert (counts["bytes_encoded_gpu"], counts["bytes_encoded_cpu"]) == (values.nbytes, 0)
    assert counts["bytes_written"] == stored < values.nbytes / 4
    assert 0 < counts["bytes_from_gpu"] < stored + values.nbytes / 50
    assert_stored(tmp_path, values, by_tensorstore=layout != "lz4")


def test_the_host_encoder_honours_the_level(backend, tmp_path):
    context, values = writer(backend, "host"), smooth((256, 512)) ** 2
    assert pickle.loads(pickle.dumps(context)).encoder == "host"
    sizes = []
    for level in (-20, 9):
        options = {"compressors": numcodecs.Zstd(level), "chunks": -1, "overwrite": True}
        with counting(context) as counts:
            context.create(tmp_path, data=backend.to_device(values), **options)
        assert (counts["bytes_encoded_gpu"], counts["bytes_encoded_cpu"]) == (0, values.nbytes)
        sizes.append(counts["bytes_written"])
    assert sizes[1] < sizes[0]


@pytest.mark.parametrize("nested", [False, True])
def test_untouched_inner_chunks_are_not_decoded(context, backend, tmp_path, nested):
    values = smooth((256, 256))
    layout = {"chunks": (32, 32), "shards": (256, 256), "compressors": "zstd"}
    if nested:
        inner = codecs.ShardingCodec(chunk_shape=(32, 32), codecs=[BYTES, codecs.ZstdCodec()])
        layout = {"chunks": (128, 128), "shards": (256, 256), "serializer": inner}
        layout["compressors"] = None
    # What is carried over is an inner chunk of the outermost shard.
    array, edge = context.create(tmp_path, data=values, **layout), layout["chunks"][0]
    chunk = edge * edge * values.itemsize
    for key, decoded in [(np.s_[:edge, edge : 2 * edge], 0), (np.s_[40:50, 3:9], chunk)]:
        values[key] = -1
        with counting(context) as counts:
            array[key] = backend.to_device(values[key])
        assert counts["bytes_decoded_gpu"] + counts["bytes_decoded_cpu"] == decoded
        assert counts["bytes_encoded_gpu"] + counts["bytes_encoded_cpu"] == chunk
    assert_stored(tmp_path, values)


@pytest.mark.parametrize("shards", [None, (2, 500)])
def test_chunks_of_the_fill_value_are_not_stored(context, backend, tmp_path, shards):
    values = np.zeros((6, 500), "float32")
    values[2, 499], values[4] = -0.0, 1
    array = context.create(tmp_path, data=backend.to_device(values), chunks=(1, 500), shards=shards)
    negative_zero, ones = ("c/1/0", "c/2/0") if shards else ("c/2/0", "c/4/0")
    assert chunk_keys(tmp_path) == [negative_zero, ones]
    assert_stored(tmp_path, values)
    array[4, :250] = backend.to_device(values[0, :250])
    array[4, 250:] = backend.to_device(values[0, :250])
    assert chunk_keys(tmp_path) == [negative_zero]


def test_a_reader_with_caches_sees_its_own_writes(backend, tmp_path):
    with backend.new_context(host_cache="16MiB") as context:
        array = context.create(tmp_path, shape=(6, 8), dtype="i4", chunks=(3, 4), shards=(6, 8))
        for step in range(5):
            array[...] = VALUES ^ step
            assert_same(array[...], VALUES ^ step)


# Shapes


@pytest.mark.parametrize("layout", [{"zarr_format": 2}, {}, {"shards": (4, 6)}], ids=str)
def test_what_a_shrink_cuts_off_does_not_come_back(context, tmp_path, layout):
    array = context.create(tmp_path, data=VALUES, chunks=(2, 3), fill_value=-1, **layout)
    early = array.lazy[0, :2]
    array.resize((3, 4))
    assert len(chunk_keys(tmp_path)) == (1 if "shards" in layout else 4)
    zarr.open_array(tmp_path).resize((7, 9))
    expected = np.full((7, 9), -1, "int32")
    expected[:3, :4] = VALUES[:3, :4]
    assert_stored(tmp_path, expected)
    assert_same(early.read(), VALUES[0, :2])


def test_unknown_metadata_survives(host, tmp_path, zarr_format):
    array = host.create(tmp_path, data=VALUES, zarr_format=zarr_format)
    file = tmp_path / ("zarr.json" if zarr_format == 3 else ".zarray")
    extra = {"provenance": {"must_understand": False, "by": [1, 2]}}
    file.write_text(json.dumps(json.loads(file.read_text()) | extra))
    array.resize((9, 8))
    array.attrs["a"] = 1
    assert json.loads(file.read_text()).items() >= (extra | {"shape": [9, 8]}).items()


def test_append_starts_from_the_stored_shape(context, backend, tmp_path):
    first = context.create(tmp_path, shape=(0, 8), dtype="int32", chunks=(4, 8))
    second = context.open(tmp_path, "r+")
    assert first.append(backend.to_device(VALUES[:1])) == (1, 8)
    assert second.append(VALUES[1:].tolist()) == second.shape == (6, 8)
    for bad in (lambda: first.append(VALUES[0]), lambda: first.append(VALUES[:, :7])):
        with pytest.raises(zj.ArgumentError):
            bad()
    for bad in (lambda: first.append(VALUES, 2), lambda: first.resize(3)):
        with pytest.raises((zj.ArgumentError, zj.SelectionError)):
            bad()
    assert_stored(tmp_path, VALUES)


# In the background


def test_a_write_takes_a_snapshot(context, backend, tmp_path):
    array = context.create(tmp_path, shape=(20, 64, 512), dtype="int32", chunks=(3, 64, 512))
    state, futures = backend.to_device(np.zeros((64, 512), "int32")), []
    for step in range(20):
        futures.append(array.write_async(step, state))
        state += 1
    assert [future.result() for future in futures] == [None] * 20
    assert_stored(tmp_path, np.arange(20, dtype="int32").repeat(64 * 512).reshape(array.shape))


def test_a_write_outlives_its_future_and_keeps_its_source(backend, tmp_path):
    with backend.new_context(threads=1) as context:
        values = sample((40, 2**15), "int32")
        array = context.create(
            tmp_path,
            shape=values.shape,
            dtype="int32",
            chunks=(1, -1),
            compressors=numcodecs.GZip(9),
        )
        source = values.copy()
        watched = weakref.ref(source)
        array.write_async(..., source, copy=False)
        del source
        assert watched() is not None
        assert len(chunk_keys(tmp_path)) < 40, "dropping the future waited for the write"
        context.flush()
        assert watched() is None
    assert_stored(tmp_path, values)


def test_a_cancelled_write_leaves_whole_chunks(backend, tmp_path):
    with backend.new_context(threads=1) as context:
        row = sample((2**16,), "int32")
        options = {"dtype": "int32", "chunks": (1, -1), "compressors": numcodecs.GZip(9)}
        array = context.create(tmp_path, shape=(200, row.size), **options)
        future = array.write_async(..., backend.to_device(row))
        assert future.cancel()
        context.flush()  # which has no failure to report
        with pytest.raises(zj.CancelledError):
            future.result()
        assert len(chunk_keys(tmp_path)) < 200
        values = np.asarray(array)
        assert ((values == row).all(1) | (values == 0).all(1)).all()


def test_dropping_a_context_finishes_its_writes(backend, tmp_path):
    array = backend.new_context().create(tmp_path, shape=(6, 8), dtype="int32")
    array.attrs["a"] = 1
    array.write_async(..., backend.to_device(VALUES))
    watched = weakref.ref(array.context)
    gc.disable()
    try:
        del array
        assert watched() is None
    finally:
        gc.enable()
    assert_stored(tmp_path, VALUES)
