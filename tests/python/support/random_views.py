"""Seeded chains of view operations, each beside the same operation in NumPy."""

import ml_dtypes
import numpy as np

import zarrjet as zj
from backends import assert_same, to_numpy
from random_cases import pick, random_outer, take_outer

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
REAL_TYPES = [*map(np.dtype, "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()), BFLOAT16]  # noqa: SIM905
PAD_MODES = ["constant", "edge", "wrap", "reflect", "symmetric"]


def is_float(dtype):
    return dtype.kind == "f" or dtype == BFLOAT16


@np.errstate(all="ignore")
def cast(values, dtype):
    """What `astype` promises. A long double holds every value exactly, so this rounds once."""
    dtype = np.dtype(dtype)
    if values.dtype == dtype or not (is_float(values.dtype) or is_float(dtype)):
        return values.astype(dtype)
    exact = (values.astype("f4") if values.dtype == BFLOAT16 else values).astype(np.longdouble)
    if dtype.kind == "b":
        return np.asarray(exact != 0)
    if dtype.kind in "iu":
        limits = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(np.longdouble)
        return np.where(np.isnan(exact), 0, np.clip(np.trunc(exact), *limits)).astype(dtype)
    info = ml_dtypes.finfo(dtype)
    step = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    rounded = np.where(np.isnan(exact), np.nan, np.rint(exact / step) * step)
    return rounded.astype("f8").astype(dtype)


@np.errstate(all="ignore")
def normalize(values, mean, std, axis=None, nan=None):
    dtype = np.dtype("f8" if values.dtype == "f8" else "f4")
    mean, std = np.asarray(mean, dtype), np.asarray(std, dtype)
    if axis is not None:
        spread = [-1] + [1] * (values.ndim - 1 - axis % values.ndim)
        mean, std = mean.reshape(spread), std.reshape(spread)
    result = np.asarray((cast(values, dtype) - mean) / std)
    return result if nan is None else np.where(np.isnan(result), dtype.type(nan), result)


@np.errstate(all="ignore")
def assert_equal(actual, expected, note=""):
    """As `assert_same`, but any NaN matches any other."""
    __tracebackhide__ = True
    actual, expected = to_numpy(actual).copy(), np.array(expected)
    for values in (actual, expected):
        if is_float(values.dtype):
            values[np.isnan(values)] = np.nan
    assert_same(actual, expected, note)


class Chain:
    """A view, the values that it must have, and the steps that led to it."""

    def __init__(self, rng, sources, length):
        """`sources` holds pairs of an array and its values."""
        self.rng, self.sources, self.length = rng, sources, length
        array, values = pick(rng, sources)
        self.view, self.values = array.lazy[...], values.astype(array.dtype)
        self.steps = [array.location]
        for _ in range(length):
            steps = [self.astype, self.normalize, self.join]
            if self.values.ndim:
                steps += [self.index, self.ranges, self.pad, self.transpose]
            pick(rng, steps if self.values.size < 20_000 else [self.index])()
            if not self.values.size:
                break

    def index(self):
        key = random_outer(self.rng, self.values.shape)
        self.record(f"[{key}]", self.view[key], take_outer(self.values, key))

    def ranges(self):
        axis = self.random_axis()
        starts, stops = np.sort(self.rng.integers(self.values.shape[axis] + 1, size=(2, 5)), axis=0)
        indices = np.concatenate([*map(np.arange, starts, stops)])
        view = self.view.ranges(starts, stops, axis)
        self.record(f"ranges{starts, stops, axis}", view, self.values.take(indices, axis))

    def pad(self):
        widths = self.rng.integers(-3, 6, (self.values.ndim, 2)).clip(0).tolist()
        mode, options = pick(self.rng, ["constant", *PAD_MODES]), {}
        if mode == "constant":
            constants = [0, 1, (1, 0)] if self.values.dtype == bool else [0, 7, (1, 2)]
            options["constant_values"] = pick(self.rng, constants)
        view = self.view.pad(widths, mode, **options)
        values = np.pad(self.values, widths, mode, **options)
        self.record(f"pad{widths, mode, options}", view, values)

    def transpose(self):
        axes = self.rng.permutation(self.values.ndim).tolist()
        self.record(f"transpose({axes})", self.view.transpose(axes), self.values.transpose(axes))

    def astype(self, dtype=None):
        dtype = pick(self.rng, REAL_TYPES) if dtype is None else dtype
        self.record(f"astype({dtype})", self.view.astype(dtype), cast(self.values, dtype))

    def normalize(self):
        axis = pick(self.rng, [None, self.random_axis()]) if self.values.ndim else None
        count = None if axis is None else self.values.shape[axis]
        mean, std = self.rng.normal(0, 9, count), self.rng.uniform(0.1, 3, count)
        arguments = mean, std, axis, pick(self.rng, [None, -1.5])
        view = self.view.normalize(*arguments[:3], nan=arguments[3])
        self.record(f"normalize{arguments}", view, normalize(self.values, *arguments))

    def join(self):
        other = Chain(self.rng, self.sources, self.length // 3)
        if not other.values.size:
            return
        other.astype(self.values.dtype)
        other.reshape_to(self.values.shape)
        name = pick(self.rng, ["concat", "stack"]) if self.values.ndim else "stack"
        axis = self.random_axis() if self.values.ndim else 0
        view = getattr(zj, name)([self.view, other.view], axis)
        join = np.concatenate if name == "concat" else np.stack
        self.record(f"{name}({other.steps}, {axis})", view, join([self.values, other.values], axis))

    def reshape_to(self, shape):
        while self.values.ndim > len(shape):
            self.record("[-1]", self.view[-1], self.values[-1, ...])
        while self.values.ndim < len(shape):
            self.record("[None]", zj.stack([self.view]), self.values[None])
        key = tuple(
            slice(wanted) if wanted <= extent else np.arange(wanted) % extent
            for wanted, extent in zip(shape, self.values.shape, strict=True)
        )
        self.record(f"[{key}]", self.view[key], take_outer(self.values, key))

    def random_axis(self):
        return int(self.rng.integers(-self.values.ndim, self.values.ndim))

    def record(self, step, view, values):
        self.steps.append(step)
        assert (view.shape, view.dtype) == (values.shape, values.dtype), self.steps
        self.view, self.values = view, values
