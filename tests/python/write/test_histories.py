"""Whatever fails and wherever, an array agrees with a NumPy model of its history."""

import pytest
from zarr.storage import MemoryStore

import failing
from histories import follow


@pytest.mark.parametrize("swaps", [True, False])
def test_in_a_directory(tmp_path, zarr_format, swaps):
    code = f"""
        import sys, warnings, failing, histories
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        histories.follow(failing.Directory(sys.argv[1], {swaps}), {zarr_format})
    """
    failing.run_with_shim(code, tmp_path / "group")


def test_in_s3(server, zarr_format):
    follow(failing.Bucket(server), zarr_format)


def test_in_icechunk():
    follow(failing.InStore(failing.icechunk_store()), 3)


def test_in_a_plain_python_store():
    follow(failing.InStore(MemoryStore()), 2)
