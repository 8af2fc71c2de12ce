"""`zarrjet copy`, judged by zarr-python, tensorstore and xarray."""

import errno
import fcntl
import itertools
import json
import math
import signal
import struct
import subprocess
import sys
import types
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import tensorstore as ts
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, ShardingCodec, TransposeCodec

import copying
import zarrjet as zj
from backends import assert_same
from stores import sample
from written import document, files_in
from zarrjet._copy import durability, job, staging
from zarrjet._copy.tiles import Tiling
from zarrjet._core.rectilinear import Runs

pytestmark = pytest.mark.filterwarnings(r"ignore:::zarr\.")

VALUES = sample((10, 24, 18))


copy, source, target = copying.copy, copying.source, copying.target


@pytest.fixture
def small_tiles(monkeypatch):
    choose = job.choose_tiling
    monkeypatch.setattr(
        job, "choose_tiling", lambda source, target, _, only: choose(source, target, 12000, only)
    )


def make(path, values=VALUES, **options):
    return zarr.create_array(path, data=values, **{"chunks": (2, 8, 9)[: values.ndim]} | options)


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())


def interrupt(monkeypatch, copy, options="", steps=3):
    """Runs a copy until the disk fills at a step of its journal."""
    record, count = staging.Staging.record_step, itertools.count()

    def failing(self):
        if next(count) == steps:
            raise OSError(errno.ENOSPC, "no room", "disk")
        record(self)

    with monkeypatch.context() as patched:
        patched.setattr(staging.Staging, "record_step", failing)
        copy(options, error="no room")


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize(
    ("before", "options", "expected"),
    [
        ({}, "--chunks -1,5,4", {"chunks": (10, 5, 4), "shards": None}),
        ({}, "--shards 4,-1,10", {"chunks": (2, 8, 9), "shards": (4, 24, 18)}),
        ({"shards": (4, 16, 9)}, "--chunks t=3", {"chunks": (3, 8, 9), "shards": (6, 16, 9)}),
        ({"shards": (4, 16, 9)}, "--shards none", {"chunks": (2, 8, 9), "shards": None}),
        ({"shards": (4, 16, 9)}, "--zarr-format 2", {"chunks": (2, 8, 9), "shards": None}),
        ({"filters": TransposeCodec(order=(2, 1, 0))}, "--zarr-format 2", {"order": "F"}),
        ({"zarr_format": 2, "order": "F"}, "--chunks 5,5,5", {"order": "F"}),
        (
            {"zarr_format": 2, "order": "F", "compressors": numcodecs.Blosc("lz4", shuffle=-1)},
            "--zarr-format 3 --chunks 5,6,6 --shards 10,12,18",
            {"chunks": (5, 6, 6), "shards": (10, 12, 18)},
        ),
        (
            {},
            "--compressors blosc-lz4,crc32c --chunks auto",
            {
                "compressors": lambda c: (
                    (c[0].to_dict()["configuration"]["cname"], len(c)) == ("lz4", 2)
                )
            },
        ),
        ({}, "--compressors none", {"compressors": ()}),
        (
            {"zarr_format": 2},
            '--compressors {"id":"zlib","level":7}',
            {"compressors": (numcodecs.Zlib(7),)},
        ),
    ],
)
def test_layouts_change_as_asked(copy, source, target, device, before, options, expected):
    names = {} if "zarr_format" in before else {"dimension_names": ("t", "y", "x")}
    make(source, fill_value=-3, attributes={"big": 2**70}, **before, **names)
    result = copy(f"{options} --device {device}")
    array = zarr.open_array(target, mode="r")
    for name, value in expected.items():
        assert value(getattr(array, name)) if callable(value) else getattr(array, name) == value
    assert (array.fill_value, array.attrs["big"]) == (-3, 2**70)
    assert_same(array[:], VALUES)
    driver = "zarr3" if array.metadata.zarr_format == 3 else "zarr"
    assert_same(
        ts.open({"driver": driver, "kvstore": f"file://{target}"}).result().read().result(), VALUES
    )
    assert result["bytes_copied"] == result["bytes"] == VALUES.nbytes
    assert result["stderr"].count("100%") == 1
    assert names_in(target.parent) == ["source", "target"]


def test_a_codec_in_a_shard_may_have_a_null_configuration(copy, source, target):
    values = sample(VALUES.shape, "u1")
    make(source, values, shards=(4, 16, 9), compressors=Crc32cCodec())
    stored = document(source)
    inner = [{"name": name, "configuration": None} for name in ("bytes", "crc32c")]
    stored["codecs"][0]["configuration"]["codecs"] = inner
    (source / "zarr.json").write_text(json.dumps(stored))
    copy("--shards none")
    assert_same(zarr.open_array(target)[:], values)


def test_what_is_not_asked_to_change_stays(copy, source, target):
    inner = ShardingCodec(chunk_shape=(1, 4, 9), codecs=[BytesCodec(endian="big"), BloscCodec()])
    outer = ShardingCodec(chunk_shape=(2, 8, 9), codecs=[inner], index_location="start")
    keys = {"name": "v2", "separator": "/"}
    make(source, chunks=(4, 8, 18), serializer=outer, compressors=None, chunk_key_encoding=keys)
    stored = document(source) | {"extra": {"must_understand": False}}
    (source / "zarr.json").write_text(json.dumps(stored))
    copy()
    assert document(target) == stored
    assert files_in(target).keys() == files_in(source).keys()
    copy("--overwrite --chunks 2,8,9")
    (shard,) = document(target)["codecs"]
    assert shard["configuration"]["index_location"] == "start"
    assert shard["configuration"]["codecs"] == [
        codec.to_dict() for codec in zarr.open_array(source).metadata.codecs[0].codecs[0].codecs
    ]
    assert_same(zarr.open_array(target)[:], VALUES)


@pytest.mark.usefixtures("small_tiles")
def test_a_rectilinear_grid_stays_or_becomes_regular(copy, source, target):
    with zarr.config.set({"array.rectilinear_chunks": True}):
        make(source, chunks=[[1, 6, 3], [8, 8, 8], [2, 16]], compressors=Crc32cCodec())
        copy("--compressors gzip")
        assert files_in(target).keys() == files_in(source).keys()
        assert_same(zarr.open_array(target)[:], VALUES)
    copy("--overwrite --zarr-format 2 --chunks 4,4,4")
    assert_same(zarr.open_array(target)[:], VALUES)


@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2), (2, 2)])
def test_every_kind_of_array_crosses_versions(copy, source, target, before, after):
    arrays = {
        "text": np.array(["", "é", "abc"], np.dtypes.StringDType()),
        "fixed": np.array(["", "é", "abc"]),
        "raw": np.array([b"a", b"bc", b""]),
        "dates": np.array(["2020-01-01", "NaT", "1970-01-01"], "M8[s]"),
        "big-endian": np.arange(5, dtype=">i4"),
        "records": np.array([(1, 2.5)] * 3, [("a", "<i2"), ("b", "<f8")]),
        "deep/er/complex": np.array([1j, -0.0, np.nan], "c8"),
        "scalar": np.array(7.5),
        "empty": np.zeros((0, 3), "?"),
    }
    root = zarr.create_group(source, zarr_format=before, attributes={"title": "all kinds"})
    for name, values in arrays.items():
        root.create_array(name, data=values)
    root["deep"].attrs["nan"] = math.nan
    result = copy(f"--zarr-format {after} --chunks 2")
    copied = zarr.open_group(target, mode="r", zarr_format=after)
    for name, values in arrays.items():
        assert_same(
            np.asarray(
                copied[name][...], values.dtype.newbyteorder("=") if name == "big-endian" else None
            ),
            values,
            name,
        )
    assert (copied["dates"].chunks, dict(copied["scalar"].attrs)) == ((2,), {})
    assert dict(copied.attrs) == {"title": "all kinds"}
    assert math.isnan(copied["deep"].attrs["nan"])
    assert copied.metadata.consolidated_metadata is None
    assert (result["arrays"], result["groups"]) == (9, 3)


@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2)])
def test_xarray_reads_the_same_dataset(copy, source, target, before, after):
    gaps = np.array([[0, 1.5, np.nan], [2, np.nan, 0]])
    dataset = xr.Dataset(
        {
            **dict.fromkeys(["plain", "masked", "packed"], (("t", "x"), gaps)),
            "counts": ("x", [0, 1, 2]),
            "crs": ((), 0),
        },
        coords={"t": np.array(["2020-01-01", "2020-01-02"], "M8[ns]"), "x": ["a", "", "c"]},
    )
    packed = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -99}
    encoding = {"masked": {"_FillValue": -9999.0}, "packed": packed}
    dataset.to_zarr(source, zarr_format=before, encoding=encoding, consolidated=True)
    copy(f"--zarr-format {after} --chunks x=2")
    copied = xr.open_zarr(target, zarr_format=after, consolidated=True, chunks=None).load()
    xr.testing.assert_identical(copied, dataset)
    assert (copied.counts.dtype, copied.packed.encoding["chunks"]) == (np.int64, (2, 2))
    assert copied.masked.encoding["_FillValue"] == -9999


def test_consolidated_metadata_is_made_anew_or_left_out(copy, source, target):
    root = zarr.create_group(source, zarr_format=2)
    root.create_array("summarised", data=np.arange(3))
    zarr.consolidate_metadata(source)
    (source / "summarised/.zarray").unlink()
    root.create_array("later", data=np.arange(4))
    copy()
    copied = zarr.open_group(target, use_consolidated=True)
    assert {name: a[:].sum() for name, a in copied.arrays()} == {"later": 6, "summarised": 3}
    copy("--overwrite --no-consolidate")
    assert not (target / ".zmetadata").exists()


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize(("with_gap", "version"), [(False, 2), (False, 3), (True, 3)])
@pytest.mark.parametrize(
    "lossy", [numcodecs.BitRound(3), numcodecs.FixedScaleOffset(0, 2, dtype="<f4", astype="u1")]
)
def test_a_lossy_filter_stays_only_if_it_changes_no_value(
    copy, source, target, lossy, with_gap, version
):
    values = np.linspace(0, 100, VALUES.size, dtype="f4").reshape(VALUES.shape)
    array = make(source, values, zarr_format=2, filters=lossy, fill_value=-9999)
    if with_gap:  # it reads as a value that the filter cannot give back
        (source / "4.2.1").unlink()
    result = copy(f"--chunks 3,7,7 --zarr-format {version}")
    copied = zarr.open_array(target)
    assert_same(copied[:], array[:])
    assert (lossy.codec_id in json.dumps(document(target))) != with_gap
    assert ("without its filters" in result["stderr"]) == with_gap
    assert result["bytes_copied"] == values.nbytes
    copy("--overwrite --no-filters")
    assert zarr.open_array(target).filters == ()


def test_kvikios_codecs_become_standard_ones(copy, source, target):
    values = np.arange(100, dtype="<i4")
    make(source, values, chunks=(100,), zarr_format=2, compressors=numcodecs.LZ4())
    kvikio = {"compressor": {"id": "nvcomp_batch", "algorithm": "lz4"}}
    (source / ".zarray").write_text(json.dumps(document(source) | kvikio))
    copy()
    assert_same(zarr.open_array(target)[:], values)


@pytest.mark.parametrize(
    ("shape", "written", "read", "limit", "first"),
    [
        ((60, 60), (4, 1), (6, 60), 1000, (12, 60)),
        ((1000, 90), (1000, 1), (1, 90), 40_000, (1000, 32)),
        ((50, 7), (20, 20), (3, 3), 10, (20, 7)),
        ((10,), (Runs([1, 6, 3]),), (1,), 6, (1,)),
    ],
)
def test_tiles_cover_the_array_once_and_suit_both_grids(shape, written, read, limit, first):
    boxes, visits = list(Tiling(shape, written, read, limit)), np.zeros(shape)
    for box in boxes:
        visits[box] += 1
    assert (visits == 1).all()
    assert visits[boxes[0]].shape == first


def test_memory_stays_bounded_and_the_source_is_decoded_once(copy, source, target, monkeypatch):
    values = np.broadcast_to(np.arange(4096, dtype="u2"), (6000, 4096))
    make(source, values, chunks=(300, 512))
    read, sizes = zj.View.read, []
    monkeypatch.setattr(zj.View, "read", lambda v, **k: sizes.append(v.nbytes) or read(v, **k))
    stats = copy("--chunks 200,1024 --memory 32MiB")["stats"]
    assert 3 * max(sizes) + stats["peak_host_memory"] <= 32 << 20 < values.nbytes
    assert stats["bytes_decoded_cpu"] == values.nbytes
    assert np.array_equal(zarr.open_array(target)[:], values)


def test_a_killed_copy_resumes_where_it_stopped(copy, source, target, monkeypatch, small_tiles):
    make(source)
    make(target, np.arange(3))
    code = """if True:
        import sys
        from os import getpid, kill
        from zarrjet.cli import main
        from zarrjet._copy import job, staging
        choose, record = job.choose_tiling, staging.Staging.record_step
        job.choose_tiling = lambda read, target, _, only: choose(read, target, 12000, only)
        staging.Staging.record_step = lambda s: record(s) if s.done < 3 else kill(getpid(), 9)
        main(sys.argv[1:])
    """
    options = "--overwrite --chunks 2,6,6 --device cpu"
    command = [sys.executable, "-c", code, "copy", source, target, *options.split()]
    assert subprocess.run(command, check=False, timeout=60).returncode == -signal.SIGKILL
    assert zarr.open_array(target)[:].tolist() == [0, 1, 2]
    (staging.Staging.folder_of(target) / "new/c/.zarrjet-draft-1").write_bytes(b"half a chunk")
    result = copy(options)
    assert 0 < result["bytes_resumed"] == VALUES.nbytes - result["bytes_copied"] < VALUES.nbytes
    assert_same(zarr.open_array(target)[:], VALUES)
    assert names_in(target.parent) == ["source", "target"]
    assert not list(target.rglob(".*"))


@pytest.mark.parametrize("failing", ["target", "new", "spare"])
def test_a_copy_stopped_while_it_replaces_the_old_one_finishes(
    copy, source, target, monkeypatch, failing
):
    def stopping(action):
        def call(path, *arguments):
            if path.name == failing and path.exists():
                raise KeyboardInterrupt
            return action(path, *arguments)

        return call

    make(source)
    make(target, np.arange(3))
    with monkeypatch.context() as patched:
        patched.setattr(Path, "rename", stopping(Path.rename))
        patched.setattr(staging, "_remove", stopping(staging._remove))
        copy("--overwrite", error="interrupted")
    assert copy("--overwrite")["bytes_copied"] == 0
    assert_same(zarr.open_array(target)[:], VALUES)
    assert names_in(target.parent) == ["source", "target"]


@pytest.mark.usefixtures("small_tiles")
def test_only_the_same_copy_resumes(copy, source, target, monkeypatch, tmp_path):
    array = make(source)
    make(tmp_path / "twin")
    interrupt(monkeypatch, copy, "--chunks 2,6,6")
    assert not target.exists()
    copy("--chunks 2,6,9 --overwrite", error="differs in --chunks")
    copy("--chunks 2,6,6", paths=(tmp_path / "twin", target), error="differs in the source")
    with (staging.Staging.folder_of(target) / "journal").open("a") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        copy("--chunks 2,6,6 --restart", error="another copy")
    array[0] = 5
    copy("--chunks 2,6,6", error="has changed since")
    array.attrs["units"] = "K"
    copy("--chunks 2,6,6", error="differs in the source's metadata")
    assert copy("--chunks 2,6,6 --restart --fsync")["bytes_resumed"] == 0
    assert_same(zarr.open_array(target)[:], array[:])


def test_a_damaged_source_leaves_no_destination(copy, source, target):
    make(source)
    (source / "c/3/1/1").write_bytes(struct.pack("<Q", 1))
    copy(error="c/3/1/1")
    assert not target.exists()


def test_nothing_is_lost_to_a_wrong_destination(copy, source, target, tmp_path):
    zarr.create_group(source).create_array("a", data=np.arange(3))
    make(target, np.arange(4))
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis").write_text("years")
    (tmp_path / "link").symlink_to(source)
    before = files_in(tmp_path)
    copy(error="--overwrite replaces it")
    for name in ("papers", "papers/thesis"):
        copy("--overwrite", paths=(source, tmp_path / name), error="not a Zarr array or group")
    for paths in [(source, source), (source, tmp_path / "link/b"), (source / "a", source)]:
        copy("--overwrite", paths=paths, error="one holds the other")
    (source / "linked").symlink_to(target)
    copy("--overwrite", error="one holds the other")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--chunks 2,2", "no array has 2 dimensions"),
        ("--shards depth=2", "no array has a dimension named 'depth'"),
        ("--chunks 2,0,2", "'0' is not a positive length"),
        ("--shards auto --zarr-format 2", "v2 has no shards"),
        ("--compressors squash", "squash"),
        ("--compressors {", "is not JSON"),
        ("--consolidate", "only a group"),
        ("--memory 1MiB", "at least 32MiB"),
    ],
)
def test_options_that_do_not_fit_leave_nothing(copy, source, options, error):
    make(source)
    copy(options, error=error)
    assert names_in(source.parent) == ["source"]


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("synced", ["never", "once", "always"])
def test_after_a_reboot_only_synced_tiles_count(copy, source, target, monkeypatch, synced):
    make(source)
    clock = itertools.chain([0, 0] if synced == "once" else [], [0, 100], itertools.repeat(100))
    ticks = itertools.repeat(0) if synced == "never" else clock
    monkeypatch.setattr(durability, "time", types.SimpleNamespace(monotonic=ticks.__next__))
    interrupt(monkeypatch, copy, "--fsync" * (synced == "always"), steps=4)
    chunks = sorted(staging.Staging.folder_of(target).glob("new/c/*/*/*"))
    for chunk in {"never": chunks, "once": chunks[-1:], "always": []}[synced]:
        chunk.unlink()
    monkeypatch.setattr(durability, "boot_id", lambda: "another")
    assert (copy()["bytes_resumed"] > 0) == (synced != "never")
    assert_same(zarr.open_array(target)[:], VALUES)


def test_a_copy_is_synced_before_it_replaces_another(copy, source, target, monkeypatch):
    make(source)
    seen = []
    monkeypatch.setattr(staging, "sync_file_system", lambda _: seen.append(target.exists()))
    copy()
    copy("--overwrite")
    assert seen == [True]


def test_a_copy_into_a_group_reaches_its_consolidated_metadata(copy, source, target, zarr_format):
    make(source, zarr_format=zarr_format)
    root = zarr.create_group(target, zarr_format=zarr_format)
    for name in ("U", "deep/old", "a"):
        root.create_array(name, data=np.arange(3))
    zarr.consolidate_metadata(target)
    before = list(zarr.open_group(target).array_keys())
    copy("--overwrite", paths=(source, target / "deep/old"))
    copy(paths=(source, target / "deep/new"))
    assert zarr.open_group(target, use_consolidated=True)["deep/new"].shape == VALUES.shape
    copy(paths=(target / "deep", target / "twin"))
    root = zarr.open_group(target, use_consolidated=True)
    assert_same(root["deep/old"][...], VALUES)
    assert_same(root["twin/new"][...], VALUES)
    assert list(root.array_keys()) == before


@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2)])
def test_variables_keep_their_order(copy, source, target, before, after):
    dataset = xr.Dataset({name: ("x", [1.0]) for name in ("U", "oceQnet", "Eta")})
    dataset.to_zarr(source, zarr_format=before, consolidated=True)
    copy(f"--zarr-format {after}")
    assert list(xr.open_zarr(target)) == list(xr.open_zarr(source)) == ["Eta", "oceQnet", "U"]


@pytest.mark.parametrize(
    "names", [{"dimension_names": ["x"]}, {"attributes": {"_ARRAY_DIMENSIONS": ["x"]}}]
)
def test_an_array_that_joins_a_v2_dataset_keeps_its_zeros(copy, source, target, names):
    make(source, np.arange(3), **names)
    zarr.create_group(target, zarr_format=2)
    copy("--zarr-format 2", paths=(source, target / "counts"))
    assert xr.open_zarr(target, consolidated=False).counts.values.tolist() == [0, 1, 2]


@pytest.mark.parametrize("options", ["", "--chunks 7,3 --shards 14,9", "--zarr-format 2"])
def test_a_sparse_array_costs_what_it_stores(copy, source, target, options, monkeypatch):
    array = zarr.create_array(source, shape=(10**9, 10**6 + 1), chunks=(4, 5), dtype="i2")
    places = [np.s_[:6, :6], np.s_[-6:, -6:]]
    for place in places:
        array[place] = sample((6, 6), "int16")
    read, sizes = zj.View.read, []
    monkeypatch.setattr(zj.View, "read", lambda v, **k: sizes.append(v.nbytes) or read(v, **k))
    result = copy(options)
    assert result["bytes_copied"] == result["bytes"] > 10**10 * sum(sizes)
    for place in np.s_[:20, :20], np.s_[-20:, -20:]:
        assert_same(zarr.open_array(target)[place], array[place])


def test_absent_chunks_are_written_where_the_fill_value_changes(copy, source, target):
    options = {"dtype": "i2", "fill_value": 7, "dimension_names": ["x"]}
    zarr.create_array(source, name="a", shape=(130,), chunks=(2,), **options)[0] = 1
    copy("--zarr-format 2 --chunks 10")
    assert zarr.open_array(target / "a")[:].tolist() == [1] + [7] * 129


@pytest.mark.parametrize("text", ["", '{"metadata": {"a', "[]", '{"metadata": [1]}'])
def test_damaged_consolidated_metadata_is_made_anew(copy, source, target, text):
    zarr.create_array(source, name="a", data=np.arange(3), zarr_format=2)
    (source / ".zmetadata").write_text(text)
    copy()
    assert zarr.open_consolidated(target)["a"][:].tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["copy.zip", "copy.OZX", "copy.zip/inner"])
def test_no_folder_is_named_as_a_zip_file(copy, source, name):
    make(source)
    copy(paths=(source, source.parent / name), error="named as a zip file")
    assert names_in(source.parent) == ["source"]
