"""Dask: chunks that stay on the device, and reads on the workers of a cluster."""

import os

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import zarrjet as zj
from backends import assert_same, counting, to_numpy
from standin import DeviceArray
from weather import open_stock, weather
from zarrjet.xarray import view

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning",
    "ignore::xarray.SerializationWarning",
    "ignore:The specified chunks separate",
    "error::zarrjet.FallbackWarning",
)


@pytest.fixture(scope="module")
def store(weather_stores):
    return weather_stores[2]


@pytest.fixture(scope="module")
def expected(store):
    return open_stock(store).load()


def assert_chunked_on(place, actual, expected):
    __tracebackhide__ = True
    assert type(actual.data._meta) is place.array_type
    assert type(actual.data.blocks[0].compute()) is place.array_type
    place.assert_holds(actual, expected)


@pytest.mark.parametrize("chunks", [{}, {"lat": "auto"}, {"time": 3, "lon": -1}], ids=str)
def test_chunks_stay_on_the_device(store, expected, place, chunks):
    actual, stock = place.open(store, chunks=chunks), open_stock(store, chunks=chunks)
    for name in ("u", "t", "land"):
        assert actual[name].chunks == stock[name].chunks
        np.testing.assert_equal(actual[name].encoding, stock[name].encoding)
        assert_chunked_on(place, actual[name], expected[name])
    for name in ("area", "issued", "source"):
        assert type(actual[name].data._meta) is np.ndarray
        assert_same(actual[name].data.compute(), expected[name].data)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.chunk(time=5),
        lambda d: d.t.chunk(5).to_dataset(),
        lambda d: d.sel(time=slice("2020-03-01", None)).isel(lat=[5, 2]).transpose().chunk(lon=8),
        lambda d: d.rename(lat="y").assign_coords(n=("time", range(10))).copy(deep=True).chunk(),
        lambda d: d.swap_dims(time="issued").chunk(issued=4),
        lambda d: xr.merge([d[["u"]], d[["t"]]], compat="override").chunk(),
        lambda d: d.chunk(time=5).chunk(time=2).isel(time=[9, 0, 4], level=1),
    ],
    ids=["dataset", "array", "selected", "renamed", "swapped", "merged", "rechunked"],
)
def test_chunking_after_opening(store, expected, stand_in, change):
    assert_chunked_on(stand_in, change(stand_in.open(store)).t, change(expected).t.compute())


def test_chunking_a_variable_that_was_read(store, expected, stand_in):
    dataset = stand_in.open(store)
    assert type(dataset.t.data) is DeviceArray
    assert_chunked_on(stand_in, dataset.t.chunk(time=5), expected.t)
    assert_chunked_on(stand_in, dataset.u.load().chunk(time=5), expected.u)


def test_many_stores(store, expected, stand_in):
    options = {"combine": "nested", "concat_dim": "run", "drop_variables": ["source"]}
    joined = stand_in.open([store, store], xr.open_mfdataset, **options)
    assert_chunked_on(stand_in, joined.t.isel(run=1), expected.t)


def test_a_reduction_stays_on_the_device(store, expected, place):
    dataset = place.open(store, chunks={})
    result = (dataset.v + dataset.rain).sum("time", skipna=False).compute().data
    assert type(result) is place.array_type
    np.testing.assert_allclose(
        to_numpy(result), (expected.v + expected.rain).sum("time"), atol=1e-5
    )


def test_a_rebuilt_variable_announces_its_copies_to_the_host(store, expected, stand_in):
    rebuilt = xr.DataArray(stand_in.open(store).v).chunk()
    with pytest.warns(zj.FallbackWarning, match=r"chunks of .*/v to the host"):
        assert_same(rebuilt.data.compute(), expected.v)
    assert DeviceArray.host_copies == 1


def test_names_follow_what_is_read(store):
    def name(select=lambda v: v, **options):
        dataset = xr.open_dataset(store, engine="zarrjet", device="cpu", **options)
        return select(dataset[["t"]]).chunk().t.data.name

    assert name() == name()
    assert name(chunks={}) == name(chunks={})
    others = [name(mask_and_scale=False), name(lambda v: v.isel(time=slice(None, None, -1)))]
    assert len({name(), *others}) == 3


def test_from_array(store, expected, device):
    array = zj.open(store / "v", device=device)
    chunked = da.from_array(array, chunks=array.chunks)
    result = chunked[1:7].compute()
    assert type(result) is type(chunked._meta) is type(array[:1])
    assert_same(result, expected.v[1:7])


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_arrays_and_views_are_read_by_each_worker(client, store, expected):
    with zj.Context("cpu", threads=1) as context:
        group = context.open(store)
        wind = xr.open_dataset(store, engine="zarrjet", context=context)[["u", "v"]]
        batch = view(wind.isel(time=[8, 1]), axis=1).astype("float64")

        def read(array, batch):
            return os.getpid(), array[3], batch.read()

        with counting(context) as growth:
            futures = [
                client.submit(read, group["v"], batch, workers=[worker], pure=False)
                for worker in client.nthreads()
            ]
            results = client.gather(futures)
    assert growth["bytes_read"] == 0
    assert len({pid for pid, _, _ in results} - {os.getpid()}) == 2
    for _, plane, values in results:
        assert_same(plane, expected.v[3])
        assert_same(values, np.stack([expected.u[[8, 1]], expected.v[[8, 1]]], 1).astype("f8"))


def test_a_dask_array_on_the_cluster(client, store, expected):
    array = zj.open(store / "v", device="cpu")
    largest = da.from_array(array, chunks=array.chunks).max(axis=0)
    assert_same(client.compute(largest).result(), expected.v.max("time"))


def test_a_dataset_on_the_cluster(client, store, expected):
    with zj.Context("cpu", threads=1) as context:
        dataset = xr.open_dataset(store, engine="zarrjet", context=context, chunks={})
        with counting(context) as growth:
            result = dataset.compute(scheduler=client)
    assert growth["bytes_read"] < 100  # xarray samples an object array for dates
    xr.testing.assert_identical(result, expected)


def test_a_workers_error_keeps_its_type(client, tmp_path):
    weather()[["v"]].to_zarr(tmp_path, zarr_format=2, mode="w")
    (tmp_path / "v/1.0.0.1").write_bytes(b"damaged")
    dataset = xr.open_dataset(tmp_path, engine="zarrjet", device="cpu", chunks={})
    with pytest.raises(zj.CorruptChunkError, match=r"1\.0\.0\.1"):
        dataset.compute(scheduler=client)
