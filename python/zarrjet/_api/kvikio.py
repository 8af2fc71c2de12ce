"""KvikIO's `open_cupy_array`, which took the keywords of zarr-python 2's `open_array`."""

import contextlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from zarrjet._api import open as _open
from zarrjet._api.array import Array
from zarrjet._core import spec as _spec
from zarrjet._interop.arguments import choice
from zarrjet._interop.frameworks import Framework
from zarrjet._storage.location import Location, resolve
from zarrjet.errors import ArgumentError, ExistsError, NotFoundError, UnsupportedError

# The standard codec that is written in place of each of KvikIO's. Blosc, like nvCOMP's container,
# cuts a chunk into streams that decode side by side.
_NEAREST = {
    "nvcomp_Snappy": "blosc-lz4",
    "nvcomp_LZ4": "blosc-lz4",
    "nvcomp_ANS": "blosc-zstd",
    "nvcomp_Bitcomp": "blosc-zstd",
    "nvcomp_Cascaded": "blosc-zstd",
    "nvcomp_Gdeflate": "blosc-zstd",
}
_NEAREST_TO_BATCH = {
    "lz4": {"id": "lz4", "acceleration": 1},
    "snappy": "blosc-lz4",
    "zstd": "zstd",
    "deflate": "zstd",
    "gdeflate": "zstd",
}
# These tuned zarr-python's locks and caches, or chose whether to store chunks that hold only the
# fill value.
_IGNORED = (
    "cache_attrs",
    "cache_metadata",
    "partial_decompress",
    "synchronizer",
    "write_empty_chunks",
)
_FOR_ANY_NODE = ("context", "device", "framework", "fsync")
_FOR_A_URL = ("storage_options", "credentials")
_FRAMEWORKS: dict[str, Framework] = {
    "cupy": "cupy",
    "jax": "jax",
    "jaxlib": "jax",
    "numpy": "numpy",
    "torch": "torch",
}


def open_cupy_array(
    store: Location,
    mode: Literal["r", "r+", "a", "w", "w-", "x"] = "a",
    compressor: Any = "default",
    meta_array: Any = None,
    **kwargs: Any,
) -> Array:
    """Opens or creates an array as `kvikio.zarr.open_cupy_array` did. A new one is Zarr v2.

    Args:
        mode: As in `open`, and "x" is "w-".
        compressor: For a new array: None, or one codec as `create` takes it. One of KvikIO's, as an
            object or a configuration, stands for the nearest standard codec.
        meta_array: An array of the framework whose arrays reads return. The default is CuPy, or
            NumPy where there is no GPU.
        kwargs: The keywords of zarr-python 2's `open_array`, and `device`, `context`, `framework`,
            `fsync`, `storage_options` and `credentials` as in `open`. Those that describe a new
            array do not affect one that exists. `synchronizer`, `cache_metadata`, `cache_attrs`,
            `partial_decompress` and `write_empty_chunks` have no effect. `chunk_store`,
            `object_codec` and `zarr_version=3` are refused.
    """
    choice("mode", mode, ("r", "r+", "a", "w", "w-", "x"))
    if kwargs.pop("chunk_store", None) is not None:
        raise UnsupportedError("chunk_store is not supported: an array lies in one store")
    for keyword in _IGNORED:
        kwargs.pop(keyword, None)
    name = _normal_path(kwargs.pop("path", None) or "")
    common = {keyword: kwargs.pop(keyword) for keyword in _FOR_ANY_NODE if keyword in kwargs}
    reach = {keyword: kwargs.pop(keyword, None) for keyword in _FOR_A_URL}
    place = resolve(store, **reach, writable=mode != "r")
    if meta_array is not None:
        common.setdefault("framework", _framework_of(meta_array))
    options = _creation_options(compressor, **kwargs)

    def existing() -> Array:
        node = _open.open(place.below(name), "r" if mode == "r" else "r+", **common)
        if not isinstance(node, Array):
            raise ArgumentError(f"{node.location} is a group, not an array")
        return node

    if mode in ("r", "r+", "a"):
        try:
            return existing()
        except NotFoundError:
            if mode != "a" or options["shape"] is None:
                raise
    try:
        return _open.create(place, name=name or None, overwrite=mode == "w", **common, **options)
    except ExistsError:
        if mode == "a":  # another process may just have created it
            with contextlib.suppress(NotFoundError):
                return existing()
        raise


def _normal_path(path: str) -> str:
    parts = [part for part in path.replace("\\", "/").split("/") if part]
    if {".", ".."}.intersection(parts):
        raise ArgumentError(f'path must not hold "." or "..", as {path!r} does')
    return "/".join(parts)


def _framework_of(meta_array: Any) -> Framework:
    for base in type(meta_array).__mro__:
        if framework := _FRAMEWORKS.get(base.__module__.partition(".")[0]):
            return framework
    raise ArgumentError(
        f"meta_array must be a CuPy, PyTorch, JAX or NumPy array, not a {type(meta_array).__name__}"
    )


def _creation_options(
    compressor: Any,
    *,
    shape: Any = None,
    chunks: Any = True,
    dtype: Any = None,
    fill_value: Any = 0,
    order: str = "C",
    filters: Any = None,
    object_codec: Any = None,
    dimension_separator: str | None = None,
    zarr_version: int | None = None,
    **unknown: Any,
) -> dict[str, Any]:
    """What `create` takes."""
    fill_value = unknown.pop("fillvalue", fill_value)
    if unknown:
        raise ArgumentError(f"open_cupy_array has no keyword {min(unknown)!r}")
    if zarr_version not in (None, 2):
        raise ArgumentError("zarr_version must be 2; zarrjet.create makes Zarr v3 arrays")
    if object_codec is not None:
        raise UnsupportedError("object_codec is not supported; pass dtype=str or dtype=bytes")
    if shape is not None and np.iterable(chunks) and not isinstance(chunks, str):
        leading = list(chunks)
        chunks = leading + [-1] * (len(_spec.shape_of(shape)) - len(leading))
    return {
        "zarr_format": 2,
        "shape": shape,
        "chunks": "auto" if chunks is None else chunks,
        "dtype": "float64" if dtype is None else dtype,
        "fill_value": fill_value,
        "order": order,
        "filters": filters or "auto",
        "compressors": _standard_codec(compressor),
        "chunk_key_encoding": {"name": "v2", "separator": dimension_separator or "."},
    }


def _standard_codec(compressor: Any) -> Any:
    codec = _spec.codec(getattr(compressor, "cpu", compressor))  # of a CompatCompressor's pair
    if isinstance(codec, str):
        return {"default": "auto", "none": None, **_NEAREST}.get(codec, codec)
    if not isinstance(codec, Mapping):
        return codec
    if codec.get("id") == "nvcomp_batch":
        algorithm = str(codec.get("algorithm")).lower()
        choice("algorithm", algorithm, tuple(_NEAREST_TO_BATCH))
        return _NEAREST_TO_BATCH[algorithm]
    return _NEAREST.get(str(codec.get("id")), codec)
