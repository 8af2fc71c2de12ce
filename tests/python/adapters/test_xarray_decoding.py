"""CF masking and scaling, by the xarray engine and in a View, against `engine="zarr"`."""

import numpy as np
import pytest
import xarray as xr

import zarrjet as zj
from backends import assert_same
from weather import CPU, Place, assert_described_alike, open_stock, write_array
from zarrjet.xarray import view

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::xarray.SerializationWarning"
)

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
