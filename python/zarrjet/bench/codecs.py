"""Compares the compressors that could be the default: writing, size, and reading back."""

from __future__ import annotations

import dataclasses
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import zarrjet as zj
from zarrjet._figures import decode_side, encode_side, format_duration
from zarrjet.bench.buffers import Buffer
from zarrjet.bench.catalog import Case, Store, small_crops
from zarrjet.bench.report import Check
from zarrjet.bench.system import files_in
from zarrjet.bench.timing import Reference, Timing, time_tensorstore, time_zarrjet
from zarrjet.bench.writes import scratch_directory, stored_bytes, time_zarrjet_write

RUNS = 3
SAMPLE_BYTES = 256_000_000


@dataclasses.dataclass(frozen=True)
class Candidate:
    """Blosc around `compressor` or, without a shuffle, plain zstd."""

    compressor: Literal["lz4", "zstd"]
    shuffle: Literal["shuffle", "bitshuffle"] | None = None
    block_kib: int = 0
    level: int = 1

    def __str__(self) -> str:
        if self.shuffle is None:
            return self.compressor
        return f"blosc-{self.compressor}, {self.shuffle}, {self.block_kib} KiB"

    def applied_to(self, store: Store) -> Store:
        settings: dict[str, Any] = {"level": self.level, "checksum": False}
        if self.shuffle is not None:
            # Blosc multiplies the size of the blocks that it splits.
            streams = store.dtype.itemsize if self.compressor == "lz4" else 1
            settings = {
                "cname": self.compressor,
                "clevel": self.level,
                "shuffle": self.shuffle,
                "typesize": store.dtype.itemsize,
                "blocksize": (self.block_kib << 10) // streams,
            }
        codec = self.compressor if self.shuffle is None else "blosc"
        return dataclasses.replace(store, zarr_format=3, codec=codec, settings=settings)


def candidates() -> list[Candidate]:
    blosc = [
        Candidate(compressor, shuffle, kib)
        for compressor in ("lz4", "zstd")
        for shuffle in ("bitshuffle", "shuffle")
        for kib in ((64, 128, 256) if compressor == "lz4" else (32, 64, 256))
    ]
    return [*blosc, Candidate("zstd")]


def _sample(device: str, root: Path | str, store: Store) -> Buffer:
    """About `SAMPLE_BYTES` from the start of a store."""
    slab = Case(store.name, store, lambda _: [(0,)]).nbytes
    count = min(max(round(SAMPLE_BYTES / slab), 1), store.shape[0])
    start = Case(store.name, store, lambda _: [(slice(count),)])
    return time_tensorstore(device, root, start, runs=0).values[0]


def _time_read(
    context: zj.Context, directory: Path, case: Case, values: Buffer, runs: int
) -> Timing:
    reference = Reference([], [values[selection] for (selection,) in case.batches(runs)])
    return time_zarrjet(context, directory, case, reference, runs=runs)


def _stored_block_size(store: Store, path: Path) -> int:
    """What a chunk's header says, since c-blosc enlarges the blocks that it splits; else 0."""
    chunks = files_in(path / "c")
    if store.codec != "blosc" or store.shards or not chunks:
        return 0
    with chunks[0].open("rb") as chunk:
        return int.from_bytes(chunk.read(12)[8:], "little")


def _measure(
    context: zj.Context, directory: Path, store: Store, values: Buffer, name: str, runs: int
) -> Check:
    path = store.path(directory)
    write = time_zarrjet_write(context, directory, store, values, runs=runs)
    ratio, block_size = values.nbytes / stored_bytes(path), _stored_block_size(store, path)
    everything = Case("whole", store, lambda _: [(slice(None),)])
    crops = small_crops(store)
    one_crop = Case("crop", store, lambda rng: crops.draw(rng)[:1], repeats=3)
    whole, crop = (_time_read(context, directory, c, values, runs) for c in (everything, one_crop))
    shutil.rmtree(path)
    return Check(
        section="codecs",
        name=name,
        measured=(
            f"ratio {ratio:5.3f}  write {format_duration(write.ms):>9}  "
            f"read {format_duration(whole.ms):>9}  crop {format_duration(crop.ms):>8}  "
            f"encode {encode_side(write.stats)}, decode {decode_side(whole.stats)}"
            + (f", blocks of {block_size / 1024:.0f} KiB" if block_size else "")
        ),
        figures={
            "bytes": values.nbytes,
            "ratio": ratio,
            "write_ms": write.ms,
            "read_ms": whole.ms,
            "crop_ms": crop.ms,
            "crop_bytes_read": crop.stats["bytes_read"],
            "block_size": block_size,
            **{key: write.stats[key] for key in ("bytes_encoded_gpu", "bytes_encoded_cpu")},
            **{key: whole.stats[key] for key in ("bytes_decoded_gpu", "bytes_decoded_cpu")},
        },
        met=None,
        correct=all(timing.correct for timing in (write, whole, crop)),
    )


def check_codecs(context: zj.Context, root: Path | str, store: Store, runs: int) -> Iterator[Check]:
    """Stores some of the values of `store`, which `root` holds, under each of the `candidates`.

    The chunks are those that `zarrjet.create` chooses.
    """
    values = _sample(context.device, root, store)
    with scratch_directory(root, values.nbytes) as directory:
        probe = zj.create(
            directory / "probe", shape=values.shape, dtype=store.dtype, context=context
        )
        assert probe.chunks is not None
        sample = dataclasses.replace(
            store, shape=values.shape, chunks=probe.chunks, shards=probe.shards
        )
        for choice in candidates():
            name = f"{store.name}, {choice}"
            yield _measure(context, directory, choice.applied_to(sample), values, name, runs)
