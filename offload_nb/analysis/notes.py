"""What a run's figures leave out, and why."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.formatting import counted, duration, percent
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import MISSING, Phase, Role, State

_COSTLY_SHARE = 0.05
_NOTABLE_HOST_SHARE = 0.1
_BUSY_SHARE = 0.1
_LEAST_READY_NS = 10_000_000  # an idle machine, too, now and then keeps a thread off its core


def run_notes(run: RunLedger) -> Iterator[str]:
    yield from run.recording.notes
    if not run.has_ledger:
        return
    yield from _about_commands(run)
    yield from _about_samples(run)
    calls, overhead = run.recording.calls, run.overhead_ns
    if failed := np.count_nonzero(calls.error):
        yield f"{counted(failed, 'call')} failed: the time is counted, but not the call or bytes."
    if elsewhere := np.count_nonzero(calls.thread * ~run.ledger.followed):
        yield (
            f"Other threads made {counted(elsewhere, 'call')} beside the work that the ledger "
            "follows. Busy time includes them, and wall time does not."
        )
    if overhead and run.wall_ns and overhead > _COSTLY_SHARE * run.wall_ns and not run.host_only:
        yield _about_overhead(overhead, run.profiler_ns, run.wall_ns)


def machine_was_busy(run: RunLedger) -> bool:
    if not run.has_ledger:
        return False
    return run.host_time.ready_ns >= max(_BUSY_SHARE * (run.wall_ns or 0), _LEAST_READY_NS)


def _about_samples(run: RunLedger) -> Iterator[str]:
    if not run.wall_ns:
        return
    host = run.host_time
    if machine_was_busy(run):
        yield (
            f"The machine was busy: the thread waited for a core for {duration(host.ready_ns)}, "
            f"{percent(host.ready_ns / run.wall_ns)} of the wall time, which inflates whichever "
            "phase it was in. Measure again with fewer processes and threads running."
        )
    notable = run.phase_ns[Phase.HOST] >= _NOTABLE_HOST_SHARE * run.wall_ns
    if notable and host.sampled and host.few_samples and not host.too_short:
        yield (
            f"The host time has few samples ({host.sample_count}), so its split among lines is "
            "rough. Run the code for longer, as in a loop."
        )


def _about_overhead(overhead_ns: int, shown_ns: int, wall_ns: int) -> str:
    """Few wordings, whatever the figures, so that a comparison states it once."""
    cost = (
        f"The recorder's own cost is an estimated {duration(overhead_ns)}, "
        f"{percent(overhead_ns / wall_ns)} of the wall time"
    )
    if overhead_ns - shown_ns < _COSTLY_SHARE * wall_ns:
        return f"{cost}. It is shown apart, as profiler, and not counted."
    if shown_ns < _COSTLY_SHARE * overhead_ns:
        return f"{cost}. It inflates the host and dispatch times."
    return (
        f"{cost}: {duration(shown_ns)} of it is shown apart, as profiler, and "
        f"{duration(overhead_ns - shown_ns)} of it inflates the host and dispatch times."
    )


def _about_commands(run: RunLedger) -> Iterator[str]:
    commands = run.recording.commands
    work = is_any(commands.role, Role.WORK)
    untimed = work & is_any(commands.state, State.COMPLETE) & (commands.end == MISSING)
    if count := np.count_nonzero(untimed):
        yield (
            f"Timestamps are missing for {counted(count, 'command')}: kernel times leave that work "
            "out, and waiting for it is counted under other."
        )
    if count := np.count_nonzero(work & is_any(commands.state, State.FAILED)):
        yield f"{counted(count, 'command')} failed on the device: see the status of commands."
    if count := np.count_nonzero(work & is_any(commands.state, State.UNFINISHED)):
        yield (
            f"The recording ended with {counted(count, 'command')} unfinished, so the wall time "
            "does not cover all the work."
        )
