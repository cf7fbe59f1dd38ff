"""From a sampler's raw stretches to the model's `Samples`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePath

import numpy as np

from offload_nb.capture import ownership
from offload_nb.capture.host import awaits
from offload_nb.capture.host.thread_names import ThreadNames
from offload_nb.capture.recorder import Timebase
from offload_nb.capture.stacks import Frame, StackBuilder
from offload_nb.model import MISSING, Activity, Recording, Samples
from offload_nb.model.columns import Column


class State(IntEnum):
    RUNNABLE = 0
    BLOCKED = 1
    WAITING = 2
    UNKNOWN = 3  # the system does not say


STRETCH = np.dtype(
    [
        *((name, "i8") for name in ("start", "end", "first", "last", "running", "ready", "cost")),
        ("ident", "u8"),
        *((name, "i4") for name in ("tid", "stack", "state", "count", "awaiting", "previous")),
    ],
    align=True,
)
"""As in src/stretches.h. A negative `running` or `ready` is unknown."""

# Innermost frames, by module or package, that wait for other processes by sleeping in a loop.
_POLLING = {
    "subprocess": ("Popen._wait", "Popen._try_wait"),
    "pexpect": (),
    "ptyprocess": (),
    "joblib": ("Parallel._retrieve", "Parallel.retrieve"),
}
# Those that wait, for where the system does not say what a thread is blocked in.
_WAITING = {
    "threading": ("Condition.wait", "Thread.join", "Thread._wait_for_tstate_lock"),
    "selectors": (),
    "subprocess": ("Popen.communicate",),
    "connection": ("Connection._recv",),
    "popen_fork": ("Popen.poll",),
    "thread": ("_worker",),
}


@dataclass(frozen=True)
class Sampled:
    """What a sampler hands over. Instants are the host's."""

    rows: Column
    frame: Callable[[int], Frame | None]  # of a row's `stack`
    interval_ns: int
    full: bool = False


def assemble(sampled: Sampled, timebase: Timebase, tid: int, threads: ThreadNames) -> Recording:
    """`tid` is the native id of the thread that recorded."""
    end = np.where(sampled.rows["tid"] == tid, timebase.code_end, timebase.end)
    inside = (sampled.rows["last"] >= timebase.origin) & (sampled.rows["first"] < end)
    rows, stacks, parts = sampled.rows[inside], StackBuilder(), {}
    rows = rows[np.argsort(rows["tid"], kind="stable")]
    overhead_ns = 0
    for own in np.split(rows, np.flatnonzero(np.diff(rows["tid"])) + 1) if len(rows) else ():
        if own["tid"][0] == tid:
            thread, until, overhead_ns = 0, timebase.code_end, int(own["cost"].sum())
        else:
            ident, name = int(own["ident"][0]), threads.name(int(own["tid"][0]))
            if not timebase.threads.has(ident, name) and not _matters(own, sampled, threads):
                continue
            thread, until = timebase.threads.row(ident, name), timebase.end
        part = _times(own, timebase.origin, until, sampled.interval_ns)
        part |= _doings(own, sampled, stacks)
        part |= {"thread": np.full(len(own), thread), "count": own["count"]}
        parts[int(own["tid"][0])] = part
    _align_ends(parts, tid, threads, sampled.interval_ns)
    samples = _merged(list(parts.values()))
    return Recording(
        samples=samples, overhead_ns=min(overhead_ns, timebase.wall_ns), **stacks.fields()
    )


def _align_ends(
    parts: Mapping[int, dict[str, Column]], tid: int, threads: ThreadNames, interval_ns: int
) -> None:
    """The ledger takes a thread to have ended if its samples end before another's.

    Among those of the last round, that must not depend on the order in which they were read.
    """
    latest = max((int(part["end"][-1]) for part in parts.values()), default=0)
    before_own = int(parts[tid]["end"][-1]) - 1 if tid in parts else latest
    for other, part in parts.items():
        end = part["end"]
        if other == tid or latest - end[-1] > interval_ns:
            continue
        if other in threads.later:
            end[-1] = latest
        elif threads.name(other) is not None and 0 < end[-1] - before_own <= interval_ns:
            end[-1] = max(before_own, part["start"][-1])
            _fit_clocks(part, np.array([-1]))


def _matters(rows: Column, sampled: Sampled, threads: ThreadNames) -> bool:
    """Whether it ran the user's code or a pool's task. A kernel's own threads did neither."""
    if not rows["running"].any() and rows["tid"][0] in threads.earlier:
        return False
    stacks, frames = StackBuilder(), map(sampled.frame, set(rows["stack"].tolist()))
    return any(stacks.stack(frame) != MISSING or _is_in_task(frame) for frame in frames)


def _is_in_task(frame: Frame | None) -> bool:
    """Of `concurrent.futures`, which has no public name for it."""
    while frame is not None and frame.name != "_WorkItem.run":
        frame = frame.caller
    return frame is not None


def _times(rows: Column, origin: int, until: int, interval_ns: int) -> dict[str, Column]:
    """Of one thread. Its last sample reaches forward as far as its first reached back."""
    start = np.clip(rows["start"], origin, until)
    end = np.clip(rows["end"], origin, until)
    end[-1] = min(max(end[-1], rows["last"][-1] + interval_ns // 2), until)
    length = end - start
    scale = length / np.maximum(rows["end"] - rows["start"], 1)
    running = np.minimum(np.maximum(rows["running"], 0) * scale, length)
    ready = np.minimum(np.maximum(rows["ready"], 0) * scale, length - running)
    _settle(running, ready, length, rows["state"])
    return {
        "start": start - origin,
        "end": end - origin,
        "running": np.where(rows["running"] < 0, MISSING, running.astype(np.int64)),
        "ready": np.where(rows["ready"] < 0, MISSING, ready.astype(np.int64)),
    }


def _settle(running: Column, ready: Column, length: Column, state: Column) -> None:
    """Move time on a core from samples that found the thread blocked to those that did not.

    The clocks are exact, but say only what happened between two samples. In a loop that computes
    and sleeps in turn, they would make both lines half running and half blocked.
    """
    blocked = (state == State.BLOCKED) | (state == State.WAITING)
    room = np.where(state == State.RUNNABLE, np.maximum(length - running - ready, 0), 0)
    stray = running[blocked].sum() + ready[blocked].sum()
    if moved := min(stray, room.sum()):
        for column in (running, ready):
            taken = np.where(blocked, column * (moved / stray), 0)
            column += room * (taken.sum() / room.sum()) - taken


def _doings(rows: Column, sampled: Sampled, stacks: StackBuilder) -> dict[str, Column]:
    distinct, inverse = np.unique(rows["stack"], return_inverse=True)
    frames = [sampled.frame(row) for row in distinct.tolist()]
    polls, waits = (
        np.array([_is_among(frame, known) for frame in frames])[inverse]
        for known in (_POLLING, _WAITING)
    )
    state = rows["state"]
    lay_still = (state == State.UNKNOWN) & (2 * rows["running"] < rows["end"] - rows["start"])
    waiting = (state == State.WAITING) | (polls & (state != State.RUNNABLE)) | (waits & lay_still)
    stack = np.array([_stack(frame, stacks) for frame in frames])[inverse]
    suspended = np.flatnonzero((stack == MISSING) & (rows["awaiting"] != MISSING))
    stack[suspended] = [stacks.stack(awaits.frames[row]) for row in rows["awaiting"][suspended]]
    return {"stack": stack, "activity": np.where(waiting, Activity.WAITING, Activity.WORKING)}


def _stack(innermost: Frame | None, stacks: StackBuilder) -> int:
    """Starting and stopping a recording is on no line of the user's."""
    frame = innermost
    while frame is not None and not ownership.is_user_file(frame.file):
        if frame.file == ownership.RECORD:
            return MISSING
        frame = frame.caller
    return stacks.stack(innermost)


def _is_among(frame: Frame | None, known: Mapping[str, tuple[str, ...]]) -> bool:
    """An empty tuple stands for every function."""
    if frame is None or (package := ownership.package_of(frame.file)) is None:
        return False
    functions = known.get(package, known.get(PurePath(frame.file).stem))
    return functions is not None and (not functions or frame.name in functions)


def _merged(parts: list[dict[str, Column]]) -> Samples:
    """Make one of neighbours that differed only inside a library, and put all in order."""
    if not parts:
        return Samples()
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = _taken(rows, np.lexsort((rows["start"], rows["thread"])))
    same_thread = rows["thread"][1:] == rows["thread"][:-1]
    _trim_overlaps(rows, np.flatnonzero(same_thread & (rows["end"][:-1] > rows["start"][1:])))
    is_busy = 2 * (rows["running"] + rows["ready"]) > rows["end"] - rows["start"]
    continues = same_thread & (rows["end"][:-1] == rows["start"][1:])
    for key in (rows["stack"], rows["activity"], is_busy, rows["running"] < 0, rows["ready"] < 0):
        continues &= key[1:] == key[:-1]
    firsts = np.flatnonzero(np.append(True, ~continues))
    merged = _taken(rows, firsts)
    merged["end"] = np.maximum.reduceat(rows["end"], firsts)
    for name in ("count", "running", "ready"):
        merged[name] = np.maximum(np.add.reduceat(rows[name], firsts), MISSING)
    return Samples(**_taken(merged, np.argsort(merged["start"], kind="stable")))


def _trim_overlaps(rows: dict[str, Column], early: Column) -> None:
    """Two threads that follow each other under one ident and one name share a row."""
    rows["end"][early] = rows["start"][early + 1]
    _fit_clocks(rows, early)


def _fit_clocks(rows: dict[str, Column], shortened: Column) -> None:
    room = rows["end"][shortened] - rows["start"][shortened]
    for name in ("running", "ready"):
        rows[name][shortened] = np.minimum(rows[name][shortened], room)
        room = room - np.maximum(rows[name][shortened], 0)


def _taken(rows: dict[str, Column], which: Column) -> dict[str, Column]:
    return {name: column[which] for name, column in rows.items()}
