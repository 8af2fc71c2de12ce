"""Keeps what a framework does for a read or a write from spoiling the capture of a CUDA graph."""

import ctypes
import functools
from typing import Any

from zarrjet.errors import ArgumentError

_RELAXED = 2  # CU_STREAM_CAPTURE_MODE_RELAXED


class RelaxedCapture:
    """Lets this thread grow a framework's pool while another captures, as the library's may."""

    __slots__ = ("_changed", "_mode", "_on_gpu")

    def __init__(self, on_gpu: bool = True) -> None:
        self._on_gpu = on_gpu
        self._mode = ctypes.c_int(_RELAXED)

    def __enter__(self) -> None:
        self._changed = self._on_gpu and _exchange_mode()(ctypes.byref(self._mode)) == 0

    def __exit__(self, *exception: object) -> None:
        if self._changed:
            _exchange_mode()(ctypes.byref(self._mode))


def refuse_capturing(capturing: bool) -> None:
    """For the current stream: another that is made to wait for it would join its capture."""
    if capturing:
        raise ArgumentError(
            "the current stream is capturing a CUDA graph; a graph cannot hold a read, "
            "so start it outside the capture"
        )


@functools.cache
def _exchange_mode() -> Any:
    # A framework that has GPU memory has loaded the driver. PyDLL keeps the GIL.
    return ctypes.PyDLL("libcuda.so.1").cuThreadExchangeStreamCaptureMode
