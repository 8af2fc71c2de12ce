"""The training programs in examples/ run, and learn."""

import re
import runpy

import pytest

from launch import torchrun
from library import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs a program in this process, which has most of its imports, and returns its output."""

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        runpy.run_path(EXAMPLES / name, run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def _torch_on_one_thread():
    """More would spin while the other tests need the cores."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def numbers(pattern, output):
    return [float(found) for found in re.findall(pattern, output)]


@pytest.mark.usefixtures("_torch_on_one_thread")
def test_ocean_emulator(example):
    output = example("ocean_emulator.py", "--device", "cpu")
    first, *_, last = numbers(r"loss (\S+)", output)
    assert last < first / 5


def test_microscopy_crops(example, device):
    output = example("microscopy_crops.py", "--device", device)
    assert output.count("(8, 2, 4, 24, 24) float16") == 3
    assert numbers(r"deviation ([\d.]+)", output) == pytest.approx([1] * 3, abs=0.05)
    first, _, last = numbers(r"(\d+) bytes", output)
    assert last < first / 4


def test_distributed_training():
    pytest.importorskip("torch")
    first, *_, last = numbers(
        r"loss (\S+)", torchrun(EXAMPLES / "distributed_training.py", "--cpu")
    )
    assert last < first / 5
