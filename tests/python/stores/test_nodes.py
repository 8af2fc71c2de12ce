"""What arrays and groups say about themselves."""

import json
import os
import pickle
import shutil
from collections.abc import Mapping

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same
from stores import BYTES, sample, write_v2, write_v3

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::zarr.errors.UnstableSpecificationWarning"
)


def test_array_description(tmp_path):
    zarr.create_array(
        tmp_path,
        shape=(10, 12),
        chunks=(2, 3),
        shards=(4, 6),
        dtype="float32",
        fill_value=1.5,
        dimension_names=["y", None],
        attributes={"units": "°C"},
    )
    array = zj.open(tmp_path, device="cpu")
    assert isinstance(array, zj.Array)
    assert (array.shape, array.chunks, array.shards) == ((10, 12), (2, 3), (4, 6))
    assert (array.ndim, array.size, array.nbytes, len(array)) == (2, 120, 480, 10)
    assert (array.dtype, array.fill_value) == (np.float32, 1.5)
    assert (array.zarr_format, array.dimension_names) == (3, ("y", None))
    assert (array.location, array.path) == (str(tmp_path), "")
    assert array.attrs == {"units": "°C"}
    assert array.metadata == json.loads((tmp_path / "zarr.json").read_text())
    assert [codec["name"] for codec in array.codecs] == ["sharding_indexed"]
    assert array.gpu_decodable
    assert "(10, 12) float32 chunks=(2, 3) shards=(4, 6) on cpu" in repr(array)


def test_v2_description(tmp_path):
    zarr.create_array(
        tmp_path, shape=(3,), dtype=">i2", fill_value=None, zarr_format=2, compressors={"id": "bz2"}
    )
    array = zj.open(tmp_path, device="cpu")
    assert (array.zarr_format, array.dtype, array.attrs) == (2, np.int16, {})
    assert array.fill_value is array.shards is array.dimension_names is None
    assert not array.gpu_decodable


def test_attributes_serialise_and_are_read_only_by_default(tmp_path):
    zarr.create_group(tmp_path, attributes={"a": [1]})
    attrs = zj.open(tmp_path, device="cpu").attrs
    assert json.loads(json.dumps(attrs)) == pickle.loads(pickle.dumps(attrs)) == {"a": [1]}
    with pytest.raises(zj.ReadOnlyError):
        attrs["b"] = 2
    with pytest.raises(zj.ReadOnlyError):
        attrs.update(b=2)


def test_conversion_and_iteration(tmp_path, device):
    values = sample((3, 4), "int16")
    array = zj.open(write_v2(tmp_path, values), device=device)
    assert_same(np.asarray(array), values)
    assert_same(np.array(array, dtype="f8"), values.astype("f8"))
    assert [row.tolist() for row in array] == values.tolist()
    with pytest.raises(ValueError, match="copy"):
        np.asarray(array, copy=False)


def test_no_dimensions_and_no_elements(tmp_path, device):
    scalar = zj.open(write_v2(tmp_path / "scalar", np.array(2.5)), device=device)
    assert (scalar.shape, scalar.chunks, scalar.size) == ((), (), 1)
    assert_same(scalar[...], 2.5)
    with pytest.raises(TypeError):
        len(scalar)
    empty = zj.open(write_v2(tmp_path / "empty", np.zeros((0, 4)), (2, 2)), device=device)
    assert_same(empty[...], np.zeros((0, 4)))


HOST_VALUES = {
    "text": np.array(["", "naïve", "a\0", "long" * 20], np.dtypes.StringDType()),
    "bytes": np.array([b"", b"\xff\0", b"x", b"long" * 20], object),
    "fixed-text": np.array(["", "naïve", "a", "bc"], ">U5"),
    "fixed-bytes": np.array([b"", b"ab", b"c", b"def"], "S3"),
    "raw": np.array([b"abc", b"def", b"ghi", b"jkl"], "V3"),
    "datetime": np.array(["2020-01-01", "NaT", "1960-05-05", "2001-02-03"], ">M8[10s]"),
    "timedelta": np.array([1, -2, 3, 4], "m8[ms]"),
    "structured": np.array([(1, 2), (3, 4), (5, 6), (7, 8)], [("a", "<i2"), ("b", "<f8")]),
}


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("name", HOST_VALUES)
def test_other_types_come_back_as_numpy(tmp_path, device, name, zarr_format):
    values = HOST_VALUES[name]
    dtype = zarr.dtype.VariableLengthBytes() if name == "bytes" else values.dtype
    zarr.create_array(tmp_path, shape=(8,), chunks=(3,), dtype=dtype, zarr_format=zarr_format)[
        :4
    ] = values
    reference = zarr.open_array(tmp_path)
    expected = reference[...]
    array = zj.open(tmp_path, device=device, framework="torch")
    assert isinstance(array[...], np.ndarray)
    assert array.dtype == array[...].dtype
    assert str(array.fill_value) == str(reference.fill_value)
    assert_same(array[...], expected)
    assert_same(array[1], expected[1, ...])
    assert_same(array[[7, 1, 1]], expected[[7, 1, 1]])
    out = np.empty((4, 2), array.dtype).T
    assert zj.stack([array.lazy[:4], array.lazy[4:]]).read_async(out=out).result() is out
    assert_same(out, expected.reshape(2, 4))


@pytest.fixture(params=[2, 3])
def hierarchy(request, tmp_path):
    root = zarr.create_group(tmp_path, zarr_format=request.param, attributes={"title": "t"})
    root.create_array("b", data=np.arange(3))
    root.create_group("a").create_array("deep", data=np.arange(4))
    (tmp_path / "not-zarr").mkdir()
    return tmp_path


def test_a_group_is_a_mapping(hierarchy):
    group = zj.open(hierarchy, device="cpu")
    assert isinstance(group, zj.Group)
    assert isinstance(group, Mapping)
    assert (list(group), len(group), group.attrs) == (["a", "b"], 2, {"title": "t"})
    assert [name for name, _ in group.arrays()] == ["b"]
    assert [name for name, _ in group.groups()] == ["a"]
    assert "a/deep" in group
    assert "c" not in group
    assert 0 not in group
    assert group.get("c") is None
    assert group in {group}
    assert str(hierarchy) in repr(group)


def test_nested_paths(hierarchy):
    group = zj.open(hierarchy, device="cpu")
    for array in (group["a/deep"], group["a"]["deep"]):
        assert (array.path, array.location) == ("a/deep", str(hierarchy / "a" / "deep"))
        assert array.context is group.context
        assert_same(array[...], np.arange(4))


def test_an_absent_member(hierarchy):
    with pytest.raises(KeyError, match="a/absent") as caught:
        zj.open(hierarchy, device="cpu")["a/absent"]
    assert isinstance(caught.value, zj.NotFoundError)
    assert not str(caught.value).startswith(("'", '"'))


def test_a_member_that_cannot_be_opened_is_still_there(tmp_path):
    zarr.create_group(tmp_path)
    write_v3(tmp_path / "odd", sample((4,)), codecs=[BYTES, {"name": "squeeze9000"}])
    group = zj.open(tmp_path, device="cpu")
    assert "odd" in group
    assert list(group) == ["odd"]


def test_consolidated_metadata(hierarchy):
    with pytest.raises(zj.Error, match="onsolidated"):
        zj.open(hierarchy, device="cpu", consolidated=True)
    zarr.consolidate_metadata(hierarchy)
    shutil.rmtree(hierarchy / "b")
    assert list(zj.open(hierarchy, device="cpu")) == ["a", "b"]
    assert zj.open(hierarchy, device="cpu", consolidated=True)["b"].shape == (3,)
    assert list(zj.open(hierarchy, device="cpu", consolidated=False)) == ["a"]


def test_any_file_name(tmp_path):
    path = write_v2(tmp_path / os.fsdecode(b"caf\xe9"), np.arange(3))
    array = zj.open(path, device="cpu", immutable=True)
    assert array.location == str(path)
    assert_same(array[...], np.arange(3))
    with pytest.raises(zj.NotFoundError):
        zj.open(path / "absent", device="cpu")
    with pytest.raises(zj.ArgumentError, match="NUL"):
        zj.open(f"{path}\0more", device="cpu")


@pytest.mark.parametrize(
    "option",
    [{"missing": "skip"}, {"consolidated": "yes"}, {"framework": "mxnet"}, {"framework": "cupy"}],
)
def test_invalid_options(hierarchy, option):
    with pytest.raises(zj.ArgumentError, match=next(iter(option))):
        zj.open(hierarchy, device="cpu", **option)


def test_an_unknown_mode(hierarchy):
    with pytest.raises(zj.ArgumentError, match="mode must be one of"):
        zj.open(hierarchy, "x", device="cpu")
