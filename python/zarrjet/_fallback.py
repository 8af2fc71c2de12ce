"""Warns that work which would run on a GPU runs on the CPU."""

import re
import sys
import warnings

from zarrjet.errors import FallbackWarning

_OWN_PACKAGE = re.compile(r"zarrjet(\._\w+)?")
_warned: dict[str, object] = {}


def warn_once(topic: str, message: str) -> None:
    """Warns about `topic` once per process, at the caller's line outside this package."""
    token = object()
    if _warned.setdefault(topic, token) is not token:
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and _OWN_PACKAGE.fullmatch(frame.f_globals.get("__package__") or ""):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FallbackWarning, stacklevel=level)
