"""What the tests of reading and of writing through the codec pipeline share."""

import contextlib

import numcodecs
import numpy as np
import zarr
from zarr.codecs import BloscCodec, GzipCodec, TransposeCodec
from zarr.storage import LocalStore

from zarrjet.zarr import stats

STOCK = {"codec_pipeline.path": "zarr.core.codec_pipeline.BatchedCodecPipeline"}
SHAPE = (11, 14, 9)
LAYOUTS = {
    "v3": {"chunks": (4, 5, 9)},
    "v2": {"chunks": (4, 5, 3), "zarr_format": 2, "compressors": numcodecs.Blosc()},
    "v2 in F order": {"chunks": (4, 5, 3), "zarr_format": 2, "order": "F"},
    "results in F order": {"chunks": (4, 5, 3), "config": {"order": "F"}},
    "shards": {"chunks": (2, 3, 3), "shards": (4, 6, 9), "compressors": BloscCodec()},
    "transposed": {"chunks": (4, 5, 3), "filters": TransposeCodec(order=(2, 0, 1))},
    "rectilinear": {"chunks": [[1, 6, 4], [5, 5, 4], [2, 7]]},
}
ROWS, POINTS = np.arange(11) % 3 == 1, np.arange(np.prod(SHAPE)).reshape(SHAPE) % 17 == 3


class OwnGzip(GzipCodec):
    pass


class Subclass(LocalStore):
    pass


def create(store, values, **options):
    array = zarr.create_array(store, shape=values.shape, dtype=values.dtype, **options)
    array[...] = values
    return array


@contextlib.contextmanager
def served(call, /, handled=0, **fallbacks):
    """Checks who did each "read" or "write" of the block. Yields each counter's growth."""
    before, growth = stats(), {}
    yield growth
    after = stats()
    growth |= {name: n - before[name] for name, n in after.items() if isinstance(n, int)}
    earlier, later = (counts[f"{call}_fallbacks_by_reason"] for counts in (before, after))
    reasons = {r: n - earlier.get(r, 0) for r, n in later.items() if n != earlier.get(r, 0)}
    causes = after[f"{call}_fallback_causes"]
    assert (growth[f"{call}s_handled"], reasons) == (handled, fallbacks), causes
    assert growth[f"{call}s_fallen_back"] == sum(fallbacks.values())
