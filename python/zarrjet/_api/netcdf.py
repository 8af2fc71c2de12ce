"""Metadata that means the same to every reader, for a v2 array in its writer's own spelling."""

from typing import Any

from zarrjet._api.array import Array

_BLOSC_SHUFFLES = {"noshuffle": 0, "shuffle": 1, "bitshuffle": 2}


def plain_metadata(array: Array) -> dict[str, Any]:
    """`array.metadata`, with the codecs' settings as the library has understood them."""
    document = array.metadata
    if array.zarr_format == 3:
        return document
    stored = [c for c in (*(document.get("filters") or ()), document.get("compressor")) if c]
    for codec, understood in zip(reversed(stored), reversed(array.codecs), strict=False):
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
    return document
