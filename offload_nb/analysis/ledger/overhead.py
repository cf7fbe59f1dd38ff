"""Where the recorders' estimated cost lies on the ledger's path, and how far it delayed the run.

Without that cost the host would have reached its next wait sooner. The run is shorter only as far
as the device was idle meanwhile: the rest is *hidden*, and would have been spent in that wait.
"""

from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import following, running_total
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.path import Steps
from offload_nb.model import MISSING, Calls
from offload_nb.model.columns import Column, look_up

_STRIDE = 32  # steps between the points at which we look for a device that holds the host back


class Overhead:
    """A *stretch* is the steps after one wait, up to and with the next.

    Attributes:
        inside: For each step, the ns to cut from its end.
        before: For each step, the ns to cut from the end of the gap before it.
        in_gap: The same, for each gap.
    """

    def __init__(
        self,
        calls: Calls,
        graph: CommandGraph,
        steps: Steps,
        gaps: Steps,
        *,
        own_ns: Column,
        waits: Column,
        waited_for: Column,
    ) -> None:
        """`waits` are steps, and `waited_for` is the last command that each depends on, if any.

        That may have ended before its wait began, if the cost made the host late. `own_ns`, the
        time that each step did not spend waiting, is used up.
        """
        self._graph, self._steps, self._waits = graph, steps, waits
        woken = steps.end[waits] - own_ns[waits]
        self.inside: Column = np.minimum(look_up(calls.overhead, steps.call, 0), own_ns, out=own_ns)
        self.before, self.in_gap = _before_steps(calls, steps, gaps)
        self._first = np.append(np.intp(0), waits + 1)  # of each stretch; the last has no wait
        # The rest of a wait is the time to wake up, which the bare run also takes.
        self._until = np.append(woken + self.inside[waits], 0)
        self.command = np.append(waited_for, MISSING)

    @cached_property
    def _total(self) -> Column:
        return running_total(self.before + self.inside)

    @cached_property
    def stretch_ns(self) -> Column:
        ns: Column = np.diff(self._total[self._first], append=self._total[-1])
        return ns

    @cached_property
    def exposed_ns(self) -> Column:
        """By how much each stretch was longer.

        No more than the cost up to any of its points, plus the device's idle time from there on.
        """
        steps, first = self._steps, self._first
        hides = (self.command != MISSING) & (self.stretch_ns > 0)
        points = np.concatenate([first[hides], self._waits, np.arange(0, len(steps), _STRIDE)])
        stretch = np.searchsorted(first, points, "right") - 1
        points, stretch = points[hides[stretch]], stretch[hides[stretch]]
        exposed = self.stretch_ns.copy()
        if len(points):
            since, until = steps.start[points] - self.before[points], self._until[stretch]
            # If the host came late, what ran after its own command has not held it back.
            ended = self._graph.end[self.command[stretch]]
            is_late = ended <= steps.start[self._waits[stretch]]
            busy = self._graph.coverage.within(since, np.where(is_late, ended.clip(since), until))
            idle = (until - since - busy).clip(0)
            np.minimum.at(
                exposed, stretch, self._total[points] - self._total[first[stretch]] + idle
            )
        return exposed

    def pieces(self) -> tuple[Column, Column, Column, Column]:
        """The cuts: their step, start and end, and the command that hid each, if one did."""
        steps, first = self._steps, self._first
        stretch = np.repeat(np.arange(len(first)), np.diff(first, append=len(steps)))
        left = (self.exposed_ns + self._total[first])[stretch] - self._total[:-1]
        parts = []
        for ns, end in ((self.before, steps.start), (self.inside, steps.end)):
            border = end - ns + np.clip(left, 0, ns)
            left = left - ns
            exposed, hidden = np.flatnonzero(border > end - ns), np.flatnonzero(border < end)
            parts += [
                (exposed, (end - ns)[exposed], border[exposed], np.full(len(exposed), MISSING)),
                (hidden, border[hidden], end[hidden], self.command[stretch[hidden]]),
            ]
        step, start, end, command = map(np.concatenate, zip(*parts, strict=True))
        return step, start, end, command


def _before_steps(calls: Calls, steps: Steps, gaps: Steps) -> tuple[Column, Column]:
    wanted = look_up(calls.overhead_before, steps.call, 0)
    if len(gaps) == len(steps) + 1 and np.array_equal(gaps.end[:-1], steps.start):
        in_gap = gaps.end - gaps.start
        np.minimum(in_gap[:-1], wanted, out=in_gap[:-1])
        in_gap[-1] = 0
        return in_gap[:-1], in_gap
    # The path goes from thread to thread, so a step may have no gap of its own.
    gap = np.searchsorted(gaps.end, steps.start).clip(max=len(gaps) - 1)
    touches = (gaps.end[gap] == steps.start) & (gaps.thread[gap] == steps.thread)
    rows = np.flatnonzero(touches & (wanted > 0))
    rows = rows[gap[rows] != following(gap[rows], MISSING)]
    before, in_gap = np.zeros(len(steps), np.int64), np.zeros(len(gaps), np.int64)
    before[rows] = in_gap[gap[rows]] = np.minimum(wanted[rows], (gaps.end - gaps.start)[gap[rows]])
    return before, in_gap
