"""Metadata: data types, fill values, grids, keys, attributes and consolidated hierarchies."""

import json
import math

import ml_dtypes
import numpy as np
import pytest
import tensorstore as ts
import zarr

import zarrjet as zj
from backends import assert_same

# zarr-python warns of what v3 has not standardised, and NumPy of NaNs among random bits.
pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning"),
    pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning"),
]

NUMBERS = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
RECORD = [("id", ">i2"), ("name", "<U2"), ("at", [("x", ">f4"), ("tag", "S3"), ("z", ">c8")])]
BIG = {"name": "bytes", "configuration": {"endian": "big"}}


def random_values(dtype, shape=(5, 7)):
    dtype, rng = np.dtype(dtype), np.random.default_rng(0)
    if dtype.names:
        values = np.zeros(shape, dtype)
        for name in dtype.names:
            values[name] = random_values(dtype[name].base, shape + dtype[name].shape)
        return values
    if dtype.kind in "UT":
        return rng.choice(["", "a", "é\U0001f600", "xy"], shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    return np.frombuffer(rng.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def write_document(path, zarr_format, dtype, fill_value, /, **changes):
    """Writes the metadata of an array of three elements, in chunks of two."""
    document = {"zarr_format": zarr_format, "shape": [3], "fill_value": fill_value}
    if zarr_format == 2:
        document |= {"dtype": dtype, "chunks": [2], "order": "C", "compressor": None}
    else:
        document |= {
            "node_type": "array",
            "data_type": dtype,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}},
            "chunk_key_encoding": {"name": "default"},
            "codecs": ["bytes"],
        }
    file = path / (".zarray" if zarr_format == 2 else "zarr.json")
    file.write_text(json.dumps(document | changes))
    return file


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", [*NUMBERS, "M8[10ms]", "m8[D]", "U2", "S3", "V5"])
def test_data_types(tmp_path, device, code, byte_order, zarr_format):
    values = random_values(byte_order + code)
    options = {"serializer": BIG} if (zarr_format, byte_order) == (3, ">") else {}
    zarr.create_array(tmp_path, data=values, chunks=(2, 4), zarr_format=zarr_format, **options)
    assert_same(zj.open(tmp_path, device=device)[...], values)


@pytest.mark.parametrize(
    "options", [{"zarr_format": 2}, {}, {"serializer": BIG}, {"shards": (4, 4), "serializer": BIG}]
)
def test_structured_values_have_native_fields(tmp_path, options):
    values = random_values(RECORD)
    fill = values[4, 6]
    source = zarr.create_array(
        tmp_path, shape=(5, 7), dtype=values.dtype, chunks=(2, 4), fill_value=fill, **options
    )
    source[:2] = values[:2]
    expected = values.copy()
    expected[2:] = fill
    assert_same(zj.open(tmp_path, device="cpu")[...], expected)


def test_structured_subarrays(tmp_path):
    dtype = np.dtype([("m", ">f4", (2, 3)), ("p", [("a", "u1"), ("b", ">i2")], (2,))])
    values = random_values(dtype, (2,))
    write_document(tmp_path, 2, dtype.descr, None)
    (tmp_path / "0").write_bytes(values.tobytes())
    assert_same(zj.open(tmp_path, device="cpu")[:2], values)


@pytest.mark.parametrize(
    "options", [{"zarr_format": 2}, {"zarr_format": 2, "order": "F"}, {}, {"shards": (4, 4)}]
)
@pytest.mark.parametrize(
    ("dtype", "fill"), [(str, "n/ä"), (zarr.dtype.VariableLengthBytes(), b"\xff\0")]
)
def test_variable_length_values(tmp_path, dtype, fill, options):
    source = zarr.create_array(
        tmp_path, shape=(5, 7), dtype=dtype, chunks=(2, 4), fill_value=fill, **options
    )
    source[:2] = np.array([fill * n for n in range(14)], dtype=source.dtype).reshape(2, 7)
    assert zj.open(tmp_path, device="cpu")[...].tolist() == source[...].tolist()


@pytest.mark.parametrize("driver", ["zarr", "zarr3"])
def test_bfloat16_from_tensorstore(tmp_path, driver):
    spec = {"driver": driver, "kvstore": f"file://{tmp_path}"}
    layout = ts.ChunkLayout(chunk_shape=[2, 4])
    source = ts.open(
        spec, create=True, dtype=ts.bfloat16, shape=[5, 7], chunk_layout=layout, fill_value=0.1
    ).result()
    source[:2] = random_values(ml_dtypes.bfloat16, (2, 7))
    assert_same(zj.open(tmp_path, device="cpu")[...], source.read().result())


def bits(value, dtype):
    return np.array(value, f"u{np.dtype(dtype).itemsize}").view(dtype)


SECONDS = {"name": "numpy.timedelta64", "configuration": {"unit": "s", "scale_factor": 1}}
PAIR = [("a", "<i2"), ("b", "u1")]
LEGACY_PAIR = {"name": "structured", "configuration": {"fields": [["a", "int16"], ["b", "uint8"]]}}


@pytest.mark.parametrize(
    ("zarr_format", "dtype", "fill", "expected"),
    [
        (3, "bool", True, np.True_),
        (3, {"name": "bool"}, 1, np.True_),
        (2, "|b1", "false", np.False_),
        (3, "int64", -(2**63) + 1, np.int64(-(2**63) + 1)),
        (3, "uint64", 2**64 - 2, np.uint64(2**64 - 2)),
        (2, ">u8", str(2**64 - 2), np.uint64(2**64 - 2)),
        (2, ">i2", -9999.0, np.int16(-9999)),
        (2, "<i4", None, np.int32(0)),
        (3, "float16", 0.1, np.float16(0.1)),
        (3, "float16", 1 + 2**-11 + 2**-40, np.float16(1 + 2**-10)),
        (3, "float16", 3e-8, bits(1, "f2")),
        (3, "float16", "NaN", bits(0x7E00, "f2")),
        (3, "float32", "NaN", bits(0x7FC00000, "f4")),
        (3, "float32", "0x7F800001", bits(0x7F800001, "f4")),
        (3, "float32", "-Infinity", np.float32(-np.inf)),
        (3, "float32", -0.0, np.float32(-0.0)),
        (2, ">f4", math.nan, np.float32(np.nan)),
        (2, "<f4", "1e+20", np.float32(1e20)),
        (2, "<f4", -3.4028235e38, np.finfo("f4").min),
        (2, "<f8", math.inf, np.float64(np.inf)),
        (2, "<f8", 10**30, np.float64(1e30)),
        (3, "complex64", ["NaN", "0xc0000000"], np.complex64(complex(np.nan, -2))),
        (3, "complex_float64", [1, 2.5], np.complex128(1 + 2.5j)),
        (2, ">c8", 3, np.complex64(3)),
        (3, SECONDS, "NaT", np.timedelta64("NaT", "s")),
        (2, ">M8[D]", 5, np.datetime64(5, "D")),
        (2, "<M8[D]", None, np.datetime64("NaT", "D")),
        (2, ">U3", "é\U0001f600", np.array("é\U0001f600", "U3")),
        (2, "|S3", "YWI=", np.array(b"ab", "S3")),
        (2, "|S3", "n/a", np.array(b"n/a", "S3")),
        (3, "r16", [1, 255], np.void(b"\x01\xff")),
        (3, "r16", "Af8=", np.void(b"\x01\xff")),
        (2, [["a", ">i2"], ["b", "|u1"]], "AAEC", np.array((1, 2), PAIR)),
        (3, LEGACY_PAIR, "AQAC", np.array((1, 2), PAIR)),
        (3, LEGACY_PAIR, {"b": 2, "a": 1}, np.array((1, 2), PAIR)),
    ],
)
def test_fill_values(tmp_path, device, zarr_format, dtype, fill, expected):
    write_document(tmp_path, zarr_format, dtype, fill)
    assert_same(zj.open(tmp_path, device=device)[...], np.broadcast_to(expected, 3))


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("uint8", 256), ("int16", 0.5), ("int16", "NaN"), ("float32", "0x7fc0"), ("r16", [1, 2, 3])],
)
def test_a_fill_value_outside_the_data_type_is_refused(tmp_path, dtype, fill):
    write_document(tmp_path, 3, dtype, fill)
    with pytest.raises(zj.MetadataError, match=r"zarr\.json.*fill_value.*is not a value"):
        zj.open(tmp_path, device="cpu")


@pytest.mark.parametrize("shape", [(), (5,), (5, 3, 4), (0, 4)])
@pytest.mark.parametrize("separator", "./")
@pytest.mark.parametrize(("zarr_format", "name"), [(2, "v2"), (3, "v2"), (3, "default")])
def test_chunk_keys(tmp_path, device, zarr_format, name, separator, shape):
    values = random_values("i2", shape)
    zarr.create_array(
        tmp_path,
        data=values,
        chunks=(2,) * len(shape),
        zarr_format=zarr_format,
        chunk_key_encoding={"name": name, "separator": separator},
    )
    assert_same(zj.open(tmp_path, device=device, missing="raise")[...], values)


def test_fortran_order(tmp_path, device):
    values = random_values(">f4", (5, 6, 7))
    zarr.create_array(tmp_path, data=values, chunks=(2, 3, 4), zarr_format=2, order="F")
    assert_same(zj.open(tmp_path, device=device)[1:, ::2], values[1:, ::2])


@pytest.mark.parametrize("sharded", [False, True])
def test_rectilinear_grid(tmp_path, device, sharded):
    values = random_values("i4", (20, 10))
    edges = [[2, 2, 2, 6, 4, 4], [4, 6]]
    options = {"shards": edges, "chunks": (2, 2)} if sharded else {"chunks": edges}
    with zarr.config.set({"array.rectilinear_chunks": True}):
        zarr.create_array(tmp_path, shape=values.shape, dtype="i4", **options)[...] = values
    array = zj.open(tmp_path, device=device)
    assert_same(array[...], values)
    assert_same(array[5:17:3, 3:], values[5:17:3, 3:])


def test_a_run_of_a_trillion_chunks(tmp_path):
    edges = {"kind": "inline", "chunk_shapes": [[[1, 10**12], 2]]}
    grid = {"name": "rectilinear", "configuration": edges}
    write_document(tmp_path, 3, "uint8", 9, shape=[10**12 + 2], chunk_grid=grid)
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / str(10**12)).write_bytes(b"\1\2")
    assert zj.open(tmp_path, device="cpu")[-3:].tolist() == [9, 1, 2]


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_attributes_and_dimension_names(tmp_path, zarr_format):
    attributes = {"z": math.nan, "a": [-math.inf, 10**30, 1.0, None], "é\0": {"b": "NaN\n"}}
    options = {"dimension_names": ["y", "x"]}
    if zarr_format == 2:
        attributes["_ARRAY_DIMENSIONS"] = options.pop("dimension_names")
    zarr.create_array(
        tmp_path,
        shape=(1, 2),
        dtype="u1",
        zarr_format=zarr_format,
        attributes=attributes,
        **options,
    )
    array = zj.open(tmp_path, device="cpu")
    assert repr(dict(array.attrs)) == repr(attributes)
    assert array.dimension_names == ("y", "x")


@pytest.mark.parametrize(
    ("zarr_format", "changes"),
    [
        (2, {"filters": [], "dimension_separator": None, "written_by": "hand"}),
        (2, {"shape": [3.0], "filters": None}),
        (3, {"attributes": None, "dimension_names": None, "storage_transformers": None}),
        (3, {"note": {"must_understand": False}, "chunk_key_encoding": "default"}),
        (3, {"codecs": [{"name": "endian"}, {"name": "note", "must_understand": False}]}),
    ],
)
def test_untidy_metadata_reads_as_clean(tmp_path, zarr_format, changes):
    file = write_document(
        tmp_path, zarr_format, "|u1" if zarr_format == 2 else "uint8", 7, **changes
    )
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b", ", b",\r\n") + b"\r\n")
    assert zj.open(tmp_path, device="cpu")[...].tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    ("zarr_format", "changes", "name"),
    [
        (3, {"data_type": "float6_e2m3fn"}, "float6_e2m3fn"),
        (3, {"chunk_grid": "hexagonal"}, "hexagonal"),
        (3, {"chunk_key_encoding": "hashed"}, "hashed"),
        (3, {"storage_transformers": [{"name": "manifest"}]}, "manifest"),
        (3, {"novelty": {"name": "x"}}, "novelty"),
        (3, {"codecs": [{"name": "zfp"}]}, "zfp"),
        (2, {"dtype": "<f16"}, "<f16"),
        (2, {"compressor": {"id": "imagecodecs_jpeg"}}, "imagecodecs_jpeg"),
        (2, {"dtype": "|O", "filters": [{"id": "pickle"}]}, "pickle"),
    ],
)
def test_what_is_unsupported_is_named(tmp_path, zarr_format, changes, name):
    write_document(tmp_path, zarr_format, "uint8", 0, **changes)
    with pytest.raises(zj.UnsupportedError, match=f'"{name}"'):
        zj.open(tmp_path, device="cpu")[...]


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_consolidated_metadata(tmp_path, zarr_format):
    root = zarr.create_group(tmp_path, zarr_format=zarr_format)
    inner = root.create_group("inner", attributes={"k": 1})
    source = inner.create_array("x", data=np.arange(4), chunks=(2,))
    zarr.consolidate_metadata(tmp_path)
    source.append(np.arange(2))
    root.create_group("later")

    group = zj.open(tmp_path, device="cpu")
    assert list(group) == ["inner"]
    assert dict(group["inner"].attrs) == {"k": 1}
    assert_same(group["inner"]["x"][...], source[...])
    assert zj.open(tmp_path, device="cpu", consolidated=False)["inner/x"].shape == (6,)
    assert zj.open(tmp_path / "inner/x", device="cpu").shape == (6,)
