"""Looks into the wheel, and runs it in fresh virtual environments."""

import functools
import http.server
import re
import sys
import threading
import zipfile
from email import message_from_bytes

import numpy as np
import pytest
import zarr
from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement

from user import CHECKED, ROOT, install, run, tool

# Compiling every module takes longer than the few imports that follow.
QUICK = {"PIP_NO_COMPILE": "0"}


@pytest.fixture
def binaries(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    return list(tmp_path.glob("zarrjet*/*.so*"))


@pytest.fixture
def url(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_auditwheel_finds_it_self_contained(wheel):
    report = " ".join(run(tool("auditwheel"), "show", wheel).split())
    (glibc,) = re.findall(r'consistent with the following platform tag: "manylinux_2_(\d+)', report)
    assert int(glibc) <= 28
    assert "-abi3-manylinux_2_28_" in wheel.name


def test_it_leans_on_nothing_in_the_process_or_on_the_building_machine(binaries):
    assert len(binaries) >= 10
    for path in binaries:
        with path.open("rb") as file:
            elf = ELFFile(file)
            tags = list(elf.get_section_by_name(".dynamic").iter_tags())
            searched = [getattr(tag, kind, "") for tag in tags for kind in ("rpath", "runpath")]
            assert all(f.startswith("$ORIGIN") for f in ":".join(searched).split(":") if f), path
            if path.parent.name == "zarrjet":
                assert "libstdc++.so.6" not in {getattr(tag, "needed", "") for tag in tags}, path
                symbols = elf.get_section_by_name(".dynsym").iter_symbols()
                exported = [s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"]
                assert exported
                assert all(name.startswith(("zj_", "PyInit_")) for name in exported), path


def test_every_bundled_library_has_its_licence(binaries, tmp_path):
    (licences,) = tmp_path.glob("*.dist-info/licenses")
    assert "Apache License" in (licences / "LICENSE").read_text()
    bundled = {re.match(r"lib(\w+)", p.name)[1] for p in binaries if p.parent.name != "zarrjet"}
    assert {"blosc", "snappy", "zstd"} <= bundled
    for name in bundled:
        texts = [
            file.read_text() for file in licences.glob(f"bundled/{name}/**/*") if file.is_file()
        ]
        assert re.search(r"copyright|\(C\)", "".join(texts), re.IGNORECASE), name


def test_it_needs_only_numpy_and_sets_only_lower_bounds(binaries, tmp_path):
    metadata = message_from_bytes(next(tmp_path.glob("*.dist-info/METADATA")).read_bytes())
    requirements = list(map(Requirement, metadata.get_all("Requires-Dist")))
    assert [needed.name for needed in requirements if not needed.marker] == ["numpy"]
    assert {bound.operator for needed in requirements for bound in needed.specifier} == {">="}
    assert {"cu12", "cu13"} <= set(metadata.get_all("Provides-Extra"))
    assert metadata["Requires-Python"] == ">=3.11"


NEWEST = """
import numpy as np, xarray as xr, zarr, zarrjet as zj
from numpy.testing import assert_array_equal

values = np.arange(6000, dtype="f4").reshape(60, 100)
xr.Dataset({"t": (("y", "x"), values)}).to_zarr("theirs", consolidated=False)
assert_array_equal(xr.open_dataset("theirs", engine="zarrjet", device="cpu").t[3:9], values[3:9])
zj.create("ours", data=values, chunks=(8, 50), shards=(16, 100), device="cpu")
assert_array_equal(zarr.open_array("ours")[:], values)
with zarr.config.set({"codec_pipeline.path": "zarrjet.zarr.CodecPipeline"}):
    array = zarr.open_array("theirs/t")
    assert type(array.async_array.codec_pipeline).__module__.startswith("zarrjet")
    assert_array_equal(array[:], values)
"""


def test_alone_and_then_beside_the_newest_zarr_and_xarray(wheel, url):
    programs = install(wheel)
    assert CHECKED in run(programs / "zarrjet", "demo", "--scale=0.1")

    # The system's Python has no libcurl beside it, and neither has the wheel.
    zarr.create_array("served", data=np.arange(9), chunks=(4,))
    read = f"import zarrjet as zj; print(zj.open('{url}/served', device='cpu')[:].sum())"
    mapped = "print(open('/proc/self/maps').read())"
    total, maps = run(programs / "python", "-c", f"{read}; {mapped}").split("\n", 1)
    assert total == "36"
    assert re.search(r"/libcurl\S*\.so", maps)
    assert re.search(r"/zarrjet\.libs/libblosc", maps)

    install("zarr", "xarray")
    run(programs / "python", "-c", NEWEST)


def test_beside_zarr_2_and_numpy_1(wheel):
    """On the oldest Python that the wheel is for."""
    python = ROOT / ".env/python311/bin/python" if "-cp311-" in wheel.name else sys.executable
    programs = install(wheel, "zarr==2.18.*", "numpy==1.26.*", "numcodecs<0.16", python=python)
    assert CHECKED in run(programs / "zarrjet", "demo", "--scale=0.1")
    run(programs / "python", ROOT / "tests/python/project/old_packages.py")


def test_the_containers_install_script(wheel):
    """And that the package finds NVIDIA's wheels, whose libraries load without a GPU too."""
    programs = install("pip", "numpy==1.26.*", "nvidia-cufile-cu12", "nvidia-libnvcomp-cu12")
    environment = QUICK | {"PATH": f"{programs}:/usr/bin:/bin", "SCALE": "0.1"}
    # The doctor would read all that it finds in its folder.
    zarr.create_array("data", data=np.arange(1 << 20), compressors=None)
    printed = run(ROOT / "packaging/install.sh", wheel, 12, env=environment, cwd="data")
    assert "numpy==1.26" in run(programs / "pip", "freeze")
    assert CHECKED in printed
    assert re.search(
        r"^cuFile +1\.\d+ at \S+/site-packages/nvidia/cufile/lib/", printed, re.MULTILINE
    )

    load = (
        "import ctypes, os, zarrjet._interop.libraries as found;"
        "print(ctypes.CDLL(os.fsdecode(found.nvcomp_paths()).split(':')[0])._name)"
    )
    assert "venv/lib" in run(programs / "python", "-c", load)


def test_both_recipes_run_that_script():
    recipes = [(ROOT / "packaging" / name).read_text() for name in ("Dockerfile", "zarrjet.def")]
    for pattern in r"nvcr\.io/\S+", r"/install\.sh /\S+\.whl \d+":
        assert len({re.search(pattern, recipe)[0] for recipe in recipes}) == 1
