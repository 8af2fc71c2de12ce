"""What can be assigned: values of each framework, broadcast and cast."""

from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import zarrjet as zj
from backends import Backend, assert_same, to_numpy
from stores import sample
from written import assert_stored, read_with_tensorstore, writer

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

VALUES = sample((6, 8), "int32")


def by_protocol(array, protocol):
    names = [f"__{protocol}__", "__dlpack_device__"]
    return SimpleNamespace(kept=array, **{name: getattr(array, name) for name in names})


def test_broadcasting_is_numpys(context, backend, tmp_path):
    array, expected = context.create(tmp_path, data=VALUES, chunks=(4, 3)), VALUES.copy()
    for key, value in [
        (np.s_[1:5], np.arange(8)),
        (np.s_[:, ::-3], np.arange(6)[:, None]),
        (np.s_[2], np.arange(8)[None, None] * 3),
        (np.s_[5, 7, ...], np.array([[9]])),
        (np.s_[3:3], np.arange(8)),
        (np.s_[[0, 5], [1, 2]], np.array(-4)),
    ]:
        array[key], expected[key] = backend.to_device(value), value
    array[0, :3] = expected[0, :3] = [1.9, True, -7]
    for shape in [(7,), (2, 6, 8), (0, 8)]:
        with pytest.raises(zj.ArgumentError, match="cannot be broadcast"):
            array[...] = backend.to_device(np.zeros(shape))
    for value in (2**40, None, "text", [[1], [2, 3]]):
        with pytest.raises(zj.ArgumentError, match="cannot be converted to int32"):
            array[0] = value
    with pytest.raises(IndexError):
        array[6] = 0
    assert_stored(tmp_path, expected)


@pytest.mark.parametrize("copy", [False, True])
def test_a_broadcast_value_is_never_spelt_out(host, tmp_path, copy):
    row = np.broadcast_to(np.arange(4, dtype=">f8"), (2**40, 4))
    array = host.create(tmp_path, shape=(2, 4), dtype="complex64")
    with pytest.raises(zj.ArgumentError, match="cannot be broadcast"):  # and no MemoryError
        array.write_async(..., row, copy=copy)
    array.write_async(..., row[:2], copy=copy).result()
    assert_stored(tmp_path, row[:2].astype("complex64"))


@pytest.mark.parametrize(
    ("given", "stored", "expected"),
    [
        (np.array([1.9, -1.9, 127.9, -128.9], "f4"), "int8", [1, -1, 127, -128]),
        (np.array([1, 255, 0, 1], "i8"), "uint8", [1, 255, 0, 1]),
        (np.array([0.1, np.inf, -0.0, 3], "f8"), "float16", [0.1, np.inf, -0.0, 3]),
        (np.array([0, 1, 1, 0], "i2"), "bool", [False, True, True, False]),
        (np.array([1, 2, 3, 4.5], "f4"), "complex128", [1, 2, 3, 4.5]),
        (np.array([1j, 2, 3, 0.1], "c16"), "complex64", [1j, 2, 3, 0.1]),
        (np.array([1, 2, 3, 4], "i8"), "M8[D]", [1, 2, 3, 4]),
    ],
    ids=lambda item: None,
)
def test_casts(context, backend, tmp_path, given, stored, expected):
    array = context.create(tmp_path, shape=(2, 4), dtype=stored, zarr_format=2)
    array[0] = backend.to_device(given)
    array[1] = given.astype(given.dtype.newbyteorder())
    assert_stored(tmp_path, np.array([expected] * 2, stored), by_tensorstore=False)


def test_bfloat16(context, tmp_path):
    values = np.array([0.1, -3e20, 257, 1], "float32")
    rounded = values.astype(ml_dtypes.bfloat16)
    array = context.create(tmp_path / "a", shape=(4, 4), dtype="bfloat16", fill_value=1.5)
    array[0], array[1], array[2] = values, rounded, values.tolist()
    expected = np.stack([rounded] * 3 + [np.full(4, 1.5, rounded.dtype)])
    assert_same(read_with_tensorstore(tmp_path / "a"), expected)
    context.create(tmp_path / "b", data=array, dtype="complex64")
    assert_stored(tmp_path / "b", expected.astype("complex64"))


def test_pytorch_values(context, backend, tmp_path):
    torch = pytest.importorskip("torch")
    base = torch.arange(48.0, device="cuda" if backend.name == "cuda" else "cpu").reshape(8, 6).T
    array = context.create(tmp_path / "a", shape=(6, 8), dtype=torch.float32, chunks=(4, 4))
    for tensor in [
        base,
        base.clone().requires_grad_() * 2,
        (base / 7).bfloat16(),
        base.to(torch.float8_e4m3fn),
        base[:1].expand(6, 8),
        base.long(),
        base > 9,
        base.cpu() + 1,
        base[2, 3],
    ]:
        expected = to_numpy(tensor.detach().float().expand(6, 8))
        for write in (array.write, lambda key, value: array.write_async(key, value).result()):
            array[...] = -1
            write(..., tensor)
            assert_same(array[...], expected, str(tensor.dtype))
    context.create(tmp_path / "b", data=(base * 1j).conj())
    assert_stored(tmp_path / "b", to_numpy(base * 1j).conj())
    context.create(tmp_path / "c", data=base.bfloat16())
    assert_same(read_with_tensorstore(tmp_path / "c"), to_numpy(base).astype(ml_dtypes.bfloat16))


def test_jax_values(context, tmp_path):
    values = pytest.importorskip("jax.numpy").asarray(VALUES)
    array = context.create(tmp_path, data=values)
    array.write_async(0, values[5])
    values.delete()  # as donating it does
    context.flush()
    assert_stored(tmp_path, VALUES[[5, 1, 2, 3, 4, 5]])


def test_values_by_protocol(context, backend, tmp_path):
    for protocol in ["dlpack"] + ["cuda_array_interface"] * (backend.name == "cuda"):
        values = backend.to_device(VALUES)
        array = context.create(tmp_path / protocol, data=by_protocol(values[:, ::2], protocol))
        assert_stored(tmp_path / protocol, VALUES[:, ::2])
        future = array.write_async(..., by_protocol(values[:, 1::2], protocol))
        values[...] = 0
        future.result()
        assert_stored(tmp_path / protocol, VALUES[:, 1::2])


@pytest.mark.gpu
@pytest.mark.parametrize("form", ["cupy", "torch", "dlpack", "cuda_array_interface", "view"])
def test_a_gpu_value_through_a_context_on_the_cpu(host, tmp_path, form):
    value = Backend("cuda").to_device(VALUES)
    if form == "torch":
        value = pytest.importorskip("torch").from_dlpack(value)
    elif form == "view":
        value = writer(Backend("cuda")).create(tmp_path / "source", data=value).lazy[...]
    elif form != "cupy":
        value = by_protocol(value, form)
    host.create(tmp_path / "a", data=value)
    assert_stored(tmp_path / "a", VALUES)


def test_arrays_and_views_as_values_and_selections(context, host, tmp_path):
    array = context.create(tmp_path / "a", data=VALUES, chunks=(2, 3))
    other = host.create(tmp_path / "b", data=VALUES.T, dtype="float64")
    expected = VALUES.copy()
    array[1:], expected[1:] = array.lazy[:-1], VALUES[:-1]
    array[:, 0], expected[:, 0] = other.lazy[7], VALUES[:, 7]
    array.write(array.lazy[[5, 0], 2:5].T, VALUES[:3, :2])
    expected[[5, 0], 2:5] = VALUES[:3, :2].T
    with pytest.raises(zj.ArgumentError, match="the view is of"):
        array.write(other.lazy[0], 1)
    with pytest.raises((zj.ArgumentError, zj.UnsupportedError)):
        array.write(array.lazy[0].pad(1), 1)
    assert_stored(tmp_path / "a", expected)


def test_records_are_assigned_whole(host, tmp_path):
    array = host.create(tmp_path, data=[(1, 2.5)], dtype="i4,f8", zarr_format=2)
    with pytest.raises(zj.UnsupportedError, match="fields"):
        array["f0"] = 7
    assert_stored(tmp_path, np.array([(1, 2.5)], "i4,f8"), by_tensorstore=False)
