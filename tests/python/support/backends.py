"""Contexts on each backend, and comparisons of what they return."""

import contextlib
import functools
import os
import resource
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from unittest import mock

import numpy as np

import zarrjet as zj

LEAST_MEMORY = {"gpu_memory": "16MiB", "host_memory": "16MiB"}


@dataclass(frozen=True)
class Backend:
    """`name` is "host", "emulated" (the GPU's code on host memory) or "cuda"."""

    name: str

    @property
    def decoders(self):
        return ("auto",) if self.name == "host" else ("auto", "native", "nvcomp", "host")

    def new_context(self, **options):
        emulate = {"ZARRJET_EMULATE_GPU": "1"} if self.name == "emulated" else {}
        with mock.patch.dict(os.environ, emulate):
            return zj.Context("cuda" if self.name == "cuda" else "cpu", **options)

    def context(self, decoder="auto", least_memory=False):
        """A context that tests share, because one on a GPU is slow to make."""
        return _shared_context(self, decoder, least_memory)

    def forced(self):
        """A shared context that decodes on this backend's own side wherever it can."""
        return self.context("auto" if self.name == "host" else "native")

    def to_device(self, values):
        if self.name != "cuda":
            return values.copy()
        import cupy

        return cupy.asarray(values)


@functools.cache
def _shared_context(backend, decoder, least_memory):
    return backend.new_context(decoder=decoder, **(LEAST_MEMORY if least_memory else {}))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def to_numpy(values):
    if hasattr(values, "cpu"):
        return values.cpu().numpy()
    return values.get() if hasattr(values, "get") else np.asarray(values)


def assert_same(actual, expected, note=""):
    """The same shape, data type and bits. `expected` may have either byte order."""
    __tracebackhide__ = True
    actual, expected = to_numpy(actual), np.asarray(expected)
    if expected.dtype.kind not in "OT" and expected.dtype.name != "bfloat16":
        expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), note
    if expected.dtype.kind in "OT":
        assert actual.tolist() == expected.tolist(), note
    elif actual.tobytes() != expected.tobytes():
        raw = f"V{expected.itemsize}"
        wrong = np.argwhere(np.atleast_1d(actual).view(raw) != np.atleast_1d(expected).view(raw))
        raise AssertionError(
            f"{len(wrong)} of {expected.size} differ, from {wrong[0]} to {wrong[-1]}. {note}"
        )


@contextlib.contextmanager
def counting(context):
    """Yields a dict that, after the block, holds how much each counter grew."""
    before, growth = context.stats(), {}
    yield growth
    growth.update({name: value - before[name] for name, value in context.stats().items()})


def bytes_from_disk():
    """All that this process has read from storage. Some file systems do not count."""
    return 512 * resource.getrusage(resource.RUSAGE_SELF).ru_inblock


def run_python(code, *arguments, timeout=60, **environment):
    """Runs `code` in a new interpreter, which must exit cleanly, and returns its output."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | environment,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done
