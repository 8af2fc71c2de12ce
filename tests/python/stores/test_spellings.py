"""Metadata as netCDF-C, GDAL, Rarr and zarr-python 3.2 write it, and members that do not open."""

import gzip
import json
import lzma

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

import zarrjet as zj
from backends import assert_same
from zarrjet.cli import main

VALUES = np.arange(64, dtype="<i4")
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
GZIP = {"name": "gzip", "configuration": {"level": 6}}


def v2(path, **fields):
    document = {"chunks": [64], "shape": [64], "dtype": "<i4", "fill_value": 0, "order": "C"}
    document |= {"zarr_format": 2, "filters": None, "compressor": None}
    path.mkdir(exist_ok=True)
    (path / ".zarray").write_text(json.dumps(document | fields))
    return path


def by_netcdf(path, dtype, fill_value):
    document = {"zarr_format": 2, "shape": [2], "dtype": dtype, "chunks": [2]}
    document |= {"fill_value": fill_value, "order": "C", "compressor": None, "filters": None}
    (path / ".zarray").write_text(json.dumps(document))
    return path


def v3(path, **fields):
    document = {"zarr_format": 3, "node_type": "array", "shape": [64], "data_type": "int32"}
    document |= {"chunk_grid": regular([64]), "chunk_key_encoding": {"name": "v2"}}
    document |= {"fill_value": 0, "codecs": [BYTES]} | fields
    path.mkdir(exist_ok=True)
    (path / "zarr.json").write_text(json.dumps({k: v for k, v in document.items() if v != ...}))
    return path


def regular(chunk_shape):
    return {"name": "regular", "configuration": {"chunk_shape": chunk_shape}}


def check_changes(context, path, encode=bytes, decode=bytes):
    """Reads, assigns, appends and sets an attribute. Returns zarr-python's view of a copy."""
    (path / "0").write_bytes(encode(VALUES.tobytes()))
    array = context.open(path, "r+")
    assert_same(array[...], VALUES)
    array[0] = -1
    array.append(VALUES)
    array.attrs["units"] = "m"
    expected = np.r_[np.int32(-1), VALUES[1:], VALUES]
    assert b"".join(decode((path / key).read_bytes()) for key in "01") == expected.tobytes()
    for zarr_format in "23":
        target = str(path.with_name(f"copy{zarr_format}"))
        assert main(["copy", str(path), target, "--device=cpu", "--zarr-format", zarr_format]) == 0
        copy = zarr.open_array(target)
        assert_same(copy[...], expected)
        assert copy.attrs["units"] == "m"
    return copy


@pytest.mark.parametrize(
    ("shuffle", "flags"), [("NONE", 0), ("BYTE", 1), ("BIT", 4), ("2", 4), ("noshuffle", 0)]
)
def test_bloscs_shuffle_in_words(host, tmp_path, shuffle, flags):
    settings = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": shuffle, "blocksize": 0}
    path, codec = v2(tmp_path / "a", compressor=settings), numcodecs.Blosc()
    check_changes(host, path, codec.encode, codec.decode)
    assert (path / "1").read_bytes()[2] & 5 == flags
    assert host.open(path).metadata["compressor"] == settings


@pytest.mark.parametrize(
    ("settings", "has_checksum"),
    [({"checksum": "NO"}, False), ({"checksum": "YES"}, True), ({"level": 2**32 - 3}, False)],
)
def test_zstd_from_gdal_and_netcdf(host, tmp_path, settings, has_checksum):
    path = v2(tmp_path / "a", compressor={"id": "zstd", "level": 1} | settings)
    check_changes(host, path, numcodecs.Zstd().encode, numcodecs.Zstd().decode)
    assert bool((path / "1").read_bytes()[4] & 4) == has_checksum


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("settings", [{"preset": 6, "delta": 1}, {"format": 1, "level": 9}])
def test_lzma_from_gdal_and_rarr(host, tmp_path, settings):
    path = v2(tmp_path / "a", compressor={"id": "lzma"} | settings)
    chain = [{"id": lzma.FILTER_DELTA, "dist": 1}, {"id": lzma.FILTER_LZMA2}]
    check_changes(host, path, lambda data: lzma.compress(data, filters=chain), lzma.decompress)


@pytest.mark.parametrize("codecs", [..., [], [GZIP]])
def test_gdal_implies_the_bytes_codec(host, tmp_path, codecs):
    functions = (gzip.compress, gzip.decompress) if codecs == [GZIP] else ()
    check_changes(host, v3(tmp_path / "a", codecs=codecs), *functions)


def test_rs_lists_of_one_and_of_none_in_v2(host, tmp_path):
    path = v2(tmp_path / "a", shape=64, chunks=64, order="F", dimension_names="x")
    (path / ".zattrs").write_text("[]")
    assert check_changes(host, path).metadata.dimension_names == ("x",)


def test_rs_lists_of_one_and_of_none_in_v3(host, tmp_path):
    codecs = [{"name": "transpose", "configuration": {"order": 0}}, BYTES]
    keys = {"name": "v2", "configuration": []}
    fields = {"shape": 64, "chunk_grid": regular(64), "chunk_key_encoding": keys}
    path = v3(tmp_path / "a", codecs=codecs, dimension_names="x", attributes=[], **fields)
    assert check_changes(host, path).metadata.dimension_names == ("x",)


def test_rs_missing_value(host, tmp_path):
    assert host.open(v2(tmp_path, fill_value="NA"))[0] == -(2**31)
    missing = host.open(v2(tmp_path, dtype="<f8", fill_value="NA"))[:1]
    assert np.isnan(missing[0])
    assert missing.view("<u4")[0] == 1954  # by which R tells it from other NaNs
    with pytest.raises(zj.MetadataError, match='"NA" is not a value of the data type uint8'):
        host.open(v2(tmp_path, dtype="|u1", fill_value="NA"))


def test_netcdfs_strings_and_characters(host, tmp_path):
    assert host.open(by_netcdf(tmp_path, "|S8", "none")).fill_value == b"none"
    assert host.open(by_netcdf(tmp_path, ">S1", 7)).fill_value == b"7"
    assert host.open(v2(tmp_path, dtype="|S8", fill_value="none")).fill_value == b"\x9e\x89\xde"
    assert host.open(v2(tmp_path, dtype="<U1", fill_value="")).dtype == "U1"
    (tmp_path / "0").write_bytes(b"ab")
    assert host.open(by_netcdf(tmp_path, "<U1", ""))[...].tolist() == [b"a", b"b"]


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize("opened", ["dataset", "array"])
def test_netcdf_reads_what_has_changed(host, tmp_path, opened):
    netcdf = pytest.importorskip("netCDF4")
    root = tmp_path / "a.zarr"
    url = f"file://{root}#mode=nczarr,file"
    with netcdf.Dataset(url, "w") as dataset:
        dataset.createDimension("t", None)
        dataset.createVariable("top", "i4", ["t"])[:2] = [1, 2]
        inner = dataset.createGroup("g")
        inner.createDimension("x", 3)
        variable = inner.createVariable("v", "f4", ["t", "x"], compression="zlib")
        variable[:2] = 5
        variable.setncatts({"step": np.int16(1), "note": 1.5, "gone": 1, "kept": np.int16(2)})

    def member(path):
        return host.open(root, "r+")[path] if opened == "dataset" else host.open(root / path, "r+")

    member("top").append([3])
    array = member("g/v")
    assert array.dimension_names == ("t", "x")
    array.append([[6, 7, 8]])
    array.resize((3, 2))
    array.attrs.update({"step": 0.25, "note": "text", "new": [1, 2]})
    del array.attrs["gone"]
    with netcdf.Dataset(url) as dataset:
        variable = dataset["g/v"]
        assert dataset["top"][:].tolist() == [1, 2, 3]
        assert variable[:].tolist() == [[5, 5], [5, 5], [6, 7]]
        assert (variable.step, variable.note, variable.new.tolist()) == (0.25, "text", [1, 2])
        assert variable.kept.dtype == "i2"
        assert "gone" not in variable.ncattrs()


def test_older_nczarr_has_its_lengths_in_the_group_document(host, tmp_path):
    group = {"zarr_format": 2, "_NCZARR_SUPERBLOCK": {"version": "2.0.0"}}
    (tmp_path / ".zgroup").write_text(json.dumps(group | {"_NCZARR_GROUP": {"dims": {"x": 64}}}))
    host.open(v2(tmp_path / "v", _NCZARR_ARRAY={"dimrefs": ["/x"]}), "r+").resize(70)
    assert json.loads((tmp_path / ".zgroup").read_text())["_NCZARR_GROUP"] == {"dims": {"x": 70}}


@pytest.mark.filterwarnings("ignore:.*stored chunk grid is named")
def test_a_regular_grid_that_lists_lengths(context, tmp_path):
    path, values = tmp_path / "g/v", np.arange(36, dtype="i4").reshape(4, 9)
    with zarr.config.set({"array.rectilinear_chunks": True}):
        options = {"chunks": (2, (2, 4, 3)), "dimension_names": ("y", "x")}
        zarr.create_group(path.parent).create_array("v", data=values, **options)
        document = json.loads((path / "zarr.json").read_text())
        document["chunk_grid"] = regular([2, [2, 4, 3]])
        (path / "zarr.json").write_text(json.dumps(document))
        array = context.open(path, "r+")
        array[1:3, 1:7] = values[1:3, 1:7] = -1
        array.attrs["units"] = "m"
        assert_same(array[...], values)
        assert_same(zarr.open_array(path)[...], values)
        dataset = xr.open_dataset(path.parent, engine="zarrjet", device="cpu")
        assert dataset["v"].encoding["chunks"] == (2, (2, 4, 3))
        assert main(["copy", str(path), str(tmp_path / "copy"), "--device=cpu"]) == 0
        assert_same(zarr.open_array(tmp_path / "copy")[...], values)
        assert context.open(tmp_path / "copy").metadata["chunk_grid"]["name"] == "rectilinear"
        array.append(values, axis=1)
        assert array.metadata["chunk_grid"]["name"] == "rectilinear"
        assert_same(zarr.open_array(path)[...], np.hstack([values, values]))


def test_chunk_lengths_that_zarr_python_once_stored(host, tmp_path):
    assert host.open(v2(tmp_path / "a", chunks=[True])).chunks == (1,)
    shard = {"chunk_shape": [4], "codecs": [BYTES], "index_codecs": [BYTES]}
    codecs = [{"name": "sharding_indexed", "configuration": shard}]
    path = v3(tmp_path / "b", shape=[0], chunk_grid=regular([0]), codecs=codecs)
    host.open(path, "r+").append(VALUES[:6])
    assert_same(zarr.open_array(path)[...], VALUES[:6])


@pytest.fixture(params=["listed", "consolidated"])
def spoiled(request, host, tmp_path, zarr_format):
    """A group with an array of an unknown codec between a good array and a group."""
    path = tmp_path / "g"
    group = host.create_group(path, zarr_format=zarr_format)
    group.create_array("a", data=VALUES, dimension_names=["x"])
    group.create_group("c")
    if zarr_format == 2:
        v2(path / "b", compressor={"id": "video"})
    else:
        v3(path / "b", codecs=[BYTES, {"name": "video"}])
    if request.param == "consolidated":
        group.consolidate()
    return path


@pytest.mark.filterwarnings("error")
def test_a_group_is_listed_past_a_member_that_does_not_open(host, spoiled):
    group = host.open(spoiled)
    assert (list(group), "b" in group) == (["a", "b", "c"], True)
    assert [name for name, _ in group.groups()] == ["c"]
    for listing, expected in ((group.arrays, ["a"]), (group.items, ["a", "c"])):
        with pytest.warns(UserWarning, match="'b' is left out.*video"):
            assert [name for name, _ in listing()] == expected
    with pytest.warns(UserWarning, match="'b' is left out"):
        assert [member.path for member in group.values()] == ["a", "c"]
    with pytest.raises(zj.UnsupportedError, match="video"):
        group["b"]

    with pytest.warns(UserWarning, match="'b' is left out.*video"):
        tree = xr.open_datatree(spoiled, engine="zarrjet", device="cpu")
    assert (list(tree.data_vars), list(tree.children)) == (["a"], ["c"])
    assert list(xr.open_dataset(spoiled, engine="zarrjet", device="cpu", drop_variables="b")) == [
        "a"
    ]


def test_the_commands_name_a_member_that_does_not_open(spoiled, tmp_path, capsys):
    main(["info", str(spoiled), "--json"])
    members = json.loads(capsys.readouterr().out)["members"]
    assert list(members) == ["a", "b", "c"]
    assert "video" in str(members["b"])
    assert main(["copy", str(spoiled), str(tmp_path / "copy"), "--device=cpu"]) != 0
    assert "video" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [spoiled]
