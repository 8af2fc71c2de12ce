"""Arrays, groups, views and contexts in other processes."""

import copy
import pickle
import shutil

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, run_python
from stores import sample, write_v2

VALUES = sample((6, 10), "int32")


@pytest.fixture
def path(tmp_path):
    return write_v2(tmp_path / "values", VALUES, (2, 10))


@pytest.fixture
def array(path):
    return zj.open(path, device="cpu")


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_an_array_keeps_its_options(path, device):
    array = again(zj.open(path, device=device, framework="numpy", missing="raise"))
    assert array.context is zj.open(path, device=device).context
    assert isinstance(array[0], np.ndarray)
    assert_same(array[...], VALUES)
    (path / "0.0").unlink()
    with pytest.raises(zj.NotFoundError):
        array[0]


def test_members_open_through_their_group(tmp_path):
    zarr.create_group(tmp_path, zarr_format=2).create_array("inner/values", data=VALUES)
    zarr.consolidate_metadata(tmp_path)
    (tmp_path / "inner/values/.zarray").unlink()
    group = zj.open(tmp_path, device="cpu", consolidated=True)
    assert list(again(group)) == ["inner"]
    array = again(again(group["inner"])["values"])
    assert array.path == "inner/values"
    assert_same(array[...], VALUES)


def test_an_array_with_given_metadata(path):
    metadata = (path / ".zarray").read_text()
    (path / ".zarray").unlink()
    array = zj.Context("cpu")._open(zj._storage.origin.Origin.of(path, metadata=metadata), None)
    assert_same(again(array)[...], VALUES)


def test_one_context_for_each_set_of_options():
    options = {"threads": 1, "host_memory": "32MiB", "host_cache": "16MiB", "decoder": "host"}
    first = again(zj.Context("cpu", **options))
    assert (first.threads, first.host_memory, first.host_cache) == (1, 2**25, 2**24)
    assert again(zj.Context("cpu", **options | {"host_memory": 2**25})) is first
    assert again(zj.Context("cpu", **options | {"threads": 2})) is not first
    first.close()
    assert not again(first).closed


def test_copies_stay_on_their_context(path):
    context = zj.Context("cpu")
    for value in (context, context.open(path), context.open(path).lazy[0]):
        assert copy.copy(value) is copy.deepcopy(value) is value


def test_a_view_ignores_later_changes_to_its_operands(array):
    rows, columns, mask, start = [4, 1], np.array([0, 9, 3]), np.ones(2, bool), np.array(1)
    starts, mean, widths, axes = np.array([0]), np.array([1.0, 2.0]), [1, 0], [1, 0]
    view = array.lazy[rows, columns][mask, start:].ranges(starts, [2])
    view = view.normalize(mean, 2, axis=0).pad(widths).transpose(axes)
    parts = [view, view]
    view = zj.stack(parts)
    expected, token = view.read(), view.__dask_tokenize__()
    for operand in (rows, columns, mask, starts, mean, widths, axes):
        operand[0] = not operand[0]
    start += 1
    parts.pop()
    assert_same(again(view).read(), expected)
    assert view.__dask_tokenize__() == token


def test_a_view_keeps_its_meaning_when_the_array_is_resized(array, path):
    pickled = pickle.dumps(array.lazy[-2:])
    zarr.open_array(path).append(VALUES + 1)
    assert_same(pickle.loads(pickled).read(), VALUES[-2:])
    zarr.open_array(path).resize((3, 10))
    with pytest.raises(zj.SelectionError, match=r"now has \(3, 10\)"):
        pickle.loads(pickled)


def test_another_process_and_working_directory(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    array = zj.open(path.name, device="cpu")
    view = zj.stack([array.lazy[1], array.lazy[[2], :][0]]).astype("float64")
    monkeypatch.undo()
    code = """
        import pickle, sys
        array, view = pickle.loads(bytes.fromhex(sys.argv[1]))
        print(view.read().tolist(), array.__dask_tokenize__(), view.__dask_tokenize__())
    """
    found = run_python(code, pickle.dumps((array, view)).hex()).stdout
    tokens = f"{array.__dask_tokenize__()} {view.__dask_tokenize__()}"
    assert found == f"{VALUES[1:3].astype(float).tolist()} {tokens}\n"


def test_an_absent_gpu(path):
    context = zj.Context("cpu")
    context._session.options = context._session.options._replace(device="cuda:99")
    with pytest.raises(zj.DeviceError, match=r'pickled for cuda:99.*device="cpu"'):
        again(context.open(path).lazy[0])


def test_errors_pickle_as_dask_workers_send_them():
    pytest.importorskip("tblib")
    code = """
        import pickle, tblib.pickling_support, zarrjet as zj
        tblib.pickling_support.install()
        kinds = [getattr(zj, name) for name in zj.__all__ if name.endswith("Error")]
        print({type(pickle.loads(pickle.dumps(kind("the cause")))) is kind for kind in kinds})
    """
    assert run_python(code).stdout == "{True}\n"


def test_dask_tokens(array, path, tmp_path):
    tokenize = pytest.importorskip("dask.base").tokenize

    def variety(array):
        view = array.lazy[...]
        views = [view, view[0], view[1], view[[0]], view[[1]], view[:1], view.T, view.pad(1)]
        views += [view.astype("f4"), view.normalize(0, 1), view.normalize(0, 2), zj.stack([view])]
        return [tokenize(value, ensure_deterministic=True) for value in (array, *views)]

    tokens = variety(array)
    assert tokens == variety(zj.Context("cpu").open(path))
    tokens += variety(zj.open(shutil.copytree(path, tmp_path / "copy"), device="cpu"))
    assert len(set(tokens)) == len(tokens)
