"""The codec pipeline on v2 arrays that do not state their `dimension_separator`."""

import json

import numpy as np
import pytest
import zarr
from zarr.storage import LocalStore, WrapperStore

import zarrjet as zj
from backends import assert_same
from pipeline_cases import Subclass, create
from written import document, files_in

pytestmark = [
    pytest.mark.filterwarnings("error::zarrjet.FallbackWarning"),
    pytest.mark.usefixtures("pipeline"),
]


@pytest.mark.parametrize("dtype", ["i4", "U1"], ids=["handled", "fallen back"])
@pytest.mark.parametrize("store", [LocalStore, Subclass])
def test_nested_keys_without_a_separator_are_not_read_as_fill_values(tmp_path, store, dtype):
    values = np.arange(1, 9).reshape(4, 2).astype(dtype)
    keys = {"name": "v2", "separator": "/"}
    options = {"name": "v1.0/a", "chunks": (1, 2), "zarr_format": 2, "chunk_key_encoding": keys}
    create(tmp_path, values, **options)[3] = np.zeros((), dtype)
    stated = document(tmp_path / "v1.0/a")
    unstated = {name: value for name, value in stated.items() if name != "dimension_separator"}
    (tmp_path / "v1.0/a/.zarray").write_text(json.dumps(unstated))
    before = files_in(tmp_path)
    array = zarr.open_array(store(tmp_path), path="v1.0/a")
    assert not array[3].any()  # it is absent under either key
    with pytest.raises(zj.MetadataError, match=r'v1.0/a/2/0 .* Add "dimension_separator": "/"'):
        array[2:]
    with pytest.raises(zj.MetadataError, match=r"v1.0/a/0/0"):
        array[3] = values[3]
    assert files_in(tmp_path) == before
    (tmp_path / "v1.0/a/.zarray").write_text(json.dumps(stated))
    assert_same(zarr.open_array(store(tmp_path), path="v1.0/a")[:3], values[:3])


def sparse_v2(path, separator, *, stated=False):
    """An array "a" that holds only the chunk (1, 1)."""
    keys = {"name": "v2", "separator": separator}
    options = {"chunks": (2, 3), "zarr_format": 2, "chunk_key_encoding": keys}
    zarr.create_array(path, name="a", shape=(4, 6), dtype="i4", **options)[2:, 3:] = 7
    if not stated:
        metadata = document(path / "a")
        del metadata["dimension_separator"]
        (path / "a/.zarray").write_text(json.dumps(metadata))


@pytest.mark.parametrize("wrap", [lambda store: store, WrapperStore], ids=["local", "other"])
def test_a_write_starts_no_second_set_of_keys_in_a_sparse_array(tmp_path, wrap):
    sparse_v2(tmp_path, "/")
    before = files_in(tmp_path)
    for root, path in (tmp_path, "a"), (tmp_path / "a", ""):
        array = zarr.open_array(wrap(LocalStore(root)), path=path, mode="r+")
        with pytest.raises(zj.MetadataError, match=r'in (a/)?1/, .* "dimension_separator": "/"'):
            array[:2, 3:] = 5
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("stated", "denied", "given"), [(True, False, 0), (False, True, 1), (False, False, 32)]
)
def test_writes_to_a_flat_array_list_little(tmp_path, stated, denied, given):
    listed = []

    class Vast(WrapperStore):
        async def list_dir(self, prefix):
            for number in range(10_000):
                listed.append(number)
                if denied:
                    raise PermissionError(prefix)
                yield f"1.{number}"

    sparse_v2(tmp_path, ".", stated=stated)
    array = zarr.open_array(Vast(LocalStore(tmp_path)), path="a", mode="r+")
    array[:2, 3:], array[2:, :3] = 5, 6
    assert len(listed) == given
    assert array[::2, ::3].tolist() == [[0, 5], [6, 7]]


@pytest.mark.parametrize("store", [LocalStore, Subclass])
def test_a_flat_key_hides_no_nested_one(tmp_path, store):
    sparse_v2(tmp_path, "/")
    (tmp_path / "a/0.0").write_bytes((tmp_path / "a/1/1").read_bytes())
    array, before = zarr.open_array(store(tmp_path), path="a", mode="r+"), files_in(tmp_path)
    assert (array[0, 0], array[0, 3]) == (7, 0)
    for selection in np.s_[...], np.s_[3, 5]:
        with pytest.raises(zj.MetadataError, match="a/1/1"):
            array[selection]
        with pytest.raises(zj.MetadataError, match="a/1/1"):
            array[selection] = 1
    assert files_in(tmp_path) == before
