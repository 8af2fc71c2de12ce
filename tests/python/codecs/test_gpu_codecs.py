"""Under decoder="native" or "nvcomp", every GPU codec is decoded by the GPU alone."""

import gzip
import io
import struct

import numcodecs
import numpy as np
import pytest

from backends import assert_same, counting
from stores import (
    BYTES,
    CRC32C,
    blosc,
    blosc_starts,
    encode_with,
    reverse_blosc_blocks,
    sample,
    unsized_zstd,
    write_v2,
    write_v3,
)

VALUES = sample((500, 333))
CHUNKS = (301, 333)
SKIPPABLE = struct.pack("<2I", 0x184D2A53, 5) + b"notes"
COMPRESSORS = {
    "zstd": numcodecs.Zstd(3),
    "zstd-checksum": numcodecs.Zstd(3, checksum=True),
    "lz4": numcodecs.LZ4(),
    "gzip": numcodecs.GZip(1),
    "zlib": numcodecs.Zlib(1),
    "blosc": blosc("zstd", 2),
    "none": None,
}


def assert_decoded_on_gpu(backend, path, values=VALUES):
    for decoder in ("native", "nvcomp"):
        context = backend.context(decoder)
        array = context.open(path)
        assert array.gpu_decodable
        with counting(context) as growth:
            assert_same(array[...], values, decoder)
            assert_same(array[290:310:3, 7:-20], values[290:310:3, 7:-20], decoder)
        assert growth["bytes_decoded_cpu"] == 0, decoder
        assert growth["bytes_retried_on_cpu"] == 0, decoder
        assert growth["bytes_decoded_gpu"] > 0, decoder


@pytest.mark.parametrize("shuffle", [0, 1, 2])
@pytest.mark.parametrize("cname", ["lz4", "lz4hc", "zstd", "zlib", "blosclz"])
def test_blosc(gpu_backend, tmp_path, cname, shuffle):
    write_v2(tmp_path, VALUES, CHUNKS, compressor=blosc(cname, shuffle))
    assert len(blosc_starts((tmp_path / "0.0").read_bytes())) > 5
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("shuffle", [0, 1, 2])
def test_blosc_snappy(gpu_backend, tmp_path, shuffle):
    tensorstore = pytest.importorskip("tensorstore")
    compressor = {"id": "blosc", "cname": "snappy", "shuffle": shuffle, "blocksize": 16384}
    spec = {
        "driver": "zarr",
        "kvstore": {"driver": "file", "path": str(tmp_path)},
        "metadata": {
            "shape": VALUES.shape,
            "chunks": CHUNKS,
            "dtype": "<f4",
            "compressor": compressor,
        },
    }
    tensorstore.open(spec, create=True).result().write(VALUES).result()
    assert (tmp_path / "0.0").read_bytes()[2] & 0xE2 == 2 << 5  # snappy, and not memcpyed
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("shuffle", [1, 2])
@pytest.mark.parametrize("cname", ["lz4", "zstd"])
@pytest.mark.parametrize(
    ("typesize", "blocksize"),
    [(1, 16384), (2, 16384), (3, 16384), (8, 8192), (24, 16384), (4, 20001), (7, 9999), (4, 136)],
)
def test_blosc_odd_sizes(gpu_backend, tmp_path, cname, shuffle, typesize, blocksize):
    compressor = blosc(cname, shuffle, typesize=typesize, blocksize=blocksize)
    write_v2(tmp_path, VALUES, CHUNKS, compressor=compressor)
    assert (tmp_path / "0.0").read_bytes()[3] == typesize
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("shuffle", [0, 1, 2])
@pytest.mark.parametrize("cname", ["lz4", "zstd"])
def test_blosc_raw_streams(gpu_backend, tmp_path, cname, shuffle):
    values = VALUES.copy()
    values[:200].view("u4")[...] = np.random.default_rng(0).integers(0, 2**32, (200, 333))
    write_v2(tmp_path, values, CHUNKS, compressor=blosc(cname, shuffle))
    stored = (tmp_path / "0.0").read_bytes()
    assert struct.unpack_from("<i", stored, blosc_starts(stored)[0]) == (16384,)
    assert_decoded_on_gpu(gpu_backend, tmp_path, values)


@pytest.mark.parametrize("shuffle", [0, 1, 2])
def test_blosc_memcpyed(gpu_backend, tmp_path, shuffle):
    write_v2(tmp_path, VALUES, CHUNKS, compressor=blosc("lz4", shuffle, clevel=0))
    assert (tmp_path / "0.0").read_bytes()[2] & 0x02
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("cname", ["lz4", "zstd"])
def test_blosc_blocks_out_of_order(gpu_backend, tmp_path, cname):
    codec = blosc(cname)

    def encode(data):
        stored = reverse_blosc_blocks(codec.encode(data))
        assert codec.decode(stored) == data
        return stored

    write_v2(tmp_path, VALUES, CHUNKS, compressor=codec, encode=encode)
    assert_decoded_on_gpu(gpu_backend, tmp_path)


def sized(data):
    return numcodecs.Zstd(3).encode(data)


def checked(data):
    return numcodecs.Zstd(3, checksum=True).encode(data)


ZSTD_FRAMINGS = {
    "unsized": unsized_zstd,
    "sized-frames": lambda d: sized(d[:1001]) + sized(d[1001:250_000]) + sized(d[250_000:]),
    "unsized-frames": lambda d: unsized_zstd(d[:150_001]) + unsized_zstd(d[150_001:]),
    "mixed-frames": lambda d: sized(d[:77]) + unsized_zstd(d[77:200_000]) + checked(d[200_000:]),
    "checked-frames": lambda d: checked(d[:99_999]) + checked(d[99_999:]),
    "skippable": lambda d: SKIPPABLE + sized(d[:5000]) + SKIPPABLE + sized(d[5000:]) + SKIPPABLE,
}


@pytest.mark.parametrize("framing", ZSTD_FRAMINGS)
def test_zstd_framings(gpu_backend, tmp_path, framing):
    codec, encode = numcodecs.Zstd(), ZSTD_FRAMINGS[framing]
    assert codec.decode(encode(VALUES.tobytes())) == VALUES.tobytes()
    write_v2(tmp_path, VALUES, CHUNKS, compressor=codec, encode=encode)
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("shuffle", [None, 4, 3])
@pytest.mark.parametrize("name", COMPRESSORS)
def test_compressors_and_the_shuffle_filter(gpu_backend, tmp_path, name, shuffle):
    filters = [numcodecs.Shuffle(shuffle)] if shuffle else []
    write_v2(tmp_path, VALUES, CHUNKS, compressor=COMPRESSORS[name], filters=filters)
    assert_decoded_on_gpu(gpu_backend, tmp_path)


V3_CODECS = {
    "zstd": [{"name": "zstd", "configuration": {"level": 3, "checksum": False}}],
    "gzip": [{"name": "gzip", "configuration": {"level": 1}}],
    "lz4": [{"name": "numcodecs.lz4", "configuration": {}}],
    "zlib": [{"name": "numcodecs.zlib", "configuration": {"level": 1}}],
    "blosc": [
        {
            "name": "blosc",
            "configuration": {
                "cname": "zstd",
                "clevel": 3,
                "shuffle": "bitshuffle",
                "typesize": 4,
                "blocksize": 16384,
            },
        }
    ],
    "none": [],
}


@pytest.mark.parametrize("name", V3_CODECS)
def test_crc32c_after_a_compressor(gpu_backend, tmp_path, name):
    chain = [codec for codec in (COMPRESSORS[name], numcodecs.CRC32C(location="end")) if codec]
    codecs = [BYTES, *V3_CODECS[name], CRC32C]
    write_v3(tmp_path, VALUES, CHUNKS, codecs=codecs, encode=lambda d: encode_with(chain, d))
    assert_decoded_on_gpu(gpu_backend, tmp_path)


@pytest.mark.parametrize("name", ["a", "ab", "abc", "abcd"])
def test_gzip_header_of_any_length(gpu_backend, tmp_path, name):
    def encode(data):
        stored = io.BytesIO()
        with gzip.GzipFile(name, "wb", 1, stored) as file:
            file.write(data)
        return stored.getvalue()

    write_v2(tmp_path, VALUES, CHUNKS, compressor=numcodecs.GZip(), encode=encode)
    assert_decoded_on_gpu(gpu_backend, tmp_path)


def members(data):
    return gzip.compress(data[:100_000], 1) + gzip.compress(data[100_000:], 1)


@pytest.mark.parametrize(
    ("compressor", "encode"),
    [(numcodecs.GZip(), members), (numcodecs.BZ2(1), None)],
    ids=["gzip-members", "bz2"],
)
def test_other_streams_go_to_the_host(gpu_backend, tmp_path, compressor, encode):
    write_v2(tmp_path, VALUES, CHUNKS, compressor=compressor, encode=encode)
    context = gpu_backend.context("native")
    with counting(context) as growth:
        assert_same(context.open(tmp_path)[...], VALUES)
    assert growth["bytes_decoded_cpu"] >= VALUES.nbytes
    assert growth["bytes_decoded_gpu"] == 0


def test_the_host_decoder_can_be_forced(gpu_backend, tmp_path):
    write_v2(tmp_path, VALUES, CHUNKS, compressor=blosc())
    context = gpu_backend.context("host")
    with counting(context) as growth:
        assert_same(context.open(tmp_path)[...], VALUES)
    assert growth["bytes_decoded_gpu"] == 0
    assert growth["bytes_decoded_cpu"] >= VALUES.nbytes


def test_forcing_holds_for_results_in_host_memory(gpu_backend, tmp_path):
    write_v2(tmp_path, VALUES, CHUNKS, compressor=blosc())
    context = gpu_backend.context("native")
    array = context.open(tmp_path, framework="numpy")
    out = np.zeros((333, 1000), "f4")[:, ::-2].T
    with counting(context) as growth:
        result = array[...]
        assert array.lazy[...].read_async(out=out).result() is out
        assert array[:0].shape == (0, 333)
    assert isinstance(result, np.ndarray)
    assert_same(result, VALUES)
    assert_same(out, VALUES)
    assert growth["bytes_decoded_cpu"] == 0
