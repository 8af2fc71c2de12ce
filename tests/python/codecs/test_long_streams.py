"""Chunks that are long enough for several workers to fetch and for many teams to decode."""

import numcodecs
import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, counting
from stores import unsized_zstd, write_v2

MIB = 1 << 20
#: Two chunks, whose stored sizes are several parts of a fetch and no multiple of one.
COUNTS = np.random.default_rng(0).poisson(9000, (2, 1_700_003)).astype("u2")
CHUNKS = (1, COUNTS.shape[1])
COMPRESSORS = {
    "zstd": numcodecs.Zstd(1, checksum=True),
    "gzip": numcodecs.GZip(1),
    "zlib": numcodecs.Zlib(1),
    "lz4": numcodecs.LZ4(),
}


def assert_read_on_gpu(context, path, values):
    with counting(context) as growth:
        assert_same(context.open(path)[...], values)
    assert growth["bytes_decoded_gpu"] == values.nbytes
    assert growth["bytes_decoded_cpu"] == growth["bytes_retried_on_cpu"] == 0


@pytest.mark.parametrize("name", COMPRESSORS)
def test_each_codec(gpu_backend, tmp_path, name):
    write_v2(tmp_path, COUNTS[:1], CHUNKS, compressor=COMPRESSORS[name])
    assert_read_on_gpu(gpu_backend.context(), tmp_path, COUNTS[:1])


@pytest.mark.parametrize("io", ["posix", "direct"])
@pytest.mark.parametrize("threads", [1, 2, 8])
def test_each_byte_is_fetched_once(backend, tmp_path, threads, io):
    write_v2(tmp_path, COUNTS, CHUNKS, compressor=numcodecs.LZ4())
    stored = [(tmp_path / name).stat().st_size for name in ("0.0", "1.0")]
    assert min(stored) > 2 * MIB
    with backend.new_context(threads=threads, io=io, decoder="host") as context:
        array = context.open(tmp_path)
        with counting(context) as growth:
            assert_same(array[...], COUNTS)
    assert growth["bytes_read"] == sum(stored)


def test_long_and_short_zstd_frames_in_one_chunk(gpu_backend, tmp_path):
    def encode(raw):
        cuts = [raw[:600_000], raw[600_000:600_010], raw[600_010:1_300_000], raw[1_300_000:]]
        sized = numcodecs.Zstd(1, checksum=True).encode
        return sized(cuts[0]) + sized(cuts[1]) + unsized_zstd(cuts[2]) + sized(cuts[3])

    values = COUNTS[:1, :700_000]
    write_v2(tmp_path, values, values.shape, compressor=numcodecs.Zstd(1), encode=encode)
    assert_read_on_gpu(gpu_backend.forced(), tmp_path, values)


@pytest.mark.parametrize("name", ["zstd", "gzip", "zlib"])
def test_damage_far_from_the_start_is_an_error(gpu_backend, tmp_path, name):
    values = COUNTS[:1, :400_000]
    write_v2(tmp_path, values, values.shape, compressor=COMPRESSORS[name])
    stored = bytearray((tmp_path / "0.0").read_bytes())
    stored[len(stored) * 3 // 4] ^= 0x10
    (tmp_path / "0.0").write_bytes(stored)
    with pytest.raises(zj.CorruptChunkError, match=r"0\.0"):
        gpu_backend.forced().open(tmp_path)[...]
