"""The distinct kernels and launch shapes of a recording."""

from typing import NamedTuple

import numpy as np

from offload_nb.capture.cuda import names
from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.model import MISSING, Kernel, Shapes
from offload_nb.model.columns import Column


class Launches(NamedTuple):
    kernels: tuple[Kernel, ...]
    shapes: Shapes
    kernel: Column
    shape: Column


def describe(snapshot: Snapshot, records: Column, devices: Column) -> Launches:
    """Triton gives all variants of a kernel one name; their registers often tell them apart."""
    first, kernel = _distinct(records["name"], devices, records["registersPerThread"])
    shared = np.zeros(len(first), np.int64)
    np.maximum.at(shared, kernel, records["staticSharedMemory"] + records["dynamicSharedMemory"])
    full = [names.demangled(snapshot.text(at)) for at in records["name"][first].tolist()]
    short = names.distinct_short_names(full)
    kernels = tuple(
        Kernel(
            short[name],
            device=int(devices[row]),
            local_mem_bytes=int(shared_bytes),
            full_name=None if name == short[name] else name,
            registers=int(records["registersPerThread"][row]),
        )
        for name, row, shared_bytes in zip(full, first, shared, strict=True)
    )
    grids = [records[f"grid{axis}"].astype(np.int64) for axis in "XYZ"]
    blocks = [records[f"block{axis}"].astype(np.int64) for axis in "XYZ"]
    first, shape = _distinct(*grids, *blocks)
    local = np.array([block[first] for block in blocks])
    whole = np.array([grid[first] for grid in grids]) * local
    unused = np.array([np.zeros(len(first), bool), (whole[1:] == 1).all(axis=0), whole[2] == 1])
    return Launches(
        kernels,
        Shapes(*np.where(unused, MISSING, whole), *np.where(unused, MISSING, local)),
        kernel,
        shape,
    )


def _distinct(*keys: Column) -> tuple[Column, Column]:
    """The first row with each combination of the keys, and each row's combination."""
    order = np.lexsort(keys)
    new = np.zeros(len(order), bool)
    new[:1] = True
    for key in keys:
        new[1:] |= np.diff(key[order]) != 0
    each = np.empty(len(order), np.int64)
    each[order] = np.cumsum(new) - 1
    return order[new], each
