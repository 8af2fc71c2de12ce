"""A read fetches little more than it needs, in bounded memory, and sees the store as it is now."""

import numcodecs
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import LEAST_MEMORY, assert_same, counting, to_numpy
from stores import blosc, sample, write_repeated, write_v2

VALUES = sample((2048, 1024))
MIB = 2**20


def stored_size(path):
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def bytes_read(context, view, expected):
    with counting(context) as growth:
        assert_same(view.read(), expected)
    assert growth["bytes_read_posix"] == growth["bytes_read"]
    return growth["bytes_read"]


@pytest.mark.parametrize(
    "compressor",
    [blosc("lz4"), blosc("zstd", 2, clevel=1), blosc(clevel=0), None],
    ids=["blosc-lz4", "blosc-zstd", "blosc-memcpyed", "plain"],
)
def test_a_few_rows_of_one_chunk(backend, tmp_path, compressor):
    write_v2(tmp_path, VALUES, compressor=compressor)
    context = backend.forced()
    array = context.open(tmp_path)
    rows = [3, 1000, 1001, 2040]
    assert 0 < bytes_read(context, array.lazy[rows], VALUES[rows]) < stored_size(tmp_path) / 10
    assert bytes_read(context, array.lazy[...], VALUES) < stored_size(tmp_path) * 1.05


def test_one_inner_chunk_of_a_shard(backend, tmp_path):
    zarr.create_array(tmp_path, data=VALUES, shards=VALUES.shape, chunks=(256, 128))
    context = backend.forced()
    key = np.s_[300:400, 130:250]
    read = bytes_read(context, context.open(tmp_path).lazy[key], VALUES[key])
    assert 0 < read < stored_size(tmp_path) / 20


def test_a_block_that_a_batch_shares_is_read_once(backend, tmp_path):
    write_v2(tmp_path, VALUES, compressor=blosc())
    context = backend.forced()
    array = context.open(tmp_path)
    once = bytes_read(context, array.lazy[500:564], VALUES[500:564])
    batch = zj.stack(array.lazy[500:564] for _ in range(16))
    assert bytes_read(context, batch, np.stack([VALUES[500:564]] * 16)) <= once


def test_describing_a_read_reads_nothing(backend, tmp_path):
    write_v2(tmp_path, VALUES[:8], compressor=blosc())
    context = backend.forced()
    array = context.open(tmp_path)
    with counting(context) as growth:
        zj.concat([array.lazy[:2], array.lazy[[5, 1]]])
        assert array[4:4].shape == (0, 1024)
    assert growth["bytes_read"] == 0


@pytest.mark.parametrize(
    "compressor", [blosc("zstd", clevel=1), numcodecs.Zstd(1)], ids=["blosc", "zstd"]
)
def test_a_read_larger_than_the_budget(backend, tmp_path, compressor):
    chunk = VALUES[:128]
    write_repeated(tmp_path, chunk, 128, compressor)
    with backend.new_context(decoder=backend.forced().decoder, **LEAST_MEMORY) as context:
        result = to_numpy(context.open(tmp_path)[...])
        stats = context.stats()
    assert (result.view("u4") == chunk.view("u4")).all()
    assert stats["peak_host_memory"] <= 16 * MIB
    assert stats["peak_gpu_memory"] <= 16 * MIB
    if backend.name != "host":
        assert stats["peak_gpu_memory"] > 0
        assert stats["waves"] >= result.nbytes // (16 * MIB)
        assert stats["bytes_decoded_cpu"] == 0


@pytest.mark.parametrize(
    "compressor", [blosc("lz4"), numcodecs.Zstd(1), None], ids=["blosc", "zstd", "plain"]
)
def test_a_chunk_larger_than_the_budget(backend, tmp_path, compressor):
    values = np.concatenate([np.roll(VALUES, shift) for shift in range(5)])
    write_v2(tmp_path, values, compressor=compressor)
    context = backend.context(backend.forced().decoder, least_memory=True)
    assert_same(context.open(tmp_path)[...], values)
    assert context.stats()["peak_gpu_memory"] <= 16 * MIB


@pytest.mark.parametrize("shards", [None, (256, 1024)], ids=["chunk", "shard"])
def test_a_replaced_chunk_is_seen(backend, tmp_path, shards):
    writer = zarr.create_array(
        tmp_path,
        shape=(256, 1024),
        dtype="f4",
        chunks=(128, 1024),
        shards=shards,
        compressors=zarr.codecs.BloscCodec(cname="zstd", clevel=1, blocksize=16384),
    )
    array = backend.forced().open(tmp_path)
    view = array.lazy[120:130]
    # The chunks appear, change twice, and vanish.
    for values in [
        *(sample((256, 1024), seed=seed) for seed in range(3)),
        np.zeros((256, 1024), "f4"),
    ]:
        writer[...] = values
        assert_same(view.read(), values[120:130])


def test_a_chunk_rewritten_in_place_is_seen(backend, tmp_path):
    array = backend.forced().open(write_v2(tmp_path, VALUES[:256], compressor=blosc()))
    assert_same(array[200], VALUES[200])
    write_v2(tmp_path, VALUES[256:512], compressor=blosc())
    assert_same(array[200], VALUES[456])
