"""The checks' inputs, and what NumPy makes of them.

Inputs differ in every check, so that nothing an earlier one left in memory can pass for a result.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from offload_nb.model.columns import Column

_PERIOD = 4099  # large arrays of seeds repeat, to spare NumPy the work; no chunk's size divides it


def floats(*shape: int) -> Column:
    return np.random.default_rng().random(shape, np.float32)


def seeds(*shape: int) -> Column:
    return np.resize(np.random.default_rng().integers(0, 2**32, _PERIOD, np.uint32), shape)


def advancing(states: Column) -> Iterator[Column]:
    """What the lessons' kernel `advance` gives after 0, 1, 2... rounds."""
    while True:
        yield states
        states = (states ^ (states >> 7)) * np.uint32(1664525) + np.uint32(1013904223)


def advanced(states: Column, rounds: int) -> Column:
    """For an array from `seeds`."""
    return np.resize(after(advancing(states.ravel()[:_PERIOD]), rounds), states.shape)


def diffusing(heat: Column, conductivity: Column) -> Iterator[Column]:
    """What the capstone's kernel gives after 0, 1, 2... steps."""
    while True:
        yield heat
        around = sum(np.roll(heat, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        heat = heat + conductivity * (around - 4 * heat)


def after(series: Iterator[Column], steps: int) -> Column:
    return next(islice(series, steps, None))
