"""The benchmark's floors, and the ceilings and layouts that are held to them."""

import dataclasses
import math
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import zarr

import benchmarks
import zarrjet as zj
from backends import bytes_from_disk
from benchmarks import CASES, SCALE, after_each_read, checks_of, flip_last_bit
from zarrjet import bench
from zarrjet.bench import catalog, fields, floor, layouts, peer, suite, system
from zarrjet.bench.catalog import Ceiling
from zarrjet.bench.report import Report, Row

root, run = benchmarks.root, benchmarks.run


@pytest.mark.parametrize("met", [True, False])
def test_the_ceilings_are_enforced(run, monkeypatch, met):
    limit = 1e9 if met else 0.99
    ceilings = {"ocean": Ceiling(limit, limit), "surface": Ceiling(ms=1e9 if met else 1e-9)}
    monkeypatch.setattr(suite._Suite, "_ceiling", lambda _, case: ceilings[case.name])
    checks = checks_of(run("--json --cases ocean surface --sections workloads streamed"))
    assert [(check["section"], check["met"]) for check in checks] == [
        ("streamed", met),
        ("streamed", None),
        ("floor", met),
        ("floor", met),
    ]


def test_the_layouts_have_the_documented_sizes():
    megabytes = [catalog.cases()[name].nbytes // 10**6 for name in bench.LAYOUTS]
    assert megabytes == [431, 53, 431, 402, 33, 215, 431, 215, 431, 536, 536, 215, 536, 265, 268]


@pytest.mark.parametrize("name", bench.LAYOUTS)
def test_zarr_python_reads_the_values_that_a_layout_is_checked_against(root, name):
    store = CASES[name].store
    array = zarr.open_array(store.path(root), mode="r")
    assert len(array.filters) == len(store.filters)
    assert array[:].tobytes() == fields.Values().of(store).tobytes()


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_labels_are_stored_in_about_a_hundredth(tmp_path, codec):
    store = dataclasses.replace(catalog.cases()[f"labels-{codec}"].store, shape=(64, 64, 512))
    bench.stores.make_stores(tmp_path, [store])
    assert 0.005 < floor.needed_bytes(tmp_path, store, [()]) / (8 * math.prod(store.shape)) < 0.02


def test_each_layout_is_held_to_twice_its_floor_plus_3_ms(run, monkeypatch, device):
    monkeypatch.setattr(suite._Suite, "_has_ceilings", lambda _: True)
    monkeypatch.setattr(suite, "best_rate", lambda *_, **__: 40e9)
    checks = checks_of(run(f"--json --device {device} --sections layouts"))
    assert tuple(check["name"].split()[0] for check in checks) == bench.LAYOUTS
    for check, figures in ((check, check["figures"]) for check in checks):
        floor_ms = max(figures["stored_bytes"] / 40e6, figures["bytes"] / 400e6)
        assert figures["floor_ms"] == pytest.approx(floor_ms)
        # The first read of a Blosc table may reach into the blocks.
        assert 0 <= figures["bytes_read"] - figures["stored_bytes"] < 0.01 * figures["stored_bytes"]
        assert (check["correct"], check["met"]) == (True, figures["ms"] <= 2 * floor_ms + 3)
    after_each_read(monkeypatch, lambda _: time.sleep(0.01))
    assert "missed targets: delta" in run("--sections layouts --cases delta --check").stderr


def test_layouts_that_need_zarr_python_say_so(run, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "zarr", None)
    result = run("--sections layouts router --cases delta labels-gzip", tmp_path)
    assert result.returncode == 0
    assert "layouts/delta: not run, since zarr is not installed" in result.stdout
    assert "router: not run, since the device is the CPU" in result.stdout
    assert "labels-gzip  no target" in result.stdout


@pytest.mark.parametrize(("auto_ms", "met"), [(10.9, True), (11.1, False)])
def test_the_router_may_lose_a_tenth_to_the_faster_side(root, monkeypatch, auto_ms, met):
    clock, costs = [0.0], {"auto": auto_ms, "native": 30, "host": 10}
    decoders, opened = {}, []

    def new_context(_, device, decoder=None):
        decoders[context := zj.Context("cpu")] = decoder
        return context

    def timed(buffers, readers, *rest):
        opened[:] = [(view, decoders[context]) for context, view in readers.values()]
        return in_turns(buffers, readers, *rest)

    def slow_read(view, *, out):
        clock[0] += next(costs[decoder] for one, decoder in opened if one is view) / 1e3
        return read(view, out=out)

    in_turns, read = layouts._time_in_turns, zj.View.read
    monkeypatch.setattr(suite._Suite, "_new_context", new_context)
    monkeypatch.setattr(layouts, "_time_in_turns", timed)
    monkeypatch.setattr(zj.View, "read", slow_read)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    steps = suite._Suite(root, bench.Settings(scale=SCALE), print)
    with steps._section:
        checks = list(steps._route(CASES["gzip-16k"]))
        assert [check.figures["chunks"] for check in checks] == [1, 4, 16, 51]
        assert {(check.correct, check.met) for check in checks} == {(True, met)}
        assert checks[-1].figures["native_ms"] == pytest.approx(30)
        after_each_read(monkeypatch, flip_last_bit)
        assert not any(check.correct for check in steps._route(CASES["labels-zstd"]))


def test_the_floor_for_few_cores_is_measured_on_all_of_them(root, monkeypatch):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("needs two cores")
    monkeypatch.setattr(suite, "FULL_CORES", 2)
    monkeypatch.setattr(suite._Suite, "_ceiling", lambda *_: Ceiling(few_cores=1.5))
    monkeypatch.setattr(suite, "best_rate", lambda *_, **__: 1e3 * system.core_count())
    settings = bench.Settings(["ocean"], ["cpu"], 1, SCALE, cores, "cpu")
    with system.on_cores(cores[:1]):
        report = bench.run(root, settings)
        assert system.core_count() == 1
    assert report.checks[0].figures["floor_ms"] == report.rows[0].needed_bytes / 2
    report = bench.run(root, dataclasses.replace(settings, all_cores=()))
    assert not report.checks
    assert "floor/ocean: not run" in report.notes[-1]


def test_the_floor_uses_zarrjets_rate_when_that_is_higher():
    stats = dict.fromkeys(["bytes_read", "bytes_decoded_gpu", "bytes_decoded_cpu"], 1)
    stats["peak_gpu_memory"] = 0
    slow = Row("cpu", "slow", "route", [8.0], [9.0], 1, 0, 4_000_000, stats, correct=True)
    report = Report({}, [slow], rates={"route": 1e9})
    assert report.floor_ms(slow) == 4
    assert "zarrjet reached" not in bench.format_report(report)
    report.rows.append(dataclasses.replace(slow, case="fast", zarrjet_runs_ms=[2.0]))
    assert report.floor_ms(slow) == 2
    assert "zarrjet reached 2.0 GB/s" in bench.format_report(report)


@pytest.mark.parametrize("name", ["ocean", "weather", "planes", "zstd", "many-chunks"])
def test_a_whole_read_needs_every_stored_byte(root, name):
    case = CASES[name]
    chunks = [path for path in system.files_in(case.store.path(root)) if path.name[0].isdigit()]
    stored = sum(path.stat().st_size for path in chunks)
    assert floor.needed_bytes(root, case.store, case.batch()) == stored


@pytest.mark.parametrize("shards", [None, (2, 64, 256)])
def test_a_partial_read_needs_each_touched_blosc_block_once(tmp_path, shards):
    # A block is four rows. Every block holds the same values, so all have one stored size.
    blosc = {"cname": "zstd", "clevel": 1, "shuffle": "shuffle", "typesize": 4, "blocksize": 4096}
    store = bench.catalog.Store(
        "a", "air", 0, (4, 64, 256), (1, 64, 256), 3, "blosc", blosc, shards
    )
    peer.write_store(store, store.path(tmp_path), np.tile(np.arange(256, dtype="f4"), (4, 64, 1)))

    def needed(*batch):
        return floor.needed_bytes(tmp_path, store, list(batch))

    table = 16 + 4 * 16
    block = (needed((3,)) - table) / 16
    assert needed(np.s_[3, 5, 7]) == table + block
    assert needed(np.s_[3, 3:5], np.s_[3, 4:9, 10:20]) == table + 3 * block
    assert needed(np.s_[1:3, 63]) == 2 * (table + block)


def test_a_cold_run_reads_from_the_disk_and_a_warm_one_does_not(root):
    def bytes_read(cold):
        before = bytes_from_disk()
        list(bench.timing.zarrjet_runs(context, root, CASES["zstd"], None, runs=3, cold=cold))
        return bytes_from_disk() - before

    file_system = subprocess.check_output(["stat", "-f", "-c", "%T", root], text=True).strip()
    if file_system not in ("ext2/ext3", "xfs"):
        pytest.skip(f"{file_system} may not count a process's disk reads")
    stored = floor.needed_bytes(root, CASES["zstd"].store, CASES["zstd"].batch())
    with zj.Context("cpu") as context:
        assert bytes_read(cold=True) >= 3 * stored
        assert bytes_read(cold=False) < stored
