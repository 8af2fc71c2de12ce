"""Seeded random arrays, written by zarr-python, and random selections of them."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numcodecs
import numpy as np
import zarr
from zarr import codecs

from stores import sample

DTYPES = "bool i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f4 f8 c8 c16".split()  # noqa: SIM905
BLOSC_NAMES = ["lz4", "lz4hc", "zstd", "zlib", "blosclz"]


@dataclass(frozen=True)
class Case:
    path: Path
    # The whole array, as zarr-python reads it.
    values: np.ndarray
    description: str


def pick(rng, options):
    return options[rng.integers(len(options))]


def make_case(path, seed, *, large, dtype=None, shape=None):
    """A `large` case has chunks of 150 kB to 1 MB, which hold many compressed blocks."""
    rng = np.random.default_rng([seed, large])
    dtype = np.dtype(dtype or pick(rng, DTYPES))
    if shape is None:
        elements = rng.integers(150_000, 1_000_000) // dtype.itemsize if large else 60
        chunks = shape_of_about(rng, elements, rng.integers(1, 5))
        growth = (6 if large else 40) ** (1 / len(chunks))
        shape = tuple(max(1, round(edge * rng.uniform(0.8, growth))) for edge in chunks)
    else:
        chunks = tuple(int(rng.integers(extent // 3, extent + 2)) or 1 for extent in shape)
    layout = pick(rng, [v2_layout, v3_layout, v3_layout])(rng, dtype, chunks)
    fill = sample((1,), dtype, seed)[0] if dtype.kind in "biu" else pick(rng, [0, 1.5, np.nan])

    with warnings.catch_warnings(action="ignore"):
        array = zarr.create_array(path, shape=shape, fill_value=fill, **layout)
        values = sample(shape, dtype, seed)
        # Chunks that hold only the fill value are not stored.
        for _ in range(rng.integers(3)):
            starts = [rng.integers(-(-n // c)) * c for n, c in zip(shape, chunks, strict=True)]
            values[tuple(slice(s, s + c) for s, c in zip(starts, chunks, strict=True))] = fill
        array[...] = values
        return Case(path, np.asarray(array[...]), f"seed {seed}: {array.metadata.to_dict()}")


def shape_of_about(rng, elements, ndim):
    return tuple(max(1, round(elements**share)) for share in rng.dirichlet([3] * ndim))


def _blosc_options(rng):
    blocksize = pick(rng, [0, 4096, 16384, int(rng.integers(1000, 40000))])
    return {
        "cname": pick(rng, BLOSC_NAMES),
        "clevel": pick(rng, [0, 1, 1, 3, 3]),
        "blocksize": blocksize,
    }


def v2_layout(rng, dtype, chunks):
    blosc = numcodecs.Blosc(shuffle=pick(rng, [-1, 0, 1, 2]), **_blosc_options(rng))
    others = [numcodecs.Zstd(1), numcodecs.LZ4(), numcodecs.Zlib(1), numcodecs.GZip(1), None]
    return {
        "zarr_format": 2,
        "dtype": dtype.newbyteorder(pick(rng, "<>")),
        "chunks": chunks,
        "order": pick(rng, "CF"),
        "filters": pick(rng, [None, None, [numcodecs.Shuffle(dtype.itemsize)]]),
        "compressors": pick(rng, [blosc] * 5 + others),
        "chunk_key_encoding": {"name": "v2", "separator": pick(rng, "./")},
    }


def v3_layout(rng, dtype, chunks):
    def transpose():
        order = rng.permutation(len(chunks)).tolist()
        return pick(rng, [[], [codecs.TransposeCodec(order=order)]])

    blosc = codecs.BloscCodec(
        shuffle=pick(rng, ["noshuffle", "shuffle", "bitshuffle"]),
        typesize=pick(rng, [dtype.itemsize] * 3 + [1, 3, 8]),
        **_blosc_options(rng),
    )
    zstd = codecs.ZstdCodec(level=1, checksum=pick(rng, [False, True]))
    compressors = pick(rng, [[blosc]] * 4 + [[zstd], [zstd], [codecs.GzipCodec(level=1)], []])
    compressors = compressors + pick(rng, [[], [], [], [codecs.Crc32cCodec()]])
    filters, serializer = transpose(), codecs.BytesCodec(endian=pick(rng, ["little", "big"]))

    for _ in range(pick(rng, [0, 0, 1, 1, 2])):
        serializer = codecs.ShardingCodec(
            chunk_shape=chunks,
            codecs=[*filters, serializer, *compressors],
            index_codecs=[codecs.BytesCodec(), *pick(rng, [[], [codecs.Crc32cCodec()]])],
            index_location=pick(rng, ["start", "end"]),
        )
        filters, compressors = [], []
        chunks = tuple(edge * int(rng.integers(1, 3)) for edge in chunks)
    return {
        "dtype": dtype,
        "chunks": chunks,
        "filters": filters,
        "serializer": serializer,
        "compressors": compressors,
    }


def random_slice(rng, extent):
    start, stop = sorted(rng.integers(0, extent + 1, 2).tolist())
    step = pick(rng, [1, 1, 1, 2, 3, extent // 3 + 1])
    return pick(
        rng,
        [
            slice(None),
            slice(start, stop + 1, step),
            slice(start, stop + 1, step),
            slice(start - extent, None, step),
            slice(stop, start or None, -step),
        ],
    )


def random_basic(rng, shape):
    return tuple(
        int(rng.integers(-n, n)) if rng.random() < 0.25 else random_slice(rng, n) for n in shape
    )


def random_outer(rng, shape):
    def item(basic, extent):
        indices = rng.integers(-extent, extent, rng.integers(1, 12))
        return pick(
            rng, [basic, basic, indices, np.sort(indices).tolist(), rng.random(extent) < 0.4]
        )

    return tuple(map(item, random_basic(rng, shape), shape))


def random_points(rng, shape):
    if rng.random() < 0.3:
        return rng.random(shape) < min(0.5, 500 / math.prod(shape))
    arrangements = [(7, 30), (7, 1), (30,)]
    return tuple(rng.integers(-n, n, pick(rng, arrangements)) for n in shape)


def take_outer(values, key):
    """What an outer selection with an item for every dimension means."""
    for axis in reversed(range(len(key))):
        values = values[(slice(None),) * axis + (key[axis], ...)]
    return values


def random_strided(rng, shape):
    """The shape of an array, and a function that cuts a view of `shape` from such an array."""
    order = rng.permutation(len(shape)).tolist()
    steps = [pick(rng, [1, 1, 2, -1]) for _ in shape]
    whole = tuple(shape[axis] * abs(step) + 2 for axis, step in zip(order, steps, strict=True))
    margins = tuple(slice(1, -1) for _ in shape)
    strides = tuple(slice(None, None, step) for step in steps)
    return whole, lambda array: array[*margins, ...][*strides, ...].transpose(
        np.argsort(order).tolist()
    )
