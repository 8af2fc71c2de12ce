"""What `zarrjet copy` does with a store's other files, and with a bucket as its destination."""

import json
import os
import shutil

import numpy as np
import pytest
import zarr
from zarr.core.buffer import cpu

import copying
import faulty
from backends import assert_same
from written import files_in

pytestmark = pytest.mark.filterwarnings(r"ignore:::zarr\.")

copy, source, target = copying.copy, copying.source, copying.target

VALUES = np.arange(1, 25).reshape(4, 6)
OTHERS = {
    "README": b"read me",
    ".hidden": b"",
    "OME/METADATA.ome.xml": b"<OME/>",
    "größe/notes 1.txt": b"beside the chunks",
    "größe/0/preview.png": b"among them",
    "tables/deep/0.0": b"named as a chunk, in no array",
}


@pytest.fixture
def store(source):
    root = zarr.create_group(source, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    keys = {"name": "v2", "separator": "/"}
    root.create_array("größe", data=VALUES, chunks=(2, 3), chunk_key_encoding=keys)
    root.create_group("OME")
    for key, value in OTHERS.items():
        (source / key).parent.mkdir(parents=True, exist_ok=True)
        (source / key).write_bytes(value)
    return source


def bucket_options(server):
    options = {"endpoint_url": server.endpoint, "anon": True}
    return "--storage-options " + json.dumps(options, separators=(",", ":"))


@pytest.mark.parametrize("kind", ["directory", "zip", "folder in a zip"])
def test_other_files_are_carried_and_old_chunks_are_not(copy, store, target, kind):
    (store / "größe/.zarrjet-draft-1").write_bytes(b"half a chunk")
    inside = (store.parent, store.name) if kind == "folder in a zip" else (store,)
    origin = store if kind == "directory" else shutil.make_archive(store, "zip", *inside)
    result = copy("--zarr-format 3 --chunks 4,6", paths=(origin, target))
    files = {key: value for key, value in files_in(target).items() if "zarr.json" not in key}
    assert files.pop("größe/c/0/0")
    assert (files, result["files"]) == (OTHERS, len(OTHERS))


def test_a_large_file_and_links_are_carried_as_their_content(copy, store, target, tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/movie").write_bytes(content := os.urandom(9 << 20))
    (store / "linked").symlink_to(tmp_path / "far")
    copy()
    assert not (target / "linked").is_symlink()
    assert (target / "linked/movie").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "make", "error"),
    [
        ("pipe", os.mkfifo, "no regular file"),
        ("gone", lambda path: path.symlink_to("nowhere"), "broken link"),
        ("tables/loop", lambda path: path.symlink_to("."), "a folder that contains it"),
        ("größe/c.1.1", lambda path: path.write_text("?"), "take it for a chunk"),
    ],
)
def test_a_file_that_cannot_be_carried_stops_the_copy(copy, store, target, name, make, error):
    make(store / name)
    copy("--zarr-format 3", error=error)
    assert not target.exists()
    assert copy("--zarr-format 3 --no-files")["files"] == 0
    assert not (target / "README").exists()


def test_files_go_to_a_bucket(copy, store, server):
    copy(bucket_options(server), paths=(store, "s3://bucket/up"))
    assert server.values.keys() == {f"up/{key}" for key in files_in(store)}
    assert {key: server.values[f"up/{key}"] for key in OTHERS} == OTHERS


def test_files_and_unconsolidated_members_come_from_a_bucket(copy, store, target, server):
    zarr.consolidate_metadata(store)
    zarr.create_array(store / "later", data=VALUES, zarr_format=2)
    server.load(store.parent)
    server.values["source/tables/"] = b""  # as consoles mark a folder
    result = copy(f"--zarr-format 3 {bucket_options(server)}", paths=("s3://bucket/source", target))
    assert {key: (target / key).read_bytes() for key in OTHERS} == OTHERS
    assert result["files"] == len(OTHERS)
    for name in ("größe", "later"):
        assert_same(zarr.open_group(target)[name][...], VALUES)


def test_a_bucket_may_deny_its_listing(copy, store, target, server):
    zarr.consolidate_metadata(store)
    server.load(store)
    server.fault = lambda request: "list-type" in request.query and faulty.Answer(403)
    result = copy(bucket_options(server), paths=("s3://bucket", target))
    assert "cannot be listed" in result["stderr"]
    assert_same(zarr.open_array(target / "größe")[...], VALUES)


def test_a_server_that_lists_nothing_gives_the_files_that_are_known(copy, store, target, server):
    zarr.consolidate_metadata(store)
    server.load(store)
    assert "cannot be listed" in copy(paths=(server.url, target))["stderr"]
    assert (target / "OME/METADATA.ome.xml").read_bytes() == b"<OME/>"


@pytest.mark.parametrize("name", [None, "a"], ids=["array", "group"])
def test_an_unfinished_upload_has_no_array_to_misread(copy, source, server, zarr_format, name):
    zarr.create_array(source, name=name, data=VALUES, chunks=(2, 3), zarr_format=zarr_format)
    paths = (source, "s3://bucket/up")
    server.fault = lambda r: r.key.endswith(("1.1", "1/1")) and faulty.Answer(403)
    copy(bucket_options(server), paths=paths, error="403")

    def uploaded():
        values = {k: cpu.Buffer.from_bytes(v) for k, v in server.values.items()}
        return zarr.open(zarr.storage.MemoryStore(values), path="up")

    assert dict(uploaded().attrs) == {"zarrjet_copy_incomplete": True}
    assert list(uploaded().array_keys()) == []
    server.fault = lambda _: None
    copy(bucket_options(server), paths=paths)
    assert server.values.keys() == {f"up/{key}" for key in files_in(source)}
    assert dict(uploaded().attrs) == {}
    assert_same((uploaded()[name] if name else uploaded())[...], VALUES)
