"""Metadata that means the same to every reader, for an array in its writer's own spelling."""

from typing import Any

from zarrjet._api.array import Array
from zarrjet._core.rectilinear import stated_edges

_BLOSC_SHUFFLES = {"noshuffle": 0, "shuffle": 1, "bitshuffle": 2}


def plain_metadata(array: Array) -> dict[str, Any]:
    """`array.metadata`, with its lists and its codecs as the library has understood them."""
    document = array.metadata
    _make_lists(document, "shape", "chunks", "dimension_names")
    if document.get("fill_value") == "NA" and array.dtype.kind in "if":
        document["fill_value"] = "NaN" if array.dtype.kind == "f" else int(array.fill_value)
    if array.zarr_format == 2:
        _respell_v2_codecs(document, array.codecs)
        return document
    document["codecs"] = array.codecs
    if (edges := stated_edges(document)) is not None:
        settings = {"kind": "inline", "chunk_shapes": edges}
        document["chunk_grid"] = {"name": "rectilinear", "configuration": settings}
    for extension in (document["chunk_grid"], document["chunk_key_encoding"], *document["codecs"]):
        if isinstance(extension, dict) and extension.get("configuration") == []:
            del extension["configuration"]
        elif isinstance(extension, dict):
            _make_lists(extension.get("configuration") or {}, "chunk_shape", "order")
    return document


def _make_lists(holder: dict[str, Any], *keys: str) -> None:
    for key in keys:
        value = holder.get(key)
        if isinstance(value, int) or (isinstance(value, str) and key == "dimension_names"):
            holder[key] = [value]


def _respell_v2_codecs(document: dict[str, Any], codecs: list[dict[str, Any]]) -> None:
    stored = [c for c in (*(document.get("filters") or ()), document.get("compressor")) if c]
    for codec, understood in zip(reversed(stored), reversed(codecs), strict=False):
        settings = {"id": codec["id"], **(understood.get("configuration") or {})}
        if codec["id"] == "blosc":
            del settings["typesize"]
            shuffle = codec.get("shuffle")
            named = _BLOSC_SHUFFLES.get(str(settings["shuffle"]), shuffle)
            settings["shuffle"] = shuffle if isinstance(shuffle, int) else named
        if settings.get("elementsize") == 0:
            settings["elementsize"] = 1
        codec.clear()
        codec.update(settings)
