"""Several threads store a large shard or chunk, and the file is the one that one thread makes."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from stores import CRC32C
from written import assert_stored, files_in

VALUES = np.random.default_rng(0).integers(0, 256, (26, 512, 1021), dtype="u1")
SHARD = {"chunks": (1, 256, 1021), "shards": VALUES.shape}
LAYOUTS = {
    "chunk": {"chunks": VALUES.shape, "compressors": None},
    "shard": SHARD,
    "checksums": SHARD | {"compressors": [CRC32C]},
    "small-chunks": {
        "chunks": (1, 16, 1021),
        "shards": {"shape": VALUES.shape, "index_location": "start"},
        "compressors": None,
    },
}


@pytest.fixture(params=["disk", "tmpfs"])
def folder(request, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if request.param == "tmpfs" else tmp_path) as d:
        yield Path(d)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_threads_share_a_file(backend, folder, layout):
    values = VALUES.copy()
    values[[0, 9, -1]] = 0  # absent inner chunks
    encoder = "auto" if backend.name == "host" else "native"
    for threads in (1, 16):
        with backend.new_context(threads=threads, encoder=encoder) as context:
            array = context.create(
                folder / str(threads), shape=values.shape, dtype="u1", **LAYOUTS[layout]
            )
            array[2:4] = backend.to_device(values[2:4])
            array[4:] = backend.to_device(values[4:])
    values[:2] = 0
    assert_stored(folder / "16", values)
    assert files_in(folder / "16") == files_in(folder / "1")
