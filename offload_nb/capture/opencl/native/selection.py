"""Which of a snapshot's calls and commands belong to a recording, and in what order."""

import numpy as np

from offload_nb.capture.opencl.native import functions
from offload_nb.capture.opencl.native.journal import Columns, Origin, Snapshot
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, grouped
from offload_nb.model.events import OPS_ON_COMMANDS


class Renumbering:
    """Takes the journal's indices to rows of a recording, or to MISSING."""

    def __init__(self, first: int, length: int, kept: Column) -> None:
        self._first, self._length = first, length
        self._rows: Column | None = None  # where all are kept, in their order
        if len(kept) < length or (kept[1:] < kept[:-1]).any():
            self._rows = np.full(length + 1, MISSING, np.int32)  # the last is for all outside
            self._rows[kept] = np.arange(len(kept), dtype=np.int32)

    def __call__(self, indices: Column) -> Column:
        rows: Column = indices - self._first
        rows[(rows < 0) | (rows >= self._length)] = MISSING
        return rows.astype(np.int32, copy=False) if self._rows is None else self._rows.take(rows)


class Selection:
    calls: Columns
    commands: Columns
    cut_at: int | None = None  # from when calls are missing
    cut_by_limit = False  # and not for lack of memory

    def __init__(self, snapshot: Snapshot, timebase: Timebase, max_calls: int, cut_at: int) -> None:
        self._snapshot, self._timebase = snapshot, timebase
        self._choose_calls(max_calls, cut_at)
        self._choose_commands()

    def _choose_calls(self, max_calls: int, cut_at: int) -> None:
        snapshot, calls = self._snapshot, self._snapshot.calls
        final = self._own_final_wait()
        count = len(calls) - len(final)
        cuts = [cut_at] if MISSING < cut_at < self._timebase.end else []
        kept = np.arange(len(calls), dtype=np.int32)
        if count > max_calls:
            cuts.append(int(calls["start"][max_calls]))
            kept = kept[:max_calls]
        if cuts:
            self.cut_at, self.cut_by_limit = min(cuts), count >= max_calls
            kept = np.setdiff1d(kept, final)  # the gap covers it
            calls = calls.with_row(**self._gap(calls.take(kept), self.cut_at))
            kept = np.append(kept, np.intp(len(calls) - 1))
        starts = calls["start"][kept] if cuts else calls["start"]
        if (starts[1:] < starts[:-1]).any():
            kept = kept[np.argsort(starts, kind="stable")]
        self.calls = calls.take(kept)
        self.call_rows = Renumbering(snapshot.start.calls, len(calls), kept)
        self.final_wait = self.call_rows(final + snapshot.start.calls)

    def _own_final_wait(self) -> Column:
        """Its position, if there is one. Any other is that of a nested recording."""
        calls = self._snapshot.calls
        waits = np.flatnonzero(calls["function"] == functions.FINAL_WAIT)
        return waits[calls["start"][waits] >= self._timebase.code_end][-1:]

    def _gap(self, calls: Columns, since: int) -> dict[str, int]:
        """A call that covers the unrecorded time, which must not pass for the host's."""
        start, end = self._snapshot.start, self._timebase.end
        own_ends = calls["end"][calls["thread"] == start.thread]
        return {
            **dict.fromkeys(("bytes", "stack", "queue", "subject"), MISSING),
            "start": min(max(since, own_ends.max(initial=0)), end),
            "end": end,
            "thread": start.thread,
            "function": functions.NOT_RECORDED,
        }

    def _choose_commands(self) -> None:
        start, commands = self._snapshot.start, self._snapshot.commands
        origin = commands["origin"]
        made = (self.call_rows(commands["call"]) != MISSING) & (origin != Origin.REFUSED.value)
        stand_ins = np.flatnonzero(
            self._referred_to(made) & ~made & (origin != Origin.REFUSED.value)
        )
        # They come first in their queues, and so in the order that they ended.
        stand_ins = stand_ins[np.argsort(commands["end"][stand_ins].view(np.uint64), kind="stable")]
        made[self._first_entries(origin, made)] = True
        kept = np.concatenate([stand_ins, self._in_running_order(np.flatnonzero(made))])
        self.commands = commands.take(kept)
        self.command_rows = Renumbering(start.oldest, len(commands), kept)

    def _in_running_order(self, rows: Column) -> Column:
        """Of two threads that enqueue at once, the one that called first may get there second."""
        snapshot, commands = self._snapshot, self._snapshot.commands
        if len(snapshot.threads) < 2:
            return rows
        timed = np.minimum(commands["queued"][rows], commands["start"][rows]) > 0
        places = np.flatnonzero(timed & (commands["origin"][rows] == Origin.CALL.value))
        for queue, own in grouped(commands["queue"][rows[places]]):
            if snapshot.queues["in_order"][queue]:
                members = rows[places[own]]
                rows[places[own]] = members[np.argsort(commands["start"][members], kind="stable")]
        return rows

    def _referred_to(self, made: Column) -> Column:
        """The commands that this recording's own calls and commands wait for or name."""
        snapshot = self._snapshot
        depends, awaits = snapshot.depends, snapshot.awaits
        on_commands = np.isin(functions.OPS[self.calls["function"]], OPS_ON_COMMANDS)
        named = np.concatenate(
            [
                depends["command"][made[depends["waiter"] - snapshot.start.oldest]],
                awaits["command"][self.call_rows(awaits["waiter"]) != MISSING],
                self.calls["subject"][on_commands],
                snapshot.polls["command"],
            ]
        )
        named -= snapshot.start.oldest
        referred = np.zeros(len(made), bool)
        referred[named[(named >= 0) & (named < len(made))]] = True
        return referred

    def _first_entries(self, origin: Column, made: Column) -> list[int]:
        """The entry fences that precede all else in their queues. Others are not ours."""
        start, queue = self._snapshot.start, self._snapshot.commands["queue"]
        first = start.commands - start.oldest
        entries: dict[int, int] = {}
        for entry in (np.flatnonzero(origin[first:] == Origin.ENTRY.value) + first).tolist():
            entries.setdefault(int(queue[entry]), entry)
        used = set(np.flatnonzero(np.bincount(self.calls["queue"] + 1)) - 1) if entries else set()
        return [
            entry
            for own_queue, entry in entries.items()
            if own_queue in used and not (made[:entry] & (queue[:entry] == own_queue)).any()
        ]
