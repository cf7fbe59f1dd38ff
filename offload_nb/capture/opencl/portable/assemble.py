"""Turn a journal into a `Recording`."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from offload_nb.capture.opencl import notes
from offload_nb.capture.opencl.portable.journal import (
    NO_STAMPS,
    Call,
    Command,
    DeviceInfo,
    Journal,
    KernelInfo,
    QueueInfo,
    Thread,
)
from offload_nb.capture.opencl.summaries import ARGUMENT_GAP_NS
from offload_nb.capture.recorder import Threads, cut_note
from offload_nb.capture.stacks import StackBuilder
from offload_nb.model import (
    MISSING,
    Awaits,
    Calls,
    Commands,
    Depends,
    Flag,
    Kernel,
    Op,
    Phase,
    Polls,
    Program,
    Queue,
    Recording,
    Role,
    Shapes,
    State,
    Table,
)
from offload_nb.model.events import NOT_RECORDED
from offload_nb.model.numbering import Numbering

AnyTable = TypeVar("AnyTable", bound=Table)
Row = tuple[int, ...]

_CALL_COLUMNS = (
    "start end name op phase flags thread site stack queue subject bytes count error "
    "host_address fingerprint offset"
)
_COMMAND_COLUMNS = (
    "call name role phase queue queued submit start end bytes buffer kernel shape footprint "
    "state error"
)


def assemble(journal: Journal, threads: Threads) -> Recording:
    return _Rows(journal, threads).recording()


class _Rows:
    def __init__(self, journal: Journal, threads: Threads) -> None:
        self.journal = journal
        self.names: Numbering[str] = Numbering()
        self.threads = threads
        self.stacks = StackBuilder()
        self.devices: Numbering[DeviceInfo] = Numbering()
        self.queues: Numbering[QueueInfo] = Numbering()
        self.programs: Numbering[Program] = Numbering()
        self.kernels: Numbering[KernelInfo] = Numbering()
        self.shapes: Numbering[Row] = Numbering()
        self.resources: dict[int, dict[str, int]] = {}
        self.command_rows: dict[Command, int] = {}
        self.calls: list[Row] = []
        self.commands: list[Row] = []
        self.depends: list[Row] = []
        self.awaits: list[Row] = []

    def recording(self) -> Recording:
        journal = self.journal
        for command in filter(None, journal.earlier.values()):
            self._add_command(command, MISSING)
        for call in _join_argument_runs(_in_order(journal), self.stacks):
            self._add_call(call)
        polls = self._polls()
        queues = tuple(Queue(self.devices[q.device], q.in_order) for q in self.queues.items())
        kernels = tuple(map(self._kernel, self.kernels.items()))
        return Recording(
            wall_ns=journal.end - journal.start,
            calls=_table(Calls, self.calls, _CALL_COLUMNS),
            commands=_table(Commands, self.commands, _COMMAND_COLUMNS),
            depends=_table(Depends, self.depends),
            awaits=_table(Awaits, self.awaits),
            polls=polls,
            shapes=_table(Shapes, self.shapes.items()),
            names=self.names.items(),
            **self.stacks.fields(),
            devices=tuple(device.description for device in self.devices.items()),
            queues=queues,
            programs=self.programs.items(),
            kernels=kernels,
            notes=tuple(_notes(journal)),
            unmeasured=tuple(journal.unmeasured),
        )

    def _add_call(self, call: Call) -> None:
        row = len(self.calls)
        if call.command and call.command not in self.command_rows:
            self._add_command(call.command, row)
        self.awaits += [(row, self._command_row(command)) for command in call.awaits]
        self.calls.append(
            (
                call.start - self.journal.start,
                call.end - self.journal.start,
                self.names[call.name],
                call.op,
                call.phase,
                call.flags,
                self._thread(call.thread),
                self.stacks.site(call.stack),
                self.stacks.stack(call.stack),
                self.queues[call.queue] if call.queue else MISSING,
                self._subject(call.subject),
                call.bytes,
                call.count,
                call.error,
                call.host_address,
                call.fingerprint,
                call.offset,
            )
        )

    def _polls(self) -> Polls:
        origin, until = self.journal.start, self.journal.end
        return Polls.from_rows(
            {
                "start": max(poll.first.start - origin, 0),
                "end": max(min(poll.first.end, until) - origin, 0),
                "thread": self._thread(poll.first.thread),
                "stack": self.stacks.stack(poll.first.stack),
                "command": self._command_row(poll.command),
                "count": poll.first.count,
                "complete": poll.complete,
            }
            for poll in sorted(self.journal.polls.values(), key=lambda poll: poll.first.start)
            if poll.first.count and poll.first.start <= until
        )

    def _thread(self, thread: Thread) -> int:
        return 0 if thread is self.journal.thread else self.threads.row(thread.ident, thread.name)

    def _subject(self, subject: int | Program | KernelInfo | Command) -> int:
        if isinstance(subject, int):
            return subject
        if isinstance(subject, Command):
            return self._command_row(subject)
        return self.programs[subject] if isinstance(subject, Program) else self.kernels[subject]

    def _command_row(self, command: Command) -> int:
        """A command that was not made in this recording gets a stand-in."""
        if command not in self.command_rows:
            is_users = command.role == Role.USER_EVENT
            stand_in = Command("earlier work", Role.EARLIER, Phase.OTHER, state=command.state)
            self._add_command(command if is_users else stand_in, MISSING)
            self.command_rows[command] = len(self.commands) - 1
        return self.command_rows[command]

    def _add_command(self, command: Command, call: int) -> None:
        after = [self._command_row(other) for other in command.after]
        row = self.command_rows[command] = len(self.commands)
        self.depends += [(row, other) for other in after]
        state = State.UNFINISHED if command in self.journal.unfinished else command.state
        stamps = _stamps(command) if state == State.COMPLETE else NO_STAMPS
        kernel = self.kernels[command.kernel] if command.kernel else MISSING
        if command.kernel:
            self.resources.setdefault(kernel, command.kernel.resources)
        self.commands.append(
            (
                call,
                self.names[command.name],
                command.role,
                command.phase,
                self.queues[command.queue] if command.queue else MISSING,
                *(stamp if stamp < 2**63 else 0 for stamp in stamps),
                command.bytes,
                command.buffer,
                kernel,
                self.shapes[command.shape] if command.shape else MISSING,
                command.footprint,
                state,
                command.error,
            )
        )

    def _kernel(self, kernel: KernelInfo) -> Kernel:
        resources: dict[str, Any] = self.resources.get(self.kernels[kernel], {})
        program, device = self.programs[kernel.program], self.devices[kernel.device]
        return Kernel(kernel.name, program, device, **resources)


def _stamps(command: Command) -> Row:
    """Earlier work stands for all the time that its marker was held up."""
    if command.role != Role.EARLIER:
        return command.stamps
    queued, submit, _, end = command.stamps
    since = queued or submit  # Intel's CPU runtime gives a marker no `queued`
    return since, since, since, end


def _in_order(journal: Journal) -> list[Call]:
    """The calls that lie inside the recording. One made inside another is moved behind it."""
    calls = [c for c in journal.calls if journal.start <= c.start and c.end <= journal.end]
    if journal.cut:  # what came after is unknown, and must not pass for host time
        until = journal.final_wait.start if journal.final_wait else journal.end
        since = min(max([journal.start, journal.cut.start, *(c.end for c in calls)]), until)
        calls.append(Call(NOT_RECORDED, Op.OTHER, Phase.OTHER, journal.thread, None, since, until))
    if journal.final_wait:
        calls.append(replace(journal.final_wait, flags=Flag.FINAL))
    calls.sort(key=lambda call: call.start)
    busy_until: dict[Thread, int] = {}
    for position, call in enumerate(calls):
        free = busy_until.get(call.thread, 0)
        if call.start < free:
            call = calls[position] = replace(call, start=free, end=max(call.end, free))
        busy_until[call.thread] = call.end
    return sorted(calls, key=lambda call: call.start)


def _notes(journal: Journal) -> Iterator[str]:
    yield from journal.notes
    if journal.cut:
        yield cut_note(max(journal.cut.start - journal.start, 0), journal.options.max_calls)
    if journal.unsynced:
        yield notes.unsynced(journal.unsynced)


def _join_argument_runs(calls: list[Call], stacks: StackBuilder) -> list[Call]:
    joined: list[Call] = []
    latest: dict[Thread, int] = {}
    for call in calls:
        position = latest.get(call.thread)
        if position is not None and _continues(last := joined[position], call, stacks):
            joined[position] = replace(last, end=call.end, count=last.count + call.count)
        else:
            latest[call.thread] = len(joined)
            joined.append(call)
    return joined


def _continues(last: Call, call: Call, stacks: StackBuilder) -> bool:
    return (
        last.op == call.op == Op.SET_ARGUMENTS
        and stacks.site(last.stack) == stacks.site(call.stack)
        and not (last.error or call.error)
        and call.start - last.end < ARGUMENT_GAP_NS
    )


def _table(kind: type[AnyTable], rows: Iterable[Row], columns: str = "") -> AnyTable:
    names = columns.split() or [spec.name for spec in fields(kind)]
    values = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, len(names))
    return kind(**{name: values[:, position].copy() for position, name in enumerate(names)})
