"""A profiler sees the steps of reads and writes as NVTX ranges."""

import numpy as np
import pytest
import zarr

from backends import run_python
from library import loaded_library

READ = {"allocate", "plan", "fetch", "decode", "place"}
WRITE = {"allocate", "gather", "encode", "store", "commit"}


@pytest.mark.parametrize(
    ("statement", "emulate", "expected"),
    [
        ("array[1:90]", "", READ),
        ("array[1:90]", "1", {*READ, "upload"}),
        ("array[:] = values", "", WRITE),
        ("array[:] = values", "1", WRITE),
        ("array[1:] = values[1:]", "", {*WRITE, "merge", "plan", "fetch", "decode"}),
    ],
)
def test_the_steps_are_ranges(tmp_path, statement, emulate, expected):
    zarr.create_array(tmp_path, data=np.arange(1000, dtype="i4"), chunks=(500,))
    code = f"""
        import sys, numpy, zarrjet

        options = {{"decoder": "native", "encoder": "native"}} if sys.argv[2] else {{}}
        with zarrjet.Context("cpu", **options) as context:
            array, values = context.open(sys.argv[1], "r+"), numpy.ones(1000, "i4")
            {statement}
    """
    printed = run_python(
        code,
        tmp_path,
        emulate,
        NVTX_INJECTION64_PATH=str(loaded_library().with_name("libnvtx_recorder.so")),
        ZARRJET_EMULATE_GPU=emulate,
    ).stdout
    assert set(printed.splitlines()) == {f"zarrjet {name}" for name in expected}
