"""Time, memory and descriptors follow the size of the job."""

import os
import pickle
import time
from types import SimpleNamespace

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, run_python
from stores import write_v2

measures_memory = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer keeps what is freed"
)

PEAK = """
        import pathlib, re, sys, numpy as np, zarrjet as zj

        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
"""


@measures_memory
@pytest.mark.parametrize(
    "item",
    ["0", "{n}", '"{n:x}"', "[],{{}}", "[{n}]", "[[[[[[0]]]]]]", '{{"":{n}}}', '"{n:x}":0', '"":0'],
)
def test_a_document_takes_a_few_times_its_size(tmp_path, item):
    items = ",".join(item.format(n=n) for n in range(100_000, 100_000 + 1_000_000 // len(item)))
    value = "{" + items + "}" if item.endswith(":0") else "[" + items + "]"
    text = '{"zarr_format":3,"node_type":"group","attributes":{"x":' + value + "}}"
    (tmp_path / "zarr.json").write_text(text)
    code = """
        context = zj.Context("cpu")
        before = peak()
        context.open(sys.argv[1])
        print(peak() - before)
    """
    assert int(run_python(PEAK + code, tmp_path).stdout) < 16 * len(text)


@pytest.mark.parametrize(
    "work", ["array[:]", "immutable[:]", "array[64 * i : 64 * (i + 1), 0] = 2"]
)
def test_many_contexts_share_the_descriptors(tmp_path, work):
    code = """
        import concurrent.futures, resource, sys, threading, numpy as np, zarrjet as zj
        path, count = sys.argv[1], 12
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        zj.create(path, data=np.ones((64 * count, 2)), chunks=(1, 2), device="cpu")
        together = threading.Barrier(count, timeout=20)

        def use(i):
            with zj.Context("cpu", threads=2) as context:
                array, immutable = context.open(path, mode="r+"), context.open(path, immutable=True)
                together.wait()
                try:
                    exec(sys.argv[2])
                finally:
                    together.wait()

        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            list(pool.map(use, range(count)))
        print(zj.open(path, device="cpu")[:].sum())
    """
    assert run_python(code, tmp_path / "a", work).stdout.split() == [
        "2304.0" if "=" in work else "1536.0"
    ]


def test_a_rank_takes_its_share_of_the_cores():
    code = "import zarrjet as zj; print(zj.Context('cpu').threads)"
    alone = int(run_python(code).stdout)
    assert int(run_python(code, LOCAL_WORLD_SIZE="2").stdout) == max(1, alone // 2)


VALUES = np.arange(40_000 * 2, dtype="int32").reshape(-1, 2)


@pytest.fixture(scope="module")
def rows_path(tmp_path_factory):
    return write_v2(tmp_path_factory.mktemp("rows"), VALUES)


@pytest.fixture
def rows(host, rows_path):
    return host.open(rows_path)


def cpu_seconds(action):
    """The least of a few tries, of which the first may build an index."""
    seconds = []
    for _ in range(3):
        began = time.thread_time()
        action()
        seconds.append(time.thread_time() - began)
    return min(seconds)


def fold(parts, join):
    view = parts[0]
    for part in parts[1:]:
        view = join(view, part)
    return view


JOINS = {
    "concat": zj.concat,
    "stack": zj.stack,
    "appended": lambda parts: fold(parts, lambda view, part: zj.concat([view, part])),
    "prepended": lambda parts: fold(parts, lambda view, part: zj.concat([part, view])),
    "mosaic": lambda parts: (
        zj.concat([zj.concat(parts[i : i + 20]) for i in range(0, len(parts), 20)], axis=1).T
    ),
    "converted": lambda parts: zj.concat(parts).pad(1).astype("float32").T.T,
    "shuffled": lambda parts: zj.concat(parts)[
        np.random.default_rng(0).permutation(4 * len(parts))
    ],
}


@pytest.mark.parametrize("join", JOINS)
def test_indexing_a_join_takes_no_time_for_each_part(rows, join):
    def seconds(count):
        view = JOINS[join]([rows.lazy[4 * i : 4 * i + 4] for i in range(count)])
        picks = [view.shape[0] * i // 20 for i in range(20)]
        return cpu_seconds(
            lambda: [(view[i, 1], view[[0, i]], view[i::9999], view[:]) for i in picks]
        )

    assert seconds(4000) < 8 * seconds(100)


LOOPS = {
    "append": lambda module, view, more: module.concat([view, more]),
    "prepend": lambda module, view, more: module.concat([more, view]),
    "reverse": lambda module, view, more: view[::-1],
    "use twice": lambda module, view, more: module.concat([view[1:], view[:1]]),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_view_from_a_long_loop_pickles_and_has_a_token(rows, loop):
    def repeat(module, source, count):
        view = source[:3]
        for i in range(count):
            view = LOOPS[loop](module, view, source[i : i + 1])
        return view

    def use(count):
        view = pickle.loads(pickle.dumps(repeat(zj, rows.lazy, count)))
        return view, view.__dask_tokenize__()

    assert cpu_seconds(lambda: use(2000)) < 30 * cpu_seconds(lambda: use(200))
    view, token = use(4001)
    assert token == repeat(zj, rows.lazy, 4001).__dask_tokenize__() != use(200)[1]
    assert_same(view.read(), repeat(SimpleNamespace(concat=np.concatenate), VALUES, 4001))


@pytest.mark.parametrize("join", ["concat", "appended"])
def test_samples_of_a_join_pickle_and_unpickle_it_once(rows, join):
    view = JOINS[join]([rows.lazy[i : i + 1] for i in range(2000)])
    one, many = (pickle.dumps([view[i] for i in range(count)]) for count in (1, 100))
    assert len(many) < 2 * len(one)
    assert cpu_seconds(lambda: pickle.loads(many)) < 10 * cpu_seconds(lambda: pickle.loads(one))
    assert_same(zj.stack(pickle.loads(many)).read(), VALUES[:100])


@measures_memory
@pytest.mark.parametrize(
    ("selection", "most"),
    [
        *[(f"view.ranges(at, at + {n})", 150) for n in (2, 12, 13, 300, "at % 200")],
        ("joined.ranges(at, at + 20)", 200),
        ("joined[at]", 400),
    ],
)
def test_many_runs_take_little_memory_each(tmp_path, selection, most):
    code = """
        view = zj.open(sys.argv[1], device="cpu").lazy[...]
        joined = zj.concat([view[:500_000], view[500_000:]])
        at = np.random.default_rng(0).integers(0, 999_000, 200_000)
        view.read()
        before = peak()
        result = eval(sys.argv[2]).read()
        print((peak() - before - result.nbytes) // at.size)
    """
    path = write_v2(tmp_path, np.ones(1_000_000, "uint8"))
    assert int(run_python(PEAK + code, path, selection).stdout) < most


@pytest.mark.parametrize("shards", [None, (64, 48)])
@pytest.mark.parametrize("step", [1, -1, 3, -20])
def test_overlapping_ranges_of_any_lengths_equal_numpy(context, tmp_path, shards, step):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 99, (700, 90)).astype("float32")
    values[100:200] = 0
    array = context.create(tmp_path, data=values, chunks=(16, 24), shards=shards)
    mean = np.arange(700, dtype="float32")[:, None]
    view, values = array.lazy[...].normalize(mean, 2)[::step], ((values - mean) / 2)[::step]
    for axis in (0, 1, 0):
        starts = rng.integers(0, values.shape[axis], 60)
        stops = np.minimum(starts + rng.choice([1, 2, 5, 5, 13, 14, 90], 60), values.shape[axis])
        view = view.ranges(starts, stops, axis)
        values = values.take(np.concatenate([*map(np.arange, starts, stops)]), axis)
        assert_same(view.read(), values)
        assert_same(view[::3, ::-2].read(), values[::3, ::-2])


USES = {
    "transpose": lambda module, view: view.T,
    "stack": lambda module, view: module.stack([view, view], 1),
    "convert": lambda module, view: view.astype("float32"),
}


@pytest.mark.parametrize("use", USES)
def test_using_a_growing_join_takes_no_time_for_each_part(rows, use):
    def repeat(count):
        view = rows.lazy[:1]
        for i in range(1, count):
            view = zj.concat([view, rows.lazy[i : i + 1]])
            used = USES[use](zj, view)
        return used

    assert cpu_seconds(lambda: repeat(3000)) < 25 * cpu_seconds(lambda: repeat(300))
    assert_same(repeat(3000).read(), USES[use](np, VALUES[:3000]))


@pytest.mark.parametrize("seed", range(6))
def test_changes_to_whole_joins_equal_numpy(rows, seed):
    rng = np.random.default_rng(seed)
    view = zj.concat([rows.lazy[i : i + 2] for i in range(0, 40, 2)]).astype("float64")
    values = VALUES[:40].astype("float64")
    for step in rng.permutation(["stack", "concat", "transpose", "normalize", "rescale"] * 2):
        axis = int(rng.integers(values.ndim))
        if step in ("stack", "concat"):
            view = getattr(zj, step)([view.rescale(2), view, view], axis)
            values = getattr(np, step.replace("cat", "catenate"))(
                [values * 2, values, values], axis
            )
        elif step == "transpose":
            order = rng.permutation(values.ndim).tolist()
            view, values = view.transpose(order), values.transpose(order)
        elif step == "normalize":
            mean = rng.integers(0, 99, values.shape[axis])
            view = view.normalize(mean, 2, axis)
            values = (values - mean.reshape(-1, *[1] * (values.ndim - 1 - axis))) / 2
        else:
            view, values = view.rescale(1, 3), values + 3
        key = tuple(slice(int(rng.integers(n)), None, 2) for n in values.shape)
        assert_same(view[key].read(), values[key])
        assert_same(view.read(), values)


@pytest.mark.parametrize("seed", range(4))
def test_runs_and_lists_over_long_joins_equal_numpy(backend, rows_path, seed):
    rng = np.random.default_rng(seed)
    array = backend.context().open(rows_path)

    def tile(height):
        start = int(rng.integers(100, 30_000))
        key = slice(start, start + 2 * height, 2) if start % 2 else slice(start, start - height, -1)
        key = rng.integers(0, 1000, height) if start % 5 == 0 else key
        return array.lazy[key], VALUES[key]

    def join(pairs, axis):
        views, values = zip(*pairs, strict=True)
        return zj.concat(views, axis), np.concatenate(values, axis)

    columns = [join(map(tile, rng.permutation([0, 1, 2, 7, 30, 60])), 0) for _ in range(12)]
    for _ in range(6):
        view, values = join(columns, 1)
        view, values = view.astype("float64"), values.astype("float64")
        for step in rng.permutation(["ranges", "ranges", "list", "slice", "pad", "normalize"]):
            axis = int(rng.integers(2))
            length, before = values.shape[axis], (slice(None),) * axis
            if step == "ranges":
                starts = rng.integers(0, length, 12)
                stops = np.minimum(starts + rng.choice([0, 1, 3, 9, 40], 12), length)
                indices = np.concatenate([*map(np.arange, starts, stops)])
                view, values = view.ranges(starts, stops, axis), values.take(indices, axis)
            elif step == "pad":
                mode = str(rng.choice(["constant", "reflect"]))
                view, values = view.pad(3, mode), np.pad(values, 3, mode)
            elif step == "normalize":
                mean = rng.integers(0, 99, length)
                view = view.normalize(mean, 2, axis)
                values = (values - np.expand_dims(mean, 1 - axis)) / 2
            else:
                every = slice(None, None, int(rng.choice([-3, -1, 2])))
                key = *before, (rng.integers(0, length, 50) if step == "list" else every)
                view, values = view[key], values[key]
            assert_same(view.read(), values)
        assert_same(view[-1].read(), values[-1])
