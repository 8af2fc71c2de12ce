"""A rectilinear grid costs what its metadata does, however many chunks a run holds."""

import json
import os

import numpy as np
import pytest

import zarrjet as zj
from backends import run_python
from zarrjet._core.rectilinear import Runs


def test_runs_agree_with_the_list_of_their_lengths(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(100):
        pairs = rng.integers(1, 4, (4, 2)).tolist()
        runs, lengths = Runs(pairs), np.repeat(*np.transpose(pairs))
        changes = {int(i): int(rng.integers(1, 4)) for i in rng.integers(0, len(lengths), 3)}
        runs, lengths[list(changes)] = runs.replaced(changes), list(changes.values())
        extent = int(rng.integers(0, lengths.sum() + 1))
        array = zj.create(
            tmp_path,
            shape=extent,
            dtype="u1",
            chunks=[runs.to_json()],
            overwrite=True,
            fsync=False,
            device="cpu",
        )
        pairs = array._native.chunk_runs(0)
        assert Runs(pairs).pairs == pairs
        runs, stops = Runs(pairs), np.minimum(lengths.cumsum(), extent)
        offsets = sorted({0, *stops.tolist()})
        assert [runs.offset(i) for i in range(runs.count + 1)] == offsets
        assert [runs.length(i) for i in range(runs.count)] == np.diff(offsets).tolist()
        holders = np.repeat(range(runs.count), np.diff(offsets)).tolist()
        assert [runs.index_at(i) for i in range(offsets[-1])] == holders


@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizers cannot run under a cap"
)
def test_no_part_of_the_package_expands_a_run(tmp_path):
    pytest.importorskip("dask")
    (tmp_path / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
    grid = {"kind": "inline", "chunk_shapes": [[2, [4, 2**40]]]}
    for name, length in {"long": 2**42, "short": 9}.items():
        (tmp_path / name / "c").mkdir(parents=True)
        (tmp_path / name / "c/1").write_bytes(bytes([1, 2, 3, 4]))
        stored = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [length],
            "data_type": "uint8",
            "chunk_grid": {"name": "rectilinear", "configuration": grid},
            "chunk_key_encoding": {"name": "default"},
            "fill_value": 0,
            "codecs": [{"name": "bytes"}],
            "dimension_names": [f"{name}_x"],
        }
        (tmp_path / name / "zarr.json").write_text(json.dumps(stored))
    run_python(f"""if True:
        import os, resource, shutil, dask.array, xarray as xr, zarr
        import zarrjet as zj
        from zarrjet.cli import main

        os.chdir({str(tmp_path)!r})
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
        expected = [0, 0, 1, 2, 3, 4, 0, 0, 0]
        engine = {{"engine": "zarrjet", "device": "cpu"}}
        ds = xr.open_dataset(".", **engine)
        assert (ds.long.encoding["chunks"], ds.long[:9].values.tolist()) == ((4,), expected)
        ds = xr.open_dataset(".", chunks={{}}, drop_variables="long", **engine)
        assert (ds.short.chunks, ds.short.values.tolist()) == (((2, 4, 3),), expected)
        assert main(["info", "."]) == main(["verify", "."]) == 0
        for options in [], ["--compressors=gzip"], ["--chunks=2"], ["--chunks=3", "--shards=auto"]:
            assert main(["copy", "short", "copy", "--device=cpu", "--overwrite", *options]) == 0
            assert zj.open("copy", device="cpu")[:].tolist() == expected
        packed = shutil.make_archive("packed", "zip", "long")
        assert main(["verify", packed]) == main(["copy", packed, "whole", "--device=cpu"]) == 0
        assert zj.open("whole", device="cpu")[:9].tolist() == expected
        zarr.config.set({{"array.rectilinear_chunks": True}})
        zarr.config.set({{"codec_pipeline.path": "zarrjet.zarr.CodecPipeline"}})
        array = zarr.open_array("long", mode="r+")
        array[2**41] = 7
        assert (array[:9].tolist(), zj.open("long", device="cpu")[2**41]) == (expected, 7)
    """)
