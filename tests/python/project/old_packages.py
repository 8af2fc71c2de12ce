"""Checks an installed zarrjet beside NumPy 1.26 and zarr 2.18, which judges what it stores.

The other tests need newer packages, so this is a program: `python old_packages.py`.
"""

import contextlib
import importlib
import tempfile
import warnings

import numcodecs
import numpy as np
import zarr
from numpy.testing import assert_array_equal, assert_raises, assert_raises_regex

import zarrjet as zj
from zarrjet.cli import main

CPU = zj.Context("cpu")
NUMBERS = np.arange(240, dtype="f4").reshape(4, 6, 10)
WORDS, BLOBS = ["", "größe", "a\0"], [b"", b"\xff\0", b"abc"]


def numbers():
    zarr.save_array("theirs", NUMBERS, chunks=(3, 4, 4))
    array = CPU.open("theirs")
    assert_array_equal(array.oindex[[3, 0], ::-2], NUMBERS[[3, 0], ::-2], strict=True)
    assert_array_equal(np.asarray(array.lazy[1].normalize(2, 4)), (NUMBERS[1] - 2) / 4, strict=True)
    CPU.create("ours", data=array, zarr_format=2).append(NUMBERS[:1])
    assert_array_equal(zarr.load("ours"), NUMBERS[[0, 1, 2, 3, 0]], strict=True)
    with assert_raises(zj.SelectionError):
        array.vindex[np.array(2**64 - 1, "u8"), [0], [0]]


def strings():
    for values, codec in (WORDS, "vlen-utf8"), (BLOBS, "vlen-bytes"):
        options = {"dtype": object, "object_codec": numcodecs.get_codec({"id": codec})}
        zarr.open_array(f"{codec}/theirs", "w", shape=3, **options)[:] = np.array(values, object)
        array = CPU.open(f"{codec}/theirs")
        assert array[:].tolist() == values
        CPU.create(f"{codec}/made", data=array, zarr_format=2)
        assert (
            main(["copy", f"{codec}/theirs", f"{codec}/copied", "--chunks=2", "--device=cpu"]) == 0
        )
        for name in ("made", "copied"):
            stored = zarr.open_array(f"{codec}/{name}", "r")
            assert (stored[:].tolist(), stored.filters[0].codec_id) == (values, codec)
    text = CPU.create("text", shape=3, dtype=str, fill_value="?", chunks=1, zarr_format=2)
    text[:2] = np.array([7, 8])
    assert zarr.load("text").tolist() == ["7", "8", "?"]
    CPU.create("again", data=text[:], zarr_format=2)
    assert zarr.open_array("again").filters == [numcodecs.VLenUTF8()]


def integers_that_do_not_fit():
    array = CPU.create("small", shape=2, dtype="u1", zarr_format=2)
    for wraps in (
        lambda: array.write(..., [1, 256]),
        lambda: array.write(0, -1),
        lambda: array.lazy[:].pad(1, constant_values=256),
        lambda: CPU.create("never", shape=2, dtype="u1", fill_value=256),
    ):
        assert_raises(zj.ArgumentError, wraps)
    array[:] = [0, 255]
    assert zarr.load("small").tolist() == [0, 255]


def zarr_2():
    zarr.save_array(mapping := zarr.MemoryStore(), NUMBERS)
    assert_array_equal(CPU.open(mapping)[1], NUMBERS[1])
    zarr.group("group").create_dataset("a/b", data=NUMBERS)
    assert_array_equal(CPU.open(zarr.DirectoryStore("group"))["a/b"][2], NUMBERS[2])
    assert_array_equal(CPU.open(zarr.consolidate_metadata("group")["a"])["b"][3], NUMBERS[3])
    assert_array_equal(CPU.open(zarr.open("group")["a/b"])[0], NUMBERS[0])
    with assert_raises_regex(zj.MissingDependencyError, "needs zarr 3.1 or later, but zarr 2"):
        importlib.import_module("zarrjet.zarr")


if __name__ == "__main__":
    assert (np.__version__[:2], zarr.__version__[:2]) == ("1.", "2.")
    warnings.filterwarnings("error", module="zarrjet")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        numbers()
        strings()
        integers_that_do_not_fit()
        zarr_2()
