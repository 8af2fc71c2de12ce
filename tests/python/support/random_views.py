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


def crops(values, starts, shape, flips=None):
    def one(row, flipped):
        taken = [
            range(at, at + (n or 1))[:: -1 if f else 1]
            for at, n, f in zip(row, shape, flipped, strict=True)
        ]
        return values[np.ix_(*taken)].squeeze(tuple(i for i, n in enumerate(shape) if n is None))

    return np.stack(
        [*map(one, starts, np.zeros(np.shape(starts), bool) if flips is None else flips)]
    )


def factors(number):
    primes = []
    for prime in range(2, number + 1):
        while number % prime == 0:
            primes.append(prime)
            number //= prime
    return primes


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

    def __init__(self, rng, sources, length, to_device=np.array, masking=0):
        """`sources` holds pairs of an array and its values.

        `masking` is how many more times than another step `where` is in the draw.
        """
        self.rng, self.sources, self.length = rng, sources, length
        self.to_device, self.masking = to_device, masking
        array, values = pick(rng, sources)
        self.view, self.values = array.lazy[...], values.astype(array.dtype)
        self.steps = [array.location]
        for _ in range(length):
            steps = [self.astype, self.normalize, self.join, self.clip, self.where, self.reshape]
            steps += [self.where] * masking
            if self.values.ndim:
                steps += [self.index, self.ranges, self.pad, self.transpose]
                steps += [self.crops, self.index_with_new_axes]
            pick(rng, steps if self.values.size < 20_000 else [self.index])()
            if not self.values.size:
                break

    def index(self):
        key = random_outer(self.rng, self.values.shape)
        self.record(f"[{key}]", self.view[key], take_outer(self.values, key))

    def index_with_new_axes(self):
        axis = self.random_axis() % self.values.ndim
        table = self.rng.integers(self.values.shape[axis], size=self.rng.integers(1, 4, 2))
        key = (*[slice(None)] * axis, *pick(self.rng, [(table,), (None, table), (None, ...)]))
        self.record(f"[{key}]", self.view[key], self.values[key])

    def crops(self):
        extents = self.values.shape[: self.rng.integers(self.values.ndim) + 1]
        shape = [pick(self.rng, [None, *self.rng.integers(1, n + 1, 2).tolist()]) for n in extents]
        room = [n - (length or 1) + 1 for n, length in zip(extents, shape, strict=True)]
        starts = self.rng.integers(room, size=(pick(self.rng, [1, 3, 20]), len(room)))
        flips = pick(self.rng, [None, self.rng.random(starts.shape) < 0.4])
        view = self.view.crops(starts, shape, flips=flips)
        self.record(f"crops{starts, shape, flips}", view, crops(self.values, starts, shape, flips))

    def reshape(self):
        """Regroups the prime factors of the lengths, so that axes are merged, split or both."""
        primes = [p for n in self.values.shape for p in self.rng.permutation(factors(n)).tolist()]
        if self.rng.random() < 0.2:
            self.rng.shuffle(primes)
        cuts = np.sort(self.rng.integers(len(primes) + 1, size=self.rng.integers(4)))
        shape = [int(np.prod(group)) for group in np.split(np.array(primes), cuts)]
        self.record(f"reshape({shape})", self.view.reshape(shape), self.values.reshape(shape))

    def clip(self):
        bounds = [0, 1] if self.values.dtype == bool else [1, 3, 100]
        low, high = (pick(self.rng, [None, *bounds]) for _ in range(2))
        values = self.values.copy()
        with np.errstate(invalid="ignore"):
            if low is not None:
                values[values < low] = low
            if high is not None:
                values[values > high] = high
        self.record(f"clip{low, high}", self.view.clip(low, high), values)

    def where(self):
        shape = self.broadcastable_shape()
        mask = np.asarray(self.rng.random(shape) < 0.6)
        given = pick(self.rng, [np.array, self.to_device])(mask)
        if self.rng.random() < (0.8 if self.masking else 0.5):
            chain = Chain(self.rng, self.sources, self.length // 3, self.to_device, self.masking)
            if chain.values.size:
                chain.reshape_to(shape)
                chain.coin()
                mask, given = chain.values, chain.view
        other = pick(self.rng, [0, 1, np.nan if is_float(self.values.dtype) else 1])
        values = np.where(mask, self.values, np.array(other, self.values.dtype))
        self.record(f"where{given, other}", self.view.where(given, other), values)

    def coin(self):
        """Turns the values into bools, of which about half are true, in no pattern."""
        self.astype(bool)
        kept = np.asarray(self.rng.random(self.values.shape) < 0.5)
        other = bool(self.values.mean() < 0.5)
        self.record(
            f"where{kept, other}", self.view.where(kept, other), np.where(kept, self.values, other)
        )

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
        shapes = [
            self.broadcastable_shape() if axis is None else self.values.shape[axis] for _ in "ms"
        ]
        mean, std = self.rng.normal(0, 9, shapes[0]), self.rng.uniform(0.1, 3, shapes[1])
        arguments = mean, std, axis, pick(self.rng, [None, -1.5])
        view = self.view.normalize(*arguments[:3], nan=arguments[3])
        self.record(f"normalize{arguments}", view, normalize(self.values, *arguments))

    def join(self):
        other = Chain(self.rng, self.sources, self.length // 3, self.to_device, self.masking)
        if not other.values.size:
            return
        other.reshape_to(self.values.shape)
        name = pick(self.rng, ["concat", "stack"]) if self.values.ndim else "stack"
        axis = self.random_axis() if self.values.ndim else 0
        member, dtype = other.view, self.values.dtype
        if other.values.dtype != BFLOAT16 and self.rng.random() < 0.3:
            member = self.to_device(other.values)
        view = getattr(zj, name)([self.view, member], axis, dtype=dtype)
        other.values = cast(other.values, dtype)
        join = np.concatenate if name == "concat" else np.stack
        self.record(f"{name}({other.steps}, {axis})", view, join([self.values, other.values], axis))

    def reshape_to(self, shape):
        while self.values.ndim > len(shape):
            self.record("[-1]", self.view[-1], self.values[-1, ...])
        while self.values.ndim < len(shape):
            self.record("[None]", self.view[None], self.values[None])
        key = tuple(
            slice(wanted) if wanted <= extent else np.arange(wanted) % extent
            for wanted, extent in zip(shape, self.values.shape, strict=True)
        )
        self.record(f"[{key}]", self.view[key], take_outer(self.values, key))

    def broadcastable_shape(self):
        trailing = self.values.shape[self.rng.integers(self.values.ndim + 1) :]
        return tuple(pick(self.rng, [1, n, n]) for n in trailing)

    def random_axis(self):
        return int(self.rng.integers(-self.values.ndim, self.values.ndim))

    def record(self, step, view, values):
        self.steps.append(step)
        assert (view.shape, view.dtype) == (values.shape, values.dtype), self.steps
        self.view, self.values = view, values
