"""Damaged stores raise errors that name the key, and leave the context usable.

nvCOMP's behaviour on a damaged stream is undefined. So only DAMAGE, which framing or a checksum
over a valid stream reveals, goes to nvCOMP; STREAM_DAMAGE is for the other decoders.
"""

import json

import numcodecs
import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, counting
from stores import (
    BLOSC_HEADER,
    BYTES,
    CRC32C,
    blosc,
    blosc_starts,
    flip,
    patch,
    sample,
    unsized_zstd,
    write_v2,
    write_v3,
)

BLOSC, BLOSC_ZSTD = blosc("lz4"), blosc("zstd", 2, blocksize=4096)
ZSTD, CHECKED_ZSTD = numcodecs.Zstd(1), numcodecs.Zstd(1, checksum=True)
LZ4, GZIP, ZLIB = numcodecs.LZ4(), numcodecs.GZip(1), numcodecs.Zlib(1)


def halve(stored):
    return stored[: len(stored) // 2]


def resize(codec, change, encode=None):
    """Replaces a chunk by a valid one that holds `change` more bytes."""

    def damage(stored):
        data = bytes(codec.decode(stored))
        return (encode or codec.encode)((data + data)[: len(data) + change])

    return damage


def first_stream_length(length):
    return lambda stored: patch(stored, blosc_starts(stored)[0], "<i", length)


def scribble(stored):
    at = len(stored) // 2
    return stored[:at] + b"\xff" * 2000 + stored[at + 2000 :]


def scribble_first_stream(stored):
    at = blosc_starts(stored)[0] + 4
    return stored[:at] + b"\xff" * 40 + stored[at + 40 :]


DAMAGE = {
    "plain-truncated": (None, halve),
    "plain-too-long": (None, lambda s: s + b"more"),
    "plain-empty": (None, lambda s: b""),
    "blosc-truncated": (BLOSC, halve),
    "blosc-last-byte-lost": (BLOSC_ZSTD, lambda s: s[:-1]),
    "blosc-half-a-header": (BLOSC, lambda s: s[:9]),
    "blosc-empty": (BLOSC, lambda s: b""),
    "blosc-memcpyed-truncated": (blosc(clevel=0), halve),
    "blosc-start-past-the-end": (BLOSC, lambda s: patch(s, BLOSC_HEADER, "<i", len(s) + 8)),
    "blosc-start-negative": (BLOSC_ZSTD, lambda s: patch(s, BLOSC_HEADER + 4, "<i", -64)),
    "blosc-start-in-the-header": (BLOSC_ZSTD, lambda s: patch(s, BLOSC_HEADER, "<i", 2)),
    "blosc-block-size-zero": (BLOSC, lambda s: patch(s, 8, "<i", 0)),
    "blosc-type-size-zero": (BLOSC, lambda s: patch(s, 3, "B", 0)),
    "blosc-stream-too-long": (BLOSC, first_stream_length(2**30)),
    "blosc-stream-negative": (BLOSC_ZSTD, first_stream_length(-5)),
    "blosc-too-short": (BLOSC, resize(BLOSC, -4)),
    "blosc-too-long": (BLOSC, resize(BLOSC, 4)),
    "zstd-truncated": (ZSTD, halve),
    "zstd-not-a-frame": (ZSTD, lambda s: flip(s, 0)),
    "zstd-too-short": (ZSTD, resize(ZSTD, -4)),
    "zstd-too-long": (ZSTD, resize(ZSTD, 4)),
    "zstd-unsized-too-short": (ZSTD, resize(ZSTD, -4, unsized_zstd)),
    "zstd-extra-frame": (ZSTD, lambda s: s + ZSTD.encode(b"more")),
    "zstd-checksum": (CHECKED_ZSTD, lambda s: flip(s, -1)),
    "lz4-too-short": (LZ4, resize(LZ4, -4)),
    "lz4-too-long": (LZ4, resize(LZ4, 4)),
    "gzip-not-a-member": (GZIP, lambda s: flip(s, 0)),
    "gzip-too-long": (GZIP, resize(GZIP, 4)),
    "gzip-checksum": (GZIP, lambda s: flip(s, -6)),
    "zlib-header": (ZLIB, lambda s: flip(s, 0)),
    "zlib-too-short": (ZLIB, resize(ZLIB, -4)),
    "zlib-checksum": (ZLIB, lambda s: flip(s, -1)),
    "crc32c": (numcodecs.CRC32C(), lambda s: flip(s, 100)),
}

STREAM_DAMAGE = {
    "blosc-lz4": (blosc("lz4", 0), scribble_first_stream),
    "blosc-zstd": (blosc("zstd", 0), scribble_first_stream),
    "blosclz": (blosc("blosclz", 1), scribble_first_stream),
    "zstd": (CHECKED_ZSTD, scribble),
    "lz4": (LZ4, scribble),
    "lz4-truncated": (LZ4, halve),
    "gzip": (GZIP, scribble),
    "gzip-truncated": (GZIP, halve),
    "zlib": (ZLIB, scribble),
    "zlib-truncated": (ZLIB, halve),
    "zlib-too-long": (ZLIB, resize(ZLIB, 4)),
    "zstd-unsized-too-long": (ZSTD, resize(ZSTD, 4, unsized_zstd)),
    "bz2": (numcodecs.BZ2(1), scribble),
}


@pytest.fixture(params=[5_000, 80_000], ids=["small", "large"])
def values(request):
    """Three chunks. A small Blosc chunk is fetched whole, and a large one table first."""
    return sample((3, request.param))


def assert_only_row_1_fails(context, path, values, key, error=zj.CorruptChunkError):
    array = context.open(path)
    for read in (lambda: array[...], lambda: array.lazy[1].read_async().result()):
        with pytest.raises(error) as caught:
            read()
        assert str(path) in str(caught.value)
        assert key in str(caught.value).replace(str(path), "")
    assert_same(array[::2], values[::2])


def write_damaged(path, values, compressor, damage):
    write_v2(path, values, (1, values.shape[1]), compressor=compressor)
    (path / "1.0").write_bytes(damage((path / "1.0").read_bytes()))


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_framing(backend, tmp_path, values, name):
    write_damaged(tmp_path, values, *DAMAGE[name])
    for decoder in backend.decoders:
        assert_only_row_1_fails(backend.context(decoder), tmp_path, values, "1.0")


@pytest.mark.parametrize("name", STREAM_DAMAGE)
def test_damaged_streams(backend, tmp_path, values, name):
    write_damaged(tmp_path, values, *STREAM_DAMAGE[name])
    for decoder in set(backend.decoders) - {"nvcomp"}:
        assert_only_row_1_fails(backend.context(decoder), tmp_path, values, "1.0")


@pytest.mark.parametrize("name", ["lz4", "zstd", "zlib", "blosclz"])
def test_flipped_bits_give_an_error_or_the_reference_values(gpu_backend, tmp_path, name):
    values = sample((3, 20_000))
    codec = blosc(name)
    write_v2(tmp_path, values, (1, 20_000), compressor=codec)
    stored = (tmp_path / "1.0").read_bytes()
    context = gpu_backend.context("native")
    array = context.open(tmp_path)
    with counting(context) as growth:
        for at in np.random.default_rng(1).integers(blosc_starts(stored)[0], len(stored), 60):
            damaged = flip(stored, at)
            (tmp_path / "1.0").write_bytes(damaged)
            try:
                expected = np.frombuffer(codec.decode(damaged), values.dtype)
            except RuntimeError:
                with pytest.raises(zj.CorruptChunkError, match=r"1\.0"):
                    array[1]
            else:
                assert_same(array[1], expected)
        assert_same(array[::2], values[::2])
    assert growth["bytes_decoded_gpu"] > 0


# The shards below end with two entries of 16 bytes and then, if checked, 4 bytes of checksum.
SHARD_DAMAGE = {
    "offset-past-the-end": (False, lambda s: patch(s, -16, "<Q", len(s) + 1)),
    "length-past-the-end": (False, lambda s: patch(s, -8, "<Q", len(s))),
    "sum-overflows": (False, lambda s: patch(s, -16, "<2Q", 2**64 - 8, 16)),
    "half-marked-absent": (False, lambda s: patch(s, -16, "<Q", 2**64 - 1)),
    "shorter-than-the-index": (False, lambda s: s[:20]),
    "index-checksum": (True, lambda s: flip(s, -1)),
    "truncated": (True, halve),
}


@pytest.mark.parametrize("name", SHARD_DAMAGE)
def test_damaged_shard(backend, tmp_path, values, name):
    checked, damage = SHARD_DAMAGE[name]
    length = values.shape[1]

    def encode(data):
        first, second = ZSTD.encode(data[: 2 * length]), ZSTD.encode(data[2 * length :])
        index = np.array([0, len(first), len(first), len(second)], "<u8").tobytes()
        return (
            first
            + second
            + bytes(numcodecs.CRC32C(location="end").encode(index) if checked else index)
        )

    configuration = {
        "chunk_shape": [1, length // 2],
        "codecs": [BYTES, {"name": "zstd", "configuration": {"level": 1, "checksum": False}}],
        "index_codecs": [BYTES, CRC32C] if checked else [BYTES],
    }
    sharding = {"name": "sharding_indexed", "configuration": configuration}
    write_v3(tmp_path, values, (1, length), codecs=[sharding], encode=encode)
    (tmp_path / "c.1.0").write_bytes(damage((tmp_path / "c.1.0").read_bytes()))
    assert_only_row_1_fails(backend.forced(), tmp_path, values, "c.1.0")


@pytest.mark.parametrize("obstacle", ["directory", "symlink-loop"])
def test_an_unreadable_chunk_is_not_the_fill_value(backend, tmp_path, obstacle):
    values = sample((3, 100))
    chunk = write_v2(tmp_path, values, (1, 100), compressor=BLOSC) / "1.0"
    chunk.unlink()
    if obstacle == "directory":
        chunk.mkdir()
    else:
        chunk.symlink_to(chunk)
    assert_only_row_1_fails(backend.forced(), tmp_path, values, "1.0", zj.StoreError)


def test_an_absent_chunk(backend, tmp_path):
    values = sample((3, 100))
    (write_v2(tmp_path, values, (1, 100), compressor=BLOSC) / "1.0").unlink()
    values[1] = 0
    assert_same(backend.forced().open(tmp_path)[...], values)
    strict = backend.forced().open(tmp_path, missing="raise")
    with pytest.raises(zj.NotFoundError, match=r"1\.0"):
        strict[...]
    assert_same(strict[2], values[2])


def test_a_wrong_path_says_what_was_looked_for(tmp_path):
    with pytest.raises(zj.NotFoundError) as caught:
        zj.open(tmp_path / "absent", device="cpu")
    for word in (str(tmp_path / "absent"), "zarr.json", ".zarray", ".zgroup"):
        assert word in str(caught.value)


def test_invalid_metadata(tmp_path):
    (tmp_path / "zarr.json").write_text('{"zarr_format": 3, ')
    with pytest.raises(zj.MetadataError, match=r"zarr\.json"):
        zj.open(tmp_path, device="cpu")


def test_an_unknown_codec_is_named(tmp_path):
    write_v3(tmp_path, sample((4,)), codecs=[BYTES, {"name": "squeeze9000"}])
    with pytest.raises(zj.UnsupportedError, match="squeeze9000"):
        zj.open(tmp_path, device="cpu")[...]


def test_a_string_that_is_not_utf8(tmp_path):
    write_v2(
        tmp_path,
        np.zeros(1),
        filters=[numcodecs.VLenUTF8()],
        encode=lambda _: b"\1\0\0\0\1\0\0\0\xff",
    )
    metadata = json.loads((tmp_path / ".zarray").read_text())
    (tmp_path / ".zarray").write_text(json.dumps(metadata | {"dtype": "|O", "fill_value": ""}))
    with pytest.raises(zj.CorruptChunkError, match="UTF-8"):
        zj.open(tmp_path, device="cpu")[...]
