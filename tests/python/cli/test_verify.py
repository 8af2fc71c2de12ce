"""The command `verify`."""

import json
import shutil
import tracemalloc

import numcodecs
import numpy as np
import pytest
import zarr

from faulty import Answer, Server
from stores import blosc, flip, sample, write_repeated, write_v2
from zarrjet.cli import main, verify

VALUES = sample((5, 12), "int32") | 1
CHECKED = {"name": "zstd", "configuration": {"level": 1, "checksum": True}}


@pytest.fixture
def check(capsys):
    def run(path, *words):
        status = main(["verify", str(path), "--json", *words])
        report = json.loads(capsys.readouterr().out)
        assert status == (0 if report["ok"] else 1)
        assert report["ok"] == (not report["damaged"] and not report["unchecked"])
        return report

    return run


def spoil(file, at=12):
    file.write_bytes(flip(file.read_bytes(), at))


def keys(name, separator):
    return {"chunk_key_encoding": {"name": name, "separator": separator}}


@pytest.mark.parametrize(
    ("options", "count", "key"),
    [
        ({}, 9, "c/2/1"),
        (keys("default", "."), 9, "c.2.1"),
        (keys("v2", "/"), 9, "2/1"),
        ({"zarr_format": 2, "compressors": numcodecs.GZip()}, 9, "2.1"),
        ({"shards": (4, 8)}, 4, "c/1/1"),
        ({"chunks": [[1, 1, 3], [5, 7]]}, 6, "c/2/1"),
        ({"data": VALUES.astype("T")}, 9, "c/2/1"),
        ({"data": np.array(5), "chunks": ()}, 1, "c"),
    ],
)
def test_exactly_the_damaged_key_is_listed(check, tmp_path, options, count, key):
    options = {"data": VALUES, "chunks": (2, 4), "compressors": CHECKED} | options
    with zarr.config.set({"array.rectilinear_chunks": True}):
        zarr.create_array(tmp_path / "a", **options)
    (tmp_path / "a/.DS_Store").write_text("stray")
    report = check(tmp_path / "a")
    assert (report["ok"], report["arrays"], report["chunks"]) == (True, 1, count)
    spoil(tmp_path / "a" / key)
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path / "a")
    for report in (check(tmp_path / "a"), check(archive)):
        assert (list(report["damaged"]), report["chunks"]) == ([key], count)


@pytest.mark.parametrize(("separator", "other"), [(".", "1/1"), ("/", "2.2")])
def test_both_kinds_of_key_in_a_v2_array_are_reported(check, tmp_path, separator, other):
    path = tmp_path / "a"
    zarr.create_array(path, data=VALUES, chunks=(2, 4), zarr_format=2, **keys("v2", separator))
    stated = (path / ".zarray").read_text()
    (path / ".zarray").write_text(json.dumps(json.loads(stated) | {"dimension_separator": None}))
    assert (check(path)["ok"], check(path)["chunks"]) == (True, 9)
    (path / other).parent.mkdir(exist_ok=True)
    (path / other).write_bytes(b"junk")
    (cause,) = check(path)["unchecked"].values()
    assert f"the key {other}" in cause
    assert '"dimension_separator"' in cause
    if separator == "/":
        (cause,) = check(shutil.make_archive(path, "zip", path))["unchecked"].values()
        assert '"dimension_separator"' in cause
    (path / ".zarray").write_text(stated)
    assert check(path)["ok"]


def test_a_group_is_checked_past_every_fault(check, capsys, tmp_path):
    root = zarr.create_group(tmp_path)
    for name in ("sea/\x1bheat", "gone", "folder", "sound"):
        root.create_array(name, data=VALUES, chunks=(2, 12), compressors=CHECKED)
    with pytest.warns(UserWarning, match="Consolidated"):
        zarr.consolidate_metadata(tmp_path)
    root.create_array("later", data=VALUES, compressors=CHECKED)
    spoil(tmp_path / "later/c/0/0")
    spoil(tmp_path / "sea/\x1bheat/c/1/0")
    shutil.rmtree(tmp_path / "gone")
    shutil.rmtree(tmp_path / "folder/c/2")
    (tmp_path / "folder/c/2").symlink_to("nothing")
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/zarr.json").write_text("{")

    report = check(tmp_path)
    lost = [f"gone/c/{row}/0" for row in range(3)]
    assert list(report["damaged"]) == ["folder/c/2/0", *lost, "later/c/0/0", "sea/\x1bheat/c/1/0"]
    assert list(report["unchecked"]) == ["bad"]

    assert main(["verify", str(tmp_path)]) == 1
    printed, progress = capsys.readouterr()
    assert "\ndamaged  sea/\\x1bheat/c/1/0: " in printed
    assert "6 damaged of 13 chunks in 5 arrays" in printed.splitlines()[-1]
    assert progress.splitlines()[-1].startswith(f"[{'#' * 20}] 100%")


@pytest.mark.parametrize("key", ["7.999999999", "7/999999999"])
def test_only_what_is_stored_takes_time(check, tmp_path, key):
    write_v2(tmp_path, VALUES, compressor=blosc())
    metadata = json.loads((tmp_path / ".zarray").read_text())
    (tmp_path / ".zarray").write_text(json.dumps(metadata | {"shape": [10**6, 10**12]}))
    (tmp_path / "0.0").unlink()
    (tmp_path / key).parent.mkdir(exist_ok=True)
    for name in (key, "200000.0", "07.1", "7.1.2", "7-1", "9" * 30):  # the others are no keys
        (tmp_path / name).write_bytes(b"damage")
    report = check(tmp_path)
    assert (list(report["damaged"]), report["chunks"]) == ([key], 1)


@pytest.mark.parametrize(
    "options",
    [
        {"chunks": (1, 2**16), "shards": (64, 2**16), "compressors": CHECKED},
        {"chunks": (64, 2**16), "compressors": None},
    ],
)
def test_large_files_are_read_in_pieces(check, tmp_path, monkeypatch, options):
    monkeypatch.setattr(verify, "_MEMORY", 2**20)
    monkeypatch.setattr(verify, "_PIECE", 2**18)
    values = sample((128, 2**16), "uint8")
    zarr.create_array(tmp_path, data=values, **options)
    if "shards" in options:
        spoil(tmp_path / "c/1/0", -2000)
    else:
        (tmp_path / "c/1/0").write_bytes(b"cut short")
    tracemalloc.start()
    try:
        report = check(tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (list(report["damaged"]), report["chunks"]) == (["c/1/0"], 2)
    assert 2**19 < peak < 2**21


def test_a_failed_store_is_given_up(check, tmp_path, monkeypatch):
    monkeypatch.setattr(verify, "_MOST_UNREADABLE", 3)
    monkeypatch.setattr(verify, "_MOST_READS", 2)
    with Server() as server:
        server.load(write_repeated(tmp_path, VALUES, 10, blosc()))
        server.values["4.0.0"] = b"damage"
        assert list(check(server.url)["damaged"]) == ["4.0.0"]
        server.fault = lambda request: request.key[0].isdigit() and Answer(403)
        report = check(server.url)
    assert len(report["damaged"]) == 3
    assert "3 unreadable chunks in a row" in report["unchecked"][""]
