"""Writes by the host's encoders, beside zarr-python's of the same array."""

import json
import shutil

import zarr

import zarrjet as zj
from backends import assert_same
from codec_cases import CHUNKS, SHAPE


def v2(*codecs, **options):
    return {"zarr_format": 2, "filters": codecs[:-1], "compressors": codecs[-1], **options}


def create(path, values, **options):
    options = {"chunks": CHUNKS if values.shape == SHAPE else values.shape} | options
    options.setdefault("compressors", None)
    return zarr.create_array(path, shape=values.shape, dtype=values.dtype, **options)


def write(path, values):
    zj.open(path, mode="r+", device="cpu")[...] = values


def stored(path):
    files = (file for file in sorted(path.rglob("[0-9]*")) if file.is_file())
    return {str(file.relative_to(path)): file.read_bytes() for file in files}


def write_alone(path, values, **options):
    """Returns the bytes of the first chunk."""
    create(path, values, **options)
    write(path, values)
    return next(iter(stored(path).values()))


def write_both(path, values, **options):
    """Checks that the two arrays read alike, and returns our chunks and zarr-python's."""
    theirs = create(path / "theirs", values, **options)
    shutil.copytree(path / "theirs", path / "ours")
    theirs[...] = values
    write(path / "ours", values)
    expected, actual = theirs[...], zarr.open_array(path / "ours")[...]
    if not actual.dtype.isnative:
        actual = actual.astype(actual.dtype.newbyteorder("="))
    assert_same(actual, expected, path.name)
    return stored(path / "ours"), stored(path / "theirs")


def assert_same_bytes(path, values, **options):
    ours, theirs = write_both(path, values, **options)
    assert ours
    assert ours == theirs, path.name


def edit(path, change):
    file = next(file for file in (path / "zarr.json", path / ".zarray") if file.exists())
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))
