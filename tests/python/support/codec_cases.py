"""The codec configurations and values that the tests of decoding and encoding share."""

import lzma

import numcodecs as nc
import numpy as np
import zarr

SHAPE, CHUNKS = (21, 50), (12, 32)
INTEGERS = [f"{sign}int{size}" for sign in ("", "u") for size in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
ROUNDINGS = ["nearest-even", "towards-zero", "towards-positive", "towards-negative", "nearest-away"]
BRANCH_AND_DELTA = [
    {"id": lzma.FILTER_X86},
    {"id": lzma.FILTER_DELTA, "dist": 4},
    {"id": lzma.FILTER_LZMA2, "preset": 1},
]
COMPRESSORS = [
    *(nc.Blosc(name) for name in ("blosclz", "lz4", "zstd")),
    nc.Zstd(checksum=True),
    nc.LZ4(),
    nc.GZip(),
    nc.Zlib(),
    nc.BZ2(),
    nc.LZMA(),
    nc.LZMA(lzma.FORMAT_ALONE),
    nc.LZMA(filters=BRANCH_AND_DELTA),
    nc.LZMA(lzma.FORMAT_RAW, filters=BRANCH_AND_DELTA),
    nc.LZMA(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, "lc": 1, "pb": 0}]),
]
CHECKSUMS = [
    *(kind(end) for kind in (nc.CRC32, nc.CRC32C, nc.Adler32) for end in ("start", "end")),
    nc.Fletcher32(),
    nc.JenkinsLookup3(initval=7),
]


def label(value):
    return getattr(value, "codec_id", None)


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


def as_v3(v2_codec):
    configuration = v2_codec.get_config()
    return codec("numcodecs." + configuration.pop("id"), **configuration)


def shard(chunks, *codecs, index=("crc32c",), endian="little", **more):
    index_codecs = [codec("bytes", endian=endian), *({"name": name} for name in index)]
    inner = list(codecs) or [codec("bytes", endian=endian)]
    return codec(
        "sharding_indexed", chunk_shape=chunks, codecs=inner, index_codecs=index_codecs, **more
    )


def smooth(dtype):
    values = 50 + 40 * np.sin(np.arange(np.prod(SHAPE)).reshape(SHAPE) / 9)
    kind = np.dtype(dtype).kind
    return (values > 50 if kind == "b" else values * (1 + 2j if kind == "c" else 1)).astype(dtype)


def edge_values(dtype):
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(200 * np.dtype(dtype).itemsize), dtype)
    ties = (np.arange(-20, 20) / 4 if dtype in FLOATS else np.arange(2040, 2060)).astype(dtype)
    return np.concatenate([values[np.isfinite(values)], ties])


TRANSPOSE = codec("transpose", order=[1, 0])


def write(path, values, compressors=None, chunks=CHUNKS, **options):
    config = {"write_empty_chunks": True}
    return zarr.create_array(
        path, data=values, chunks=chunks, compressors=compressors, config=config, **options
    )


def write_v2(path, values, *codecs, **options):
    return write(path, values, codecs[-1], filters=codecs[:-1], zarr_format=2, **options)
