"""A read lands after the work that the caller queued before it.

Each test stalls a stream, queues a write of its own behind the stall, and then reads into the same
memory. A read that did not wait would be overwritten. A first, unstalled read loads every kernel,
because loading one waits for the whole device and would hide the fault.
"""

from types import SimpleNamespace

import pytest

from backends import Backend, assert_same
from stalls import VALUES, framework_named
from stores import blosc, write_v2

pytestmark = pytest.mark.gpu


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
