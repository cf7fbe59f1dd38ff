"""The ledger by source line, and rolled up the user's stacks."""

from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import sum_by
from offload_nb.analysis.ledger.host_time import HostTime
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.stacks import JoinedStacks, inclusive_ns, own_sites
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column, look_up


class CallTree:
    """Waited-for work is charged to the call that enqueued it, and host time to its samples."""

    def __init__(self, ledger: Ledger, host: HostTime) -> None:
        self._recording, self._waits = ledger.recording, ledger.waits
        calls, spans, gaps = ledger.recording.calls, host.spans, host.unplaced
        busy = host.busy
        enqueuer = look_up(ledger.recording.commands.call, busy.command)
        call = np.where(look_up(calls.site, enqueuer) == MISSING, busy.call, enqueuer)
        stack = look_up(calls.stack, call)
        stack[call == MISSING] = look_up(ledger.waits.stack, busy.wait[call == MISSING])

        self._site = np.concatenate([busy.site, look_up(calls.site, gaps.call), spans.site])
        self._stack = np.concatenate([stack, look_up(calls.stack, gaps.call), spans.stack])
        self._wait = np.concatenate([busy.wait, gaps.wait, spans.wait])
        self._phase = np.append(busy.phase, np.full(len(gaps) + len(spans), Phase.HOST, np.int8))
        self._ns = np.concatenate([busy.ns, gaps.ns, spans.ns])

    @cached_property
    def site_ns(self) -> Column:
        """Each site's own time by phase, after a first row for what has no site."""
        return self._by_phase(self._site + 1, len(self._recording.sites) + 1)

    @cached_property
    def function_ns(self) -> Column:
        """Each function's own time by phase."""
        function = look_up(self._recording.stacks.function, self._stack)
        return self._by_phase(function + 1, len(self._recording.functions) + 1)[1:]

    @cached_property
    def site_inclusive_ns(self) -> Column:
        sites = len(self._recording.sites)
        stackless = self._stack == MISSING
        own = sum_by(self._site[stackless] + 1, self._ns[stackless], sites + 1)[1:]
        total: Column = own + self._inclusive(self._recording.stacks.site, sites)
        return total

    @cached_property
    def function_inclusive_ns(self) -> Column:
        return self._inclusive(self._recording.stacks.function, len(self._recording.functions))

    @cached_property
    def function_site(self) -> Column:
        """The line that took most of each function's time; for a library's, the calling one."""
        stacks = self._recording.stacks
        stride, site = len(self._recording.sites) + 1, own_sites(stacks)
        codes, pairs = pd.factorize(stacks.function.astype(np.int64) * stride + site + 1)
        pairs = pairs[np.argsort(self._inclusive(codes, len(pairs)), kind="stable")]
        sites = np.full(len(self._recording.functions), MISSING)
        sites[pairs // stride] = pairs % stride - 1  # the last, and so the longest, stays
        return sites

    def _by_phase(self, keys: Column, size: int) -> Column:
        cells = keys.astype(np.int64) * len(Phase) + self._phase
        return sum_by(cells, self._ns, size * len(Phase)).reshape(size, len(Phase))

    def _inclusive(self, keys: Column, size: int) -> Column:
        caller, frame, own_ns = self._joined
        return inclusive_ns(caller, own_ns, keys[frame], size)

    @cached_property
    def _joined(self) -> tuple[Column, Column, Column]:
        """The stacks with a followed thread's beneath those that wait for it, and their time."""
        tree, waits = JoinedStacks(self._recording.stacks), self._waits
        above = np.full(len(waits) + 1, MISSING)
        inferred = np.flatnonzero(waits.call == MISSING)
        # An enclosing wait starts no later, and ends no sooner.
        for wait in inferred[np.lexsort((-waits.end[inferred], waits.start[inferred]))].tolist():
            above[wait] = above[waits.parent[wait]]
            if waits.follows[wait] != MISSING:
                above[wait] = tree.beneath(int(above[wait]), int(waits.stack[wait]))
        stride = len(self._recording.stacks) + 1
        codes, pairs = pd.factorize((above[self._wait] + 1) * stride + self._stack + 1)
        rows = [tree.beneath(pair // stride - 1, pair % stride - 1) for pair in pairs.tolist()]
        pair_ns = sum_by(codes, self._ns, len(pairs))
        own_ns = sum_by(np.array(rows, int) + 1, pair_ns, len(tree.caller) + 1)[1:]
        return np.array(tree.caller, int), np.array(tree.frame, int), own_ns
