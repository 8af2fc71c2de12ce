"""Storage that fails or stalls, and stores of each kind in which any one operation can fail."""

import contextlib
import ctypes
import fcntl
import itertools
import os
import resource
import signal
import threading
import traceback
from pathlib import Path

import pytest
import zarr
from zarr.core.buffer import cpu
from zarr.storage import MemoryStore, StorePath, WrapperStore

import faulty
import zarrjet as zj
from backends import run_python
from library import loaded_library
from servers import KEYS

ONCE, FROM_THEN_ON, KILL = range(3)


def shim_path():
    return loaded_library().with_name("libfailing_files.so")


def shim():
    """In a process that `run_with_shim` has started."""
    return ctypes.CDLL(shim_path())


def run_with_shim(code, *arguments):
    if not shim_path().exists():
        pytest.skip("needs a build with the tests' libraries")
    preload = ":".join(filter(None, [os.environ.get("LD_PRELOAD"), str(shim_path())]))
    folders = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(filter(None, folders))
    return run_python(code, *arguments, timeout=300, LD_PRELOAD=preload, PYTHONPATH=path)


@contextlib.contextmanager
def full_disk(room=1000):
    """No file can grow beyond `room` bytes. Python ignores the signal that this sends."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextlib.contextmanager
def held_up(chunk, seconds=60):
    """Writers cannot replace `chunk` until the block ends, or for `seconds`."""
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, file := os.open(chunk, os.O_RDONLY))
        fcntl.flock(file, fcntl.LOCK_EX)
        release = threading.Timer(seconds, fcntl.flock, (file, fcntl.LOCK_UN))
        release.start()
        try:
            yield
        finally:
            release.cancel()
            release.join()


class Place:
    """A group's place. `swaps` says whether a node is replaced there in one step."""

    faults = (ONCE,)
    swaps = False
    consolidates = True
    options = {}  # noqa: RUF012

    def attempt(self, change, operations, fault):
        """Lets so many operations succeed. Returns whether one failed, and the change with it."""
        with self.failing(operations, fault) as struck:
            try:
                change()
            except zj.StoreError:
                assert struck(), traceback.format_exc()
                return True, True
            return struck(), False


class Directory(Place):
    faults = (ONCE, FROM_THEN_ON, KILL)

    def __init__(self, folder, swaps):
        self.folder, self.swaps, self.shim = Path(folder), swaps, shim()
        if not swaps:
            self.shim.refuse_exchanges()

    def location(self, path):
        return self.folder / path

    def judged(self):
        return self.folder

    @contextlib.contextmanager
    def failing(self, operations, fault):
        self.shim.fail_files(ctypes.c_long(operations), fault)
        outcome = []

        def struck():
            outcome.append(self.shim.fail_files(ctypes.c_long(-1), ONCE))
            return any(outcome)

        try:
            yield struck
        finally:
            struck()

    def attempt(self, change, operations, fault):
        if fault != KILL:
            return super().attempt(change, operations, fault)
        if (child := os.fork()) == 0:
            try:
                super().attempt(change, operations, fault)
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status), bool(status)


class Countdown:
    def __init__(self):
        self.reset(-1, ONCE)

    def reset(self, operations, fault):
        self._left, self._fault, self.struck = itertools.count(operations, -1), fault, False

    def fails(self):
        now = next(self._left) == 0 or (self.struck and self._fault == FROM_THEN_ON)
        self.struck |= now
        return now

    @contextlib.contextmanager
    def failing(self, operations, fault):
        self.reset(operations, fault)
        try:
            yield lambda: self.struck
        finally:
            self.reset(-1, ONCE)


class Bucket(Place):
    faults = (ONCE, FROM_THEN_ON)

    def __init__(self, server):
        self.server, countdown = server, Countdown()
        self.failing = countdown.failing
        self.options = {"storage_options": {"endpoint_url": server.endpoint, "retries": 0, **KEYS}}

        def fault(request):
            # A lock that stays behind would cost the next change 20 seconds.
            if request.key.endswith(".zarrjet-lock") or not countdown.fails():
                return None
            if len(server.requests) % 2:  # the request takes effect, and its answer is lost
                server.answer(request)
            return faulty.s3_error(500, "InternalError")

        server.fault = fault
        server.PAGE = 1000

    def location(self, path):
        return f"s3://bucket/group/{path}"

    def judged(self):
        values = self.server.values.copy().items()
        return StorePath(MemoryStore({k: cpu.Buffer.from_bytes(v) for k, v in values}), "group")


class FailingStore(WrapperStore):
    def __init__(self, store):
        super().__init__(store)
        self.countdown = Countdown()

    def _count(self):
        if self.countdown.fails():
            raise OSError("injected")

    async def get(self, key, prototype, byte_range=None):
        self._count()
        return await self._store.get(key, prototype, byte_range)

    async def set(self, key, value):
        self._count()
        await self._store.set(key, value)

    async def delete(self, key):
        self._count()
        await self._store.delete(key)

    async def delete_dir(self, prefix):
        self._count()
        await self._store.delete_dir(prefix)

    def list_dir(self, prefix):
        self._count()
        return self._store.list_dir(prefix)

    def list_prefix(self, prefix):
        self._count()
        return self._store.list_prefix(prefix)


class InStore(Place):
    def __init__(self, store):
        self.store, self.wrapped = store, FailingStore(store)
        self.failing = self.wrapped.countdown.failing
        self.consolidates = store.supports_consolidated_metadata

    def location(self, path):
        return StorePath(self.wrapped, path)

    def judged(self):
        return self.store


def icechunk_store():
    icechunk = pytest.importorskip("icechunk")
    repository = icechunk.Repository.create(icechunk.in_memory_storage())
    store = repository.writable_session("main").store
    zarr.create_group(store)
    return store
