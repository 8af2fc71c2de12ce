"""Fits the pipeline to the installed release of zarr-python."""

import importlib
from typing import NoReturn

from zarrjet._optional import import_optional
from zarrjet.errors import MissingDependencyError

_NEED = "zarrjet.zarr.CodecPipeline needs zarr 3.1 or later"


def load_pipeline() -> type:
    """Registers and returns the pipeline or, under an unfit zarr 3, a class that says why not."""
    version = import_optional("zarr", f"{_NEED}.").__version__
    too_old = f"{_NEED}, but zarr {version} is installed. zarrjet.open works beside any zarr."
    if version.startswith("2."):
        raise MissingDependencyError(too_old)
    if version.startswith("3.0."):  # It gives a pipeline the codecs but not the metadata.
        pipeline = _refusal(too_old)
    else:
        try:
            pipeline = importlib.import_module("zarrjet.zarr._pipeline").CodecPipeline
        except ImportError as error:
            pipeline = _refusal(f"zarrjet.zarr.CodecPipeline cannot use zarr {version}: {error}")
    importlib.import_module("zarr.registry").register_pipeline(pipeline)
    return pipeline


def _refusal(message: str) -> type:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise MissingDependencyError(message)

    constructors = dict.fromkeys(("from_codecs", "from_array_metadata_and_store"), refuse)
    return type("CodecPipeline", (), {"__module__": "zarrjet.zarr", **constructors})
