"""`zarrjet.xarray.to_zarr`, judged by what xarray reads back from its own."""

import concurrent.futures
import contextlib
import importlib.util
import json
import pickle
import runpy
import threading
from time import sleep

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr
import zarr

import zarrjet as zj
from backends import counting
from failing import FROM_THEN_ON, ONCE, Bucket, InStore, icechunk_store
from library import ROOT
from standin import DeviceArray, stand_in_for_cupy
from weather import PACKING, open_stock
from zarrjet.xarray import _write_steps, to_zarr
from zarrjet.xarray._write_plan import Stored, make_plan

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::zarr.errors.UnstableSpecificationWarning"
)

ENCODINGS = [
    {},
    {"_FillValue": None},
    {"_FillValue": -999.0, "dtype": "float32"},
    {"missing_value": -999.0, "_FillValue": -999.0},
    {**PACKING, "_FillValue": -32768},
    {"dtype": "int32", "scale_factor": np.float32(0.25), "_FillValue": -1},
    {"dtype": "int8", "_Unsigned": "true", "add_offset": 100.0, "_FillValue": -1},
    {"dtype": ">i2", "_FillValue": 0},
    {"dtype": "float16"},
]


def random_dataset(rng, version):
    time = xr.date_range("2020-02-28", periods=7, freq="6h")
    sizes = {"time": 7, "y": int(rng.integers(1, 6)), "x": 5}
    dataset = xr.Dataset(coords={"time": time, "x": np.arange(5.0)}, attrs={"n": np.int8(1)})
    for name in ("a", "B"):
        dims = ["time", *rng.permutation(["y", "x"])[: rng.integers(1, 3)].tolist()]
        dims = rng.permutation(dims).tolist()
        values = 280 + 9 * rng.standard_normal([sizes[d] for d in dims], rng.choice(["f4", "f8"]))
        values[rng.random(values.shape) < 0.2] = np.nan
        encoding = {"chunks": tuple(rng.integers(2, 5, len(dims)).tolist())}
        if version == 3 and rng.random() < 0.3:
            encoding["shards"] = tuple(2 * length for length in encoding["chunks"])
        dataset[name] = dims, values, {"units": "K"}, encoding | rng.choice(ENCODINGS)
    others = {
        "wet": (("time", "x"), rng.random((7, 5)) < 0.5),
        "count": (("x", "time"), rng.integers(0, 99, (5, 7)), {}, {"dtype": "uint8"}),
        "wave": ("time", rng.random(7) + 1j),
        "lead": ("time", (time - time[0]).values),
        "label": ("time", np.array(list("abcdefg"), object)),
        "code": ("x", np.array([b"ab", b"c", b"", b"d", b"e"])),
        "crs": ((), np.int32(4326)),
    }
    chosen = rng.permutation(list(others))[:2].tolist()
    return dataset.assign({name: others[name] for name in chosen}).set_coords(chosen[0])


def moved(dataset, convert, chunk=False):
    """Its data variables of numbers, converted."""
    result = dataset.copy()
    for name, variable in dataset.data_vars.items():
        if variable.ndim and variable.dtype.kind in "biufc":
            data = convert(variable.data)
            if chunk:
                data = dask.array.from_array(data, 3, asarray=False, name=False)
            result[name] = variable.copy(data=data)
    return result


def assert_stored_alike(ours, theirs, **options):
    __tracebackhide__ = True
    actual, expected = (
        xr.open_dataset(store, engine="zarr", decode_cf=False, **options)
        for store in (ours, theirs)
    )
    xr.testing.assert_identical(actual, expected)
    assert list(actual.variables) == list(expected.variables)
    for name, variable in expected.variables.items():
        np.testing.assert_equal(actual[name].encoding, variable.encoding, name)


@pytest.mark.parametrize("seed", range(3))
def test_random_datasets_are_stored_as_xarray_stores_them(backend, context, tmp_path, seed):
    rng = np.random.default_rng([seed, len(backend.name)])
    version, group = 2 + seed % 2, (None, "run/a", None)[seed]
    dataset, cut = random_dataset(rng, version), int(rng.integers(2, 6))
    for variable in dataset.variables.values() if backend.name == "cuda" else ():
        if variable.encoding.get("dtype") == ">i2":  # it would be stored in the GPU's byte order
            variable.encoding["dtype"] = "i2"
    timed = dataset.drop_vars([k for k, v in dataset.variables.items() if "time" not in v.dims])
    steps = [
        (dataset.isel(time=slice(cut)), {"zarr_format": version}),
        (dataset.isel(time=slice(cut, 7)).transpose(), {"append_dim": "time"}),
        (
            timed[["a"]].isel(time=slice(1, 4)) + 1,
            {"region": ("auto", {"time": slice(1, 4)})[seed % 2]},
        ),
        (dataset.a.rename("c").drop_encoding(), {"mode": "a", "encoding": {"c": ENCODINGS[4]}}),
    ]
    with counting(context) as growth:
        for part, options in steps:
            part = part.to_dataset() if isinstance(part, xr.DataArray) else part
            if isinstance(options.get("region"), dict):
                part = part.drop_vars(
                    [k for k, v in part.variables.items() if "time" not in v.dims]
                )
            elif "region" in options:
                part = part.reset_coords(drop=True)
            options |= {"group": group, "safe_chunks": False}
            part.to_zarr(tmp_path / "theirs", **options)
            # New arrays would take Dask's chunks.
            chunk = ("append_dim" in options or "region" in options) and rng.random() < 0.5
            to_zarr(
                moved(part, backend.to_device, chunk), tmp_path / "ours", context=context, **options
            )
    assert_stored_alike(tmp_path / "ours", tmp_path / "theirs", group=group, consolidated=True)
    assert growth["bytes_written"]


@pytest.mark.parametrize("encoding", ENCODINGS, ids=str)
def test_what_xarray_takes_for_cupy_is_packed(monkeypatch, tmp_path, encoding):
    """xarray hands CuPy the fill value in a way that CuPy refuses."""
    stand_in_for_cupy(monkeypatch)
    dataset = xr.Dataset({"a": ("x", np.array([280.5, np.nan, 271], "f4"))})
    variable = moved(dataset, DeviceArray).a.variable
    variable.encoding = dataset.a.encoding = encoding
    plan = make_plan(
        xr.Dataset({"a": variable}),
        Stored(3),
        {},
        mode="w",
        write_region=None,
        append_dim=None,
        write_empty=None,
    )
    dataset.to_zarr(tmp_path)
    (assignment,) = plan.assignments
    expected = zarr.open_array(tmp_path / "a")[:]
    np.testing.assert_array_equal(assignment.values.get(), expected)


@pytest.mark.parametrize("engine", ["zarr", "zarrjet"])
@pytest.mark.parametrize("in_memory", [False, True])
def test_a_dataset_is_not_erased_before_it_is_read(tmp_path, engine, in_memory):
    store = zarr.storage.MemoryStore() if in_memory else tmp_path / "d"
    steps(0, 4).to_zarr(store)
    options = {"device": "cpu"} if engine == "zarrjet" else {}
    doubled = 2 * xr.open_dataset(store, engine=engine, chunks={}, **options)[["u"]]
    with pytest.raises(zj.ArgumentError, match="before its values are read"):
        to_zarr(doubled, store, mode="w", compute=in_memory)
    to_zarr(doubled, tmp_path / "other", mode="w", compute=False).compute()
    xr.testing.assert_equal(open_stock(tmp_path / "other").u, 2 * steps(0, 4).u)


def steps(start, stop, **encoding):
    """Six-hourly fields that hold their step."""
    numbers = np.arange(start, stop)
    values = np.broadcast_to(numbers[:, None] + 280.0, (len(numbers), 4)).copy()
    time = np.datetime64("2020-01-01", "ns") + numbers * np.timedelta64(6, "h")
    variables = {name: (("time", "x"), values, {}, {"chunks": (2, 4), **encoding}) for name in "uv"}
    return xr.Dataset(variables, {"time": time}, {"last": stop})


@pytest.mark.parametrize("chunk", [False, True])
def test_device_values_are_packed_where_they_are(tmp_path, monkeypatch, chunk):
    """The stand-in refuses conversion, and offers its memory as a device array would."""
    for name in ("__dlpack__", "__dlpack_device__", "min", "max"):
        method = property(lambda self, name=name: getattr(self._values, name))
        monkeypatch.setattr(DeviceArray, name, method, raising=False)
    monkeypatch.setattr(DeviceArray, "host_copies", 0)
    dataset = steps(0, 5, **PACKING, _FillValue=-1)
    dataset.u[1, 2] = np.nan
    on_device = moved(dataset, DeviceArray, chunk)
    on_device.v.encoding["dtype"] = ">i2"  # CuPy has only the native order
    to_zarr(on_device, tmp_path / "ours", align_chunks=True)
    assert DeviceArray.host_copies == 0
    dataset.to_zarr(tmp_path / "theirs")
    assert_stored_alike(tmp_path / "ours", tmp_path / "theirs")


@pytest.mark.gpu
def test_values_on_a_gpu_choose_it_and_cross_the_bus_packed(tmp_path):
    import cupy

    values = 280 + np.arange(8 << 20, dtype="f4").reshape(8, 1024, 1024) % 16
    dataset = xr.Dataset({"t": (("time", "y", "x"), values, {}, {**PACKING, "_FillValue": -1})})
    shared = zj.create({}, shape=1, dtype="u1", device="cuda").context
    with counting(shared) as growth:
        to_zarr(moved(dataset, cupy.asarray), tmp_path / "ours")
    assert 0 < growth["bytes_from_gpu"] <= values.nbytes // 2
    dataset.to_zarr(tmp_path / "theirs")
    assert_stored_alike(tmp_path / "ours", tmp_path / "theirs")


@pytest.mark.parametrize(
    ("value", "encoding", "message"),
    [
        (700.0, {**PACKING, "_FillValue": -1}, "int16 cannot hold 700.0, which is 42000"),
        (-np.inf, {**PACKING, "_FillValue": -1}, "int16 cannot hold -inf"),
        (np.nan, PACKING, "int16 cannot hold NaN"),
        (1e6, {"dtype": "float16"}, "float16 cannot hold 1000000"),
        (-1.0, {"dtype": "int16", "_Unsigned": "true", "_FillValue": -1}, "uint16 cannot hold -1"),
    ],
)
def test_values_that_their_encoding_would_change_are_refused(
    device, tmp_path, value, encoding, message
):
    convert = np.asarray if device == "cpu" else pytest.importorskip("cupy").asarray
    to_zarr(steps(0, 2, **encoding), tmp_path)
    bad = steps(2, 4, **encoding)
    bad.v[0, :2] = [value, np.nan if "_FillValue" in encoding else 280]
    for chunk, options in (
        (False, {"append_dim": "time"}),
        (True, {"mode": "w", "align_chunks": True}),
    ):
        with pytest.raises(zj.ArgumentError, match=f"[uv]: {message}"):
            to_zarr(moved(bad, convert, chunk), tmp_path, **options)
    xr.testing.assert_allclose(open_stock(tmp_path), steps(0, 2))


@pytest.mark.parametrize(
    ("first", "encoding", "fits", "too_long"),
    [
        (np.array([b"ab"]), {}, np.array([b"cd"], object), np.array([b"cde"], object)),
        (np.array(["ab"], object), {"dtype": "S1"}, np.array(["cd"]), np.array(["cde"])),
        (np.array(["ab"]), {}, np.array([12]), np.array([123])),
    ],
)
def test_text_is_never_cut_to_the_stored_width(first, encoding, fits, too_long):
    ours, theirs = {}, {}
    for write, store in ((to_zarr, ours), (xr.Dataset.to_zarr, theirs)):
        write(xr.Dataset({"name": ("n", first, {}, encoding)}), store)
        write(xr.Dataset({"name": ("n", fits)}), store, append_dim="n")
    with pytest.raises(zj.ArgumentError, match="cannot hold 3 characters"):
        to_zarr(xr.Dataset({"name": ("n", too_long)}), ours, append_dim="n")
    assert_stored_alike(ours, theirs)


@pytest.mark.parametrize("chunks", [None, {}])
def test_strings_from_v2_are_written_so_that_they_open(chunks):
    names = np.array(["a", "Zürich"], object)
    xr.Dataset({"name": ("n", names)}, {"n": names}).to_zarr(first := {}, zarr_format=2)
    dataset = xr.open_zarr(first, chunks=chunks)
    to_zarr(dataset[{"n": [0]}], second := {}, zarr_format=2)
    to_zarr(dataset[{"n": [1]}], second, append_dim="n")
    assert_stored_alike(second, first)


def test_unsigned_numbers_are_appended_to_a_signed_type():
    """As netCDF 3 holds them."""
    xr.Dataset({"flag": ("n", np.int8([-1]), {"_Unsigned": "true"})}).to_zarr(store := {})
    to_zarr(xr.Dataset({"flag": ("n", np.uint8([200]))}), store, append_dim="n")
    assert xr.open_zarr(store).flag.values.tolist() == [255, 200]


def test_fractions_that_stored_integers_round_are_warned_of():
    to_zarr(xr.Dataset({"rain": ("n", [0])}), store := {})
    with pytest.warns(xr.SerializationWarning, match="floating point data as an integer"):
        to_zarr(xr.Dataset({"rain": ("n", [0.4])}), store, append_dim="n")


def test_a_tilde_is_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    to_zarr(steps(0, 1), "~/a")
    xr.testing.assert_identical(xr.open_zarr("~/a"), steps(0, 1))


def test_times_finer_than_the_stored_units_are_right_or_refused(tmp_path, zarr_format):
    """xarray's own append stores the second step as six days."""
    to_zarr(steps(0, 1), tmp_path, zarr_format=zarr_format)
    to_zarr(steps(1, 3), tmp_path, append_dim="time")
    late = steps(3, 4).assign_coords(time=[np.datetime64("2020-01-02T00:30", "ns")])
    with pytest.raises(zj.ArgumentError, match="need 'minutes since 2020-01-01"):
        to_zarr(late, tmp_path, append_dim="time")
    xr.testing.assert_identical(xr.open_zarr(tmp_path, consolidated=True), steps(0, 3))


def test_refusals_change_nothing(tmp_path):
    first = steps(0, 2).assign(name=("time", np.array(["ab", "cd"])))
    more = steps(2, 3).assign(name=("time", np.array(["ef"])))
    to_zarr(first, tmp_path)
    append = {"append_dim": "time"}
    for dataset, options, error, message in [
        (more, {}, zj.ExistsError, 'mode="w" replaces it'),
        (more.drop_vars("v"), append, zj.ArgumentError, "several lengths"),
        (more.assign(w=more.u), append, zj.ArgumentError, "several lengths"),
        (more.assign(name=("time", np.array(["efg"], object))), append, ValueError, "3 characters"),
        (more.isel(x=slice(2)), append, ValueError, "different dimension sizes"),
        (more, {**append, "zarr_format": 2}, zj.ArgumentError, "is Zarr v3"),
        (more, {"mode": "w", "encoding": {"u": {"level": 1}}}, ValueError, "unexpected encoding"),
        (more, {"mode": "r+", "group": "absent"}, zj.NotFoundError, "absent"),
        (more, {"mode": "a", "group": "u"}, zj.ExistsError, "is an array"),
        (more, {"group": "../up"}, zj.ArgumentError, "inside the store"),
        (more.u.variable, {}, TypeError, "not a Variable"),
    ]:
        with pytest.raises(error, match=message):
            to_zarr(dataset, tmp_path, **options)
    xr.testing.assert_identical(xr.open_zarr(tmp_path), first)


@pytest.mark.filterwarnings("ignore:an unfinished append")
@pytest.mark.parametrize("kind", ["memory", "icechunk"])
def test_an_append_that_fails_at_any_point_leaves_one_length(kind):
    """One operation of the store fails, or all from then on, which is what a kill does."""
    faults = (ONCE, FROM_THEN_ON) if kind == "memory" else (ONCE,)
    place = InStore(zarr.storage.MemoryStore() if kind == "memory" else icechunk_store())
    to_zarr(steps(0, 3)[["u"]], place.store, mode="w")
    length, failures = 3, 0
    # Reads outnumber the changes by far, and a failed one ends the append as the next change would.
    place.wrapped.get, place.wrapped.list_dir = place.store.get, place.store.list_dir
    for fault in faults:
        for operations in range(99):
            with contextlib.suppress(zj.StoreError), place.failing(operations, fault) as struck:
                try:
                    to_zarr(steps(length, length + 1)[["u"]], place.wrapped, append_dim="time")
                    length += 1
                finally:
                    failed = struck()
            stored = xr.open_zarr(place.store, chunks=None, consolidated=place.consolidates)
            xr.testing.assert_equal(stored, steps(0, length)[["u"]])
            if not failed:
                break
            failures += 1
    assert failures >= 4 * len(faults)


def test_ctrl_c_between_two_shapes_takes_the_append_back(tmp_path, monkeypatch, zarr_format):
    to_zarr(steps(0, 3), tmp_path, zarr_format=zarr_format)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    write, calls = _write_steps.write_key, []

    def interrupted(*arguments):
        write(*arguments)
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(_write_steps, "write_key", interrupted)
    with pytest.raises(KeyboardInterrupt):
        to_zarr(steps(3, 8).assign(extra=("x", np.ones(4))), tmp_path, append_dim="time")
    for consolidated in (True, False):
        xr.testing.assert_identical(xr.open_zarr(tmp_path, consolidated=consolidated), steps(0, 3))
    assert {path for path in tmp_path.glob("[uve]*/**/*") if path.is_file()} <= files.keys()


@pytest.mark.parametrize("consolidated", [True, False])
def test_the_append_after_a_killed_one_aligns_its_variables(tmp_path, consolidated):
    to_zarr(steps(0, 3), tmp_path, consolidated=consolidated)
    document = tmp_path / "u/zarr.json"
    document.write_text(json.dumps(json.loads(document.read_text()) | {"shape": [9, 4]}))
    if not consolidated:
        with pytest.raises(zj.ArgumentError, match="resize them to 3"):
            to_zarr(steps(3, 5), tmp_path, append_dim="time")
        return
    with pytest.warns(UserWarning, match="left u longer"):
        to_zarr(steps(3, 5), tmp_path, append_dim="time")
    xr.testing.assert_identical(open_stock(tmp_path), steps(0, 5))


@pytest.mark.filterwarnings("ignore:an unfinished append")
@pytest.mark.parametrize("resumed_at", [3, 4])
def test_an_append_that_was_killed_before_it_was_listed(tmp_path, resumed_at):
    to_zarr(steps(0, 3), tmp_path)
    listing = (tmp_path / "zarr.json").read_bytes()
    to_zarr(steps(3, 4), tmp_path, append_dim="time")
    (tmp_path / "zarr.json").write_bytes(listing)
    to_zarr(steps(resumed_at, 6), tmp_path, append_dim="time")
    xr.testing.assert_identical(xr.open_zarr(tmp_path), steps(0, 6))


def test_appends_take_turns(tmp_path):
    to_zarr(steps(0, 2), tmp_path / "a")
    (tmp_path / "link").symlink_to("a")
    threads = [
        threading.Thread(
            target=to_zarr, args=(steps(n, n + 1), path), kwargs={"append_dim": "time"}
        )
        for n, path in enumerate([tmp_path / "a", tmp_path / "link"] * 2, 2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "a", chunks=None).sortby("time"), steps(0, 6))


def test_a_dataset_may_replace_the_one_that_it_reads(tmp_path):
    to_zarr(steps(0, 4), tmp_path / "a")
    (tmp_path / "a").chmod(0o750)
    to_zarr(xr.open_zarr(tmp_path / "a") + 1, tmp_path / "a", mode="w")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "a"), steps(0, 4) + 1)
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [
        ("a", 0o750)
    ]


def test_a_failed_creation_in_a_store_can_be_repeated():
    store, bad = {}, steps(0, 2, dtype="int8").chunk()
    with pytest.raises(zj.ArgumentError, match="int8 cannot hold"):
        to_zarr(bad, store)
    assert store == {}


def test_compute_false_leaves_the_chunked_values_for_later(tmp_path):
    first = to_zarr(steps(0, 2).chunk(), tmp_path, compute=False, write_empty_chunks=True)
    second = to_zarr(steps(2, 5).chunk(), tmp_path, append_dim="time", compute=False)
    xr.testing.assert_equal(xr.open_zarr(tmp_path), steps(0, 5) * np.nan)
    dask.compute(first, pickle.loads(pickle.dumps(second)))
    xr.testing.assert_equal(xr.open_zarr(tmp_path), steps(0, 5))

    elsewhere = pickle.loads(pickle.dumps(to_zarr(steps(0, 2).chunk(), {}, compute=False)))
    with pytest.raises(zj.UnsupportedError, match="its own copy of the MemoryStore"):
        elsewhere.compute()


@pytest.mark.parametrize("keep", [False, True])
def test_empty_chunks_are_written_if_asked(tmp_path, keep):
    to_zarr(steps(0, 1) * np.nan, tmp_path, encoding={"u": {"chunks": 2}}, write_empty_chunks=keep)
    to_zarr(steps(1, 3) * np.nan, tmp_path, append_dim="time", write_empty_chunks=keep)
    assert len(list(tmp_path.glob("u/c/*/*"))) == (4 if keep else 0)


def test_a_data_array_without_a_name_in_a_dict():
    store, array = {}, steps(0, 2).u.rename(None)
    to_zarr(array, store)
    to_zarr(array, store, append_dim="x")
    xr.testing.assert_identical(
        xr.open_dataarray(store, engine="zarr"), xr.concat([array] * 2, "x")
    )


def test_a_bucket(server):
    bucket = Bucket(server)
    to_zarr(steps(0, 3), bucket.location(""), zarr_format=2, **bucket.options)
    to_zarr(steps(3, 4), bucket.location(""), append_dim="time", **bucket.options)
    xr.testing.assert_identical(xr.open_zarr(bucket.judged(), consolidated=True), steps(0, 4))


def test_appends_to_a_bucket_wait_for_another_process(server):
    bucket, lock, asked = Bucket(server), "group/.zarrjet-lock", threading.Event()
    to_zarr(steps(0, 2), bucket.location(""), **bucket.options)
    server.values[lock] = b"another process"
    before = server.values.copy()
    server.fault = lambda request: (
        asked.set() if (request.method, request.key) == ("GET", lock) else None
    )
    with concurrent.futures.ThreadPoolExecutor() as pool:
        appends = [
            pool.submit(to_zarr, steps(n, n + 1), url, append_dim="time", **bucket.options)
            for n, url in enumerate(["s3://bucket/group", "s3a://bucket/group/"], 2)
        ]
        waited = asked.wait(10) and server.values == before
        del server.values[lock]
        for append in appends:
            append.result()
    assert waited
    assert lock not in server.values
    xr.testing.assert_equal(xr.open_zarr(bucket.judged(), chunks=None).sortby("time"), steps(0, 4))


def test_an_append_that_has_lost_its_lock_changes_no_chunk(server):
    """The first upload fills the only connection until the heartbeat has found the lock taken."""
    bucket, lock, inspected = Bucket(server), "group/.zarrjet-lock", threading.Event()
    options = {"storage_options": bucket.options["storage_options"] | {"max_connections": 1}}
    dataset = xr.Dataset({"a": ("time", np.arange(1.0, 9))})
    to_zarr(dataset.head(2), bucket.location(""), encoding={"a": {"chunks": 1}}, **options)
    changes = []

    def fault(request):
        if (request.method, request.key) == ("GET", lock):
            inspected.set()
        elif request.method != "GET" and request.key.startswith("group/a/"):
            changes.append(request.key)
            if not inspected.is_set():
                server.values[lock] = b"another process"
                inspected.wait(15)
                sleep(0.2)

    server.fault = fault
    with pytest.raises(zj.StoreError, match="taken over the lock"):
        to_zarr(dataset.tail(6), bucket.location(""), append_dim="time", **options)
    assert len(changes) == 1  # the upload that had left, and nothing to take it back


def test_the_forecast_example(device, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["forecast_rollout.py", device])
    runpy.run_path(str(ROOT / "examples/forecast_rollout.py"), None, "__main__")
    stores = ["Directory", "Icechunk"][: 2 if importlib.util.find_spec("icechunk") else 1]
    assert capsys.readouterr().out.splitlines() == [
        f"{name}: 4 steps of int16 up to 02 Jan 00:00, when it is 299.4 K at 80 degrees east"
        for name in stores
    ]
