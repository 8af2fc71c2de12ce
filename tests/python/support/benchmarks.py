"""The benchmark on tiny stores, and ways to spoil what it measures."""

import json
import subprocess

import numpy as np
import pytest

import zarrjet as zj
from zarrjet import bench
from zarrjet.cli import main

SCALE = 0.05
CASES = bench.catalog.cases(SCALE)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Later modules find the stores that the first has made."""
    directory = tmp_path_factory.getbasetemp() / "stores"
    bench.stores.make_stores(directory, [case.store for case in CASES.values()])
    return directory


@pytest.fixture
def run(root, capsys):
    def run_bench(options, directory=root):
        fixed = ["bench", str(directory), "--scale", str(SCALE), "--runs", "2", "--device", "cpu"]
        status = main(fixed + options.split())
        return subprocess.CompletedProcess(options, status, *capsys.readouterr())

    return run_bench


def after_each_read(monkeypatch, action):
    read = zj.View.read
    monkeypatch.setattr(zj.View, "read", lambda view, *, out: action(read(view, out=out)))


def after_each_prefetch(monkeypatch, action):
    """`action` gets the number of the batch and its array."""
    prefetch = zj.Context.prefetch

    def observed(*arguments, **options):
        for index, batch in enumerate(prefetch(*arguments, **options)):
            action(index, batch[0] if isinstance(batch, tuple) else batch)
            yield batch

    monkeypatch.setattr(zj.Context, "prefetch", observed)


def flip_last_bit(out):
    np.asarray(out).reshape(-1).view("u1")[-1] ^= 1


def checks_of(result):
    return json.loads(result.stdout)["checks"]
