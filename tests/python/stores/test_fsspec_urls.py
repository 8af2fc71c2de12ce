"""URLs that fsspec serves, against zarr-python."""

import json
import pickle
import shutil
import sys

import numpy as np
import pytest
import xarray as xr
import zarr

import zarrjet as zj
from backends import assert_same
from zarrjet._storage.fsspec_urls import is_fsspec_url

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

VALUES = np.arange(12, dtype="<f4").reshape(3, 4)
DATASET = xr.Dataset({"a": (("y", "x"), VALUES)})


def references(folder):
    VALUES.tofile(folder / "raw")
    array = {"zarr_format": 2, "shape": [3, 4], "chunks": [1, 4], "dtype": "<f4", "order": "C"}
    documents = {
        ".zgroup": {"zarr_format": 2},
        "a/.zarray": array | dict.fromkeys(["compressor", "filters", "fill_value"]),
        "a/.zattrs": {"_ARRAY_DIMENSIONS": ["y", "x"]},
    }
    chunks = {f"a/{row}.0": [str(folder / "raw"), 16 * row, 16] for row in range(3)}
    return {"version": 1, "refs": {k: json.dumps(v) for k, v in documents.items()} | chunks}


@pytest.fixture
def urls(tmp_path):
    DATASET.to_zarr(f"memory://{tmp_path}/d.zarr")
    DATASET.to_zarr(tmp_path / "d.zarr")
    archive = shutil.make_archive(tmp_path / "d", "zip", tmp_path, "d.zarr")
    (tmp_path / "refs.json").write_text(json.dumps(references(tmp_path)))
    cache = {"simplecache": {"cache_storage": str(tmp_path / "cache")}}
    return [
        (f"memory://{tmp_path}/d.zarr", None),
        ("reference://", {"fo": references(tmp_path)}),
        (f"reference::{tmp_path}/refs.json", None),
        (f"zip://d.zarr::{archive}", None),
        (f"simplecache::memory://{tmp_path}/d.zarr", cache),
    ]


def test_the_engine_opens_what_the_stock_one_does(urls):
    for url, options in urls:
        ours = xr.open_dataset(url, engine="zarrjet", device="cpu", storage_options=options)
        xr.testing.assert_identical(pickle.loads(pickle.dumps(ours)), DATASET)


def test_without_zarr_python(host, urls, monkeypatch):
    monkeypatch.setitem(sys.modules, "zarr.storage", None)
    for url, options in urls:
        assert_same(host.open(url, storage_options=options)["a"][1:], VALUES[1:], url)


def test_writing(host, tmp_path):
    url = f"memory://{tmp_path}/new"
    host.create(url, data=VALUES, chunks=(2, 2))
    host.open(url, "r+")[0] = VALUES[2]
    assert_same(zarr.open_array(url)[:], VALUES[[2, 1, 2]])
    with pytest.raises(zj.ReadOnlyError):
        host.open(url)[0] = 1


def test_which_locations_go_to_fsspec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zip::here").mkdir()
    ours = ["S3://bucket/a::b", "http://[::1]/a", "file:///a", "run::1", "zip::here/a", "a/b://c"]
    ours += [f"{scheme}://a" for scheme in ("https", "s3a", "gs", "gcs", "az", "abfss")]
    assert not any(map(is_fsspec_url, ours))
    assert all(map(is_fsspec_url, ["zip::a.zip", "simplecache::s3://bucket/a", "memory://a"]))


def test_refusals(host, tmp_path, monkeypatch):
    for url, options, error, message in [
        ("nothing://me:secret@a/b?secret", {}, zj.UnsupportedError, "knows nothing://"),
        (f"memory://{tmp_path}", {}, zj.NotFoundError, tmp_path.name),
        (f"zip::{tmp_path}/absent.zip", {}, zj.NotFoundError, "absent.zip"),
        ("reference://", {}, zj.ArgumentError, "fsspec cannot open reference://.*'fo'"),
        ("memory://a", {"credentials": str}, zj.ArgumentError, "in storage_options"),
        ("memory://a", {"storage_options": [1]}, zj.ArgumentError, "must be a dict"),
    ]:
        with pytest.raises(error, match=message) as caught:
            host.open(url, **options)
        assert "secret" not in str(caught.value)
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(zj.MissingDependencyError, match="fsspec cannot be imported"):
        host.open("memory://a")
