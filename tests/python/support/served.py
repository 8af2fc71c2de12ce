"""Arrays on the server of faulty.py, and the fixtures that tests of it share."""

import numpy as np
import pytest
import zarr

from faulty import Server
from servers import KEYS, isolated

VALUES = np.random.default_rng(0).integers(0, 1 << 16, (4, 512, 1024), dtype="<i4")
BLOSC = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle", blocksize=1 << 14)
LAYOUTS = {
    "blosc": {"chunks": VALUES.shape, "compressors": BLOSC},
    "plain": {"chunks": VALUES.shape, "compressors": None},
    "shards": {"chunks": (1, 32, 1024), "shards": VALUES.shape, "compressors": BLOSC},
    "small": {"chunks": (1, 32, 1024), "compressors": BLOSC},
}
TILE = np.s_[2, 70:100]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("served")
    for name, layout in LAYOUTS.items():
        zarr.create_array(path / name, data=VALUES, **layout)
    zarr.create_array(path / "next", data=VALUES // 300, **LAYOUTS["shards"])
    return path


@pytest.fixture
def server(folder, tmp_path):
    with isolated(tmp_path), Server() as started:
        started.load(folder)
        yield started


def s3(server, **options):
    return {"storage_options": {"endpoint_url": server.endpoint, **KEYS, **options}}


def in_turn(*answers):
    """A fault that gives these answers, and then ends."""
    left = iter(answers)
    return lambda _: next(left, None)
