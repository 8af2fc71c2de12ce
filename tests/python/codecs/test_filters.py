"""Number filters on each backend, bit for bit against numcodecs and zarr-python."""

import itertools
import json

import numcodecs as nc
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting
from codec_cases import (
    CHUNKS,
    FLOATS,
    INTEGERS,
    ROUNDINGS,
    TRANSPOSE,
    codec,
    edge_values,
    shard,
    smooth,
    write,
    write_v2,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

BIT_SHUFFLED = nc.Blosc("zstd", shuffle=nc.Blosc.BITSHUFFLE, blocksize=256)
PACKED = codec("numcodecs.fixedscaleoffset", offset=1, scale=10, dtype="f4", astype="i2")
DELTA = codec("numcodecs.delta", dtype="i2")


def write_stored(path, stored, dtype, *filters):
    """Stores values as they are, because encoding gives only some of those that decode."""
    write(path, stored, chunks=stored.shape)
    document = json.loads((path / "zarr.json").read_text())
    document["data_type"] = dtype
    document["codecs"][:0] = filters
    (path / "zarr.json").write_text(json.dumps(document))


def assert_reads(backend, path, expected=None, parts=()):
    """On a GPU's backend, the host must decode none of it."""
    expected = zarr.open_array(path)[...] if expected is None else expected
    context = backend.forced()
    array = context.open(path)
    assert array.gpu_decodable
    with counting(context) as growth:
        for part in (..., *parts):
            assert_same(array[part], expected[part], f"{path.name} {part}")
    assert backend.name == "host" or growth["bytes_decoded_cpu"] == 0


def assert_reads_every_way(backend, path):
    expected = zarr.open_array(path)[...]
    assert_reads(backend, path, expected, [np.s_[3:17:2, 5:-3], np.s_[[20, 1, 7], ::-3]])
    for decoder in backend.decoders:
        array = backend.context(decoder).open(path)
        assert_same(array[...], expected, decoder)
        if expected.dtype.kind != "c":
            assert_same(
                array.lazy[2:, 1:].astype("f2").read(), expected[2:, 1:].astype("f2"), decoder
            )


@pytest.mark.parametrize(
    "make",
    [
        lambda decoded, encoded: nc.AsType(encoded, decoded),
        nc.Delta,
        lambda decoded, encoded: nc.FixedScaleOffset(7.1, 1.3, decoded, encoded),
    ],
    ids=["astype", "delta", "fixedscaleoffset"],
)
@pytest.mark.parametrize("decoded", INTEGERS + FLOATS)
def test_filters_round_as_numpy_does(backend, tmp_path, make, decoded):
    # Rising values keep every float inside the range of every integer.
    values = np.sort(np.random.default_rng(0).uniform(8, 90, (1, 2500))).astype(decoded)
    for encoded in INTEGERS + FLOATS:
        write_v2(tmp_path / encoded, values, make(decoded, encoded), None, chunks=values.shape)
        assert_reads(backend, tmp_path / encoded)


@pytest.mark.parametrize("encoded", FLOATS)
def test_nans_infinities_and_subnormals_keep_their_bits(backend, tmp_path, encoded):
    info, word = np.finfo(encoded), f"u{np.dtype(encoded).itemsize}"
    stored = np.array([-0.0, info.smallest_subnormal, info.max, np.inf, -np.inf, -np.nan], encoded)
    marked = np.array([np.nan], encoded).view(word) | 5 << (info.nmant - 5)
    stored = np.concatenate([stored, marked.view(encoded), edge_values(encoded)])
    for decoded in FLOATS:
        for each in (
            nc.AsType(encoded, decoded),
            nc.Quantize(2, decoded, encoded),
            nc.FixedScaleOffset(0.1, 0.3, decoded, encoded),
        ):
            settings = each.get_config()
            path = tmp_path / f"{decoded}-{each.codec_id}"
            write_stored(
                path, stored, decoded, codec("numcodecs." + settings.pop("id"), **settings)
            )
            assert_reads(backend, path, each.decode(stored))


@pytest.mark.parametrize("decoded", [each for each in INTEGERS if np.dtype(each) != "u4"])
def test_floats_beyond_an_integer_type_become_what_numpy_makes_them(backend, tmp_path, decoded):
    sizes = np.array([np.nan, np.inf, 300.5, 2**31 - 0.5, 2**31, 2**32 + 5, 2.0**63, 1e19, 2.0**64])
    stored = np.concatenate([sizes, -sizes])
    cast = codec("numcodecs.astype", encode_dtype="f8", decode_dtype=decoded)
    write_stored(tmp_path, stored, decoded, cast)
    assert_reads(backend, tmp_path, nc.AsType("f8", decoded).decode(stored))


@pytest.mark.parametrize("encoded", ["?", "i1", "i2"])
def test_delta_of_bools_wraps_as_in_numpy(backend, tmp_path, encoded):
    write_v2(tmp_path, np.arange(600) % 2 == 1, nc.Delta("?", encoded), None, chunks=(600,))
    assert_reads(backend, tmp_path)


def test_delta_between_uint64_and_int64_is_exact(backend, tmp_path):
    """numcodecs sums these as float64."""
    values = 2**60 + np.arange(5, dtype="u8")
    write_v2(tmp_path, values, nc.Delta("u8", "i8"), None, chunks=values.shape)
    assert_reads(backend, tmp_path, values)


@pytest.mark.parametrize(
    ("dtype", "codecs"),
    [
        ("<f4", [nc.FixedScaleOffset(5, 10, "<f4", "<i2"), BIT_SHUFFLED]),
        ("<f4", [nc.FixedScaleOffset(5, 10, "<f4", "<i2"), nc.Shuffle(2), nc.Zlib()]),
        ("<f4", [nc.FixedScaleOffset(5, 10, "<f4", "<i2"), nc.Shuffle(3), nc.Blosc()]),
        (">f8", [nc.FixedScaleOffset(5, 10, ">f8", ">u2"), nc.Delta(">u2"), nc.Zstd()]),
        (">f8", [nc.Quantize(1, ">f8", "<f4"), nc.AsType(">f2", "<f4"), None]),
        (">f4", [nc.AsType("<f4", ">f4"), nc.LZ4()]),
        (">i4", [nc.Delta(">i4", "<i2"), nc.Delta("<i2", ">i2"), nc.Blosc()]),
        ("<i2", [nc.Delta("<i2"), BIT_SHUFFLED]),
        ("<i2", [nc.Delta("<i2"), nc.Shuffle(2), nc.Blosc(), nc.CRC32()]),
        ("<i4", [nc.Delta("<i4"), nc.AsType("<i1", "<i4"), nc.GZip()]),
        ("<f4", [nc.Shuffle(4), nc.Delta("u1"), nc.Zlib()]),
        ("<i4", [nc.AsType("<i2", "<i4"), nc.Shuffle(2), nc.Shuffle(3), nc.Zstd()]),
        ("<i4", [nc.Shuffle(4), nc.AsType("<u4", "<u2"), nc.Zstd()]),
        ("<f4", [nc.Delta("<f4"), nc.Shuffle(4), nc.Zstd()]),
        ("<c16", [nc.AsType(">c8", "<c16"), None]),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_v2_chains(backend, tmp_path, dtype, codecs, order):
    write_v2(tmp_path, smooth(dtype), *codecs, order=order)
    assert_reads_every_way(backend, tmp_path)


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        ("f4", [PACKED, TRANSPOSE]),
        ("f4", [TRANSPOSE, PACKED, DELTA]),
        ("i2", [DELTA, TRANSPOSE]),
        ("f4", [PACKED, TRANSPOSE, DELTA, TRANSPOSE, DELTA]),
        ("f4", [codec("scale_offset", offset=3, scale=0.1), TRANSPOSE]),
    ],
)
@pytest.mark.parametrize("endian", ["little", "big"])
@pytest.mark.parametrize("shards", [None, (24, 64)])
def test_v3_chains_with_an_absent_chunk(backend, tmp_path, dtype, filters, endian, shards):
    array = zarr.create_array(
        tmp_path,
        shape=(21, 90),
        dtype=dtype,
        chunks=CHUNKS,
        shards=shards,
        fill_value=7,
        filters=filters,
        serializer=codec("bytes", endian=endian),
    )
    array[:, :30] = smooth(dtype)[:, :30]
    assert_reads_every_way(backend, tmp_path)


def test_filters_inside_a_shard_that_is_decoded_whole(backend, tmp_path):
    inner = shard((4, 8), PACKED, TRANSPOSE, codec("bytes", endian="big"))
    array = write(tmp_path, smooth("f4"), codec("gzip", level=1), serializer=inner)
    assert_same(backend.forced().open(tmp_path)[...], array[...])


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f4"])
def test_delta_sums_across_a_long_chunk(backend, tmp_path, dtype):
    values = np.random.default_rng(0).uniform(0, 250, 70_001).astype(dtype)
    write_v2(tmp_path, values, nc.Delta(dtype), None, chunks=values.shape)
    assert_reads(backend, tmp_path, parts=[np.s_[-5:]])


@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        *((dtype, 0.3, "0x" + np.array(0.7, dtype).byteswap().tobytes().hex()) for dtype in FLOATS),
        *((dtype, 5, 2) for dtype in INTEGERS[1:]),
        ("int8", 60, -1),
        ("int64", -(2**60) - 1, -3),
    ],
)
def test_scale_offset(backend, tmp_path, dtype, offset, scale):
    filters = [codec("scale_offset", offset=offset, scale=scale)]
    write(tmp_path, smooth(dtype), filters=filters, fill_value=20)
    assert_reads(backend, tmp_path)


@pytest.mark.parametrize("decoded", INTEGERS + FLOATS)
def test_cast_value_between_all_types(backend, tmp_path, decoded):
    cast = pytest.importorskip("cast_value_rs").cast_array
    for encoded, rounding in itertools.product(INTEGERS + FLOATS, ROUNDINGS):
        wraps = encoded in INTEGERS and decoded in INTEGERS and rounding == "towards-zero"
        rule = "wrap" if wraps else "clamp"
        stored, path = edge_values(encoded), tmp_path / f"{encoded}-{rounding}"
        settings = {"data_type": encoded, "rounding": rounding, "out_of_range": rule}
        write_stored(path, stored, decoded, codec("cast_value", **settings))
        expected = cast(
            stored, target_dtype=np.dtype(decoded), rounding_mode=rounding, out_of_range_mode=rule
        )
        assert_reads(backend, path, expected)


def test_cast_value_looks_in_its_map_first(backend, tmp_path):
    scalar_map = {"decode": [["NaN", 9], [0.0, 8], [1e9, 7]]}
    stored = np.array([-np.nan, -0.0, 1e9, 2.5], "f4")
    cast = codec("cast_value", data_type="float32", scalar_map=scalar_map)
    write_stored(tmp_path, stored, "uint8", cast)
    assert_reads(backend, tmp_path, np.array([9, 8, 7, 2], "u1"))


@pytest.mark.parametrize(
    ("stored", "refusing", "message"),
    [
        (np.uint8(3), codec("scale_offset", offset=200, scale=2), "scale_offset: 3 "),
        (np.uint8(254), codec("scale_offset", offset=200, scale=2), "scale_offset: 254 "),
        (np.uint16(256), codec("cast_value", data_type="uint16"), "256 is out of .* uint8"),
        (np.float32("nan"), codec("cast_value", data_type="float32"), "nan is out of .* uint8"),
    ],
)
@pytest.mark.parametrize("before", [[], [codec("numcodecs.delta", dtype="u1")]])
def test_a_value_that_does_not_decode_is_refused(
    backend, tmp_path, stored, refusing, message, before
):
    values = np.zeros(3000, stored.dtype)
    values[2345] = stored
    write_stored(tmp_path, values, "uint8", *before, refusing)
    for decoder in backend.decoders:
        with pytest.raises(zj.CorruptChunkError, match=f"c/0.*{message}"):
            backend.context(decoder).open(tmp_path)[...]


@pytest.mark.parametrize("compressor", [nc.Blosc("lz4"), None], ids=["blosc", "plain"])
def test_a_small_read_fetches_little_of_a_large_chunk(backend, tmp_path, compressor):
    values = np.add.outer(np.arange(2048, dtype="f4"), np.arange(4096, dtype="f4")) / 64
    packed = nc.FixedScaleOffset(5, 10, "<f4", "<i2")
    expected = write_v2(tmp_path, values, packed, compressor, chunks=values.shape)[900:904, 8:12]
    context = backend.forced()
    array = context.open(tmp_path)
    with counting(context) as growth:
        assert_same(array[900:904, 8:12], expected)
    assert 0 < growth["bytes_read"] < 100_000
    assert backend.name == "host" or growth["bytes_decoded_cpu"] == 0


@pytest.mark.parametrize("filters", [[PACKED], [PACKED, DELTA]], ids=["packed", "delta"])
@pytest.mark.parametrize("decoder", ["native", "host"])
def test_chunks_in_the_device_cache(gpu_backend, tmp_path, filters, decoder):
    expected = write(tmp_path, smooth("f4"), "auto", filters=filters)[...]
    context = gpu_backend.new_context(decoder=decoder, gpu_cache="8MiB")
    array = context.open(tmp_path, immutable=True)
    assert_same(array[...], expected)
    with counting(context) as growth:
        assert_same(array[5:, 3:], expected[5:, 3:])
    assert growth["bytes_read"] == 0


@pytest.mark.parametrize("filters", [[PACKED, TRANSPOSE], [PACKED, DELTA, TRANSPOSE]])
def test_a_partial_write_goes_through_the_filters(context, backend, tmp_path, filters):
    values = smooth("f4")
    ours, theirs = (write(tmp_path / name, values, "auto", filters=filters) for name in "ab")
    theirs[3:15, 20:40] = patch = values[:12, :20] + np.float32(0.26)
    context.open(tmp_path / "a", mode="r+")[3:15, 20:40] = backend.to_device(patch)
    assert_same(ours[...], theirs[...])
