"""Trains a small emulator that predicts an ocean tile from the two states before it.

    python examples/ocean_emulator.py [STORE] [--device cuda]

STORE is a Zarr group with `temperature` and `salinity` (time, depth, lat, lon), `ssh` (time, lat,
lon) and `wet` (lat, lon). Land is NaN. Without one, the program makes a small store.
"""

import argparse
import tempfile

import numpy as np
import torch
import zarr

import zarrjet as zj

HISTORY, TILE, HALO, BATCH = 2, 16, 2, 8
MOMENTS = {"temperature": (10.0, 4.0), "salinity": (35.0, 1.0), "ssh": (0.0, 0.5)}


def make_store(path):
    time, depth, lat, lon = np.ogrid[:24, :3, :32, :64]
    wet = np.hypot(lat - 12, lon - 20)[0, 0] > 6
    group = zarr.create_group(path, zarr_format=2)
    group.create_array("wet", data=wet)
    for phase, (name, (mean, std)) in enumerate(MOMENTS.items()):
        waves = np.sin((lon - time) * np.pi / 8 + phase) * np.cos((lat + depth) / 5)
        values = np.where(wet, mean + std * waves, np.nan).astype("float32")
        values = values[:, 0] if name == "ssh" else values
        group.create_array(name, data=values, chunks=(1, *values.shape[1:]))
    return path


def state_of(ocean):
    """The whole run as one normalised (time, channel, lat, lon) view. Nothing is read."""
    fields = [ocean[name].lazy[...].normalize(*MOMENTS[name], nan=0.0) for name in MOMENTS]
    return zj.concat([f if f.ndim == 4 else zj.stack([f], axis=1) for f in fields], axis=1)


def batches(state, wet, steps, rng):
    # Longitude is periodic, and there is nothing beyond the first and last latitudes.
    haloed = state.pad({-1: HALO}, mode="wrap").pad({-2: HALO})
    times, _, lats, lons = state.shape
    span = TILE + 2 * HALO
    for _ in range(steps):
        corners = rng.integers([times - HISTORY, lats - TILE + 1, lons - TILE + 1], size=(BATCH, 3))
        yield (
            zj.stack(haloed[t : t + HISTORY, :, y : y + span, x : x + span] for t, y, x in corners),
            zj.stack(state[t + HISTORY, :, y : y + TILE, x : x + TILE] for t, y, x in corners),
            zj.stack(wet.lazy[y : y + TILE, x : x + TILE] for _, y, x in corners).astype("float32"),
        )


def train(path, device, steps):
    with zj.Context(device) as context:
        ocean = context.open(path, immutable=True)
        state = state_of(ocean)
        channels = state.shape[1]
        torch.manual_seed(0)
        # Each unpadded 3 x 3 convolution uses up one cell of the halo.
        model = torch.nn.Sequential(
            torch.nn.Conv2d(HISTORY * channels, 16, 3),
            torch.nn.GELU(),
            torch.nn.Conv2d(16, channels, 3),
        ).to(context.device)
        optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

        views = batches(state, ocean["wet"], steps, np.random.default_rng(0))
        for step, (past, target, wet) in enumerate(context.prefetch(views, framework="torch")):
            error = (model(past.flatten(1, 2)) - target).square().mean(dim=1)
            loss = (error * wet).sum() / wet.sum().clamp(min=1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if step % 10 == 0 or step == steps - 1:
                print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", nargs="?")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=40)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train(arguments.store or make_store(scratch), arguments.device, arguments.steps)
