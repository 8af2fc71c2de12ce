"""Contexts: the threads, working memory and statistics behind reads."""

import atexit
import os
import sys
import threading
import weakref
from pathlib import Path
from typing import Literal, Self, get_args

from zarrjet import _native
from zarrjet._arguments import (
    byte_count,
    choice,
    device_label,
    device_ordinal,
    thread_count,
    warn_once,
)
from zarrjet._array import Array
from zarrjet._frameworks import Framework, resolve_framework
from zarrjet._group import Group, wrap_node
from zarrjet.errors import UnsupportedError

# These list their options in the order of the enumerations in zarrjet.h.
Decoder = Literal["auto", "nvcomp", "host"]
Missing = Literal["fill", "raise"]
_CONSOLIDATED = (None, True, False)
_DECODERS: tuple[Decoder, ...] = get_args(Decoder)


class Context:
    """Owns the threads and the working memory of reads. Many threads may use it at once.

    Args:
        device: "cpu", "cuda", "cuda:N" or an index. None takes the current GPU or, where there is
            none, the CPU, with a warning.
        gpu_memory: The bound on working GPU memory, as bytes or as text such as "4GiB". Results
            do not count. The default is 4 GiB, or a quarter of the GPU if that is less.
        host_memory: The bound on working host memory. The default is 1 GiB.
        threads: The default is one for each core that the process may use.
        decoder: "auto" decodes each stream where it finishes first. "nvcomp" uses the GPU for
            every codec that it has, and "host" never decodes there.
    """

    def __init__(
        self,
        device: str | int | None = None,
        *,
        gpu_memory: int | str | None = None,
        host_memory: int | str | None = None,
        threads: int | None = None,
        decoder: Decoder = "auto",
    ) -> None:
        settings = (
            choice("decoder", decoder, _DECODERS),
            thread_count(threads),
            byte_count("gpu_memory", gpu_memory),
            byte_count("host_memory", host_memory),
        )
        ordinal = device_ordinal(device)
        nvcomp = b"" if ordinal == _native.CPU else b":".join(map(os.fsencode, _find_nvcomp()))
        self._native = _native.Context(ordinal, *settings, nvcomp)
        self._closed = False
        with _registry.lock:
            _registry.live.add(self)
        if problem := self._native.nvcomp_problem:
            warn_once(
                "nvcomp",
                f"zarrjet cannot load nvCOMP, so it decodes on the CPU: {problem}. Install "
                'zarrjet[cu12] or zarrjet[cu13], or choose this with Context(decoder="host").',
            )

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return device_label(self._native.device)

    @property
    def device_name(self) -> str:
        return self._native.device_name

    @property
    def decoder(self) -> Decoder:
        return _DECODERS[self._native.decoder]

    @property
    def threads(self) -> int:
        return self._native.threads

    @property
    def gpu_memory(self) -> int:
        return self._native.gpu_memory

    @property
    def host_memory(self) -> int:
        return self._native.host_memory

    @property
    def nvcomp_version(self) -> str | None:
        """None where nvCOMP is not in use."""
        return self._native.nvcomp_version

    @property
    def closed(self) -> bool:
        return self._closed

    def open(
        self,
        path: str | os.PathLike[str],
        mode: str = "r",
        *,
        framework: Framework | None = None,
        immutable: bool = False,
        missing: Missing = "fill",
        consolidated: bool | None = None,
    ) -> Array | Group:
        """As `zarrjet.open`, reading through this context."""
        if mode != "r":
            raise UnsupportedError(f'mode={mode!r} is not supported: zarrjet only reads (mode="r")')
        chosen = resolve_framework(framework, self._native.device)
        node = _native.open(
            os.fsencode(path),
            choice("missing", missing, get_args(Missing)),
            choice("consolidated", consolidated, _CONSOLIDATED),
            bool(immutable),
        )
        return wrap_node(node, "", self, chosen)

    def stats(self) -> dict[str, int]:
        """Counters since the context was made: bytes read, where they were decoded, peak memory."""
        return self._native.stats()

    def flush(self) -> None:
        """Waits for the reads that are in flight."""
        self._native.flush()

    def close(self) -> None:
        """Cancels the reads in flight and releases threads and memory. Results stay valid."""
        self._closed = True
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = " closed" if self.closed else ""
        return (
            f"<zarrjet.Context {self.device} ({self.device_name}) "
            f"decoder={self.decoder!r} threads={self.threads}{state}>"
        )


def _find_nvcomp() -> list[Path]:
    """The copies of nvCOMP in NVIDIA's wheels and in a conda environment, newest first in each."""
    folders = [Path(entry, "nvidia", "libnvcomp", "lib64") for entry in sys.path if entry]
    folders.append(Path(sys.prefix, "lib"))
    files = (folder / f"libnvcomp.so.{major}" for folder in folders for major in (6, 5))
    return [file for file in files if os.access(file, os.R_OK)]


class _Registry:
    """The contexts of this process."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.live: weakref.WeakSet[Context] = weakref.WeakSet()
        # By process and device. A parent's entries stay, because a child cannot join their threads.
        self._shared: dict[tuple[int, int], Context] = {}

    def shared(self, device: int) -> Context:
        key = (os.getpid(), device)
        with self.lock:
            if key not in self._shared or self._shared[key].closed:
                self._shared[key] = Context(device_label(device))
            return self._shared[key]

    def close_all(self) -> None:
        """Ends every read while its destination and the CUDA driver are still there."""
        with self.lock:
            contexts = list(self.live)
        for context in contexts:
            context.close()

    def disown_parent(self) -> None:
        self.lock = threading.RLock()
        self.live = weakref.WeakSet()


_registry = _Registry()
atexit.register(_registry.close_all)
os.register_at_fork(after_in_child=_registry.disown_parent)


def shared_context(device: int) -> Context:
    """The default context of a device, made on first use."""
    return _registry.shared(device)
