"""A chunk that was read before is fetched while its version is confirmed, and is never stale."""

import threading

import numpy as np
import pytest

import served
import zarrjet as zj
from backends import assert_same
from faulty import Answer
from served import TILE, VALUES

folder, server = served.folder, served.server

PROBE = "bytes=0-0"
CACHES = [{}, {"host_cache": "16MiB"}]


def replace(server, old, new):
    server.values |= {
        old + key.removeprefix(new): value
        for key, value in server.values.items()
        if key.startswith(f"{new}/c/")
    }


@pytest.mark.parametrize("name", ["blosc", "shards"])
def test_the_bytes_do_not_wait_for_the_version(backend, server, name):
    fetched = threading.Event()

    def answer_the_probe_last(request):
        if request.headers.get("range") == PROBE:
            return None if fetched.wait(5) else Answer(403)
        if "if-match" in request.headers:
            fetched.set()
        return None

    with backend.new_context() as context:
        array = context.open(f"{server.url}/{name}")
        assert_same(array[TILE], VALUES[TILE])
        server.take()
        server.fault = answer_the_probe_last
        assert_same(array[TILE], VALUES[TILE])
    assert [request.headers.get("range") for request in server.take()[0]].count(PROBE) == 1


def test_a_chunk_that_comes_with_its_open_takes_one_request(server):
    with zj.Context("cpu") as context:
        array = context.open(f"{server.url}/small")
        for _ in range(2):
            server.take()
            assert_same(array[0, :32], VALUES[0, :32])
            assert [request.key for request in server.take()[0]].count("small/c/0/0/0") == 1


@pytest.mark.parametrize("cache", CACHES, ids=str)
def test_a_changed_shard_is_read_anew(backend, server, cache):
    key = "shards/c/0/0/0"
    first = server.values[key]
    with backend.new_context(**cache) as context:
        array = context.open(f"{server.url}/shards")
        for change, expected in [
            (lambda: None, VALUES),
            (lambda: replace(server, "shards", "next"), VALUES // 300),
            (lambda: server.values.pop(key), np.zeros_like(VALUES)),
            (lambda: server.values.update({key: first}), VALUES),
        ]:
            change()
            for _ in range(2):
                assert_same(array[TILE], expected[TILE])


@pytest.mark.parametrize("cache", CACHES, ids=str)
def test_a_version_that_is_refused_fails_the_read(server, cache):
    with zj.Context("cpu", **cache) as context:
        array = context.open(f"{server.url}/shards")
        array[TILE]
        server.fault = lambda request: Answer(403) if "/c/" in request.key else None
        with pytest.raises(zj.StoreError, match="403"):
            array[TILE]
