"""Every host codec and filter against zarr-python and numcodecs, and damaged chunks for each."""

import bz2
import gzip
import lzma

import numcodecs as nc
import numpy as np
import pytest
import tensorstore as ts
import zarr

import zarrjet as zj
from backends import assert_same
from codec_cases import (
    CHECKSUMS,
    CHUNKS,
    COMPRESSORS,
    SHAPE,
    TRANSPOSE,
    as_v3,
    codec,
    label,
    shard,
    smooth,
    write,
    write_v2,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def assert_reads_as_zarr(path, device="cpu"):
    expected = zarr.open_array(path)[...]
    assert_same(zj.open(path, device=device)[...], expected, str(path))


def assert_corrupt(path, device, key):
    with pytest.raises(zj.CorruptChunkError, match=key):
        zj.open(path, device=device)[...]


@pytest.mark.parametrize("v2_codec", [*COMPRESSORS, *CHECKSUMS, nc.Base64()], ids=label)
def test_bytes_codecs_under_both_names(tmp_path, device, v2_codec):
    values = smooth("f4")
    write_v2(tmp_path / "2", values, v2_codec)
    assert_same(zj.open(tmp_path / "2", device=device)[...], values)
    if v2_codec.codec_id != "base64":
        write(tmp_path / "3", values, as_v3(v2_codec))
        assert_same(zj.open(tmp_path / "3", device=device)[...], values)


@pytest.mark.parametrize("checksum", [nc.Fletcher32(), nc.JenkinsLookup3()], ids=label)
def test_checksums_at_awkward_lengths(tmp_path, checksum):
    rng = np.random.default_rng(0)
    for size in [*range(1, 26), 2**21 + 1]:
        for kind, data in enumerate([rng.bytes(size), b"\xff" * size, bytes(size)]):
            values = np.frombuffer(data, "u1")
            write_v2(tmp_path / f"{size}-{kind}", values, checksum, chunks=(size,))
            assert_same(zj.open(tmp_path / f"{size}-{kind}", device="cpu")[...], values)


@pytest.mark.parametrize(
    ("dtype", "codecs"),
    [
        ("<f4", [nc.Fletcher32(), nc.Shuffle(4), nc.Zlib()]),
        (">f8", [nc.Shuffle(8), nc.Zlib(), nc.Fletcher32()]),
        ("<i2", [nc.Shuffle(2), nc.Shuffle(3), nc.Shuffle(0), nc.BZ2(), nc.Zstd(), None]),
        ("<i2", [nc.Zstd(), nc.Delta("u1"), nc.LZ4(), nc.CRC32(), nc.Blosc()]),
        (">i4", [nc.Delta(">i4", "<i2"), nc.Delta("<i2", ">i2"), nc.Blosc()]),
        (">f8", [nc.FixedScaleOffset(5, 10, ">f8", ">u2"), nc.Delta(">u2"), nc.Zstd()]),
        ("<M8[s]", [nc.Delta("<i8"), None]),
        ("<c8", [nc.Delta("<c8"), None]),
        ("<c16", [nc.AsType(">c8", "<c16"), None]),
        ("<f4", [nc.BitRound(5), nc.Zstd()]),
        ("<f8", [nc.Quantize(1, "<f8", "<f2"), None]),
        ("|b1", [nc.PackBits(), nc.Zlib()]),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_v2_filters_in_any_order(tmp_path, device, dtype, codecs, order):
    write_v2(
        tmp_path, smooth("i8").view(dtype) if "M" in dtype else smooth(dtype), *codecs, order=order
    )
    assert_reads_as_zarr(tmp_path, device)


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        ("i4", [codec("numcodecs.delta", dtype="int32", astype="int16")]),
        ("f8", [codec("numcodecs.fixedscaleoffset", offset=1, scale=10, astype="u2")]),
        ("f8", [codec("numcodecs.astype", encode_dtype="float32", decode_dtype="float64")]),
        ("f4", [codec("numcodecs.quantize", digits=1)]),
        ("f4", [codec("numcodecs.bitround", keepbits=4)]),
        ("b1", [codec("numcodecs.packbits")]),
        ("f4", [codec("scale_offset", offset=3, scale=0.1), codec("transpose", order=[1, 0])]),
    ],
)
@pytest.mark.parametrize("endian", ["little", "big"])
def test_v3_filters(tmp_path, device, dtype, filters, endian):
    serializer = codec("bytes", endian=endian)
    write(tmp_path, smooth(dtype), chunks=(11, 31), filters=filters, serializer=serializer)
    assert_reads_as_zarr(tmp_path, device)


@pytest.mark.parametrize("dtype", ["<U3", ">U3"])
def test_categorize(tmp_path, dtype):
    values = np.array([["é", "other", "abc", ""]], dtype)
    write_v2(tmp_path, values, nc.Categorize(["abc", "é"], dtype, ">u2"), nc.Zlib())
    assert zj.open(tmp_path, device="cpu")[0].tolist() == ["é", "", "abc", ""]


@pytest.mark.parametrize("compressor", COMPRESSORS, ids=label)
def test_strings_that_compress_very_well(tmp_path, compressor):
    values = np.array([["a" * 300_000, "", "é"]], "T")
    write_v2(tmp_path, values, nc.VLenUTF8(), compressor)
    assert zj.open(tmp_path, device="cpu")[...].tolist() == values.tolist()


@pytest.mark.parametrize("serializer", [codec("bytes"), shard((4, 8))], ids=["plain", "sharded"])
def test_floats_packed_as_integers_keep_nan(tmp_path, device, serializer):
    pytest.importorskip("cast_value_rs")
    scalar_map = {"encode": [["NaN", 255]], "decode": [[255, "NaN"]]}
    filters = [
        codec("scale_offset", offset=5, scale=2.5),
        codec("cast_value", data_type="uint8", scalar_map=scalar_map),
    ]
    values = smooth("f4")
    values[:5, :9] = np.nan
    zarr.create_array(
        tmp_path,
        data=values,
        chunks=CHUNKS,
        fill_value=np.nan,
        filters=filters,
        serializer=serializer,
    )
    assert_reads_as_zarr(tmp_path, device)


@pytest.mark.parametrize(
    "options",
    [
        {"serializer": shard((4, 8), endian="big", index=(), index_location="start")},
        {
            "serializer": shard((4, 8), index=("crc32c", "crc32c")),
            "compressors": codec("gzip", level=1),
        },
        {
            "serializer": shard((4, 8), TRANSPOSE, shard((4, 2), endian="big")),
            "compressors": {"name": "crc32c"},
        },
        {
            "filters": [TRANSPOSE, codec("scale_offset", offset=2), TRANSPOSE, TRANSPOSE],
            "serializer": shard((4, 4)),
        },
    ],
    ids=["big-endian", "compressed-whole", "nested-whole", "filtered-whole"],
)
def test_shards_with_absent_chunks(tmp_path, device, options):
    values = smooth("i2")
    values[:5, :17] = 9
    zarr.create_array(
        tmp_path, data=values, chunks=CHUNKS, fill_value=9, **{"compressors": None} | options
    )
    assert_same(zj.open(tmp_path, device=device)[...], values)


def test_a_transposed_shard_index_from_tensorstore(tmp_path, device):
    sharding = shard([8, 4], endian="big")
    sharding["configuration"]["index_codecs"].insert(0, codec("transpose", order=[2, 0, 1]))
    metadata = {"codecs": [TRANSPOSE, sharding], "chunk_grid": codec("regular", chunk_shape=CHUNKS)}
    spec = {"driver": "zarr3", "kvstore": f"file://{tmp_path}", "metadata": metadata}
    values = smooth("i2")
    ts.open(spec, create=True, dtype=ts.int16, shape=SHAPE).result()[...] = values
    assert_same(zj.open(tmp_path, device=device)[...], values)


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x02\0\0\0ab"


@pytest.mark.parametrize(
    ("compressor", "encode"),
    [
        (nc.GZip(), gzip.compress),
        (nc.BZ2(), bz2.compress),
        (nc.LZMA(), lzma.compress),
        (nc.Zstd(), lambda data: SKIPPABLE_FRAME + nc.Zstd().encode(data)),
    ],
    ids=["gzip", "bz2", "lzma", "zstd"],
)
def test_several_streams_in_one_chunk(tmp_path, device, compressor, encode):
    values = smooth("f4")
    write_v2(tmp_path, values, compressor, chunks=SHAPE)
    data = values.tobytes()
    (tmp_path / "0.0").write_bytes(encode(data[:1001]) + encode(data[1001:]))
    assert_same(zj.open(tmp_path, device=device)[...], values)


@pytest.mark.parametrize(
    "v2_codec",
    [*COMPRESSORS, *CHECKSUMS, nc.Base64(), nc.Delta("u2"), nc.PackBits(), nc.Shuffle(2)],
    ids=label,
)
def test_a_chunk_of_the_wrong_size_is_corrupt(tmp_path, v2_codec):
    values = smooth("b1").view("u1")
    write_v2(tmp_path, values, v2_codec, chunks=SHAPE)
    stored = (tmp_path / "0.0").read_bytes()
    others = [bytes(v2_codec.encode(np.zeros(size, "u1"))) for size in (1048, 1052, 2**21)]
    for damaged in [b"", stored[:3], stored[: len(stored) // 2], stored[:-1], *others]:
        (tmp_path / "0.0").write_bytes(damaged)
        assert_corrupt(tmp_path, "cpu", r"0\.0")


@pytest.mark.parametrize(
    "v2_codec",
    [*CHECKSUMS, nc.Zstd(checksum=True), nc.GZip(), nc.Zlib(), nc.BZ2(), nc.LZMA()],
    ids=label,
)
def test_a_flipped_bit_fails_the_checksum(tmp_path, v2_codec):
    write_v2(tmp_path, smooth("f4"), v2_codec)
    stored = bytearray((tmp_path / "0.1").read_bytes())
    stored[len(stored) // 2] ^= 4
    (tmp_path / "0.1").write_bytes(stored)
    assert_corrupt(tmp_path, "cpu", r"0\.1")
