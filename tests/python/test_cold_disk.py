"""Reads of files that the page cache holds in part, or not at all."""

import os

import numpy as np
import pytest

from backends import assert_same
from stores import write_v2


@pytest.mark.parametrize("every", [1, 3])
def test_chunks_outside_the_page_cache_are_read_whole(backend, tmp_path, every):
    values = np.random.default_rng(0).integers(0, 2**32, (24, 256, 256), "u4")
    path = write_v2(tmp_path / "a", values, (1, 256, 256))
    array = backend.new_context().open(path)
    for selection in (np.s_[...], np.s_[:, ::16], np.s_[:, :2]):
        for index in range(0, len(values), every):
            with (path / f"{index}.0.0").open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for _ in ("cold", "warm"):
            assert_same(array[selection], values[selection])
