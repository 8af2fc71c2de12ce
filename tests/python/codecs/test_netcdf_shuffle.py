"""A shuffle whose `elementsize` is 0, which netCDF-C and numcodecs take differently."""

import json
import pickle
import zlib

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

import zarrjet as zj
from backends import assert_same
from pipeline_cases import STOCK
from stores import sample
from written import document, read_with_zarr
from zarrjet.cli import main

VALUES = sample((4, 6), "float64")
NCZARR = {"_nczarr_array": {"dimension_references": ["/y", "/x"], "storage": "chunked"}}
SIGNS = {
    "order of fields": {},
    "attribute": {"sort_keys": True, "attributes": NCZARR},
    "field": {"sort_keys": True, "_NCZARR_ARRAY": {"storage": "chunked"}},
    "quotes": {
        "sort_keys": True,
        "filters": [{"id": "shuffle", "elementsize": "0"}],
        "compressor": {"id": "zlib", "level": "4"},
    },
}


def write(path, values=VALUES, size=8, *, sort_keys=False, attributes=(), **fields):
    """As netCDF-C 4.10 writes a variable that is compressed with zlib."""
    stored = {
        "zarr_format": 2,
        "shape": values.shape,
        "dtype": values.dtype.str,
        "chunks": values.shape,
        "fill_value": None,
        "order": "C",
        "compressor": {"id": "zlib", "level": 4},
        "filters": [{"id": "shuffle", "elementsize": 0}],
    }
    path.mkdir(exist_ok=True)
    (path / ".zarray").write_text(json.dumps(stored | fields, sort_keys=sort_keys))
    (path / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": ["y", "x"], **dict(attributes)}))
    (path / "0.0").write_bytes(zlib.compress(numcodecs.Shuffle(size).encode(values.tobytes())))


def unshuffled(path, like=VALUES, size=8):
    data = numcodecs.Shuffle(size).decode(zlib.decompress((path / "0.0").read_bytes()))
    return data.view(like.dtype).reshape(like.shape)


@pytest.mark.parametrize("sign", SIGNS)
def test_netcdfs_variables_are_read_and_written_shuffled(backend, tmp_path, sign):
    write(tmp_path, **SIGNS[sign])
    array, expected = backend.forced().open(tmp_path, "r+"), VALUES.copy()
    assert_same(array[...], expected)
    array[1] = expected[1] = 0.1
    assert_same(unshuffled(tmp_path), expected)


def test_strings_are_shuffled_as_pointers_and_characters_not_at_all(host, tmp_path):
    words = np.array([[b"ab", b"cde"], [b"f", b"a longer one"]], "S128")
    write(tmp_path, words, 8)
    assert_same(host.open(tmp_path)[...], words)
    write(tmp_path, words.astype("S1"), 1, dtype=">S1")
    assert_same(host.open(tmp_path)[...], words.astype("S1"))


def test_an_unknown_writer_is_refused_unless_it_makes_no_difference(host, tmp_path):
    write(tmp_path, sort_keys=True)
    with pytest.raises(zj.UnsupportedError, match="8 for netCDF-C, or to 1 for numcodecs"):
        host.open(tmp_path)
    write(tmp_path, small := sample((4, 6), "uint8"), 1, sort_keys=True)
    assert_same(host.open(tmp_path)[...], small)


def test_zarrjets_own_arrays_mean_what_numcodecs_means(host, tmp_path):
    host.create(tmp_path, data=VALUES, zarr_format=2, filters=numcodecs.Shuffle(0))
    assert document(tmp_path)["filters"] == [{"id": "shuffle", "elementsize": 1}]
    earlier = document(tmp_path) | {"filters": [{"id": "shuffle", "elementsize": 0}]}
    (tmp_path / ".zarray").write_text(json.dumps(earlier))
    assert_same(read_with_zarr(tmp_path), VALUES)
    assert_same(host.open(tmp_path)[...], VALUES)


@pytest.mark.usefixtures("pipeline")
@pytest.mark.parametrize("sign", ["order of fields", "quotes"])
@pytest.mark.parametrize("dtype", ["f8", "S16"], ids=["handled", "fallen back"])
def test_the_pipeline_follows_netcdf(tmp_path, sign, dtype):
    expected = VALUES.astype(dtype)
    write(tmp_path / "v", expected, **SIGNS[sign])
    array = zarr.open_array(tmp_path, path="v", mode="r+")
    assert_same(array[...], expected)
    array[1] = expected[1] = expected[0]
    assert_same(unshuffled(tmp_path / "v", expected), expected)
    assert_same(pickle.loads(pickle.dumps(array))[...], expected)
    write(tmp_path / "v", expected, sort_keys=True)
    with pytest.raises(zj.UnsupportedError, match="netCDF-C"):
        zarr.open_array(tmp_path / "v")[...]


@pytest.mark.filterwarnings(r"ignore:::zarr\.")
@pytest.mark.parametrize("how", ["", "--chunks=2,3", "--zarr-format=3", "xarray"])
def test_a_copy_means_the_same_to_zarr_python(tmp_path, how):
    source, target = tmp_path / "source", tmp_path / "target"
    zarr.create_group(source, zarr_format=2)
    write(source / "v", **SIGNS["quotes"])
    if how == "xarray":
        xr.open_dataset(source, engine="zarrjet", device="cpu").to_zarr(target, zarr_format=2)
    else:
        assert main(["copy", str(source), str(target), "--device=cpu", *how.split()]) == 0
    with zarr.config.set(STOCK):
        assert_same(read_with_zarr(target / "v"), VALUES)
    assert_same(zj.open(target / "v", device="cpu")[...], VALUES)
