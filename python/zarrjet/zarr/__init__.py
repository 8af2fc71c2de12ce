"""A codec pipeline that reads and writes zarr-python 3's arrays through zarrjet.

zarr-python imports every installed pipeline, chosen or not. So under any zarr 3 this package
imports cleanly, and an unfit release is an error only for those who choose the pipeline.
"""

from typing import TYPE_CHECKING

from zarrjet.zarr._contexts import use_context
from zarrjet.zarr._release import load_pipeline
from zarrjet.zarr._stats import stats

if TYPE_CHECKING:
    from zarrjet.zarr._pipeline import CodecPipeline
else:
    CodecPipeline = load_pipeline()

__all__ = ["CodecPipeline", "stats", "use_context"]
