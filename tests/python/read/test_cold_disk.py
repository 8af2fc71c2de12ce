"""Reads of files that the page cache holds in part, or not at all."""

import numpy as np
import pytest

from backends import assert_same, bytes_from_disk
from stores import write_v2
from zarrjet.bench.system import drop_from_cache


@pytest.mark.parametrize("every", [1, 3])
def test_chunks_outside_the_page_cache_are_read_whole(backend, tmp_path, every):
    values = np.random.default_rng(0).integers(0, 2**32, (24, 256, 256), "u4")
    path = write_v2(tmp_path / "a", values, (1, 256, 256))
    cold = [path / f"{index}.0.0" for index in range(0, len(values), every)]
    array = backend.new_context().open(path)
    shares = []
    for selection in (np.s_[...], np.s_[:, ::16], np.s_[:, :2]):
        drop_from_cache(cold)
        before = bytes_from_disk()
        for _ in ("cold", "warm"):
            assert_same(array[selection], values[selection])
        shares.append((bytes_from_disk() - before) / values[::every][selection].nbytes)

    drop_from_cache(cold)
    before = bytes_from_disk()
    cold[0].read_bytes()
    if bytes_from_disk() == before:
        pytest.skip("the values are right, but this file system shows no reads from a disk")
    # Dropping is only advice, and the kernel may keep a few pages.
    assert min(shares) > 0.5
