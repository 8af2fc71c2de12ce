"""Operations on views: indexing again, ranges, pad, transpose, and chains of all of them."""

import pickle

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting
from random_cases import make_case
from random_views import BFLOAT16, PAD_MODES, Chain, assert_equal
from stores import blosc, sample, write_v2

VALUES = sample((5, 6, 7), "int16")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_v2(tmp_path_factory.mktemp("values"), VALUES, (2, 4, 3), compressor=blosc())


@pytest.fixture
def view(backend, path):
    return backend.forced().open(path).lazy[...]


@pytest.fixture
def host_view(path):
    return zj.open(path, device="cpu").lazy[...]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root, dtypes = tmp_path_factory.mktemp("cases"), ["f4", "u2", "f8", "i8", "f2", "bool", "i1"]
    return [
        make_case(root / str(seed), seed, large=seed < 2, dtype=dtypes[seed % len(dtypes)])
        for seed in range(14)
    ]


def open_cases(context, cases):
    return [(context.open(case.path), case.values) for case in cases]


@pytest.mark.parametrize("round", range(3))
def test_random_chains(backend, cases, round):
    sources = open_cases(backend.context(backend.decoders[round % len(backend.decoders)]), cases)
    for seed in range(60 * round, 60 * (round + 1)):
        chain = Chain(np.random.default_rng(seed), sources, 1 + seed % 7, backend.to_device)
        framework = "numpy" if chain.view.dtype == BFLOAT16 else None
        assert_equal(
            chain.view.read(framework=framework), chain.values, f"seed {seed}: {chain.steps}"
        )


def test_random_chains_of_masks(backend, cases):
    sources = open_cases(backend.forced(), cases)
    for seed in range(50):
        chain = Chain(np.random.default_rng(seed), sources, 3 + seed % 6, backend.to_device, 4)
        found = chain.view.read(framework="numpy")
        assert_equal(found, chain.values, f"seed {seed}: {chain.steps}")


def test_random_chains_pickle(cases):
    sources = open_cases(zj.Context("cpu"), cases)
    for seed in range(40):
        chain = Chain(np.random.default_rng(seed), sources, 5)
        copy = pickle.loads(pickle.dumps(chain.view))
        assert_equal(copy.read(), chain.values, f"seed {seed}: {chain.steps}")
        assert copy.__dask_tokenize__() == chain.view.__dask_tokenize__()


def test_indexing_a_view_again(view):
    assert_same(view[1:, ::-1][[2, 0], ..., 3].read(), VALUES[1:, ::-1][[2, 0], :, 3])
    assert_same(view[:, np.arange(6) % 2 == 0][-1, -1, -1].read(), VALUES[-1, 4, -1])
    joined = zj.concat([view, view[::-1]])
    assert_same(joined[3:8:2].read(), np.concatenate([VALUES, VALUES[::-1]])[3:8:2])


@pytest.mark.parametrize(
    "key", [5, (0, 0, 0, 0), [0, -6], [[5]], 1.5, np.ones(4, bool), np.ones((5, 1), bool)], ids=str
)
def test_bad_indices(host_view, key):
    with pytest.raises(zj.SelectionError):
        host_view[key]


def test_a_view_is_not_a_list_of_views(host_view):
    with pytest.raises(TypeError, match="not iterable"):
        zj.stack(host_view)


def test_hundreds_of_ragged_ranges(backend, tmp_path):
    values, rng = sample((200_000,), "int32"), np.random.default_rng(0)
    zarr.create_array(tmp_path, data=values, chunks=(5000,), shards=(50_000,))
    starts = rng.integers(0, 199_000, 700)
    stops = starts + rng.integers(0, 300, 700)
    expected = np.concatenate([values[a:b] for a, b in zip(starts, stops, strict=True)])
    array = backend.forced().open(tmp_path)
    assert_same(array.ranges(starts, stops).read(), expected)
    assert_same(array.ranges(starts.astype("u4"), stops.tolist()).read(), expected)
    assert_same(array.ranges([], []).read(), values[:0])


@pytest.mark.parametrize(
    ("starts", "stops", "axis", "error"),
    [
        ([0], [6], 0, zj.SelectionError),
        ([-1], [2], 0, zj.SelectionError),
        ([3], [2], 0, zj.SelectionError),
        ([0.5], [2], 0, zj.SelectionError),
        ([[0]], [[2]], 0, zj.SelectionError),
        ([0, 1], [2], 0, zj.ArgumentError),
        ([0], [2], 3, zj.SelectionError),
        ([0], [2], 2**40, zj.SelectionError),
    ],
    ids=str,
)
def test_bad_ranges(host_view, starts, stops, axis, error):
    with pytest.raises(error):
        host_view.ranges(starts, stops, axis)


@pytest.mark.parametrize("mode", PAD_MODES)
def test_pad_modes(view, mode):
    for widths in (0, 2, (3,), (1, 2), ((0, 3),), [[1], [0], [2]], ((0, 0), (17, 1), (2, 23))):
        assert_same(view.pad(widths, mode).read(), np.pad(VALUES, widths, mode), str(widths))
    assert_same(view[:1].pad(3, mode).read(), np.pad(VALUES[:1], 3, mode))
    by_axis = view.pad({-1: 2, 0: (0, 1)}, mode)
    assert_same(by_axis.read(), np.pad(VALUES, ((0, 1), (0, 0), (2, 2)), mode))


@pytest.mark.parametrize(
    "constant", [-3, 2.7, np.int8(4), (1, 2), ((1, 2), (3, 4), (5, 6))], ids=str
)
def test_pad_constants(view, constant):
    expected = np.pad(VALUES, (1, 2), constant_values=constant)
    assert_same(view.pad((1, 2), constant_values=constant).read(), expected)


def test_padding_an_empty_view(view):
    assert_same(view[:0].pad(1, constant_values=9).read(), np.full((2, 8, 9), 9, "int16"))
    with pytest.raises(zj.ArgumentError):
        view[:0].pad(1, "edge")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_padding_with_floats(view, dtype):
    for constant in (np.nan, -np.inf, 1.00390625, 1.01171875, -0.0):
        padded = view[0, 0].astype(dtype).pad(1, constant_values=constant)
        assert_same(np.asarray(padded)[0], np.array(constant).astype(padded.dtype))


@pytest.mark.filterwarnings("ignore::Warning")
@pytest.mark.parametrize(
    ("values", "constant", "margin"),
    [
        (np.array([1, 2], "M8[s]"), np.datetime64("2001-02-03"), "2001-02-03"),
        (np.array([1j, 2], "c8"), 3 + 4j, 3 + 4j),
        (np.array(["ab", "c"]), "x", "x"),
        (np.array(["ab", "c"], "T"), 0, ""),
    ],
    ids=["date", "complex", "fixed text", "text"],
)
def test_operations_on_other_types(tmp_path, values, constant, margin):
    zarr.create_array(tmp_path, data=values, chunks=(1,))
    view = zj.open(tmp_path, device="cpu").lazy[...].pad((1, 0), constant_values=constant)
    assert_same(view[::-1].T.read(), np.array([*values[::-1], margin], values.dtype))


@pytest.mark.parametrize(
    ("width", "mode", "constant", "named"),
    [
        (-1, "constant", 0, "pad_width"),
        (1.0, "constant", 0, "pad_width"),
        ((1, 2, 3), "constant", 0, "pad_width"),
        (1, "mean", 0, "mode"),
        (1, "edge", 5, "constant_values"),
        (1, "constant", 2**15, "constant_values"),
        (1, "constant", np.nan, "constant_values"),
    ],
    ids=str,
)
def test_bad_pads(host_view, width, mode, constant, named):
    with pytest.raises(zj.ArgumentError, match=named):
        host_view.pad(width, mode, constant_values=constant)


def test_transpose(view):
    assert_same(view.T.read(), VALUES.T)
    for axes in [(), (None,), (1, -1, 0), ((2, 0, 1),), (np.array([0, 2, 1]),)]:
        assert_same(view.transpose(*axes).read(), VALUES.transpose(*axes))
    for axes in [(0, 1), (0, 0, 1)]:
        with pytest.raises(zj.ArgumentError):
            view.transpose(*axes)


def test_axes_out_of_bounds(host_view):
    for call in (
        lambda: host_view.transpose(0, 1, 3),
        lambda: host_view.pad({3: 1}),
        lambda: host_view.normalize(0, 1, axis=3),
    ):
        with pytest.raises(zj.SelectionError, match="axis 3 is out of bounds"):
            call()


def test_a_shared_block_is_read_and_decoded_once(backend, tmp_path):
    values = sample((64, 64))
    write_v2(tmp_path, values, compressor=blosc())
    context = backend.forced()
    whole = context.open(tmp_path).lazy[...]
    samples = [whole[:8, :8], whole[4:12, 4:12].T, whole[:6, :6].pad(1, "wrap")]
    samples += [whole.normalize(1, 2)[50:58, :8], context.open(tmp_path).lazy[:8, :8]]
    with counting(context) as growth:
        result = zj.stack(samples).read()
    assert_same(result[1], values[4:12, 4:12].T)
    assert growth["bytes_read"] == (tmp_path / "0.0").stat().st_size
    assert growth["bytes_decoded_gpu"] + growth["bytes_decoded_cpu"] == values.nbytes


def test_indexing_a_view_skips_what_it_leaves_out(backend, path):
    context = backend.forced()
    whole = context.open(path, missing="raise").lazy[...]
    with counting(context) as growth:
        result = zj.stack([whole, whole]).pad(1).T[1, 1, 1, 1].read()
    assert_same(result, VALUES[0, 0, 0])
    assert 0 < growth["bytes_read"] <= (path / "0.0.0").stat().st_size
