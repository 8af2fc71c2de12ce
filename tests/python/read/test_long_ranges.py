"""Several workers share the fetch of one long range of a file."""

import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import LEAST_MEMORY, assert_same, counting

VALUES = np.random.default_rng(0).integers(0, 2**64, (2, 400_003), dtype="uint64")
#: Under a checksum a chunk is fetched whole, and quickly decoded.
WHOLE = {"chunks": (1, VALUES.shape[1]), "compressors": zarr.codecs.Crc32cCodec()}


@pytest.fixture
def path(tmp_path):
    zarr.create_array(tmp_path, data=VALUES, **WHOLE)
    return tmp_path


@pytest.mark.parametrize("io", ["posix", "direct"])
def test_each_byte_of_an_unaligned_range_is_fetched_once(backend, tmp_path, io):
    zarr.create_array(tmp_path, data=VALUES, shards=VALUES.shape, **WHOLE)
    with backend.new_context(threads=3, io=io, **LEAST_MEMORY) as context:
        array = context.open(tmp_path)
        with counting(context) as growth:
            assert_same(array[...], VALUES)
    assert growth["bytes_read"] == (tmp_path / "c/0/0").stat().st_size


@pytest.mark.parametrize("io", ["posix", "direct"])
def test_an_error_in_one_part_names_the_chunk_and_spares_the_context(backend, path, io):
    with backend.new_context(threads=3, io=io, **LEAST_MEMORY) as context:
        array = context.open(path, immutable=True)  # which keeps its files open
        array[...]
        os.truncate(path / "c/1/0", 3 << 20)
        for _ in range(5):  # more than the memory would last, if it were not given back
            with pytest.raises(zj.StoreError, match=r"c/1/0.*shrank"):
                array[1]
        assert_same(array[0], VALUES[0])


def test_cancelling_leaves_other_reads_alone(backend, path):
    with backend.new_context(threads=3, **LEAST_MEMORY) as context:
        array = context.open(path)
        for turn in range(4):
            cancelled, kept = (array.lazy[row].read_async() for row in range(2))
            time.sleep(turn * 3e-4)
            cancelled.cancel()
            assert_same(kept.result(), VALUES[1])
            with contextlib.suppress(zj.CancelledError):
                assert_same(cancelled.result(), VALUES[0])


def test_all_parts_are_of_one_version_of_a_file(path):
    for row in range(2):
        (path / f"version{row}").write_bytes((path / f"c/{row}/0").read_bytes())
    with zj.Context("cpu", threads=3) as context, ThreadPoolExecutor(1) as reader:
        array = context.open(path)
        reads = reader.submit(lambda: [array[0, -1] for _ in range(20)])
        while not reads.done():
            for row in 1, 0:
                (path / "next").hardlink_to(path / f"version{row}")
                (path / "next").replace(path / "c/0/0")
        assert np.isin(reads.result(), VALUES[:, -1]).all()
