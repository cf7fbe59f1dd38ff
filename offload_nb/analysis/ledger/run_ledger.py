"""One run's ledger and its figures for each call and command, worked out when asked for."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import has_flag, is_any, sum_by
from offload_nb.analysis.ledger import windows
from offload_nb.analysis.ledger.activations import Activations, find_activations
from offload_nb.analysis.ledger.call_tree import CallTree
from offload_nb.analysis.ledger.doubts import Doubt, find_doubt
from offload_nb.analysis.ledger.families import by_phase
from offload_nb.analysis.ledger.host_time import HostTime
from offload_nb.analysis.ledger.ledger import Ledger, Segments
from offload_nb.analysis.ledger.namesakes import shown_kernels
from offload_nb.analysis.ledger.waits import Waits
from offload_nb.analysis.memory import MemorySteps, memory_steps
from offload_nb.model import MISSING, Flag, Phase, Recording, Role, State
from offload_nb.model.columns import Column, look_up

# A final wait for untimed work that lasts this long cannot have found the queue idle.
_SURELY_WAITED_NS = 1_000_000
_TRIVIAL_DOUBT = 0.1  # of the wall time


class RunLedger:
    """Arrays are cached and shared: callers leave them as they are."""

    def __init__(self, recording: Recording, *, first_run: bool = True) -> None:
        self.recording: Recording = recording
        self.first_run = first_run  # later runs of the same code have nothing left to warm up
        self.wall_ns = recording.wall_ns
        is_summary = recording.totals is not None and not len(recording.calls)
        self.has_ledger = recording.wall_ns is not None and not is_summary

    @cached_property
    def host_only(self) -> bool:
        """Whether the code made no call of its own to a runtime, and no device worked for it."""
        calls = self.recording.calls
        ours = is_any(calls.phase, Phase.PROFILER) | has_flag(calls.flags, Flag.FINAL)
        return self.has_ledger and bool(ours.all()) and not len(self.ledger.graph.unseen)

    @property
    def is_cut(self) -> bool:
        """Whether the program ran on unrecorded, so that it may have done anything more."""
        return self.ledger.cut_at is not None

    @cached_property
    def activations(self) -> Activations:
        recording = self.recording
        if len(recording.regions) or not self.has_ledger:
            return Activations(recording.regions, recording.names, recording.calls.thread)
        launches = recording.commands.call[self.launched]
        rows = self.ledger.threads.steps.call
        labels = self.command_labels(self.launched)
        return find_activations(recording.calls, rows[rows != MISSING], launches, *labels)

    @property
    def repeats_regions(self) -> bool:
        """Whether there are several activations to compare, without making their table."""
        totals = self.recording.totals
        return len((totals and totals.regions) or self.activations.regions) > 1

    # The ledger

    @cached_property
    def ledger(self) -> Ledger:
        """Empty for a log, whose events are too few to account for its time."""
        if self.has_ledger:
            return Ledger(self.recording, self.wall_ns or 0)
        return Ledger(Recording(), 0)

    @cached_property
    def phase_ns(self) -> Column:
        """Each phase's share of the wall time; missing where a log does not state it."""
        if self.has_ledger:
            return self.ledger.phase_ns
        totals = self.recording.totals
        return by_phase(totals.phases if totals else (), "wall_ns")

    @property
    def profiler_ns(self) -> int:
        """Our own share of the wall time; a log has none."""
        return max(int(self.phase_ns[Phase.PROFILER]), 0)

    @property
    def overhead_ns(self) -> int | None:
        """An estimate of how much longer the run took for being recorded."""
        rest = self.recording.overhead_ns
        if not self.has_ledger or (rest is None and not self.ledger.overhead_ns):
            return rest
        return min((rest or 0) + self.ledger.overhead_ns, self.ledger.wall_ns)

    @property
    def users_ns(self) -> int | None:
        """The wall time less our own: what verdicts, rates and comparisons go by."""
        return None if self.wall_ns is None else self.wall_ns - self.profiler_ns

    @property
    def has_shares(self) -> bool:
        """Whether the wall time is known, and how it divides."""
        return self.has_ledger or (self.wall_ns is not None and self.phase_ns.max() != MISSING)

    @property
    def segments(self) -> Segments:
        return self.ledger.segments

    @property
    def waits(self) -> Waits:
        return self.ledger.waits

    @property
    def wait_pieces(self) -> Segments:
        return self.ledger.wait_pieces

    @cached_property
    def doubt(self) -> Doubt:
        """The host time that may have gone on waiting for work, seen or not."""
        if self.has_ledger and self.recording.unseen:
            reason = f"{' and '.join(self.recording.unseen)} may have worked unrecorded"
            host, gaps = self.phase_ns[Phase.HOST], self.phase_ns[[Phase.LATENCY, Phase.SYNC]].sum()
            kind = "host and dispatch time" if gaps else "host time"  # a wait's gaps may hold it
            return Doubt(int(host + gaps), reason, kind)
        return find_doubt(self.ledger)

    @property
    def is_doubtful(self) -> bool:
        """Whether enough time is in doubt to spoil a prediction."""
        return self.doubt.ns > _TRIVIAL_DOUBT * (self.users_ns or 0)

    @cached_property
    def host_time(self) -> HostTime:
        return HostTime(self.ledger)

    @cached_property
    def call_tree(self) -> CallTree:
        return CallTree(self.ledger, self.host_time)

    def breakdown(self, start_ns: int, end_ns: int) -> Column:
        """Each phase's share of a window."""
        return windows.breakdown(self.segments, start_ns, end_ns)

    def breakdowns(self, starts: Column, ends: Column) -> Column:
        """Each phase's share of many windows: a row for each."""
        return windows.breakdowns(self.segments, starts, ends)

    @cached_property
    def final_wait_ns(self) -> int:
        """How long we waited for work that was in flight when the code ended."""
        ledger, waits = self.ledger, self.waits
        final = np.flatnonzero(
            has_flag(look_up(self.recording.calls.flags, waits.call, 0), Flag.FINAL)
        )
        final = final[waits.thread[final] == 0]
        if not len(final):
            return 0
        ns = int((waits.end[final] - waits.start[final]).sum())
        ours = ledger.graph.running[ledger.graph.process[ledger.graph.running] == 0]
        ran_on = (ledger.graph.end[ours] > waits.start[final[0]]).any()
        return ns if ran_on or (ledger.blind[final].any() and ns >= _SURELY_WAITED_NS) else 0

    # Per call

    @cached_property
    def call_ns(self) -> Column:
        """The time that each call spent on its own work, rather than waiting or being recorded."""
        calls = self.recording.calls
        return self.ledger.call_ns if self.has_ledger else calls.end - calls.start

    @cached_property
    def peak_bytes(self) -> int | None:
        seen = self.recording.totals is None and Phase.ALLOCATE not in self.unmeasured
        seen &= self.has_ledger
        return int(self._memory.bytes.max(initial=0)) if seen else None

    @property
    def memory(self) -> MemorySteps:
        """There are no steps where nothing was allocated, or allocations were not recorded."""
        return self._memory if self.peak_bytes else MemorySteps()

    @cached_property
    def _memory(self) -> MemorySteps:
        return memory_steps(self.recording)

    @cached_property
    def unmeasured(self) -> list[Phase]:
        """The phases whose calls the recorder could not see."""
        return list(self.recording.unmeasured)

    # Per command

    @cached_property
    def held_up(self) -> Column:
        """The call of the first wait that depends on each command."""
        calls = np.full(len(self.recording.commands), MISSING, np.int32)
        calls[self.ledger.claims.command] = self.waits.call[self.ledger.claims.wait]
        return calls

    @cached_property
    def command_ns(self) -> Column:
        """The waiting time charged to each command, its latency and sync included."""
        return self._per_command(self.wait_pieces.ns)

    @cached_property
    def latency_ns(self) -> Column:
        pieces = self.wait_pieces
        return self._per_command(pieces.ns * is_any(pieces.phase, Phase.LATENCY))

    def _per_command(self, piece_ns: Column) -> Column:
        return sum_by(self.wait_pieces.command + 1, piece_ns, len(self.recording.commands) + 1)[1:]

    @cached_property
    def device_ns(self) -> Column:
        commands = self.recording.commands
        return np.where(commands.end == MISSING, MISSING, commands.end - commands.start)

    @cached_property
    def command_site(self) -> Column:
        return look_up(self.recording.calls.site, self.recording.commands.call)

    @cached_property
    def launched(self) -> Column:
        """The rows of the user's kernel launches."""
        commands = self.recording.commands
        return np.flatnonzero(
            is_any(commands.role, Role.WORK) & is_any(commands.phase, Phase.KERNEL)
        )

    @property
    def saw_every_kernel(self) -> bool:
        return not self.is_cut and Phase.KERNEL not in self.unmeasured

    @cached_property
    def kernels_timed(self) -> bool:
        """Whether there are timestamps for every kernel that did not fail."""
        commands, rows = self.recording.commands, self.launched
        untimed = rows[commands.end[rows] == MISSING]
        return self.saw_every_kernel and bool(is_any(commands.state[untimed], State.FAILED).all())

    @cached_property
    def _shown_kernels(self) -> Column:
        return shown_kernels(self.recording)

    @cached_property
    def kernel_names(self) -> tuple[str, ...]:
        """Namesakes become `name#2`, in order of first launch; those never launched come last."""
        kernels = self.recording.kernels
        launched = pd.unique(self.recording.commands.kernel[self.launched]).tolist()
        shown = self._shown_kernels
        seen: Counter[str] = Counter()
        names = [""] * len(kernels)
        for i in dict.fromkeys(shown[[*launched, *range(len(kernels))]].tolist()):
            if i != MISSING:
                name = kernels[i].name
                seen[name] += 1
                names[i] = name if seen[name] == 1 else f"{name}#{seen[name]}"
        return tuple(names[i] for i in shown[:-1].tolist())

    def command_labels(self, rows: Column) -> tuple[tuple[str, ...], Column]:
        """The names that commands are shown by, and the position among them of each of these."""
        commands, names = self.recording.commands, self.recording.names
        kernel = self._shown_kernels[commands.kernel[rows]]
        codes = np.where(kernel == MISSING, commands.name[rows], kernel + len(names))
        return names + self.kernel_names, codes

    def command_names(self, rows: Column) -> list[str]:
        names, codes = self.command_labels(rows)
        return ["" if code == MISSING else names[code] for code in codes.tolist()]
