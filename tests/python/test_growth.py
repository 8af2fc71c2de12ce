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
    assert int(run_python(PEAK + code, tmp_path).stdout) < 16 * len(text)


@pytest.mark.parametrize(
    "work", ["array[:]", "immutable[:]", "array[64 * i : 64 * (i + 1), 0] = 2"]
)
def test_many_contexts_share_the_descriptors(tmp_path, work):
    code = """
        import concurrent.futures, resource, sys, threading, numpy as np, zarrjet as zj
        path, count = sys.argv[1], 12
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        zj.create(path, data=np.ones((64 * count, 2)), chunks=(1, 2), device="cpu")
        together = threading.Barrier(count, timeout=20)

        def use(i):
            with zj.Context("cpu", threads=2) as context:
                array, immutable = context.open(path, mode="r+"), context.open(path, immutable=True)
                together.wait()
                try:
                    exec(sys.argv[2])
                finally:
                    together.wait()

        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            list(pool.map(use, range(count)))
        print(zj.open(path, device="cpu")[:].sum())
    """
    assert run_python(code, tmp_path / "a", work).stdout.split() == [
        "2304.0" if "=" in work else "1536.0"
    ]


def test_a_rank_takes_its_share_of_the_cores():
    code = "import zarrjet as zj; print(zj.Context('cpu').threads)"
    alone = int(run_python(code).stdout)
    assert int(run_python(code, LOCAL_WORLD_SIZE="2").stdout) == max(1, alone // 2)
