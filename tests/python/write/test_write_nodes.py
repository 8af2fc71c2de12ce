"""The modes and keywords that create arrays and groups, and attributes."""

import pickle

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr import codecs

import zarrjet as zj
from backends import assert_same
from stores import sample
from written import assert_stored, chunk_keys, files_in, read_with_tensorstore

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

VALUES = sample((6, 8), "int32")


def smooth(shape):
    """Values that compress well."""
    return (np.arange(np.prod(shape)) // 64 % 500).astype("float32").reshape(shape)


# Creating


def test_the_modes(tmp_path, zarr_format):
    path = tmp_path / "a"
    options = {"shape": (6, 8), "dtype": "int32", "zarr_format": zarr_format, "device": "cpu"}
    for mode in ("r", "r+"):
        with pytest.raises(zj.NotFoundError):
            zj.open(path, mode, device="cpu")
    zj.open(path, "w-", **options)[...] = VALUES
    with pytest.raises(FileExistsError):
        zj.open(path, "w-", **options)
    assert_same(zj.open(path, "a", **options)[...], VALUES)
    assert_same(zj.open(path, "a", data=0 * VALUES, device="cpu")[...], VALUES)

    zj.open(path, "r+", device="cpu")[0] = 7
    assert_stored(path, np.concatenate([np.full((1, 8), 7, "int32"), VALUES[1:]]))
    assert zj.open(path, "w", shape=3, device="cpu").dtype == np.float64
    assert_stored(path, np.zeros(3))
    assert isinstance(zj.open(path, "w", zarr_format=zarr_format, device="cpu"), zj.Group)
    assert zarr.open_group(path, mode="r").metadata.zarr_format == zarr_format
    with pytest.raises(zj.ExistsError, match="is a group"):
        zj.open(path, "a", **options)


def test_a_read_only_node_refuses_every_change(host, tmp_path):
    host.create(tmp_path, name="a", data=VALUES, attributes={"units": "K"})
    before, group = files_in(tmp_path), host.open(tmp_path)
    array = group["a"]
    assert array.read_only
    assert not host.open(tmp_path, "r+")["a"].read_only
    for change in (
        lambda: array.write(0, 1),
        lambda: array.write_async(0, 1),
        lambda: array.oindex.__setitem__([0], 1),
        lambda: array.append(VALUES),
        lambda: array.resize((1, 1)),
        array.attrs.clear,
        lambda: group.create_array("b", data=VALUES),
        lambda: group.create_group("b"),
        lambda: group.__delitem__("a"),
        group.consolidate,
    ):
        with pytest.raises(zj.ReadOnlyError) as caught:
            change()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), PermissionError)
    assert isinstance(caught.value, ValueError)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    "options",
    [
        {"shape": None},
        {"shape": (-1, 2)},
        {"shape": (1.5,)},
        {"dtype": "quaternion"},
        {"dtype": object},
        {"chunks": (2,)},
        {"chunks": (0, 2)},
        {"chunks": (2, 3), "shards": (4, 4)},
        {"compressors": "rar"},
        {"compressors": 5},
        {"fill_value": 2**40},
        {"fill_value": "text"},
        {"fill_value": 1.5},
        {"dtype": str, "fill_value": "none", "zarr_format": 2},
        {"order": "Z"},
        {"zarr_format": 4},
        {"zarr_format": 2, "chunks": (2, 2), "shards": (4, 4)},
        {"dimension_names": ["y"]},
        {"attributes": {"when": object()}},
        {"data": np.zeros((5, 8))},
        {"data": "text"},
        {"framework": "cupy"},
    ],
    ids="-".join,
)
def test_bad_keywords_leave_the_array_that_was_to_be_replaced(host, tmp_path, options):
    host.create(tmp_path, data=VALUES)
    before = files_in(tmp_path)
    with pytest.raises((zj.ArgumentError, zj.MetadataError, zj.UnsupportedError)):
        host.create(tmp_path, overwrite=True, **{"shape": (6, 8), "dtype": "int32"} | options)
    assert files_in(tmp_path) == before


def test_keywords_that_contradict_the_mode(host, tmp_path):
    host.create(tmp_path, data=VALUES)
    for mode, options in [("r+", {"shape": 3}), ("w", {"dtype": "f4"}), ("w", {"immutable": True})]:
        with pytest.raises(zj.ArgumentError, match=next(iter(options))):
            host.open(tmp_path, mode, **options)
    with pytest.raises(TypeError, match="chunk"):
        host.open(tmp_path, "a", chunk=3)
    assert_stored(tmp_path, VALUES)


@pytest.mark.parametrize(
    "compressor",
    [
        "zstd",
        {"id": "zstd", "level": 3},
        {"name": "zstd", "configuration": {"level": 3, "checksum": False}},
        numcodecs.Zstd(3),
        [codecs.ZstdCodec(level=3)],
    ],
    ids=["name", "v2", "v3", "numcodecs", "zarr"],
)
def test_each_spelling_of_a_codec(host, tmp_path, zarr_format, compressor):
    host.create(tmp_path, data=VALUES, compressors=compressor, zarr_format=zarr_format)
    (key,) = chunk_keys(tmp_path)
    assert numcodecs.Zstd().decode((tmp_path / key).read_bytes()) == VALUES.tobytes()
    assert_stored(tmp_path, VALUES)


def test_the_keywords_mean_what_they_do_in_zarr_python(host, tmp_path):
    options = {
        "shape": (6, 8),
        "dtype": "float32",
        "chunks": (3, 2),
        "shards": {"shape": (6, 4), "index_location": "start"},
        "compressors": [codecs.BloscCodec(cname="lz4"), codecs.Crc32cCodec()],
        "fill_value": -np.inf,
        "attributes": {"units": "°C"},
        "dimension_names": ("y", None),
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    }
    host.create(tmp_path / "ours", **options)
    expected = zarr.create_array(tmp_path / "theirs", **options).metadata
    assert zarr.open_array(tmp_path / "ours").metadata == expected


def test_default_chunks_are_neither_tiny_nor_huge(host, tmp_path):
    array = host.create(tmp_path, shape=(10_000, 721, 1440), dtype="float32")
    assert 2**19 <= 4 * np.prod(array.chunks) <= 2**26
    assert array.gpu_decodable
    assert chunk_keys(tmp_path) == []


RECORD = np.dtype([("n", ">i2"), ("x", "<f8")])


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize(
    ("dtype", "fill", "values"),
    [
        (str, "é", ["", "naïve", "x" * 300]),
        (bytes, b"\xff", [b"", b"\0a\0", b"x" * 300]),
        ("U4", "no", ["", "αβγδ", "x"]),
        ("S3", b"no", [b"", b"abc", b"x"]),
        ("M8[s]", np.datetime64("NaT", "s"), ["2020-02-29", "1900-01-01T00:00:01", "NaT"]),
        (">m8[ms]", np.timedelta64(2, "s"), [1, -5, 10**12]),
        (RECORD, (3, 0.5), [(1, 2.5), (-2, 1e300), (0, 0)]),
        ("complex64", complex(np.inf, -1), [1j, 2, 3.5 - 1j]),
        (bool, True, [False, True, False]),
        ("uint64", 2**64 - 1, [0, 2**63, 5]),
    ],
    ids=lambda item: None,
)
def test_data_types_and_their_fill_values(context, tmp_path, zarr_format, dtype, fill, values):
    options = {"dtype": dtype, "fill_value": fill, "zarr_format": zarr_format}
    array = context.create(tmp_path, shape=7, chunks=2, **options)
    array[1:4] = values
    array[4:6] = values[1]
    expected = np.array([fill, *values, values[1], values[1], fill], array.dtype)
    assert_same(array[...], expected)
    assert_same(zarr.open_array(tmp_path)[...].astype(array.dtype), expected)


def test_fill_values_keep_their_bits(host, tmp_path):
    for bits in (0x7FC00001, 0xFFC00000, 0x80000000, 0x00000001):
        fill = np.uint32(bits).view("float32")
        host.create(tmp_path, shape=2, dtype="float32", fill_value=fill, overwrite=True)
        assert_same(read_with_tensorstore(tmp_path), np.full(2, bits, "uint32").view("float32"))
    array = host.open(tmp_path, "w", shape=2, fill_value=None, zarr_format=2)
    assert array.metadata["fill_value"] is None


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_arrays_with_one_element_or_none(context, tmp_path, zarr_format, shape):
    context.create(tmp_path, shape=shape, dtype="int16", zarr_format=zarr_format)[...] = 5
    assert_stored(tmp_path, np.full(shape, 5, "int16"))


def test_an_array_can_be_rewritten_from_itself(context, tmp_path):
    old = context.create(tmp_path, data=VALUES, chunks=(1, 8))
    new = context.create(tmp_path, data=old, chunks=(6, 1), overwrite=True)
    assert new.chunks == (6, 1)
    assert_stored(tmp_path, VALUES)


# Groups and attributes


def test_a_hierarchy(host, tmp_path, zarr_format):
    root = host.create_group(tmp_path, zarr_format=zarr_format, attributes={"title": "t"})
    array = root.create_array("x/y/a", data=VALUES)
    root.create_group("z", attributes={"n": 1}).create_array("b", shape=2, dtype="u1")
    assert (array.path, array.zarr_format, list(root)) == ("x/y/a", zarr_format, ["x", "z"])
    for taken in ("x", "x/y/a", "x/y/a/below"):
        with pytest.raises(zj.ExistsError):
            root.create_group(taken)
    theirs = zarr.open_group(tmp_path, mode="r")
    assert (theirs.attrs["title"], theirs["z"].attrs["n"]) == ("t", 1)
    assert_same(theirs["x/y/a"][...], VALUES)

    del root["x"]
    assert (list(root), (tmp_path / "x").exists()) == (["z"], False)
    with pytest.raises(KeyError):
        del root["x"]
    assert list(root.create_group("z", overwrite=True)) == []


def test_changes_through_a_consolidated_group_reach_its_copy(host, tmp_path, zarr_format):
    root = host.create_group(tmp_path, zarr_format=zarr_format)
    root.create_array("g/a", data=VALUES)
    root.create_array("gone", data=VALUES)
    root.consolidate()
    root["g/a"].resize((2, 8))
    root["g"]["a"].append(VALUES[:1])
    root["g/a"].attrs["units"] = "K"
    root["g"].create_array("new", shape=1, dtype="u1")
    root.attrs["title"] = "t"
    del root["gone"]
    theirs = zarr.open_group(tmp_path, mode="r", use_consolidated=True)
    for group in (theirs, root, host.open(tmp_path, consolidated=True)):
        assert (list(group), sorted(group["g"])) == (["g"], ["a", "new"])
        assert (group["g/a"].shape, group["g/a"].attrs["units"]) == ((3, 8), "K")
        assert group.attrs["title"] == "t"


def test_attributes_are_stored_at_once(host, tmp_path, zarr_format):
    array = host.create(tmp_path, data=VALUES, zarr_format=zarr_format, attributes={"old": 1})
    attrs, other = array.attrs, host.open(tmp_path, "r+")

    def check(expected):
        assert zarr.open_array(tmp_path).attrs.asdict() == attrs == array.attrs == expected

    array.attrs["range"] = np.array([0.5, 2])
    check({"old": 1, "range": [0.5, 2]})
    other.attrs["theirs"] = None
    attrs.update({"n": np.int8(3)}, range={"a": "é"})
    check({"old": 1, "range": {"a": "é"}, "theirs": None, "n": 3})
    del attrs["old"]
    assert (attrs.pop("n"), attrs.pop("n", 0), attrs.setdefault("range", 1)) == (3, 0, {"a": "é"})
    for bad in ({"x": {1, 2}}, {1: 2}):
        with pytest.raises(zj.ArgumentError):
            attrs.update(bad)
    check({"range": {"a": "é"}, "theirs": None})
    attrs.clear()
    check({})


def test_xarray_opens_a_written_dataset(context, backend, tmp_path, zarr_format):
    root = context.create_group(tmp_path, zarr_format=zarr_format, attributes={"title": "run"})
    values = smooth((4, 30, 40))
    units = {"units": "hours since 2020-01-01"}
    time = root.create_array(
        "time", data=[0, 6], dimension_names=["time"], attributes=units, fill_value=None
    )
    t2m = root.create_array(
        "t2m", data=values[:2], dimension_names=["time", "y", "x"], fill_value=np.nan
    )
    time.append([12, 18])
    t2m.append(backend.to_device(values[2:]))
    root.consolidate()
    dataset = xr.open_zarr(tmp_path, chunks=None, consolidated=True)
    assert (dataset.t2m.dims, dataset.title) == (("time", "y", "x"), "run")
    assert dataset.time[-1] == np.datetime64("2020-01-01T18")
    assert_same(dataset.t2m.values, values)


def test_a_pickle_stays_writable_and_erases_nothing(host, tmp_path):
    array = host.open(tmp_path / "a", "w", data=0 * VALUES)
    group = host.open(tmp_path / "g", "w")
    pickled = pickle.dumps((array, group.create_array("b", data=VALUES)))
    array[:3] = VALUES[:3]
    restored, member = pickle.loads(pickled)
    restored[3:] = member[3:]
    member[0] = 0
    assert_stored(tmp_path / "a", VALUES)
    del group["b"]
    with pytest.raises(zj.NotFoundError):
        pickle.loads(pickled)
