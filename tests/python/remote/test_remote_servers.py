"""HTTP from nginx, and S3 from SeaweedFS, judged by zarr-python and obstore."""

import json
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
import zarr

import servers
import zarrjet as zj
from backends import assert_same
from library import CORPUS_FOLDERS

CORPUS = next(
    (folder for folder in CORPUS_FOLDERS if (folder / "public").is_dir()), CORPUS_FOLDERS[0]
)
VALUES = np.random.default_rng(0).integers(0, 1000, (6, 40, 50), dtype="<i4")
NAMES = sorted(["a b", "a+b", "50%", "a%20b", "größe 温度", "q?x=1&y#z"])


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with servers.isolated(folder):
        yield folder


@pytest.fixture(scope="module")
def web(home):
    with servers.nginx(home, CORPUS.resolve()) as urls:
        group = zarr.open_group(home / "www" / "my data")
        for name in NAMES:
            group.create_array(name, data=VALUES, chunks=(1, 10, 50))
        yield urls


@pytest.fixture(scope="module")
def seaweed(home, tmp_path_factory):
    with servers.seaweed(tmp_path_factory.mktemp("s3")) as started:
        yield started


@pytest.fixture
def access(seaweed):
    return {"storage_options": {"endpoint_url": seaweed[0], **servers.KEYS}}


@pytest.fixture
def bucket(seaweed):
    return seaweed[1]


def stock(bucket, path):
    return zarr.open(zarr.storage.ObjectStore(bucket, read_only=True), path=path, mode="r")


def keys(bucket, prefix):
    return sorted(entry["path"] for entry in bucket.list(prefix).collect())


def check_corpus(device, open_url):
    if not CORPUS.is_dir():
        pytest.skip("the conformance corpus is not in ../shared/corpus")
    fault = runpy.run_path(str(CORPUS / "check.py"))["fault"]

    def open_entry(part, entry, device):
        path = "/".join(filter(None, [part, entry["path"], entry.get("inner_path")]))
        return open_url(path, device)

    fault.__globals__["open_entry"] = open_entry
    faults = [
        (entry["path"], fault(manifest.parent.name, entry, device))
        for manifest in sorted(CORPUS.glob("*/manifest*.json"))
        for entry in json.loads(manifest.read_text())
    ]
    assert faults
    assert [(path, problem) for path, problem in faults if problem] == []


def test_corpus_over_http(web, device):
    check_corpus(device, lambda path, on: zj.open(f"{web[0]}/corpus/{quote(path)}", device=on))


def test_corpus_over_s3(access, bucket, device):
    def upload(file):
        bucket.put(f"corpus/{file.relative_to(CORPUS)}", file.read_bytes())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(upload, (file for file in CORPUS.glob("*/**/*") if file.is_file())))
    check_corpus(
        device, lambda path, on: zj.open(f"s3://bucket/corpus/{path}", device=on, **access)
    )


def test_odd_names_index_pages_and_reused_connections(host, web, home):
    for path in ("my data", "my%20data/"):
        group = host.open(f"{web[0]}/{path}", storage_options={"max_connections": 4})
        assert list(group) == NAMES
        for name in NAMES:
            assert_same(group[name][:], VALUES)
    log = [line.split() for line in (home / "access.log").read_text().splitlines()]
    connections = [line[0] for line in log if line[3].startswith("/my%20data")]
    assert len(set(connections)) < len(connections) / 5


def test_a_change_within_one_tick_of_the_servers_clock_is_seen(web, home):
    path = home / "www" / "changing"
    stored = zarr.create_array(path, data=VALUES, chunks=VALUES.shape, compressors=None)
    with zj.Context("cpu", host_cache="16MiB") as context:
        array = context.open(f"{web[0]}/changing")
        for step in range(3):
            stored[:] = VALUES + step
            assert_same(array[:], VALUES + step)


def test_tls_is_verified(host, web, home, monkeypatch):
    url, trusted = f"{web[1]}/my data/a b", {"ca_bundle": home / "cert.pem"}
    assert_same(host.open(url, storage_options=trusted)[:], VALUES)
    for address, options in [(url, {}), (url.replace("127.0.0.1", "127.0.0.2"), trusted)]:
        with pytest.raises(zj.StoreError, match="certificate"):
            host.open(address, storage_options=options)
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "cert.pem"))
    assert_same(host.open(url)[:], VALUES)
    with pytest.raises(zj.StoreError, match="https to plain http"):
        host.open(f"{web[1]}/downgrade/a")


def test_signatures_are_checked(host, access):
    host.create("s3://bucket/signed", data=VALUES, **access)
    options = access["storage_options"]
    for wrong, words in [({"secret": "wrong"}, "SignatureDoesNotMatch"), ({"anon": True}, "403")]:
        with pytest.raises(zj.StoreError, match=words):
            host.open("s3://bucket/signed", storage_options=options | wrong)
    with pytest.raises(zj.StoreError, match="NoSuchBucket"):
        host.open("s3://absent/signed", **access)
    with pytest.raises(FileNotFoundError):
        host.open("s3://bucket/absent", **access)
    # A signed header of each length moves the end of the hashed text across a block's.
    for length in range(64):
        headers = {"headers": {"X-Amz-Meta-Note": "a  b" + "c" * length}}
        assert (
            host.open("s3://bucket/signed", storage_options=options | headers).shape == VALUES.shape
        )


def test_an_array_lives_as_in_a_directory(context, backend, access, bucket, zarr_format):
    path = f"life/{backend.name} {zarr_format}"
    layout = {"chunks": (1, 20, 50), "shards": (2, 40, 50) if zarr_format == 3 else None}
    new = {"shape": VALUES.shape, "dtype": "i4", "zarr_format": zarr_format, **layout, **access}
    array = context.create(f"s3://bucket/{path}", **new)
    expected = VALUES.copy()
    array[:] = backend.to_device(VALUES)
    array[1:4, 5:30] = expected[1:4, 5:30] = -1
    array[4:] = expected[4:] = 0
    array.append(VALUES[:3], axis=0)
    array.attrs["units"] = "K"
    assert_same(stock(bucket, path)[:], np.concatenate([expected, VALUES[:3]]))
    assert stock(bucket, path).attrs["units"] == "K"
    array.resize((3, 40, 50))
    array.resize(VALUES.shape)
    expected[3:] = 0
    assert_same(stock(bucket, path)[:], expected)
    with pytest.raises(FileExistsError):
        context.create(f"s3://bucket/{path}", **new)
    context.create(f"s3://bucket/{path}", overwrite=True, **new)
    documents = {"zarr.json", ".zarray", ".zattrs"}
    assert {key.removeprefix(f"{path}/") for key in keys(bucket, path)} <= documents


def test_groups_with_odd_names(host, access, bucket):
    group = host.create_group("s3://bucket/odd", **access)
    for name in NAMES:
        group.create_array(name, data=VALUES, chunks=(3, 40, 50))
        assert_same(host.open(f"s3://bucket/odd/{name}", **access)[:], VALUES)
    assert list(host.open("s3://bucket/odd", **access)) == NAMES
    assert_same(stock(bucket, "odd")["a b"][:], VALUES)
    del group["a b"]
    assert list(host.open("s3://bucket/odd", **access)) == [n for n in NAMES if n != "a b"]
    bucket.put("foreign/notes.txt", b"mine")
    with pytest.raises(FileExistsError):
        host.create("s3://bucket/foreign", shape=3, dtype="i4", overwrite=True, **access)
    assert keys(bucket, "foreign") == ["foreign/notes.txt"]


def test_a_large_shard_goes_up_in_parts(host, access, bucket):
    values = np.random.default_rng(1).integers(0, 255, (34, 1 << 20), dtype="u1")
    layout = {"chunks": (1, 1 << 20), "shards": values.shape, "compressors": None}
    array = host.create("s3://bucket/large", data=values, **layout, **access)
    array[3, :10] = values[3, :10] = 0
    assert bucket.head("large/c/0/0")["e_tag"].strip('"').endswith("-3")
    assert_same(stock(bucket, "large")[:], values)
    assert_same(array[:], values)


def test_concurrent_writers_lose_nothing(host, access, bucket):
    url = "s3://bucket/shared"
    host.create(url, shape=(4, 8), chunks=(1, 8), shards=(8, 8), dtype="i4", **access)

    def write(number):
        with zj.Context("cpu", threads=1) as context:
            array = context.open(url, "r+", **access)
            for column in range(8):
                array[number, column] = number + 1
            array.append(np.full((1, 8), number + 11), axis=0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    rows = sorted(stock(bucket, "shared")[:].tolist())
    assert rows == [[value] * 8 for value in (1, 2, 3, 4, 11, 12, 13, 14)]


def test_appending_waits_for_anothers_lock(host, access, bucket):
    array = host.create("s3://bucket/locked", data=VALUES, **access)
    bucket.put("locked/.zarrjet-lock", b"another writer")
    with ThreadPoolExecutor(1) as pool:
        appending = pool.submit(array.append, VALUES, axis=0)
        time.sleep(0.3)
        assert stock(bucket, "locked").shape == VALUES.shape
        bucket.put("locked/.zarrjet-lock", b"")
        appending.result()
    assert stock(bucket, "locked").shape[0] == 12
    assert "locked/.zarrjet-lock" not in keys(bucket, "locked")
