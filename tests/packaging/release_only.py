"""What only `make test-dist` checks, by naming this file: it is slow, or needs the real wheel."""

import json
import os
import struct
import sys
import zipfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from user import CHECKED, ROOT, install, run

FATBIN = (0xBA55ED50).to_bytes(4, "little")
KINDS = {1: "compute", 2: "sm"}


def architectures(section):
    """For each fat binary in a section, the names of its images, as nvcc spells them."""
    at = 0
    while (at := section.find(FATBIN, at)) >= 0:
        header, size = struct.unpack_from("<6xHQ", section, at)
        at, end, names = at + header, at + header + size, set()
        while at < end:
            kind, header, size, number = struct.unpack_from("<H2xIQ12xI", section, at)
            names.add(f"{KINDS[kind]}_{number}")
            at += header + size
        yield names


def test_the_wheel_has_kernels_from_turing_to_blackwell_and_ptx(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall()
    wanted = {"sm_75", "sm_80", "sm_90", "sm_100", "sm_120", "compute_90"}
    found = []
    for path in Path("zarrjet").glob("*.so*"):
        with path.open("rb") as file:
            if section := ELFFile(file).get_section_by_name(".nv_fatbin"):
                found += architectures(section.data())
    assert len(found) >= len(list(ROOT.glob("src/**/*.cu"))) > 0
    assert [names for names in found if names != wanted] == []


@pytest.mark.parametrize(("major", "cufile"), [(12, "nvidia-cufile-cu12"), (13, "nvidia-cufile")])
def test_the_cuda_extras_resolve(wheel, major, cufile):
    install("--dry-run", "--report=report.json", f"{wheel}[cu{major}]")
    report = json.loads(Path("report.json").read_text())
    names = {item["metadata"]["name"].replace("_", "-") for item in report["install"]}
    assert {"zarrjet", f"cupy-cuda{major}x", cufile} <= names
    assert not any("nvcomp" in name for name in names)


def test_pip_builds_the_last_commit_from_git():
    """Without CUDA, and with the toolchain's libraries in the place of the system's."""
    toolchain = {name: os.environ[name] for name in ("CC", "CXX", "LDFLAGS")}
    toolchain["CMAKE_PREFIX_PATH"] = sys.prefix
    source = f"git+{ROOT.as_uri()}"
    programs = install("-Ccmake.define.ZARRJET_CUDA=OFF", source, env=toolchain)
    assert CHECKED in run(programs / "zarrjet", "demo", "--scale=0.1")
