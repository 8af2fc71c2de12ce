"""A GPU that runs out of its own or of pinned memory: a clear error, and a context that goes on."""

import contextlib
import os

import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting, to_numpy
from stores import sample, write_repeated
from written import assert_stored, read_with_zarr

MIB = 2**20
PLENTY = 2**40
VALUES = sample((12, 2**17), "int32")
BLOSC = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle", blocksize=2**16)
MESSAGES = {
    "gpu": r"GPU \d+ is out of memory: cannot allocate \d+ bytes.*gpu_memory",
    "pinned": r"out of pinned host memory: cannot allocate \d+ bytes.*host_memory",
}
each_kind = pytest.mark.parametrize("kind", MESSAGES)


@pytest.fixture
def path(tmp_path):
    zarr.create_array(tmp_path / "a", data=VALUES, chunks=(1, 2**17), compressors=BLOSC)
    return tmp_path / "a"


@pytest.fixture
def ration(tmp_path, monkeypatch):
    """Sets the bytes that each new context may hold. Past them, its device refuses to allocate."""
    monkeypatch.setenv("ZARRJET_MEMORY_RATIONS", str(tmp_path / "rations"))

    def allow(gpu=PLENTY, pinned=PLENTY):
        (tmp_path / "rations").write_text(f"{gpu} {pinned}")

    allow()
    return allow


@each_kind
@pytest.mark.parametrize("decoder", ["native", "host"])
def test_reads_fail_and_then_succeed(gpu_backend, ration, path, kind, decoder):
    with gpu_backend.new_context(decoder=decoder) as context:
        array = context.open(path)
        ration(**{kind: 0})
        for future in [array.lazy[row].read_async() for row in range(3)]:
            with pytest.raises(zj.OutOfMemoryError, match=MESSAGES[kind]):
                future.result()
        with pytest.raises(zj.OutOfMemoryError, match=MESSAGES[kind]):
            array[...]
        with pytest.raises(zj.OutOfMemoryError, match=MESSAGES[kind]):
            next(context.prefetch([array.lazy[...]] * 3))
        ration()
        assert_same(array[...], VALUES)


@each_kind
@pytest.mark.parametrize("encoder", ["auto", "native", "nvcomp", "host"])
def test_writes_fail_and_then_succeed(gpu_backend, ration, path, kind, encoder):
    expected = VALUES.copy()
    expected[:, 5:] += 1
    source = gpu_backend.to_device(expected[:, 5:])
    with gpu_backend.new_context(encoder=encoder) as context:
        array = context.open(path, "r+")
        ration(**{kind: 0})
        with pytest.raises(zj.OutOfMemoryError, match=MESSAGES[kind]):
            array[:, 5:] = source
        assert_stored(path, VALUES, by_tensorstore=False)
        ration()
        array[:, 5:] = source
    assert_stored(path, expected, by_tensorstore=False)


@each_kind
def test_any_ration_gives_the_values_or_the_error(gpu_backend, ration, path, kind):
    """Memory runs out at another step each time, and with other work in flight."""
    outcomes = []

    @contextlib.contextmanager
    def noted():
        try:
            yield
            outcomes.append("done")
        except zj.OutOfMemoryError:
            outcomes.append("refused")

    stored = VALUES
    for size in [2**18, 2**20, 3 * MIB, 4 * MIB, 5 * MIB, 9 * MIB, 13 * MIB, PLENTY]:
        with gpu_backend.new_context(decoder="nvcomp", encoder="nvcomp") as context:
            array = context.open(path, "r+")
            ration(**{kind: size})
            with noted():
                assert_same(array[...], stored)
            wanted = stored.copy()
            wanted[:, 5:] += 1
            with noted():
                array[:, 5:] = gpu_backend.to_device(wanted[:, 5:])
            # Each row is a chunk, and is wholly old or wholly new.
            before, stored = stored, read_with_zarr(path)
            new = (stored == wanted).all(axis=1)
            assert (new if outcomes[-1] == "done" else new | (stored == before).all(axis=1)).all()
            ration()
            assert_same(array[...], stored)
    assert outcomes[:2] + outcomes[-2:] == ["refused", "refused", "done", "done"]


@pytest.mark.parametrize(("kind", "cache"), [("gpu", "gpu_cache"), ("pinned", "host_cache")])
def test_a_cache_makes_do_without_memory(gpu_backend, ration, tmp_path, kind, cache):
    noise = np.random.default_rng(0).integers(0, 256, (16, MIB // 2), np.uint8)
    zarr.create_array(tmp_path / "a", data=noise, chunks=(1, MIB // 2), compressors=BLOSC)
    with gpu_backend.new_context(**{cache: "64MiB"}) as context:
        array = context.open(tmp_path / "a", immutable=True)

        def second_epoch():
            for _ in range(2):
                with counting(context) as growth:
                    assert_same(np.stack([to_numpy(array[row]) for row in range(16)]), noise)
            return growth["bytes_read"] / noise.size

        # The working memory that one row has taken is enough for the others.
        assert_same(array[0], noise[0])
        ration(**{kind: 0})
        assert 0.25 < second_epoch() < 0.75
        ration()
        assert second_epoch() == 0


def test_reads_make_do_without_memory_for_mapped_pages(gpu_backend, ration, tmp_path):
    chunk = np.arange(2 * MIB, dtype="int64")
    path = write_repeated(tmp_path / "a", chunk, 4, None)
    with gpu_backend.new_context(threads=4, gpu_memory="2GiB") as context:
        array = context.open(path)
        array[...]
        ration(gpu=0)
        for _ in range(2):
            assert_same(array[...], np.broadcast_to(chunk, array.shape))
        assert context.stats()["bytes_read_posix_mapped"] == 0


@contextlib.contextmanager
def full_gpu():
    """Holds all the GPU's free memory, in plain allocations."""
    from cupy.cuda import runtime

    blocks, size = [], runtime.memGetInfo()[0]
    try:
        while size >= 256:
            try:
                blocks.append(runtime.malloc(size))
            except runtime.CUDARuntimeError:
                size //= 2
        yield
    finally:
        for block in blocks:
            runtime.free(block)


@pytest.mark.gpu
@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="it would starve the other tests")
@pytest.mark.parametrize("options", [{}, {"decoder": "nvcomp"}, {"gpu_cache": "1GiB"}])
def test_a_gpu_that_is_really_full(path, options):
    import cupy

    out, source = cupy.empty(VALUES.shape, VALUES.dtype), cupy.asarray(VALUES + 1)
    with zj.Context("cuda", **options) as context:
        array = context.open(path, "r+")
        # Pinning may be the first to fail, since its page tables are on the GPU.
        with full_gpu():
            with pytest.raises(zj.OutOfMemoryError, match=r"out of .*memory"):
                array.lazy[...].read(out=out)
            with pytest.raises(zj.OutOfMemoryError, match=r"out of .*memory"):
                array[...] = source
        assert_same(array.lazy[...].read(out=out), VALUES)
        array[...] = source
    assert_stored(path, VALUES + 1, by_tensorstore=False)
