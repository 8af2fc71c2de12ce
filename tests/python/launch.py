"""Runs whole programs, alone or as two ranks on this machine."""

import os
import subprocess
import sys


def python(*arguments):
    """The output of a new interpreter, which must exit cleanly."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=180,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def torchrun(*arguments):
    loopback = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    return python("-m", "torch.distributed.run", "--nproc-per-node=2", *loopback, *arguments)
