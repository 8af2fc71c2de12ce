"""Shards that the host encodes whole, judged by zarr-python and tensorstore."""

import numcodecs as nc
import numpy as np
import pytest
import tensorstore as ts
import zarr

from backends import assert_same
from codec_cases import (
    CHUNKS,
    SHAPE,
    TRANSPOSE,
    codec,
    shard,
    smooth,
)
from host_writes import create, edit, write, write_alone, write_both

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


SHARDS = {
    "big-endian": {"serializer": shard((4, 8), endian="big", index=(), index_location="start")},
    "compressed": {
        "serializer": shard((4, 8), index=("crc32c", "crc32c"), index_location="start"),
        "compressors": codec("gzip", level=1),
    },
    "nested": {
        "serializer": shard((4, 8), TRANSPOSE, shard((4, 2), endian="big")),
        "compressors": {"name": "crc32c"},
    },
    "filtered": {
        "filters": [TRANSPOSE, codec("scale_offset", offset=2), TRANSPOSE, TRANSPOSE],
        "serializer": shard((4, 4)),
    },
}


@pytest.mark.parametrize("name", SHARDS)
def test_shards_leave_out_chunks_of_the_fill_value(tmp_path, name):
    values = smooth("i2")
    values[:5, :17] = 9
    ours, theirs = write_both(tmp_path, values, fill_value=9, **SHARDS[name])
    for key, data in theirs.items():
        unpack = nc.GZip().decode if name == "compressed" else bytes
        assert len(unpack(ours[key])) == len(unpack(data)), key


def test_whole_shards_compare_the_fill_value_bit_for_bit(tmp_path):
    values = np.array([0.0, 0.0, -0.0, -0.0, 0.0, 1.0], "f4")
    options = {"serializer": shard((2,), index=()), "compressors": {"name": "crc32c"}}
    chunk = write_alone(tmp_path, values, **options)
    assert chunk[:-4] == values[2:].tobytes() + np.array([-1, -1, 0, 8, 8, 8], "<i8").tobytes()


def test_whole_shards_of_strings(tmp_path):
    values = np.array(["-", "-", "-", "x", "", ""], "T")
    options = {"serializer": shard((2,), {"name": "vlen-utf8"}), "compressors": {"name": "crc32c"}}
    ours, theirs = write_both(tmp_path, values, fill_value="-", **options)
    assert len(ours["c/0"]) == len(theirs["c/0"])


def test_rounding_before_a_shard(tmp_path):
    values = smooth("f4")
    create(tmp_path, values, serializer=shard((4, 8)))
    edit(tmp_path, lambda document: document["codecs"].insert(0, codec("bitround", keepbits=3)))
    write(tmp_path, values)
    edit(tmp_path, lambda document: document["codecs"].pop(0))
    assert_same(zarr.open_array(tmp_path)[...], nc.BitRound(3).encode(values).view("f4"))


def test_tensorstore_reads_a_transposed_shard_index(tmp_path):
    sharding = shard([8, 4], endian="big")
    sharding["configuration"]["index_codecs"].insert(0, codec("transpose", order=[2, 0, 1]))
    metadata = {"codecs": [TRANSPOSE, sharding], "chunk_grid": codec("regular", chunk_shape=CHUNKS)}
    spec = {"driver": "zarr3", "kvstore": f"file://{tmp_path}", "metadata": metadata}
    array = ts.open(spec, create=True, dtype=ts.int16, shape=SHAPE).result()
    write(tmp_path, smooth("i2"))
    assert_same(array.read().result(), smooth("i2"))
