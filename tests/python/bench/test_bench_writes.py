"""The benchmark's sections for writes notice what they claim to check."""

import numpy as np
import pytest

import benchmarks
import zarrjet as zj
from benchmarks import CASES, checks_of, flip_last_bit
from zarrjet import bench

root, run = benchmarks.root, benchmarks.run


def test_the_write_sections_report_every_case(run, device):
    written = run(f"--json --device {device} --sections write")
    assert written.returncode == 0, written.stderr
    assert [check["name"].split()[0] for check in checks_of(written)] == [
        "weather",
        "ocean",
        "zstd",
    ]
    for figures in (check["figures"] for check in checks_of(written)):
        assert 0.9 < figures["bytes_written"] / figures["stored_bytes"] <= 1
        assert figures["speedup"] == figures["tensorstore_ms"] / figures["ms"]

    tried = run(f"--json --device {device} --sections codecs --cases crops --runs 1")
    assert tried.returncode == 0, tried.stderr
    ratios = {check["name"]: check["figures"]["ratio"] for check in checks_of(tried)}
    assert len(ratios) == len(bench.codecs.candidates())
    assert (
        1
        < ratios["crops, blosc-lz4, shuffle, 64 KiB"]
        < ratios["crops, blosc-zstd, shuffle, 64 KiB"]
    )


def test_the_written_layouts_are_read_back_by_both_peers(run, device):
    result = run(f"--json --device {device} --sections write-layouts rollout --runs 1")
    assert result.returncode == 0, result.stderr
    *rows, rollout = checks_of(result)
    assert [row["name"].split()[0] for row in rows] == list(bench.catalog.WRITTEN)
    for name, row in zip(bench.catalog.WRITTEN, rows, strict=True):
        peers = "zarr-python" if CASES[name].store.filters else "tensorstore and zarr-python"
        assert row["measured"].endswith(f"read by {peers}")
        assert row["figures"]["stored_bytes"] == row["figures"]["bytes_written"]
    figures, state = rollout["figures"], CASES["ocean"].nbytes / CASES["ocean"].store.shape[0]
    assert figures["bytes_encoded_gpu"] + figures["bytes_encoded_cpu"] >= state


def test_a_rollout_that_loses_a_step_fails_the_run(run, monkeypatch):
    write = zj.Array.write_async
    monkeypatch.setattr(zj.Array, "write_async", lambda a, t, state: t == 3 or write(a, t, state))
    result = run("--sections rollout --runs 1")
    assert (result.returncode, result.stdout.count("WRONG VALUES")) == (1, 1)


@pytest.mark.parametrize("section", ["write", "write-layouts", "codecs"])
def test_one_wrongly_written_bit_fails_the_run(run, monkeypatch, section):
    def write(array, key, values):
        values = values.copy()
        flip_last_bit(values)
        array.write(key, values)

    monkeypatch.setattr(zj.Array, "__setitem__", write)
    monkeypatch.setattr(bench.codecs, "candidates", lambda: [bench.codecs.Candidate("zstd")])
    result = run(f"--cases weather --sections {section}")
    assert (result.returncode, result.stdout.count("WRONG VALUES")) == (1, 1)


def test_a_larger_store_misses_the_target_wherever_it_is_written(root, monkeypatch):
    sizes = iter([1000, 1101])
    monkeypatch.setattr(bench.writes, "stored_bytes", lambda _: next(sizes))
    monkeypatch.setattr(bench.writes, "_SHARED_MEMORY", root / "absent")
    before, store = sorted(root.iterdir()), CASES["ocean"].store
    with zj.Context("cpu") as context:
        check = bench.writes.check_write(context, root, store, runs=1)
        with pytest.raises(FileExistsError, match="in the way"):
            bench.writes.time_zarrjet_write(context, root, store, np.zeros(store.shape))
    assert (check.correct, check.met) == (True, False)
    assert f"in {root} (" in check.measured
    assert sorted(root.iterdir()) == before
