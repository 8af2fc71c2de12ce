"""Keeps a store from running the codecs that make Python objects of its bytes, such as pickle."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from zarrjet.errors import UnsupportedError

_NAMES = {"pickle", "json2", "msgpack2", "vlen-array"}
_MODULES = {"numcodecs.pickles", "numcodecs.json", "numcodecs.msgpacks", "numcodecs.vlen"}
_thread = threading.local()


def _is_object_codec(value: Any) -> bool:
    """Whether it is one, its class, or a name under which one is registered."""
    if isinstance(value, str):
        name = value.removeprefix("numcodecs.")
        registry = getattr(sys.modules.get("numcodecs.registry"), "codec_registry", {})
        return name in _NAMES or (name in registry and _is_object_codec(registry[name]))
    kind = value if isinstance(value, type) else type(value)
    return any(base.__module__ in _MODULES for base in kind.__mro__)


def refuse_object_codecs(root: Any) -> None:
    """Raises if a configuration or a codec leads to one, however deep it wraps it."""
    pending, seen = [root], {}
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if _is_object_codec(value):
            raise UnsupportedError("it is or holds an object codec, such as pickle")
        if isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
        elif hasattr(value, "decode") and not isinstance(value, type):
            pending += getattr(value, "__dict__", {}).values()


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class" and getattr(_thread, "guarded", False):
        raise PermissionError("it unpickles, which a store must not be able to cause")


@functools.cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


@contextlib.contextmanager
def without_unpickling() -> Iterator[None]:
    """For a codec that unpickles unannounced: on this thread, no pickle can name a callable."""
    _start_auditing()
    outer, _thread.guarded = getattr(_thread, "guarded", False), True
    try:
        yield
    finally:
        _thread.guarded = outer
