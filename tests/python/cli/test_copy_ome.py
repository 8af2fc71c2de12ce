"""`zarrjet copy` between OME-Zarr 0.4 and 0.5, judged by their specifications."""

import shutil

import numpy as np
import pytest
import zarr

import copying
from backends import assert_same
from written import document

copy, source, target = copying.copy, copying.source, copying.target

PIXELS = np.arange(24, dtype="u2").reshape(2, 3, 4)
AXES = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space"} for name in "yx")]
LEVEL = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 0.5, 0.5]}]}
IMAGE = {"axes": AXES, "datasets": [LEVEL]}
PLATE = {
    "rows": [{"name": "A"}],
    "columns": [{"name": "1"}],
    "wells": [{"path": "A/1", "rowIndex": 0, "columnIndex": 0}],
}
WELL = {"images": [{"path": "0"}]}
OMERO = {"channels": [{"color": "00FF00"}]}
LABEL = {"colors": [{"label-value": 1}]}
OLD = {"version": "0.4"}
#: By path: the attributes in 0.4, and what 0.5 has in "ome" beside its version.
GROUPS = {
    "": (
        {"bioformats2raw.layout": 3, "plate": OLD | PLATE},
        {"bioformats2raw.layout": 3, "plate": {"version": "0.5"} | PLATE},
    ),
    "OME": ({"series": ["A/1/0"]},) * 2,
    "A/1": ({"well": OLD | WELL}, {"well": WELL}),
    "A/1/0": (
        {"multiscales": [OLD | IMAGE], "omero": OMERO},
        {"multiscales": [IMAGE], "omero": OMERO},
    ),
    "A/1/0/labels": ({"labels": ["cells"]},) * 2,
    "A/1/0/labels/cells": (
        {"multiscales": [OLD | IMAGE], "image-label": OLD | LABEL},
        {"multiscales": [IMAGE], "image-label": LABEL},
    ),
}
LEVELS = ["A/1/0/0", "A/1/0/labels/cells/0"]


def make_plate(path):
    for name, (attributes, _) in GROUPS.items():
        root = zarr.create_group(
            path, path=name, zarr_format=2, attributes=attributes | {"by": "me"}
        )
    for name in LEVELS:
        zarr.create_array(path, name=name, data=PIXELS, chunks=(1, 3, 4), zarr_format=2)
    return root


def test_a_plate_converts_there_and_back(copy, source, target, tmp_path):
    make_plate(source)
    copy("--zarr-format 3")
    copy("--zarr-format 2", paths=(target, back := tmp_path / "back"))
    for name, (old, new) in GROUPS.items():
        assert document(target / name)["attributes"] == {
            "ome": {"version": "0.5", **new},
            "by": "me",
        }
        assert dict(zarr.open_group(back / name).attrs) == old | {"by": "me"}
    assert document(target / "A")["attributes"] == {}
    for name in LEVELS:
        level, again = zarr.open_array(target / name), zarr.open_array(back / name)
        assert (level.metadata.dimension_names, dict(level.attrs)) == (("c", "y", "x"), {})
        assert (again.fill_value, dict(again.attrs)) == (0, {})
        assert (back / name / "1/0/0").is_file()
        assert_same(level[...], PIXELS)
        assert_same(again[...], PIXELS)


@pytest.mark.parametrize(
    ("attributes", "error"),
    [
        ({"multiscales": [IMAGE | {"version": "0.3"}]}, "version 0.3"),
        ({"multiscales": [OLD | {"datasets": [LEVEL]}]}, 'lacks "axes"'),
        ({"multiscales": [IMAGE | {"axes": ["c", "y", "x"]}]}, "2 to 5 objects"),
        ({"multiscales": [IMAGE | {"axes": AXES[1:]}]}, "no array with 2 dimensions"),
        ({"multiscales": [IMAGE | {"datasets": [{"path": "0"}]}]}, "coordinateTransformations"),
        ({"multiscales": [IMAGE, IMAGE | {"axes": AXES[::-1]}]}, "different axes"),
        ({"multiscales": [IMAGE], "image-label": {}}, "not integers"),
        ({"multiscales": [IMAGE], "ome": 1}, '"ome" already'),
        ({"plate": PLATE | {"wells": [{"path": "A/1"}]}}, "rowIndex"),
        ({"ome": {"version": "0.6", "multiscales": [IMAGE]}}, "version 0.6"),
        ({"ome": {"version": "0.5", "well": WELL}, "well": 1}, "both inside"),
    ],
)
def test_what_would_not_be_valid_is_refused(copy, source, target, attributes, error):
    version = 3 if isinstance(attributes.get("ome"), dict) else 2
    root = zarr.create_group(source, zarr_format=version, attributes=attributes)
    root.create_array("0", data=PIXELS.astype("f4"))
    copy(f"--zarr-format {5 - version}", error=error)
    assert not target.exists()
    copy()
    assert dict(zarr.open_group(target).attrs) == attributes


def test_wells_outside_the_hierarchy_are_not_left_in_the_old_version(copy, source):
    make_plate(source)
    (source / "A/.zgroup").unlink()
    copy("--zarr-format 3", error="lies in a folder that is not a group")
    shutil.rmtree(source / "A")
    copy("--zarr-format 3")


def test_other_uses_of_the_names_stay(copy, source, target):
    pyramid = [{"datasets": [{"path": "0"}], "version": "0.1", "type": "reduce"}]
    attributes = {"multiscales": pyramid, "labels": ["cat"], "plate": "Pacific", "series": ["a"]}
    zarr.create_group(source, zarr_format=2, attributes=attributes).create_group("0")
    copy("--zarr-format 3")
    assert document(target)["attributes"] == attributes
