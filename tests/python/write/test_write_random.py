"""After random changes to random arrays, zarr-python and tensorstore read what NumPy would hold."""

import math
import warnings

import numpy as np
import pytest

from backends import assert_same
from random_cases import (
    DTYPES,
    pick,
    random_basic,
    random_outer,
    random_points,
    random_strided,
    shape_of_about,
    take_outer,
    v2_layout,
    v3_layout,
)
from stores import sample
from written import assert_stored, writer


def keyword_layout(rng, dtype, chunks):
    """Shards, codecs and byte order in the spellings that need no codec objects."""
    return {
        "dtype": dtype.newbyteorder(pick(rng, "<>")),
        "chunks": chunks,
        "shards": pick(rng, [None, tuple(edge * int(rng.integers(1, 4)) for edge in chunks)]),
        "order": pick(rng, "CF"),
        "compressors": pick(rng, ["auto", "blosc-lz4", "blosc-zstd", "zstd", "gzip", None]),
        "chunk_key_encoding": {"name": pick(rng, ["default", "v2"]), "separator": pick(rng, "./")},
    }


def tensorstore_has_the_codecs(metadata):
    compressor = metadata.get("compressor") or {}
    return not metadata.get("filters") and compressor.get("id") != "lz4"


class Trial:
    """An array, and the NumPy array that it should equal."""

    def __init__(self, backend, path, seed, *, large):
        self.backend, self.path = backend, path
        self.rng = rng = np.random.default_rng([seed, large, 7])
        dtype = np.dtype(pick(rng, DTYPES))
        elements = rng.integers(150_000, 600_000) // dtype.itemsize if large else 40
        chunks = shape_of_about(rng, elements, rng.integers(1, 5))
        growth = (4 if large else 20) ** (1 / len(chunks))
        shape = tuple(max(1, round(edge * rng.uniform(0.8, growth))) for edge in chunks)
        with warnings.catch_warnings(action="ignore"):
            layout = pick(rng, [v2_layout, v3_layout, v3_layout, keyword_layout])(
                rng, dtype, chunks
            )
        self.fill = (
            self.sample((1,), dtype)[0] if dtype.kind in "biu" else pick(rng, [0, 1.5, np.nan])
        )
        encoder = pick(rng, [None, None, None, "auto", "host"])
        context = writer(backend, encoder, least_memory=seed % 2 == 1)
        self.array = context.create(path, shape=shape, fill_value=self.fill, **layout)
        self.model = np.full(shape, self.fill, dtype)
        self.history = [f"seed {seed}, encoder {encoder}: {self.array.metadata}"]

    def sample(self, shape, dtype):
        return sample(shape, dtype, self.rng.integers(2**31))

    def value(self, shape, *, may_broadcast=True):
        """What to assign, and the values that it stands for."""
        rng, dtype = self.rng, self.model.dtype
        form = pick(rng, ["plain", "plain", "strided", "broadcast", "fill", "cast", "host"])
        self.history.append(form)
        if form == "strided":
            whole, cut = random_strided(rng, shape)
            base = self.sample(whole, dtype)
            return cut(self.backend.to_device(base)), cut(base)
        if form == "broadcast" and may_broadcast:
            shape = tuple(pick(rng, [1, n]) for n in shape[rng.integers(len(shape) + 1) :])
        if form == "fill":
            values = np.full(shape, self.fill, dtype)
        elif form == "cast":
            most = 2 if dtype.kind == "b" else 100
            values = rng.integers(0, most, shape).astype(pick(rng, ["u1", "i4", "f4", "f8"]))
        else:
            values = self.sample(shape, dtype)
        given = values if form == "host" else self.backend.to_device(values)
        return given, values.astype(dtype)

    def assign(self, make_key, take, write):
        key = make_key(self.rng, self.model.shape)
        self.history.append(f"{make_key.__name__} {key}"[:300])
        places = take(np.arange(self.model.size).reshape(self.model.shape), key)
        given, values = self.value(places.shape)
        write(key, given)
        self.model.put(places, np.broadcast_to(values, places.shape))  # the last value stays

    def everything(self):
        self.assign(lambda rng, shape: ..., np.ndarray.__getitem__, self.array.__setitem__)

    def slices(self):
        self.assign(random_basic, take_outer, self.array.__setitem__)

    def outer(self):
        self.assign(random_outer, take_outer, self.array.oindex.__setitem__)

    def points(self):
        self.assign(random_points, np.ndarray.__getitem__, self.array.vindex.__setitem__)

    def overlapping_in_the_background(self):
        for _ in range(3):
            self.assign(random_basic, take_outer, self.array.write_async)
        self.array.context.flush()

    def resize(self):
        shape = tuple(max(1, round(n * self.rng.uniform(0.5, 1.4))) for n in self.model.shape)
        self.history.append(f"resize {shape}")
        self.array.resize(shape)
        kept = tuple(map(slice, map(min, shape, self.model.shape)))
        resized = np.full(shape, self.fill, self.model.dtype)
        resized[kept] = self.model[kept]
        self.model = resized

    def append(self):
        shape = list(self.model.shape)
        axis = int(self.rng.integers(-len(shape), len(shape)))
        shape[axis] = math.ceil(shape[axis] * self.rng.uniform(0, 0.6))
        self.history.append(f"append {shape} along {axis}")
        given, values = self.value(tuple(shape), may_broadcast=False)
        self.model = np.concatenate([self.model, values], axis)
        assert self.array.append(given, axis) == self.model.shape

    def run(self, steps):
        changes = [self.slices, self.slices, self.outer, self.points, self.resize, self.append]
        pick(self.rng, [self.everything, self.everything, self.slices])()
        for _ in range(steps):
            pick(self.rng, [*changes, self.overlapping_in_the_background])()
            assert_same(self.array[...], self.model, "\n".join(self.history))
        judged = tensorstore_has_the_codecs(self.array.metadata)
        assert_stored(self.path, self.model, "\n".join(self.history), by_tensorstore=judged)


@pytest.mark.parametrize("seed", range(40))
def test_small_chunks(backend, tmp_path, seed):
    Trial(backend, tmp_path, seed, large=False).run(6)


@pytest.mark.parametrize("seed", range(20))
def test_chunks_of_many_blocks(backend, tmp_path, seed):
    Trial(backend, tmp_path, seed, large=True).run(3)
