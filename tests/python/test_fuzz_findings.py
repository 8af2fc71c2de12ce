"""What the fuzzers of tests/fuzz have found, as users would meet it."""

import json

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


def test_a_v2_array_with_a_stray_v3_member_is_resized(host, tmp_path):
    document = write_v2(tmp_path, VALUES) / ".zarray"
    document.write_text(json.dumps(json.loads(document.read_text()) | {"chunk_grid": {}}))
    host.open(tmp_path, "r+").resize((7,))
    assert_same(zarr.open_array(tmp_path)[...], VALUES[:7])
