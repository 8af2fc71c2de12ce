"""The doctor's report. test_io.py has its verdicts on cuFile."""

import json
import os
from pathlib import Path

import pytest

import zarrjet as zj
from stores import sample, write_v2
from written import files_in
from zarrjet.cli import main


def test_it_reads_the_store_and_changes_nothing(tmp_path, device, capsys):
    values = sample((8, 100_000))
    before = files_in(write_v2(tmp_path, values, (2, 100_000)))
    assert main(["doctor", str(tmp_path), "--device", device, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert files_in(tmp_path) == before
    assert report["path"] == str(tmp_path.resolve())
    assert Path(report["file_system"]["mount_point"]).stat().st_dev == tmp_path.stat().st_dev
    assert report["trials"]["posix"]["bytes"] == values.nbytes
    assert report["trials"]["posix"]["bytes_per_second"] > 0
    for name in ("driver", "gpu", "nvcomp", "cufile", "nvidia_fs"):
        assert report[name]["found"] or report[name]["problem"]
    assert bool(report["gpu"]["found"]) == bool(report["nvcomp"]["found"]) == (device == "cuda")
    assert not any("nvCOMP" in line for line in report["advice"])


def test_an_empty_directory_with_a_hostile_name(tmp_path, capsys, monkeypatch):
    place = tmp_path / os.fsdecode(b"a\x1b[2J\n\xff")
    place.mkdir()
    monkeypatch.chdir(place)
    assert main(["doctor", "--device", "cpu"]) == 0
    text = capsys.readouterr().out
    assert r"a\x1b[2J\x0a\xff" in text
    for words in ("driver", "nvidia-fs", "file system", "GB/s over 33.6 MB", 'io="auto" will use'):
        assert words in text
    assert "What to change" not in text
    assert not list(place.iterdir())


def test_a_missing_gpu_is_a_finding_and_a_missing_path_an_error(tmp_path):
    report = zj.doctor(write_v2(tmp_path, sample((300_000,))) / "0", device="cuda:99")
    assert report["gpu"]["problem"] in str(report)
    assert report["trials"]["cufile"]["problem"] == "it needs a GPU"
    assert report["auto"] == "posix"
    assert "nvidia-smi" in report["advice"][0]
    with pytest.raises(FileNotFoundError, match="absent"):
        zj.doctor(tmp_path / "absent")
    with pytest.raises(ValueError, match="local files"):
        zj.doctor("s3://bucket/store")
    assert zj.doctor(f"FILE://{tmp_path}", device="cpu")["path"] == str(tmp_path.resolve())
