"""What the GPU's own encoders and filters store, judged by the peers and the host's encoder."""

import itertools
import json

import numcodecs as nc
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import Backend, counting
from codec_cases import FLOATS, as_v3, codec, edge_values
from stores import CRC32C, sample
from written import assert_stored, chunk_keys, files_in, writer

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def sides(counts):
    return counts["bytes_encoded_gpu"], counts["bytes_encoded_cpu"]


def store(backend, path, values, encoder="native", **options):
    """Returns how many bytes the GPU and the host have encoded."""
    context = writer(backend, encoder)
    with counting(context) as counts:
        context.create(path, data=backend.to_device(values), overwrite=True, fsync=False, **options)
    return sides(counts)


def stored_size(path):
    return sum((path / key).stat().st_size for key in chunk_keys(path))


# Compressors


def v2(compressor, *filters):
    return {"zarr_format": 2, "compressors": compressor, "filters": filters or None}


COMPRESSORS = {
    "zstd": {"compressors": "zstd"},
    "zstd-checksum": {"compressors": codec("zstd", level=1, checksum=True)},
    "gzip": {"compressors": "gzip"},
    "gzip-0-crc32c": {"compressors": [codec("gzip", level=0), CRC32C]},
    "zlib": v2(nc.Zlib(4)),
    "lz4": v2(nc.LZ4()),
    "netcdf": v2(nc.Fletcher32(), nc.Shuffle(2), nc.Zlib(1)),
    "shuffle-blosc": v2(nc.Blosc("lz4", 5, 2), nc.Shuffle(2)),
    "blosc-lz4": v2(nc.Blosc("lz4", 5, 1)),
    "blosc-lz4hc": v2(nc.Blosc("lz4hc", 5, 0)),
    "blosc-zstd": v2(nc.Blosc("zstd", 1, 2)),
    "blosc-zlib": v2(nc.Blosc("zlib", 3, 1)),
    "blosc-level-0": v2(nc.Blosc("blosclz", 0, 1)),
}
BEYOND_TENSORSTORE = {"lz4", "netcdf", "shuffle-blosc"}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_the_peers_read_every_compressor(gpu_backend, tmp_path, name):
    """Chunks that compress, that do not, and that are constant, around the sizes of blocks."""
    rng = np.random.default_rng(0)
    for dtype, length in [("<u2", 1), ("<u2", 11), (">f4", 8200), ("<u8", 35_001)]:
        native = np.dtype(dtype).newbyteorder("=")
        noise = rng.integers(1, 127, length * native.itemsize, "u1").view(native)
        values = np.stack([sample((length,), native), noise, np.full(length, 7, native)])
        options = {"chunks": (1, length), "dtype": dtype} | COMPRESSORS[name]
        assert store(gpu_backend, tmp_path, values, **options) == (values.nbytes, 0)
        assert_stored(tmp_path, values, dtype, by_tensorstore=name not in BEYOND_TENSORSTORE)
    assert "0" in name or stored_size(tmp_path) < 0.6 * values.nbytes


@pytest.mark.gpu
@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_gpu_stores_the_same_bytes_on_every_run(tmp_path, name):
    """And those that its code gives on the host."""
    values = sample((6, 100_000), "u4")
    backends = [Backend("cuda")] * 3
    if Backend("emulated").context().device_name == "emulated":
        backends.append(Backend("emulated"))
    runs = []
    for backend in backends:
        store(backend, tmp_path, values, chunks=(2, 100_000), **COMPRESSORS[name])
        runs.append(files_in(tmp_path))
    assert all(run == runs[0] for run in runs)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["zstd-checksum", "gzip", "zlib", "lz4"])
def test_a_long_chunk(tmp_path, name):
    values = np.resize(sample((1_000_003,), "u2"), 20_000_001)
    options = {"chunks": values.shape} | COMPRESSORS[name]
    assert store(Backend("cuda"), tmp_path, values, **options) == (values.nbytes, 0)
    assert_stored(tmp_path, values, by_tensorstore=name not in BEYOND_TENSORSTORE)


@pytest.mark.parametrize(
    ("compressor", "on_gpu"),
    [
        (nc.Zstd(0), True),
        (nc.Zstd(12), False),
        (nc.Zlib(1), True),
        (nc.GZip(9), False),
        (nc.LZ4(), True),
        (nc.Blosc("zstd", 1), True),
        (nc.Blosc("zstd", 8), False),
        (nc.Blosc("zlib", 5), True),
        (nc.Blosc("zlib", 6), False),
        (nc.Blosc("lz4hc", 9), False),
        (nc.Blosc("blosclz", 5), False),
    ],
    ids=repr,
)
def test_auto_leaves_high_levels_to_the_host(gpu_backend, tmp_path, compressor, on_gpu):
    values = sample((2**18,), "u4")
    options = {"chunks": values.shape} | v2(compressor)
    expected = (values.nbytes, 0) if on_gpu else (0, values.nbytes)
    assert store(gpu_backend, tmp_path, values, "auto", **options) == expected
    assert store(gpu_backend, tmp_path, values[:99], "auto", **v2(compressor)) == (0, 396)


def test_nvcomp_takes_only_what_it_has(gpu_backend, tmp_path):
    values = sample((3, 20_000), "u2")
    for name in ("zstd-checksum", "lz4", "blosc-lz4hc", "blosc-zstd", "gzip", "blosc-zlib"):
        options = {"chunks": (1, 20_000)} | COMPRESSORS[name]
        gpu, _ = store(gpu_backend, tmp_path, values, "nvcomp", **options)
        assert gpu == (0 if name in ("gzip", "blosc-zlib") else values.nbytes)
        assert_stored(tmp_path, values, by_tensorstore=name not in BEYOND_TENSORSTORE)
        assert name != "zstd-checksum" or (tmp_path / "c/0/0").read_bytes()[4] & 4


def test_the_native_encoder_needs_a_gpu():
    with pytest.raises(zj.ArgumentError, match="native encoder needs a GPU"):
        Backend("host").new_context(encoder="native")


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "c16"])
def test_values_at_every_alignment(gpu_backend, tmp_path, dtype):
    """Elements are gathered as wider words only where both sides allow that."""
    array = writer(gpu_backend).create(
        tmp_path, shape=(6, 48), dtype=dtype, chunks=(3, 24), compressors=None, fsync=False
    )
    expected = np.zeros(array.shape, dtype)
    for seed, (stride, skip, start, width) in enumerate(
        itertools.product([40, 42], [0, 2, 3], [0, 4, 7], [32, 34, 35])
    ):
        base = sample((6, stride), dtype, seed)
        expected[:, start : start + width] = base[:, skip : skip + width]
        array[:, start : start + width] = gpu_backend.to_device(base)[:, skip : skip + width]
        assert np.asarray(array).tobytes() == expected.tobytes(), seed
    assert_stored(tmp_path, expected)


# Shards that are encoded in several parts


@pytest.mark.parametrize("encoder", ["native", "host"])
def test_a_shard_of_many_parts_is_stored_whole_or_not_at_all(gpu_backend, tmp_path, encoder):
    values = np.resize(sample((70_001,), "i2"), (40, 2**16)).astype("i4")
    layout = {"chunks": (1, 2**16), "shards": values.shape, "compressors": None}
    context = writer(gpu_backend, encoder, least_memory=True)
    array = context.create(tmp_path, data=gpu_backend.to_device(values), **layout)
    assert_stored(tmp_path, values)
    wrong = values.astype("i8") + 1
    wrong[-2, 5] = 2**40
    with pytest.raises(zj.ArgumentError, match=str(2**40)):
        array[...] = gpu_backend.to_device(wrong)
    assert chunk_keys(tmp_path) == ["c/0/0"]
    assert_stored(tmp_path, values)


# Filters


def outcomes(backend, path, encoder, rows, options):
    """Of writing each row as a chunk: its bytes or the refusal. And what the GPU encoded."""
    layout = {"shape": (len(rows), len(rows[0])), "chunks": (1, len(rows[0])), "fill_value": 0}
    context = writer(backend, encoder)
    array = context.create(
        path,
        dtype=rows[0].dtype,
        overwrite=True,
        fsync=False,
        **layout | {"compressors": None} | options,
    )
    refusals = {}
    with counting(context) as counts:
        for i, row in enumerate(rows):
            try:
                array[i] = backend.to_device(row.astype(row.dtype.newbyteorder("=")))
            except zj.ArgumentError as error:
                refusals[i] = str(error)
    return (files_in(path), refusals), counts["bytes_encoded_gpu"]


def extremes(dtype):
    """The ends of every type's range, as far as `dtype` has them."""
    dtype = np.dtype(dtype)
    powers = [sign * 2**bits for sign in (1, -1) for bits in (7, 8, 15, 16, 31, 63)]
    whole = [power + step for power in powers for step in (-1, 0)] + [-1, 65519, 65520]
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        inside = [n for n in whole if limits.min <= n <= limits.max]
        return np.array([*inside, limits.min, limits.max], dtype)
    special = [np.inf, -np.inf, np.nan, -0.0, -0.9, 0.5, 2.5, 1e39, np.finfo(dtype).max]
    signalling = (np.array([-np.inf], dtype).view(f"u{dtype.itemsize}") + 5).view(dtype)
    return np.concatenate([np.array(list(map(float, whole)) + special).astype(dtype), signalling])


def assert_as_on_the_host(backend, path, dtype, options, *, on_gpu=True):
    """Ordinary values stay on the GPU, and each extreme one gets the host's bits or refusal."""
    __tracebackhide__ = True
    ordinary = np.array([9, 20, 21, 40, 41, 60], dtype)
    if ordinary.dtype.kind == "f":
        ordinary = (ordinary + 0.375).astype(dtype)
    rows = [ordinary] + [np.array([10, 11, 12, 13, 14, 15], dtype) for _ in extremes(dtype)]
    for row, value in zip(rows[1:], extremes(dtype), strict=True):
        row[-1] = value
    ours, gpu_bytes = outcomes(backend, path, "native", rows, options)
    assert ours == outcomes(backend, path, "host", rows, options)[0], (dtype, options)
    assert (gpu_bytes > 0) == on_gpu, (dtype, options)


NUMBERS = ["int8", "uint16", "int32", "uint64", "int64", *FLOATS]
ENCODED = ["uint8", "int16", "int64", "float16", "float32"]


@pytest.mark.parametrize("decoded", NUMBERS)
@pytest.mark.parametrize("name", ["astype", "delta", "fixedscaleoffset"])
def test_numcodecs_filters_match_the_host(gpu_backend, tmp_path, name, decoded):
    for turn, encoded in enumerate(ENCODED):
        on_gpu = name != "delta" or decoded in FLOATS or encoded not in FLOATS
        if name == "astype":
            one = nc.AsType(encoded, decoded)
        elif name == "delta":
            one = nc.Delta(decoded, encoded)
        else:
            offset, scale = [(7.1, 1.3), (7, 2), (7, 0.3)][turn % 3]
            one = nc.FixedScaleOffset(offset, scale, decoded, encoded)
            on_gpu = not (decoded.endswith("int64") and isinstance(offset, int))
        assert_as_on_the_host(gpu_backend, tmp_path, decoded, v2(None, one), on_gpu=on_gpu)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_v3_filters_match_the_host(gpu_backend, tmp_path, dtype):
    real, unsigned = dtype in FLOATS, dtype.startswith("u")
    for one in (
        codec("scale_offset", offset=0.3 if real else 5, scale=1.7 if real else 2),
        codec("scale_offset", offset=0, scale=1 if unsigned else -1),
        codec("cast_value", data_type="uint8", rounding="towards-positive"),
        codec("cast_value", data_type="float16", out_of_range="clamp"),
    ):
        options = {"filters": [one], "serializer": codec("bytes", endian="big")}
        assert_as_on_the_host(gpu_backend, tmp_path, dtype, options)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_filters_match_the_host_on_any_bits(gpu_backend, tmp_path, dtype):
    rows = [np.concatenate([edge_values(dtype), extremes(dtype)])]
    mantissa = np.finfo(dtype).nmant
    rounders = [nc.BitRound(bits) for bits in (0, 3, mantissa - 1, mantissa)]
    for one in (*rounders, nc.Quantize(2, dtype), nc.Quantize(-1, dtype, "f8")):
        ours, gpu_bytes = outcomes(gpu_backend, tmp_path, "native", rows, v2(None, one))
        assert ours == outcomes(gpu_backend, tmp_path, "host", rows, v2(None, one))[0], one
        assert gpu_bytes == rows[0].nbytes


TRANSPOSE = codec("transpose", order=[1, 0])


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (">i4", v2(None, nc.Delta(">i4", "<i2"), nc.Delta("<i2", ">i2"))),
        (">f8", v2(None, nc.FixedScaleOffset(5, 10, ">f8", ">u2"), nc.Delta(">u2"), nc.Shuffle(2))),
        ("<i2", v2(None, nc.Shuffle(2), nc.Delta("<i4"), nc.Shuffle(3))),
        (">c8", v2(None, nc.Delta(">c8"))),
        ("<c16", v2(None, nc.AsType(">c8", "<c16"))),
        ("<f8", v2(None, nc.AsType("<f4", "<f8"), nc.BitRound(7))),
        ("<f4", {"filters": [as_v3(nc.BitRound(5)), TRANSPOSE], "compressors": None}),
    ],
)
def test_chains_of_filters_store_zarr_pythons_bytes(gpu_backend, tmp_path, dtype, options):
    wave = 50 + 40 * np.sin(np.arange(120 * 300).reshape(120, 300) / 9)
    values = (wave * (1 + 2j if "c" in dtype else 1)).astype(np.dtype(dtype).newbyteorder("="))
    layout = {"shape": values.shape, "chunks": (60, 300), "dtype": dtype} | options
    zarr.create_array(tmp_path / "theirs", **layout)[...] = values
    zarr.create_array(tmp_path / "ours", **layout)
    context = writer(gpu_backend)
    with counting(context) as counts:
        context.open(tmp_path / "ours", "r+")[...] = gpu_backend.to_device(values)
    assert sides(counts) == (values.nbytes, 0)
    assert files_in(tmp_path / "ours") == files_in(tmp_path / "theirs")


def test_a_horizontal_predictor(gpu_backend, tmp_path):
    values = sample((5, 300), "u2")
    store(gpu_backend, tmp_path, values + 1, chunks=values.shape, **v2(None))
    document = json.loads((tmp_path / ".zarray").read_text())
    predictor = {"id": "imagecodecs_delta", "shape": values.shape, "dtype": "<u2", "axis": -1}
    (tmp_path / ".zarray").write_text(json.dumps(document | {"filters": [predictor]}))
    context = writer(gpu_backend)
    with counting(context) as counts:
        context.open(tmp_path, "r+")[...] = gpu_backend.to_device(values)
    assert sides(counts) == (values.nbytes, 0)
    assert (tmp_path / "0.0").read_bytes() == np.diff(values, prepend=np.uint16(0)).tobytes()


@pytest.mark.parametrize("shards", [None, (4, 600)])
def test_the_host_encodes_only_chunks_with_padding_in_doubt(gpu_backend, tmp_path, shards):
    values = np.arange(4 * 500, dtype="f4").reshape(4, 500) / 2
    packing = as_v3(nc.FixedScaleOffset(0, 2, "<f4", "<i2"))
    options = {"chunks": (2, 200), "shards": shards, "filters": [packing], "fill_value": np.nan}
    assert store(gpu_backend, tmp_path, values, compressors="zstd", **options) == (6400, 3200)
    assert_stored(tmp_path, values, by_tensorstore=False)


def test_the_hosts_threads_take_a_shard_that_is_mostly_in_doubt(gpu_backend, tmp_path):
    values = np.full((8, 1 << 18), np.nan, "f4")
    values[:, :1000] = np.arange(1000) / 2
    packing = as_v3(nc.FixedScaleOffset(0, 2, "<f4", "<i2"))
    options = {"chunks": (1, 1 << 18), "shards": values.shape, "filters": [packing]}
    context = writer(gpu_backend, "auto")
    array = context.create(tmp_path, shape=values.shape, dtype="f4", fill_value=np.nan, **options)
    array[0] = values[0] = 7
    with counting(context) as counts:
        array[:, :1000] = gpu_backend.to_device(values[:, :1000].copy())
    assert sides(counts) == (0, values.nbytes)
    stored = zarr.open_array(tmp_path)[...]
    np.testing.assert_array_equal(stored[:, :1000], values[:, :1000])
    np.testing.assert_array_equal(stored[0], values[0])
