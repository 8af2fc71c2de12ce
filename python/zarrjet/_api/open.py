"""The package's entry points."""

from collections.abc import Mapping
from typing import Any, Unpack

from zarrjet._api.array import Array
from zarrjet._api.context import Context, Missing, Mode, shared_context
from zarrjet._api.group import Group
from zarrjet._api.sparse import SparseMatrix
from zarrjet._core.creation import ArrayOptions
from zarrjet._core.operands import type_name
from zarrjet._interop.arguments import device_label, device_ordinal
from zarrjet._interop.frameworks import Framework, resolve_framework
from zarrjet._storage.credentials import Credentials
from zarrjet._storage.location import Location, Locations, StorageOptions
from zarrjet.errors import ArgumentError


def open(
    path: Location,
    mode: Mode = "r",
    *,
    device: str | int | None = None,
    framework: Framework | None = None,
    context: Context | None = None,
    immutable: bool = False,
    missing: Missing = "fill",
    consolidated: bool | None = None,
    fsync: bool | None = None,
    storage_options: StorageOptions | None = None,
    credentials: Credentials | None = None,
    **options: Unpack[ArrayOptions],
) -> Array | Group:
    """Opens the Zarr v2 or v3 array or group at `path`.

    Args:
        path: A directory; an http://, https://, s3://, gs:// or az:// URL; a zip file at either,
            where the path may go on inside it; any other URL of fsspec's; a zarr-python store,
            array or group; or a mapping.
        mode: "r" reads, and "r+" also writes. "a" creates the node if it is absent, "w" replaces
            it, and "w-" creates it or fails. Nothing but a Zarr node is ever replaced.
        device: "cpu", "cuda", "cuda:N" or an index. None takes the context's device, or else the
            current GPU or, where there is none, the CPU, with a warning.
        framework: Whose arrays reads return: "cupy" (the default on a GPU), "torch", "jax" or
            "numpy" (the default on the CPU).
        context: The default is one that all arrays on the device share.
        immutable: Promises that the store does not change, so nothing cached is checked again.
            It needs mode "r".
        missing: "raise" makes an absent chunk a NotFoundError instead of the fill value.
        consolidated: True requires consolidated metadata, False ignores it, and None uses it
            where it is present.
        fsync: True makes each change reach the disk before it counts as done, and False syncs
            nothing. None syncs a file that replaces another, so that a power cut cannot destroy
            what was stored before.
        storage_options: For a URL, such as `{"anon": True}`.
        credentials: For a URL, a function that returns a bearer token, or a dict or object with
            `access_key`, `secret_key`, and optionally `token` and `expiry`.
        options: What `create` takes, for a new node. It is a group unless they give a shape or
            data, and `dtype` defaults to float64.
    """
    return _context_for(device, context).open(
        path,
        mode,
        framework=framework,
        immutable=immutable,
        missing=missing,
        consolidated=consolidated,
        fsync=fsync,
        storage_options=storage_options,
        credentials=credentials,
        **options,
    )


def open_sparse(
    path: Locations,
    *,
    dtype: Any = None,
    device: str | int | None = None,
    framework: Framework | None = None,
    context: Context | None = None,
    immutable: bool = False,
    missing: Missing = "fill",
    consolidated: bool | None = None,
    storage_options: StorageOptions | None = None,
    credentials: Credentials | None = None,
) -> SparseMatrix:
    """Opens CSR matrices that anndata stored, as one. The other keywords are as in `open`.

    Args:
        path: A matrix's group, such as "cells.zarr/X", in any form that `open` takes; or a list of
            them, with the same genes in the same order. A `Group` keeps the options that it was
            opened with, and the first gives the default context and framework.
        dtype: Converts the values, as `View.astype` does. Without it, all must have one type.
    """
    given: Any = path
    paths = list(given) if isinstance(path, list) or type(path) is tuple else [given]
    if not paths:
        raise ArgumentError("there are no sparse matrices to open")
    if isinstance(first := paths[0], Group) and context is None and device is None:
        context, framework = first.context, framework or first._scope.framework
    context = _context_for(device, context)
    groups = [
        one
        if isinstance(one, Group)
        else context.open(
            one,
            immutable=immutable,
            missing=missing,
            consolidated=consolidated,
            storage_options=storage_options,
            credentials=credentials,
        )
        for one in paths
    ]
    session, name = context._session, None if dtype is None else type_name(dtype)
    return SparseMatrix(groups, name, session, resolve_framework(framework, session.device))


def create(
    path: Location,
    *,
    name: str | None = None,
    overwrite: bool = False,
    fsync: bool | None = None,
    storage_options: StorageOptions | None = None,
    credentials: Credentials | None = None,
    device: str | int | None = None,
    framework: Framework | None = None,
    context: Context | None = None,
    **options: Unpack[ArrayOptions],
) -> Array:
    """Creates an array at `path`, with the keywords of `zarr.create_array`.

    A codec is its v2 or v3 metadata, a zarr or numcodecs object, or a short name: "blosc-lz4",
    "blosc-zstd", "zstd" or "gzip". `path` and the keywords not listed here are as in `open`.
    zarr-python's `config` and `write_data` are absent.

    Args:
        name: A path for the array below the group at `path`. Absent groups are created.
        overwrite: Replaces an array or group that is there, with all that is below it.
        shape: Required, unless `data` gives it.
        dtype: Likewise. What `numpy.dtype` takes, a name such as "bfloat16" or "int4", a PyTorch or
            zarr data type, or `str` or `bytes` for values of any length.
        data: Values to write, as `Array.write` takes them. Nobody sees the array before it has
            them all.
        chunks: The innermost chunk shape, where -1 is a whole dimension, and a list of lengths
            makes the grid rectilinear. "auto", the default, takes whole trailing dimensions, up to
            16 MiB. Along a length of 0 it takes one step, or about 256 KiB of steps that are under
            32 KiB.
        shards: In v3, the shard shape, "auto" (up to 256 MiB), or a dict with "shape" and
            "index_location". The default is no shards.
        filters: "auto", None, a codec, or a list of codecs.
        serializer: "auto", or a codec.
        compressors: As `filters`. "auto", the default, is Blosc with lz4 and bit shuffle, or zstd
            for strings of any length.
        fill_value: The value of absent chunks: zero, empty or NaT by default. In v2, None stores
            null, which is the default with dimension names, and the text "none" is refused.
        order: "C" or "F", the order of elements in a chunk. In v3, "F" is a `transpose` codec.
        zarr_format: 2, or 3 (the default).
        attributes: Anything that JSON can hold, and NumPy's numbers and arrays.
        dimension_names: A name or None for each dimension. v2 stores them as `_ARRAY_DIMENSIONS`.
        chunk_key_encoding: Such as `{"name": "v2", "separator": "/"}`.
    """
    return _context_for(device, context).create(
        path,
        name=name,
        overwrite=overwrite,
        fsync=fsync,
        storage_options=storage_options,
        credentials=credentials,
        framework=framework,
        **options,
    )


def create_group(
    path: Location,
    *,
    zarr_format: int | None = None,
    attributes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    fsync: bool | None = None,
    storage_options: StorageOptions | None = None,
    credentials: Credentials | None = None,
    device: str | int | None = None,
    framework: Framework | None = None,
    context: Context | None = None,
) -> Group:
    """Creates a group at `path`. The keywords are as in `create`."""
    return _context_for(device, context).create_group(
        path,
        zarr_format=zarr_format,
        attributes=attributes,
        overwrite=overwrite,
        fsync=fsync,
        storage_options=storage_options,
        credentials=credentials,
        framework=framework,
    )


def _context_for(device: str | int | None, context: Context | None) -> Context:
    if context is None:
        return shared_context(device_ordinal(device))
    if device is not None and not _is_on(context, device):
        raise ArgumentError(f"device is {device!r}, but the context is on {context.device}")
    return context


def _is_on(context: Context, device: str | int) -> bool:
    if str(device) == "cuda":
        return context.device != "cpu"
    return device_label(device_ordinal(device)) == context.device
