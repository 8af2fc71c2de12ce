"""What a build from the sdist says on a machine that lacks something."""

import os
import re
import sys

from user import ROOT, attempt, run, tool

# Only the compilers and what the tests name are found.
BARE = [f"-DCMAKE_FIND_USE_{path}=OFF" for path in ("CMAKE_SYSTEM_PATH", "SYSTEM_ENVIRONMENT_PATH")]


def configure(source, *options):
    compilers = {name: os.environ[name] for name in ("CC", "CXX")}
    ninja = "-GNinja", f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}"
    return attempt(tool("cmake"), source, "-Bbuild", *ninja, *options, env=compilers)


def test_the_sdist_has_all_that_the_build_reads(sdist):
    folders = "CMakeLists.txt", "LICENSE", "cmake", "include", "julia", "python", "src"
    tracked = run("git", "ls-files", *folders, cwd=ROOT).splitlines()
    assert len(tracked) > 300
    assert [name for name in tracked if not (sdist / name).exists()] == []
    assert not {".env", "build", "dist"} & {entry.name for entry in sdist.iterdir()}


def test_missing_libraries_are_named_together_with_their_packages(sdist):
    status, printed = configure(sdist, *BARE, "-DZARRJET_CUDA=OFF")
    assert status != 0
    debian = re.search(r"apt-get install (.*)", printed)[1].split()
    assert {"libblosc-dev", "libzstd-dev", "libisal-dev", "nlohmann-json3-dev"} <= set(debian)
    conda = re.search(r"conda install --channel conda-forge (.*)", printed)[1].split()
    assert len(conda) == len(debian)
    installed = re.findall(r"^  - ([\w-]+)", (ROOT / "environment.yml").read_text(), re.MULTILINE)
    assert set(conda) <= set(installed)


def test_a_missing_cuda_compiler_is_an_error_until_it_is_waived(sdist):
    libraries = f"-DCMAKE_PREFIX_PATH={sys.prefix}"
    hidden = f"-DCMAKE_IGNORE_PATH={sys.prefix}/bin;/usr/local/cuda/bin"
    status, printed = configure(sdist, *BARE, libraries, hidden)
    assert status != 0
    assert "NO CUDA COMPILER WAS FOUND" in printed
    assert "apt-get" not in printed

    status, printed = configure(sdist, re.search(r"cmake (-D\S+)", printed)[1])
    assert status == 0, printed
