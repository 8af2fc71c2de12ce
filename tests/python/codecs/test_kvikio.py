"""KvikIO's stores are read, and its `open_cupy_array` writes standard ones."""

import json
import runpy
import struct
import zlib
from types import SimpleNamespace

import numcodecs
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting
from library import SUPPORT
from stores import encode_with, sample, write_v2

FIXTURES = SUPPORT / "kvikio"
RECIPE = SimpleNamespace(**runpy.run_path(str(FIXTURES / "make_fixtures.py")))
VALUES = sample((300, 333))
CHUNKS = (170, 333)
LZ4, SNAPPY = 0, 1
# What nvCOMP does with a damaged stream is undefined.
OFF_THE_GPU = pytest.mark.parametrize("backend", ["host", "emulated"], indirect=True)


def codec(name, **configuration):
    """Stands for one of KvikIO's compressor objects."""
    return SimpleNamespace(get_config=lambda: {"id": name, **configuration})


def batch(algorithm, **options):
    return codec("nvcomp_batch", algorithm=algorithm, options=options)


def lz4_block(data):
    return bytes(numcodecs.LZ4().encode(data))[4:]


def snappy_literal(data):
    size, varint = len(data), b""
    while size >= 128:
        varint += bytes([size & 127 | 128])
        size >>= 7
    return varint + bytes([size, 62 << 2]) + (len(data) - 1).to_bytes(3, "little") + data


def container(data, form=LZ4, piece_size=1 << 16):
    """The streams are stored last to first, with gaps, as a GPU's blocks might finish."""
    data = bytes(data)
    encode = snappy_literal if form == SNAPPY else lz4_block
    streams = [encode(data[at : at + piece_size]) for at in range(0, len(data), piece_size)]
    offsets, payload = [], b""
    for stream in reversed(streams):
        offsets.insert(0, len(payload) + 3)
        payload += b"gap" + stream
    count = len(streams)
    header = struct.pack(
        "<6xBx3Q16xQI12x", form, len(payload), len(data), count, piece_size, 72 + 24 * count
    )
    table = struct.pack(f"<{2 * count}Q{8 * count}x", *offsets, *map(len, streams))
    return header + table + payload


ASSEMBLED = {
    "LZ4": (codec("nvcomp_LZ4"), container),
    "Snappy": (codec("nvcomp_Snappy", device_ordinal=0), lambda data: container(data, SNAPPY)),
    "batch-lz4": (batch("lz4"), numcodecs.LZ4().encode),
    "batch-lz4-bare": (batch("lz4", has_header=False), lz4_block),
    "batch-zstd": (batch("zstd"), numcodecs.Zstd().encode),
    "batch-snappy": (batch("snappy"), snappy_literal),
    "batch-deflate": (batch("deflate"), lambda data: zlib.compress(data, 1, wbits=-15)),
}
BATCHED = [name for name in ASSEMBLED if name.startswith("batch")]


def assemble(path, name, values=VALUES, chunks=CHUNKS):
    compressor, encode = ASSEMBLED[name]
    return write_v2(path, values, chunks, compressor=compressor, encode=encode)


def assert_read(backend, path, values):
    """By the backend's own decoders."""
    context = backend.forced()
    array = context.open(path)
    with counting(context) as growth:
        assert_same(array[...], values)
        assert_same(array[50:125:3, 7:-20], values[50:125:3, 7:-20])
        assert_same(array[109, -3:], values[109, -3:])
    if backend.name != "host":
        assert growth["bytes_decoded_cpu"] == growth["bytes_retried_on_cpu"] == 0
        assert growth["bytes_decoded_gpu"] > 0


@pytest.mark.parametrize("name", ["default", "default-one-piece", "LZ4", "compat-lz4", *BATCHED])
def test_stores_that_kvikio_wrote(backend, name):
    assert_read(backend, FIXTURES / f"{name}.zarr", RECIPE.values())


@pytest.mark.parametrize("name", RECIPE.PRIVATE)
def test_private_formats_say_how_to_convert(name):
    with pytest.raises(zj.UnsupportedError, match=r"nvcomp_.*CompatCompressor\.lz4"):
        zj.open(FIXTURES / f"{name}.zarr", device="cpu")[...]


@pytest.mark.parametrize("name", ASSEMBLED)
def test_assembled_stores(backend, tmp_path, name):
    assert_read(backend, assemble(tmp_path, name), VALUES)


@pytest.mark.parametrize(
    ("piece_size", "filters"),
    [
        pytest.param(4099, [], id="elements-across-pieces"),
        pytest.param(170 * 333, [], id="no-short-piece"),
        pytest.param(1 << 62, [], id="one-piece"),
        pytest.param(1 << 16, [numcodecs.Shuffle(4)], id="shuffled"),
    ],
)
def test_container_pieces(backend, tmp_path, piece_size, filters):
    def encode(data):
        return container(encode_with(filters, data), LZ4, piece_size)

    compressor = codec("nvcomp_LZ4")
    write_v2(tmp_path, VALUES, CHUNKS, compressor=compressor, filters=filters, encode=encode)
    assert_read(backend, tmp_path, VALUES)


def test_tiny_pieces_are_left_to_the_host(gpu_backend, tmp_path):
    values = VALUES[:9]
    write_v2(tmp_path, values, compressor=codec("nvcomp_LZ4"), encode=lambda d: container(d, 0, 7))
    with counting(gpu_backend.forced()) as growth:
        assert_same(gpu_backend.forced().open(tmp_path)[...], values)
    assert growth["bytes_decoded_cpu"] == values.nbytes


@pytest.mark.parametrize("name", ASSEMBLED)
def test_decoded_sizes_that_the_metadata_does_not_give(tmp_path, name):
    compressor, encode = ASSEMBLED[name]
    values, filters = np.zeros(50_000, "u1"), [numcodecs.Zlib(0)]
    write_v2(
        tmp_path,
        values,
        compressor=compressor,
        filters=filters,
        encode=lambda data: encode(encode_with(filters, data)),
    )
    assert_same(zj.open(tmp_path, device="cpu")[...], values)


def put(at, number, kind="Q"):
    def damage(stored):
        struct.pack_into(f"<{kind}", stored, at, number)
        return stored

    return damage


# The first chunk has four pieces: their offsets are at 72, and their sizes at 104.
DAMAGE = {
    "no header": (lambda stored: stored[:71], "cannot hold an nvCOMP header"),
    "half a table": (lambda stored: stored[:100], "a table of 4 pieces"),
    "short payload": (lambda stored: stored[:-1], "piece 0 claims"),
    "format": (put(6, 3, "B"), "format 3"),
    "decoded size": (put(16, 200_000), "holds 200000 bytes"),
    "no bytes": (put(16, 0), "do not make 0 bytes"),
    "count": (put(24, 1 << 61), "pieces of 65536 bytes do not make"),
    "no piece size": (put(48, 0), "pieces of 0 bytes"),
    "piece size": (put(48, 65540), "piece 0 of"),
    "payload in the header": (put(56, 8, "I"), "end by byte 8"),
    "payload in the table": (put(56, 128, "I"), "end by byte 128"),
    "payload beyond the end": (put(56, 1 << 31, "I"), "a table of 4 pieces"),
    "offset": (put(80, 2**64 - 1), "piece 1 claims"),
    "size": (put(112, 2**64 - 1), "piece 1 claims"),
    "no size": (put(120, 0), "piece 2 claims 0 bytes"),
    "short stream": (put(120, 9), "damaged"),
}


@pytest.mark.parametrize("name", ["LZ4", "Snappy"])
@OFF_THE_GPU
def test_damaged_containers(backend, tmp_path, name):
    chunk = assemble(tmp_path, name) / "0.0"
    stored = chunk.read_bytes()
    for damage, message in DAMAGE.values():
        chunk.write_bytes(damage(bytearray(stored)))
        with pytest.raises(zj.CorruptChunkError, match=message):
            backend.forced().open(tmp_path)[...]


@pytest.mark.parametrize("name", BATCHED)
@OFF_THE_GPU
def test_damaged_streams(backend, tmp_path, name):
    chunk = assemble(tmp_path, name) / "0.0"
    stored, encode, data = chunk.read_bytes(), ASSEMBLED[name][1], VALUES[:170].tobytes()
    for wrong in (b"", stored[: len(stored) // 2], encode(data[4:]), encode(data + bytes(4))):
        chunk.write_bytes(wrong)
        with pytest.raises(zj.CorruptChunkError, match=r"0\.0"):
            backend.forced().open(tmp_path)[...]


def test_an_unknown_algorithm_is_named(tmp_path):
    write_v2(tmp_path, VALUES, compressor=batch("brotli"), encode=bytes)
    with pytest.raises(zj.UnsupportedError, match="brotli"):
        zj.open(tmp_path, device="cpu")[...]


def open_array(store, *arguments, **keywords):
    return zj.open_cupy_array(store, *arguments, device="cpu", **keywords)


def metadata_of(path):
    return json.loads((path / ".zarray").read_text())


@pytest.mark.parametrize("name", ASSEMBLED)
def test_kvikio_codecs_are_only_read(tmp_path, name):
    array = open_array(assemble(tmp_path / "old", name))
    with pytest.raises(zj.UnsupportedError, match="zarrjet copy"):
        array[:5] = 1
    assert_same(array[...], VALUES)
    with pytest.raises(zj.UnsupportedError, match="not standard"):
        zj.create(
            tmp_path / "new",
            data=VALUES,
            zarr_format=2,
            compressors=ASSEMBLED[name][0],
            device="cpu",
        )
    assert not (tmp_path / "new").exists()


def test_defaults(backend, tmp_path):
    array = zj.open_cupy_array(tmp_path, shape=(30, 40), context=backend.context())
    values = np.arange(1200.0).reshape(30, 40)
    array[:20] = backend.to_device(values[:20])
    values[20:] = 0
    assert type(array[...]).__module__ == ("cupy" if backend.name == "cuda" else "numpy")
    assert_same(zarr.open_array(tmp_path, mode="r", zarr_format=2)[...], values)


@pytest.mark.parametrize(
    ("compressor", "stored"),
    [
        (numcodecs.Zstd(5), {"id": "zstd", "level": 5}),
        (numcodecs.Blosc("zstd", 2, 2), {"id": "blosc", "cname": "zstd", "shuffle": 2}),
        (SimpleNamespace(cpu=numcodecs.LZ4(), gpu=batch("lz4")), {"id": "lz4"}),
        (codec("nvcomp_Snappy"), {"id": "blosc", "cname": "lz4"}),
        ({"id": "nvcomp_Cascaded"}, {"id": "blosc", "cname": "zstd"}),
        (batch("LZ4", has_header=False), {"id": "lz4"}),
        (batch("gdeflate"), {"id": "zstd"}),
        (None, {}),
    ],
)
def test_compressors_become_standard(tmp_path, compressor, stored):
    open_array(tmp_path, "w", compressor, shape=VALUES.shape, dtype="f4")[...] = VALUES
    actual = metadata_of(tmp_path)["compressor"] or {}
    assert actual.items() >= stored.items()
    assert bool(actual) == bool(stored)
    assert_same(zarr.open_array(tmp_path, mode="r")[...], VALUES)


def test_keywords_of_zarr_2(tmp_path):
    values = np.arange(120, dtype="<i2").reshape(4, 5, 6)
    array = open_array(
        tmp_path,
        meta_array=np.empty(()),
        path="/deep//down",
        shape=values.shape,
        chunks=(2, None),
        dtype=values.dtype,
        fill_value=7,
        order="F",
        filters=[numcodecs.Delta("<i2")],
        dimension_separator="/",
        synchronizer=object(),
        cache_metadata=False,
        write_empty_chunks=True,
        zarr_version=2,
    )
    array[:2] = values[:2]
    values[2:] = 7
    other = zarr.open_group(tmp_path, mode="r", zarr_format=2)["deep"]["down"]
    assert (other.chunks, other.order, other.filters[0].codec_id) == ((2, 5, 6), "F", "delta")
    assert (tmp_path / "deep/down/0/0/0").is_file()
    assert_same(other[...], values)
    assert_same(open_array(tmp_path, "r", path="deep/down")[...], values)


def test_modes(tmp_path):
    path = tmp_path / "array"
    for mode in ("r", "r+", "a"):
        with pytest.raises(zj.NotFoundError):
            open_array(path, mode)
    open_array(path, "w-", shape=3, dtype="i1")[:] = 1
    open_array(path, "a", shape=9)[0] = 2
    open_array(path, "r+")[1] = 3
    for mode in ("w-", "x"):
        with pytest.raises(zj.ExistsError):
            open_array(path, mode, shape=3)
    with pytest.raises(zj.ReadOnlyError):
        open_array(path, "r")[2] = 4
    with pytest.raises(zj.ArgumentError, match="shape"):
        open_array(path, "w")
    assert open_array(path)[:].tolist() == [2, 3, 1]
    assert open_array(path, "w", shape=2)[:].tolist() == [0, 0]


def test_what_is_no_array_is_kept(tmp_path):
    zarr.create_group(tmp_path / "group", zarr_format=2)
    for keywords in ({"mode": "r"}, {"shape": 3}):
        with pytest.raises(zj.ArgumentError, match="is a group"):
            open_array(tmp_path / "group", **keywords)
    for mode in ("a", "w"):
        with pytest.raises(zj.ExistsError):
            open_array(tmp_path, mode, shape=3)
    assert (tmp_path / "group/.zgroup").is_file()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mode": "rw"}, "mode"),
        ({"store": 3}, "must be a path"),
        ({"path": "a/../../b"}, r"\.\."),
        ({"meta_array": []}, "meta_array"),
        ({"compressor": batch("brotli")}, "brotli"),
        ({"chunk_store": "elsewhere"}, "chunk_store"),
        ({"object_codec": numcodecs.JSON()}, "object_codec"),
        ({"zarr_version": 3}, "zarrjet.create"),
        ({"shpae": 3}, "shpae"),
    ],
)
def test_bad_arguments(tmp_path, keywords, message):
    with pytest.raises(zj.Error, match=message):
        zj.open_cupy_array(**{"store": tmp_path, "shape": 3, "device": "cpu", **keywords})
    assert not list(tmp_path.iterdir())
