"""Stores that live in Python: what they share, and mappings."""

import functools
import secrets
import weakref
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

from zarrjet import _native
from zarrjet._calls import Call, Provider, blocking, register


@dataclass(eq=False)
class _Name:
    """The library orders writes by it."""

    text: str


# By the id of the store, which those who hold the name keep alive.
_names: weakref.WeakValueDictionary[int, _Name] = weakref.WeakValueDictionary()


class StoreProvider(Provider):
    ranges = False
    lists = True
    writes = False
    flags = 0

    def __init__(self, store: Any, name: str | None = None) -> None:
        """Without a `name`, it gets one that all providers of that same object share."""
        super().__init__()
        self.store = store
        self._name = _Name(name) if name else _names.setdefault(id(store), self._new_name())
        self.name = self._name.text

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self.name)

    def connect(self) -> _native.Store:
        abilities = self.ranges, self.lists, self.writes, self.flags
        return _native.Store(register(self), self.name, *abilities)

    def _label(self) -> str:
        return type(self.store).__name__

    def _new_name(self) -> _Name:
        return _Name(f"<{self._label()} {secrets.token_hex(6)}>")


class MappingProvider(StoreProvider):
    """Keys are paths such as "a/c/0/1", and only KeyError means that one is absent."""

    def __init__(self, store: Mapping[str, Any], name: str | None = None) -> None:
        super().__init__(store, name)
        self.writes = isinstance(store, MutableMapping)

    def serve(self, calls: list[Call]) -> None:
        for call in calls:
            if type(self.store) is dict:
                self._answer(call)
            else:
                blocking.submit(functools.partial(self._answer, call))

    def _answer(self, call: Call) -> None:
        with self.answering(call):
            if call.operation == "get":
                self._get(call)
            elif call.operation == "list":
                names = {rest.partition("/")[0] for _, rest in self._below(call.key)}
                _native.reply_names(call.ticket, list(names))
            elif call.operation == "walk":
                _native.reply_names(call.ticket, [rest for _, rest in self._below(call.key)])
            else:
                self._change(call)
                _native.reply_done(call.ticket)

    def _get(self, call: Call) -> None:
        try:
            value = self.store[call.key]
        except KeyError:
            _native.reply_absent(call.ticket)
        else:
            _native.reply_bytes(call.ticket, as_buffer(value))

    def _change(self, call: Call) -> None:
        if call.operation == "set":
            self.store[call.key] = self._as_stored(call.value)
            return
        keys = [call.key] if call.operation == "erase" else [k for k, _ in self._below(call.key)]
        for key in keys:
            if key in self.store:
                del self.store[key]

    def _as_stored(self, value: bytes) -> Any:
        """The dict of a zarr MemoryStore must go on holding zarr's buffers."""
        if type(self.store) is dict:
            for document in ("zarr.json", ".zarray", ".zgroup"):
                if make := getattr(self.store.get(document), "from_bytes", None):
                    return make(value)
        return value

    def _below(self, prefix: str) -> Iterator[tuple[str, str]]:
        lead = f"{prefix}/" if prefix else ""
        keys = (key for key in list(self.store) if isinstance(key, str))
        return ((key, key.removeprefix(lead)) for key in keys if key.startswith(lead))


def as_buffer(value: Any) -> memoryview | bytes:
    """A stored value: anything with the buffer protocol, or one of zarr's buffers."""
    if isinstance(value, str):
        return value.encode()
    view = memoryview(value.as_numpy_array() if hasattr(value, "as_numpy_array") else value)
    return view if view.c_contiguous else view.tobytes()
