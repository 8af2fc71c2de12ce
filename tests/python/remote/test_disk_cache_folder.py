"""The disk cache's folder: private, within its bound, and sound whatever happens to it."""

import contextlib
import fcntl
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

import caching
import served
from backends import assert_same
from caching import MIB, NOISE, dating, entries, put, read, usage
from failing import full_disk, run_with_shim
from faulty import tag_of

folder, server = served.folder, served.server
cache, cached = caching.cache, caching.cached


def test_it_holds_no_secrets_and_a_new_signature_hits(server, cached, cache):
    url = put(server, "private", NOISE[:2])
    signed = url.replace("//", "//user:{0}@") + "?X-Amz-Signature={0}&sig={0}&se={0}&run={1}"
    with contextlib.ExitStack() as stack:
        stack.callback(os.umask, os.umask(0))
        read(cached(), signed.format("hunter2", 1), NOISE[:2])
    assert read(cached(), signed.format("hunter3", 1), NOISE[:2])["bytes_read"] == 0
    assert read(cached(), signed.format("hunter3", 2), NOISE[:2])["bytes_from_disk_cache"] == 0
    for path in [cache, *cache.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        held = bytes(path.relative_to(cache)) + (b"" if path.is_dir() else path.read_bytes())
        tag = tag_of(server.values["private/c/0/0"])
        assert not any(word.encode() in held for word in ("hunter", "private", "127.0.0", tag))


@pytest.mark.parametrize("shuffled", [False, True])
def test_scans_keep_hitting_and_a_new_working_set_moves_in(server, cached, cache, shuffled):
    url, rng = put(server, "a", NOISE), np.random.default_rng(0)

    def epoch(location, rows):
        with cached(NOISE.size // 2) as context:
            array = context.open(location)
            for row in rng.permutation(rows) if shuffled else range(rows):
                assert_same(array[row], NOISE[row])
            assert usage(cache) <= NOISE.size // 2
            return context.stats()["bytes_from_disk_cache"] / NOISE[:rows].size

    first, *later = (epoch(url, 48) for _ in range(5))
    assert first == 0
    assert min(later) > 0.4
    other = put(server, "b", NOISE)
    # Two shuffled epochs may want a chunk so close together that they count as one.
    assert [epoch(other, 16) for _ in range(4 + 2 * shuffled)][-1] >= (0.9 if shuffled else 1)


def test_a_smaller_bound_evicts_the_oldest_and_only_its_own(server, cached, cache):
    url = put(server, "a", NOISE)
    read(cached(), url, NOISE)
    entry = entries(cache)[0]
    others = [cache / "notes", entry.parents[1] / "notes", entry.with_suffix(".bak")]
    others.append(entry.with_stem("x" * 32))
    for path in others:
        path.write_bytes(b"mine")
        os.utime(path, (1, 1))
    read(cached(), url, NOISE, np.s_[7:10])
    context = cached(MIB)
    assert usage(cache) <= MIB + 4 * 4096
    assert read(context, url, NOISE, np.s_[7:10])["bytes_read"] == 0
    assert all(path.read_bytes() == b"mine" for path in others)


def damage(path, rng):
    with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
        size = os.fstat(file.fileno()).st_size
        # Often the header or the slots.
        at = int(rng.integers(min(size, rng.choice([48, 400, size])) + 1))
        file.seek(at)
        match rng.integers(4):
            case 0:
                file.truncate(at)
            case 1:
                file.write(bytes(min(9000, size - at)))
            case 2:
                file.write(rng.bytes(min(3, size - at)))
            case 3:
                path.unlink()


def test_damage_is_mended(server, cached, cache):
    values, rng = NOISE[:8, :40_000], np.random.default_rng(0)
    url = put(server, "a", values)
    read(cached(), url, values)
    refetched = 0
    for _ in range(12):
        one, other = rng.choice(entries(cache), 2, replace=False)
        shutil.copyfile(one, other)
        for path in [*rng.choice(entries(cache), 4), *cache.glob("*/ledger")]:
            damage(path, rng)
        refetched += read(cached(), url, values)["bytes_read"]
        assert read(cached(), url, values)["bytes_read"] == 0
    assert refetched > 12 * values[0].size


def test_a_deleted_folder_and_a_full_disk(server, cached, cache):
    url, values = put(server, "a", NOISE[:4]), NOISE[:4]
    array = cached().open(url, immutable=True)
    for _ in range(2):
        assert_same(array[...], values)
        assert len(entries(cache)) == 4
        shutil.rmtree(cache)
    cache.touch()
    assert_same(array[...], values)
    cache.unlink()
    for room in (0, 10_000):
        with full_disk(room):
            assert read(cached(), url, values)["bytes_to_disk_cache"] == 0
        cached()
    read(cached(), url, values)
    assert read(cached(), url, values)["bytes_read"] == 0


def test_a_fork_that_fails_or_is_killed_at_any_call_leaves_it_sound(server, cache):
    code = """
        import os, shutil, sys, numpy as np, zarrjet as zj, failing
        url, cache = sys.argv[1:]
        expected = zj.open(url, device="cpu")[...]
        def read():
            with zj.Context("cpu", disk_cache=cache, disk_cache_size="1MiB") as context:
                assert (context.open(url)[...] == expected).all()
                return context.stats()["bytes_read"]
        def struck(calls, kind):
            shutil.rmtree(cache, ignore_errors=True)
            if (child := os.fork()) == 0:
                with zj.Context("cpu", disk_cache=cache, disk_cache_size="1MiB") as context:
                    failing.shim().fail_files(calls, kind)
                    right = (context.open(url)[...] == expected).all()
                os._exit(failing.shim().fail_files(-1, 0) if right else 2)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            assert status in (0, 1, -9), status
            read()
            assert read() == 0
            return status != 0
        for kind in (1, 2):
            print(next(calls for calls in range(99) if not struck(calls, kind)))
    """
    done = run_with_shim(code, put(server, "a", NOISE[:1, :9000]), cache)
    assert min(map(int, done.stdout.split())) > 5


def test_a_suspended_holder_of_the_lock_stops_no_read(server, cached, cache):
    context, url = cached(), put(server, "a", NOISE[:8])
    with next(cache.glob("*/ledger")).open("r+b") as ledger:
        whole = np.array([fcntl.F_WRLCK, 0, 0, 0], "i8").tobytes()
        fcntl.fcntl(ledger, fcntl.F_OFD_SETLK, whole)  # unlike lockf's, it excludes this process
        start = time.monotonic()
        assert read(context, url, NOISE[:8])["bytes_to_disk_cache"] == 0
        assert time.monotonic() - start < 6
    assert read(context, url, NOISE[:8])["bytes_to_disk_cache"] == NOISE[:8].size


RANK = """
    import os, sys, numpy as np, zarrjet as zj
    url, cache, size = sys.argv[1:]
    noise = np.random.default_rng(1).integers(0, 256, (48, 1 << 17), dtype="u1")
    for seed in sys.stdin:
        if (child := os.fork()) > 0:
            print(child, flush=True)
            continue
        rng = np.random.default_rng(int(seed))
        context = zj.Context("cpu", threads=2, disk_cache=cache, disk_cache_size=size)
        array = context.open(url, immutable=bool(int(seed) % 2))
        try:
            while True:
                # A third of the reads go to a few rows, which then displace others.
                row = rng.integers(4) + int(seed) % 44 if rng.random() < 0.3 else rng.integers(48)
                part = np.s_[row, rng.integers(60_000) :]
                before = context.stats()["bytes_from_disk_cache"]
                assert (array[part] == noise[part]).all()
                os.write(2, b"h" if context.stats()["bytes_from_disk_cache"] > before else b"m")
        except BaseException as error:
            os.write(2, repr(error).encode())
            os._exit(1)
"""


def test_four_processes_with_kills_and_damage(server, cached, cache, tmp_path):
    size, rng = NOISE.size // 2, np.random.default_rng(0)
    url, log = put(server, "a", NOISE), tmp_path / "log"
    cached(size)
    dating(server)
    command = [sys.executable, "-c", f"if 1:{RANK}", url, cache, str(size)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with log.open("ab") as errors, subprocess.Popen(command, stderr=errors, **pipes) as parent:

        def start():
            print(rng.integers(1000), file=parent.stdin)
            return int(parent.stdout.readline())

        ranks = [start() for _ in range(4)]
        try:
            for turn in range(24):
                deadline = time.monotonic() + 20
                while log.stat().st_size < 40 * (turn + 1) and time.monotonic() < deadline:
                    time.sleep(0.002)
                os.kill(ranks[turn % 4], signal.SIGKILL)
                ranks[turn % 4] = start()
                damage(rng.choice(entries(cache)), rng)
                # Files are made and removed only under this lock.
                with next(cache.glob("*/ledger")).open("r+b") as ledger:
                    fcntl.lockf(ledger, fcntl.LOCK_EX)
                    assert usage(cache) <= size
                    if turn % 8 == 7:
                        ledger.write(rng.bytes(100))
        finally:
            for rank in ranks:
                os.kill(rank, signal.SIGKILL)
    outcomes = log.read_text()
    assert set(outcomes) == {"h", "m"}, outcomes
    assert len(outcomes) >= 960
    assert outcomes[480:].count("h") > 0.25 * len(outcomes[480:])
    assert size / 2 < usage(cache) <= size
