"""Floats of 8 bits or fewer and integers of fewer, judged by tensorstore and ml_dtypes."""

import json
import sys
from importlib.metadata import version

import ml_dtypes
import numpy as np
import pytest
import tensorstore as ts
from packaging.version import Version

import zarrjet as zj
from backends import OnlyDLPack
from zarrjet.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in cast:RuntimeWarning")

FLOATS = [
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn",
]
INTEGERS = ["int2", "int4", "uint2", "uint4"]
IN_TENSORSTORE = [name for name in FLOATS + INTEGERS if hasattr(ts, name)]

exact_reference = pytest.mark.skipif(
    Version(ml_dtypes.__version__) < Version("0.7"), reason="ml_dtypes rounds twice before 0.7"
)


def every(name):
    dtype = getattr(ml_dtypes, name)
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits, dtype="u1").view(dtype)


def around_each_tie(name, source):
    """The values, the midpoints and their neighbours, beyond both ends too, and the specials."""
    values = every(name).astype("f8")
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.r_[0, values, 2 * values[-1] - values[-2], 2 * values[-1], 1e-320, 1e300]
    values = np.r_[values, (values[1:] + values[:-1]) / 2].astype(source)
    words = values[np.isfinite(values) & (values > 0)].view(f"u{values.itemsize}")
    near = np.r_[words - 1, words + 1].astype(words.dtype).view(values.dtype)
    values = np.concatenate([values, near, np.array([np.inf, np.nan], source)])
    return np.concatenate([values, -values])


def same_bits(actual, expected):
    __tracebackhide__ = True
    assert actual.dtype == expected.dtype
    word = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(word), expected.view(word))


def tensorstore(path, zarr_format, **options):
    driver = "zarr3" if zarr_format == 3 else "zarr"
    return ts.open({"driver": driver, "kvstore": f"file://{path}"}, **options).result()


@pytest.fixture
def forced(backend):
    return backend.forced()


def read(view):
    return view.read(framework="numpy")


def write(backend, array, values):
    """From GPU memory where the backend has any."""
    if backend.name != "cuda":
        array[...] = values
        return
    torch = pytest.importorskip("torch")
    if not hasattr(torch, values.dtype.name) or values.dtype.name in INTEGERS:
        array[...] = values
        return
    raw = torch.from_numpy(values.view("u1")).cuda()
    array[...] = raw.view(getattr(torch, values.dtype.name))


@pytest.mark.parametrize("name", IN_TENSORSTORE)
def test_tensorstore_and_zarrjet_read_each_other(forced, tmp_path, zarr_format, name):
    if name == "float8_e8m0fnu" and Version(version("tensorstore")) < Version("0.1.87"):
        pytest.skip("this tensorstore writes another fill value than it was given")
    values = every(name)
    count, fill = len(values), values[-2 if name in INTEGERS else 3]
    layout = ts.ChunkLayout(read_chunk_shape=[count])
    options = {"dtype": getattr(ts, name), "shape": [3 * count], "chunk_layout": layout}
    theirs = tensorstore(tmp_path / "a", zarr_format, create=True, fill_value=fill, **options)
    theirs[:count] = values
    expected = np.concatenate([values, np.full(2 * count, fill)])
    array = forced.open(tmp_path / "a", "r+")
    assert (array.dtype, array.fill_value) == (values.dtype, fill)
    same_bits(read(array.lazy[...]), expected)
    array[count + 1 : 2 * count + 1] = expected[count + 1 : 2 * count + 1] = values

    options = {"chunks": [count], "fill_value": fill, "zarr_format": zarr_format}
    made = forced.create(tmp_path / "b", shape=3 * count, dtype=name, **options)
    made[: 2 * count] = expected[: 2 * count]
    made[2 * count] = expected[2 * count]
    for path in "ab":
        found = tensorstore(tmp_path / path, zarr_format).read().result()
        np.testing.assert_array_equal(found.astype("f8"), expected.astype("f8"))


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float8_e5m2fnuz"])
@pytest.mark.parametrize("fill", [np.nan, -np.nan, np.inf])
def test_fill_values_that_are_not_finite(host, tmp_path, zarr_format, name, fill):
    fill = np.array(fill).astype(getattr(ml_dtypes, name))
    options = {"dtype": getattr(ts, name), "shape": [2], "fill_value": fill}
    tensorstore(tmp_path / "a", zarr_format, create=True, **options)
    same_bits(
        host.open(tmp_path / "a")[:], tensorstore(tmp_path / "a", zarr_format).read().result()
    )
    host.create(tmp_path / "b", shape=2, dtype=name, fill_value=fill, zarr_format=zarr_format)
    found = tensorstore(tmp_path / "b", zarr_format).read().result()
    np.testing.assert_array_equal(found.astype("f4"), np.full(2, fill).astype("f4"))


@pytest.mark.parametrize("source", ["float64", "float32", "float16", "bfloat16"])
@exact_reference
def test_astype_rounds_as_ml_dtypes(forced, tmp_path, source):
    values = np.concatenate([around_each_tie(name, source) for name in FLOATS])
    view = forced.create(tmp_path, data=values).lazy[...]
    for name in FLOATS:
        same_bits(read(view.astype(name)), values.astype(getattr(ml_dtypes, name)))


@pytest.mark.parametrize("source", ["bool", "int8", "uint16", "int64"])
@exact_reference
def test_astype_from_integers(forced, tmp_path, source):
    values = np.r_[-600:600, 2**62 + 2**61 - 1, -(2**63), 57344, 61440].astype(source)
    view = forced.create(tmp_path, data=values).lazy[...]
    for name in FLOATS + INTEGERS:
        same_bits(read(view.astype(name)), values.astype(getattr(ml_dtypes, name)))


def test_floats_saturate_into_small_integers(forced, tmp_path):
    view = forced.create(tmp_path, data=[-9.5, -1.9, 1.9, 7.9, 99, np.nan]).lazy[...]
    assert read(view.astype("int4")).tolist() == [-8, -1, 1, 7, 7, 0]
    assert read(view.astype("uint2")).tolist() == [0, 0, 1, 3, 3, 0]


@pytest.mark.parametrize("name", FLOATS + INTEGERS)
def test_astype_from_every_value(forced, tmp_path, name):
    values = every(name)
    view = forced.create(tmp_path, data=values).lazy[...]
    wide = values.astype("f8")
    for target in ["float64", "float32", "float16", "bfloat16", "bool", *FLOATS]:
        same_bits(read(view.astype(target)), values if target == name else wide.astype(target))
    whole = np.nan_to_num(wide).clip(-128, 127).astype("i1")
    same_bits(read(view.astype("int8")), whole)
    scaled = read(view.normalize(1, 2))
    np.testing.assert_array_equal(scaled, (values.astype("f4") - 1) / 2)


def test_the_high_bits_of_a_small_integer_do_not_count(forced, tmp_path):
    array = forced.create(tmp_path, data=every("int4")[:3], compressors=None)
    (tmp_path / "c/0").write_bytes(bytes([0xFE, 0x0E, 0x17]))
    assert read(array.lazy[...].astype("int32")).tolist() == [-2, -2, 7]


@pytest.mark.parametrize("name", FLOATS)
@exact_reference
def test_an_assignment_rounds_once(backend, forced, tmp_path, name):
    values = around_each_tie(name, "f8")
    largest = float(ml_dtypes.finfo(getattr(ml_dtypes, name)).max)
    values = values[(np.abs(values) <= largest) & ((values > 0) | (name != "float8_e8m0fnu"))]
    array = forced.create(tmp_path, shape=values.shape, dtype=name)
    write(backend, array, values)
    same_bits(read(array.lazy[...]), values.astype(array.dtype))


@pytest.mark.parametrize(
    ("name", "fitting", "misfit", "source"),
    [
        ("float8_e4m3fn", 464, 464.01, "f8"),
        ("float8_e4m3fn", np.nan, np.inf, "f4"),
        ("float8_e4m3fnuz", -247, -248, "i4"),
        ("float8_e5m2", np.inf, 61440, "f4"),
        ("float8_e8m0fnu", 1e-45, 0, "f4"),
        ("float8_e8m0fnu", 1, 0, "u1"),
        ("float8_e8m0fnu", 3, -1, "i8"),
        ("float4_e2m1fn", 6.9, 7, "f4"),
        ("float4_e2m1fn", 0, np.nan, "f4"),
        ("int4", -8.9, -9, "f4"),
        ("int4", 7, 8, "u1"),
        ("uint2", 3, -1, "int4"),
        ("uint8", 240, 256, "float8_e4m3fn"),
        ("float8_e4m3fn", 448, 512, "float8_e5m2"),
    ],
)
def test_what_does_not_fit_is_refused(backend, forced, tmp_path, name, fitting, misfit, source):
    array = forced.create(tmp_path / "a", shape=3, dtype=name)
    kept = np.full(3, fitting).astype(source)
    write(backend, array, kept)
    with pytest.raises(zj.ArgumentError, match=f"{name} cannot hold .* value {misfit}"):
        write(backend, array, np.array([1, misfit, 1]).astype(source))
    expected = np.trunc(kept.astype("f8")) if "int" in name else kept.astype("f8")
    same_bits(read(array.lazy[...]), expected.astype(array.dtype))
    with pytest.raises(zj.ArgumentError, match=name):
        array[0] = misfit
    with pytest.raises(zj.ArgumentError, match="cannot hold"):
        array.lazy[...].pad(1, constant_values=misfit)
    with pytest.raises(zj.ArgumentError, match="cannot hold"):
        forced.create(tmp_path / "b", shape=3, dtype=name, fill_value=misfit)


@pytest.mark.parametrize(("name", "fill"), [("int4", 8), ("uint2", -1), ("float4_e2m1fn", "NaN")])
def test_a_stored_fill_value_that_the_type_lacks(host, tmp_path, name, fill):
    document = host.create(tmp_path, shape=1, dtype=name).metadata
    (tmp_path / "zarr.json").write_text(json.dumps(document | {"fill_value": fill}))
    with pytest.raises(zj.MetadataError, match=f"not a value of the data type {name}"):
        host.open(tmp_path)


def test_filters_that_compute_refuse_them(host, tmp_path):
    for codec in ({"name": "numcodecs.delta"}, {"name": "scale_offset"}):
        with pytest.raises(zj.UnsupportedError, match="int4"):
            host.create(tmp_path, shape=1, dtype="int4", filters=[codec])


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_pytorch_needs_no_ml_dtypes(tmp_path, device, monkeypatch, name):
    torch = pytest.importorskip("torch")
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    values = torch.tensor([-4, 0.3, 17], device=device).to(getattr(torch, name))
    array = zj.create(tmp_path / "a", data=values, fill_value=2, device=device, framework="torch")
    assert tensorstore(tmp_path / "a", 3).read().result().tolist() == values.float().tolist()
    padded = array.lazy[...].pad((0, 1), constant_values=1.5).read()
    assert (padded.dtype, padded.float().tolist()) == (values.dtype, [*values.tolist(), 1.5])
    out = torch.empty_like(values)
    array.lazy[...].read(out=OnlyDLPack(out))
    assert out.tolist() == values.tolist()
    other = zj.create(tmp_path / "b", shape=3, dtype="c8", device=device, framework="numpy")
    other[...] = values
    assert other[...].tolist() == values.tolist()


@pytest.mark.parametrize("name", ["int4", "float4_e2m1fn", "float8_e3m4"])
def test_what_pytorch_lacks(tmp_path, name):
    pytest.importorskip("torch")
    array = zj.create(tmp_path, data=every(name), device="cpu", framework="torch")
    with pytest.raises(zj.UnsupportedError, match=f"PyTorch .* has no arrays of {name}.*astype"):
        array[...]


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2fnuz", "int4", "float4_e2m1fn"])
def test_jax(tmp_path, device, name):
    pytest.importorskip("jax")
    values = zj.create(tmp_path / "a", data=every(name), device=device, framework="jax")[...]
    same_bits(np.asarray(values), every(name))
    zj.create(tmp_path / "b", data=values, device=device)
    same_bits(zj.open(tmp_path / "b", device="cpu")[...], every(name))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "int4"])
def test_cupy_holds_them_or_says_that_it_cannot(tmp_path, name):
    cupy = pytest.importorskip("cupy")
    array = zj.create(tmp_path, data=every(name), device="cuda")
    try:
        cupy.ndarray(1, array.dtype)
    except (TypeError, ValueError):
        with pytest.raises(zj.UnsupportedError, match=f"CuPy .* has no arrays of {name}"):
            array[...]
    else:
        same_bits(array[...].get(), every(name))


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "int4", "float4_e2m1fn"])
def test_the_commands_and_xarray(host, tmp_path, name):
    values = every(name)
    group = host.create_group(tmp_path / "g")
    group.create_array("v", data=values, fill_value=1, dimension_names=["x"])
    source, copy, saved = (str(tmp_path / path) for path in ("g", "copy", "v.npy"))
    assert main(["info", source]) == main(["verify", source, "--device", "cpu"]) == 0
    assert main(["copy", source, copy, "--zarr-format", "2", "--device", "cpu"]) == 0
    same_bits(tensorstore(f"{copy}/v", 2).read().result(), values)
    assert main(["read", f"{source}/v", "-o", saved, "--device", "cpu"]) == 0
    np.testing.assert_array_equal(np.load(saved), values.astype("f4"))
    dataset = pytest.importorskip("xarray").open_dataset(source, engine="zarrjet", device="cpu")
    same_bits(dataset["v"].values, values)
