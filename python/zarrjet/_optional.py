"""Packages that may be absent, and that importing zarrjet must not load."""

import importlib
import sys
from types import ModuleType

from zarrjet.errors import MissingDependencyError


def import_optional(name: str, advice: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingDependencyError(f"{name} cannot be imported ({error}). {advice}") from error


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: a framework's array cannot exist unless the framework is loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
