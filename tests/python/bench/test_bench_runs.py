"""A run of the benchmark: its cases, its report, and how it fails."""

import itertools
import json
import math
import os
import sys
import tempfile
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import zarr

import benchmarks
import zarrjet as zj
from backends import run_python
from benchmarks import CASES, SCALE, after_each_read, checks_of, flip_last_bit
from zarrjet import bench
from zarrjet.bench import system

root, run = benchmarks.root, benchmarks.run


def test_the_full_sizes_are_the_documented_ones():
    cases = bench.catalog.cases()
    megabytes = {n: math.prod(c.shape) * c.store.dtype.itemsize / 1e6 for n, c in cases.items()}
    assert [round(megabytes[name]) for name in bench.WORKLOADS] == [846, 2, 1728, 829, 268, 1049]
    chunk_kib = {
        n: math.prod(c.store.chunks) * c.store.dtype.itemsize >> 10 for n, c in cases.items()
    }
    assert [chunk_kib[name] for name in bench.GUARDS[:4]] == [32 << 10, 64, 16, 1 << 10]
    assert math.prod(cases["many-chunks"].shape) == 20_000 * 64 * 64


@pytest.mark.parametrize("name", ["surface", "crops", "time-series"])
def test_each_batch_is_new_and_the_same_for_every_reader(name):
    batches = bench.catalog.cases()[name].batches(5)
    assert len({repr(batch) for batch in batches}) == 6
    assert batches == bench.catalog.cases()[name].batches(5)


def test_a_whole_run_reports_every_case(run, root, device):
    result = run(f"--json --device {device} --sections workloads guards memory cpu cold")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    sections = ["cpu"] + ["workloads"] * (device != "cpu")
    sections += ["cold"] * (not system.lives_in_memory(root))
    expected = {*itertools.product(sections, bench.WORKLOADS)}
    expected |= {("guards", name) for name in bench.GUARDS}
    assert {(row["section"], row["case"]) for row in report["rows"]} == expected
    for row in report["rows"]:
        assert row["correct"]
        assert 0 < row["floor_ms"] <= row["zarrjet_ms"] * 1.001
        assert len(row["zarrjet_runs_ms"]) == len(row["tensorstore_runs_ms"]) >= 2
        assert row["stats"]["bytes_read"] > 0
    memory = [check for check in report["checks"] if check["section"] == "memory"]
    assert [check["met"] and check["correct"] for check in memory] == [True] * 8


def test_the_table_goes_to_stdout_and_progress_to_stderr(run):
    result = run("--cases surface one-chunk --sections workloads guards memory")
    assert "cpu/surface" in result.stderr
    assert "cpu/surface" not in result.stdout
    for text in ("speed-up", "one-chunk", "under 16 MB", "GB/s", "bit for bit"):
        assert text in result.stdout


@pytest.mark.parametrize("section", ["cpu", "memory", "layouts"])
def test_one_wrong_bit_fails_the_run(run, monkeypatch, section):
    after_each_read(monkeypatch, flip_last_bit)
    result = run(f"--cases ocean delta --sections {section}")
    assert result.returncode == 1
    assert "WRONG VALUES" in result.stdout
    assert "bit for bit" not in result.stdout


def test_values_left_from_the_previous_batch_do_not_pass(root, device, monkeypatch):
    read, calls = zj.View.read, itertools.count()
    monkeypatch.setattr(zj.View, "read", lambda view, *, out: next(calls) or read(view, out=out))
    with zj.Context(device) as context:
        reference = bench.timing.time_tensorstore(context.device, root, CASES["weather"])
        assert (
            bench.timing.time_zarrjet(context, root, CASES["weather"], reference).correct is False
        )


def test_a_missed_target_fails_the_run_only_with_check(run, monkeypatch):
    after_each_read(monkeypatch, lambda _: time.sleep(0.2))
    lenient, strict = run("--cases time-series"), run("--cases time-series --check")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert "MISSED" in lenient.stdout
    assert "missed targets: guards/time-series" in strict.stderr


def test_a_failed_read_is_reported_and_the_rest_still_run(run, monkeypatch):
    def fail_on_ocean(out):
        if out.shape == CASES["ocean"].shape:
            raise zj.OutOfMemoryError("no room")

    after_each_read(monkeypatch, fail_on_ocean)
    result = run("--cases ocean zstd --sections cpu --json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["errors"]) == (1, ["cpu/ocean: no room"])
    assert [row["case"] for row in report["rows"]] == ["zstd"]


@pytest.mark.parametrize(
    ("case", "counter", "missed"),
    [("ocean", "peak_host_memory", 2), ("surface", "bytes_read", 1)],
)
def test_the_memory_checks_notice_an_excess(run, monkeypatch, case, counter, missed):
    stats = zj.Context.stats
    monkeypatch.setattr(zj.Context, "stats", lambda context: stats(context) | {counter: 1 << 40})
    result = run(f"--cases {case} --sections memory --check")
    assert (result.returncode, result.stdout.count("MISSED")) == (1, missed)


def test_an_absent_package_is_not_an_error(run, monkeypatch):
    for package in ("xarray", "torch"):
        monkeypatch.setitem(sys.modules, package, None)
    result = run("--sections adapters training")
    assert result.returncode == 0
    assert "adapters/weather/xarray: not run, since xarray is not installed" in result.stdout
    assert "training/ocean: not run, since torch is not installed" in result.stdout
    assert "weather through zarr" in result.stdout


def test_a_failure_in_another_package_loses_no_other_result(run, monkeypatch):
    monkeypatch.setattr("xarray.open_dataset", lambda *_, **__: {}["axis"])
    result = run("--sections adapters soak --json")
    assert json.loads(result.stdout)["errors"] == ["adapters/weather/xarray: KeyError: 'axis'"]
    assert [check["section"] for check in checks_of(result)] == ["adapters", "soak", "soak"]
    assert result.returncode == 1


def test_the_chart_draws_each_time_to_scale(run, tmp_path):
    chart = tmp_path / "chart.svg"
    result = run(f"--json --cases ocean --sections workloads streamed --chart {chart}")
    (row,), (streamed,) = json.loads(result.stdout)["rows"], checks_of(result)
    times = [row["tensorstore_ms"], row["zarrjet_ms"], streamed["figures"]["ms"], row["floor_ms"]]
    bars = [float(bar.get("width")) for bar in ElementTree.parse(chart).findall("{*}rect[@x]")]
    assert bars == pytest.approx([max(bars) * ms / max(times) for ms in times], abs=1)


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs /dev/shm")
def test_a_cold_run_does_not_apply_on_tmpfs(run):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        result = run("--cases zstd --sections cold", directory)
    assert result.returncode == 0
    assert "not applicable" in result.stdout
    assert "speed-up" not in result.stdout


def test_cores_confine_every_thread_and_size_the_pools(root):
    code = (
        "import os, sys; from zarrjet.cli import main; main(sys.argv[1:]);"
        "threads = map(int, os.listdir('/proc/self/task'));"
        "sys.exit(any(len(os.sched_getaffinity(thread)) > 1 for thread in threads))"
    )
    options = f"--scale {SCALE} --cases zlib --cores 1 --device cpu --json".split()
    setup = json.loads(run_python(code, "bench", root, *options).stdout)["setup"]
    assert (setup["cores"], setup["threads"]) == (1, 1)


def test_stores_are_reused_unless_their_recipe_differs(tmp_path):
    small, larger = CASES["zlib"].store, bench.catalog.cases(2 * SCALE)["zlib"].store
    messages = []
    bench.stores.make_stores(tmp_path, [small])
    bench.stores.make_stores(tmp_path, [small], messages.append)
    assert not messages
    bench.stores.make_stores(tmp_path, [larger], messages.append)
    assert "wrote zlib" in messages
    assert zarr.open_array(tmp_path / "zlib.zarr", mode="r").shape == larger.shape
    assert list(tmp_path.iterdir()) == [tmp_path / "zlib.zarr"]


def test_someone_elses_store_is_never_replaced(run, tmp_path):
    zarr.create_array(tmp_path / "ocean.zarr", data=np.arange(3))
    result = run("--cases ocean", tmp_path)
    assert result.returncode == 1
    assert "was not made by the benchmark" in result.stderr
    assert zarr.open_array(tmp_path / "ocean.zarr", mode="r")[:].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scale 2", "between 0.01 and 1"),
        ("--cores 100000", "cannot use 100000 cores"),
        ("--cases zlib --sections cold", "none of the chosen cases"),
    ],
)
def test_impossible_settings_are_refused(run, options, message):
    result = run(options)
    assert result.returncode == 1
    assert message in result.stderr
