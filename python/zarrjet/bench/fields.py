"""Synthetic values that compress about as well as model output and microscope images do."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zarrjet.bench.catalog import PACKING, Field, Shape, Store
from zarrjet.bench.system import core_count

#: The mean width of a segment, at which labels are stored in about 1% of their size.
_SEGMENT = 36


def _turbulence(side: int, seed: int, slope: float) -> NDArray[np.float32]:
    """A periodic field of unit variance with a power-law spectrum."""
    wavenumber = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)[None])
    wavenumber[0, 0] = np.inf
    noise = np.random.default_rng(seed).standard_normal((side, side))
    field = np.fft.irfft2(np.fft.rfft2(noise) * wavenumber**slope, (side, side))
    return np.asarray(field / field.std(), np.float32)


def make_fields(side: int) -> dict[Field, NDArray[Any]]:
    """Air temperature; the same with a quarter masked as land; and photon counts.

    Each is repeated twice in both directions, so that a window can start anywhere in a period.
    """
    with ThreadPoolExecutor(1) as pool:
        terrain = pool.submit(_turbulence, side, 1, -2.0)
        air = 12 + 6 * _turbulence(side, 0, -1.8)
        brightness = 100 + 8 * np.maximum(air - 14, 0) ** 2
        cells = np.random.default_rng(2).poisson(brightness).astype(np.uint16)
        height = terrain.result()
    ocean = np.where(height > np.quantile(height, 0.75), np.float32("nan"), air)
    fields: dict[Field, NDArray[Any]] = {"air": air, "ocean": ocean, "cells": cells}
    return {name: np.tile(field, (2, 2)) for name, field in fields.items()}


def fill_planes(field: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """An array in which each 2-D plane is a different window of `field`."""
    rng = np.random.default_rng(3)
    height, width = shape[-2:]
    values = np.empty(shape, field.dtype)
    for plane in values.reshape(-1, height, width):
        y, x = rng.integers(0, len(field) // 2, 2)
        plane[:] = field[y : y + height, x : x + width]
    return values


def _derive(air: NDArray[Any], field: Field) -> NDArray[Any]:
    """The air as float64, packed into int16, or as the floats that packing leaves unchanged."""
    values = air[: len(air) // 2, : len(air) // 2]
    if field == "doubles":
        values = values.astype("f8")
    else:
        offset, scale = PACKING["offset"], PACKING["scale"]
        values = np.rint((values - offset) * scale).clip(-32767, 32767).astype("i2")
        if field == "unpacked":
            values = (values / scale + offset).astype("f4")
    return np.asarray(np.tile(values, (2, 2)))


def make_labels(shape: Shape) -> NDArray[np.uint64]:
    """A segmentation of a volume: a grid of cells with rough walls, each with a random label."""
    depth, height, width = shape
    rough = (8 * _turbulence(max(*shape, 4), seed, -2.0) for seed in (5, 6, 7))
    along_z, along_y, along_x = ((one - one.min()).astype(np.int32) for one in rough)
    cells = (max(shape) + max(one.max() for one in (along_z, along_y, along_x))) // _SEGMENT + 1
    names = np.random.default_rng(8).integers(1 << 40, 1 << 50, cells**3, np.uint64)
    rows, columns = (np.arange(extent, dtype=np.int32) for extent in (height, width))
    labels = np.empty(shape, np.uint64)

    def fill(z: int) -> None:
        layer = (z + along_z[:height, :width]) // _SEGMENT
        row = (rows[:, None] + along_y[z, :width]) // _SEGMENT
        column = (columns + along_x[z, :height, None]) // _SEGMENT
        labels[z] = names[(layer * cells + row) * cells + column]

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(fill, range(depth)))
    return labels


class Values:
    """What the stores hold. It keeps what several of them share, and threads may share it."""

    def __init__(self) -> None:
        self._made: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        with self._lock:
            lock = self._locks[key]
        with lock:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

    def of(self, store: Store) -> NDArray[Any]:
        if store.field == "labels":
            labels: NDArray[Any] = self._once(store.shape, lambda: make_labels(store.shape))
            return labels
        fields = self._once(store.side, lambda: make_fields(store.side))
        field = fields.get(store.field)
        if field is None:
            key = (store.field, store.side)
            field = self._once(key, lambda: _derive(fields["air"], store.field))
        return fill_planes(field, store.shape)
