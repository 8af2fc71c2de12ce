"""The training programs in examples/ run, and learn."""

import importlib.util
import re
from pathlib import Path

import pytest

from launch import python, torchrun

EXAMPLES = Path(__file__).parents[2] / "examples"

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def numbers(pattern, output):
    return [float(found) for found in re.findall(pattern, output)]


@needs_torch
def test_ocean_emulator():
    output = python(EXAMPLES / "ocean_emulator.py", "--device", "cpu")
    first, *_, last = numbers(r"loss (\S+)", output)
    assert last < first / 5


def test_microscopy_crops(device):
    output = python(EXAMPLES / "microscopy_crops.py", "--device", device)
    assert output.count("(8, 2, 4, 24, 24) float16") == 3
    assert numbers(r"deviation ([\d.]+)", output) == pytest.approx([1] * 3, abs=0.05)
    first, _, last = numbers(r"(\d+) bytes", output)
    assert last < first / 4


@needs_torch
def test_distributed_training():
    first, *_, last = numbers(
        r"loss (\S+)", torchrun(EXAMPLES / "distributed_training.py", "--cpu")
    )
    assert last < first / 5
