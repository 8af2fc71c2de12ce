"""Makes the small stores that the examples in the guide read, in the current directory.

    python examples/guide_stores.py

It needs only zarrjet and NumPy, and replaces nothing: a store that exists already is an error.
"""

import tempfile
import zipfile
from pathlib import Path

import numpy as np

import zarrjet as zj


def make_ocean(context, rng):
    values = rng.normal(280, 4, (24, 3, 96, 128)).astype("float32")
    names = ("time", "channel", "lat", "lon")
    context.create("ocean.zarr", data=values, chunks=(1, -1, -1, -1), dimension_names=names)


def make_weather(context, rng):
    coordinates = {
        "time": np.arange(40),
        "level": np.array([500, 850]),
        "lat": np.arange(-87.5, 90, 5),
        "lon": np.arange(0.0, 360, 5),
    }
    root = context.create_group("era5.zarr")
    for name, values in coordinates.items():
        root.create_array(name, data=values, dimension_names=[name])
    root["time"].attrs["units"] = "days since 2020-06-27"
    for name, mean, names in [
        ("u", 5, ("time", "level", "lat", "lon")),
        ("v", 0, ("time", "level", "lat", "lon")),
        ("t2m", 280, ("time", "lat", "lon")),
        ("orography", 400, ("lat", "lon")),
    ]:
        values = rng.normal(mean, 4, [len(coordinates[axis]) for axis in names])
        root.create_array(name, data=values.astype("float32"), dimension_names=names)
    root.consolidate()


def make_wells(context, rng):
    """The arrays of OME-Zarr images, without their attributes."""
    for path in "well0.zarr", "well1.zarr":
        image = rng.poisson(280, (3, 70, 90)).astype("uint16")
        well = context.create_group(path)
        well.create_array("0", data=image, chunks=(1, 32, 32))
        well.create_array("labels/cells/0", data=(image[0] > 290).astype("uint8"))


def make_cells(context, rng):
    """The matrices of AnnData stores, without their other members."""
    for path, cells in ("a.zarr", 100), ("b.zarr", 60):
        counts = rng.poisson(0.3, (cells, 20)).astype("float32")
        attributes = {"encoding-type": "csr_matrix", "shape": counts.shape}
        x = context.create_group(path).create_group("X", attributes=attributes)
        x.create_array("data", data=counts[counts > 0])
        x.create_array("indices", data=counts.nonzero()[1].astype("int32"))
        x.create_array("indptr", data=np.r_[0, np.count_nonzero(counts, axis=1).cumsum()])


def make_episodes(context, rng):
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile("buffer.zarr.zip", "x") as zipped:
        buffer = context.create_group(folder)
        frames = rng.integers(256, size=(12, 16, 16, 3), dtype="uint8")
        buffer.create_array("data/img", data=frames, chunks=(1, -1, -1, -1))
        buffer.create_array("data/action", data=rng.random((12, 2), "float32"))
        buffer.create_array("meta/episode_ends", data=np.array([5, 12]))
        for path in Path(folder).rglob("*"):
            zipped.write(path, path.relative_to(folder))


if __name__ == "__main__":
    with zj.Context("cpu") as context:
        for make in make_ocean, make_weather, make_wells, make_cells, make_episodes:
            make(context, np.random.default_rng(0))
