"""Questions about the tree of the user's stacks. Loops go over its frames, never over events."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import sum_by
from offload_nb.model import MISSING, Stacks
from offload_nb.model.columns import Column


def own_sites(stacks: Stacks) -> Column:
    """The innermost of the user's lines in each stack."""
    sites: Column = stacks.site.copy()
    for row in np.flatnonzero((sites == MISSING) & (stacks.caller != MISSING)).tolist():
        sites[row] = sites[stacks.caller[row]]
    return sites


def frames(stacks: Stacks, stack: int) -> Iterator[int]:
    """The rows of a stack, from the innermost frame outwards."""
    while stack != MISSING:
        yield stack
        stack = int(stacks.caller[stack])


def calling_sites(stacks: Stacks, stack: int) -> list[int]:
    """The lines that led to the innermost one, outwards. A recursive line appears once."""
    sites = dict.fromkeys(int(stacks.site[row]) for row in frames(stacks, stack))
    return [site for site in sites if site != MISSING][1:]


class JoinedStacks:
    """The tree, with copies of some stacks beneath others. `frame` is each row's original."""

    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self.caller: list[int] = stacks.caller.tolist()
        self.frame = list(range(len(stacks)))
        self._copies: dict[tuple[int, int], int] = {}

    def beneath(self, root: int, stack: int) -> int:
        """The row of this stack as if `root` had called it. Either may be missing."""
        if root == MISSING:
            return stack
        row, lacking = root, []
        for frame in frames(self._stacks, stack):
            if (root, frame) in self._copies:
                row = self._copies[root, frame]
                break
            lacking.append(frame)
        for frame in reversed(lacking):
            self.caller.append(row)
            self.frame.append(frame)
            row = self._copies[root, frame] = len(self.frame) - 1
        return row


def inclusive_ns(caller: Column, own_ns: Column, keys: Column, size: int) -> Column:
    """For each key, the time of all stacks that have it in some frame, however many do."""
    callers, below, frame_keys = caller.tolist(), own_ns.tolist(), keys.tolist()
    callees: list[list[int]] = [[] for _ in range(len(callers) + 1)]  # the last holds the roots
    below.append(0)
    for row in reversed(range(len(callers))):
        below[callers[row]] += below[row]
        callees[callers[row]].append(row)

    outermost, entered, pending = [], Counter[int](), callees[MISSING]
    while pending:
        row = pending.pop()
        if row < 0:  # leaving the frame ~row
            entered[frame_keys[~row]] -= 1
            continue
        if not entered[frame_keys[row]]:
            outermost.append(row)
        entered[frame_keys[row]] += 1
        pending += [~row, *callees[row]]
    return sum_by(keys[outermost] + 1, np.array(below)[outermost], size + 1)[1:]
