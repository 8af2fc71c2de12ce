"""Whatever fails and wherever, an array agrees with a NumPy model of its history."""

import os

import pytest
from zarr.storage import MemoryStore

import failing
from histories import History

# More rounds, or another seed, explore further than CI has time to.
ROUNDS = int(os.environ.get("ZARRJET_HISTORY_ROUNDS", "1"))
SEED = int(os.environ.get("ZARRJET_HISTORY_SEED", "0"))


def follow(place, zarr_format):
    history = History(place, zarr_format, (SEED, zarr_format, len(type(place).__name__)))
    history.run(ROUNDS)
    assert history.failures > 20


@pytest.mark.parametrize("swaps", [True, False])
def test_in_a_directory(tmp_path, zarr_format, swaps):
    code = f"""
        import sys, warnings, failing, test_histories
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        test_histories.follow(failing.Directory(sys.argv[1], {swaps}), {zarr_format})
    """
    failing.run_with_shim(code, tmp_path / "group")


def test_in_s3(server, zarr_format):
    follow(failing.Bucket(server), zarr_format)


def test_in_icechunk():
    follow(failing.InStore(failing.icechunk_store()), 3)


def test_in_a_plain_python_store():
    follow(failing.InStore(MemoryStore()), 2)
