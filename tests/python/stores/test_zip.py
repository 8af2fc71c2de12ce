"""Zip files, as Python's zipfile and zarr-python write them."""

import json
import pickle
import runpy
import struct
import zipfile
from unittest import mock

import numpy as np
import pytest
import zarr
from zarr.codecs import BloscCodec

import faulty
import zarrjet as zj
from backends import assert_same, counting
from library import CORPUS_FOLDERS
from stores import sample
from zarrjet.cli import main

VALUES = sample((8, 256, 256))
LAYOUTS = {
    "blosc": {"chunks": VALUES.shape, "compressors": BloscCodec(cname="zstd", clevel=1)},
    "raw": {"chunks": VALUES.shape, "compressors": None},
    "shards": {"chunks": (1, 64, 256), "shards": VALUES.shape},
}
SMALL = np.arange(12).reshape(3, 4)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    path = tmp_path_factory.mktemp("tree")
    group = zarr.open_group(path)
    for name, options in LAYOUTS.items():
        group.create_array(f"g/{name}", data=VALUES, **options)
    return path


@pytest.fixture
def small(tmp_path):
    group = zarr.open_group(tmp_path / "small", zarr_format=2)
    group.create_array("größe", data=SMALL, chunks=(2, 4), compressors=None)
    return tmp_path / "small"


def pack(folder, path, method=zipfile.ZIP_STORED, top="", rename=str, extra=b""):
    with zipfile.ZipFile(path, "a") as archive:
        for file in sorted(file for file in folder.rglob("*") if file.is_file()):
            info = zipfile.ZipInfo(rename(f"{top}{file.relative_to(folder)}"))
            info.extra = extra
            archive.writestr(info, file.read_bytes(), method, 1)
    return path


def test_the_corpus(device):
    corpus = next((folder for folder in CORPUS_FOLDERS if (folder / "public").is_dir()), None)
    if corpus is None:
        pytest.skip("the conformance corpus is not in ../shared/corpus")
    fault = runpy.run_path(str(corpus / "check.py"))["fault"]
    entries = json.loads((corpus / "public" / "manifest-zip.json").read_text())
    assert {fault(corpus / "public", entry, device) for entry in entries} == {None}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_parts_of_entries_are_read(backend, tree, tmp_path, method):
    context = backend.forced()
    group = context.open(pack(tree, tmp_path / "data.zip", method) / "g")
    assert list(group) == sorted(LAYOUTS)
    for name in LAYOUTS:
        with counting(context) as growth:
            assert_same(group[name][3, 10:20], VALUES[3, 10:20])
        assert growth["bytes_read"] < VALUES.nbytes / 16
        assert_same(group[name][...], VALUES)


@pytest.mark.parametrize(
    "options",
    [
        {"method": zipfile.ZIP_BZIP2},
        {"method": zipfile.ZIP_LZMA},
        {"top": "home/me/small.zarr/"},
        {"top": "./"},
        {"top": "top/", "rename": lambda name: name.replace("/", "\\")},
        {"extra": struct.pack("<HH", 0xD935, 4000) + bytes(4000)},
    ],
)
def test_other_writers_ways(host, small, tmp_path, options):
    path = pack(small, tmp_path / "no suffix", **options)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._small", b"")
        archive.comment = b"a comment that ends as a record would: PK\x05\x06" + b"x" * 30
    for array in (host.open(path)["größe"], host.open(path / "größe")):
        assert_same(array[...], SMALL)
        assert_same(host.open(array.location)[...], SMALL)
        assert_same(pickle.loads(pickle.dumps(array))[...], SMALL)


def test_zip64_a_program_in_front_and_code_page_437(host, small, tmp_path):
    with mock.patch.multiple(zipfile, ZIP64_LIMIT=0, ZIP_FILECOUNT_LIMIT=0):
        path = pack(small, tmp_path / "a.zip", rename=lambda name: name.replace("öß", "##"))
    stored = path.read_bytes()
    assert b"PK\x06\x06" in stored
    path.write_bytes(b"#!/bin/sh\n" + stored.replace(b"gr##e", "größe".encode("cp437")))
    assert_same(host.open(path / "größe")[...], SMALL)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_zarrs_store_is_written_and_its_last_entries_count(host, tmp_path):
    with zarr.storage.ZipStore(tmp_path / "a.zip", mode="w") as store:
        array = host.create(store, shape=(4, 4), dtype="i8", chunks=(2, 4), fill_value=-1)
        array[0] = 7
        array[:2] = SMALL[:2]
    expected = np.concatenate([SMALL[:2], np.full((2, 4), -1)])
    with zarr.storage.ZipStore(tmp_path / "a.zip") as store:
        assert_same(zarr.open_array(store, mode="r")[...], expected)
        assert_same(host.open(store)[...], expected)
    with pytest.raises(zj.NotFoundError, match=r"a\.zip/c/1/0"):
        host.open(tmp_path / "a.zip", missing="raise")[...]


def test_a_zip_file_is_never_changed(host, small, tmp_path):
    path = pack(small, tmp_path / "a.zip")
    before = path.read_bytes()
    for place, mode in [(path, "r+"), (path, "w"), (path / "new", "a")]:
        with pytest.raises(zj.UnsupportedError, match="can only be read"):
            host.open(place, mode)
    with pytest.raises(zj.NotFoundError, match=r"a\.zip/nothing"):
        host.open(path / "nothing")
    assert path.read_bytes() == before


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_damage_is_an_error_or_harmless(host, small, tmp_path, method):
    path = pack(small, tmp_path / "a.zip", method)
    stored, messages = path.read_bytes(), ""
    for at in range(stored.index("größe/0.0".encode()) - 30, len(stored)):
        path.write_bytes(stored[:at] + bytes([stored[at] ^ 0x81]) + stored[at + 1 :])
        try:
            assert_same(host.open(path / "größe", missing="raise")[...], SMALL, f"byte {at}")
        except zj.Error as error:
            messages += f"{type(error).__name__}: {error}\n"
    for cause in ("CRC-32", "encrypted", "compression method", "damaged", "cut short"):
        assert cause in messages
    assert "InternalError" not in messages


def test_a_zip_behind_a_url_is_read_by_ranges(host, tree, tmp_path, server):
    server.values["my data.zip"] = pack(tree, tmp_path / "a.zip", top="top/").read_bytes()
    group = host.open(f"{server.url}/my%20data.zip/%67?token=secret")
    assert "secret" not in repr(group)
    for name in LAYOUTS:
        array = group[name]
        server.take()
        assert_same(array[3, 10:20], VALUES[3, 10:20])
        requests, sent = server.take()
        assert len(requests) <= 3
        assert sent < VALUES.nbytes / 8
        assert {request.query["token"] for request in requests} == {"secret"}
        assert_same(host.open(array)[...], VALUES)
    server.values["my data.zip"] += b"replaced"
    with pytest.raises(zj.StoreError, match=r"data\.zip"):
        array[0]


def test_deflated_entries_and_a_folder_named_as_a_zip_behind_a_url(host, small, tmp_path, server):
    server.values["a.zip"] = pack(small, tmp_path / "a.zip", zipfile.ZIP_DEFLATED).read_bytes()
    small.rename(tmp_path / "b.zip")
    server.load(tmp_path)
    options = {"endpoint_url": server.endpoint, "anon": True}
    for name in ("a.zip", "b.zip"):
        assert_same(host.open(f"s3://bucket/{name}/größe", storage_options=options)[...], SMALL)


def test_the_commands_take_zip_files_and_urls(small, tmp_path, server, capsys):
    path = pack(small, tmp_path / "a.zip")
    server.values["a.zip"] = path.read_bytes()
    url = f"{server.url}/a.zip"
    options = ["--storage-options", json.dumps({"endpoint_url": server.endpoint, "anon": True})]
    upload = ["copy", str(path), "s3://bucket/up", "--chunks", "1,4", "--device", "cpu", *options]
    assert main(["info", f"{url}?token=secret"]) == 0
    assert main(["read", f"{url}/größe", "1:", "-o", str(tmp_path / "out.npy")]) == 0

    server.fault = lambda request: request.key.endswith("2.0") and faulty.Answer(403)
    assert main(upload) == 1
    assert b"zarrjet_copy_incomplete" in server.values["up/.zattrs"]
    server.fault = lambda _: None
    assert [main(upload), main(upload), main([*upload, "--overwrite"])] == [0, 1, 0]
    assert main(["copy", "s3://bucket/up", str(tmp_path / "down"), "--device=cpu", *options]) == 0

    output = capsys.readouterr().out
    assert "größe" in output
    assert "secret" not in output
    assert_same(np.load(tmp_path / "out.npy"), SMALL[1:])
    copied = zarr.open_group(tmp_path / "down")
    assert (dict(copied.attrs), copied["größe"].chunks) == ({}, (1, 4))
    assert_same(copied["größe"][...], SMALL)
