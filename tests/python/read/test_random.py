"""Random arrays and selections equal what zarr-python reads, bit for bit."""

import functools

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same
from random_cases import (
    DTYPES,
    make_case,
    pick,
    random_basic,
    random_outer,
    random_points,
    random_strided,
    take_outer,
)
from stores import sample


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    """Writes each case once, for all the backends."""
    return functools.cache(
        lambda seed, **options: make_case(tmp_path_factory.mktemp("case"), seed, **options)
    )


def contexts(backend, seed):
    """One for each decoder. Which of them have the least memory varies with the seed."""
    for number, decoder in enumerate(backend.decoders):
        yield backend.context(decoder, least_memory=(seed + number) % 2 == 1)


def check_strided_out(backend, rng, view, expected, note):
    whole, cut = random_strided(rng, expected.shape)
    wanted = sample(whole, expected.dtype.newbyteorder("="))
    base = backend.to_device(wanted)
    cut(wanted)[...] = expected
    out = cut(base)
    assert view.read(out=out) is out
    assert_same(base, wanted, note)


def check_selections(backend, case, seed):
    values = case.values
    for number, context in enumerate(contexts(backend, seed)):
        rng = np.random.default_rng([seed, number])
        array = context.open(case.path)
        note = f"{context} {case.description}"
        assert_same(array[...], values, note)
        for _ in range(2):
            key = random_basic(rng, values.shape)
            assert_same(array[key], values[*key, ...], f"{key} {note}")
            key = random_outer(rng, values.shape)
            assert_same(array.oindex[key], take_outer(values, key), f"oindex {key} {note}")
        check_strided_out(backend, rng, array.lazy[key], take_outer(values, key), f"{key} {note}")
        key = random_points(rng, values.shape)
        assert_same(array.vindex[key], values[key], f"vindex {note}")


@pytest.mark.parametrize("seed", range(60))
def test_small_chunks(backend, case_of, seed):
    check_selections(backend, case_of(seed, large=False), seed)


@pytest.mark.parametrize("seed", range(40))
def test_chunks_of_many_blocks(backend, case_of, seed):
    check_selections(backend, case_of(seed, large=True), seed)


@pytest.mark.parametrize("seed", range(10))
def test_batches_across_arrays(backend, case_of, seed):
    rng = np.random.default_rng(seed)
    shape, dtype = pick(rng, [(700, 500), (12, 150, 170), (9, 11, 7)]), pick(rng, DTYPES)
    cases = [case_of(100 * seed + i, large=True, dtype=dtype, shape=shape) for i in range(3)]
    crop = [int(rng.integers(1, extent + 1)) for extent in shape]
    stacked, joined = rng.integers(-len(shape) - 1, len(shape) + 1, 2).tolist()
    samples = []
    for _ in range(6):
        corner = [int(rng.integers(n - c + 1)) for n, c in zip(shape, crop, strict=True)]
        key = tuple(slice(at, at + c) for at, c in zip(corner, crop, strict=True))
        samples.append((int(rng.integers(len(cases))), key))

    def batch(library, parts):
        halves = [library.stack(half, axis=stacked) for half in (parts[:3], parts[3:])]
        return library.concat([*halves, halves[0]], axis=joined)

    expected = batch(np, [cases[which].values[key] for which, key in samples])
    for context in contexts(backend, seed):
        arrays = [context.open(case.path) for case in cases]
        view = batch(zj, [arrays[which].lazy[key] for which, key in samples])
        note = f"{context} {samples} {[case.description for case in cases]}"
        assert_same(view.read_async().result(), expected, note)
    check_strided_out(backend, rng, view, expected, note)
