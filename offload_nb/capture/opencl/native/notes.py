"""What the native recorder could not measure, and why."""

from collections.abc import Iterator

import numpy as np

from offload_nb.capture.opencl import notes
from offload_nb.capture.opencl.native import functions
from offload_nb.capture.opencl.native.catalog import Catalog
from offload_nb.capture.opencl.native.journal import PrivateFlag, Timing
from offload_nb.capture.opencl.native.selection import Selection
from offload_nb.capture.recorder import cut_note
from offload_nb.model import MISSING, Commands, Role, State

_UNTIMED = {
    Timing.BUSY: "it is out of order, has no profiling, and was busy with earlier work. "
    "Finish it before recording, or create it with profiling.",
    Timing.REFUSED: "its driver refused a queue with profiling.",
    Timing.NO_CONTEXT: "it has no profiling, and this driver makes no shadow queue once the "
    "program has dropped the Context. Keep the Context in a variable.",
    Timing.BYPASSED: "it is out of order, has no profiling, and may also get commands through "
    f"extension functions. {notes.USE_PROFILING}",
    Timing.TIMED: "its driver gave no timestamps for them, despite profiling.",
}
_FENCED_EACH = (
    "To keep their order with any commands from extension functions, those on queue {} were "
    "fenced one by one, which takes time. " + notes.USE_PROFILING
)
_SVM = (
    "{:,} of the SVM copies count as copy, not upload or download, because their memory was "
    "allocated before the recording and OpenCL does not tell which end is the host's."
)


def about(catalog: Catalog, chosen: Selection, commands: Commands, shortage: str) -> Iterator[str]:
    yield from _about_queues(catalog, commands)
    yield from _about_cut(catalog, chosen, shortage)
    calls = chosen.calls
    if unsynced := np.count_nonzero(calls["private_flags"] & PrivateFlag.UNSYNCED.value):
        yield notes.unsynced(int(unsynced))
    copies = calls.take(np.flatnonzero(calls["function"] == functions.SVM_COPY))
    known = copies["private_flags"] & (PrivateFlag.FROM_SVM | PrivateFlag.TO_SVM).value
    if unknown := np.count_nonzero((known == 0) & (copies["error"] == 0)):
        yield _SVM.format(unknown)


def _about_queues(catalog: Catalog, commands: Commands) -> Iterator[str]:
    ran = (commands.role == Role.WORK.value) & (commands.state == State.COMPLETE.value)
    queues = commands.queue[ran & ((commands.start == MISSING) | (commands.end == MISSING))]
    untimed = np.bincount(queues[queues != MISSING], minlength=len(catalog.queue_rows.items()))
    for queue, index in enumerate(catalog.queue_rows.items()):
        row = catalog.snapshot.queues[index]
        if untimed[queue]:
            yield (
                f"There is no device time for {untimed[queue]:,} of the commands on queue {queue}, "
                f"because {_UNTIMED[Timing(row['timing'])]}"
            )
        if row["fenced_each"]:
            yield _FENCED_EACH.format(queue)


def _about_cut(catalog: Catalog, chosen: Selection, shortage: str) -> Iterator[str]:
    if chosen.cut_at is None:
        return
    why = "max_calls" if chosen.cut_by_limit else shortage
    yield cut_note(chosen.cut_at - catalog.timebase.origin, len(chosen.calls) - 1, why)
