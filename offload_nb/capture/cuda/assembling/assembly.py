"""The steps from rows to tables, in the order in which they need each other."""

from dataclasses import replace

import numpy as np

from offload_nb.capture.cuda import journal
from offload_nb.capture.cuda.assembling import cost, kernels, notes, order, ranges, tables
from offload_nb.capture.cuda.assembling.calls import positions, select, system_ids
from offload_nb.capture.cuda.assembling.circumstances import Circumstances
from offload_nb.capture.cuda.assembling.earlier import find_earlier
from offload_nb.capture.cuda.assembling.hidden_waits import find_hidden_waits, with_held_launches
from offload_nb.capture.cuda.assembling.queues import Listing, Queues
from offload_nb.capture.cuda.assembling.work import collect
from offload_nb.capture.cuda.functions import Kind
from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.capture.cuda.records import ActivityKind
from offload_nb.capture.recorder import Timebase, cut_note
from offload_nb.capture.stacks import StackBuilder
from offload_nb.model import (
    MISSING,
    Awaits,
    Calls,
    Commands,
    Depends,
    Phase,
    Polls,
    Recording,
    State,
)
from offload_nb.model.columns import Column
from offload_nb.model.numbering import Numbering


def assemble(snapshot: Snapshot, known: Circumstances, timebase: Timebase) -> Recording:
    assembly = _Assembly(snapshot, known, timebase)
    recording = Recording() if assembly.is_empty else assembly.recording()
    meta = {"cupti": known.cupti, "cuda_frameworks": list(known.frameworks)}
    return replace(recording, meta=meta)


class _Assembly:
    def __init__(self, snapshot: Snapshot, known: Circumstances, timebase: Timebase) -> None:
        self._snapshot, self._known, self._timebase = snapshot, known, timebase
        self._names: Numbering[str] = Numbering()
        self._stacks = StackBuilder()
        chosen = select(snapshot, known, timebase)
        kinds = snapshot.kinds(chosen.calls)
        work = collect(snapshot, chosen, kinds, timebase)
        markers = snapshot.records[ActivityKind.MARKER]
        self.is_empty = not (len(chosen.calls) or len(chosen.polls) or len(work) or len(markers))
        self._listing = Listing(snapshot, work)
        earlier, self._held_by_earlier = find_earlier(
            known, self._listing, chosen.calls, kinds, work, timebase.origin
        )
        self._work = np.concatenate([earlier, work])
        self._cut_at = chosen.cut_at
        self._calls = np.concatenate([chosen.calls, self._closing_calls(chosen.calls)])
        self._count = len(self._calls)
        self._rows = np.concatenate([self._calls, chosen.polls])
        self._kinds = snapshot.kinds(self._rows)
        self._queues = Queues(self._listing, known, self._rows, self._work)

    def _closing_calls(self, calls: Column) -> Column:
        """The time past a cut, the final wait until the last command's end, and then our own."""
        spans, own = [], self._known.own_thread
        if self._cut_at is not None:
            since = calls["end"][calls["thread"] == own].max(initial=self._cut_at)
            spans.append((journal.PAST_CUT, since, self._timebase.code_end))
        if self._known.final_wait:
            began, ended = self._known.final_wait
            end = self._work["end"]
            unknown = self._cut_at is not None or (end == MISSING).any()
            last = ended if unknown else min(end.max(initial=began), ended)
            spans += [(journal.FINAL_WAIT, began, last), (journal.FLUSH, last, ended)]
        rows = journal.blank_calls(len(spans))
        rows["function"], rows["start"], rows["end"] = np.array(spans, np.int64).reshape(-1, 3).T
        rows["thread"] = own
        return rows.compress(rows["end"] > rows["start"])

    def recording(self) -> Recording:
        known, kinds = self._known, self._kinds[: self._count]
        calls = self._call_table()
        commands, launches = self._command_table()
        depends, awaits, polls = self._order(calls, commands)
        regions = ranges.regions(
            self._snapshot,
            self._timebase,
            calls,
            self._names,
            lambda ids: self._thread_rows(system_ids(self._snapshot, known, ids)),
        )
        lost = notes.lost_launches(calls, kinds, commands)
        remarks = [*notes.remarks(known, calls, commands), *filter(None, [lost])]
        if self._cut_at is not None:
            remarks.append(cut_note(self._cut_at - self._timebase.origin, known.options.max_calls))
        ours = (calls.thread == 0) & (calls.phase == Phase.PROFILER)
        return Recording(
            calls=calls,
            commands=commands,
            depends=depends,
            awaits=awaits,
            polls=polls,
            regions=regions,
            shapes=launches.shapes,
            kernels=launches.kernels,
            devices=self._queues.devices,
            queues=self._queues.queues,
            names=self._names.items(),
            **self._stacks.fields(),
            overhead_ns=int((calls.end - calls.start)[ours].sum()),
            unseen=("CUDA",) if lost else (),
            notes=tuple(remarks),
        )

    def _thread_rows(self, ids: Column) -> Column:
        notes = self._snapshot.notes
        distinct, each = np.unique(ids, return_inverse=True)
        rows = []
        for thread in distinct.tolist():
            ident = int(np.append(notes["ident"][notes["thread"] == thread], thread)[0])
            rows.append(self._timebase.threads.row(*self._known.threads.get(thread, (ident,))))
        return np.array(rows, np.int32)[each]

    def _whereabouts(self, rows: Column) -> dict[str, Column]:
        origin = self._timebase.origin
        return {
            "start": rows["start"] - origin,
            "end": rows["end"] - origin,
            "thread": self._thread_rows(rows["thread"]),
            **self._stacks.columns(self._snapshot.stacks, rows["stack"]),
        }

    def _call_table(self) -> Calls:
        calls, kinds, work = self._calls, self._kinds[: self._count], self._work
        functions, each = np.unique(calls["function"], return_inverse=True)
        names = [self._names[self._snapshot.functions[f].name] for f in functions.tolist()]
        made = work[work["call"] != MISSING][::-1]
        of_work = np.full(len(calls), MISSING)
        of_work[made["call"]] = self._queues.rows(made["stream"])
        queue = self._queues.of_call[: len(calls)]
        queue = np.where(queue == MISSING, of_work, queue)
        # A forced wait shares its correlation id, and so its stream, with the call before it.
        forced = np.flatnonzero(calls["function"] == journal.FORCED_WAIT)
        enqueues = np.flatnonzero(of_work != MISSING)
        before = positions(calls["correlation"][enqueues], calls["correlation"][forced])
        queue[forced] = np.append(queue[enqueues], MISSING)[before]
        self._queues.of_call[: len(calls)] = queue
        device = self._queues.device_of_call[: len(calls)]
        if len(self._queues.devices) == 1:
            device = np.zeros_like(device)
        return Calls(
            **self._whereabouts(calls),
            **tables.call_columns(calls, kinds, work),
            **cost.overhead_columns(calls, kinds, work),
            name=np.array(names, np.int32)[each],
            queue=queue,
            device=device,
        )

    def _command_table(self) -> tuple[Commands, kernels.Launches]:
        work, origin = self._work, self._timebase.origin
        columns = tables.command_columns(self._calls, work, self._names)
        queue = self._queues.rows(work["stream"])
        rows = np.flatnonzero(work["kind"] == ActivityKind.CONCURRENT_KERNEL)
        records = self._snapshot.records[ActivityKind.CONCURRENT_KERNEL].take(work["record"][rows])
        devices = self._queues.device_of_queue[queue[rows]]
        launches = kernels.describe(self._snapshot, records, devices)
        kernel, shape = np.full((2, len(work)), MISSING)
        kernel[rows], shape[rows] = launches.kernel, launches.shape
        names = np.array([self._names[k.name] for k in launches.kernels], np.int32)
        columns["name"][rows] = names[launches.kernel]
        footprints = np.append(self._calls["footprint"], MISSING)  # MISSING, as an index, is last
        columns["footprint"] = np.where(kernel == MISSING, MISSING, footprints[work["call"]])
        untimed = columns["state"] == State.UNFINISHED
        start, end = (np.where(untimed, MISSING, work[at] - origin) for at in ("start", "end"))
        table = Commands(**columns, queue=queue, start=start, end=end, kernel=kernel, shape=shape)
        return table, launches

    def _order(self, calls: Calls, commands: Commands) -> tuple[Depends, Awaits, Polls]:
        queues, place, count = self._queues, self._work["place"], self._count
        depends, stated = order.find(
            queues.streams, self._rows, self._kinds, queues.of_call, count, commands, place
        )
        kinds = self._kinds[:count]
        hidden = find_hidden_waits(calls, kinds, commands, place, queues.device_of_queue)
        depends = with_held_launches(depends, hidden, commands)
        earlier = np.flatnonzero(kinds[self._held_by_earlier] == Kind.SYNC_EVENT)
        last = len(commands) - 1 - np.unique(commands.queue[::-1], return_index=True)[1]
        final = np.flatnonzero(self._calls["function"] == journal.FINAL_WAIT)
        waits = stated.take(stated.call < count)
        # An event that was recorded inside a capture is no reason to wait, as the instants show.
        waits = waits.take(commands.end[waits.command] <= calls.end[waits.call])
        call = [waits.call, hidden.call, self._held_by_earlier[earlier], final.repeat(len(last))]
        command = [waits.command, hidden.command, earlier, np.tile(last, len(final))]
        awaits = Awaits(np.concatenate(call), np.concatenate(command))
        awaits = awaits.take(np.argsort(awaits.call, kind="stable"))
        return depends, awaits, self._polls(stated.take(stated.call >= count), commands)

    def _polls(self, asked: Awaits, commands: Commands) -> Polls:
        """Each is for the last to end of the commands that it asked about."""
        end = np.where(commands.end == MISSING, self._timebase.end, commands.end)
        asked = asked.take(np.lexsort((end[asked.command], asked.call)))
        asked = asked.take(np.diff(asked.call, append=MISSING) != 0)
        rows = self._rows[asked.call]
        columns = self._whereabouts(rows)
        del columns["site"]
        complete = rows["error"] == 0
        return Polls(**columns, command=asked.command, count=rows["count"], complete=complete)
