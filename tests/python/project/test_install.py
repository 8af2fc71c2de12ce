"""Builds C and C++ programs against the installed library, and checks them by zarr-python."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import zarrjet as zj
from library import ROOT, code_blocks, loaded_library, run

CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
WARNINGS = "-Wall", "-Wextra", "-pedantic-errors", "-Werror"
OCEAN = np.random.default_rng(0).integers(-999, 999, (4, 3, 20, 30)).astype("i2")
# Users' links must work without the flags that the library's own build has.
PLAIN = {name: value for name, value in os.environ.items() if name != "LDFLAGS"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree, which has been moved since."""
    build = Path(os.environ.get("ZARRJET_BUILD_DIR", loaded_library().parent))
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("needs the package of a build tree, or ZARRJET_BUILD_DIR")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def ocean(tmp_path):
    zarr.create_array(tmp_path / "ocean.zarr", data=OCEAN, chunks=(1, 2, 8, 30))
    return tmp_path / "ocean.zarr"


def binutils(name, *arguments):
    """Runs the tool that came with the compiler."""
    return run(run(CC, f"-print-prog-name={name}").strip(), *arguments)


def pkg_config(prefix, *options):
    (found,) = prefix.glob("lib*/**/zarrjet.pc")
    return run("pkg-config", *options, "zarrjet", env=PLAIN | {"PKG_CONFIG_PATH": found.parent})


def build_with_pkg_config(prefix, source, folder):
    compiler = (CC, "-std=c99") if source.suffix == ".c" else (CXX, "-std=c++20")
    flags = pkg_config(prefix, "--cflags", "--libs").split()
    rpath = "-Wl,-rpath," + pkg_config(prefix, "--variable=libdir").strip()
    run(*compiler, *WARNINGS, source, "-o", folder / source.stem, *flags, rpath, env=PLAIN)
    return folder / source.stem


def build_with_cmake(prefix, source, folder):
    cuda = [f"-DWITH_CUDA={'CUDACXX' in os.environ}"] if source.suffix == ".c" else []
    run("cmake", "-S", source.parent, "-B", folder, f"-Dzarrjet_ROOT={prefix}", *cuda, env=PLAIN)
    run("cmake", "--build", folder, env=PLAIN)
    return folder / source.stem


either_way = pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config])


def test_the_library_exports_exactly_what_the_headers_declare(prefix, tmp_path):
    headers = sorted((prefix / "include").rglob("*.h"))
    assert len(headers) == len(list((ROOT / "include").rglob("*.h")))
    declared = {}
    for header in headers:  # each stands alone
        strict = "-std=c99", *WARNINGS, "-Wstrict-prototypes", "-Wundef", "-fsyntax-only"
        run(CC, *strict, f"-I{prefix}/include", "-aux-info", tmp_path / "functions", "-xc", header)
        text = (tmp_path / "functions").read_text()
        declared[header.name] = set(re.findall(rf"{prefix}/include/.*? \*/ [^(]*?(\w+) \(", text))
    assert set().union(*declared.values()) == declared["zarrjet.h"]

    (library,) = prefix.glob("lib*/**/libzarrjet.so")
    exported = binutils("nm", "--dynamic", "--defined-only", "--format=posix", library).splitlines()
    assert {line.split()[0] for line in exported} == declared["zarrjet.h"]


def test_every_version_agrees(prefix):
    major, minor, patch = zj.__version__.split(".")
    (library,) = prefix.glob("lib*/**/libzarrjet.so")
    assert "soname: [libzarrjet.so.0]" in binutils("readelf", "--dynamic", library)
    assert pkg_config(prefix, "--modversion").strip() == zj.__version__
    macros = re.findall(r"ZJ_VERSION_\w+ (\d+)", (prefix / "include/zarrjet/base.h").read_text())
    assert macros == [major, minor, patch]


@either_way
def test_the_c_example(prefix, ocean, tmp_path, build):
    program = build(prefix, ROOT / "examples/c/read_rows.c", tmp_path)
    assert f"{ocean} has arrived" in run(program, ocean, 1, 2, tmp_path / "rows")
    assert_array_equal(np.fromfile(tmp_path / "rows", "f4"), OCEAN[1:3].ravel())
    refused = subprocess.run([program, ocean, "3", "2", tmp_path / "rows"], capture_output=True)
    assert refused.returncode == 1
    assert b"ZJ_ERROR_INDEX" in refused.stderr


@either_way
def test_the_cpp_example(prefix, ocean, tmp_path, build):
    program = build(prefix, ROOT / "examples/cpp/save_batch.cpp", tmp_path)
    run(program, ocean, tmp_path / "batch", 5, 3, -1, 0, 2)
    assert_array_equal(
        zarr.open_array(tmp_path / "batch"), (OCEAN[[-1, 0, 2]].astype("f4") - 5) / 3
    )


def test_the_programs_in_the_manual(prefix, tmp_path):
    values = OCEAN.astype("f4")
    zarr.create_array(tmp_path / "ocean.zarr", data=values)
    for language in ("c", "cpp"):
        (source := tmp_path / f"manual.{language}").write_text(*code_blocks("c.md", language))
        printed = run(build_with_pkg_config(prefix, source, tmp_path), cwd=tmp_path)
        assert float(printed) == values[3, 0, 0, 0]
    assert_array_equal(zarr.open_array(tmp_path / "log.zarr"), values[[3, 3], 0])


@pytest.mark.gpu
def test_the_c_example_reads_into_cuda_malloc_memory(tmp_path):
    """It needs no build tree: only the headers, the library and nvcc."""
    library = loaded_library()
    nvcc = os.environ.get("CUDACXX") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    source, program = ROOT / "examples/c/read_rows.c", tmp_path / "read_rows"
    links = f"-Xlinker=--no-as-needed,{library},-rpath,{library.parent},--allow-shlib-undefined"
    run(nvcc, "-DWITH_CUDA", f"-I{ROOT}/include", source, "-o", program, links)

    values = np.random.default_rng(0).integers(0, 99, (66, 1024, 1024), "i2")
    codec = zarr.codecs.BloscCodec(cname="lz4", clevel=1)
    zarr.create_array(tmp_path / "a", data=values, chunks=(4, 1024, 1024), compressors=codec)
    arguments = tmp_path / "a", 1, 64, tmp_path / "rows"
    printed = run(program, *arguments)
    print(printed)
    assert_array_equal(np.fromfile(tmp_path / "rows", "f4"), values[1:65].ravel())
    assert "has arrived" in printed
    assert re.search(r"^bytes_decoded_(gpu|cpu) ", printed, re.MULTILINE)
    assert re.search(r"^waves ", printed, re.MULTILINE)
