"""Contexts that write, and the other implementations that judge what they wrote."""

import functools
import json
import warnings

import numpy as np
import tensorstore
import zarr

from backends import LEAST_MEMORY, assert_same


@functools.cache
def writer(backend, encoder=None, least_memory=False):
    """A shared context. By default it encodes on the backend's own side wherever it can."""
    encoder = encoder or ("auto" if backend.name == "host" else "native")
    return backend.new_context(encoder=encoder, **(LEAST_MEMORY if least_memory else {}))


def read_with_zarr(path):
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(zarr.open_array(path, mode="r")[...])


def read_with_tensorstore(path):
    driver = "zarr3" if (path / "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}
    return tensorstore.open(spec, read=True).result().read().result()


def assert_stored(path, expected, note="", *, by_tensorstore=True):
    __tracebackhide__ = True
    values = read_with_zarr(path)
    if values.dtype.kind not in "OT":
        values = values.astype(values.dtype.newbyteorder("="))
    assert_same(values, expected, f"zarr-python. {note}")
    if by_tensorstore:
        assert_same(read_with_tensorstore(path), expected, f"tensorstore. {note}")


def files_in(path):
    """The bytes of every file below `path`, by relative name."""
    return {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}


def chunk_keys(path):
    return sorted(name for name in files_in(path) if name != "zarr.json" and name[0] != ".")


def document(path):
    name = "zarr.json" if (path / "zarr.json").exists() else ".zarray"
    return json.loads((path / name).read_text())
