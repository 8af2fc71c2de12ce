"""Sizes at and past the limits, and running out of memory or descriptors."""

import json
import os
import time

import numcodecs
import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, counting, run_python
from stores import sample, write_v2

# AddressSanitizer reserves its address space beforehand, and ends a process that maps no more.
# UBSan needs a spare descriptor to check a pointer.
needs_a_cap = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizers cannot run under a cap"
)

CAPPED = """
        import os, pathlib, resource, sys, time, numpy as np, zarrjet as zj

        def cap_memory(room):
            pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
            most = resource.getrlimit(resource.RLIMIT_AS)[1]
            limit = pages * resource.getpagesize() + room if room else most
            resource.setrlimit(resource.RLIMIT_AS, (limit, most))

        def attempt(action):
            try:
                action()
                print("no error")
            except zj.Error as error:
                print(f"{type(error).__name__}: {error}")
"""


def document(shape=(4,), chunks=None, codecs=("bytes",)):
    grid = {"name": "regular", "configuration": {"chunk_shape": chunks or shape}}
    fixed = {"zarr_format": 3, "node_type": "array", "data_type": "uint8", "fill_value": 7}
    varied = {"shape": shape, "chunk_grid": grid, "codecs": codecs}
    return json.dumps(fixed | varied | {"chunk_key_encoding": "v2"})


def sharded(chunks, codecs=("bytes",)):
    configuration = {"chunk_shape": chunks, "codecs": codecs, "index_codecs": ["bytes"]}
    return [{"name": "sharding_indexed", "configuration": configuration}]


def write(path, text, files=()):
    """A file is its bytes, or its size if it is one hole."""
    path.mkdir(exist_ok=True)
    (path / "zarr.json").write_text(text)
    for name, content in dict(files).items():
        with (path / name).open("ab") as file:
            (file.truncate if isinstance(content, int) else file.write)(content)
    return path


@needs_a_cap
def test_what_is_past_a_limit_is_refused_in_little_memory_and_time(tmp_path):
    nested = ["bytes"]
    for _ in range(9):
        nested = sharded([4], nested)
    zstd, past = ["bytes", "zstd"], 2**36 + 1
    unsupported = {
        "the limit is 268435456": (document(), {"zarr.json": 2**28 + 1}),
        "nested more than 128 deep": ("[" * 10**6,),
        "more than 10000000 values": ("[" + "0," * 10**7 + "0]",),
        "33 dimensions; the limit is 32": (document([1] * 33),),
        "nested more than 8 deep": (document(codecs=nested),),
        f"holds {2**62}; the limit is": (document([2**62], [1]),),
        "a chunk is too large": (document([2**32, 2**32]),),
        f"decodes to {past} bytes": (document([past], codecs=zstd),),
        f"decodes to {2 * past} bytes": (document([4 * past], None, sharded([2 * past], zstd)),),
        f"decodes to {3 * past} bytes": (document([3 * past], None, [*sharded([3]), "zstd"]),),
    }
    # Each holds more than the cap leaves room for.
    zeros = bytes(2**20)
    frames, members = numcodecs.Zstd().encode(zeros), numcodecs.GZip().encode(zeros)
    corrupt = {
        "zstd data holds more than the 4096": (document([4096], None, zstd), {"0": frames * 200}),
        "gzip data holds more than the 65536": (
            document([65536], None, ["bytes", "gzip"]),
            {"0": members * 100},
        ),
        "far more than can encode the 4": (document(codecs=zstd), {"0": 2**33}),
        "cannot hold its index": (document([2**61], None, sharded([1])), {"0": 100}),
    }
    cases = unsupported | corrupt
    paths = [write(tmp_path / str(index), *case) for index, case in enumerate(cases.values())]
    code = """
        context = zj.Context("cpu", threads=1)
        context.open(sys.argv[1])[0]
        cap_memory(2**26)
        began = time.process_time()
        for path in sys.argv[2:]:
            attempt(lambda: context.open(path)[0])
        print(time.process_time() - began)
    """
    sound = write(tmp_path / "sound", document(), {"0": b"four"})
    *errors, seconds = run_python(CAPPED + code, sound, *paths).stdout.splitlines()
    for cause, error in zip(cases, errors, strict=True):
        assert error.startswith("CorruptChunkError" if cause in corrupt else "UnsupportedError")
        assert cause in error
    assert float(seconds) < 2


def test_the_longest_dimensions(backend, tmp_path):
    most = 2**62 - 1
    last = f"{most // 2}.{most // 2}"
    write(tmp_path, document([most, most], [2, 2]), {last: bytes([1, 2, 3, 4])})
    array = backend.forced().open(tmp_path)
    assert array.nbytes == most**2
    assert array[-2:, -2:].tolist() == [[7, 7], [7, 1]]
    assert array[:: most - 1, :: -(2**63)].tolist() == [[7], [1]]
    assert array.vindex[[0, most - 1], [most - 1, -1]].tolist() == [7, 1]
    with pytest.raises(zj.Error):
        zj.concat([array.lazy[:, 0]] * 3)


def test_a_chunk_of_more_than_2_to_the_32_elements(backend, tmp_path):
    write(tmp_path, document([2**17, 2**16]), {"0.0": 2**33 - 3})
    with (tmp_path / "0.0").open("ab") as chunk:
        chunk.write(bytes([1, 2, 3]))
    array = backend.forced().open(tmp_path)
    assert array[-1, -4:].tolist() == [0, 1, 2, 3]
    assert array.oindex[[2**16 - 1, 2**17 - 1], [-1]].tolist() == [[0], [3]]


def test_a_shard_of_more_than_4_gib(backend, tmp_path):
    values = sample((3, 5000), "uint8")
    index = []
    write(tmp_path, document(values.shape, None, sharded([1, 5000], ["bytes", "zstd"])))
    with (tmp_path / "0.0").open("wb") as shard:
        for offset, row in zip((0, 2**32 - 100, 5 * 2**30), values, strict=True):
            shard.seek(offset)
            index += offset, shard.write(numcodecs.Zstd().encode(row))
        shard.write(np.array(index, "<u8").tobytes())
    with counting(backend.forced()) as growth:
        assert_same(backend.forced().open(tmp_path)[...], values)
    assert growth["bytes_read"] < 2**20


def test_24_million_chunks_open_in_milliseconds(host, tmp_path, zarr_format):
    options = {"shape": (24_000, 1000, 8), "chunks": (1, 1, 8), "dtype": "u1"}
    host.create(tmp_path, zarr_format=zarr_format, **options)[-1, -1] = 5
    times = []
    for _ in range(5):
        began = time.perf_counter()
        assert host.open(tmp_path)[-1, -2:, 0].tolist() == [0, 5]
        times.append(time.perf_counter() - began)
    assert min(times) < 0.05


SHORTAGES = {
    "descriptors": """
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        try:
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        except OSError:
            pass
        for action in (read, lambda: array.write(0, 1), lambda: context.open(sys.argv[1])):
            attempt(action)
        for descriptor in held:
            os.close(descriptor)
    """,
    "memory": """
        cap_memory(2**22)
        attempt(read)
        cap_memory(None)
    """,
    "threads": """
        cap_memory(2**22)
        attempt(lambda: zj.Context("cpu", threads=64))
        cap_memory(None)
    """,
}


@pytest.mark.parametrize("emulated", [False, True], ids=["host", "emulated"])
@pytest.mark.parametrize(
    ("shortage", "error", "cause"),
    [
        pytest.param("descriptors", "StoreError", "Too many open files", marks=needs_a_cap),
        pytest.param("memory", "OutOfMemoryError", "memory", marks=needs_a_cap),
        pytest.param("threads", "OutOfMemoryError", "cannot start a thread", marks=needs_a_cap),
    ],
)
def test_a_context_outlives_a_shortage(tmp_path, emulated, shortage, error, cause):
    values = np.arange(2**24, dtype="int32") >> 10
    write_v2(tmp_path, values, compressor=numcodecs.Zstd(1))
    before = """
        context = zj.Context("cpu", threads=2)
        array = context.open(sys.argv[1], "r+")
        out = np.empty(2**22, "int32")
        read = lambda: array.lazy[::4].read(out=out)
    """
    after = """
        array[0] = 0
        print(np.array_equal(read(), np.arange(0, 2**24, 4) >> 10))
    """
    code = CAPPED + before + SHORTAGES[shortage] + after
    variables = {"ZARRJET_EMULATE_GPU": "1"} if emulated else {}
    *errors, usable = run_python(code, tmp_path, **variables).stdout.splitlines()
    assert errors
    assert all(line.startswith(error) and cause in line for line in errors), errors
    assert usable == "True"


def test_ranges_look_only_at_the_parts_that_they_touch(host, tmp_path):
    values = np.arange(100, dtype="int32")
    array = host.open(write_v2(tmp_path, values))
    # Parts of many lengths, and some that span them all.
    lengths = np.arange(20_000) % 101
    view = zj.concat(array.lazy[:length] for length in lengths)
    view = zj.stack([view]).pad([(1, 0), (0, 0)])
    expected = np.pad(np.concatenate([values[:n] for n in lengths])[None], [(1, 0), (0, 0)])
    starts = np.random.default_rng(0).integers(0, view.shape[1] - 130, 20_000)
    stops = starts + np.arange(starts.size) % 131
    began = time.process_time()
    cut = view.ranges(starts, stops, axis=1)
    # Comparing each range with each part takes ten times as long, even without a sanitizer.
    assert time.process_time() - began < (10 if "asan" in os.environ.get("LD_PRELOAD", "") else 1)
    assert_same(cut.read(), expected[:, np.concatenate(list(map(np.arange, starts, stops)))])
