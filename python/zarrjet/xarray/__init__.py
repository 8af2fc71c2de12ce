"""The xarray engine "zarrjet", and the way from its lazy selections to one batched read.

xarray finds the engine by itself, so only `view` needs this import.
"""

from zarrjet.xarray._backend import Backend
from zarrjet.xarray._batch import view

__all__ = ["Backend", "view"]
