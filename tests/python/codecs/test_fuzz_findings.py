"""What the fuzzers of tests/fuzz have found, and its like, as users would meet it."""

import json
import zlib

import numcodecs
import pytest
import zarr

import zarrjet as zj
from backends import assert_same
from stores import blosc, flip, patch, sample, write_v2

VALUES = sample((2000,), "int32")


def assert_corrupt(backend, path, codec, encode, refusal=RuntimeError):
    """Every backend refuses what the codec's own library does."""
    write_v2(path, VALUES, compressor=codec, encode=encode)
    with pytest.raises(refusal):
        codec.decode((path / "0").read_bytes())
    with pytest.raises(zj.CorruptChunkError):
        backend.forced().open(path)[...]


def test_an_unknown_version_of_bloscs_compressor(backend, tmp_path):
    codec = blosc()
    assert_corrupt(backend, tmp_path, codec, lambda data: patch(codec.encode(data), 1, "B", 2))


def test_an_empty_zstd_frame_is_checked_too(backend, tmp_path):
    codec = numcodecs.Zstd(checksum=True)
    empty = codec.encode(b"")
    write_v2(tmp_path, VALUES, compressor=codec, encode=lambda data: codec.encode(data) + empty)
    assert_same(backend.forced().open(tmp_path)[...], VALUES)
    assert_corrupt(backend, tmp_path, codec, lambda data: codec.encode(data) + flip(empty, -1))


def test_a_zlib_window_that_the_format_forbids(backend, tmp_path):
    codec, header = numcodecs.Zlib(), b"\x88\x1c"
    assert_corrupt(
        backend, tmp_path, codec, lambda data: header + codec.encode(data)[2:], zlib.error
    )


def test_filters_that_each_widen_the_fill_value_open_at_once(host, tmp_path):
    widen = numcodecs.AsType(encode_dtype="<f8", decode_dtype="|u1")
    write_v2(tmp_path, VALUES, filters=[widen] * 30, encode=bytes)
    with pytest.raises(zj.CorruptChunkError):
        host.open(tmp_path)[0]


def test_a_v2_array_with_a_stray_v3_member_is_resized(host, tmp_path):
    document = write_v2(tmp_path, VALUES) / ".zarray"
    document.write_text(json.dumps(json.loads(document.read_text()) | {"chunk_grid": {}}))
    host.open(tmp_path, "r+").resize((7,))
    assert_same(zarr.open_array(tmp_path)[...], VALUES[:7])


def test_a_nul_does_not_end_a_document(host, tmp_path):
    document = write_v2(tmp_path, VALUES) / ".zarray"
    text = document.read_text()
    document.write_text(text + "\0 and the remains of another")
    with pytest.raises(zj.MetadataError, match=f"byte {len(text)} is a NUL"):
        host.open(tmp_path)
