"""Runs the demo after importing zarrjet, PyTorch, CuPy and JAX in every order, on a GPU.

Run it with the Python of an environment that has the wheel and all three. Each framework starts
CUDA as soon as it is imported, and at the end gets an array from zarrjet and computes with it.
"""

import argparse
import contextlib
import importlib
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def start(name: str, device: str) -> None:
    module = importlib.import_module(name)
    if name == "zarrjet":
        module.Context(device).close()
    elif name == "jax":
        assert module.numpy.ones(3, device=module.devices(device)[0]).sum() == 3
    else:
        assert module.ones(3, **{"device": device} if name == "torch" else {}).sum() == 3


def check(order: list[str], device: str) -> None:
    for name in order:
        start(name, device)
    import numpy as np

    import zarrjet as zj
    from zarrjet.cli import main

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["demo", "--json", "--scale=0.5", f"--device={device}"]) == 0
    demo = json.loads(printed.getvalue())
    assert device == "cpu" or demo["whole"]["bytes_decoded_gpu"] > 0, demo

    values = np.arange(1 << 20, dtype="f4").reshape(16, -1) % 251
    encoder: Any = "host" if device == "cpu" else "native"
    with tempfile.TemporaryDirectory() as folder, zj.Context(device, encoder=encoder) as context:
        frameworks: list[Any] = [name for name in order if name != "zarrjet"]
        array = context.create(f"{folder}/a", data=values)
        for name in frameworks:
            array[:] = array.lazy[:].read(framework=name) + 1
        assert np.array_equal(array.lazy[:].read(framework="numpy"), values + len(frameworks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frameworks", nargs="*", default=["torch", "cupy", "jax"])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--jobs", type=int, default=8, help="how many orders to try at once")
    parser.add_argument("--order", help="try only this one, such as jax,zarrjet,torch")
    arguments = parser.parse_args()
    # JAX would otherwise take three quarters of the GPU from the others.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if arguments.order:
        return check(arguments.order.split(","), arguments.device)

    def passes(order: tuple[str, ...]) -> bool:
        command = sys.executable, __file__, "--device", arguments.device, "--order", ",".join(order)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        print(*order, f"FAILED ({done.returncode})\n{done.stderr}" if done.returncode else "ok")
        return done.returncode == 0

    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(passes, itertools.permutations(["zarrjet", *arguments.frameworks])))
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
