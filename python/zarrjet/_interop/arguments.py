"""Turns the spellings that callers use for devices, sizes and streams into integers."""

import numbers
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from zarrjet import _native
from zarrjet._fallback import warn_once
from zarrjet.errors import ArgumentError, DeviceError

_SIZE = re.compile(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?)b|b)?", re.IGNORECASE)
_DEVICE = re.compile(r"(?:cuda:)?(\d{1,9})")


def choice(name: str, value: object, options: Sequence[object]) -> int:
    """The position of `value` among `options`."""
    if value not in options:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options.index(value)


def device_ordinal(device: object) -> int:
    if device is None:
        try:
            return _native.current_device()
        except DeviceError as error:
            warn_once(
                "gpu",
                f"zarrjet found no usable GPU, so it reads on the CPU: {error}. "
                'Pass device="cpu" to choose that without this warning.',
            )
            return _native.CPU
    text = str(device)  # an index and a torch.device spell themselves this way too
    if text == "cpu":
        return _native.CPU
    if text == "cuda":
        return _native.current_device()
    if match := _DEVICE.fullmatch(text):
        return int(match[1])
    raise ArgumentError(f'device must be "cpu", "cuda", "cuda:N" or an index, not {device!r}')


def device_label(ordinal: int) -> str:
    return "cpu" if ordinal == _native.CPU else f"cuda:{ordinal}"


def byte_count(name: str, size: int | str | None, *, may_be_zero: bool = False) -> int:
    """Zero, for None, selects the library's default."""
    if size is None:
        return 0
    if match := _SIZE.fullmatch(str(size).strip()):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        count = int(Fraction(number) * (1024 if binary else 1000) ** power)
        if (count > 0 or may_be_zero) and count < 2**63:
            return count
    zero = "0 or " if may_be_zero else ""
    raise ArgumentError(
        f'{name} must be {zero}a positive size such as 1048576 or "4GiB", not {size!r}'
    )


def thread_count(threads: int | None) -> int:
    """Zero, for None, selects the library's default."""
    if threads is None:
        return 0
    if _is_count(threads) and 0 < threads < 2**31:
        return int(threads)
    raise ArgumentError(f"threads must be a positive integer, not {threads!r}")


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if _is_count(value) and value >= least:
        return int(value)
    raise ArgumentError(f"{name} must be an integer of at least {least}, not {value!r}")


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of an integer, a CuPy or PyTorch stream, or any `__cuda_stream__` object."""
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if _is_count(handle) and 0 <= handle < 2**64:
        return int(handle)
    raise ArgumentError(
        "stream must be a CuPy or PyTorch stream, a cudaStream_t as an integer, "
        f"or have __cuda_stream__, but is {stream!r}"
    )


def _is_count(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)
