"""Synthetic values that compress about as well as model output and microscope images do."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zarrjet.bench.catalog import Field, Shape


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
