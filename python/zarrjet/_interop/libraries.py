"""Finds the copies of nvCOMP and cuFile that were installed beside Python. It loads neither."""

import atexit
import functools
import os
import sys
from pathlib import Path

from zarrjet._native import cufile


def nvcomp_paths() -> bytes:
    return b":".join(map(os.fsencode, _find_nvcomp()))


def _find_nvcomp() -> list[Path]:
    """The copies in NVIDIA's wheels and in a conda environment, newest first in each."""
    folders = [Path(entry, "nvidia", "libnvcomp", "lib64") for entry in sys.path if entry]
    folders.append(Path(sys.prefix, "lib"))
    files = (folder / f"libnvcomp.so.{major}" for folder in folders for major in (6, 5))
    return [file for file in files if os.access(file, os.R_OK)]


@functools.cache
def locate_cufile() -> None:
    """Offers the library the copies in NVIDIA's wheels and in a conda environment."""
    wheels = ("nvidia/cu13/lib", "nvidia/cufile/lib")
    folders = [Path(entry, wheel) for wheel in wheels for entry in sys.path if entry]
    files = (folder / "libcufile.so.0" for folder in [*folders, Path(sys.prefix, "lib")])
    found = (os.fsencode(file.absolute()) for file in files if os.access(file, os.R_OK))
    cufile.add_search_paths(b":".join(found))


# While CUDA still works. Contexts and files import this module first, so their hooks run before.
@atexit.register
def _close_cufile() -> None:
    if cufile.driver_is_open():
        cufile.shut_down()
