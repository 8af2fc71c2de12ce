"""zarrjet.cufile without a GPU: host buffers, NVIDIA's header and library, and the fake."""

import array
import ctypes
import importlib.util
import mmap
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fake_cufile
import zarrjet as zj
from backends import OnlyDLPack
from cufile_memory import noise
from library import ROOT, run
from zarrjet import cufile

HERE = Path(__file__).parent
MIB = 1 << 20


@pytest.fixture
def path(tmp_path):
    noise(3 * MIB + 1).tofile(tmp_path / "bytes")
    return tmp_path / "bytes"


@pytest.fixture(scope="module")
def wheel():
    spec = importlib.util.find_spec("nvidia")
    for folder in spec.submodule_search_locations if spec else ():
        if Path(folder, "cu13/include/cufile.h").exists():
            return Path(folder, "cu13")
    pytest.skip("needs the package nvidia-cufile")


def test_with_the_fake_library(tmp_path):
    files = HERE / "test_cufile_gpu.py", HERE / "cufile_faked.py"
    options = "--noconftest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}"
    environment = fake_cufile.environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    output = run(sys.executable, "-m", "pytest", *options, *files, env=environment)
    assert re.search(r"\d+ passed, 1 skipped", output), output


def test_any_host_buffer_is_read_and_written(path):
    stored, doubles = path.read_bytes(), np.zeros(3)
    buffers = [
        bytearray(24), memoryview(bytearray(30))[6:], array.array("i", [0] * 6), mmap.mmap(-1, 24),
        np.zeros((2, 3), "f4"), np.zeros((2, 3), "f4", order="F"), np.zeros(3, "M8[s]"),
        np.zeros((), "V24"), OnlyDLPack(doubles),
    ]  # fmt: skip
    with cufile.File(path) as source, cufile.File(path.with_name("copy"), "a") as copy:
        for buffer in buffers:
            assert source.read(buffer, file_offset=5) == copy.write(buffer) == 24
        assert copy.write(b"end") == 3
    assert doubles.tobytes() == stored[5:29]
    assert path.with_name("copy").read_bytes() == stored[5:29] * len(buffers) + b"end"


def retyped(values, code, bits):
    """Offers their memory as a DLPack type that NumPy lacks."""
    capsule = values.__dlpack__()
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.memmove(tensor + 20, bytes([code, bits]), 2)  # DLTensor.dtype
    producer = OnlyDLPack(values)
    producer.__dlpack__ = lambda **_: capsule
    return producer


@pytest.mark.parametrize("code", range(7, 15))
def test_a_buffer_of_8_bit_floats_moves_whole(tmp_path, code):
    given, target = np.arange(24, dtype="u1"), np.zeros(24, "u1")
    with cufile.File(tmp_path / "floats", "w+") as file:
        assert file.write(retyped(given, code, 8)) == file.read(retyped(target, code, 8)) == 24
    assert target.tobytes() == (tmp_path / "floats").read_bytes() == given.tobytes()


def test_a_buffer_of_packed_values_is_refused(path):
    with cufile.File(path) as file, pytest.raises(zj.ArgumentError, match="packed int4"):
        file.read(retyped(np.zeros(24, "u1"), 0, 4))


@pytest.mark.parametrize("task_size", [None, 4097, 2**70])
def test_threads_share_a_transfer_up_to_the_end_of_the_file(path, task_size):
    target = np.zeros(5 * MIB, np.uint8)
    with cufile.CuFile(str(path), flags="r") as file:
        assert file.pread(target, file_offset=3, task_size=task_size).get() == 3 * MIB - 2
        assert file.read_async(target, 0, 10, 3 * MIB, dev_offset=4 * MIB).check_bytes_done() == 1
    assert target[: 3 * MIB - 2].tobytes() == path.read_bytes()[3:]
    assert file.stats()["bytes_host"] == 3 * MIB - 1


def test_kvikios_raw_calls(tmp_path):
    target = bytearray(b"....")
    with cufile.CuFile(tmp_path / "raw", "w+") as file:
        assert file.raw_write(b"-abc", 3, 0, 1) == 3
        assert file.raw_write_async(b"--de", 0, 2, 3, 2).check_bytes_done() == 2
        assert file.raw_read_async(target, 0, 3, 2, 1).check_bytes_done() == 3
    assert ((tmp_path / "raw").read_bytes(), target) == (b"abcde", b".cde")


def test_closing_or_dropping_waits_for_writes(tmp_path):
    parts = [noise(MIB + seed, seed) for seed in range(6)]
    with cufile.File(tmp_path / "log", "a") as file:
        file.pwrite(parts[0].copy())
        futures = [file.pwrite(part.copy()) for part in parts[1:]]
    assert all(future.done() for future in futures)
    assert (tmp_path / "log").read_bytes() == b"".join(parts)


def start_a_write(file, how, kept):
    if how == "batch":
        work = cufile.Batch()
        work.write(file, b"bytes")
        work.submit()
    else:
        work = getattr(file, how)(b"bytes")
    return work if kept else None


@pytest.mark.parametrize("how", ["pwrite", "write_async", "batch"])
def test_closing_raises_a_failed_write_that_nobody_saw(how):
    for kept in (False, True):
        file = cufile.File("/dev/full", "r+")
        _work = start_a_write(file, how, kept)
        with pytest.raises(zj.StoreError, match="No space"):
            file.close()
        assert file.closed
    with cufile.File("/dev/full", "r+") as file, pytest.raises(zj.StoreError, match="No space"):
        start_a_write(file, how, True).result()


@pytest.mark.parametrize("ending", ["", "del file"])
def test_a_failed_write_to_a_file_that_is_never_closed_fails_the_program(ending):
    start = "from zarrjet.cufile import File; file = File('/dev/full', 'r+')"
    code = f"{start}; file.pwrite(b'x'); {ending}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("No space")) == (1, 1)


def test_a_long_read_runs_in_the_background(tmp_path):
    with cufile.File(tmp_path / "sparse", "x+") as file:
        file.write(b"x", file_offset=65 * MIB)
        target = np.ones(66 * MIB, np.uint8)
        assert file.read(target) == 65 * MIB + 1
    assert target[65 * MIB - 1 : 65 * MIB + 2].tolist() == [0, ord("x"), 1]


def test_flags_and_descriptors(path):
    with path.open("r+b") as theirs, cufile.File(theirs.fileno()) as file:
        assert file.open_flags() == os.O_RDWR
        assert os.path.sameopenfile(file.fileno(), theirs.fileno())
        file.write(b"abc", file_offset=1)
        assert theirs.read(4)[1:] == b"abc"
    with pytest.raises(FileExistsError):
        cufile.File(path, "x")
    cufile.File(path, "w").close()
    assert path.read_bytes() == b""


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda file: file.read(b"abc"), ValueError, "read-only"),
        (lambda file: file.read(np.zeros(8)[::2]), ValueError, "contiguous"),
        (lambda file: file.read(memoryview(bytearray(8))[::-1]), ValueError, "contiguous"),
        (lambda file: file.read(np.zeros(2, object)), ValueError, "references"),
        (lambda file: file.read([0]), ValueError, "is a list"),
        (lambda file: file.read(bytearray(4), 5), ValueError, "4 bytes, too few"),
        (lambda file: file.raw_read(bytearray(4), 3, 0, 2), ValueError, "too few"),
        (lambda file: file.read(bytearray(4), -1), ValueError, "size"),
        (lambda file: file.read(bytearray(4), 4, -1), ValueError, "file_offset"),
        (lambda file: file.read(bytearray(4), 4, 2**63 - 2), ValueError, "largest"),
        (lambda file: file.write(b"abc"), PermissionError, "not opened for writing"),
        (lambda file: file.close() or file.read(bytearray(1)), ValueError, "closed"),
        (lambda file: cufile.File(file.name, "a").read(bytearray(1)), ValueError, "for reading"),
        (lambda file: cufile.File(file.name, "rw"), ValueError, "flags"),
        (lambda file: cufile.File(file.name, compat_mode=2), ValueError, "compat_mode"),
        (lambda file: cufile.File(file.name + "x"), FileNotFoundError, "bytesx"),
        (lambda file: cufile.File(file.name + "\0"), ValueError, "NUL"),
        (lambda file: cufile.File(Path(file.name).parent), OSError, "directory"),
        (lambda file: os.mkfifo(file.name + "p") or cufile.File(file.name + "p"), OSError, "pipe"),
        (lambda _: cufile.File("/dev/full", "w").write(b"abc"), OSError, "No space"),
        (lambda _: cufile.Batch().wait(), ValueError, "not been submitted"),
        (lambda _: cufile.Batch().submit().submit(), ValueError, "already"),
    ],
)
def test_bad_input_is_refused(path, call, kind, words):
    with cufile.File(path) as file, pytest.raises(kind, match=words) as raised:
        call(file)
    assert isinstance(raised.value, zj.Error)
    assert raised.value.cufile_name is None


@pytest.mark.parametrize("library", ["absent", "real"])
def test_without_cufile_or_a_driver_nothing_hangs_or_is_lost(path, request, library):
    real = library == "real" and request.getfixturevalue("wheel") / "lib/libcufile.so.0"
    program = """
import pytest, zarrjet as zj
insist = lambda: zj.cufile.File("bytes", "w", compat_mode="off")
for call in zj.cufile.open_driver, zj.cufile.stats, insist:
    with pytest.raises(zj.DeviceError):
        call()
print(zj.cufile.File("bytes").read(bytearray(9)), zj.cufile.library())
"""
    chosen = {"ZARRJET_LIBCUFILE": str(real or path.parent / "none"), "ZARRJET_LIBCUDA": "none"}
    output = run(sys.executable, "-c", program, cwd=path.parent, env=os.environ | chosen)
    assert re.match(r"9 .*no NVIDIA driver.*version=\(1, \d+\)" if real else "9 .*install", output)
    assert list(path.parent.iterdir()) == [path]


def test_a_forked_child_finds_the_library_where_its_parent_would(path):
    environment = fake_cufile.environment()
    library = path.parent / "nvidia/cu13/lib/libcufile.so.0"
    library.parent.mkdir(parents=True)
    library.symlink_to(environment.pop("ZARRJET_LIBCUFILE"))
    environment["ZARRJET_LIBCUDA"] = "none"
    program = """
import os, sys, zarrjet as zj
sys.path.insert(0, os.getcwd())
zj.cufile.File("bytes").close()  # which finds the wheels, and loads none
if os.fork() == 0:
    print(zj.cufile.library().path, flush=True)
    os._exit(0)
os.wait()
"""
    assert run(sys.executable, "-c", program, cwd=path.parent, env=environment) == f"{library}\n"


#: Our type, cufile.h's, and the fields, as "ours=theirs" where their names differ.
LAYOUTS = [
    ("Status", "CUfileError_t", "code=err cuda=cu_err"),
    ("Descriptor", "CUfileDescr_t", "type number=handle.fd operations=fs_ops"),
    ("BatchEvent", "CUfileIOEvents_t", "cookie status result=ret"),
    (
        "BatchEntry",
        "CUfileIOParams_t",
        """mode base=u.batch.devPtr_base file_offset=u.batch.file_offset
        buffer_offset=u.batch.devPtr_offset size=u.batch.size file=fh opcode cookie""",
    ),
    (
        "Properties",
        "CUfileDrvProps_t",
        """nvfs_minor=nvfs.minor_version poll_threshold=nvfs.poll_thresh_size
        max_direct_io_size=nvfs.max_direct_io_size status_flags=nvfs.dstatusflags
        control_flags=nvfs.dcontrolflags feature_flags=fflags max_device_cache_size
        per_buffer_cache_size max_device_pinned_size=max_device_pinned_mem_size
        max_batch_size=max_batch_io_size max_batch_timeout_ms=max_batch_io_timeout_msecs""",
    ),
]


def layout_facts(version):
    for ours, theirs, fields in LAYOUTS:
        yield f"sizeof({ours}) == sizeof({theirs})"
        for our, _, their in (field.partition("=") for field in fields.split()):
            yield f"offsetof({ours}, {our}) == offsetof({theirs}, {their or our})"
    yield "int{kComplete} == CUFILE_COMPLETE && int{kCancelled} == CUFILE_CANCELED"

    # Python finds a counter by its position among its class's properties.
    for cls, others, offset, ours, theirs in [
        (cufile.Stats, 4, 0, "zj_cufile_counters", "CUfileStatsLevel1_t"),
        (cufile.GpuStats, 1, 16, "zj_cufile_gpu_stats", "CUfilePerGpuStats_t"),
    ]:
        at = offset
        for name in [name for name, one in vars(cls).items() if isinstance(one, property)][others:]:
            yield f"offsetof({ours}, {name}) == {at} && offsetof({theirs}, {name}) == {at}"
            at += 16 if name.endswith("_ops") else 8
        yield f"sizeof({ours}) == {at}"
    gpus_at = f"(counter_words({version}) + 2 * kHistogramWords)"
    gpu_words = "kMostGpus * (kUuidWords + kGpuCounterWords)"
    yield f"offsetof(CUfileStatsLevel3_t, num_gpus) == 8 * {gpus_at}"
    yield f"sizeof(CUfileStatsLevel3_t) == 8 * ({gpus_at} + 1 + {gpu_words})"

    source = (ROOT / "src/gpu/cufile/parameters.cpp").read_text()
    table = re.findall(r'\{"(\w+)", Parameter::\w+, (\d+)\}', source)
    assert [name for name, _ in table] == cufile.parameter_names()
    yield from (f"CUFILE_PARAM_{name.upper()} == {number}" for name, number in table)


def test_names_and_layouts_are_those_of_nvidias_header(wheel, tmp_path):
    header = (wheel / "include/cufile.h").read_text()
    codes = re.findall(r"CUFILE_OP\(CUFILEOP_BASE_ERR \+ (\d+), +(\w+)", header)
    assert len(codes) > 40
    for number, name in codes:
        assert cufile.error_name(5000 + int(number)) == name
        assert cufile.error_remedy(5000 + int(number))

    facts = layout_facts(1190 if "readv_ops" in header else 1170)
    (tmp_path / "cuda.h").write_text("enum CUresult { CUDA_SUCCESS }; using CUstream = void*;")
    (tmp_path / "check.cpp").write_text(
        '#include <cufile.h>\n#include <zarrjet/cufile.h>\n#include "gpu/cufile/abi.hpp"\n'
        "using namespace zj::cufile::abi;\n"
        + "".join(f"static_assert({fact});\n" for fact in facts)
    )
    compiler = os.environ.get("CXX") or shutil.which("c++")
    folders = (f"-I{one}" for one in (tmp_path, wheel / "include", ROOT / "src", ROOT / "include"))
    unsanitized = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    run(compiler, "-std=c++20", "-fsyntax-only", *folders, tmp_path / "check.cpp", env=unsanitized)
