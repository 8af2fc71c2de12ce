"""A read lands after the work that the caller queued before it.

Each test stalls a stream, queues a write of its own behind the stall, and then reads into the same
memory. A read that did not wait would be overwritten. A first, unstalled read loads every kernel,
because loading one waits for the whole device and would hide the fault.
"""

import functools
from types import SimpleNamespace

import pytest

from backends import Backend, assert_same
from stores import blosc, sample, write_v2

pytestmark = pytest.mark.gpu

VALUES = sample((256, 512), "int32")
STALL_CYCLES = 150_000_000  # about a tenth of a second
SPIN = """
extern "C" __global__ void spin() {
  const long long start = clock64();
  while (clock64() - start < CYCLES) {}
}
""".replace("CYCLES", f"{STALL_CYCLES}LL")


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.spin = self.cupy.RawKernel(SPIN, "spin")
        self.synchronize = self.cupy.cuda.runtime.deviceSynchronize
        self.clear_pool = self.cupy.get_default_memory_pool().free_all_blocks

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def use(self, stream):
        return stream

    def handle(self, stream):
        return stream.ptr

    def empty(self):
        return self.cupy.empty(VALUES.shape, VALUES.dtype)

    def address(self, array):
        return array.data.ptr

    def stall_then_overwrite(self, array):
        self.spin((1,), (1,), ())
        stream = self.cupy.cuda.get_current_stream()
        self.cupy.cuda.runtime.memsetAsync(array.data.ptr, 0xEE, array.nbytes, stream.ptr)


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.synchronize = self.torch.cuda.synchronize
        self.clear_pool = self.torch.cuda.empty_cache
        self.new_stream = self.torch.cuda.Stream
        self.use = self.torch.cuda.stream

    def handle(self, stream):
        return stream.cuda_stream

    def empty(self):
        return self.torch.empty(VALUES.shape, dtype=self.torch.int32, device="cuda")

    def address(self, tensor):
        return tensor.data_ptr()

    def stall_then_overwrite(self, tensor):
        self.torch.cuda._sleep(STALL_CYCLES)
        tensor.fill_(-1)


@functools.cache
def framework_named(name):
    framework = {"cupy": CuPy, "torch": Torch}[name]()
    framework.stall_then_overwrite(framework.empty())
    framework.synchronize()
    return framework


@pytest.fixture(params=["cupy", "torch"])
def name(request):
    return request.param


@pytest.fixture
def framework(name):
    return framework_named(name)


def warm_view(path, decoder="native"):
    write_v2(path, VALUES, (128, 512), compressor=blosc())
    view = Backend("cuda").context(decoder).open(path).lazy[...]
    view.read()
    return view


@pytest.mark.parametrize("decoder", ["native", "nvcomp", "host"])
def test_the_current_stream(framework, tmp_path, decoder):
    view = warm_view(tmp_path, decoder)
    with framework.use(framework.new_stream()):
        out = framework.empty()
        framework.stall_then_overwrite(out)
        future = view.read_async(out=out)
        assert not future.done()
        future.result()
    framework.synchronize()
    assert_same(out, VALUES)


def test_the_default_stream(framework, tmp_path):
    view, out = warm_view(tmp_path), framework.empty()
    framework.stall_then_overwrite(out)
    view.read(out=out)
    framework.synchronize()
    assert_same(out, VALUES)


@pytest.mark.parametrize("spelling", ["object", "integer", "protocol"])
def test_a_named_stream(framework, tmp_path, spelling):
    view, out, stream = warm_view(tmp_path), framework.empty(), framework.new_stream()
    handle = framework.handle(stream)
    protocol = SimpleNamespace(__cuda_stream__=lambda: (0, handle))
    with framework.use(stream):
        framework.stall_then_overwrite(out)
    view.read(out=out, stream={"object": stream, "integer": handle, "protocol": protocol}[spelling])
    framework.synchronize()
    assert_same(out, VALUES)


@pytest.mark.parametrize("other_stream", [False, True])
def test_memory_that_the_pool_reuses(framework, name, tmp_path, other_stream):
    view, current, other = warm_view(tmp_path), framework.new_stream(), framework.new_stream()
    framework.clear_pool()
    with framework.use(current):
        earlier = framework.empty()
        address = framework.address(earlier)
        framework.stall_then_overwrite(earlier)
        del earlier
        result = view.read(framework=name, stream=other if other_stream else None)
    framework.synchronize()
    assert framework.address(result) == address
    assert_same(result, VALUES)


@pytest.mark.parametrize("protocol", ["dlpack", "cuda_array_interface"])
def test_the_stream_of_a_producer(tmp_path, protocol):
    framework, view = framework_named("cupy"), warm_view(tmp_path)
    with framework.use(framework.new_stream()):
        array = framework.empty()
        names = [f"__{protocol}__", "__dlpack_device__"]
        out = SimpleNamespace(**{name: getattr(array, name) for name in names})
        framework.stall_then_overwrite(array)
        view.read(out=out)
    framework.synchronize()
    assert_same(array, VALUES)


def test_values_are_in_place_for_every_stream(framework, tmp_path):
    view, other = warm_view(tmp_path), framework.new_stream()
    with framework.use(framework.new_stream()):
        out = framework.empty()
        framework.stall_then_overwrite(out)
        view.read(out=out)
    with framework.use(other):
        assert_same(out, VALUES)
