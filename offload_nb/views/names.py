"""What threads, processes and inferred waits are called, in every view."""

from pathlib import PurePath

import numpy as np

from offload_nb.model import MISSING, Recording


def process_name(recording: Recording, row: int) -> str:
    """Like `solver 4711`: its program and its id."""
    process = recording.processes[row]
    program = PurePath((process.command or "").split(" ")[0]).name or "process"
    return f"{program} {process.pid or row}"


def thread_names(recording: Recording) -> list[str]:
    """The recording's own is `host`. A child's are named for their process."""
    calls = recording.calls
    count = max(len(recording.threads), calls.thread.max(initial=0) + 1)
    names = ["host", *recording.threads[1:]]
    names += [f"thread {row}" for row in range(len(names), count)]
    process = np.zeros(count, np.int32)
    rows = np.flatnonzero(calls.process)
    process[calls.thread[rows]] = calls.process[rows]
    threads = np.bincount(process)
    for row in np.flatnonzero(process).tolist():
        own = process_name(recording, process[row])
        names[row] = own if threads[process[row]] == 1 else f"{own}: {names[row]}"
    return names


def wait_name(threads: list[str], follows: int) -> str:
    return "waiting for the device" if follows == MISSING else f"waiting for {threads[follows]}"
