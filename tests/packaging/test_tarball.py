"""Uses the unpacked tarball from C and from Julia."""

import os
import shutil

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from user import ROOT, attempt, run, tool

VALUES = np.arange(24, dtype="f4").reshape(4, 6)


@pytest.fixture(autouse=True)
def store(outside_the_checkout):
    zarr.create_array("a", data=VALUES, compressors=zarr.codecs.BloscCodec(cname="zstd"))


def test_a_c_program(prefix):
    (package,) = prefix.glob("lib*/pkgconfig/zarrjet.pc")
    flags = run(tool("pkg-config"), "--cflags", "--libs", package).split()
    # The system's compiler knows nothing of the libraries that the build used.
    compiler = shutil.which("cc", path=os.defpath) or os.environ["CC"]
    rpath = f"-Wl,-rpath,{package.parents[1]}"
    run(compiler, ROOT / "examples/c/read_rows.c", "-o", "read_rows", *flags, rpath)
    loaded = run("./read_rows", "a", 1, 2, "rows", env={"LD_DEBUG": "libs"})
    assert_array_equal(np.fromfile("rows", "f4"), VALUES[1:3].ravel())
    assert f"calling init: {package.parents[1]}/zarrjet/libblosc" in loaded.replace(
        "pkgconfig/../", ""
    )
    assert (prefix / "share/licenses/zarrjet/bundled/blosc").is_dir()


def test_julia_finds_the_library(prefix, tmp_path):
    def julia(project):
        options = "--startup-file=no", "--compiled-modules=existing", "--compile=min"
        program = 'using ZarrJet; print(sum(zopen("a")[:, 2]))'
        depot = {"JULIA_DEPOT_PATH": f"{tmp_path / 'depot'}:"}
        return attempt(
            os.environ["JULIA"], *options, f"--project={project}", "-e", program, env=depot
        )

    found = 0, str(VALUES[1].sum())
    assert julia(prefix / "share/julia/ZarrJet") == found

    status, printed = julia(ROOT / "julia/ZarrJet")
    assert status != 0
    assert f"Unpack zarrjet's tarball as {tmp_path}/depot/zarrjet" in printed
    shutil.move(prefix, tmp_path / "depot/zarrjet")
    assert julia(ROOT / "julia/ZarrJet") == found
