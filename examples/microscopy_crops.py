"""Draws batches of random crops from many sharded images, with later epochs read from a cache.

    python examples/microscopy_crops.py [STORE] [--device cuda]

STORE is a Zarr group of (channel, z, y, x) arrays with equally many channels. Without one, the
program makes a small store. Batches are CuPy arrays on a GPU, and NumPy arrays on the CPU.
"""

import argparse
import tempfile

import numpy as np
import zarr

import zarrjet as zj

CROP, BATCH = (4, 24, 24), 8


def make_store(path):
    rng = np.random.default_rng(0)
    plate = zarr.create_group(path)
    for well in range(6):
        photons = rng.poisson([[[[100]]], [[[400]]]], (2, 8, 48 + 8 * well, 64)).astype("uint16")
        plate.create_array(
            f"well{well}", data=photons, chunks=(1, 4, 16, 16), shards=(2, 8, 64, 64)
        )
    return path


def random_crop(image, rng):
    starts = rng.integers(np.subtract(image.shape[1:], CROP) + 1)
    crop = image.lazy[:, *map(slice, starts, starts + CROP)]
    return crop[..., ::-1] if rng.random() < 0.5 else crop


def batches(images, mean, std, count, rng):
    for _ in range(count):
        wells = rng.integers(len(images), size=BATCH)
        crops = zj.stack(random_crop(images[well], rng) for well in wells)
        yield {"image": crops.normalize(mean, std, axis=1).astype("float16"), "well": wells}


def run(path, device, epochs):
    with zj.Context(device, host_cache="64MiB") as context:
        images = [image for _, image in context.open(path, immutable=True).arrays()]
        plane = np.asarray(images[0].lazy[:, 0].astype("float32"))
        mean, std = plane.mean(axis=(1, 2)), plane.std(axis=(1, 2))
        rng = np.random.default_rng(0)
        for epoch in range(epochs):
            before = context.stats()["bytes_read"]
            for batch in context.prefetch(batches(images, mean, std, 20, rng)):
                crops = batch["image"]  # a model would take these, and batch["well"]
            print(
                f"epoch {epoch}: {crops.shape} {crops.dtype}, "
                f"deviation {float(crops.astype('float32').std()):.2f}, "
                f"{context.stats()['bytes_read'] - before} bytes from the store"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", nargs="?")
    parser.add_argument("--device", help="the default is the current GPU, or else the CPU")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(arguments.store or make_store(scratch), arguments.device, arguments.epochs)
