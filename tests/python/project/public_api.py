"""Finds what is public in Python: each module's `__all__`, and the members of its classes."""

import importlib
import inspect
from dataclasses import dataclass

MODULES = ("zarrjet", "zarrjet.torch", "zarrjet.xarray", "zarrjet.zarr", "zarrjet.cufile")
#: The constructors of the other classes take the library's own objects.
CONSTRUCTED = {"Context", "ViewDataset", "File", "Batch"}
#: Special methods that give a class a syntax.
PROTOCOLS = {
    f"__{name}__"
    for name in ("getitem", "setitem", "delitem", "contains", "iter", "len", "enter", "array")
}


@dataclass
class Entry:
    name: str
    #: "class", "function", "method", "property", "field" or "alias"
    kind: str
    value: object
    #: For an alias, the name under which the same object was found first.
    original: str | None = None
    members: tuple = ()

    @property
    def short_name(self):
        return self.name.rpartition(".")[2]

    @property
    def doc(self):
        """Its own docstring, less the signature that nanobind and dataclasses put first."""
        text = self.value.__doc__ or ""
        if text.startswith(f"{self.short_name}("):
            text = text.partition("\n\n")[2]
        return inspect.cleandoc(text)

    def parameters(self):
        """Without `self`. None for what callers do not call, or what the extension defines."""
        function = self.value
        if self.kind == "class":
            function = function.__init__ if function.__name__ in CONSTRUCTED else None
        if not inspect.isfunction(function):
            return None
        parameters = list(inspect.signature(function).parameters.values())
        return parameters if self.kind == "function" else parameters[1:]


def entries(module_name):
    module, seen = importlib.import_module(module_name), {}
    values = {name: getattr(module, name) for name in module.__all__}
    # What has an alias comes first under its own name.
    for name in sorted(values, key=lambda name: name != getattr(values[name], "__name__", name)):
        value, path = values[name], f"{module_name}.{name}"
        if not callable(value):
            continue
        if (first := seen.setdefault(id(value), path)) != path:
            yield Entry(path, "alias", value, first)
        elif inspect.isclass(value):
            yield Entry(path, "class", value, members=tuple(_members(path, value)))
        else:
            yield Entry(path, "function", value)


def _members(path, cls):
    """Those that zarrjet defines, and not those of a base class from elsewhere."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("zarrjet")]
    if issubclass(cls, BaseException):
        own = own[:1]
    found, seen = {}, {}
    for base in own:
        fields = dict.fromkeys(inspect.get_annotations(base))
        found |= {name: value for name, value in (vars(base) | fields).items() if name not in found}
    for name, value in found.items():
        if name.startswith("_") and (name not in PROTOCOLS or value is None):
            continue
        if hasattr(cls.__base__, name) and cls.__base__ not in own and not _explained(value):
            continue
        if value is None or isinstance(value, property):
            native = cls.__module__.startswith("zarrjet._native")
            yield Entry(f"{path}.{name}", "field" if native or not value else "property", value)
        elif (first := seen.setdefault(id(value), name)) != name:
            yield Entry(f"{path}.{name}", "alias", value, f"{path}.{first}")
        else:
            yield Entry(f"{path}.{name}", "method", value)


def _explained(value):
    """An override says what it adds, if anything."""
    return inspect.isfunction(value) and bool(value.__doc__)
