"""The host's compressors and checksums against zarr-python's, and the settings that they refuse."""

import lzma

import numcodecs as nc
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, run_python
from codec_cases import (
    CHECKSUMS,
    COMPRESSORS,
    SHAPE,
    as_v3,
    codec,
    label,
    smooth,
)
from host_writes import assert_same_bytes, create, edit, v2, write, write_alone, write_both

pytestmark = [
    pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning"),
    pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


MORE_COMPRESSORS = [
    nc.Zstd(-5),
    nc.LZ4(acceleration=9),
    nc.GZip(0),
    nc.Zlib(-1),
    nc.BZ2(9),
    nc.LZMA(check=lzma.CHECK_SHA256, preset=9 | lzma.PRESET_EXTREME),
    nc.LZMA(lzma.FORMAT_ALONE, filters=[{"id": lzma.FILTER_LZMA1, "mf": lzma.MF_HC4, "depth": 3}]),
]


@pytest.mark.parametrize("compressor", COMPRESSORS + MORE_COMPRESSORS, ids=label)
def test_compressors(tmp_path, compressor):
    values = np.tile(smooth("f4")[:1, :10], (21, 5))
    values[12:] = np.random.default_rng(0).random((9, 50))
    if (
        compressor.codec_id == "lzma"
        and compressor.filters
        and compressor.format != lzma.FORMAT_RAW
    ):
        # numcodecs writes such chunks, but cannot read them.
        chunk = write_alone(tmp_path, values, **v2(compressor, chunks=SHAPE))
        assert lzma.decompress(chunk, compressor.format) == values.tobytes()
        return
    write_both(tmp_path / "3", values, compressors=as_v3(compressor))
    ours, theirs = write_both(tmp_path, values, **v2(compressor))
    assert sum(map(len, ours.values())) < 1.15 * sum(map(len, theirs.values()))
    assert_same(zj.open(tmp_path / "ours", device="cpu")[...], values)


@pytest.mark.parametrize(
    ("make", "levels"),
    [(nc.Zstd, (-20, 19)), (nc.GZip, (0, 9)), (nc.Zlib, (1, 9)), (nc.LZ4, (200, 1))],
)
def test_levels_count(tmp_path, make, levels):
    values = np.random.default_rng(0).integers(0, 4, 20_000, "u1")
    loose, tight = (write_alone(tmp_path / str(n), values, **v2(make(n))) for n in levels)
    assert len(tight) < len(loose)


@pytest.mark.parametrize("checksum", [True, False])
def test_zstd_frames_have_a_checksum_when_asked(tmp_path, checksum):
    compressor = codec("zstd", level=1, checksum=checksum)
    frame = write_alone(tmp_path, smooth("f4"), compressors=compressor)
    assert bool(frame[4] & 4) == checksum


@pytest.mark.parametrize("cname", nc.blosc.list_compressors())
def test_blosc_headers_follow_the_configuration(tmp_path, cname):
    values = smooth("i4").ravel()
    cases = [("noshuffle", 4, 0), ("shuffle", 3, 5), ("bitshuffle", 4, 9), ("shuffle", 300, 1)]
    for shuffle, typesize, clevel in cases:
        blosc = codec(
            "blosc", cname=cname, clevel=clevel, shuffle=shuffle, typesize=typesize, blocksize=1024
        )
        path = tmp_path / str(clevel)
        ours, theirs = write_both(path, values, compressors=blosc)
        header = bytearray(theirs["c/0"][:8])
        if cname == "blosclz" and clevel > 0:  # c-blosc stores as it is what would shrink little
            header[2] = header[2] & ~2 | ours["c/0"][2] & 2
        assert ours["c/0"][:8] == header
        if clevel > 0 and shuffle != "bitshuffle":
            assert ours["c/0"][8:12] == theirs["c/0"][8:12]


def test_a_blosc_write_leaves_the_environment_alone(tmp_path):
    """c-blosc describes the processor if it finds this variable when it first unshuffles."""
    create(tmp_path, smooth("f4"), **v2(nc.Blosc("blosclz"), chunks=SHAPE))[...] = smooth("f4")
    code = """
        import os, sys, zarrjet as zj
        array = zj.open(sys.argv[1], "r+", device="cpu")
        os.environ["BLOSC_PRINT_SHUFFLE_ACCEL"] = "1"
        array[0, 0] = 1
    """
    assert run_python(code, tmp_path).stdout == ""


@pytest.mark.parametrize("distance", [1, 3, 31, 8190, 8191, 8192, 8193, 8448, 65535, 73726, 73727])
def test_c_blosc_decodes_blosclz_matches(tmp_path, distance):
    rng = np.random.default_rng(distance)
    pieces = []
    for length in (4, 8, 9, 10, 263, 264, 265, 519, 20_000):
        # The zeros keep the search from speeding up, and so from passing over the match.
        period = np.zeros(distance, "u1")
        period[:length] = rng.integers(1, 256, min(length, distance), "u1")
        pieces += [np.resize(period, distance + length), rng.integers(0, 256, length % 70, "u1")]
    values = np.concatenate(pieces)
    compressor = nc.Blosc("blosclz", 9, nc.Blosc.NOSHUFFLE, blocksize=values.size)
    chunk = write_alone(tmp_path, values, **v2(compressor))
    assert compressor.decode(chunk) == values.tobytes()
    assert len(chunk) < values.size - 5000


def test_c_blosc_decodes_random_blosclz_streams(tmp_path):
    rng = np.random.default_rng(0)
    for trial in range(150):
        values = rng.integers(1, rng.choice([3, 20, 256]), 128 + trial**2 * 5, "u1")
        for _ in range(trial % 40):
            source, target = sorted(rng.integers(0, values.size, 2))
            length = min(rng.choice([4, 6, 9, 300, 9000]), values.size - target)
            values[target : target + length] = values[source : source + length].copy()
        compressor = nc.Blosc("blosclz", 9, nc.Blosc.NOSHUFFLE, blocksize=values.size)
        chunk = write_alone(tmp_path / str(trial), values, **v2(compressor))
        assert compressor.decode(chunk) == values.tobytes(), trial


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        ("f8", []),
        ("f8", [nc.FixedScaleOffset(0, 10, "f8", "u2")]),
        ("f4", [nc.BitRound(3)]),
        ("f4", [nc.Shuffle(4)]),
        ("f4", [nc.CRC32(), nc.Delta("i2")]),
        ("T", [nc.VLenUTF8()]),
        ("U2", [nc.Categorize(list(map(str, range(100))), "U2", "u2")]),
    ],
)
def test_v2_blosc_takes_the_item_size_of_the_last_filter(tmp_path, dtype, filters):
    values = smooth("i2").astype(dtype) if dtype in ("T", "U2") else smooth(dtype)
    ours, theirs = write_both(tmp_path, values, **v2(*filters, nc.Blosc()))
    assert ours["0.0"][3] == theirs["0.0"][3]


@pytest.mark.parametrize("v2_codec", [*CHECKSUMS, nc.Base64(), nc.Shuffle(1)], ids=label)
def test_checksums_and_base64(tmp_path, v2_codec):
    for size in (1, 12, 131):
        values = np.random.default_rng(size).integers(1, 256, size, "u1")
        assert_same_bytes(tmp_path / str(size), values, **v2(v2_codec))
    if v2_codec.codec_id != "base64":
        compressors = [as_v3(v2_codec), {"name": "crc32c"}]
        assert_same_bytes(tmp_path / "v3", smooth("i2"), compressors=compressors)


@pytest.mark.parametrize(
    ("v2_codec", "key", "value"),
    [
        (nc.Blosc(), "cname", "brotli"),
        (nc.Blosc(), "clevel", 10),
        (nc.Zstd(), "level", "high"),
        (nc.Zstd(), "checksum", "often"),
        (nc.GZip(), "level", 13),
        (nc.LZ4(), "acceleration", []),
        (nc.BZ2(), "level", 0),
        (nc.LZMA(), "preset", 77),
        (nc.LZMA(), "check", 99),
        (nc.BitRound(23), "keepbits", None),
        (nc.Quantize(9, "f4"), "digits", "many"),
    ],
    ids=label,
)
def test_a_bad_encoder_setting_stops_only_writes(tmp_path, v2_codec, key, value):
    values = np.arange(1, 9, dtype="f4")
    create(tmp_path, values, **v2(v2_codec, None))[...] = values
    edit(tmp_path, lambda document: document["filters"][0].update({key: value}))
    message = f"{v2_codec.codec_id}.*{key}"
    with pytest.raises((zj.MetadataError, zj.UnsupportedError), match=message):
        write(tmp_path, values + 1)
    assert_same(zj.open(tmp_path, device="cpu")[...], values)


@pytest.mark.parametrize(
    ("size", "v2_codec", "message"),
    [
        (2**31, nc.Blosc(), "Blosc takes at most"),
        (2**31 - 2**20, nc.LZ4(), "LZ4 takes at most"),
        (7, nc.Shuffle(4), "7 bytes cannot be shuffled"),
    ],
)
def test_chunks_that_a_codec_cannot_take(tmp_path, size, v2_codec, message):
    zarr.create_array(tmp_path, shape=(size,), chunks=(size,), dtype="u1", **v2(v2_codec))
    with pytest.raises(zj.UnsupportedError, match=message):
        zj.open(tmp_path, mode="r+", device="cpu")[0] = 1
