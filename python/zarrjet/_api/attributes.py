"""The user attributes of an array or group."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self


class Attributes(dict[str, Any]):
    """The `attrs` of an array or group: a dict whose every change is stored at once.

    A change keeps what other writers have set. Changing a list or dict inside a value stores
    nothing, so assign it again.
    """

    def __init__(
        self, values: Mapping[str, Any], store: Callable[[Mapping[str, Any], Iterable[str]], None]
    ) -> None:
        """`store(updates, removed)` makes a change, and calls `_show` with what is then stored."""
        super().__init__(values)
        self._store = store

    def __setitem__(self, name: str, value: Any) -> None:
        self._store({name: value}, ())

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._store({}, (name,))

    def __ior__(self, other: Any) -> Self:  # type: ignore[override, misc]
        self.update(other)
        return self

    def update(self, *args: Any, **kwargs: Any) -> None:
        """As a dict's, in one write."""
        self._store(dict(*args, **kwargs), ())

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            self[name] = default
        return self[name]

    def pop(self, name: str, /, *default: Any) -> Any:
        if default and name not in self:
            return default[0]
        value = self[name]
        del self[name]
        return value

    def popitem(self) -> tuple[str, Any]:
        if not self:
            raise KeyError("there are no attributes")
        name = next(reversed(self))
        return name, self.pop(name)

    def put(self, values: Mapping[str, Any]) -> None:
        """Replaces all the attributes in one step."""
        self._store(values, [name for name in self if name not in values])

    def clear(self) -> None:
        self._store({}, list(self))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)

    def _show(self, values: Mapping[str, Any]) -> None:
        """Another thread never misses an attribute that stays."""
        super().update(values)
        for name in self.keys() - values.keys():
            super().__delitem__(name)
