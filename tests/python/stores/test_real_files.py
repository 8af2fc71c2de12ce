"""Paths as people type them, and stores as other tools and accidents leave them."""

import json
import os
import shutil
import urllib.parse

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same
from faulty import Answer, Server
from stores import sample
from written import files_in
from zarrjet.cli import main

VALUES = sample((4, 6), "int32") | 1


def write_unstated(path, separator):
    """A v2 group whose array "a.b" does not say how its keys are separated, and lacks chunk 0."""
    array = zarr.create_group(path, zarr_format=2).create_array(
        "a.b",
        shape=VALUES.shape,
        dtype=VALUES.dtype,
        chunks=(2, 2),
        chunk_key_encoding={"name": "v2", "separator": separator},
    )
    expected = VALUES.copy()
    expected[:2, :2] = 0
    array[...] = expected
    metadata = json.loads((path / "a.b/.zarray").read_text())
    del metadata["dimension_separator"]
    (path / "a.b/.zarray").write_text(json.dumps(metadata))
    return expected


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.mark.parametrize("separator", [".", "/"])
def test_an_unstated_separator_is_found(backend, tmp_path, separator):
    expected = write_unstated(tmp_path, separator)
    assert_same(backend.forced().open(tmp_path / "a.b")[...], expected)
    array = backend.forced().open(tmp_path)["a.b"]
    assert_same(array[:2, :2], expected[:2, :2])
    assert_same(array[...], expected)
    (tmp_path / "a.b" / f"1{separator}2").write_bytes(b"damage")
    with pytest.raises(zj.CorruptChunkError, match=f"a.b/1[{separator}]2: "):
        array[...]


@pytest.mark.parametrize("kind", ["zip", "mapping", "http"])
def test_nested_keys_are_found_in_every_store(host, server, tmp_path, kind):
    expected = write_unstated(tmp_path / "g", "/")
    server.load(tmp_path / "g")
    archive = shutil.make_archive(tmp_path / "g", "zip", tmp_path / "g")
    location = {"zip": archive, "mapping": server.values, "http": server.url}[kind]
    assert_same(host.open(location)["a.b"][...], expected)


@pytest.mark.parametrize(
    ("separator", "asked"), [(".", ["1.1", "0.0", "0/0"]), ("/", ["1.1", "1/1", "0.0", "0/0"])]
)
def test_a_stored_flat_key_takes_one_request(host, server, tmp_path, separator, asked):
    write_unstated(tmp_path, separator)
    server.load(tmp_path / "a.b")
    array = host.open(server.url)
    assert all(request.key.startswith(("zarr.json", ".z")) for request in server.take()[0])
    array[2, 2], array[0, 0]
    assert [request.key for request in server.take()[0] if request.key != ".zarray"] == asked


@pytest.mark.parametrize("flat", ["0.0", "0.1"], ids=["beside", "in place of a nested one"])
def test_both_kinds_of_key_are_an_error_once_seen(backend, tmp_path, flat):
    expected = write_unstated(tmp_path, "/")
    shutil.copy(tmp_path / "a.b/1/2", tmp_path / "a.b" / flat)
    array = backend.forced().open(tmp_path / "a.b", "r+")
    assert_same(array[2:], expected[2:])
    cause = r'a\.b/.*both keys such as 0\.1 and keys such as 0/1, and no "dimension_separator"'
    for rows in np.s_[:2], np.s_[2:]:
        with pytest.raises(zj.MetadataError, match=cause):
            array[rows]
    with pytest.raises(zj.MetadataError, match=cause):
        array[:2, :2] = 5
    assert not (tmp_path / "a.b/0/0").exists()

    array, column = backend.forced().open(tmp_path / "a.b"), 2 * int(flat[-1])
    assert array[0, column] == expected[2, 4]
    with pytest.raises(zj.MetadataError, match=cause):
        array[2:]


@pytest.mark.parametrize(
    ("first", "other", "value"), [("0.1", "1/1", 0), ("0/1", "1.1", 0), ("0/1", "1.1", 5)]
)
def test_no_change_is_undone_by_a_key_of_the_other_kind(host, tmp_path, first, other, value):
    write_unstated(tmp_path, first[1])
    os.renames(tmp_path / "a.b" / other.replace(other[1], first[1]), tmp_path / "a.b" / other)
    array, before = host.open(tmp_path / "a.b", "r+"), files_in(tmp_path)
    assert array[0, 2] == VALUES[0, 2]
    with pytest.raises(zj.MetadataError, match="both keys"):
        array[2:, 2:4] = value
    assert files_in(tmp_path) == before


def test_a_server_may_deny_the_keys_that_a_flat_array_does_not_use(host, server, tmp_path):
    expected = write_unstated(tmp_path, ".")
    server.load(tmp_path / "a.b")
    server.fault = lambda request: "/" in request.key and Answer(403)
    array = host.open(server.url)
    assert_same(array[2:], expected[2:])
    assert_same(array[:2], expected[:2])


@pytest.mark.parametrize("zipped", [False, True])
def test_the_commands_fail_on_both_kinds_of_key(tmp_path, capsys, zipped):
    write_unstated(store := tmp_path / "g", ".")
    os.renames(store / "a.b/1.2", store / "a.b/1/2")
    store = shutil.make_archive(store, "zip", store) if zipped else str(store)
    for command in ["verify", store], ["copy", store, str(tmp_path / "copy")]:
        assert main([*command, "--device=cpu", "--threads=1"]) == 1
        assert "dimension_separator" in "".join(capsys.readouterr())


@pytest.mark.parametrize("separator", [".", "/"])
def test_writes_keep_to_the_stored_separator(host, tmp_path, separator):
    expected = write_unstated(tmp_path, separator)
    for region, value in ((np.s_[:2, :2], 5), (np.s_[2:, 2:4], 0), (np.s_[3, 5], 7)):
        host.open(tmp_path / "a.b", "r+")[region] = expected[region] = value
    document = tmp_path / "a.b/.zarray"
    stated = json.loads(document.read_text()) | {"dimension_separator": separator}
    document.write_text(json.dumps(stated))
    assert_same(zarr.open_array(tmp_path / "a.b")[...], expected)


def test_a_deleted_array_is_not_the_fill_value(host, tmp_path, zarr_format):
    root = zarr.create_group(tmp_path, zarr_format=zarr_format)
    root.create_array("sea/heat", data=VALUES, chunks=(2, 2))
    root.create_array("unwritten", shape=(2, 2), dtype="u1", fill_value=9)
    group = host.open(tmp_path)
    heat = group["sea/heat"]
    shutil.rmtree(tmp_path / "sea/heat")
    with pytest.raises(zj.StoreError, match="sea/heat no longer exists"):
        heat[...]
    assert group["unwritten"][...].tolist() == [[9, 9], [9, 9]]


def test_paths_as_people_type_them(host, tmp_path, monkeypatch, zarr_format):
    path = tmp_path / "my data" / "100% é.zarr"
    zarr.create_group(path, zarr_format=zarr_format).create_array("a b", data=VALUES)
    (tmp_path / "link").symlink_to(path)
    (tmp_path / "my data/inner").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path / "my data/inner")
    quoted = urllib.parse.quote(str(path))
    for spelling in (
        f"{path}/",
        f"{path}//",
        f"{path}/.",
        "../100% é.zarr",
        "~/my data/100% é.zarr/",
        "~/link",
        f"file://{path}",
        f"file://{quoted}/",
        f"file://localhost{quoted}",
        f"FILE://{quoted}",
        f"file:{quoted}",
    ):
        assert_same(host.open(spelling)["a b"][...], VALUES, spelling)


def test_stray_files_are_neither_members_nor_chunks(host, tmp_path, zarr_format):
    root = zarr.create_group(tmp_path, zarr_format=zarr_format)
    root.create_array("a", data=VALUES, chunks=(2, 2))
    for folder in (tmp_path, tmp_path / "a"):
        for name in (".DS_Store", "._zarr.json", "._.zarray", "Thumbs.db", "README.md", "0.0~"):
            (folder / name).write_bytes(b"\0\5\x16\7")
        (folder / ".ipynb_checkpoints").mkdir()
        (folder / "dangling").symlink_to("nothing")
    group = host.open(tmp_path)
    assert list(group) == ["a"]
    assert_same(group["a"][...], VALUES)


@pytest.mark.parametrize("name", ["zarr.json", ".zarray"])
def test_the_path_of_a_document_names_the_mistake(host, tmp_path, name):
    zarr.create_array(tmp_path, data=VALUES, zarr_format=3 if name == "zarr.json" else 2)
    with pytest.raises(zj.NotFoundError, match="this is a file; looked for a directory"):
        host.open(tmp_path / name)
