"""Creating arrays and groups, and assigning to them."""

import gc
import json
import pickle
import weakref
from types import SimpleNamespace

import ml_dtypes
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr import codecs

import zarrjet as zj
from backends import Backend, assert_same, counting, to_numpy
from stores import BYTES, CRC32C, sample
from written import assert_stored, chunk_keys, files_in, read_with_tensorstore, writer

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

VALUES = sample((6, 8), "int32")


@pytest.fixture
def context(backend):
    return writer(backend)


@pytest.fixture
def host():
    return writer(Backend("host"))


@pytest.fixture(params=[2, 3])
def zarr_format(request):
    return request.param


def smooth(shape):
    """Values that compress well."""
    return (np.arange(np.prod(shape)) // 64 % 500).astype("float32").reshape(shape)


def by_protocol(array, protocol):
    names = [f"__{protocol}__", "__dlpack_device__"]
    return SimpleNamespace(kept=array, **{name: getattr(array, name) for name in names})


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


# Values


def test_broadcasting_is_numpys(context, backend, tmp_path):
    array, expected = context.create(tmp_path, data=VALUES, chunks=(4, 3)), VALUES.copy()
    for key, value in [
        (np.s_[1:5], np.arange(8)),
        (np.s_[:, ::-3], np.arange(6)[:, None]),
        (np.s_[2], np.arange(8)[None, None] * 3),
        (np.s_[5, 7, ...], np.array([[9]])),
        (np.s_[3:3], np.arange(8)),
        (np.s_[[0, 5], [1, 2]], np.array(-4)),
    ]:
        array[key], expected[key] = backend.to_device(value), value
    array[0, :3] = expected[0, :3] = [1.9, True, -7]
    for shape in [(7,), (2, 6, 8), (0, 8)]:
        with pytest.raises(zj.ArgumentError, match="cannot be broadcast"):
            array[...] = backend.to_device(np.zeros(shape))
    for value in (2**40, None, "text", [[1], [2, 3]]):
        with pytest.raises(zj.ArgumentError, match="cannot be converted to int32"):
            array[0] = value
    with pytest.raises(IndexError):
        array[6] = 0
    assert_stored(tmp_path, expected)


@pytest.mark.parametrize("copy", [False, True])
def test_a_broadcast_value_is_never_spelt_out(host, tmp_path, copy):
    row = np.broadcast_to(np.arange(4, dtype=">f8"), (2**40, 4))
    array = host.create(tmp_path, shape=(2, 4), dtype="complex64")
    with pytest.raises(zj.ArgumentError, match="cannot be broadcast"):  # and no MemoryError
        array.write_async(..., row, copy=copy)
    array.write_async(..., row[:2], copy=copy).result()
    assert_stored(tmp_path, row[:2].astype("complex64"))


@pytest.mark.parametrize(
    ("given", "stored", "expected"),
    [
        (np.array([1.9, -1.9, 1e9, np.nan], "f4"), "int8", [1, -1, 127, 0]),
        (np.array([1, -1, 256, 257], "i8"), "uint8", [1, 255, 0, 1]),
        (np.array([0.1, 1e6, -0.0, 3], "f8"), "float16", [0.1, np.inf, -0.0, 3]),
        (np.array([0, 2, -1, 0], "i2"), "bool", [False, True, True, False]),
        (np.array([1, 2, 3, 4.5], "f4"), "complex128", [1, 2, 3, 4.5]),
        (np.array([1j, 2, 3, 0.1], "c16"), "complex64", [1j, 2, 3, 0.1]),
        (np.array([1, 2, 3, 4], "i8"), "M8[D]", [1, 2, 3, 4]),
    ],
    ids=lambda item: None,
)
def test_casts(context, backend, tmp_path, given, stored, expected):
    array = context.create(tmp_path, shape=(2, 4), dtype=stored, zarr_format=2)
    array[0] = backend.to_device(given)
    array[1] = given.astype(given.dtype.newbyteorder())
    assert_stored(tmp_path, np.array([expected] * 2, stored), by_tensorstore=False)


def test_bfloat16(context, tmp_path):
    values = np.array([0.1, -3e20, 257, 1], "float32")
    rounded = values.astype(ml_dtypes.bfloat16)
    array = context.create(tmp_path / "a", shape=(4, 4), dtype="bfloat16", fill_value=1.5)
    array[0], array[1], array[2] = values, rounded, values.tolist()
    expected = np.stack([rounded] * 3 + [np.full(4, 1.5, rounded.dtype)])
    assert_same(read_with_tensorstore(tmp_path / "a"), expected)
    context.create(tmp_path / "b", data=array, dtype="complex64")
    assert_stored(tmp_path / "b", expected.astype("complex64"))


def test_pytorch_values(context, backend, tmp_path):
    torch = pytest.importorskip("torch")
    base = torch.arange(48.0, device="cuda" if backend.name == "cuda" else "cpu").reshape(8, 6).T
    array = context.create(tmp_path / "a", shape=(6, 8), dtype=torch.float32, chunks=(4, 4))
    for tensor in [
        base,
        base.clone().requires_grad_() * 2,
        (base / 7).bfloat16(),
        base.to(torch.float8_e4m3fn),
        base[:1].expand(6, 8),
        base.long(),
        base > 9,
        base.cpu() + 1,
        base[2, 3],
    ]:
        expected = to_numpy(tensor.detach().float().expand(6, 8))
        for write in (array.write, lambda key, value: array.write_async(key, value).result()):
            array[...] = -1
            write(..., tensor)
            assert_same(array[...], expected, str(tensor.dtype))
    context.create(tmp_path / "b", data=(base * 1j).conj())
    assert_stored(tmp_path / "b", to_numpy(base * 1j).conj())
    context.create(tmp_path / "c", data=base.bfloat16())
    assert_same(read_with_tensorstore(tmp_path / "c"), to_numpy(base).astype(ml_dtypes.bfloat16))


def test_jax_values(context, tmp_path):
    values = pytest.importorskip("jax.numpy").asarray(VALUES)
    array = context.create(tmp_path, data=values)
    array.write_async(0, values[5])
    values.delete()  # as donating it does
    context.flush()
    assert_stored(tmp_path, VALUES[[5, 1, 2, 3, 4, 5]])


def test_values_by_protocol(context, backend, tmp_path):
    for protocol in ["dlpack"] + ["cuda_array_interface"] * (backend.name == "cuda"):
        values = backend.to_device(VALUES)
        array = context.create(tmp_path / protocol, data=by_protocol(values[:, ::2], protocol))
        assert_stored(tmp_path / protocol, VALUES[:, ::2])
        future = array.write_async(..., by_protocol(values[:, 1::2], protocol))
        values[...] = 0
        future.result()
        assert_stored(tmp_path / protocol, VALUES[:, 1::2])


@pytest.mark.gpu
@pytest.mark.parametrize("form", ["cupy", "torch", "dlpack", "cuda_array_interface", "view"])
def test_a_gpu_value_through_a_context_on_the_cpu(host, tmp_path, form):
    value = Backend("cuda").to_device(VALUES)
    if form == "torch":
        value = pytest.importorskip("torch").from_dlpack(value)
    elif form == "view":
        value = writer(Backend("cuda")).create(tmp_path / "source", data=value).lazy[...]
    elif form != "cupy":
        value = by_protocol(value, form)
    host.create(tmp_path / "a", data=value)
    assert_stored(tmp_path / "a", VALUES)


def test_arrays_and_views_as_values_and_selections(context, host, tmp_path):
    array = context.create(tmp_path / "a", data=VALUES, chunks=(2, 3))
    other = host.create(tmp_path / "b", data=VALUES.T, dtype="float64")
    expected = VALUES.copy()
    array[1:], expected[1:] = array.lazy[:-1], VALUES[:-1]
    array[:, 0], expected[:, 0] = other.lazy[7], VALUES[:, 7]
    array.write(array.lazy[[5, 0], 2:5].T, VALUES[:3, :2])
    expected[[5, 0], 2:5] = VALUES[:3, :2].T
    with pytest.raises(zj.ArgumentError, match="the view is of"):
        array.write(other.lazy[0], 1)
    with pytest.raises((zj.ArgumentError, zj.UnsupportedError)):
        array.write(array.lazy[0].pad(1), 1)
    assert_stored(tmp_path / "a", expected)


def test_records_are_assigned_whole(host, tmp_path):
    array = host.create(tmp_path, data=[(1, 2.5)], dtype="i4,f8", zarr_format=2)
    with pytest.raises(zj.UnsupportedError, match="fields"):
        array["f0"] = 7
    assert_stored(tmp_path, np.array([(1, 2.5)], "i4,f8"), by_tensorstore=False)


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
            tmp_path, shape=values.shape, dtype="int32", chunks=(1, -1), compressors="gzip"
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
        options = {"dtype": "int32", "chunks": (1, -1), "compressors": "gzip"}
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
