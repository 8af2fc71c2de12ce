"""Contexts that share a disk cache, and what their tests observe."""

import email.utils
import os

import numpy as np
import pytest
import zarr
from zarr.storage import MemoryStore

from backends import Backend, assert_same, counting

MIB = 1 << 20
#: One range of any layout, so that no gap is fetched on account of the latency.
TILE = np.s_[2, 70:90]
#: 48 chunks of 128 KiB that do not shrink.
NOISE = np.random.default_rng(1).integers(0, 256, (48, 1 << 17), dtype="u1")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def cached(cache):
    """Makes a context that shares nothing with earlier ones but the folder."""

    def make(size="64MiB", backend=Backend("host"), **options):  # noqa: B008
        return backend.new_context(disk_cache=cache, disk_cache_size=size, **options)

    return make


def put(server, name, values, **layout):
    stored = {}
    layout = {"chunks": (1, values.shape[1]), "compressors": None} | layout
    zarr.create_array(MemoryStore(stored), data=values, **layout)
    for key in [key for key in server.values if key.startswith(f"{name}/")]:
        del server.values[key]
    server.values |= {f"{name}/{key}": value.to_bytes() for key, value in stored.items()}
    return f"{server.url}/{name}"


def read(context, location, expected, selection=..., **options):
    """Returns the counters' growth."""
    with counting(context) as growth:
        assert_same(context.open(location, **options)[selection], expected[selection])
    return growth


def dating(server, seconds=1e9):
    """From now on, the server says that every value was last modified at that time."""

    def answer(request):
        answer = server.answer(request)
        answer.headers["Last-Modified"] = email.utils.formatdate(seconds, usegmt=True)
        return answer

    server.fault = answer


def chunk_requests(server):
    return [request for request in server.take()[0] if "/c/" in request.key]


def entries(cache):
    return sorted(cache.glob("*/*/*.entry"))


def usage(cache):
    """As `du` counts, by blocks or by sizes, whichever is more for each file."""
    paths = [cache, *cache.rglob("*")]
    return sum(max(info.st_size, 512 * info.st_blocks) for info in map(os.lstat, paths))
