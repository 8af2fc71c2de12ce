"""Fields of statistics, where, clip, reshape, new axes, and arrays in memory as members."""

import gc
import pickle

import ml_dtypes
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import OnlyDLPack, assert_same
from random_views import assert_equal, normalize
from stores import blosc, sample, write_v2

VALUES = sample((6, 40, 50), "int16")
WET = sample((40, 50), "uint8") > 99


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("values")
    write_v2(root / "values", VALUES.astype(">i2"), (2, 30, 30), compressor=blosc())
    return root


@pytest.fixture
def view(backend, root):
    return backend.forced().open(root / "values").lazy[...]


@pytest.fixture
def host_view(root):
    return zj.open(root / "values", device="cpu").lazy[...]


def test_large_tables_follow_their_views(backend, view):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        mean, std, mask = (
            rng.normal(0, 9, (40, 50)),
            rng.uniform(1, 2, (6, 1, 50)),
            rng.random(VALUES.shape) < 0.5,
        )
        result = view.normalize(backend.to_device(mean), std).where(mask.T.copy().T)
        expected = np.where(mask, normalize(VALUES, mean, std), np.float32("nan"))
        assert_equal(result.read(), expected)
        assert_equal(result[::-2, [7, 3, 3], 5:].read(), expected[::-2, [7, 3, 3], 5:])


def test_more_tables_than_a_channel_has_bits_for(view):
    rng, view, expected = np.random.default_rng(0), view[:2, :4, :4], VALUES[:2, :4, :4]
    for _ in range(9):
        mean, mask = rng.normal(0, 9, (2, 4, 4)), rng.random((4, 4)) < 0.95
        # Tables share an index until the view is rearranged.
        view = view.normalize(mean, 1).where(mask, 0).transpose(0, 2, 1)
        expected = np.where(mask, normalize(expected, mean, 1), np.float32(0)).transpose(0, 2, 1)
    assert_same(view.read(), expected)


@pytest.mark.parametrize("dtype", ["f2", "f8", "u8", "i8", ml_dtypes.bfloat16, ml_dtypes.int4])
def test_clip_compares_in_the_view_s_type(backend, view, dtype):
    converted = view[0].astype(dtype)
    values = np.asarray(converted)
    expected = np.where(values < 2, 2, np.where(values > 5, 5, values)).astype(dtype)
    assert np.asarray(converted.clip(2, 5)).tobytes() == expected.tobytes()


def test_clip_keeps_nan_and_ignores_bounds_beyond_the_type(view):
    assert_same(view.clip(-np.inf, 2**70).read(), VALUES)
    assert_same(view.astype("u1").clip(-3, 9.0).read(), VALUES.astype("u1").clip(0, 9))
    floats = np.where(WET, VALUES, np.nan).astype("f4")
    assert_equal(view.astype("f4").where(WET).clip(max=0.5).read(), floats.clip(None, 0.5))


def test_reshape_as_numpy_spells_it(view):
    for shape in [(-1,), ((240, 50),), (3, 2, -1, 10), ([1, 25, 480, 1],)]:
        assert_same(view.reshape(*shape).read(), VALUES.reshape(*shape))
    assert_same(view[:1, 2, 3:4].reshape(()).read(), VALUES[0, 2, 3])
    assert view[:0].reshape(7, 0).read().shape == (7, 0)
    interleaved = zj.stack([view, view[::-1]], -1).reshape(-1)
    assert_same(interleaved[77:-901].read(), np.stack([VALUES, VALUES[::-1]], -1).ravel()[77:-901])


def test_a_long_axis_splits_into_columns(tmp_path):
    values = np.arange(3 * 70_000, dtype="u4")
    zarr.create_array(tmp_path, data=values, chunks=(50_000,))
    assert_same(
        zj.open(tmp_path, device="cpu").lazy[...].reshape(-1, 3).read(), values.reshape(-1, 3)
    )


def test_new_axes_and_windows(backend, root):
    array = backend.forced().open(root / "values")
    windows = np.clip(np.array([-2, 1, 4])[:, None] + np.arange(4), 0, 5)
    for key in [
        None,
        (..., None),
        (0, None, ..., None, 3),
        windows,
        (None, ..., windows, slice(9)),
    ]:
        assert_same(array.lazy[key].read(), VALUES[key])
    outer = array.lazy[backend.to_device(windows), None, WET[:, 0], [[1], [-1]]]
    assert_same(outer.read(), VALUES[windows][:, :, None, WET[:, 0]][..., [[1], [-1]]])


def test_members_in_memory_are_copied_and_broadcast(backend, root):
    view = backend.context().open(root / "values").lazy[...]
    state, row = backend.to_device(VALUES[:2] // 2), np.arange(100, dtype=">i2")[::-2]
    joined = zj.concat(
        [state.transpose(1, 0, 2).copy().transpose(1, 0, 2), view, row, OnlyDLPack(state)]
    )
    state[...] = 0
    del state
    gc.collect()
    expected = np.concatenate([VALUES[:2] // 2, VALUES, np.tile(row, (1, 40, 1)), VALUES[:2] // 2])
    for same in (joined, pickle.loads(pickle.dumps(joined))):
        assert_same(same.read(), expected)
        assert_same(
            same[::-1, 3].astype("f4").read(framework="numpy"), expected[::-1, 3].astype("f4")
        )
        assert same.__dask_tokenize__() == joined.__dask_tokenize__()
    assert (
        zj.stack([view, row]).__dask_tokenize__()
        != zj.stack([view, row + 1], dtype="i2").__dask_tokenize__()
    )


def test_a_value_for_each_sample_is_spread_over_a_large_grid(backend, tmp_path):
    context, hours = backend.forced(), np.float32([6, 18]).reshape(2, 1, 1)
    grid = context.create(tmp_path / "grid", shape=(2, 40, 5000), dtype="f4").lazy[...]
    day = context.create(tmp_path / "day", data=hours < 12)
    view = zj.stack([grid, backend.to_device(hours)], 1).transpose(1, 0, 2, 3).where(day, -1)
    expected = np.where(hours < 12, np.stack([0 * hours, hours]), np.float32(-1))
    assert_same(view.read(), np.broadcast_to(expected, view.shape))


def test_members_from_pytorch(backend, view):
    torch = pytest.importorskip("torch")
    tensor = torch.arange(50, device="cuda" if backend.name == "cuda" else "cpu").bfloat16()
    joined = zj.stack([view[0], tensor.expand(40, 50)], dtype=torch.float32)
    assert_same(joined.read(), np.stack([VALUES[0], np.tile(np.arange(50), (40, 1))]).astype("f4"))


def test_operands_from_a_model(view):
    torch = pytest.importorskip("torch")
    mean, std = torch.nn.Parameter(torch.arange(50.0)), torch.tensor(2).bfloat16()
    found = view.normalize(mean, std).clip(max=std).where(WET, ml_dtypes.bfloat16(1))
    expected = normalize(VALUES, np.arange(50), 2).clip(None, 2)
    assert_same(found.read(), np.where(WET, expected, np.float32(1)))


def test_empty_and_complex_members(tmp_path):
    values = sample((3,), "c16")
    view = zj.create(tmp_path, data=values, device="cpu").lazy[...]
    assert_same(zj.concat([values[:0], view, values[1]]).read(), values[[0, 1, 2, 1]])
    for refused in (lambda: view.clip(0, 1), lambda: view.where(True, 0)):
        with pytest.raises(zj.UnsupportedError, match="not complex128"):
            refused()
    with pytest.raises(zj.UnsupportedError, match=r"member 0: .*complex128"):
        zj.stack([view], dtype="f4")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda v: zj.stack([v, v, v[1:]]), zj.ArgumentError, "shapes .* member 2 differs"),
        (lambda v: zj.concat([v, v[:, 1:]]), zj.ArgumentError, "shapes .* member 1 differs"),
        (lambda v: zj.concat([v, v, VALUES * 1.0]), zj.ArgumentError, "types .* member 2 differs"),
        (lambda v: zj.stack([VALUES[:, :3], v]), zj.ArgumentError, "member 0: .* broadcast"),
        (lambda v: zj.stack([v, np.array("x")]), zj.UnsupportedError, "member 1: .* numbers"),
        (lambda v: zj.stack([v, [1]]), TypeError, "member 1 is a list"),
        (lambda v: zj.stack([VALUES]), TypeError, "member 0 is a ndarray"),
        (lambda v: v.where(WET), zj.ArgumentError, "int16 cannot hold other=nan"),
        (lambda v: v.where(WET, 0.5), zj.ArgumentError, "int16 cannot hold other=0.5"),
        (lambda v: v.where(WET, VALUES), zj.ArgumentError, "other must be one real number"),
        (lambda v: v.where(VALUES, 0), zj.ArgumentError, "mask must be of bool, not int16"),
        (lambda v: v.where(WET.T, 0), zj.ArgumentError, r"mask has shape \(50, 40\)"),
        (lambda v: v[0].where(WET[None], 0), zj.ArgumentError, "mask has shape"),
        (lambda v: v.normalize(np.ma.array(VALUES[0], mask=WET), 1), zj.ArgumentError, "masked"),
        (lambda v: v.normalize(0, np.full(50, 1j)), zj.ArgumentError, "std must hold real"),
        (lambda v: v.clip(np.ma.masked), zj.ArgumentError, "min must be one real number"),
        (lambda v: v.clip(0.5), zj.ArgumentError, "int16 cannot hold min=0.5"),
        (lambda v: v.clip(max=-(2**20)), zj.ArgumentError, "int16 cannot hold max"),
        (lambda v: v.astype("f4").clip(np.nan), zj.ArgumentError, "NaN is no bound"),
        (lambda v: v.reshape(7, -1), zj.ArgumentError, r"into \(7, -1\)"),
        (lambda v: v.reshape(-1, -1), zj.ArgumentError, "cannot reshape"),
        (lambda v: v.reshape(-6, -2000), zj.ArgumentError, "cannot reshape"),
        (lambda v: v[:0].reshape(0, -1), zj.ArgumentError, "cannot reshape"),
        (lambda v: v[(None,) * 30], zj.UnsupportedError, "at most 32 dimensions"),
    ],
)
def test_refusals(host_view, call, error, message):
    with pytest.raises(error, match=message):
        call(host_view)
