"""Masks that are stored arrays, views or in GPU memory. Random chains of them are in test_views."""

import gc
import pickle
import time

import numpy as np
import pytest

import zarrjet as zj
from backends import LEAST_MEMORY, assert_same, counting
from random_views import crops, normalize
from stores import blosc, sample, write_v2

VALUES = sample((6, 40, 50), "int16")
WET = sample((40, 50), "uint8") > 99


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("masks")
    write_v2(root / "values", VALUES, (2, 30, 30), compressor=blosc())
    write_v2(root / "wet", WET, (16, 50))
    return root


@pytest.fixture
def view(backend, root):
    return backend.forced().open(root / "values").lazy[...]


@pytest.fixture
def wet(backend, root):
    return backend.forced().open(root / "wet").lazy[...]


def test_a_stored_mask_is_read_late_and_only_where_needed(backend, root, view, wet):
    context, rows = backend.forced(), [39, 2, 35]
    with counting(context) as making:
        masked = view.where(wet, -1).normalize(np.arange(50), 2)
    expected = normalize(np.where(WET, VALUES, -1), np.arange(50), 2)
    with counting(context) as plain:
        view[:, rows].read()
        wet[rows].read()
    with counting(context) as reading:
        assert_same(masked[:, rows].read(), expected[:, rows])
    assert making["bytes_read"] == 0
    assert reading["bytes_read"] == plain["bytes_read"]


def test_small_selections_of_huge_masked_views(backend, tmp_path):
    context, corner = backend.forced(), np.s_[-6:, -40:, -50:]
    shape, chunks = (1 << 20, 1 << 15, 1 << 15), (8, 64, 64)
    values = context.create(tmp_path / "values", shape=shape, chunks=chunks, dtype="i2")
    odd = context.create(tmp_path / "odd", shape=shape, chunks=chunks, dtype=bool)
    values[corner], odd[corner] = VALUES, VALUES % 2 == 1
    view = values.lazy[...].where(odd, 1).T.where(odd.lazy[:, ::-1][:, ::-1].T, 2).T
    view = view.where(odd.lazy[-1].where(odd.lazy[-2], True), 3)
    expected = np.where(VALUES % 2 == 1, VALUES, np.int16(2))
    expected = np.where((VALUES[-1] % 2 == 1) | (VALUES[-2] % 2 == 0), expected, np.int16(3))
    assert_same(view[corner].read(), expected)
    assert_same(view[[-1, 0], -1, [0, -1]].read(), np.int16([[2, expected[-1, -1, -1]], [2, 2]]))


def test_shuffled_joins_and_crops_of_masked_members(backend, root):
    context = backend.context()
    view, wet = context.open(root / "values").lazy[...], context.open(root / "wet").lazy[...]
    rng, mean = np.random.default_rng(0), np.arange(24 * 40).reshape(24, 40, 1)
    members = [view.where(wet, -1), view, view[::-1].where(view.astype("u1").astype(bool), -2)]
    values = [np.where(WET, VALUES, -1), VALUES, np.where(VALUES % 256 != 0, VALUES[::-1], -2)]
    joined = zj.concat([*members, members[0]]).normalize(mean, 2)
    expected = normalize(np.concatenate([*values, values[0]]), mean, 2)
    order, starts = rng.permutation(24), rng.integers(0, [24, 30, 40], (30, 3))
    flips = rng.random(starts.shape) < 0.5
    batches = [
        (joined[order], expected[order]),
        (joined.reshape(-1)[::-7], expected.reshape(-1)[::-7]),
        (
            joined.ranges([30, 2], [38, 9], 1)[order, ::-2].where(wet[:8], 0),
            np.where(WET[:8], expected[:, np.r_[30:38, 2:9]][order, ::-2], np.float32(0)),
        ),
        (
            joined.crops(starts, (None, 10, 10), flips=flips),
            crops(expected, starts, (None, 10, 10), flips),
        ),
    ]
    assert_same(pickle.loads(pickle.dumps(batches[0][0])).read(), expected[order])
    views, results = zip(*batches, strict=True)
    for found, wanted in zip(context.prefetch(views), results, strict=True):
        assert_same(found, wanted)


@pytest.mark.parametrize("turned", [False, True])
def test_more_masks_than_a_channel_has_bits_for(view, turned):
    view, expected, bits = view[0, :16, :16], VALUES[0, :16, :16], view[1:].astype("u1").clip(0, 9)
    for i in range(10):
        key = np.s_[i % 5, i : i + 16, :16]
        view = view.where(bits[key].astype(bool), i)
        expected = np.where(VALUES[1:][key] % 256 != 0, expected, np.int16(i))
        view, expected = (view.T, expected.T) if turned else (view, expected)
    assert_same(view.read(), expected)


@pytest.mark.parametrize("as_views", [False, True])
def test_masks_of_many_shapes_do_not_cut_a_view_into_tiny_pieces(view, as_views):
    """Pieces of a few elements take a hundred times as long."""
    rng, widths = np.random.default_rng(0), [(0, 2), (0, 24), (0, 14)]
    view, expected = view.pad(widths), np.pad(VALUES, widths)
    nothing = view[:0].astype(bool)
    for i in range(24):
        mask = rng.random(np.where([i & 1, i & 2, i & 4], 1, view.shape)) < 0.95
        as_view = zj.concat([nothing[:, : mask.shape[1], : mask.shape[2]], mask]).clip(0, 1)
        view = view.where(as_view if as_views else mask, i)[::-1]
        expected = np.where(mask, expected, np.int16(i))[::-1]
    rows, mean, start = [5, 0, 0, 3, 7, 1], np.arange(8).reshape(8, 1, 1), time.process_time()
    assert_same(view.normalize(mean, 2)[rows].read(), normalize(expected, mean, 2)[rows])
    assert time.process_time() - start < 5


def test_a_view_that_masks_itself_again_and_again(backend, view):
    context, masked = backend.forced(), view[0]
    for _ in range(30):
        masked = masked.where(masked.astype("u1").astype(bool), 0)
    with counting(context) as plain:
        view[0, :2].read()
    with counting(context) as reading:
        assert_same(masked[:2].read(), np.where(VALUES % 256 != 0, VALUES, 0)[0, :2])
    assert reading["bytes_read"] <= 31 * plain["bytes_read"]


def test_masks_nest_only_so_deep(root):
    mask = wet = zj.open(root / "wet", device="cpu").lazy[:2, :2]
    for _ in range(1000):
        mask = wet.where(mask, False)
    assert_same(mask.read(), WET[:2, :2])
    with pytest.raises(zj.UnsupportedError, match="at most 1000 masks"):
        wet.where(mask, False)


def test_a_mask_beyond_the_budget_is_read_in_rounds(device, tmp_path):
    shape, marks = (3, 7 << 20), np.s_[:, :: (1 << 20) - 1]
    options = {"shape": shape, "chunks": (1, 1 << 16), "device": "cpu"}
    zj.create(tmp_path / "values", dtype="u1", fill_value=5, **options)
    expected = np.full(shape, 9, "u1")
    wanted = sample(expected[marks].shape, "u1") > 99
    zj.create(tmp_path / "mask", dtype=bool, **options)[marks] = wanted
    expected[marks] = np.where(wanted, 5, 9)
    with zj.Context(device, **LEAST_MEMORY) as context:
        values, mask = context.open(tmp_path / "values"), context.open(tmp_path / "mask")
        assert_same(values.lazy[...].where(mask, 9).read(), expected)
        peak = context.stats()["peak_host_memory" if device == "cpu" else "peak_gpu_memory"]
    assert peak <= (16 + 4) << 20 < expected.size


def test_a_damaged_mask_fails_the_read_before_it_writes(backend, tmp_path, view):
    write_v2(tmp_path, WET, WET.shape, compressor=blosc())
    (tmp_path / "0.0").write_bytes((tmp_path / "0.0").read_bytes()[:-9])
    out = backend.to_device(np.ones_like(VALUES))
    with pytest.raises(zj.CorruptChunkError, match=r"/0\.0"):
        view.where(backend.forced().open(tmp_path), 0).read(out=out)
    assert_same(out, np.ones_like(VALUES))


def test_a_read_waits_for_the_writes_to_its_mask(backend, tmp_path, view):
    mask = backend.forced().create(tmp_path, shape=(41, 50), chunks=(41, 50), dtype=bool)
    write = mask.write_async(np.s_[:40], WET)  # of a part of a chunk, so it lingers
    assert_same(view.where(mask.lazy[:40], 0).read(), np.where(WET, VALUES, 0))
    write.result()


@pytest.mark.gpu
@pytest.mark.parametrize("framework", ["cupy", "torch", "jax"])
def test_a_mask_on_the_gpu_takes_no_pass_of_its_own(root, framework):
    pytest.importorskip(framework)
    with zj.Context("cuda", decoder="native") as context:
        view = context.open(root / "values").lazy[...]
        mask = ~context.open(root / "wet", framework=framework)[...]
        masked, turned = view.where(mask, -1), view.T.where(mask.T[..., None], -1)
        del mask
        gc.collect()
        expected = np.where(WET, np.int16(-1), VALUES)
        with counting(context) as plain:
            view[:2, :30, :30].read()
        with counting(context) as reading:
            found = masked[:2, :30, :30].read()
        assert_same(found, expected[:2, :30, :30])
        assert reading["waves"] == plain["waves"] == 1
        assert_same(turned[::-3, [7, 3, 3]].read(), expected.T[::-3, [7, 3, 3]])
        assert_same(masked.read(framework="numpy"), expected)


@pytest.mark.gpu
def test_a_mask_is_taken_after_the_work_on_its_stream(root):
    torch = pytest.importorskip("torch")
    view, wet = zj.open(root / "values", device="cuda").lazy[...], torch.from_numpy(WET).cuda()
    mask = torch.zeros_like(wet)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        mask.copy_(wet)
        masked = view.where(mask, 0)
        mask.zero_()
    assert_same(masked.read(), np.where(WET, VALUES, 0))
