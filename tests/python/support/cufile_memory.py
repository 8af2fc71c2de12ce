"""GPU memory and streams for the cuFile tests: CuPy's, or those of the fake driver."""

import contextlib
import ctypes
import os
import threading

import numpy as np

FAKED = "ZARRJET_LIBCUDA" in os.environ


def noise(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


class RealGpu:
    def __init__(self):
        import cupy

        self._cupy = cupy
        self._spin = cupy.RawKernel(
            """extern "C" __global__ void spin(volatile int* released) {
                 long long start = clock64();
                 while (!*released && clock64() - start < 20000000000LL) {}
               }""",
            "spin",
        )

    def upload(self, values):
        """To a multiple of 4 KiB, as the fake driver's addresses are."""
        whole = self._cupy.empty(values.size + 4096, np.uint8)
        buffer = whole[-whole.data.ptr % 4096 :][: values.size]
        buffer.set(values)
        return buffer

    def download(self, buffer):
        return buffer.get()

    def stream(self):
        self._cupy.cuda.Device().synchronize()
        return self._cupy.cuda.Stream(non_blocking=True)

    def copy(self, to, source, stream):
        to.data.copy_from_device_async(source.data, source.nbytes, stream)

    def stall(self, stream):
        """Blocks the stream, for ten seconds at most, until the returned function is called."""
        import cupyx

        released = cupyx.zeros_pinned(1, np.int32)
        self._spin((1,), (1,), (np.uintp(released.ctypes.data),), stream=stream)
        return lambda: released.fill(1)


class FakeArray:
    def __init__(self, address, size):
        self.address, self.nbytes = address, size
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, False),
        }

    def __getitem__(self, part):
        start, stop, _ = part.indices(self.nbytes)
        return FakeArray(self.address + start, stop - start)


class FakeGpu:
    def __init__(self):
        self._cuda = ctypes.CDLL(os.environ["ZARRJET_LIBCUDA"])
        self._callbacks = []
        self._call("cuInit", 0)
        self._call("cuCtxPushCurrent_v2", 0)

    def _call(self, name, *arguments):
        assert getattr(self._cuda, name)(*map(ctypes.c_void_p, arguments)) == 0

    def _create(self, name, argument):
        made = ctypes.c_void_p()
        self._call(name, ctypes.addressof(made), argument)
        return made.value

    def upload(self, values):
        buffer = FakeArray(self._create("cuMemAlloc_v2", values.nbytes), values.nbytes)
        self._call("cuMemcpyAsync", buffer.address, values.ctypes.data, values.nbytes, 0)
        self._call("cuStreamSynchronize", 0)
        return buffer

    def download(self, buffer):
        values = np.empty(buffer.nbytes, np.uint8)
        self._call("cuMemcpyAsync", values.ctypes.data, buffer.address, values.nbytes, 0)
        self._call("cuStreamSynchronize", 0)
        return values

    def stream(self):
        return self._create("cuStreamCreate", 1)

    def copy(self, to, source, stream):
        self._call("cuMemcpyAsync", to.address, source.address, source.nbytes, stream)

    @contextlib.contextmanager
    def capturing(self, stream):
        """Captures a graph in the global mode, which fails if a call has spoilt it."""
        self._call("cuStreamBeginCapture_v2", stream, 0)
        try:
            yield
        finally:
            self._call("cuStreamEndCapture", stream, 0)

    def stall(self, stream):
        released = threading.Event()
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: released.wait(10))
        self._callbacks.append(callback)
        self._call("cuLaunchHostFunc", stream, ctypes.cast(callback, ctypes.c_void_p).value, 0)
        return released.set
