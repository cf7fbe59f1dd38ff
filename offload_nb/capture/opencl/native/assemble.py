"""Turn a snapshot of the journal into a `Recording`."""

import numpy as np

from offload_nb.capture.opencl.native import cost, functions, notes
from offload_nb.capture.opencl.native.catalog import Catalog, translate
from offload_nb.capture.opencl.native.journal import PENDING, Columns, Origin, PrivateFlag
from offload_nb.capture.opencl.native.selection import Selection
from offload_nb.model import (
    MISSING,
    Awaits,
    Calls,
    Commands,
    Depends,
    Flag,
    Op,
    Phase,
    Polls,
    Recording,
    Role,
    State,
)
from offload_nb.model.columns import Column, look_up
from offload_nb.model.events import OPS_ON_COMMANDS

_STAMPS = ("queued", "submit", "start", "end")


class Assembly:
    """Uses up the snapshot: its long columns become the recording's, and are changed in place."""

    def __init__(self, catalog: Catalog, max_calls: int, cut_at: int) -> None:
        self._catalog = catalog
        self._snapshot = snapshot = catalog.snapshot
        self._origin_ns = catalog.timebase.origin
        self._wall_ns = catalog.timebase.wall_ns
        self._chosen = Selection(snapshot, catalog.timebase, max_calls, cut_at)
        self.command_rows = self._chosen.command_rows

    def recording(self, shortage: str = "memory ran out") -> Recording:
        """`shortage` is why the journal was cut, if it was and not by `max_calls`."""
        catalog, chosen = self._catalog, self._chosen
        launched = self._launched_kernels()  # first, so that created kernels resolve to these
        calls = self._calls()
        commands = self._commands(calls, launched)
        queues = catalog.queues()
        return Recording(
            wall_ns=self._wall_ns,
            overhead_ns=cost.own_calls_ns(
                calls, chosen.calls["thread"] == self._snapshot.start.thread
            ),
            calls=calls,
            commands=commands,
            depends=self._depends(),
            awaits=self._awaits(calls),
            polls=self._polls(),
            shapes=catalog.shapes(),
            names=catalog.names.items(),
            **catalog.stacks.fields(),
            devices=catalog.devices(),
            queues=queues,
            programs=catalog.programs.items(),
            kernels=tuple(catalog.kernels),
            notes=tuple(notes.about(catalog, chosen, commands, shortage)),
        )

    def _launched_kernels(self) -> Column:
        rows = self._chosen.commands
        is_launch = rows["shape"] != MISSING
        return translate(np.where(is_launch, rows["subject"], MISSING), self._catalog.kernel)

    def _calls(self) -> Calls:
        catalog, rows, costs = self._catalog, self._chosen.calls, self._snapshot.costs
        function, flags = rows["function"], rows["flags"].astype(np.int16)
        op, start, end = functions.OPS[function], rows["start"], rows["end"]
        unended = np.flatnonzero((end < start) | (end > self._origin_ns + self._wall_ns))
        start -= self._origin_ns
        end -= self._origin_ns
        phase = _call_phases(function, flags, rows["private_flags"])
        for flag in (PrivateFlag.SHADOWED, PrivateFlag.OUR_EVENT):
            flags |= (rows["private_flags"] & flag.value != 0) * np.int16(Flag[str(flag.name)])
        # A forced finish that was given up waited for nothing of the program's.
        skipped = np.flatnonzero(rows["private_flags"] & PrivateFlag.UNSYNCED.value)
        op[skipped], phase[skipped], flags[skipped] = Op.OTHER, Phase.PROFILER, 0

        # Another recording's final wait is, to this one, a wait that we forced on the program.
        others = np.setdiff1d(np.flatnonzero(flags & Flag.FINAL.value), self._chosen.final_wait)
        flags[others] = Flag.FORCED

        # Another thread's call that outlasts the recording proves nothing about its commands.
        end[unended] = self._wall_ns
        flags[unended] &= ~Flag.BLOCKING.value
        op[unended[np.isin(op[unended], (Op.FINISH, Op.WAIT))]] = Op.OTHER

        return Calls(
            start=np.clip(start, 0, self._wall_ns, out=start),
            end=np.maximum(end, 0, out=end),
            name=translate(function, catalog.function_name),
            op=op,
            phase=phase,
            flags=flags,
            thread=translate(rows["thread"], catalog.thread),
            **catalog.stacks.columns(self._snapshot.stacks, rows["stack"]),
            queue=translate(rows["queue"], catalog.queue_rows.__getitem__),
            subject=self._subjects(rows["subject"].astype(np.int64), op),
            bytes=rows["bytes"],
            count=np.maximum(rows["count"], 1),
            error=rows["error"],
            **self._host_memory(len(rows)),
            **cost.of_hooks(rows, costs, self._chosen.call_rows(costs["call"])),
        )

    def _subjects(self, subject: Column, op: Column) -> Column:
        built, created = (np.flatnonzero(op == kind.value) for kind in (Op.BUILD, Op.CREATE_KERNEL))
        named = np.flatnonzero(np.isin(op, OPS_ON_COMMANDS))
        subject[built] = translate(subject[built], self._catalog.program)
        subject[created] = translate(subject[created], self._catalog.kernel)
        subject[named] = self.command_rows(subject[named])
        return subject

    def _host_memory(self, length: int) -> dict[str, Column]:
        rows = self._snapshot.host_memory
        call = self._chosen.call_rows(rows["call"])
        rows, call = rows[call != MISSING], call[call != MISSING]
        if not len(rows):
            return {}
        columns = np.full((3, length), MISSING)
        columns[:, call] = rows["address"], rows["fingerprint"], rows["offset"]
        return dict(zip(("host_address", "fingerprint", "offset"), columns, strict=True))

    def _commands(self, calls: Calls, kernel: Column) -> Commands:
        catalog, rows = self._catalog, self._chosen.commands
        call = self._chosen.call_rows(rows["call"])
        is_user_event = rows["origin"] == Origin.USER.value
        enqueued = (call != MISSING) & ~is_user_event
        enqueue = np.where(enqueued, call, MISSING)
        role = look_up(functions.ROLES[self._chosen.calls["function"]], enqueue, Role.EARLIER)
        role[is_user_event] = Role.USER_EVENT
        phase = look_up(calls.phase, enqueue, Phase.OTHER)
        phase[(role == Role.WORK.value) & (phase == Phase.LAUNCH.value)] = Phase.KERNEL
        kernel[~enqueued] = MISSING
        status = rows["status"]
        state = np.zeros(len(rows), np.int8)
        state[status == PENDING], state[status < 0] = State.UNFINISHED, State.FAILED
        return Commands(
            call=call,
            name=self._command_names(look_up(calls.name, enqueue), role, kernel),
            role=role,
            phase=phase,
            queue=translate(rows["queue"], catalog.queue_rows.__getitem__),
            bytes=look_up(calls.bytes, enqueue),
            buffer=np.where(enqueued & (phase != Phase.KERNEL.value), rows["subject"], MISSING),
            kernel=kernel,
            footprint=np.where(kernel == MISSING, MISSING, rows["footprint"]),
            shape=translate(
                np.where(enqueued, rows["shape"], MISSING), catalog.shape_rows.__getitem__
            ),
            state=state,
            error=np.minimum(status, 0),
            **self._stamps(rows, role),
        )

    def _command_names(self, name: Column, role: Column, kernel: Column) -> Column:
        name = np.where(kernel == MISSING, name, translate(kernel, self._catalog.kernel_name))
        for kind, text in ((Role.EARLIER, "earlier work"), (Role.USER_EVENT, "user event")):
            if (role == kind).any():
                name[role == kind] = self._catalog.names[text]
        return name

    def _stamps(self, rows: Columns, role: Column) -> dict[str, Column]:
        queued, submit, start, end = stamps = [rows[name] for name in _STAMPS]
        # An entry fence stands for all the time that it was held up.
        entries = np.flatnonzero(rows["origin"] == Origin.ENTRY.value)
        # Intel's markers have no `queued`.
        since = np.where(queued[entries] > 0, queued[entries], submit[entries])
        usable = (since > 0) & (since < start[entries])
        submit[entries[usable]] = start[entries[usable]] = since[usable]
        user_events = np.flatnonzero(role == Role.USER_EVENT.value)
        is_set = end[user_events] != MISSING
        for column in (start, end):
            on_host = np.clip(column[user_events] - self._origin_ns, 0, self._wall_ns)
            column[user_events] = np.where(is_set, on_host, MISSING)
        return dict(zip(_STAMPS, stamps, strict=True))

    def _depends(self) -> Depends:
        rows = self._snapshot.depends
        command, on = self.command_rows(rows["waiter"]), self.command_rows(rows["command"])
        kept = (on != MISSING) & (command > on)
        return Depends(command=command[kept], on=on[kept])

    def _awaits(self, calls: Calls) -> Awaits:
        rows = self._snapshot.awaits
        call, command = self._chosen.call_rows(rows["waiter"]), self.command_rows(rows["command"])
        kept = np.flatnonzero((call != MISSING) & (command != MISSING))
        kept = kept[calls.op[call[kept]] == Op.WAIT.value]
        return Awaits(call=call[kept], command=command[kept])

    def _polls(self) -> Polls:
        rows = self._snapshot.polls
        rows = rows[self.command_rows(rows["command"]) != MISSING]
        start, end = (np.array([rows["start"], rows["end"]]) - self._origin_ns).clip(0)
        return Polls(
            start=np.minimum(start, self._wall_ns),
            end=np.minimum(end, self._wall_ns),
            thread=translate(rows["thread"], self._catalog.thread),
            stack=self._catalog.stacks.columns(self._snapshot.stacks, rows["stack"])["stack"],
            command=self.command_rows(rows["command"]),
            count=rows["count"].copy(),
            complete=rows["complete"] & (end <= self._wall_ns),
        )


def _call_phases(function: Column, flags: Column, private_flags: Column) -> Column:
    phase: Column = functions.PHASES[function]
    ends = private_flags & (PrivateFlag.FROM_SVM | PrivateFlag.TO_SVM).value
    phase[(flags & Flag.HOST_DATA.value != 0) | (ends == PrivateFlag.TO_SVM.value)] = Phase.UPLOAD
    phase[ends == PrivateFlag.FROM_SVM.value] = Phase.DOWNLOAD
    return phase
