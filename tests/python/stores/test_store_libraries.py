"""Icechunk, VirtualiZarr, obstore and fsspec; stores and URLs in xarray and PyTorch."""

import pickle

import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.storage import FsspecStore, ObjectStore

import faulty
import zarrjet as zj
from backends import assert_same, counting
from stores import sample
from test_python_stores import LAYOUTS, VALUES

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

FIELD = np.random.default_rng(0).normal(size=(4, 60, 80)).astype("f4").round(1)
DATASET = xr.Dataset({"t": (("time", "y", "x"), FIELD)}, {"time": np.arange(4)})


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    path = tmp_path_factory.mktemp("tree")
    for name, options in LAYOUTS.items():
        zarr.create_array(path, name=name, data=VALUES, **options)
    zarr.create_array(path, name="tiny", shape=4, dtype="u1", chunks=(1,), shards=(2,))[0] = 5
    return path


def check(group):
    for name in LAYOUTS:
        assert_same(group[name][3, 10:20], VALUES[3, 10:20], name)
        assert_same(group[name][...], VALUES, name)
    assert group["tiny"][:].tolist() == [5, 0, 0, 0]


def test_an_icechunk_repository(host, tree, tmp_path):
    icechunk = pytest.importorskip("icechunk")
    repository = icechunk.Repository.create(icechunk.local_filesystem_storage(str(tmp_path)))
    session = repository.writable_session("main")
    for name, array in zarr.open_group(tree).arrays():
        zarr.from_array(session.store, name=name, data=array)
    first = session.commit("by zarr")

    session = repository.writable_session("main")
    group = host.open(session.store, "r+")
    group["shards"][3, :5] = 1
    group.create_array("raw", data=FIELD, chunks=(1, 60, 80), overwrite=True)
    del group["blosc"]
    session.commit("by zarrjet")

    old = host.open(repository.readonly_session(snapshot_id=first).store)
    check(pickle.loads(pickle.dumps(old)))
    new = zarr.open_group(repository.readonly_session("main").store, mode="r")
    assert set(new) == set(old) - {"blosc"}
    assert_same(new["raw"][...], FIELD)
    assert_same(new["shards"][3], np.where(np.arange(256)[:, None] < 5, 1, VALUES[3]))


def test_a_virtual_netcdf4_dataset(backend, tmp_path):
    icechunk, virtualizarr = map(pytest.importorskip, ("icechunk", "virtualizarr"))
    from obspec_utils.registry import ObjectStoreRegistry
    from obstore.store import LocalStore

    encoding = {"t": {"zlib": True, "shuffle": True, "chunksizes": (1, 30, 80)}}
    DATASET.to_netcdf(file := tmp_path / "a.nc", engine="h5netcdf", encoding=encoding)
    folder = f"file://{tmp_path}/"
    registry = ObjectStoreRegistry({folder: LocalStore(tmp_path)})
    manifest = virtualizarr.parsers.HDFParser()(f"file://{file}", registry)

    config = icechunk.RepositoryConfig.default()
    container = icechunk.VirtualChunkContainer(
        folder, icechunk.local_filesystem_store(str(tmp_path))
    )
    config.set_virtual_chunk_container(container)
    repository = icechunk.Repository.create(
        icechunk.in_memory_storage(), config, authorize_virtual_chunk_access={folder: None}
    )
    session = repository.writable_session("main")
    virtual = manifest.to_virtual_dataset()
    virtual.vz.to_icechunk(session.store)
    references = virtual.vz.to_kerchunk(format="dict")
    kerchunk = FsspecStore.from_url("reference://", {"fo": references}, read_only=True)

    context = backend.forced()
    for store in (manifest, session.store, kerchunk):
        array = context.open(store)["t"]
        assert [codec["name"].rpartition(".")[2] for codec in array.codecs[1:]] == [
            "shuffle",
            "zlib",
        ]
        with counting(context) as growth:
            assert_same(array[...], FIELD)
        assert growth["bytes_decoded_gpu"] == (0 if backend.name == "host" else FIELD.nbytes)
        opened = xr.open_dataset(store, engine="zarrjet", context=context)
        assert_same(opened.t[2].data, FIELD[2])
    file.unlink()
    for store in (manifest, session.store, kerchunk):
        with pytest.raises(zj.StoreError, match="t/") as caught:
            context.open(store)["t"][0]
        assert caught.value.__cause__ is not None


@pytest.mark.parametrize("library", ["obstore", "fsspec", "mapper"])
def test_obstore_and_fsspec_over_http(host, tree, server, library):
    server.load(tree)
    if library == "obstore":
        plain = pytest.importorskip("obstore.store").HTTPStore(
            server.url, client_options={"allow_http": True}
        )
        store = ObjectStore(plain, read_only=True)
    elif library == "fsspec":
        pytest.importorskip("aiohttp")
        store = FsspecStore.from_url(server.url, read_only=True)
        zarr.open_array(store, path="tiny", mode="r")  # binds its session to zarr's loop
    else:
        check(host.open(pytest.importorskip("fsspec").get_mapper(str(tree))))
        return
    group = host.open(store)
    check(group)
    array = group["blosc"]
    server.take()
    assert_same(array[3, 10:20], VALUES[3, 10:20])
    assert server.take()[1] < VALUES.nbytes / 10
    server.fault = lambda _: faulty.Answer(403)
    with pytest.raises(zj.StoreError, match="403") as caught:
        array[0]
    assert caught.value.__cause__ is not None


def test_xarray_and_dask_keep_endpoints_apart_and_secrets_hidden(server, tmp_path):
    pytest.importorskip("dask")
    DATASET.to_zarr(tmp_path / "a", encoding={"t": {"chunks": (1, 60, 80)}})
    server.load(tmp_path / "a")
    with faulty.Server() as other:
        (-DATASET).to_zarr(tmp_path / "b", encoding={"t": {"chunks": (1, 60, 80)}})
        other.load(tmp_path / "b")
        first, second = (
            xr.open_dataset(
                "s3://bucket",
                engine="zarrjet",
                device="cpu",
                chunks={},
                storage_options={"endpoint_url": each.endpoint, "key": "id", "secret": "hush"},
            ).t
            for each in (server, other)
        )
        difference = first - second
        assert_same(pickle.loads(pickle.dumps(difference)).values, 2 * FIELD)
    assert "hush" not in repr(dict(difference.data.dask)) + repr(first.encoding)
    url = f"{server.url}?sig=hush".replace("//", "//me:hush@")
    for opening in (xr.open_dataset, xr.open_datatree):
        for chunks in (None, {}):
            opened = opening(url, engine="zarrjet", device="cpu", chunks=chunks)
            assert opened.encoding["source"] == server.url


def test_a_store_in_dask_and_in_loader_workers(host):
    torch = pytest.importorskip("torch")
    from zarrjet.torch import ViewDataset

    store = zarr.storage.MemoryStore()
    DATASET.to_zarr(store)
    opened = xr.open_dataset(store, engine="zarrjet", context=host, chunks={"time": 1})
    assert_same(pickle.loads(pickle.dumps(opened.t)).values, FIELD)
    array = zj.create({}, data=sample((8, 3), "int32"), chunks=(1, 3), context=host)
    dataset = ViewDataset(array.lazy.__getitem__, range(8), 2)
    loader = torch.utils.data.DataLoader(dataset, None, num_workers=1, timeout=60)
    assert_same(torch.cat(list(loader)), sample((8, 3), "int32"))


def test_a_credentials_function(host, server):
    zarr.create_array(contents := {}, data=FIELD)
    server.values = {key: value.to_bytes() for key, value in contents.items()}
    options = {"storage_options": {"endpoint_url": server.endpoint}}
    given = {"access_key_id": "id", "secret_access_key": "hush", "expires_at": "2999-01-01T00:00Z"}
    array = host.open("s3://bucket", credentials=given.copy, **options)
    assert_same(pickle.loads(pickle.dumps(array))[...], FIELD)
    assert all("Credential=id/" in request.headers["authorization"] for request in server.take()[0])
    for function, cause in [(lambda: 1 / 0, ZeroDivisionError), (dict, TypeError)]:
        with pytest.raises(zj.StoreError, match="credentials") as caught:
            host.open("s3://bucket", credentials=function, **options)
        assert isinstance(caught.value.__cause__, cause)
    assert not server.requests
