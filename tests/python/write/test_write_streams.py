"""A write takes the values that the caller's stream has produced, and holds nothing up.

Each test stalls a stream and queues the work that makes the values behind the stall. A first,
unstalled write loads every kernel, as in test_streams.py.
"""

from types import SimpleNamespace

import numpy as np
import pytest

from backends import Backend, to_numpy
from stalls import VALUES, framework_named
from written import assert_stored, writer

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["cupy", "torch"])
def framework(request):
    return framework_named(request.param)


def warm_array(path, framework, encoder="native"):
    """The array, a value, and what `stall_then_overwrite` will make of that value."""
    context = writer(Backend("cuda"), encoder)
    array = context.create(path, shape=VALUES.shape, dtype="int32", chunks=(128, 512))
    value = framework.empty()
    framework.stall_then_overwrite(value)
    framework.synchronize()
    expected = to_numpy(value)
    value[...] = 7
    array.write_async(..., value).result()
    framework.synchronize()
    return array, value, expected


@pytest.mark.parametrize("encoder", ["native", "nvcomp", "host"])
@pytest.mark.parametrize("call", ["write", "append"])
def test_the_current_stream(framework, tmp_path, encoder, call):
    array, value, expected = warm_array(tmp_path, framework, encoder)
    if call == "append":
        array.resize((0, VALUES.shape[1]))
    with framework.use(framework.new_stream()):
        framework.stall_then_overwrite(value)
        array.append(value) if call == "append" else array.write(..., value)
    assert_stored(tmp_path, expected)


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_write_in_the_background(framework, tmp_path, copy, named):
    array, value, expected = warm_array(tmp_path, framework)
    stream = framework.new_stream()
    with framework.use(stream):
        array.write_async(
            ..., value
        ).result()  # so that the stream's pool holds a snapshot's memory
        framework.stall_then_overwrite(value)
        if not named:
            future = array.write_async(..., value, copy=copy)
    if named:
        future = array.write_async(..., value, copy=copy, stream=framework.handle(stream))
    assert not future.done()
    if copy:
        with framework.use(stream):
            value[...] = 7  # the next step
    future.result()
    assert_stored(tmp_path, expected)


def test_a_stalled_write_holds_up_only_reads_of_its_chunks(framework, tmp_path):
    array, value, expected = warm_array(tmp_path, framework)
    with framework.use(framework.new_stream()):
        framework.stall_then_overwrite(value)
        future = array.write_async(np.s_[:128], value[:128], copy=False)
    assert (np.asarray(array.lazy[128:]) == 7).all()
    assert not future.done()
    assert (np.asarray(array.lazy[:128]) == expected[:128]).all()
    future.result()


@pytest.mark.parametrize("protocol", ["dlpack", "cuda_array_interface"])
@pytest.mark.parametrize("copy", [False, True])
def test_the_stream_of_a_producer(tmp_path, protocol, copy):
    framework = framework_named("cupy")
    array, value, expected = warm_array(tmp_path, framework)
    with framework.use(framework.new_stream()):
        names = [f"__{protocol}__", "__dlpack_device__"]
        offered = SimpleNamespace(**{name: getattr(value, name) for name in names})
        framework.stall_then_overwrite(value)
        array.write_async(..., offered, copy=copy).result()
    assert_stored(tmp_path, expected)
