"""The benchmark's sections that read from its server."""

import json

import pytest

import benchmarks
from benchmarks import after_each_read

root, run = benchmarks.root, benchmarks.run


def test_remote_reads_are_delayed_counted_and_checked(run, monkeypatch):
    options = "--sections remote --cases surface crops --runs 1 --json"
    checks = json.loads(run(options).stdout)["checks"]
    assert [check["correct"] for check in checks] == [True] * 3
    surface = checks[0]["figures"]
    assert min(surface["ms"], surface["tensorstore_ms"]) >= 30
    assert surface["bytes_read_remote"] == pytest.approx(surface["bytes"], rel=0.2)
    assert min(surface["requests"], surface["tensorstore_requests"]) >= 1
    after_each_read(monkeypatch, lambda out: out.fill(0))
    assert "wrong values" in run("--sections remote --cases surface --runs 1").stderr


def test_https_is_timed_with_nginx_and_else_noted(run):
    report = json.loads(run("--sections remote --cases weather --runs 1 --json").stdout)
    assert not report["errors"]
    if "nginx took" in report["checks"][0]["measured"]:
        assert (report["checks"][1]["name"], report["wrong"]) == ("weather over HTTPS", [])
        assert report["checks"][1]["figures"]["ms"] >= 30
    else:
        assert any("https: not run, since nginx" in note for note in report["notes"])


def test_a_second_epoch_takes_nothing_but_versions_from_the_server(run, root, monkeypatch):
    options = "--sections disk-cache --cases crops --runs 1"
    validated, immutable, *_ = json.loads(run(f"{options} --json").stdout)["checks"]
    for check in (validated, immutable):
        assert check["correct"]
        assert check["figures"]["bytes_read"] == 0 < check["figures"]["bytes_from_disk_cache"]
    assert immutable["figures"]["requests"] == 0 < validated["figures"]["requests"]
    assert validated["figures"]["ms"] >= 30
    assert not list(root.glob(".cache-*"))
    after_each_read(monkeypatch, lambda out: out.fill(0))
    assert "wrong values" in run(options).stderr
