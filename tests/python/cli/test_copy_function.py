"""What `zarrjet.copy` adds to the command: views, Python stores, variables and its keywords."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import copying
import faulty
import zarrjet as zj
from backends import assert_same
from failing import icechunk_store
from zarrjet._copy import job
from zarrjet.xarray import view as xarray_view

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

copy, source, target = copying.copy, copying.source, copying.target

VALUES = np.random.default_rng(0).normal(280, 9, (12, 6, 8)).astype("f4")


def dataset():
    dims = "time", "y", "x"
    return xr.Dataset(
        {
            "t": (dims, VALUES, {"grid_mapping": "crs"}),
            "u": (("time", "level"), VALUES[:, 0]),
            "crs": ((), 4326),
            "time_bounds": (("time", "side"), VALUES[:, 0, :2]),
        },
        {
            "time": ("time", np.arange(12), {"bounds": "time_bounds"}),
            "level": np.arange(8),
            "area": (dims[1:], VALUES[0]),
        },
    )


@pytest.fixture
def small_tiles(monkeypatch):
    choose = job.choose_tiling
    monkeypatch.setattr(
        job, "choose_tiling", lambda read, to, _, only: choose(read, to, 1000, only)
    )


def stop_half_way(done, total):
    if done >= total / 2:
        raise KeyboardInterrupt


@pytest.mark.usefixtures("small_tiles")
def test_a_view_becomes_a_cache_and_resumes(context, source, target):
    stored = zarr.create_array(source, data=VALUES, chunks=(5, 3, 8))
    array = context.open(source)
    view = zj.concat([array.lazy[6:], array.lazy[:6]]).normalize(280, 8).astype("float16")
    options = {"chunks": (1, -1, -1), "context": context}
    with pytest.raises(KeyboardInterrupt):
        zj.copy(view, target, progress=stop_half_way, **options)
    assert not target.exists()
    with pytest.raises(zj.ArgumentError, match="differs in the source"):
        zj.copy(view[::-1], target, **options)

    reports = []
    cache = zj.copy(view, target, progress=lambda *pair: reports.append(pair), **options)
    assert view.nbytes / 2 < reports[0][0] < reports[-1][0] == reports[-1][1] == view.nbytes
    assert (cache.chunks, cache.read_only) == ((1, 6, 8), True)
    assert_same(zarr.open_array(target)[:], ((np.roll(VALUES, 6, 0) - 280) / 8).astype("f2"))

    with pytest.raises(KeyboardInterrupt):
        zj.copy(view, target, overwrite=True, progress=stop_half_way, **options)
    stored[0] = 0
    with pytest.raises(zj.ArgumentError, match="has changed since"):
        zj.copy(view, target, overwrite=True, **options)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("as_view", [False, True])
def test_a_store_that_may_have_changed_is_copied_anew(source, target, as_view):
    array = zj.create({}, data=VALUES, device="cpu")
    given, chunks = array.lazy[:] if as_view else array, (1, -1, -1)
    with pytest.raises(KeyboardInterrupt):
        zj.copy(given, target, chunks=chunks, progress=stop_half_way)
    array[:] = -VALUES
    zj.copy(given, target, chunks=chunks)
    assert_same(zarr.open_array(target)[:], -VALUES)

    options = {"chunks": chunks, "overwrite": True}
    other = zj.create(source, data=VALUES, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        zj.copy(other, target, progress=stop_half_way, **options)
    with pytest.raises(zj.ArgumentError, match="differs in the source"):
        zj.copy(given, target, **options)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("kind", ["listed", "asked", "http", "zip", "view"])
def test_a_copy_from_a_url_resumes_only_if_no_chunk_has_changed(server, source, target, kind):
    stored = zarr.create_array(source, data=VALUES, chunks=(2, 6, 8))
    url = {"http": server.url, "zip": "s3://bucket/a.zip"}.get(kind, "s3://bucket")
    access = {} if kind == "http" else {"endpoint_url": server.endpoint, "anon": True}
    server.lists_tags = kind == "listed"

    def publish():
        server.values.clear()
        if kind == "zip":
            server.values["a.zip"] = Path(shutil.make_archive(source, "zip", source)).read_bytes()
        else:
            server.load(source)

    def run(**options):
        array = zj.open(url, device="cpu", storage_options=access)
        return zj.copy(
            array.lazy[:] if kind == "view" else array, target, chunks=(1, -1, -1), **options
        )

    publish()
    with pytest.raises(KeyboardInterrupt):
        run(progress=stop_half_way)
    if kind == "listed":
        assert not any(r.headers.get("range") == "bytes=0-0" for r in server.take()[0])
    for changed in (-VALUES[:2], 0):  # the second erases the chunk
        stored[:2] = changed
        publish()
        with pytest.raises(zj.ArgumentError, match="differs in the source"):
            run()
    stored[:2] = VALUES[:2]
    publish()
    reports = []
    assert_same(run(progress=lambda done, _: reports.append(done))[...], VALUES)
    assert reports[0] > VALUES.nbytes / 2


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("kind", ["no versions", "a small view", "a read-only store"])
def test_a_source_whose_changes_would_not_show_is_copied_anew(server, source, target, kind):
    stored = zarr.create_array(source, shape=(400, 6, 8), chunks=(200, 6, 8), dtype="f4")
    store = zarr.storage.WrapperStore(zarr.storage.LocalStore(source, read_only=True))

    def without_tag(request):
        answer = server.answer(request)
        return faulty.Answer(answer.status, answer.body, answer.headers | {"ETag": 'W/"1"'})

    def run(values, **options):
        stored[:12] = values
        server.load(source)
        array = zj.open(store if kind == "a read-only store" else server.url, device="cpu")
        given = array.lazy[:12] if kind == "a small view" else array
        return zj.copy(given, target, chunks=(2 if given is not array else 100, -1, -1), **options)

    if kind == "no versions":
        server.fault = without_tag
    with pytest.raises(KeyboardInterrupt):
        run(VALUES, progress=stop_half_way)
    assert_same(run(-VALUES)[:12], -VALUES)


@pytest.mark.parametrize("by_path", [False, True])
@pytest.mark.filterwarnings("ignore::zarrjet.FallbackWarning")
def test_background_writes_to_the_source_are_in_the_copy(source, target, by_path):
    with zj.Context("cpu") as own:
        array = (zj if by_path else own).create(source, shape=VALUES.shape, dtype="f4")
        array.write_async(0, VALUES[0])  # it waits for others to fill its chunk
        zj.copy(source if by_path else array, target)
    assert_same(zarr.open_array(target)[0], VALUES[0])
    assert zj.copy(array, {}).shape == VALUES.shape  # its context may be closed


def test_sparse_rows_become_a_dense_array(source, target):
    attributes = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": [2, 3]}
    group = zarr.create_group(source, attributes=attributes)
    for name, values in {"data": [5.0, 7.0], "indices": [2, 0], "indptr": [0, 1, 2]}.items():
        group.create_array(name, data=np.array(values))
    view = zj.open_sparse(source, device="cpu").rows([1, 0]).dense()
    with pytest.raises(zj.ArgumentError, match="one holds the other"):
        zj.copy(view, source, overwrite=True)
    zj.copy(view, target)
    assert zarr.open_array(target)[:].tolist() == [[7, 0, 0], [0, 0, 5]]


@pytest.mark.parametrize("below", ["", "/inner"])
def test_a_store_over_the_source_is_no_destination(source, below):
    fsspec = pytest.importorskip("fsspec")
    zarr.create_array(f"{source}{below}", data=VALUES)
    for store in (
        fsspec.get_mapper(str(source)),
        zarr.storage.FsspecStore.from_url(f"local://{source}"),
    ):
        with pytest.raises(zj.ArgumentError, match="one holds the other"):
            zj.copy(f"{source}{below}", store, overwrite=True)
    assert_same(zarr.open_array(f"{source}{below}")[:], VALUES)


def test_a_view_of_points_in_shards(target):
    store, points = zarr.storage.MemoryStore(), xr.DataArray([4, 1, 2], dims="station")
    dataset().to_zarr(store)
    view = xarray_view(xr.open_dataset(store, engine="zarrjet", device="cpu").t[:, points, points])
    with pytest.raises(zj.UnsupportedError, match="may hold its arrays"):
        zj.copy(view, store, overwrite=True)
    assert zj.copy(view, target, shards=(4, -1)).shards == (4, 3)
    assert_same(zarr.open_array(target)[:], VALUES[:, points, points])


@pytest.mark.parametrize("in_python", [False, True])
def test_variables_bring_their_coordinates(source, target, zarr_format, in_python):
    source = zarr.storage.MemoryStore() if in_python else source
    dataset().to_zarr(source, zarr_format=zarr_format)
    zj.copy(source, target, variables="t", chunks={"time": 1}, device="cpu")
    copied = xr.open_zarr(target, consolidated=True)
    xr.testing.assert_identical(copied, dataset().drop_vars(["u", "level"]))
    assert (copied.t.encoding["chunks"], copied.time.encoding["chunks"]) == ((1, 6, 8), (12,))
    assert not (target / "u").exists()


def test_the_command_takes_variables_and_skips_the_others_unread(copy, source, target):
    dataset().to_zarr(source, group="run", consolidated=False)
    (source / "run/t/zarr.json").write_text("{")
    (source / "README").write_text("kept")
    assert copy("--variables run/level,run/crs")["arrays"] == 2
    assert sorted(zarr.open_group(target / "run")) == ["crs", "level"]
    assert (target / "README").read_text() == "kept"
    copy("--variables v --overwrite", error="--variables: ")


@pytest.mark.parametrize("kind", ["dict", "icechunk"])
def test_a_python_store_as_the_destination(source, kind):
    dataset().to_zarr(source, zarr_format=2)
    store = {} if kind == "dict" else icechunk_store()
    options = {"zarr_format": 3, "compressors": None, "overwrite": True}
    copied = zj.copy(zj.open(source, device="cpu"), store, **options)
    assert [codec["name"] for codec in copied["t"].codecs] == ["bytes"]
    if kind == "dict":
        wrap = zarr.core.buffer.cpu.Buffer.from_bytes
        store = zarr.storage.MemoryStore({key: wrap(value) for key, value in store.items()})
    xr.testing.assert_identical(xr.open_zarr(store, consolidated=False), dataset())
    with pytest.raises(zj.ArgumentError, match="one holds the other"):
        zj.copy(zj.open(store, device="cpu")["t"].lazy[0], store, overwrite=True)
    zj.copy(zj.open(source, device="cpu")["t"].lazy[0].T, store, overwrite=True)
    assert_same(zarr.open_array(store, mode="r")[:], VALUES[0].T)


@pytest.mark.filterwarnings("ignore:.*cannot be listed")
def test_virtual_netcdf_becomes_zarr(tmp_path, target):
    virtualizarr = pytest.importorskip("virtualizarr")
    from obspec_utils.registry import ObjectStoreRegistry
    from obstore.store import LocalStore

    packing = {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1, "zlib": True, "shuffle": True}
    given = dataset()[["t"]].where(lambda ds: ds.t < 290)
    given.to_netcdf(file := tmp_path / "a.nc", engine="h5netcdf", encoding={"t": packing})
    registry = ObjectStoreRegistry({f"file://{tmp_path}/": LocalStore(tmp_path)})
    manifest = virtualizarr.parsers.HDFParser()(f"file://{file}", registry)
    zj.copy(manifest, target, chunks={"time": 1}, compressors="auto", device="cpu")
    with xr.open_dataset(file, engine="h5netcdf") as expected:
        xr.testing.assert_equal(xr.open_zarr(target, consolidated=False), expected)


def test_an_open_source_keeps_its_demand_for_every_chunk(source, target):
    zarr.create_array(source, shape=(4000,), chunks=(10,), dtype="u1")[:10] = 1
    with pytest.raises(zj.NotFoundError):
        zj.copy(zj.open(source, missing="raise", device="cpu"), target)


def test_bad_arguments(source, target):
    array = zj.create(source, data=VALUES, device="cpu")
    for given, options, message in [
        (array, {"chunks": (0, 1, 1)}, "0 is not a positive length"),
        (array, {"chunks": (1, 1)}, "no array has 2 dimensions"),
        (array, {"shards": "big"}, "must be one of"),
        (array, {"filters": ["delta"]}, "True or False"),
        (array, {"memory": "1MiB"}, "at least 32MiB"),
        (array, {"zarr_format": 4}, "must be one of"),
        (array, {"variables": []}, "one or more names"),
        (array, {"variables": "t"}, "is an array"),
        (array.lazy[0], {"variables": "t"}, "is a view"),
        (array.lazy[0], {"compressors": "nothing"}, "cannot copy the view"),
        (array, {"storage_options": {"anon": True}}, "for URLs"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            zj.copy(given, target, **options)
    with pytest.raises(zj.ArgumentError, match="one holds the other"):
        zj.copy(array.lazy[0], source, overwrite=True)
    assert not target.exists()
