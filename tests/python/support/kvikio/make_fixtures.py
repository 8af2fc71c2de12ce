"""Writes the stores in this folder with the real KvikIO.

    pip install kvikio-cu12==25.8.0 "zarr<3"    # brings nvCOMP 4.2; needs a GPU
    KVIKIO_COMPAT_MODE=ON python make_fixtures.py FOLDER [NAME...]

The tests take `values` from here, so nothing but NumPy is imported at the top.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np

SHAPE = (130, 300)
# Two pieces of 64 KiB and one of 928 bytes, which lies in the row that does not compress.
CHUNKS = (110, 300)
ONE_PIECE = (50, 300)
PRIVATE = ("ANS", "Bitcomp", "Cascaded", "Gdeflate", "batch-gdeflate")


def values():
    rows, columns = np.indices(SHAPE)
    result = (columns % 5 + 1000 * (rows // 16)).astype("<i4")
    result[CHUNKS[0] - 1] = np.frombuffer(hashlib.shake_128().digest(result[0].nbytes), "<i4")
    return result


def cases():
    """The keywords of `open_cupy_array` for each store."""
    import kvikio.nvcomp  # kvikio.zarr uses this module without importing it
    import kvikio.zarr
    from kvikio.nvcomp_codec import NvCompBatchCodec

    return {
        "default": {},
        "default-one-piece": {"chunks": ONE_PIECE},
        "LZ4": {"compressor": kvikio.zarr.LZ4()},
        "compat-lz4": {"compressor": kvikio.zarr.CompatCompressor.lz4()},
        "batch-lz4": {"compressor": NvCompBatchCodec("lz4")},
        "batch-lz4-bare": {"compressor": NvCompBatchCodec("lz4", {"has_header": False})},
        "batch-zstd": {"compressor": NvCompBatchCodec("zstd")},
        "batch-snappy": {"compressor": NvCompBatchCodec("snappy")},
        "batch-deflate": {"compressor": NvCompBatchCodec("deflate"), "chunks": ONE_PIECE},
        "batch-gdeflate": {"compressor": NvCompBatchCodec("gdeflate"), "chunks": ONE_PIECE},
        "ANS": {"compressor": kvikio.zarr.ANS()},
        "Bitcomp": {"compressor": kvikio.zarr.Bitcomp()},
        "Cascaded": {"compressor": kvikio.zarr.Cascaded()},
        "Gdeflate": {"compressor": kvikio.zarr.Gdeflate()},
    }


def write(path, name, keywords):
    import cupy
    from kvikio.zarr import open_cupy_array

    array = open_cupy_array(path, "w", shape=SHAPE, dtype="<i4", **{"chunks": CHUNKS, **keywords})
    if name not in PRIVATE:  # their metadata is all that is read
        array[:] = cupy.asarray(values())
        np.testing.assert_array_equal(cupy.asnumpy(open_cupy_array(path, "r")[:]), values())


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    for name, keywords in cases().items():
        if name in names or not names:
            write(Path(folder, f"{name}.zarr"), name, keywords)
