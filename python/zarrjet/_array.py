"""Arrays: their description, and the ways to index them."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from zarrjet import _native
from zarrjet._element import element_of
from zarrjet._frameworks import Framework
from zarrjet._indexing import as_tuple, implied_view, outer_view, outer_view_and_key, point_view
from zarrjet._node import Node, Origin
from zarrjet._reader import Reader
from zarrjet._view import View
from zarrjet.errors import SelectionError

if TYPE_CHECKING:
    from zarrjet._context import Context

T = TypeVar("T")


class Indexer(Generic[T]):
    """Gives a function the syntax of indexing."""

    __slots__ = ("_function",)
    __iter__ = None

    def __init__(self, function: Callable[[Any], T]) -> None:
        self._function = function

    def __getitem__(self, key: Any) -> T:
        return self._function(key)


class Array(Node):
    """A Zarr array, from `open` or a group. Indexing reads it, by zarr-python's rules."""

    def __init__(
        self,
        native: _native.Node,
        origin: Origin,
        path: str,
        context: Context,
        framework: Framework,
    ) -> None:
        super().__init__(native, origin, path, context, framework)
        self._info = native.array
        self._shape = self._info.shape
        self._element = element_of(self._info.descriptor)
        self._reader = Reader(context, framework, self._element, self.location)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The data type of results, which always have native byte order."""
        return self._element.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the whole array once read."""
        return self.size * self._element.size

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The innermost chunk shape, or None where chunks vary."""
        return self._info.chunks if self.shape else ()

    @property
    def shards(self) -> tuple[int, ...] | None:
        """The outermost shard shape, or None without shards or where they vary."""
        return self._info.shards

    @property
    def fill_value(self) -> Any:
        """The value of absent chunks.

        Where v2 metadata has none it is None, and they read as zeros, or as NaT for dates and
        durations.
        """
        data = self._info.fill_value
        return None if data is None else self._element.scalar(data)

    @property
    def dimension_names(self) -> tuple[str | None, ...] | None:
        return self._info.dimension_names

    @property
    def codecs(self) -> list[dict[str, Any]]:
        """The codecs in the form of Zarr v3 metadata, whichever version the array has."""
        codecs: list[dict[str, Any]] = json.loads(self._info.codecs)
        return codecs

    @property
    def gpu_decodable(self) -> bool:
        """Whether a GPU can decode the chunks, going by the metadata."""
        return self._info.gpu_decodable

    @property
    def lazy(self) -> Indexer[View]:
        """Selects as `oindex` does, but returns a View and reads nothing."""
        return Indexer(self._lazy)

    @property
    def oindex(self) -> Indexer[Any]:
        """Reads an outer selection: an integer, slice, list or mask for each dimension."""
        return Indexer(lambda key: self._read(outer_view, key))

    @property
    def vindex(self) -> Indexer[Any]:
        """Reads points: an integer array for each dimension, or one mask of the whole array."""
        return Indexer(lambda key: self._read(point_view, key))

    def ranges(self, starts: Any, stops: Any, axis: int = 0) -> View:
        """`View.ranges` of the whole array. It reads nothing."""
        return self._lazy(...).ranges(starts, stops, axis)

    def __getitem__(self, key: Any) -> Any:
        view = _native.select_basic(self._native, key)
        if view is None:
            return self._read(implied_view, key)
        values = self._reader.read(view)
        if values.ndim == 0 and self._gives_scalar(key, values):
            return values[()]
        return values

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self._lazy(...).__array__(dtype, copy)

    def __repr__(self) -> str:
        shards = f" shards={self.shards}" if self.shards else ""
        return (
            f"<zarrjet.Array {self.location!r} {self.shape} {self._element.name} "
            f"chunks={self.chunks}{shards} on {self.context.device}>"
        )

    def _lazy(self, key: Any) -> View:
        view, key = outer_view_and_key(self._native, key)
        return View(view, self._reader, ("select_outer", ("array", self, self._shape), key))

    def _read(self, select: Callable[[_native.Node, Any], _native.View], key: Any) -> Any:
        """Strings in `key` name fields of a structured data type."""
        items = as_tuple(key)
        fields = [item for item in items if isinstance(item, str)]
        if not fields:
            return self._reader.read(select(self._native, key))
        if unknown := set(fields).difference(self.dtype.names or ()):
            raise SelectionError(f"data type {self._element.name} has no field {min(unknown)!r}")
        rest = tuple(item for item in items if not isinstance(item, str))
        view = _native.select_basic(self._native, rest) if select is implied_view else None
        values = self._reader.read(view or select(self._native, rest))
        return values[fields[0] if len(fields) == 1 else fields]

    def _gives_scalar(self, key: Any, values: Any) -> bool:
        """zarr-python gives a 0-d array for plain integers alone, and otherwise a scalar."""
        if not isinstance(values, np.ndarray) or self._element.dlpack_type is None:
            return False
        return not self.shape or not all(isinstance(item, int) for item in as_tuple(key))
