"""Creating, erasing and changing nodes, as zarr-python, tensorstore and xarray see the result."""

import json
import math
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, TransposeCodec

import zarrjet as zj
from written import document, files_in, read_with_tensorstore

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")
MIB = 2**20
VALUES = np.arange(48, dtype="f4").reshape(6, 8)
SMALL = {"shape": (6, 8), "dtype": "f4", "chunks": (3, 4)}


@pytest.fixture(scope="module")
def ctx():
    with zj.Context(device="cpu", threads=2) as context:
        yield context


def tree(path, consolidated):
    group = zarr.open_group(path, mode="r", use_consolidated=consolidated)
    nodes = [("", group), *group.members(max_depth=None)]
    return {name: (getattr(node, "shape", None), dict(node.attrs)) for name, node in nodes}


def create_from(path, spec):
    zj._storage.origin.Origin.of(path).target.create(json.dumps(spec), 0)


def start(script, *arguments):
    prelude = "import sys, zarrjet as zj; path = sys.argv[1]; ctx = zj.Context(device='cpu')\n"
    return subprocess.Popen([sys.executable, "-c", prelude + script, *map(str, arguments)])


PAYLOAD_NAN = np.uint32(0x7FC00123).view("f4")
FILLS = [
    ("?", True),
    ("i1", -128),
    (">i2", -2),
    ("u8", 2**64 - 1),
    ("f2", 0.1),
    ("f4", -0.0),
    (">f4", math.nan),
    ("f8", -math.inf),
    ("c8", complex(1.5, math.inf)),
    ("M8[10ms]", np.datetime64(7, "10ms")),
    ("m8[s]", np.timedelta64(-3, "s")),
    ("S4", b"ab"),
    ("U3", "é€😀"),
    ("V3", b"\x01\x02\x03"),
    ([("a", "<i2"), ("b", "<f4")], (1, 2.5)),
    (str, "née"),
]


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
def test_data_types_and_fill_values(tmp_path, ctx, zarr_format):
    for number, (dtype, fill) in enumerate(FILLS):
        for given in ({}, {"fill_value": fill}):
            options = {"shape": (2,), "dtype": dtype, "zarr_format": zarr_format}
            path = tmp_path / f"{number}-{len(given)}"
            ours = zj.create(path, context=ctx, **options, **given)[:]
            theirs = zarr.open_array(path)
            reference = zarr.open_array(zarr.create_array({}, **options).store)
            assert theirs.dtype == reference.dtype
            expected = reference[:]
            if given:
                expected[:] = fill
            if dtype is str:
                assert theirs[:].tolist() == ours.tolist() == expected.tolist()
                continue
            results = [ours, theirs[:]]
            if expected.dtype.kind in "biufc":
                results.append(read_with_tensorstore(path))
            for result in results:
                assert result.astype(expected.dtype).tobytes() == expected.tobytes(), dtype


def test_types_and_fill_values_of_one_format(tmp_path, ctx):
    zj.create(tmp_path / "nan", shape=1, dtype="f4", fill_value=PAYLOAD_NAN, context=ctx)
    assert read_with_tensorstore(tmp_path / "nan").tobytes() == PAYLOAD_NAN.tobytes()

    options = {"shape": 1, "zarr_format": 2, "context": ctx}
    zj.create(tmp_path / "null", dtype="f4", fill_value=None, **options)
    assert document(tmp_path / "null")["fill_value"] is None

    mixed = np.dtype([("a", ">i2"), ("b", "<f4")])
    zj.create(tmp_path / "mixed", dtype=mixed, fill_value=(1, 2.5), **options)
    assert zarr.open_array(tmp_path / "mixed")[:].tolist() == [(1, 2.5)]


def test_bfloat16_and_bytes(tmp_path, ctx, zarr_format):
    options = {"shape": 1, "zarr_format": zarr_format, "context": ctx}
    zj.create(tmp_path / "a", dtype="bfloat16", fill_value=1.5, **options)
    assert read_with_tensorstore(tmp_path / "a").view("u2") == [0x3FC0]
    zj.create(tmp_path / "b", dtype=bytes, fill_value=b"\xff\x00x", **options)
    assert zarr.open_array(tmp_path / "b").fill_value == b"\xff\x00x"


COMMON = [
    {},
    {"compressors": None},
    {"compressors": "blosc-lz4"},
    {"compressors": "zstd"},
    {"compressors": "gzip"},
    {"compressors": numcodecs.Blosc("lz4hc", 3, shuffle=-1)},
    {"compressors": numcodecs.Zstd(3)},
    {"compressors": BloscCodec(shuffle="bitshuffle")},
    {"order": "F"},
    {"chunks": (-1, 3), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
]
ONLY_V3 = [
    {"shards": (6, 4)},
    {"shards": "auto", "order": "F"},
    {"chunks": "auto", "shards": {"shape": (3, 8), "index_location": "start"}},
    {"filters": [TransposeCodec(order=(1, 0))], "serializer": BytesCodec(endian="big")},
    {"compressors": ["zstd", Crc32cCodec()]},
]
NOT_IN_TENSORSTORE = [
    {"compressors": "lz4"},
    {"compressors": ["zlib", Crc32cCodec()]},
    {"filters": [numcodecs.Delta("f4"), numcodecs.Shuffle(4)], "compressors": numcodecs.BZ2()},
    {"filters": [{"name": "numcodecs.quantize", "configuration": {"digits": 3}}]},
]


def test_codecs_and_layouts(tmp_path, ctx, zarr_format):
    cases = COMMON + NOT_IN_TENSORSTORE + (ONLY_V3 if zarr_format == 3 else [])
    for number, case in enumerate(cases):
        path = tmp_path / str(number)
        array = zj.create(path, zarr_format=zarr_format, context=ctx, **{**SMALL, **case})
        zarr.open_array(path, mode="r+")[:] = VALUES
        np.testing.assert_array_equal(array[:], VALUES, err_msg=str(case))
        if not any(case is other for other in NOT_IN_TENSORSTORE):
            np.testing.assert_array_equal(read_with_tensorstore(path), VALUES, err_msg=str(case))


@pytest.mark.parametrize(
    ("dtype", "compressor"),
    [("f8", BloscCodec()), ("u1", BloscCodec()), ("i2", BloscCodec(cname="lz4", typesize=8))],
)
def test_blosc_is_completed_as_zarr_python_does(tmp_path, ctx, dtype, compressor):
    options = {"shape": (4,), "dtype": dtype, "compressors": compressor}
    zj.create(tmp_path / "ours", context=ctx, **options)
    zarr.create_array(tmp_path / "theirs", **options)
    assert document(tmp_path / "ours")["codecs"][1] == document(tmp_path / "theirs")["codecs"][1]


def test_blosc_crosses_formats(tmp_path, ctx):
    zj.create(tmp_path / "3", compressors=numcodecs.Blosc("lz4", 7, 2, 4096), context=ctx, **SMALL)
    codec = document(tmp_path / "3")["codecs"][1]
    settings = {"cname": "lz4", "clevel": 7, "blocksize": 4096}
    assert codec["configuration"] == {**settings, "shuffle": "bitshuffle", "typesize": 4}
    zj.create(tmp_path / "2", compressors=codec, zarr_format=2, context=ctx, **SMALL)
    assert document(tmp_path / "2")["compressor"] == {**settings, "id": "blosc", "shuffle": 2}


@pytest.mark.parametrize(
    "shape", [(10**9,), (1000, 13, 721, 1440), (50_000, 50_001), (0, 181, 360), (0,), (300, 0, 0)]
)
def test_automatic_sizes(tmp_path, ctx, shape):
    array = zj.create(tmp_path, shape=shape, dtype="f4", shards="auto", context=ctx)
    theirs = zarr.open_array(tmp_path)
    assert (array.chunks, array.shards) == (theirs.chunks, theirs.shards)
    least, most = (MIB / 8, MIB / 2) if 0 in shape else (3.5 * MIB, 16 * MIB)
    assert least <= 4 * math.prod(array.chunks) <= most
    assert 32 * MIB <= 4 * math.prod(array.shards) <= 256 * MIB
    if 0 < shape[-1] < 10**6:
        assert array.chunks[-1] == shape[-1]


def test_automatic_chunks_divide_the_given_shards(tmp_path, ctx):
    array = zj.create(tmp_path, shape=(0, 3000), dtype="f8", shards=(7001, 3000), context=ctx)
    assert array.chunks == (1, 3000)
    array = zj.create(tmp_path, shape=10**9, dtype="f8", shards=10**7, overwrite=True, context=ctx)
    assert array.chunks == (2 * 10**6,)


def test_xarray_opens_a_dataset(tmp_path, ctx, zarr_format):
    group = zj.create_group(tmp_path, zarr_format=zarr_format, attributes={"a": 1}, context=ctx)
    group.create_array("t", dimension_names=["y", "x"], fill_value=math.nan, **SMALL)
    group["t"].attrs["units"] = "K"
    group.consolidate()
    zarr.open_array(tmp_path / "t", mode="r+")[:] = VALUES
    expected = xr.Dataset({"t": (("y", "x"), VALUES, {"units": "K"})}, attrs={"a": 1})
    xr.testing.assert_identical(xr.open_zarr(tmp_path, consolidated=True, chunks=None), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chunks": (3,)}, "have 2 lengths"),
        ({"chunks": (0, 4)}, "positive"),
        ({"shards": (4, 4)}, "whole multiples"),
        ({"shards": (6, 8), "zarr_format": 2}, "need Zarr v3"),
        ({"shards": {"shape": (6, 8), "index": "end"}}, 'unknown member "index"'),
        ({"compressors": "brotli"}, "brotli"),
        ({"compressors": "blosc-brotli"}, "brotli"),
        ({"compressors": {"id": "zstd", "levle": 3}}, "levle"),
        ({"filters": [TransposeCodec(order=(1, 0))], "zarr_format": 2}, "needs Zarr v3"),
        ({"dimension_names": ["y"]}, "dimension_names"),
        ({"dimension_names": ["y", None], "zarr_format": 2}, "every dimension"),
        ({"dtype": [("a", "f4", (2,))]}, "needs Zarr v2"),
        ({"zarr_format": 4}, "zarr_format"),
    ],
)
def test_a_bad_spec_changes_nothing(tmp_path, ctx, options, message):
    zj.create(tmp_path / "old", context=ctx, **SMALL)
    before = files_in(tmp_path)
    for name in ("old", "new"):
        with pytest.raises(zj.Error, match=message):
            zj.create(tmp_path / name, overwrite=True, context=ctx, **{**SMALL, **options})
    assert files_in(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_only_a_node_is_replaced(tmp_path, ctx, zarr_format):
    group = zj.create_group(tmp_path, zarr_format=zarr_format, context=ctx)
    for name, file in [("notes", "a.txt"), ("lookalike", "zarr.json")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / file).write_text("{}")
    (tmp_path / "file").write_text("kept")
    group.create_array("array", **SMALL)
    before = files_in(tmp_path)
    for name in ("notes", "lookalike", "file"):
        with pytest.raises(FileExistsError):
            zj.create(tmp_path / name, overwrite=True, context=ctx, **SMALL)
        with pytest.raises(FileExistsError):
            group.create_array(name, overwrite=True, **SMALL)
        with pytest.raises(KeyError):
            del group[name]
    for name in ("array", "array/below"):
        with pytest.raises(FileExistsError):
            group.create_group(name)
    assert files_in(tmp_path) == before


def test_erasing_follows_no_link(tmp_path, ctx):
    outside = tmp_path / "outside"
    zarr.create_array(outside, data=VALUES)
    before = files_in(outside)
    group = zj.create_group(tmp_path / "store", context=ctx)
    group.create_group("sub")
    for name in ("erased", "replaced", "sub/link"):
        (tmp_path / "store" / name).symlink_to(outside)
    del group["erased"], group["sub"]
    group.create_group("replaced", overwrite=True)
    assert set(files_in(tmp_path / "store")) == {"zarr.json", "replaced/zarr.json"}

    zj.create(tmp_path / "linked", context=ctx, **SMALL)
    (tmp_path / "linked/zarr.json").unlink()
    (tmp_path / "linked/zarr.json").symlink_to(outside / "zarr.json")
    ctx.open(tmp_path / "linked", "r+").attrs["a"] = 1
    assert document(tmp_path / "linked")["attributes"] == {"a": 1}
    assert files_in(outside) == before


def test_bad_names(tmp_path, ctx):
    group = zj.create_group(tmp_path / "store", context=ctx)
    for name in (
        "",
        "/",
        "..",
        "../x",
        "a/../../x",
        "zarr.json",
        "a/.zarray",
        "__x",
        "...",
        "a\\b",
    ):
        with pytest.raises(ValueError, match=r"name|'\.\.'"):
            group.create_group(name, overwrite=True)
    for name in ("", "..", "../store"):
        with pytest.raises(ValueError, match=r"name|'\.\.'"):
            del group[name]
    assert [path.name for path in tmp_path.rglob("*")] == ["store", "zarr.json"]


def test_a_reader_cannot_change_anything(tmp_path, ctx):
    zj.create_group(tmp_path, context=ctx).create_group("a")
    before = files_in(tmp_path)
    group = ctx.open(tmp_path)
    for change in (
        lambda: group.create_group("b"),
        lambda: group.__delitem__("a"),
        lambda: group["a"].attrs.update(x=1),
        group.consolidate,
    ):
        with pytest.raises(zj.Error, match="not opened for writing"):
            change()
    assert files_in(tmp_path) == before


def test_consolidated_copies_follow_changes(tmp_path, ctx, zarr_format):
    theirs = zarr.create_group(tmp_path, zarr_format=zarr_format)
    theirs.create_array("a/old", **SMALL)
    theirs.create_array("b/gone/x", **SMALL)
    zarr.consolidate_metadata(tmp_path, path="a")
    zarr.consolidate_metadata(tmp_path)

    root = ctx.open(tmp_path, mode="r+")
    a = root["a"]
    root.create_array("a/deep/new", attributes={"n": 1}, **SMALL)
    a["old"].attrs["units"] = "K"
    a["old"].resize((9, 8))
    a.attrs["group"] = root.attrs["root"] = True
    root.create_array("b/gone", overwrite=True, **SMALL)
    root.create_group("c/d")
    del root["c"]

    assert (list(root), list(a)) == (["a", "b"], ["deep", "old"])
    expected = {
        "": (None, {"root": True}),
        "a": (None, {"group": True}),
        "a/deep": (None, {}),
        "a/deep/new": ((6, 8), {"n": 1}),
        "a/old": ((9, 8), {"units": "K"}),
        "b": (None, {}),
        "b/gone": ((6, 8), {}),
    }
    assert tree(tmp_path, consolidated=True) == tree(tmp_path, consolidated=False) == expected
    assert tree(tmp_path / "a", consolidated=True) == tree(tmp_path / "a", consolidated=False)

    shutil.rmtree(tmp_path / "b")
    root.consolidate()
    assert list(root) == ["a"]
    assert tree(tmp_path, consolidated=True) == tree(tmp_path, consolidated=False)


def test_a_change_keeps_the_rest_of_the_document(tmp_path, ctx):
    array = zj.create(tmp_path, context=ctx, **SMALL)
    extra = '{"z":{"must_understand":false,"n":[1.10,1e2,123456789012345678901234567890]},'
    (tmp_path / "zarr.json").write_text(extra + json.dumps(document(tmp_path))[1:])
    before = "".join((tmp_path / "zarr.json").read_text().split())
    array.attrs["a"] = 1
    array.resize((7, 8))
    after = "".join((tmp_path / "zarr.json").read_text().split())
    assert after == before.replace("[6,8]", "[7,8]").replace('utes":{}', 'utes":{"a":1}')


def test_whole_metadata_in_a_spec(tmp_path, zarr_format):
    options = {"zarr_format": zarr_format, "attributes": {"a": 1}, **SMALL}
    metadata = zarr.create_array(tmp_path / "theirs", **options).metadata
    spec = {"metadata": document(tmp_path / "theirs"), "attributes": {"a": 1}}
    for extra, message in [({"chunk": 1}, "unknown member"), ({"shape": [1]}, "does not go with")]:
        with pytest.raises(ValueError, match=message):
            create_from(tmp_path / "ours", {**spec, **extra})
    create_from(tmp_path / "ours", spec)
    assert zarr.open_array(tmp_path / "ours").metadata == metadata


def test_a_rectilinear_grid_grows(tmp_path, ctx):
    array = zj.create(tmp_path, shape=(6, 8), dtype="f4", chunks=([1, 5], 4), context=ctx)
    array.resize((14, 9))
    with zarr.config.set({"array.rectilinear_chunks": True}):
        assert zarr.open_array(tmp_path).write_chunk_sizes == ((1, 5, 5, 3), (4, 4, 1))


CHANGER = """
group = ctx.open(path, mode="a", zarr_format=int(sys.argv[2]))
for i in range(25):
    group["shared"].attrs[f"{sys.argv[3]}{i}"] = i
    group.create_group(f"new/{sys.argv[3]}{i}")
"""


def test_writers_lose_none_of_each_others_changes(tmp_path, ctx, zarr_format):
    group = zj.create_group(tmp_path, zarr_format=zarr_format, context=ctx)
    group.create_array("shared", **SMALL)
    group.consolidate()
    processes = [start(CHANGER, tmp_path, zarr_format, name) for name in "pq"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: group["shared"].attrs.update({f"t{i}": i}), range(25)))
    assert [process.wait() for process in processes] == [0, 0]
    found = tree(tmp_path, consolidated=True)
    assert found["shared"][1] == {f"{name}{i}": i for name in "pqt" for i in range(25)}
    assert len(found) == 3 + 50
    assert not [name for name in files_in(tmp_path) if ".zarrjet" in name]


FAILING = """
import os, resource
group = ctx.open(path, mode="r+")
def fails(limit, value, change):
    old = resource.getrlimit(limit)
    resource.setrlimit(limit, (value, old[1]))
    try:
        change()
        sys.exit("it did not fail")
    except zj.StoreError:
        resource.setrlimit(limit, old)
fails(resource.RLIMIT_FSIZE, 100, lambda: group["kept"].attrs.update(a="x" * 200))
for name in ("erased", "replaced"):
    few = len(os.listdir("/proc/self/fd")) + 10
    fails(resource.RLIMIT_NOFILE, few, lambda: group.__delitem__(name))
"""


def test_failed_changes_can_be_retried(tmp_path, ctx, zarr_format):
    theirs = zarr.create_group(tmp_path, zarr_format=zarr_format)
    for name in ("kept", "erased", "replaced"):
        theirs.create_array(name, data=VALUES, chunks=(3, 4))
        (tmp_path / name).joinpath(*"d" * 40).mkdir(parents=True)  # too deep for few descriptors
    zarr.consolidate_metadata(tmp_path)
    before = files_in(tmp_path / "kept")
    assert start(FAILING, tmp_path).wait() == 0

    assert files_in(tmp_path / "kept") == before
    assert set(tree(tmp_path, consolidated=True)) == {"", "kept"}
    with pytest.raises(FileNotFoundError):
        zarr.open_array(tmp_path / "erased", mode="r")
    group = ctx.open(tmp_path, mode="r+")
    del group["erased"]
    assert not (tmp_path / "erased").exists()
    assert not group.create_array("replaced", **SMALL)[:].any()
    assert set(files_in(tmp_path / "replaced")) <= {"zarr.json", ".zarray", ".zattrs"}


def test_attributes_alone_are_an_interrupted_creation(tmp_path, ctx):
    (tmp_path / ".zattrs").write_text('{"stale": 1}')
    zj.create(tmp_path, zarr_format=2, fsync=True, context=ctx, **SMALL)
    assert dict(zarr.open_array(tmp_path).attrs) == {}


@pytest.mark.parametrize(("name", "level", "stored"), [("zstd", 30, 22), ("gzip", -1, 6)])
def test_levels_are_stored_as_other_readers_take_them(tmp_path, zarr_format, name, level, stored):
    compressor = {"id": name, "level": level}
    zj.create(tmp_path, data=[1, 2], compressors=compressor, zarr_format=zarr_format, device="cpu")
    array = zarr.open_array(tmp_path)
    assert (array.compressors[0].level, array[:].tolist()) == (stored, [1, 2])


def test_put_replaces_all_attributes(tmp_path):
    group = zj.create_group(tmp_path, attributes={"a": 1, "b": 2}, device="cpu")
    group.attrs.put({"b": 3, "c": 4})
    assert zarr.open_group(tmp_path).attrs.asdict() == {"b": 3, "c": 4}
