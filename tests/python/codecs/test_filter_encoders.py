"""The host's filters and strings against zarr-python's, and the values that they refuse."""

import itertools

import numcodecs as nc
import numpy as np
import pytest
import zarr

import zarrjet as zj
from codec_cases import (
    FLOATS,
    INTEGERS,
    ROUNDINGS,
    SHAPE,
    TRANSPOSE,
    as_v3,
    codec,
    edge_values,
    shard,
    smooth,
)
from host_writes import assert_same_bytes, stored, v2, write, write_alone

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        (">f8", [nc.Shuffle(8), nc.Fletcher32()]),
        ("<i2", [nc.Shuffle(2), nc.Shuffle(3), nc.Shuffle(4)]),
        (">i4", [nc.Delta(">i4", "<i2"), nc.Delta("<i2", ">i2")]),
        (">f8", [nc.FixedScaleOffset(5, 10, ">f8", ">u2"), nc.Delta(">u2")]),
        ("<i4", [nc.FixedScaleOffset(5, 10, "<i4", "<u2")]),
        ("<i8", [nc.FixedScaleOffset(5, 0.7, "<i8", "u1")]),
        (">c8", [nc.Delta(">c8")]),
        ("<c16", [nc.AsType(">c8", "<c16")]),
        ("<i2", [nc.Delta("<i2"), nc.AsType("<u4", "<i2")]),
        (">f4", [nc.Quantize(1, ">f4")]),
        ("<f8", [nc.Quantize(-1, "<f8", "<f2")]),
        ("<f2", [nc.Quantize(2, "<f2")]),
        ("|b1", [nc.PackBits()]),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_v2_filters(tmp_path, dtype, filters, order):
    assert_same_bytes(tmp_path, smooth(dtype), **v2(*filters, None, order=order))


@pytest.mark.parametrize(
    "make",
    [
        lambda decoded, encoded: nc.AsType(encoded, decoded),
        nc.Delta,
        lambda decoded, encoded: nc.FixedScaleOffset(7.1, 1.3, decoded, encoded),
    ],
    ids=["astype", "delta", "fixedscaleoffset"],
)
@pytest.mark.parametrize("decoded", ["int8", "uint16", "int64", *FLOATS])
def test_filters_round_as_numpy_does(tmp_path, make, decoded):
    values = np.sort(np.random.default_rng(0).uniform(8, 90, 1200)).astype(decoded)
    for encoded in ["uint8", "int32", "uint64", *FLOATS]:
        v2_codec = make(decoded, encoded)
        if make is nc.Delta and decoded in FLOATS and encoded not in FLOATS:
            with pytest.raises(ValueError, match="delta cannot store"):  # truncations add up
                write_alone(tmp_path / encoded, values, **v2(v2_codec, None))
            continue
        chunk = write_alone(tmp_path / encoded, values, **v2(v2_codec, None))
        assert chunk == v2_codec.encode(values).tobytes(), encoded


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        ("i4", [codec("numcodecs.delta", dtype="int32", astype="int16")]),
        ("f8", [codec("numcodecs.fixedscaleoffset", offset=1, scale=10, astype="u2")]),
        ("f8", [codec("numcodecs.astype", encode_dtype="float32", decode_dtype="float64")]),
        ("f4", [codec("numcodecs.quantize", digits=1), TRANSPOSE]),
        ("b1", [TRANSPOSE, codec("numcodecs.packbits")]),
        ("f4", [codec("scale_offset", offset=3, scale=0.1), TRANSPOSE]),
        ("f2", [codec("scale_offset", offset=0.3, scale=0.7)]),
        ("i2", [codec("scale_offset", offset=5, scale=-3)]),
        ("c8", [TRANSPOSE]),
    ],
)
@pytest.mark.parametrize("endian", ["little", "big"])
def test_v3_filters(tmp_path, dtype, filters, endian):
    serializer = codec("bytes", endian=endian)
    options = {"chunks": (11, 31), "filters": filters, "serializer": serializer}
    assert_same_bytes(tmp_path, smooth(dtype), **options)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bitround(tmp_path, dtype):
    values = np.concatenate([edge_values(dtype), np.array([np.inf, -np.inf, np.nan], dtype)])
    values = values[~(np.isfinite(values) & (abs(values) > np.finfo(dtype).max / 2))]
    for bits in (1, 5, np.finfo(dtype).nmant - 1, np.finfo(dtype).nmant):
        assert_same_bytes(tmp_path / f"2-{bits}", values, **v2(nc.BitRound(bits), None))
    assert_same_bytes(tmp_path / "3", values, filters=[as_v3(nc.BitRound(4))])


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_bitround_takes_what_the_filter_before_it_gives(tmp_path, dtype):
    values = smooth("f8")
    options = v2(nc.AsType(dtype, "f8"), nc.BitRound(7), None, order="F", chunks=SHAPE)
    rounded = nc.BitRound(7).encode(values.astype("f4")).view("f4")
    assert write_alone(tmp_path, values, **options) == rounded.astype(dtype).tobytes("F")


@pytest.mark.parametrize("dtype", FLOATS)
def test_bitround_keeps_the_largest_numbers_finite(tmp_path, dtype):
    limits = np.finfo(dtype)
    write_alone(tmp_path, np.array([limits.max, limits.min]), **v2(nc.BitRound(1), None))
    largest = 1.5 * 2.0 ** (limits.maxexp - 1)
    assert zarr.open_array(tmp_path)[...].tolist() == [largest, -largest]


def test_quantize_keeps_a_number_that_its_scale_would_make_infinite(tmp_path):
    write_alone(tmp_path, np.array([1000, 0.123], "f2"), **v2(nc.Quantize(2, "f2"), None))
    assert zarr.open_array(tmp_path)[...].tolist() == [1000, 0.125]


def test_bitround_keeps_every_nan(tmp_path):
    values = np.array([0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0x7FC00000], "u4").view("f4")
    write_alone(tmp_path, values, **v2(nc.BitRound(0), None))
    assert np.isnan(zarr.open_array(tmp_path)[...]).all()


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_cast_value(tmp_path, rounding):
    pytest.importorskip("cast_value_rs")
    for decoded, encoded in itertools.product(["float64", "int64"], ["uint8", "int32", "float32"]):
        rule = "wrap" if decoded in INTEGERS and encoded in INTEGERS else "clamp"
        cast = codec("cast_value", data_type=encoded, rounding=rounding, out_of_range=rule)
        assert_same_bytes(tmp_path / f"{decoded}-{encoded}", edge_values(decoded), filters=[cast])


@pytest.mark.parametrize("fill_value", [0, np.nan])
@pytest.mark.parametrize("encoded", ["u1", "i2", "i4"])
def test_a_fill_value_out_of_range_still_pads_chunks(tmp_path, fill_value, encoded):
    filters = nc.Quantize(2, "f4"), nc.FixedScaleOffset(4000, 2.3, "f4", encoded)
    values = smooth("f4") + 4000
    assert_same_bytes(tmp_path, values, **v2(*filters, None, fill_value=fill_value))
    # The padding decodes to some other value, which a partial write encodes again.
    zj.open(tmp_path / "ours", mode="r+", device="cpu")[-1, -1] = 4010
    assert zarr.open_array(tmp_path / "ours")[-1, -1] == 4010


@pytest.mark.parametrize(
    ("dtype", "fill_value"),
    [("f4", 9.96921e36), ("f8", -1e10 - 1), ("f8", np.inf), ("u4", 2**32 - 1), ("i8", 5 - 2**40)],
)
def test_a_fill_value_far_out_of_range_pads_as_in_numpy(tmp_path, dtype, fill_value):
    for encoded in "u1", "i2", "i4", "i8", "u8":
        for each in nc.AsType(encoded, dtype), nc.FixedScaleOffset(0, 1, dtype, encoded):
            options = v2(each, None, fill_value=fill_value, chunks=(4,))
            path = tmp_path / f"{each.codec_id}-{encoded}"
            assert_same_bytes(path, np.arange(3, dtype=dtype), **options)


@pytest.mark.parametrize(
    ("dtype", "fill_value", "others", "v2_codec"),
    [
        ("f4", np.nan, [1, 2], nc.FixedScaleOffset(0, 10, "f4", "i2")),
        ("f4", 0, [4001, 4002], nc.FixedScaleOffset(4000, 10, "f4", "u1")),
        ("f8", 1e300, [1, 2], nc.AsType("f4", "f8")),
        ("i4", 0, [100, 200], nc.Delta("i4", "i1")),
        ("U1", "?", ["a", "b"], nc.Categorize(["a", "b"], "U1")),
    ],
)
def test_such_a_fill_value_cannot_be_assigned(tmp_path, dtype, fill_value, others, v2_codec):
    zarr.create_array(tmp_path, shape=4, dtype=dtype, fill_value=fill_value, **v2(v2_codec, None))
    array = zj.open(tmp_path, mode="r+", device="cpu")
    with pytest.raises(ValueError, match=f"{v2_codec.codec_id} cannot store"):
        array[:3] = [*others, fill_value]
    assert not stored(tmp_path)
    array[:2] = others
    assert zarr.open_array(tmp_path)[:2].tolist() == others
    array[:] = fill_value  # which stores nothing
    assert not stored(tmp_path)


WORDS = np.array(["é", "other", "", "abc", "a" * 300], "T")
LABELS = ["abc", "é", "other", "aaaaa"]


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (WORDS, {}),
        (WORDS, v2(nc.VLenUTF8(), None)),
        (WORDS.astype("U5"), v2(nc.Categorize([*LABELS, "too long"], "U5", ">u2"), None)),
        (WORDS.astype(">U5"), v2(nc.Categorize(LABELS, ">U5"), None)),
        (np.resize(WORDS, SHAPE), {"filters": [TRANSPOSE]}),
    ],
)
def test_strings(tmp_path, values, options):
    assert_same_bytes(tmp_path, values, **options)


def test_variable_length_bytes(tmp_path):
    values = np.array([b"\xff\0", b"", b"abc"], object)
    zarr.create_array(tmp_path, shape=(3,), dtype="variable_length_bytes", compressors=None)
    write(tmp_path, values)
    assert stored(tmp_path) == {"c/0": bytes(nc.VLenBytes().encode(values))}


@pytest.mark.parametrize(
    ("dtype", "value", "options", "message"),
    [
        ("i4", 300, v2(nc.AsType("u1", "i4"), None), "astype.*300.*uint8"),
        ("u8", 2**63, v2(nc.AsType("i4", "u8"), None), "astype.*range of int32"),
        ("f4", 26, v2(nc.FixedScaleOffset(0, 10, "f4", "u1"), None), "26.*260.*uint8"),
        ("f8", np.nan, v2(nc.FixedScaleOffset(0, 10, "f8", "i2"), None), "nan.*int16"),
        ("i4", 200, v2(nc.Delta("i4", "i1"), None), "delta.*200.*int8"),
        ("f8", 1e39, v2(nc.AsType("f4", "f8"), None), "astype.*1e.39.*float32"),
        ("i4", 70000, v2(nc.AsType("f2", "i4"), None), "astype.*70000.*float16"),
        ("i2", 32767, v2(nc.AsType("f2", "i2"), None), "astype.*32768.*int16"),
        ("c16", 1e39j, v2(nc.AsType("c8", "c16"), None), "astype.*float32"),
        ("f8", 1e5, v2(nc.Quantize(1, "f8", "f2"), None), "quantize.*float16"),
        ("f4", 1e4, v2(nc.FixedScaleOffset(0, 10, "f4", "f2"), None), "10000: .*float16"),
        ("u1", 255, v2(nc.FixedScaleOffset(0, 0.1, "u1", "u1"), None), "255.*260.*uint8"),
        ("f4", 300, v2(nc.Delta("f4", "i1"), None), "delta.*300.*int8"),
        ("f8", 1e39, v2(nc.Delta("f8", "f4"), None), "delta.*float32"),
        ("U1", "3", v2(nc.Categorize(["1", "2"], "U1"), None), "categorize.*labels"),
        ("f2", 4e4, {"filters": [codec("scale_offset", scale=2)]}, "scale_offset.*float16"),
        ("i1", 100, {"filters": [codec("scale_offset", scale=2)]}, "scale_offset.*100"),
        ("f4", 256, {"filters": [codec("cast_value", data_type="uint8")]}, "256.*uint8"),
    ],
)
def test_a_value_that_cannot_be_stored_leaves_the_chunk(tmp_path, dtype, value, options, message):
    before = write_alone(tmp_path, np.array([1, 2], dtype), **options)
    with pytest.raises(ValueError, match=message):
        write(tmp_path, np.array([1, value], dtype))
    assert list(stored(tmp_path).values()) == [before]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.array([1, np.nan, 2]), v2(nc.Delta("f8"), None), "delta cannot store 2"),
        (np.array([1, np.inf, np.inf]), v2(nc.Delta("f8"), None), "delta cannot store inf"),
        (np.array([1, 2], "u1"), v2(nc.PackBits(), None), "only 0 and 1"),
        (np.array([1, 2], "u1"), v2(nc.AsType("b1", "u1"), None), "astype.*2.*bool"),
        (
            np.array([1, 6e4], "f2"),
            {
                "serializer": shard(
                    (1,), codec("scale_offset", scale=2), codec("bytes", endian="little")
                ),
                "compressors": {"name": "crc32c"},
            },
            "scale_offset",
        ),
    ],
)
def test_values_that_a_filter_would_lose(tmp_path, values, options, message):
    with pytest.raises(ValueError, match=message):
        write_alone(tmp_path, values, **options)
    assert not stored(tmp_path)
