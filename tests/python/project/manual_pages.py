"""What the manual's examples assume, which of them cannot run, and what they must leave behind."""

import contextlib
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import faulty
import servers
from backends import to_numpy
from library import SUPPORT
from stores import flip, write_csr

#: Blocks that never run, by their page and a piece of their text.
SKIPPED = {
    ("guide/kvikio.md", "from kvikio.zarr import CompatCompressor"): "needs KvikIO 25.08",
    ("reference/julia.md", "# Needs a bucket"): "needs a public bucket",
    ("reference/julia.md", "# Needs a GPU"): "Julia has not run on a GPU",
    ("reference/julia.md", "# Needs CUDA.jl"): "Julia has not run on a GPU",
}
#: Blocks that run only in the tests that are marked `gpu`.
NEED_A_GPU = {
    ("reference/cufile.md", "start_stats"),
    ("guide/kvikio.md", "import cupy"),
    ("guide/zarr-python.md", "with zarr.config.enable_gpu()"),
}

OCEAN = np.random.default_rng(0).integers(270, 290, (24, 3, 96, 128)).astype("f4")
MEAN, STD, TIMES = np.float32([280, 279, 281]), np.float32([4, 2, 8]), [3, 11, 5]
NORMAL = (OCEAN - MEAN[:, None, None]) / STD[:, None, None]
WEIGHTS = np.random.default_rng(1).integers(0, 256, 5 * 4096, "u1")


def era5():
    u, v = np.random.default_rng(2).integers(-20, 20, (2, 12, 2, 6, 8)).astype("f4")
    dims = "time", "level", "lat", "lon"
    variables = {
        "u": (dims, u),
        "v": (dims, v),
        "t2m": (("time", "lat", "lon"), 280 + u[:, 0]),
        "orography": (("lat", "lon"), v[0, 0]),
    }
    return xr.Dataset(variables, {"time": xr.date_range("2020-06-27", periods=12)})


def make_stores(folder):
    zarr.create_array(
        folder / "ocean.zarr",
        data=OCEAN,
        chunks=(1, 3, 48, 64),
        shards=(4, 3, 96, 128),
        fill_value=np.nan,
        dimension_names=("time", "channel", "lat", "lon"),
        attributes={"units": "K"},
    )
    shard = shutil.copytree(folder / "ocean.zarr", folder / "damaged.zarr") / "c/1/0/0/0"
    shard.write_bytes(flip(shard.read_bytes(), shard.stat().st_size - 1))
    era5().to_zarr(folder / "era5.zarr", zarr_format=2)
    shutil.copytree(SUPPORT / "kvikio/default.zarr", folder / "kvikio.zarr")
    WEIGHTS.tofile(folder / "weights.bin")


def stored(path):
    return zarr.open_array(path, mode="r")[...]


# Each of these surrounds the examples of one page, in a folder that has the stores. It gets the
# examples' namespace, where `device` is the test's. It may yield text to replace in them.


def readme(names):
    pytest.importorskip("torch")
    names |= {"times": TIMES, "mean": MEAN, "std": STD}
    yield
    assert_array_equal(to_numpy(names["batch"]), NORMAL[TIMES[-1]])
    assert_array_equal(stored("result.zarr"), OCEAN[10:12])


def getting_started(names):
    yield
    assert_array_equal(stored("first.zarr"), names["values"])
    assert_array_equal(to_numpy(names["x"]), names["values"][40:])
    assert names["batch"].shape == (3, 3, 64, 64)


def reading(names):
    pytest.importorskip("torch")
    yield
    wind = np.concatenate([era5().u[TIMES], era5().v[TIMES]], axis=1)
    assert_array_equal(to_numpy(names["batch"]), wind)
    tile = np.roll(NORMAL, 8, -1)[4:6, :, :64, :64]
    assert_array_equal(to_numpy(names["values"]), np.moveaxis(tile, 1, -1))
    assert_array_equal(to_numpy(names["pixels"]), np.moveaxis(OCEAN[:8, :, :64, :64], 1, -1))


def training(names):
    torch = pytest.importorskip("torch")
    pairs = []
    names["model"] = lambda x: x
    names["criterion"] = lambda *pair: pairs.append([to_numpy(x.float()) for x in pair])
    yield
    names["ctx"].close()
    loops = 2 if torch.cuda.is_available() else 1  # the second is on another stream
    assert_array_equal(pairs[:loops], [[NORMAL[TIMES], NORMAL[np.add(TIMES, 1)]]] * loops)
    assert [len(x) for x, _ in pairs[loops:]] == [8, 8, 7] * 3


def microscopy(names):
    planes = OCEAN[:2, :, :70, :90]
    for k, image in enumerate(planes):
        well = zarr.create_group(f"well{k}.zarr")
        well.create_array("0", data=image)
        well.create_array("labels/cells/0", data=image[1].astype("u2"))
    pairs = []
    names |= {"train": lambda *pair: pairs.append(pair), "model": lambda x: x + 1}
    yield
    x, y = pairs[-1]
    assert x.shape == (64, 3, 32, 32)
    assert_array_equal(to_numpy(x)[:, 1] * STD[1] + MEAN[1], to_numpy(y))
    assert_array_equal(stored("predicted.zarr"), NORMAL[0, 0, :70, :90] + 1)


def single_cell(names):
    pytest.importorskip("torch")
    sparse = pytest.importorskip("scipy.sparse")
    counts = np.random.default_rng(3).poisson(0.3, (160, 20)).astype("f4")
    write_csr("a.zarr/X", sparse.csr_array(counts[:100]))
    write_csr("b.zarr/X", sparse.csr_array(counts[100:]))
    pairs = []
    names["train"] = lambda *pair: pairs.append(pair)
    yield
    for values in names["sparse"].to_dense(), names["dense"]:
        assert_array_equal(to_numpy(values), counts[[7, 8, 9, 150]])
    [(x, y)] = pairs
    assert sorted(y) == list(range(160))
    assert_array_equal(to_numpy(x.float()), counts[y][:, [9, 2, 17]])


def episodes(names):
    pytest.importorskip("torch")
    frames = np.random.default_rng(4).integers(256, size=(12, 4, 5, 3), dtype="u1")
    buffer = zarr.create_group("buffer.zarr", zarr_format=2)
    buffer.create_array("data/img", data=frames, chunks=(1, 4, 5, 3))
    buffer.create_array("data/action", data=np.arange(12)[:, None])
    buffer.create_array("meta/episode_ends", data=np.array([5, 12]))
    shutil.make_archive("buffer.zarr", "zip", "buffer.zarr")
    pairs = []
    names["train"] = lambda *pair: pairs.append(pair)
    yield
    [(seen, done)] = pairs
    assert done[..., 0].tolist() == [[2, 3, 4, 4, 4, 4, 4, 4], [5, 5, 6, 7, 8, 9, 10, 11]]
    expected = frames[[[2, 3], [5, 5]]].astype("f4") / np.float32(255)
    assert_array_equal(to_numpy(seen), np.moveaxis(expected, -1, 2))


def writing(names):
    names["model"] = lambda state: state + 1
    yield
    last, forecast = OCEAN[0, 0] + 40, stored("forecast.zarr")
    assert_array_equal(forecast[[0, 8, 20, 39]], [last, last, last - 19, last])
    assert (forecast[1, 2, 1], forecast[5, 9, 1], forecast[7, 0, 3]) == (0, -1, 2.5)
    assert_array_equal(zarr.open_consolidated("run.zarr")["surface/t2m"], last)
    assert_array_equal(stored("log.zarr").sum(axis=0), last)
    assert_array_equal(stored("maps.zarr/t2m"), era5().t2m)
    assert_array_equal(stored("cache.zarr"), OCEAN[:20].astype("f2"))


def forecast(names):
    pytest.importorskip("icechunk")
    names["model"] = lambda state: state + 1
    yield
    t2m = xr.open_zarr("rollout.zarr").t2m
    assert_array_equal(t2m.time, xr.date_range("2021-01-01T06", periods=4, freq="6h"))
    assert_allclose(t2m, [OCEAN[0, 0] + step for step in (1, 2, 3, 4)], atol=0.005)
    committed = xr.open_zarr(names["repository"].readonly_session("main").store, consolidated=False)
    xr.testing.assert_identical(committed.t2m, t2m[-1:])


def xarray(names):
    pytest.importorskip("torch")
    distributed = pytest.importorskip("distributed")
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=loopback,
    ) as names["cluster"]:
        yield
    wind = era5()[["u", "v"]].isel(time=[4, 7]).to_dataarray()
    assert_array_equal(to_numpy(names["batch"]), wind.transpose("time", ...))
    assert_allclose(names["climate"], era5().t2m.mean("time"), rtol=1e-6)


def zarr_python(names):
    with zarr.config.set({"codec_pipeline.path": zarr.config.get("codec_pipeline.path")}):
        yield
    assert_array_equal(names["x"], OCEAN[:8])
    assert names["ctx"].stats()["bytes_decoded_cpu"] == OCEAN[:8].nbytes


def remote(_):
    """Every URL leads to one server on loopback."""
    with servers.isolated(Path.cwd()), faulty.Server() as server:
        server.load(Path.cwd())
        os.environ.update(AWS_ENDPOINT_URL=server.endpoint, STORAGE_EMULATOR_HOST=server.endpoint)
        Path("credentials").write_text("[lab]\naws_access_key_id=LAB\naws_secret_access_key=s\n")
        yield {"https://example.org": server.url}
    (*_, last) = (request for request in server.requests if request.method == "PUT")
    assert "Credential=LAB/" in last.headers["authorization"]
    written = {key: value for key, value in server.values.items() if key.startswith("out.zarr/")}
    for key, value in written.items():
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        Path(key).write_bytes(value)
    assert_array_equal(stored("out.zarr"), OCEAN[:2])


def disk_cache(names):
    with servers.isolated(Path.cwd()), faulty.Server() as server:
        server.load(Path.cwd())
        yield {"https://example.org": server.url}
        assert_array_equal(to_numpy(names["ocean"][0]), OCEAN[0])
    assert names["context"].stats()["bytes_from_disk_cache"] > 0


def slow_reads(names):
    yield
    stats = names["stats"]
    assert stats["bytes_decoded_gpu"] + stats["bytes_decoded_cpu"] == OCEAN[:8].nbytes
    assert_array_equal(to_numpy(names["x"]), OCEAN[:8])


def stores(names):
    icechunk = pytest.importorskip("icechunk")
    repository = icechunk.Repository.create(icechunk.local_filesystem_storage("era5.icechunk"))
    session = repository.writable_session("main")
    era5()[["t2m"]].to_zarr(session.store, consolidated=False)
    session.commit("t2m")
    yield
    for values in names["t2m"][...], names["same"][...], names["ds"].t2m.data:
        assert_array_equal(to_numpy(values), era5().t2m)


def cufile(names):
    pytest.importorskip("torch")
    yield
    assert_array_equal(to_numpy(names["x"]), WEIGHTS)
    assert_array_equal(to_numpy(names["rows"]), WEIGHTS.reshape(5, -1)[[2, 0, 1]])


def kvikio(names):
    yield
    assert zarr.open_array("plain.zarr").compressors[0].codec_id == "blosc"
    if names["device"] != "cpu":
        assert_array_equal(stored("field.zarr"), np.ones((1000, 1000)))


def cli(_):
    yield
    assert_array_equal(np.load("slab.npy"), OCEAN[0, :, 10:20, ::2])
    for name in ("series.zarr", "sharded.zarr"):
        xr.testing.assert_identical(xr.open_zarr(name, chunks=None), era5())


def nothing(_):
    yield


def setting(page):
    """The context manager for a page."""
    name = Path(page).stem.lower().replace("-", "_")
    return contextlib.contextmanager(SETTINGS.get(name, nothing))


SETTINGS = {
    function.__name__: function
    for function in (
        *(readme, getting_started, reading, training, writing, xarray, zarr_python),
        *(microscopy, single_cell, episodes),
        *(forecast, remote, slow_reads, stores, cufile, kvikio, cli, disk_cache),
    )
}
