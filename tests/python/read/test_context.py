"""Contexts, devices, errors, and what importing the package does."""

import concurrent.futures
import pickle
import tomllib

import numpy as np
import pytest

import zarrjet as zj
from backends import assert_same, run_python
from library import ROOT
from stores import blosc, sample, write_v2

VALUES = sample((40, 50))
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def path(tmp_path):
    return write_v2(tmp_path, VALUES, (20, 50), compressor=blosc())


def test_settings(device):
    with zj.Context(
        device, gpu_memory="64MiB", host_memory=2**25, threads=3, decoder="host", encoder="host"
    ) as context:
        assert context.device == ("cpu" if device == "cpu" else "cuda:0")
        assert (context.host_memory, context.threads, context.decoder) == (2**25, 3, "host")
        assert context.nvcomp_version is None
        assert context.device_name in repr(context)
        if device == "cuda":
            assert context.gpu_memory == 2**26
        with pytest.raises(AttributeError):
            context.threads = 4


@pytest.mark.parametrize(
    ("size", "count"),
    [
        ("1GiB", 2**30),
        ("1.5 gib", 3 * 2**29),
        ("100MB", 10**8),
        ("20000000", 2 * 10**7),
        (np.int64(2**25), 2**25),
    ],
)
def test_sizes(size, count):
    assert zj.Context("cpu", host_memory=size).host_memory == count


@pytest.mark.parametrize(
    "option",
    [
        *[{"host_memory": size} for size in ("lots", "4G", -1, 0, 2**64, "1MiB")],
        *[{"threads": count} for count in (0, -1, 1.5, True)],
        *[{"device": name} for name in ("gpu", "cuda:x", -1, True)],
        {"decoder": "fast"},
    ],
    ids=str,
)
def test_invalid_settings(option):
    with pytest.raises(zj.ArgumentError, match=next(iter(option))):
        zj.Context(**{"device": "cpu"} | option)


def test_statistics(backend, path):
    with backend.new_context(gpu_memory="64MiB", host_memory="64MiB") as context:
        assert context.stats()["bytes_read"] == 0
        context.open(path)[...]
        stats = context.stats()
    assert stats.keys() >= {
        *("bytes_read", "bytes_read_posix", "bytes_from_cache", "bytes_to_gpu"),
        *("bytes_decoded_gpu", "bytes_decoded_cpu", "bytes_retried_on_cpu"),
        *("waves", "peak_gpu_memory", "peak_host_memory"),
    }
    assert stats["bytes_read"] == sum(chunk.stat().st_size for chunk in path.glob("?.0"))
    assert stats["bytes_decoded_gpu"] + stats["bytes_decoded_cpu"] == VALUES.nbytes


def test_closing(device, path):
    with zj.Context(device, gpu_memory="64MiB", host_memory="64MiB") as context:
        array = zj.open(path, context=context, device=device)
        result = array[...]
        assert not context.closed
    context.close()
    assert context.closed
    assert_same(result, VALUES)
    with pytest.raises(zj.Error, match="closed"):
        array[...]


def test_arrays_on_a_device_share_a_context(path):
    first = zj.open(path, device="cpu").context
    assert zj.open(path, device="cpu").context is first
    first.close()
    assert_same(zj.open(path, device="cpu")[...], VALUES)


def test_a_device_that_contradicts_the_context(path):
    with pytest.raises(zj.ArgumentError, match="context is on cpu"):
        zj.open(path, device="cuda:0", context=zj.Context("cpu"))


@pytest.mark.parametrize("device", ["cuda:99", 99])
def test_an_absent_gpu_is_an_error(path, device):
    with pytest.raises(zj.DeviceError):
        zj.open(path, device=device)


def test_without_a_gpu_one_warning_says_why(path):
    code = """
        import sys, warnings, zarrjet as zj
        warnings.simplefilter("always")
        print(type(zj.open(sys.argv[1])[0]).__module__, zj.Context().device)
        try:
            zj.open(sys.argv[1], device="cuda")
        except zj.DeviceError as error:
            print(error)
    """
    done = run_python(code, path, **NO_GPU)
    chosen, reason = done.stdout.splitlines()
    assert chosen == "numpy cpu"
    assert done.stderr.count("<string>:4: FallbackWarning") == done.stderr.count("Warning:") == 1
    assert reason in done.stderr


@pytest.mark.gpu
def test_the_default_is_the_current_gpu(path):
    context = zj.open(path).context
    assert context.device == "cuda:0"
    assert zj.open(path, device=0).context is zj.open(path, device="cuda:0").context is context


@pytest.mark.gpu
def test_nvcomp_is_loaded_only_on_request(tmp_path):
    code = """
        import sys, warnings, cupy, zarrjet as zj
        warnings.simplefilter("error", zj.FallbackWarning)
        context = zj.Context("cuda")
        values = cupy.arange(2**25, dtype="i4")
        array = context.create(sys.argv[1], data=values)
        print((array[:] == values).all())
        print(context.stats()["bytes_decoded_cpu"], context.stats()["bytes_encoded_cpu"])
        print(context.nvcomp_version, "libnvcomp" in open("/proc/self/maps").read())
        print(zj.Context("cuda", encoder="nvcomp").nvcomp_version.split(".")[0] in ("5", "6"))
    """
    printed = run_python(code, tmp_path / "a").stdout
    assert printed.split() == ["True", "0", "0", "None", "False", "True"]


def test_nvcomp_is_found_in_its_wheel(tmp_path, monkeypatch):
    folder = tmp_path / "nvidia" / "libnvcomp" / "lib64"
    folder.mkdir(parents=True)
    files = [folder / "libnvcomp.so.6", folder / "libnvcomp.so.5"]
    for file in files:
        file.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert zj._interop.libraries._find_nvcomp()[:2] == files


def test_importing_loads_no_framework_and_no_driver():
    code = """
        import sys, zarrjet
        optional = {"cupy", "torch", "jax", "zarr", "numcodecs", "ml_dtypes", "tensorstore"}
        maps = open("/proc/self/maps").read()
        print(optional & set(sys.modules), "libcuda.so" in maps, "libnvcomp" in maps)
    """
    assert run_python(code).stdout.split() == ["set()", "False", "False"]


def test_the_package_and_the_library_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert zj.__version__ == project["project"]["version"]


BUILT_INS = {
    zj.ArgumentError: ValueError,
    zj.SelectionError: IndexError,
    zj.MetadataError: ValueError,
    zj.UnsupportedError: NotImplementedError,
    zj.CorruptChunkError: ValueError,
    zj.StoreError: OSError,
    zj.NotFoundError: FileNotFoundError,
    zj.MemberNotFoundError: KeyError,
    zj.DeviceError: RuntimeError,
    zj.OutOfMemoryError: MemoryError,
    zj.CancelledError: concurrent.futures.CancelledError,
    zj.MissingDependencyError: ImportError,
    zj.InternalError: RuntimeError,
}


@pytest.mark.parametrize("kind", BUILT_INS)
def test_errors_fit_a_built_in_and_pickle(kind):
    copy = pickle.loads(pickle.dumps(kind("the cause")))
    assert (type(copy), str(copy)) == (kind, "the cause")
    assert isinstance(copy, zj.Error)
    assert isinstance(copy, BUILT_INS[kind])
