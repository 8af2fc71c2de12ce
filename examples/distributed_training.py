"""Trains one model in several processes, each of which reads its own share of the samples.

    torchrun --standalone --nproc-per-node 2 examples/distributed_training.py [STORE] [--cpu]

STORE is a Zarr array of (time, channel, y, x), and the model predicts each frame from the one
before. Without one, every process makes the same small store. Each process takes one GPU, if there
are any.
"""

import argparse
import os
import tempfile

import numpy as np
import torch
import torch.distributed as dist
import zarr
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import RandomSampler

import zarrjet as zj
from zarrjet.torch import ViewDataset


def make_store(path):
    time, channel, y, x = np.ogrid[:42, :2, :16, :16]
    frames = np.sin((x - time) / 3 + channel) * np.cos(y / 4)
    zarr.create_array(path, data=frames.astype("float32"), chunks=(1, 2, 16, 16))
    return path


def train(path, device, epochs):
    frames = zj.open(path, device=device, immutable=True).lazy[...].astype("float32")
    times, channels = frames.shape[:2]
    dataset = ViewDataset(
        lambda t: (frames[t], frames[t + 1]), RandomSampler(range(times - 1)), batch_size=4
    )
    torch.manual_seed(0)
    model = DistributedDataParallel(torch.nn.Conv2d(channels, channels, 3, padding=1).to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-2)
    for epoch in range(epochs):
        dataset.set_epoch(epoch)
        total = torch.zeros((), device=device)
        for frame, following in dataset:
            loss = torch.nn.functional.mse_loss(model(frame), following)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        dist.all_reduce(total)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: loss {total.item() / len(dataset) / dist.get_world_size():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", nargs="?")
    parser.add_argument("--cpu", action="store_true", help="use no GPU")
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    device = "cpu"
    if torch.cuda.is_available() and not arguments.cpu:
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    dist.init_process_group("gloo" if device == "cpu" else "nccl")
    with tempfile.TemporaryDirectory() as scratch:
        train(arguments.store or make_store(scratch), device, arguments.epochs)
    dist.destroy_process_group()
