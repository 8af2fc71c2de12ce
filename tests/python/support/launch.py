"""Runs whole programs, alone or as two ranks on this machine."""

import os
import sys

from library import run


def python(*arguments):
    """The output of a new interpreter, which must exit cleanly."""
    variables = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return run(sys.executable, *arguments, env=os.environ | variables)


def torchrun(*arguments):
    loopback = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    return python("-m", "torch.distributed.run", "--nproc-per-node=2", *loopback, *arguments)
