"""Points a new process at the fake cuFile and NVIDIA driver of tests/cpp/support."""

import os
from pathlib import Path

import pytest

import zarrjet as zj

LIBRARY = Path(zj._native.__file__).parents[2] / "libfake_cufile.so"


def environment(route="compat", refuse="", fail="", **variables):
    """This process's variables, plus those that fake_cufile.cpp describes."""
    if not LIBRARY.exists():
        pytest.skip("this build of the library has no fake cuFile")
    inherited = {name: value for name, value in os.environ.items() if "CUFILE" not in name}
    return inherited | {
        "ZARRJET_LIBCUFILE": str(LIBRARY),
        "ZARRJET_LIBCUDA": str(LIBRARY),
        "CUFILE_USE_PCIP2PDMA": "true",  # or zarrjet would not even try DMA
        "FAKE_CUFILE_ROUTE": route,
        "FAKE_CUFILE_REFUSE": str(refuse),
        "FAKE_CUFILE_FAIL": fail,
        **variables,
    }
