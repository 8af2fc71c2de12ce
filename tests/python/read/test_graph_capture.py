"""Runs graph_capture.py in an interpreter that has not used JAX.

A thread of JAX polls its streams every few seconds, which breaks any capture in the global mode.
"""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.gpu
def test_captures(tmp_path):
    pytest.importorskip("torch")
    tests = Path(__file__).with_name("graph_capture.py")
    command = [sys.executable, "-m", "pytest", "--require-gpu", f"--basetemp={tmp_path}", tests]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
