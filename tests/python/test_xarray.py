"""The xarray engine, against `engine="zarr"`."""

import asyncio
import json
import pickle
import runpy
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import zarrjet as zj
from backends import Backend, assert_same, counting, run_python, to_numpy
from weather import CUDA, Place, open_stock, weather
from zarrjet.xarray import view

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::xarray.SerializationWarning"
)

NUMERIC = ["u", "v", "t", "skin", "rain", "height", "land"]
CPU = Place("cpu", np.ndarray)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xarray")
    for version in (2, 3):
        weather().to_zarr(folder / f"v{version}.zarr", zarr_format=version)
    return {version: folder / f"v{version}.zarr" for version in (2, 3)}


@pytest.fixture(scope="module")
def store(stores):
    return stores[3]


@pytest.fixture(scope="module")
def expected(store):
    return open_stock(store).load()


@pytest.fixture(params=["cpu", "stand-in", CUDA])
def place(request, monkeypatch):
    return Place.named(request.param, monkeypatch)


@pytest.fixture
def stand_in(monkeypatch):
    return Place.named("stand-in", monkeypatch)


def write_array(path, values, attributes, version=3, **options):
    """A group with one variable, "x", whose metadata is exactly as given."""
    dims = [f"d{axis}" for axis in range(values.ndim)]
    if version == 2:
        attributes = {**attributes, "_ARRAY_DIMENSIONS": dims}
        options.setdefault("fill_value", None)
    else:
        options.setdefault("dimension_names", dims)
    group = zarr.open_group(path, mode="a", zarr_format=version)
    group.create_array("x", data=values, attributes=attributes, **options)
    return path


def assert_described_alike(actual, expected):
    __tracebackhide__ = True
    assert (set(actual.coords), set(actual)) == (set(expected.coords), set(expected))
    assert actual.attrs == expected.attrs
    for name, variable in expected.variables.items():
        assert actual[name].dtype == variable.dtype, name
        np.testing.assert_equal(actual[name].attrs, variable.attrs, name)
        np.testing.assert_equal(actual[name].encoding, variable.encoding, name)


@pytest.mark.parametrize("version", [2, 3])
def test_numbers_go_to_the_device_and_the_rest_stays_on_the_host(stores, version, place):
    actual, expected = place.open(stores[version]), open_stock(stores[version])
    assert_described_alike(actual, expected)
    assert actual.encoding == expected.encoding
    for name in NUMERIC:
        place.assert_holds(actual[name], expected[name])
    for name in set(expected.variables) - set(NUMERIC):
        assert type(actual[name].data) is np.ndarray
        assert_same(actual[name].data, expected[name].data, name)


@pytest.mark.parametrize(
    "options",
    [
        {"decode_cf": False},
        {"mask_and_scale": False},
        {"mask_and_scale": {"t": False}},
        {"decode_times": False, "decode_coords": False},
        {"decode_times": xr.coders.CFDatetimeCoder(use_cftime=True), "decode_timedelta": False},
        {"drop_variables": ["u", "area"]},
        {"drop_variables": "rain", "use_zarr_fill_value_as_mask": False},
    ],
    ids=lambda options: "+".join(options),
)
def test_decoding_keywords(stores, stand_in, options):
    actual, expected = stand_in.open(stores[2], **options), open_stock(stores[2], **options)
    assert_described_alike(actual, expected)
    xr.testing.assert_identical(actual.compute().as_numpy(), expected)


# The stored type, the v2 fill value, and the attributes.
CODINGS = {
    "float fill": ("f4", -999.9, {}),
    "float16": ("f2", 7, {}),
    "complex": ("c8", 7, {}),
    "int8 fill": ("i1", -1, {}),
    "int32 fill": ("i4", 7, {}),
    "uint64 fill": ("u8", 2**64 - 1, {}),
    "missing": ("f4", None, {"missing_value": -999.9}),
    "missing list": ("i2", 7, {"missing_value": [1, 2.0, 2.5, 10**6]}),
    "missing beyond float32": ("f4", None, {"missing_value": 1e300}),
    "missing between float32s": ("f4", None, {"missing_value": 2**24 + 1}),
    "missing text": ("i2", None, {"missing_value": "none"}),
    "missing NaN": ("i2", None, {"missing_value": float("nan")}),
    "scale": ("i2", None, {"scale_factor": 0.1}),
    "integer scale": ("i2", None, {"scale_factor": 3}),
    "offset": ("u1", 7, {"add_offset": [0.1]}),
    "scaled float": ("f4", np.nan, {"scale_factor": 0.1, "add_offset": 1.7}),
    "scaled float fill": ("f4", -999.9, {"scale_factor": 0.1}),
    "unsigned": ("i1", None, {"_Unsigned": "true"}),
    "unsigned fill": ("i2", -1, {"_Unsigned": "true", "missing_value": -2, "scale_factor": 0.5}),
    "signed": ("u1", 7, {"_Unsigned": "false"}),
    "unsigned float": ("f4", None, {"_Unsigned": "true"}),
    "bool": ("i1", None, {"dtype": "bool"}),
    "bool fill": ("i1", 7, {"dtype": "bool"}),
    "duration": ("i4", 7, {"units": "days"}),
}


def write_coding(path, name, version=2):
    dtype, fill, attributes = CODINGS[name]
    with np.errstate(all="ignore"):
        values = np.array([0, 1, 2, 7, -1, -2, 100, 2**24]).astype(dtype)
    if values.dtype.kind == "f":
        values = np.append(values, np.array([-999.9, np.nan], dtype))
    if version == 2:
        return write_array(path, values, attributes, 2, fill_value=fill)
    if fill is not None:
        spelling = xr.backends.zarr.FillValueCoder.encode(values.dtype.type(fill), values.dtype)
        attributes = {**attributes, "_FillValue": spelling}
    return write_array(path, values, attributes)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("coding", CODINGS)
def test_masking_and_scaling(tmp_path, stand_in, coding, version):
    path = write_coding(tmp_path, coding, version)
    actual, expected = stand_in.open(path), open_stock(path)
    assert_described_alike(actual, expected)
    stand_in.assert_holds(actual.x[3], expected.x[3])
    stand_in.assert_holds(actual.x, expected.x)


@pytest.mark.gpu
@pytest.mark.parametrize("coding", ["float fill", "unsigned fill", "bool"])
def test_masking_and_scaling_with_cupy(tmp_path, monkeypatch, coding):
    gpu, path = Place.named("cuda", monkeypatch), write_coding(tmp_path, coding)
    gpu.assert_holds(gpu.open(path).x, open_stock(path).x)


def test_an_integer_scale_with_a_fill_value_gives_floats(tmp_path):
    path = write_array(tmp_path, np.int16([1, 7]), {"scale_factor": 3, "_FillValue": 7})
    assert_same(CPU.open(path).x.data, [3.0, np.nan])


@pytest.mark.parametrize("spelling", [-1, -1.0, "AAAAAAAA8L8=", "-Infinity"])
def test_spellings_of_a_v3_fill_value(tmp_path, spelling):
    marker = -np.inf if spelling == "-Infinity" else -1
    path = write_array(tmp_path, np.float32([2, marker]), {"_FillValue": spelling})
    assert_same(CPU.open(path).x.data, np.float32([2, np.nan]))


def test_opening_and_selecting_read_no_data(store, expected):
    with zj.Context("cpu") as context:
        dataset = xr.open_dataset(store, engine="zarrjet", context=context, immutable=True)
        assert context.stats()["bytes_read"] < 2000
        with counting(context) as growth:
            day = dataset.sel(time="2020-02-29").transpose("lon", ...).isel(lon=[1, 3])
            assert "float32" in repr(day) + repr(day.u)
            day = day.copy(deep=True)
        assert growth["bytes_read"] == 0
        with counting(context) as growth:
            assert_same(day.u.data, expected.u[4, :, :, [1, 3]].transpose("lon", ...))
        assert 0 < growth["bytes_decoded_cpu"] <= expected.u[:4, :, :, :16].nbytes


@pytest.mark.parametrize("version", [2, 3])
def test_with_nothing_to_decode_the_result_is_what_was_read(stores, version, monkeypatch):
    dataset, results, read = CPU.open(stores[version]), [], zj.View.read

    def read_only(view):
        results.append(read(view))
        results[-1].flags.writeable = False
        return results[-1]

    monkeypatch.setattr(zj.View, "read", read_only)
    assert np.isnan(dataset.u.encoding["_FillValue"])
    assert dataset.u.data is results[0]
    assert len(results) == 1


@pytest.mark.gpu
def test_the_gpu_decodes(stores):
    context = Backend("cuda").forced()
    dataset = xr.open_dataset(stores[2], engine="zarrjet", context=context)
    with counting(context) as growth:
        dataset.u.load()
    assert growth["bytes_decoded_gpu"] >= dataset.u.nbytes
    assert growth["bytes_decoded_cpu"] == 0


def along(dims, indices):
    return xr.DataArray(indices, dims=dims)


SELECTIONS = {
    "dates": lambda a: a.sel(time=slice("2020-02-28", "2020-03-02"), level=700),
    "element": lambda a: a[1, 2, -3, 4],
    "empty": lambda a: a[5:2, :, []],
    "steps": lambda a: a[::-3, :, 20:2:-2][1:, :, ::-1],
    "outer": lambda a: a.isel(time=[7, 0, 0, -1], lon=np.arange(32) % 5 == 0, lat=3),
    "transposed": lambda a: a.transpose("lon", "time", "lat", "level")[3:9, [4, 1]].T,
    "stations": lambda a: a.isel(lat=along("p", [3, 9, -1]), lon=along("p", [0, 31, 17])),
    "windows": lambda a: a.isel(time=along(("sample", "step"), [[0, 1], [8, 9], [3, 4]])).T,
    "planes": lambda a: a.isel(time=along("p", [9, 2]), level=along("p", [0, 2])).T[::-1],
    "no stations": lambda a: a.isel(lat=along("p", [3]), lon=along("p", [0])).isel(p=slice(0)),
}


@pytest.mark.parametrize("selection", SELECTIONS)
def test_selections(store, expected, place, selection):
    select, dataset = SELECTIONS[selection], place.open(store)
    place.assert_holds(select(dataset.t), select(expected.t))


def random_step(rng, sizes, fresh):
    """A transpose or an indexing of any kind. `fresh` names dimensions that it may add."""
    if rng.random() < 0.25:
        order = rng.permutation(list(sizes)).tolist()
        return lambda variable: variable.transpose(*order)
    new = {f"{fresh}{i}": rng.integers(1, 4) for i in range(2)}
    key = {}
    for dim, n in sizes.items():
        kind = rng.integers(8) if n else None
        if kind == 0:
            key[dim] = int(rng.integers(-n, n))
        elif kind == 1:
            key[dim] = slice(int(rng.integers(-n, n)), None, int(rng.choice([-2, -1, 1, 3])))
        elif kind == 2:
            key[dim] = rng.integers(-n, n, rng.integers(1, 4))
        elif kind == 3:
            dims = rng.permutation(list(new))[: rng.integers(1, 3)].tolist()
            key[dim] = xr.Variable(dims, rng.integers(-n, n, [new[d] for d in dims]))
    return lambda variable: variable.isel(key)


@pytest.mark.parametrize("slab_size", [1, 512])
def test_random_chains_of_selections(store, expected, monkeypatch, slab_size):
    monkeypatch.setattr("zarrjet.xarray._lazy._SLAB_SIZE", slab_size)
    rng, dataset = np.random.default_rng(slab_size), CPU.open(store, cache=False)
    for _ in range(150):
        lazy, loaded = dataset.v.variable, expected.v.variable
        for fresh in "abc":
            step = random_step(rng, loaded.sizes, fresh)
            lazy, loaded = step(lazy), step(loaded)
        assert lazy.dims == loaded.dims
        assert_same(lazy.data, loaded.data)
        assert_same(view(xr.DataArray(lazy)).read(), loaded.data)


def test_selections_never_list_the_elements_that_they_cover(tmp_path):
    group = zarr.open_group(tmp_path, mode="w")
    group.create_array("x", shape=(10**5,) * 3, chunks=(9,) * 3, dtype="u1", dimension_names="tyz")
    huge = CPU.open(tmp_path).x
    tracemalloc.start()
    try:
        part = huge.T[5:].isel(t=along(("a", "b"), [[0, 1], [5, 6]])).transpose("y", ...)[1:]
        assert view(part).shape == (10**5 - 1, 10**5 - 5, 2, 2)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
    assert_same(part[:3, :4].data, np.zeros((3, 4, 2, 2), "u1"))


def test_indices_are_checked_and_copied(store, expected):
    u = CPU.open(store).u.variable
    with pytest.raises(zj.SelectionError, match=r"index 3 is out of bounds .* length 3"):
        u[2:5][[0, 3]]
    indices = np.array([1, 2])
    chosen = u[indices]
    indices[:] = 0
    assert_same(chosen.data, expected.u[1:3])


def test_assigning_needs_loading_first(store):
    turned = CPU.open(store).v.T
    with pytest.raises(zj.UnsupportedError, match=r"call \.load\(\)"):
        turned[0] = 1
    turned.load()[0] = 1
    assert (turned[0] == 1).all()


def test_loading_asynchronously(store, expected):
    loaded = asyncio.run(CPU.open(store).load_async())
    xr.testing.assert_identical(loaded, expected)


def test_a_lazy_dataset_pickles(store, expected, place, monkeypatch):
    monkeypatch.chdir(store.parent)
    data = pickle.dumps(place.open(store.name).isel(time=[3, 1]))
    monkeypatch.chdir(store)
    place.assert_holds(pickle.loads(data).t, expected.t[[3, 1]])


def test_writing_back_keeps_the_packing_and_the_codecs(stores, tmp_path):
    for version, source in stores.items():
        CPU.open(source, drop_variables="source").to_zarr(
            tmp_path / source.name, zarr_format=version
        )
        copy, original = (
            open_stock(tmp_path / source.name),
            open_stock(source, drop_variables="source"),
        )
        xr.testing.assert_identical(copy, original)
        np.testing.assert_equal(copy.t.encoding, original.t.encoding)


@pytest.mark.parametrize(
    "layout",
    [
        {"chunks": (2, 2), "shards": (4, 6)},
        {"chunks": [[1, 1, 5, 1], [3, 3]]},
        {"chunks": (2, 3), "shards": [[2, 6], [3, 3]]},
    ],
    ids=["sharded", "rectilinear", "rectilinear shards"],
)
def test_chunk_layouts(tmp_path, layout):
    with zarr.config.set({"array.rectilinear_chunks": True}):
        path = write_array(tmp_path, np.arange(48).reshape(8, 6), {}, **layout)
        assert_described_alike(CPU.open(path), open_stock(path))
        xr.testing.assert_identical(CPU.open(path), open_stock(path))


@pytest.fixture(scope="module")
def tree_store(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("xarray") / "tree.zarr", weather()
    inner = data.drop_vars(["time", "area"])
    nodes = {"/": data[["issued"]], "air": inner[["u"]], "air/packed": inner[["t"]], "bare": None}
    xr.DataTree.from_dict(nodes).to_zarr(path)
    return path


@pytest.mark.parametrize("group", [None, "air", "/air/packed"])
def test_groups_and_trees(tree_store, stand_in, group):
    for opener in (xr.open_dataset, xr.open_datatree):
        actual = stand_in.open(tree_store, opener, group=group)
        expected = opener(tree_store, engine="zarr", group=group)
        if opener is xr.open_dataset:
            xr.testing.assert_identical(actual.compute().as_numpy(), expected)
        else:
            xr.testing.assert_identical(
                actual.compute().map_over_datasets(xr.Dataset.as_numpy), expected
            )
    groups = stand_in.open(tree_store, xr.open_groups, group=group)
    assert groups.keys() == xr.open_groups(tree_store, engine="zarr", group=group).keys()


@pytest.mark.parametrize("chunks", [None, {}])
def test_a_tree_selects_by_inherited_dates(tree_store, expected, stand_in, chunks):
    day = stand_in.open(tree_store, xr.open_datatree, chunks=chunks).sel(time="2020-03-01")
    stand_in.assert_holds(day["air/packed/t"], expected.t.sel(time="2020-03-01"))


def test_consolidated_metadata(tmp_path):
    path = write_array(tmp_path, np.arange(3), {})
    with pytest.raises(zj.Error, match="consolidated"):
        CPU.open(path, consolidated=True)
    zarr.consolidate_metadata(path)
    zarr.create_array(path / "later", shape=(3,), dtype="i1", dimension_names=["d0"])
    assert list(CPU.open(path)) == ["x"]
    assert list(CPU.open(path, consolidated=False)) == ["later", "x"]


def test_dimensions_that_netcdf_wrote(tmp_path):
    path = write_array(tmp_path, np.arange(3), {}, 2)
    (path / "x/.zattrs").write_text('{"_NCZARR_ATTR": {}, "units": "K"}')
    metadata = json.loads((path / "x/.zarray").read_text())
    (path / "x/.zarray").write_text(
        json.dumps({**metadata, "_NCZARR_ARRAY": {"dimrefs": ["/g/n"]}})
    )
    x = CPU.open(path).x
    assert (x.dims, x.attrs) == (("n",), {"units": "K"})


@pytest.mark.parametrize(
    ("attributes", "options", "message"),
    [
        ({}, {"dimension_names": None}, "needs dimension_names"),
        ({"_FillValue": "none"}, {}, "_FillValue is 'none', which is no float64"),
    ],
)
def test_an_unfit_array_is_named_and_can_be_dropped(tmp_path, attributes, options, message):
    path = write_array(tmp_path, np.zeros(3), attributes, **options)
    with pytest.raises(zj.MetadataError, match=f"/x: .*{message}"):
        CPU.open(path)
    assert not CPU.open(path, drop_variables="x").variables


def test_bad_arguments(store):
    with pytest.raises(zj.ArgumentError, match="is an array"):
        CPU.open(store, group="u")
    with pytest.raises(zj.NotFoundError, match="nowhere"):
        CPU.open(store, group="nowhere")
    with pytest.raises(TypeError, match="no keyword 'framework'"):
        CPU.open(store, framework="torch")
    with pytest.raises(zj.ArgumentError, match="not a list"):
        CPU.open([])


def test_imports_wait_until_asked_and_zarr_is_not_needed(store, expected):
    code = """
        import sys
        sys.modules.update(zarr=None, numcodecs=None)
        import zarrjet
        assert not {"xarray", "dask"} & sys.modules.keys()
        import xarray
        dataset = xarray.open_dataset(sys.argv[1], engine="zarrjet", device="cpu")
        print(dataset.t.sel(time="2020-03-01").max().item(), "compressors" in dataset.t.encoding)
    """
    hottest = expected.t.sel(time="2020-03-01").max().item()
    assert run_python(code, store).stdout.split() == [str(hottest), "False"]


@pytest.mark.parametrize("selection", SELECTIONS)
def test_view_of_an_array(store, expected, device, selection):
    select, dataset = SELECTIONS[selection], Place(device, None).open(store)
    assert_same(view(select(dataset.v)).read(), select(expected.v))


def test_view_stacks_variables_in_their_order(store, expected, device):
    def select(dataset):
        return dataset[["v", "u"]].sel(time=["2020-03-01", "2020-02-26"]).transpose("lon", ...)

    lazy, stacked = select(Place(device, None).open(store)), select(expected).to_dataarray()
    assert_same(view(lazy).read(), stacked)
    assert_same(view(lazy, axis=-1).read(), stacked.transpose(..., "variable"))


def test_view_concatenates_upper_air_surface_and_static_variables(store, expected, device):
    names = ["rain", "v", "height", "land"]
    lazy = Place(device, None).open(store)[names].isel(time=slice(2, 6), lat=slice(3, 9))
    loaded = expected[names].isel(time=slice(2, 6), lat=slice(3, 9))
    layers = [
        a if "level" in a.dims else a.broadcast_like(loaded.v[:, :1]) for a in loaded.values()
    ]
    joined = np.concatenate([a.transpose(*loaded.v.dims) for a in layers], axis=1)
    assert joined.shape == (4, 6, 6, 32)
    assert_same(view(lazy, concat="level").read(), joined)


UNVIEWABLE = {"float16", "complex", "integer scale", "duration"}


@pytest.mark.parametrize("coding", CODINGS)
def test_view_decodes_or_refuses(tmp_path, coding):
    path = write_coding(tmp_path, coding)
    lazy, expected = CPU.open(path).x, open_stock(path).x.values
    if coding in UNVIEWABLE:
        with pytest.raises(zj.UnsupportedError, match=r"'x' .* Read it through xarray"):
            view(lazy)
    else:
        np.testing.assert_array_equal(view(lazy).read(), expected, strict=True)


def test_view_of_packed_variables(store, expected, device):
    dataset = Place(device, None).open(store, mask_and_scale={"t": False})
    np.testing.assert_array_equal(to_numpy(view(dataset.skin).read()), expected.skin)
    masked = view(Place(device, None).open(store).t).read()
    np.testing.assert_array_equal(to_numpy(masked), expected.t.values, strict=True)
    assert_same(view(dataset.t).read(), zarr.open_array(store / "t")[:])


def test_view_refuses_what_is_not_a_lazy_selection(store):
    dataset = CPU.open(store)
    changed = dataset.v.copy()
    changed[0] = 0
    for array in (dataset.u + 1, dataset.rain.compute(), changed, dataset.issued, dataset.area):
        with pytest.raises(zj.ArgumentError, match=f"'{array.name}' is not an unread numeric"):
            view(array)
    with pytest.raises(zj.ArgumentError, match="is not an unread numeric"):
        view(open_stock(store).u)
    with pytest.raises(zj.ArgumentError, match="without chunks="):
        view(CPU.open(store, chunks={}).u)


def test_view_checks_its_arguments(store):
    wind = CPU.open(store)[["u", "v"]]
    for selection, options, message in [
        (wind, {"concat": "depth"}, "concat is 'depth'"),
        (wind, {"concat": "level", "axis": 0}, "not both"),
        (wind.u, {"axis": 0}, "this is a DataArray"),
        (wind[[]], {}, "no data variables"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            view(selection, **options)
    with pytest.raises(TypeError, match="not a list"):
        view([wind.u])


def test_the_example(device, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["xarray_analysis.py", device])
    with warnings.catch_warnings():
        warnings.simplefilter("error", zj.FallbackWarning)
        runpy.run_path(Path(__file__).parents[2] / "examples/xarray_analysis.py", None, "__main__")
    assert capsys.readouterr().out.splitlines() == [
        f"July mean: 294.6 K, in a {'numpy' if device == 'cpu' else 'cupy'} array",
        "Strongest wind: 9.4 m/s",
        "Batch of time, variable, lat, lon: (7, 2, 6, 36)",
    ]
