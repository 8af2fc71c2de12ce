"""An array type that treats NumPy as CuPy's does, to test device paths where there is no GPU."""

import contextlib

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

import zarrjet as zj


def _attribute(name):
    return property(lambda self: _wrap(getattr(self._values, name)))


def _method(name):
    return lambda self, *args, **kwargs: _call(getattr(self._values, name), *args, **kwargs)


class DeviceArray(NDArrayOperatorsMixin):
    """It refuses conversion and NumPy operands. xarray copies it through `to_numpy`, silently."""

    device = contextlib.nullcontext()
    host_copies = 0

    shape, dtype, ndim, size = map(_attribute, ("shape", "dtype", "ndim", "size"))
    nbytes, real, imag = map(_attribute, ("nbytes", "real", "imag"))
    astype, view, transpose = map(_method, ("astype", "view", "transpose"))
    reshape, copy, sum = map(_method, ("reshape", "copy", "sum"))

    def __init__(self, values):
        self._values = np.asarray(values)

    def get(self):
        return self._values

    def to_numpy(self):
        DeviceArray.host_copies += 1
        return self._values

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        assert not any(isinstance(arg, np.ndarray) and arg.ndim for arg in args)
        return _call(getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        return _call(function, *args, **kwargs)

    def __getitem__(self, key):
        return DeviceArray(self._values[_unwrap(key)])

    def __setitem__(self, key, value):
        self._values[_unwrap(key)] = _unwrap(value)


def _call(function, *args, **kwargs):
    return _wrap(function(*_unwrap(args), **{k: _unwrap(v) for k, v in kwargs.items()}))


def _wrap(result):
    return DeviceArray(result) if isinstance(result, np.ndarray | np.generic) else result


def _unwrap(item):
    if isinstance(item, list | tuple):
        return type(item)(map(_unwrap, item))
    return item._values if isinstance(item, DeviceArray) else item


def stand_in_for_gpu(monkeypatch):
    """Makes views return a DeviceArray wherever on a GPU they would return a CuPy array."""
    read = zj.View.read

    def read_to_device(view, *, framework=None):
        values = read(view, framework=framework)
        return values if framework == "numpy" else DeviceArray(values)

    monkeypatch.setattr(zj.View, "read", read_to_device)
    monkeypatch.setattr(DeviceArray, "host_copies", 0)
