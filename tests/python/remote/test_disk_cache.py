"""The disk cache: right values from any store, in few requests."""

import io
import pickle
import shutil
import tarfile
import threading
import time
import zipfile

import numpy as np
import pytest
import zarr
from zarr.storage import FsspecStore, MemoryStore, ObjectStore

import caching
import served
import zarrjet as zj
from backends import assert_same, counting
from caching import MIB, NOISE, TILE, chunk_requests, dating, entries, put, read
from failing import run_with_shim
from faulty import Answer, tag_of
from served import BLOSC, LAYOUTS, VALUES, s3
from zarrjet import cli
from zarrjet._storage.stores import MappingProvider
from zarrjet.bench.system import drop_from_cache

folder, server = served.folder, served.server
cache, cached = caching.cache, caching.cached


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_later_context_asks_only_for_versions(backend, server, cached, layout):
    url = f"{server.url}/{layout}"
    first = read(cached(backend=backend), url, VALUES)
    assert first["bytes_to_disk_cache"] == first["bytes_read_remote"] == first["bytes_read"] > 0
    server.take()
    second = read(cached(backend=backend), url, VALUES)
    assert second["bytes_read"] == second["bytes_to_disk_cache"] == 0
    assert second["bytes_from_cache"] == second["bytes_from_disk_cache"] > 0.9 * first["bytes_read"]
    assert {request.headers["range"] for request in chunk_requests(server)} == {"bytes=0-0"}


@pytest.mark.parametrize("layout", ["blosc", "plain", "shards"])
def test_partial_reads_stay_partial_and_add_up(server, cached, cache, layout):
    url = f"{server.url}/{layout}"
    without = read(zj.Context("cpu"), url, VALUES, TILE)["bytes_read"]
    assert read(cached(), url, VALUES, TILE)["bytes_read"] <= without + 4 * 4096
    assert sum(file.stat().st_size for file in entries(cache)) < without + 64_000
    assert read(cached(), url, VALUES, TILE)["bytes_read"] == 0
    rng = np.random.default_rng(0)
    for _ in range(12):
        rows = slice(*sorted(rng.integers(0, 512, 2)), rng.integers(1, 90))
        read(cached(), url, VALUES, (rng.integers(4), rows))
    assert read(cached(), url, VALUES)["bytes_from_disk_cache"] > 0
    assert read(cached(), url, VALUES)["bytes_read"] == 0


@pytest.mark.parametrize("layout", ["blosc", "plain", "shards"])
@pytest.mark.parametrize("filled", [np.s_[...], np.s_[:, ::90]], ids=["whole", "scattered"])
def test_entries_are_read_from_a_cold_disk(server, cached, cache, layout, filled):
    url = f"{server.url}/{layout}"
    read(cached(), url, VALUES, filled)
    for key in (np.s_[:, ::90], np.s_[:, 7::45], filled):
        drop_from_cache(entries(cache))
        counts = read(cached(), url, VALUES, key)
    assert counts["bytes_read"] == 0 < counts["bytes_from_disk_cache"]


def test_a_range_beyond_one_buffer(server, cached):
    values = np.tile(NOISE.reshape(1, -1), 3)[:, :-77]
    url = put(server, "long", values, compressors=zarr.codecs.Crc32cCodec())
    assert read(cached(), url, values)["bytes_read"] == values.size + 4
    assert read(cached(), url, values)["bytes_read"] == 0


def test_hits_are_read_while_the_server_is_asked(server, cached):
    url = put(server, "a", NOISE)
    read(cached(), url, NOISE)
    context, overlapped = cached(), []

    def answer_after_the_hits(request):
        deadline = time.monotonic() + 10
        while request.key == "a/c/0/0" and time.monotonic() < deadline and not overlapped:
            time.sleep(0.005)
            if context.stats()["bytes_from_disk_cache"] == NOISE.size:
                overlapped.append(True)

    server.fault = answer_after_the_hits
    read(context, url, NOISE)
    assert overlapped


@pytest.mark.parametrize("memory", [{}, {"host_cache": "16MiB"}])
def test_changed_chunks_are_seen(backend, server, cached, memory):
    values = NOISE[:20, :9000].copy()
    context = cached(backend=backend, **memory)
    array = context.open(put(server, "a", values, compressors=BLOSC))
    assert_same(array[...], values)
    for change in (np.s_[:], np.s_[3], np.s_[5:9, 7]):
        values[change] += 1
        values[11] = 0 if change == 3 else 9  # the fill value, so its chunk goes and comes back
        put(server, "a", values, compressors=BLOSC)
        assert_same(array[...], values)
        assert_same(array[...], values)
        with counting(context) as growth:
            assert_same(array[...], values)
        assert growth["bytes_read"] == 0


def test_an_error_in_an_old_version_does_not_outlast_it(server, cached):
    url = put(server, "a", NOISE[:2], compressors=zarr.codecs.Crc32cCodec())
    sound = server.values["a/c/1/0"]
    server.values["a/c/1/0"] = bytes(len(sound))
    for _ in range(2):
        with pytest.raises(zj.Error, match=r"c/1/0.*checksum"):
            cached().open(url)[...]
    server.values["a/c/1/0"] = sound
    server.fault = lambda request: time.sleep(0.05 * ("/c/" in request.key))
    read(cached(), url, NOISE[:2])


def test_a_store_that_fails_is_not_answered_for(server, cached):
    url = put(server, "a", NOISE[:2])
    read(cached(), url, NOISE[:2])
    server.fault = lambda request: Answer(403) if "/c/" in request.key else None
    with pytest.raises(zj.StoreError, match=r"a/c/./0: HTTP 403"):
        cached().open(url)[...]


def test_writes_are_read_back(server, cached):
    values = NOISE[:3].copy()
    put(server, "a", values)
    array = cached().open("s3://bucket/a", "r+", **s3(server))
    for step in range(3):
        assert_same(array[...], values)
        array[step:, 5:50] = values[step:, 5:50] = step
    assert_same(array[...], values)


def test_immutable_asks_for_no_chunk_again(server, cached):
    values = NOISE[:6].copy()
    values[4] = 0
    url = put(server, "a", values)
    dating(server)
    read(cached(), url, values)
    # Nobody had promised anything when these entries were made.
    values[1] += 1
    put(server, "a", values)
    assert read(cached(), url, values, immutable=True)["bytes_read"] == values[1].size
    server.take()
    assert read(cached(), url, values, immutable=True)["bytes_read"] == 0
    assert not chunk_requests(server)
    # An array that is made anew is another, whatever was promised.
    put(server, "a", NOISE[6:12])
    dating(server, 1.1e9)
    read(cached(), url, NOISE[6:12], immutable=True)


@pytest.mark.parametrize("kind", ["undated", "recent", "fsspec"])
def test_a_promise_does_not_outlast_metadata_that_is_written_again(server, cached, kind):
    if kind == "recent":
        dating(server, time.time() + 60)
    for values in (NOISE[:2], NOISE[2:4]):
        location = put(server, "a", values)
        if kind == "fsspec":
            pytest.importorskip("fsspec")
            location = FsspecStore.from_url(location, read_only=True)
        read(cached(), location, values, immutable=True)
        assert read(cached(), location, values, immutable=True)["bytes_read"] == 0


def test_this_process_ends_a_promise_by_writing(server, cached):
    values = NOISE[:4].copy()
    values[2] = 0
    put(server, "a", values)
    dating(server)
    read(cached(), "s3://bucket/a", values, immutable=True, **s3(server))
    values[:3] = [[0], [7], [8]]
    zj.Context("cpu").open("s3://bucket/a", "r+", **s3(server))[:3] = values[:3]
    growth = read(cached(), "s3://bucket/a", values, immutable=True, **s3(server))
    assert growth["bytes_from_disk_cache"] == values[3].size


def test_a_read_without_the_promise_ends_it_for_a_chunk_without_a_version(server, cached):
    url = put(server, "a", np.zeros_like(NOISE[:1]))
    dating(server)
    read(cached(), url, np.zeros_like(NOISE[:1]), immutable=True)
    put(server, "a", NOISE[:1])
    dated = server.fault
    server.fault = lambda r: Answer(200, NOISE[0].tobytes()) if "/c/" in r.key else dated(r)
    read(cached(), url, NOISE[:1])
    read(cached(), url, NOISE[:1], immutable=True)


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_accounts_at_one_origin_do_not_share_entries(server, cached, scheme):
    server.SEGMENTS = 2
    dating(server)
    for account, values in [("one", NOISE[:2]), ("other", NOISE[2:4])]:
        put(server, "a", values)
        options = {"endpoint_url": f"{server.endpoint}/{account}", "anon": True}
        read(cached(), f"{scheme}://bucket/a", values, immutable=True, storage_options=options)


def test_obstore_invents_no_version_for_a_server_without_any(server, cached):
    store = pytest.importorskip("obstore.store").HTTPStore
    plain = server.answer

    def unversioned(request):
        answer = plain(request)
        answer.headers.pop("ETag", None)
        return answer

    server.answer = unversioned
    for values in (NOISE[:2], NOISE[2:4]):
        remote = store.from_url(put(server, "a", values), client_options={"allow_http": True})
        read(cached(), ObjectStore(remote, read_only=True), values)


def test_a_broken_promise_does_not_mix_versions(server, cached):
    url = put(server, "a", NOISE.reshape(1, -1))
    dating(server)
    read(cached(), url, NOISE.reshape(1, -1), np.s_[0, :9000], immutable=True)
    values = NOISE.reshape(1, -1) + 1
    put(server, "a", values)
    with pytest.raises(zj.StoreError, match="replaced or removed"):
        cached().open(url, immutable=True)[...]
    read(cached(), url, values, immutable=True)


def test_a_server_without_ranges_or_without_versions(server, cached, cache):
    url = put(server, "a", values := NOISE.reshape(2, -1))
    server.fault = lambda r: r.key in server.values and Answer(200, server.values[r.key])
    read(cached(), url, values)
    assert not entries(cache)

    def whole(request):
        value = server.values.get(request.key)
        return value and Answer(200, value, {"ETag": tag_of(value)})

    server.fault = whole
    read(cached(), url, values, np.s_[:, :50_000])
    assert read(cached(), url, values)["bytes_from_disk_cache"] >= 100_000
    assert read(cached(), url, values)["bytes_read"] == 0


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_file_at_a_url(server, cached, tmp_path, method):
    for values in (NOISE[:3], NOISE[3:6]):
        put(server, "a", values)
        with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
            for key in [key for key in server.values if key.startswith("a/")]:
                archive.writestr(key[2:], server.values[key])
        server.values["a.zip"] = (tmp_path / "a.zip").read_bytes()
        assert read(cached(), f"{server.url}/a.zip", values)["bytes_from_disk_cache"] == 0
        assert read(cached(), f"{server.url}/a.zip", values)["bytes_read"] == 0


def test_a_network_file_system_is_cached_and_a_local_one_is_not(folder, cache):
    code = """
        import sys, time, zarr, zarrjet as zj, failing
        path, cache = sys.argv[1:]
        def read(**options):
            context = zj.Context("cpu", disk_cache=cache, disk_cache_size="64MiB")
            assert (context.open(path, **options)[...] == zarr.open(path)[...]).all()
            return [context.stats()[f"bytes_{way}_disk_cache"] > 0 for way in ("to", "from")]
        assert read() == [False, False]
        failing.shim().pretend_nfs()
        deadline = time.monotonic() + 10
        while not read()[0] and time.monotonic() < deadline:  # a new file has no version yet
            time.sleep(1)
        assert read() == read(immutable=True) == [False, True]
        zarr.open(path)[0, 0, 0] += 1
        assert not read()[0]
    """
    run_with_shim(code, shutil.copytree(folder / "shards", cache.parent / "a"), cache)


class Versioned(MemoryStore):
    zarrjet_cache_name = "versioned"

    async def zarrjet_version(self, key):
        value = self._store_dict.get(key)
        return value and (tag_of(value.to_bytes()), len(value))


@pytest.mark.parametrize("kind", ["own", "fsspec", "obstore", "icechunk"])
def test_python_stores_that_give_versions(server, cached, tmp_path, kind):
    library = pytest.importorskip("zarr" if kind == "own" else kind)
    layout = {"chunks": (1, 4096), "shards": (2, 65536), "compressors": BLOSC}

    def store_of(values):
        if kind == "icechunk":
            storage = library.local_filesystem_storage(str(tmp_path / "repository"))
            repository = library.Repository.open_or_create(storage)
            session = repository.writable_session("main")
            zarr.create_array(session.store, data=values, overwrite=True, **layout)
            return repository.readonly_session(snapshot_id=session.commit("values")).store
        url = put(server, "a", values, **layout)
        if kind == "fsspec":
            return FsspecStore.from_url(url, read_only=True)
        if kind == "obstore":
            options = {"client_options": {"allow_http": True}}
            return ObjectStore(library.store.HTTPStore.from_url(url, **options), read_only=True)
        zarr.create_array(store := Versioned(), data=values, **layout)
        return store

    for values in (NOISE[:4], NOISE[4:8]):
        values = values.copy()
        values[2:, 65536:] = 0
        store = store_of(values)
        assert read(cached(), store, values, np.s_[1, :100])["bytes_read"] < 20_000
        read(cached(), store, values)
        for immutable in (False, True, True):
            growth = read(cached(), store, values, immutable=immutable)
            assert growth["bytes_read"] == 0 < growth["bytes_from_disk_cache"]


def test_python_stores_without_versions_are_left_out(cached, cache):
    zarr.create_array(store := MemoryStore(), data=NOISE[:2])
    read(cached(), store, NOISE[:2], immutable=True)
    # The members of these two have the same names, sizes and times.
    for number, values in enumerate((NOISE[:2], NOISE[2:4])):
        stored = {}
        zarr.create_array(MemoryStore(stored), data=values, chunks=values.shape, compressors=None)
        with tarfile.open(path := cache.parent / f"{number}.tar", "w") as archive:
            for key, value in stored.items():
                member = tarfile.TarInfo(f"a/{key}")
                member.size, member.mtime = len(value), 1000
                archive.addfile(member, io.BytesIO(value.to_bytes()))
        read(cached(), f"tar://a::file://{path}", values)
    assert not entries(cache)


def test_a_cancelled_read_does_not_wait_for_versions(server, cached):
    url, asked = put(server, "a", NOISE[:2]), threading.Event()
    read(cached(), url, NOISE[:2])
    context = cached()
    array = context.open(url)
    server.fault = lambda _: asked.set() or server.hang()
    future = array.lazy[...].read_async()
    assert asked.wait(10)
    start = time.monotonic()
    context.close()
    assert time.monotonic() - start < 5
    with pytest.raises(zj.CancelledError):
        future.result()


def test_xarray_and_the_commands(server, cache, tmp_path, capsys):
    xr = pytest.importorskip("xarray")
    xr.Dataset({"v": (("y", "x"), NOISE[:2])}).to_zarr(tmp_path / "up" / "g", zarr_format=2)
    server.load(tmp_path / "up")
    url, options = f"{server.url}/g", {"disk_cache": cache, "disk_cache_size": "8MiB"}
    for _ in range(2):
        server.take()
        dataset = xr.open_dataset(url, engine="zarrjet", device="cpu", **options)
        assert_same(dataset["v"].values, NOISE[:2])
    flags = ["--disk-cache", str(cache), "--disk-cache-size", "8MiB", "--device", "cpu"]
    assert cli.main(["verify", f"{url}/v", *flags]) == 0, capsys.readouterr()
    assert cli.main(["read", f"{url}/v", "-o", str(tmp_path / "v.npy"), *flags]) == 0
    assert cli.main(["copy", f"{url}/v", str(tmp_path / "copy"), *flags]) == 0
    assert_same(zarr.open_array(tmp_path / "copy")[...], NOISE[:2])
    chunks = [request for request in server.requests if request.key.startswith("g/v/0")]
    assert {request.headers["range"] for request in chunks} == {"bytes=0-0"}
    with pytest.raises(zj.ArgumentError, match="with a context"):
        xr.open_dataset(url, engine="zarrjet", context=zj.Context("cpu"), **options)


def test_the_options_are_checked_and_kept(cache, monkeypatch):
    monkeypatch.chdir(cache.parent)
    context = zj.Context("cpu", disk_cache="cache", disk_cache_size="2MiB")
    monkeypatch.chdir("/")
    copy = pickle.loads(pickle.dumps(context))
    assert (copy.disk_cache, copy.disk_cache_size) == (str(cache), 2 * MIB)
    (file := cache / "file").touch()
    (own := next(cache.glob("zarrjet-*"))).rename(cache / "elsewhere")
    own.symlink_to("elsewhere")
    for directory, size, message in [
        (cache, None, "must be given together"),
        (None, MIB, "must be given together"),
        (cache, 1000, "at least 1 MiB"),
        (cache, "much", "disk_cache_size must be"),
        (True, MIB, "local directory, not True"),
        ("", MIB, "local directory"),
        ("s3://bucket?sig=1", MIB, "local directory, not a URL$"),
        (file, MIB, "Not a directory"),
        (cache, MIB, "not a directory of this user's"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            zj.Context("cpu", disk_cache=directory, disk_cache_size=size)


def test_versions_need_ranges():
    provider = MappingProvider({})
    provider.cache_name = "whole values"
    with pytest.raises(zj.ArgumentError, match="`version` needs `ranges`"):
        provider.connect()
