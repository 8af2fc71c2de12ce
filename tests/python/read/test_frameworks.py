"""Results and `out=` arrays of NumPy, CuPy, PyTorch, JAX and the exchange protocols."""

import sys

import numpy as np
import pytest

import zarrjet as zj
from backends import OnlyDLPack, assert_same, to_numpy
from stores import blosc, sample, write_v2, write_v3

VALUES = sample((6, 10))
NUMERIC = "bool i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()  # noqa: SIM905


@pytest.fixture
def path(tmp_path):
    return write_v2(tmp_path / "values", VALUES, (4, 4), compressor=blosc())


@pytest.fixture
def view(path, device):
    return zj.open(path, device=device).lazy[...]


def on_device(values, device):
    return values.copy() if device == "cpu" else pytest.importorskip("cupy").asarray(values)


class OnlyOldDLPack:
    def __init__(self, array):
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)
        self.__dlpack_device__ = array.__dlpack_device__


class OnlyCudaArrayInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_default_and_numpy_results(view, device):
    assert type(view.read()).__module__ == ("numpy" if device == "cpu" else "cupy")
    result = view.read(framework="numpy")
    assert isinstance(result, np.ndarray)
    assert_same(result, VALUES)


@pytest.mark.parametrize("dtype", NUMERIC)
def test_torch_results(tmp_path, device, dtype):
    torch = pytest.importorskip("torch")
    values = sample((6, 10), dtype)
    array = zj.open(write_v2(tmp_path, values), device=torch.device(device), framework="torch")
    for key in (..., (1, 2), slice(0), torch.tensor([3, 1], device=device)):
        result = array[key]
        assert isinstance(result, torch.Tensor)
        assert result.device.type == device
        assert_same(result, values[to_numpy(key) if torch.is_tensor(key) else key])


@pytest.mark.parametrize("dtype", ["bool", "u1", "i4", "f2", "f4", "c8"])
def test_jax_results(tmp_path, device, dtype):
    jax = pytest.importorskip("jax")
    values = sample((6, 1, 10), dtype)
    array = zj.open(write_v2(tmp_path, values), device=device, framework="jax")
    for key in (..., (1, 0, 2), slice(0)):
        result = array.lazy[key].read_async().result()
        assert isinstance(result, jax.Array)
        assert [d.platform for d in result.devices()] == ["cpu" if device == "cpu" else "gpu"]
        assert_same(result, values[key])


def test_jax_never_narrows(tmp_path, device):
    jax = pytest.importorskip("jax")
    values = sample((5,), "int64")
    array = zj.open(write_v2(tmp_path, values), device=device, framework="jax")
    with pytest.raises(zj.ArgumentError, match="jax_enable_x64"):
        array[...]
    jax.config.update("jax_enable_x64", True)
    try:
        assert_same(array[...], values)
    finally:
        jax.config.update("jax_enable_x64", False)


@pytest.fixture
def bfloat16_path(tmp_path):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    return write_v3(tmp_path / "bfloat16", np.array([1.5, -2, 256], ml_dtypes.bfloat16))


def test_bfloat16(bfloat16_path, device):
    array = zj.open(bfloat16_path, device=device)
    assert (array.dtype.name, array.nbytes, array.fill_value) == ("bfloat16", 6, 0)
    expected = np.array([1.5, -2, 256], array.dtype)
    assert_same(array[...], expected)
    assert_same(array.lazy[...].read(out=on_device(np.zeros_like(expected), device)), expected)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_bfloat16_in_other_frameworks(bfloat16_path, device, framework):
    pytest.importorskip(framework)
    result = zj.open(bfloat16_path, device=device, framework=framework)[...]
    assert str(result.dtype).endswith("bfloat16")
    assert result.tolist() == [1.5, -2, 256]


def test_torch_needs_no_ml_dtypes(bfloat16_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    zj._interop.element.element_of.cache_clear()  # earlier tests have looked the type up
    view = zj.open(bfloat16_path, device="cpu").lazy[...]
    assert view.read(out=view.read(framework="torch")).tolist() == [1.5, -2, 256]
    with pytest.raises(zj.MissingDependencyError, match="ml_dtypes"):
        view.read()


def test_a_missing_cupy_names_the_alternatives(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(zj.MissingDependencyError, match='"torch", "jax" or "numpy"'):
        zj._interop.frameworks._cupy_allocator(0)


def check_strided_out(view, base, wrap):
    """`base` is zeros of shape (11, 13)."""
    out = wrap(base[1:, 1::2].T)
    assert view.read(out=out) is out
    expected = np.zeros((11, 13), "f4")
    expected[1:, 1::2] = VALUES.T
    assert_same(base, expected)


@pytest.mark.parametrize(
    "wrap", [lambda a: a, OnlyDLPack, OnlyOldDLPack], ids=["array", "dlpack", "old-dlpack"]
)
@pytest.mark.parametrize("where", ["host", "device"])
def test_strided_out(view, device, where, wrap):
    base = on_device(np.zeros((11, 13), "f4"), "cpu" if where == "host" else device)
    check_strided_out(view, base, wrap)


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack], ids=["tensor", "dlpack"])
def test_torch_out(view, device, wrap):
    torch = pytest.importorskip("torch")
    check_strided_out(view, torch.zeros(11, 13, device=device), wrap)


@pytest.mark.gpu
def test_cuda_array_interface_out(path):
    view = zj.open(path, device="cuda").lazy[...]
    check_strided_out(view, on_device(np.zeros((11, 13), "f4"), "cuda"), OnlyCudaArrayInterface)
    array = on_device(np.zeros_like(VALUES), "cuda")
    view.read(out=OnlyCudaArrayInterface(array))
    assert_same(array, VALUES)
    with pytest.raises(zj.ArgumentError, match="read-only"):
        view.read(out=OnlyCudaArrayInterface(array, data=(array.data.ptr, True)))
    for out in (array, OnlyDLPack(array), OnlyCudaArrayInterface(array)):
        with pytest.raises(zj.ArgumentError, match="opened for cpu"):
            zj.open(path, device="cpu").lazy[...].read(out=out)


def test_unaligned_out(backend, path):
    out = np.zeros(VALUES.nbytes + 1, "u1")[1:].view("f4").reshape(VALUES.shape)
    assert_same(backend.forced().open(path).lazy[...].read(out=out), VALUES)


def strided(strides, writeable=True):
    return np.lib.stride_tricks.as_strided(
        np.zeros(60, "f4"), (6, 10), strides, writeable=writeable
    )


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack], ids=["array", "dlpack"])
@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((10, 6), "f4"), "shape"),
        (np.zeros((1, 6, 10), "f4"), "shape"),
        (np.zeros((6, 10), "i4"), "int32"),
        (np.zeros((6, 10), bool), "bool"),
        (strided((40, 4), writeable=False), "read-only"),
        (strided((0, 4)), "overlap"),
        (strided((8, 4)), "overlap"),
    ],
)
def test_unfit_out(path, out, message, wrap):
    with pytest.raises(zj.ArgumentError, match=message):
        zj.open(path, device="cpu").lazy[...].read(out=wrap(out))
    assert not out.any()


def test_other_unfit_arguments(path):
    view = zj.open(path, device="cpu").lazy[...]
    for arguments, message in [
        ({"out": np.zeros((6, 10), ">f4")}, "data type"),
        ({"out": VALUES.tolist()}, "list"),
        ({"stream": "default"}, "stream"),
        ({"stream": -1}, "stream"),
        ({"framework": "cupy"}, "needs a GPU"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            view.read(**arguments)


def test_unfit_tensors(view, device):
    torch = pytest.importorskip("torch")
    for out, message in [
        (torch.empty(6, 10, device=device, requires_grad=True), "detach"),
        (torch.empty(10, device=device).expand(6, 10), "overlap"),
        (torch.empty(6, 10, device=device, dtype=torch.float16), "float16"),
        (torch.empty(6, 10, device="meta"), "meta"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            view.read(out=out)


def test_jax_arrays_are_not_written(view):
    pytest.importorskip("jax")
    with pytest.raises(zj.ArgumentError, match="read-only"):
        view.read(out=view.read(framework="jax"))
