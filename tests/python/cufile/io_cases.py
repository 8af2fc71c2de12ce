"""What each I/O path must do. A process loads one cuFile, so its checks run in a child:

python io_cases.py BACKEND DIRECTORY CHECK...
"""

import os
import shutil
import sys
from pathlib import Path

import numcodecs as nc
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import LEAST_MEMORY, Backend, assert_same, counting
from codec_cases import codec, shard
from library import SUPPORT
from stores import BYTES, CRC32C, blosc, blosc_starts, sample, write_v2
from written import assert_stored, files_in

PATHS = ("posix", "direct", "cufile", "remote", "other")
VALUES = sample((500, 333))
CHUNKS = (301, 333)
LARGE = sample((24, 131_101))
LZ4 = codec("blosc", cname="lz4", clevel=5, shuffle="shuffle", typesize=4, blocksize=0)
ZSTD = codec("zstd", level=1, checksum=True)
LAYOUTS = {
    "plain": {"compressors": None},
    "blosc-lz4": {"compressors": [LZ4]},
    "blosc-zstd": {"compressors": "blosc-zstd"},
    "zstd": {"compressors": [ZSTD]},
    "lz4": {"compressors": nc.LZ4(), "zarr_format": 2},
    "shards": {"chunks": (50, 111), "shards": (300, 333), "compressors": [ZSTD]},
    "index first": {
        "chunks": (300, 333),
        "serializer": shard([50, 111], BYTES, LZ4, index_location="start"),
        "compressors": None,
    },
}


def share(growth, path, verb="read"):
    """The part of the bytes that took `path`. Every byte must have taken exactly one."""
    total = growth[f"bytes_{verb}"]
    assert total == sum(growth[f"bytes_{verb}_{name}"] for name in PATHS) > 0
    return growth[f"bytes_{verb}_{path}"] / total


def read_parts(context, path, values=VALUES):
    array = context.open(path)
    with counting(context) as growth:
        assert_same(array[...], values, path.name)
        assert_same(array[290:310:3, 7:-20], values[290:310:3, 7:-20], path.name)
        assert_same(array.oindex[[0, 5, -1], -1:], values[[0, 5, -1], -1:], path.name)
    return growth


def write_whole(backend, context, path, values=VALUES, **options):
    array = context.create(path, shape=values.shape, dtype="f4", **{"chunks": CHUNKS} | options)
    before = sum(map(len, files_in(path).values()))
    with counting(context) as growth:
        array[...] = backend.to_device(values)
    assert growth["bytes_written"] == sum(map(len, files_in(path).values())) - before
    assert_stored(path, values, path.name, by_tensorstore=False)
    return growth


def write_layouts(backend, context, root):
    """Yields the counters of a whole write in each layout, and checks a merge and a read of it."""
    for name, options in LAYOUTS.items():
        yield write_whole(backend, context, root / name, **options)
        values = VALUES.copy()
        values[290:310, 5:200] = 1
        values[:50] = 0  # so some inner chunks are absent
        array = context.open(root / name, "r+")
        array[290:310, 5:200] = backend.to_device(values[290:310, 5:200])
        array[:50] = backend.to_device(values[:50])
        assert_stored(root / name, values, name, by_tensorstore=False)
        read_parts(context, root / name, values)
    assert not list(root.rglob(".zarrjet-*"))


def codecs(backend, root):
    """The payload of every codec of the GPU's comes by cuFile, and never crosses as an upload."""
    context = backend.new_context(io="cufile")
    compressors = [None, nc.Zstd(3), nc.Zstd(3, checksum=True), nc.LZ4(), nc.GZip(), nc.Zlib()]
    compressors += [blosc(name, how) for name in ("lz4", "zstd", "zlib") for how in (1, 2)]
    compressors += [blosc("lz4", clevel=0)]
    values = VALUES.copy()
    values[:99].view("u4")[...] = np.random.default_rng(0).integers(0, 2**32, (99, 333))  # raw
    paths = [
        write_v2(root / str(i), values, CHUNKS, compressor=c) for i, c in enumerate(compressors)
    ]
    paths.append(write_v2(root / "shuffled", values, CHUNKS, filters=[nc.Shuffle(4)]))
    paths.append(root / "sharded")
    zarr.create_array(paths[-1], data=values, chunks=(50, 111), shards=(300, 333))
    for path in paths:
        growth = read_parts(context, path, values)
        assert share(growth, "cufile") > 0.99, (path, growth)  # all but indexes and tables
        assert growth["bytes_to_gpu"] == growth["bytes_decoded_cpu"] == 0, (path, growth)

    for name in ("snappy", "deflate", "lz4-bare"):
        path = shutil.copytree(SUPPORT / "kvikio" / f"batch-{name}.zarr", root / name)
        with counting(context) as growth:
            assert_same(context.open(path)[...], zj.open(path, device="cpu")[...])
        assert share(growth, "cufile") == 1


def through_the_host(backend, root):
    """What the host must see is read by it, visibly, and damage is still explained."""
    context = backend.new_context(io="cufile")
    for i, compressor in enumerate([nc.BZ2(1), nc.CRC32()]):
        path = write_v2(root / str(i), VALUES, CHUNKS, compressor=compressor)
        assert share(read_parts(context, path), "posix") == 1
    with counting(context) as growth:
        assert_same(context.open(write_v2(root / "2", VALUES), framework="numpy")[...], VALUES)
    assert share(growth, "posix") == (backend.name == "cuda")  # the emulated GPU's is host memory

    def two_frames(data):
        return nc.Zstd().encode(data[:4000]) + nc.Zstd().encode(data[4000:])

    path = write_v2(root / "frames", VALUES, CHUNKS, compressor=nc.Zstd(), encode=two_frames)
    growth = read_parts(context, path)
    assert share(growth, "posix") == share(growth, "cufile") == 0.5
    assert growth["bytes_decoded_cpu"] == 0

    path = write_v2(root / "damaged", VALUES, CHUNKS, compressor=blosc("lz4"))
    stored = bytearray((path / "1.0").read_bytes())
    stored[blosc_starts(stored)[1] + 3] = 0x7F  # a stream's length
    (path / "1.0").write_bytes(stored)
    with pytest.raises(zj.CorruptChunkError, match=r"damaged/1\.0"):
        context.open(path)[...]

    growth = write_whole(backend, context, root / "crc", compressors=[ZSTD, CRC32C])
    assert share(growth, "posix", "written") == 1


def writes(backend, root):
    for encoder in ("auto", "native"):
        context = backend.new_context(io="cufile", encoder=encoder)
        for growth in write_layouts(backend, context, root / encoder):
            assert share(growth, "cufile", "written") > 0.99, growth
            # "auto" brings a sample to the host, to check the stored size.
            assert encoder == "auto" or growth["bytes_from_gpu"] < 1000


def budgets(backend, root):
    """Reads and writes of many times the staging memory, and the GPU cache behind them."""
    options = {"chunks": (3, 50_001), "shards": (12, 150_003), "compressors": [LZ4]}
    context = backend.new_context(io="cufile", **LEAST_MEMORY)
    assert share(write_whole(backend, context, root, LARGE, **options), "cufile", "written") > 0.99
    context = backend.new_context(io="cufile", gpu_cache="32MiB", **LEAST_MEMORY)
    array = context.open(root, immutable=True)
    for cached in (False, True):
        with counting(context) as growth:
            assert_same(array[...], LARGE)
        assert growth["bytes_read"] == 0 if cached else share(growth, "cufile") > 0.99
    assert 0 < context.stats()["peak_gpu_memory"] <= 16 << 20


def refused(backend, root):
    """`root` is on a file system that cuFile refuses."""
    path = write_v2(root / "a", LARGE, (2, 131_101))
    array = backend.new_context(io="cufile").open(path, "r+")
    with pytest.raises(zj.StoreError, match=r"a/\d+\.0: .*cuFile.* CU_FILE_[A-Z_]+ \(50") as caught:
        array[...]
    before = files_in(path)
    with pytest.raises(zj.StoreError, match=r"a/0\.0: .*CU_FILE_"):
        array[:2] = backend.to_device(LARGE[2:4])
    assert files_in(path) == before
    auto_takes_posix(backend, root)

    report = zj.doctor(path, device=array.context.device)
    cause = report["trials"]["cufile"]["problem"]
    assert cause in str(caught.value)
    assert cause in report["advice"]
    assert cause in str(report)
    assert report["auto"] == "posix"
    assert report["trials"]["posix"]["bytes"] == LARGE.nbytes


def auto_takes_posix(backend, root):
    context = backend.new_context()
    growth = write_whole(
        backend, context, root / "auto", LARGE, chunks=(2, 131_101), compressors=None
    )
    assert share(growth, "posix", "written") == 1
    assert share(read_parts(context, root / "auto", LARGE), "posix") == 1


def counted_as_compatibility(backend, root):
    context = backend.new_context(io="cufile")
    written = write_whole(backend, context, root, compressors=None)
    read = read_parts(context, root)
    assert share(read, "cufile_compat") == 1, read
    assert share(written, "cufile_compat", "written") == 1, written
    assert read["bytes_read_cufile_dma"] == written["bytes_written_cufile_dma"] == 0


def compatibility(backend, root):
    auto_takes_posix(backend, root)
    report = zj.doctor(root / "auto", device=backend.context().device)
    assert report["trials"]["cufile"]["route"] == "compatibility", str(report)
    assert report["trials"]["cufile"]["bytes_per_second"] > 0
    assert report["auto"] == "posix"
    assert report["dma_obstacle"] in report["advice"]


def dma(backend, root):
    """For the fake alone, whose failures it switches on."""
    options = {"chunks": (2, 131_101), "compressors": None}
    context = backend.new_context(threads=1)
    growth = write_whole(backend, context, root / "a", LARGE, **options)
    assert share(growth, "cufile", "written") == 1
    assert 0.99 < share(growth, "cufile_dma", "written") < 1  # the files' ends are unaligned
    array = context.open(root / "a")
    with counting(context) as growth:
        assert_same(array[:, 3:], LARGE[:, 3:])
    assert share(growth, "cufile_dma") == 1
    for small in (np.s_[:2], np.s_[:, :1000]):
        with counting(context) as growth:
            assert_same(array[small], LARGE[small])
        assert share(growth, "posix") == 1
    assert share(read_parts(backend.new_context(io="posix"), root / "a", LARGE), "posix") == 1

    report = zj.doctor(root / "a", device="cpu")
    assert (report["auto"], report["trials"]["cufile"]["route"]) == ("cufile", "dma")
    assert report["advice"] == []

    os.environ["FAKE_CUFILE_FAIL"] = "cuFileBufRegister:5036"
    assert share(read_parts(backend.new_context(io="cufile"), root / "a", LARGE), "cufile") == 1
    os.environ["FAKE_CUFILE_FAIL"] = "cuFileRead:5030"
    assert share(read_parts(context, root / "a", LARGE), "posix") == 1
    with pytest.raises(zj.Error, match="CU_FILE_INTERNAL_ERROR"):
        backend.new_context(io="cufile").open(root / "a")[...]
    os.environ["FAKE_CUFILE_FAIL"] = "cuFileWrite:5030"
    growth = write_whole(backend, context, root / "b", LARGE, **options)
    assert share(growth, "posix", "written") == 1


def dma_without_statistics(backend, root):
    options = {"chunks": (2, 131_101), "compressors": None}
    context = backend.new_context(threads=1)
    written = write_whole(backend, context, root / "a", LARGE, **options)
    with counting(context) as read:
        assert_same(context.open(root / "a")[:, 3:], LARGE[:, 3:])
    assert share(read, "cufile") == share(written, "cufile", "written") == 1
    assert read["bytes_read_cufile_dma"] == read["bytes_read_cufile_compat"] == 0
    report = zj.doctor(root / "a", device="cpu")
    assert (report["auto"], report["trials"]["cufile"]["route"]) == ("cufile", "unknown")
    assert report["advice"] == []


def no_dma_without_statistics(backend, root):
    auto_takes_posix(backend, root)
    report = zj.doctor(root / "auto", device="cpu")
    assert report["auto"] == "posix"
    assert "compatibility mode" in report["dma_obstacle"]
    assert "1.15" not in str(report)


if __name__ == "__main__":
    backend_name, directory, *checks = sys.argv[1:]
    if backend_name == "emulated":
        os.environ["ZARRJET_EMULATE_GPU"] = "1"  # for the doctor too
    for check in checks:
        globals()[check](Backend(backend_name), Path(directory, check))
