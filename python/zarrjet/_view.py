"""Views: selections that are described first and read later, in one plan."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from zarrjet import _native
from zarrjet._frameworks import Framework
from zarrjet._future import Future
from zarrjet._reader import Reader
from zarrjet.errors import ArgumentError


class View:
    """What to read, from `Array.lazy`, `stack` or `concat`. It is immutable, and reusable."""

    __slots__ = ("_native", "_reader")

    def __init__(self, native: _native.View, reader: Reader) -> None:
        self._native = native
        self._reader = reader

    @property
    def shape(self) -> tuple[int, ...]:
        return self._native.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._reader.element.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._reader.element.size

    def read(
        self, *, framework: Framework | None = None, out: Any = None, stream: Any = None
    ) -> Any:
        """Reads the view. On return the values are in place for every stream.

        Args:
            framework: Whose array to return, in place of the one given to `open`.
            out: An array to fill and return, with the view's shape and data type: a NumPy array,
                or any writable DLPack or `__cuda_array_interface__` object. It may be strided.
                After an error its content is unspecified.
            stream: GPU memory is written only after the work already queued on this stream. The
                default is the current stream of the result's framework.
        """
        return self._reader.read(self._native, framework, out, stream)

    def read_async(
        self, *, framework: Framework | None = None, out: Any = None, stream: Any = None
    ) -> Future:
        """Starts `read` and returns at once. `out` holds the values once `result()` returns."""
        return self._reader.read_async(self._native, framework, out, stream)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ArgumentError("reading from a store always makes a copy")
        return np.asarray(self.read(framework="numpy"), dtype)

    def __repr__(self) -> str:
        reader = self._reader
        return f"<zarrjet.View {self.shape} {reader.element.name} on {reader.context.device}>"


def stack(views: Iterable[View], axis: int = 0) -> View:
    """Joins views of one shape and data type along a new axis.

    They may come from different arrays on one device. The first gives the context and framework.
    """
    return _join(_native.stack, views, axis)


def concat(views: Iterable[View], axis: int = 0) -> View:
    """Joins views of one data type along an axis that they have, and otherwise as `stack` does."""
    return _join(_native.concat, views, axis)


def _join(
    join: Callable[[Sequence[_native.View], int], _native.View], views: Iterable[View], axis: int
) -> View:
    parts = list(views)
    if not parts:
        raise ArgumentError("there are no views to join")
    for part in parts:
        if not isinstance(part, View):
            raise TypeError(f"expected views such as a.lazy[0], not a {type(part).__name__}")
    reader = parts[0]._reader
    for part in parts:
        if part._reader.device != reader.device:
            raise ArgumentError(
                f"views on {reader.context.device} and {part._reader.context.device} "
                "cannot be joined"
            )
    return View(join([part._native for part in parts], operator.index(axis)), reader)
