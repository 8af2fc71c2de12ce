"""Finds cuFile for the library, and closes it while CUDA still works."""

import atexit
import functools
import os
import sys
from pathlib import Path

from zarrjet._native import cufile as native
from zarrjet.cufile._pending import everything


@functools.cache
def locate() -> None:
    """Offers the copies in NVIDIA's wheels and in a conda environment. It loads nothing."""
    wheels = ("nvidia/cu13/lib", "nvidia/cufile/lib")
    folders = [Path(entry, wheel) for wheel in wheels for entry in sys.path if entry]
    files = (folder / "libcufile.so.0" for folder in [*folders, Path(sys.prefix, "lib")])
    found = (os.fsencode(file.absolute()) for file in files if os.access(file, os.R_OK))
    native.add_search_paths(b":".join(found))


# Contexts import this module first, so they close before it runs.
@atexit.register
def _shut_down() -> None:
    everything.wait()
    if native.driver_is_open():
        native.shut_down()
