"""Time, memory and descriptors follow the size of the job."""

import os

import pytest

from backends import run_python

measures_memory = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer keeps what is freed"
)

PEAK = """
        import pathlib, re, sys, numpy as np, zarrjet as zj

        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
"""


@measures_memory
@pytest.mark.parametrize(
    "item",
    ["0", "{n}", '"{n:x}"', "[],{{}}", "[{n}]", "[[[[[[0]]]]]]", '{{"":{n}}}', '"{n:x}":0', '"":0'],
)
def test_a_document_takes_a_few_times_its_size(tmp_path, item):
    items = ",".join(item.format(n=n) for n in range(100_000, 100_000 + 1_000_000 // len(item)))
    value = "{" + items + "}" if item.endswith(":0") else "[" + items + "]"
    text = '{"zarr_format":3,"node_type":"group","attributes":{"x":' + value + "}}"
    (tmp_path / "zarr.json").write_text(text)
    code = """
        context = zj.Context("cpu")
        before = peak()
        context.open(sys.argv[1])
        print(peak() - before)
    """
    print(int(run_python(PEAK + code, tmp_path).stdout) / len(text))
    assert int(run_python(PEAK + code, tmp_path).stdout) < 16 * len(text)
