"""Recipes: how a view was made, in a form that pickles.

A recipe is `("array", array, shape)`, or `(name, source, *operands)` for the extension's function
of that name, where `source` is a recipe or a list of them. Nothing in it ever changes.
"""

import hashlib
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from zarrjet import _native
from zarrjet._node import Node
from zarrjet.errors import SelectionError, UnsupportedError

Recipe = tuple[Any, ...]


class _Unrecorded:
    def __reduce__(self) -> NoReturn:
        raise UnsupportedError("a view of single points can be read, but not pickled or tokenized")


# For a view of points, whose coordinates are too many to keep a second time.
UNRECORDED: Recipe = (_Unrecorded(),)


def follow(recipe: Recipe) -> Any:
    """The extension's view for a recipe, or its node for a bare array."""
    name, source, *operands = recipe
    if name == "array":
        return _with_shape(source, *operands)
    made = [follow(part) for part in source] if isinstance(source, list) else follow(source)
    return getattr(_native, name)(made, *operands)


def digest(recipe: Recipe) -> str:
    """Equal for equal recipes, in any process."""
    hashed = hashlib.sha256()
    for piece in _pieces(recipe):
        hashed.update(piece)
    return hashed.hexdigest()


def _with_shape(array: Node, shape: tuple[int, ...]) -> _native.Node | _native.View:
    """Cuts off what an array has gained, so that `-1` and `:` keep their meaning."""
    present = array._native.array.shape
    if present == shape:
        return array._native
    if len(present) != len(shape) or any(map(int.__lt__, present, shape)):
        raise SelectionError(
            f"{array.location} had shape {shape} when the view was made, but now has {present}"
        )
    return _native.select_outer(array._native, tuple(map(slice, shape)))


def _pieces(item: Any) -> Iterator[bytes]:
    if isinstance(item, tuple | list):
        yield b"(%d:" % len(item)
        for part in item:
            yield from _pieces(part)
    elif isinstance(item, np.ndarray):
        yield b"[%d:" % item.nbytes
        yield item.tobytes()
    elif isinstance(item, slice):
        yield from _pieces((item.start, item.stop, item.step))
    elif isinstance(item, _Unrecorded):
        item.__reduce__()
    elif isinstance(item, Node):
        yield repr(item.__dask_tokenize__()).encode()
    else:
        yield repr(int(item) if isinstance(item, np.integer) else item).encode() + b","
