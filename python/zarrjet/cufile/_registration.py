"""Buffers and streams that cuFile keeps resources for."""

from typing import Any, Self

from zarrjet._interop.arguments import stream_handle
from zarrjet._interop.libraries import locate_cufile
from zarrjet._native import cufile as native
from zarrjet.cufile._buffers import find_span
from zarrjet.errors import ArgumentError


class Registration:
    """Keeps its buffer or stream alive, and registered until it is closed or dropped.

    Let the transfers that use it end first.
    """

    def __init__(self, registration: native.Registration) -> None:
        self._native: native.Registration | None = registration

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._native is None

    def close(self) -> None:
        """Ends the registration, as leaving a `with` block does."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def register_buffer(buf: Any) -> Registration:
    """Spares transfers with any part of `buf` cuFile's own staging buffers.

    It is slow and takes BAR1 space, so it suits memory that is used again and again.
    """
    span = find_span(buf, None, 0, None, filled=False)
    if span.size == 0:
        raise ArgumentError("an empty buffer cannot be registered")
    locate_cufile()
    return Registration(native.register_buffer(span.address, span.size, span.owner))


def register_stream(stream: Any) -> Registration:
    """Sets cuFile's resources aside for `stream`, so that no transfer on it waits to get them."""
    locate_cufile()
    return Registration(native.register_stream(stream_handle(stream), stream))
