"""Reads that fill each pinned buffer many times."""

from concurrent.futures import ThreadPoolExecutor

import numcodecs
import pytest

from backends import LEAST_MEMORY, assert_same, counting
from stores import blosc, sample, write_v2

VALUES = sample((10, 320, 1024), "uint32")
#: Batches of many files, of one that fills over half a buffer, and of what the host decodes.
LAYOUTS = {
    "small files": ((1, 40, 1024), None),
    "odd files": ((1, 320, 1024), None),
    "blosc": ((5, 320, 1024), blosc()),
    "inner checksum": ((1, 320, 1024), numcodecs.LZ4(), numcodecs.Adler32()),
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    root = tmp_path_factory.mktemp("uploads")
    return [
        write_v2(root / name, VALUES, chunks, compressor=compressor, filters=filters)
        for name, (chunks, compressor, *filters) in LAYOUTS.items()
    ]


@pytest.mark.parametrize("memory", [{}, LEAST_MEMORY], ids=["default", "least"])
@pytest.mark.parametrize("threads", [1, 4, 40])
def test_no_buffer_is_refilled_before_its_copy_ends(gpu_backend, paths, threads, memory):
    with gpu_backend.new_context(threads=threads, decoder="native", **memory) as context:

        def read(path):
            array = context.open(path)
            assert_same(array[...], VALUES, path.name)
            assert_same(array[3:, 7:300:2], VALUES[3:, 7:300:2], path.name)

        with counting(context) as growth, ThreadPoolExecutor(len(paths)) as callers:
            list(callers.map(read, paths))
    assert growth["bytes_to_gpu"] > 3 * VALUES.nbytes
    assert min(growth["bytes_decoded_gpu"], growth["bytes_decoded_cpu"]) >= VALUES.nbytes
