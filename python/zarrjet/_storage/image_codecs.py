"""Registers imagecodecs' codecs for a command, whose user cannot call `register_codecs`."""

import contextlib
import importlib
import threading
from collections.abc import Iterator

_asked = threading.Event()


@contextlib.contextmanager
def registering() -> Iterator[None]:
    """Meanwhile, imagecodecs supplies the codecs with its prefix that nobody has registered."""
    _asked.set()
    try:
        yield
    finally:
        _asked.clear()


def register_if_asked(name: str, zarr_format: int) -> None:
    if not _asked.is_set() or not name.startswith("imagecodecs_"):
        return
    # Where the package or the codec is absent, the lookup that follows says what to install.
    with contextlib.suppress(ImportError, ValueError):
        # In v3 too, since virtual-tiff's codecs wrap these.
        importlib.import_module("imagecodecs.numcodecs").register_codecs([name], verbose=False)
        if zarr_format == 3 and not _zarr_has(name):
            importlib.import_module("imagecodecs.zarr").register_codecs([name], verbose=False)


def _zarr_has(name: str) -> bool:
    try:
        importlib.import_module("zarr.registry").get_codec_class(name)
    except (KeyError, ValueError):
        return False
    return True
