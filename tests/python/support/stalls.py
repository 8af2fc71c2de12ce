"""Stalls a stream of CuPy or PyTorch, and queues a write behind the stall."""

import functools

import pytest

from stores import sample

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
