"""Which rows of a tree lie inside others, in n log n steps however deep it is."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import running_total, shifted, sum_by
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, look_up


def inside_own_group(parent: Column, group: Column) -> Column:
    """Whether each row has an ancestor of the same group."""
    first, size = _depth_first(parent)
    # Lifting each group above the one before keeps the running maximum from crossing into it.
    first = first + group * np.int64(len(parent) + 1)
    order = np.argsort(first)
    inside = np.empty(len(parent), bool)
    inside[order] = first[order] < shifted(np.maximum.accumulate((first + size)[order]), 0)
    return inside


def _depth_first(parent: Column) -> tuple[Column, Column]:
    """Each row's place in a depth-first walk, and the size of the subtree that begins there."""
    size = np.ones(len(parent), np.int64)
    for ancestor in _ancestors(parent):
        size += sum_by(ancestor + 1, size, len(parent) + 1)[1:]
    order = np.argsort(parent, kind="stable")
    before = running_total(size[order])[:-1]
    eldest = np.searchsorted(parent[order], parent[order])
    place = (parent != MISSING).astype(np.int64)
    place[order] += before - before[eldest]
    for ancestor in _ancestors(parent):
        place += look_up(place, ancestor, 0)
    return place, size


def _ancestors(parent: Column) -> Iterator[Column]:
    """Each row's ancestor 1, 2, 4... levels up, while any has one."""
    for _ in range(len(parent).bit_length()):
        if (parent == MISSING).all():
            return
        yield parent
        parent = look_up(parent, parent)
