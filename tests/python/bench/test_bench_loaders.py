"""The benchmark's sections for loaders and training notice what they claim to check."""

import contextlib
import dataclasses
import itertools
import math
import mmap
import multiprocessing
import os
import time
from unittest import mock

import pytest

import benchmarks
import zarrjet as zj
from benchmarks import CASES, after_each_prefetch, checks_of, flip_last_bit
from zarrjet import bench
from zarrjet.bench import cache, suite, system
from zarrjet.zarr._stats import Fallback

root, run = benchmarks.root, benchmarks.run


def test_the_loader_sections_report_every_case(run, device):
    result = run(f"--json --device {device} --sections streamed cache adapters soak")
    assert result.returncode == 0, result.stderr
    figures = {}
    for check in checks_of(result):
        figures.setdefault(check["section"], []).append(check["figures"])
    gpu = device != "cpu"
    counts = {"streamed": 6, "cache": 8 if gpu else 4, "adapters": 2, "soak": 3 if gpu else 2}
    assert {section: len(found) for section, found in figures.items()} == counts
    assert all(0 < one["floor_ms"] <= one["ms"] for one in figures["streamed"])
    assert all(one["bytes_read"] == 0 < one["bytes_from_cache"] for one in figures["cache"])
    assert all(one["bytes_read"] > 0 for one in figures["adapters"])
    assert all(one["early"] > 0 for one in figures["soak"])


def test_the_samplers_are_checked_and_held_to_their_rates(run, monkeypatch, device, root):
    monkeypatch.setattr(suite._Suite, "_has_ceilings", lambda _: True)
    monkeypatch.setattr(bench.samplers, "CROPS_TARGET", 1)
    monkeypatch.setattr(bench.samplers, "AUGMENTED_TARGET", 10**12)
    checks = checks_of(run(f"--json --sections samplers --runs 1 --device {device}"))
    assert [check["correct"] for check in checks] == [True] * 3
    assert [check["met"] for check in checks[:2]] == [True, False]
    assert "CSR rows" in checks[2]["name"]
    assert not list(root.glob(".samplers-*"))


def test_one_wrong_bit_fails_each_sampler(run, monkeypatch):
    after_each_prefetch(monkeypatch, lambda index, batch: index == 6 and flip_last_bit(batch))
    checks = checks_of(run("--json --sections samplers --runs 1"))
    assert [check["correct"] for check in checks] == [False] * 3


def test_the_streamed_time_leaves_out_both_ends_of_the_stream(root, monkeypatch):
    clock = [0.0]

    def tick(index, _):
        clock[0] += 0.004 if 3 <= index < 9 else 1

    after_each_prefetch(monkeypatch, tick)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    with zj.Context("cpu") as context:
        streamed = bench.streamed.time_streamed(context, root, CASES["crops"], runs=2)
    assert streamed.ms == pytest.approx(4)
    assert streamed.timed == [CASES["crops"].batch(index) for index in range(3, 9)]


@pytest.mark.parametrize(
    ("section", "case"), [("streamed", "crops"), ("cache", "ocean"), ("soak", "crops")]
)
def test_one_wrong_bit_in_one_streamed_batch_fails_the_run(run, monkeypatch, section, case):
    after_each_prefetch(monkeypatch, lambda index, batch: index == 5 and flip_last_bit(batch))
    result = run(f"--cases {case} --sections {section}")
    assert result.returncode == 1
    assert "WRONG VALUES" in result.stdout


@pytest.mark.parametrize(
    ("gb_s", "bytes_read", "met"), [(71, 0, True), (69, 0, False), (71, 1, False)]
)
def test_the_gpu_cache_must_be_fast_and_spare_the_store(gb_s, bytes_read, met):
    case = CASES["ocean"]
    stats = dict.fromkeys(["bytes_from_cache", "bytes_decoded_gpu", "bytes_decoded_cpu"], 1)
    streamed = bench.streamed.Streamed(
        case.nbytes / gb_s / 1e6, [], stats | {"bytes_read": bytes_read}, True
    )
    assert cache._check(case, "gpu", streamed).met is met


@pytest.mark.parametrize("falls_back", [False, True])
def test_an_adapter_misses_its_target_if_zarrjet_did_not_decode(root, monkeypatch, falls_back):
    monkeypatch.setattr(time, "perf_counter", itertools.count().__next__)
    if falls_back:
        refusal = mock.Mock(side_effect=Fallback("store", "it is not a plain one"))
        monkeypatch.setattr("zarrjet.zarr._call._store_of", refusal)
    with zj.Context("cpu") as context:
        check = bench.adapters.check_adapter(context, "zarr", root, CASES["weather"].store)
    assert (check.correct, check.figures["ratio"], check.met) == (True, 1, not falls_back)


def test_the_soak_notices_leaks(root, monkeypatch):
    def leak(*_):
        leaked.enter_context(mmap.mmap(-1, 2 << 20)).write(bytes(2 << 20))
        leaked.callback(os.close, os.dup(2))

    after_each_prefetch(monkeypatch, leak)
    with contextlib.ExitStack() as leaked, zj.Context("cpu") as context:
        memory, descriptors = bench.soak.check_soak(context, root, CASES["crops"], batches=20)
    assert (memory.met, descriptors.met) == (False, False)
    assert descriptors.figures["late"] - descriptors.figures["early"] >= 18


def test_all_three_feeds_train_to_the_same_losses(run, device):
    pytest.importorskip("torch")
    result = run(f"--json --device {device} --sections training")
    assert result.returncode == 0, result.stderr
    resident, prefetched, loader = (check["figures"] for check in checks_of(result))
    assert resident["waiting"] < min(prefetched["waiting"], loader["waiting"])
    assert min(run["cpu_seconds"] for run in (resident, prefetched, loader)) > 0
    assert not multiprocessing.active_children()


def test_training_runs_agree_only_on_equal_data_and_losses(root, monkeypatch):
    pytest.importorskip("torch")
    from zarrjet.bench import training

    experiment = training.Experiment("cpu", root, CASES["ocean"].store, step_ms=0, steps=1)
    resident = experiment.resident()
    assert sum(resident.losses[-4:]) < sum(resident.losses[:4])
    for factor, agrees in [(1 + 1e-6, True), (1 + 1e-4, False), (math.nan, False)]:
        losses = [*resident.losses[:-1], factor * resident.losses[-1]]
        assert dataclasses.replace(resident, losses=losses).agrees_with(resident) is agrees

    after_each_prefetch(monkeypatch, lambda index, batch: index == 24 and flip_last_bit(batch))
    with zj.Context("cpu") as context:
        damaged = experiment.zarrjet(context)
    assert damaged.checksums[:-1] == resident.checksums[:-1]
    assert not dataclasses.replace(damaged, losses=resident.losses).agrees_with(resident)


def test_cpu_seconds_include_a_live_worker():
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    code = "import time\nwhile time.process_time() < 0.3: pass\npipe.send(0); pipe.recv()"
    worker = processes.Process(target=exec, args=(code, {"pipe": theirs}), daemon=True)
    before = system.cpu_seconds() - time.process_time()
    worker.start()
    assert ours.poll(60)
    used = system.cpu_seconds() - time.process_time() - before
    ours.send(0)
    worker.join()
    assert used > 0.25
