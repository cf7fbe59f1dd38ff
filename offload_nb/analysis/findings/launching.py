"""Loops that spend their time handing kernels over, and waiting for each."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, median, shifted
from offload_nb.analysis.findings.finding import NO_ROWS, Finding
from offload_nb.analysis.findings.rows import (
    call_order,
    calls_of,
    commands_of,
    count_between,
    host_gaps,
    is_tuning,
    split,
    streaks,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.statements import library_function, library_ns
from offload_nb.analysis.formatting import duration
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Op, Phase, Recording
from offload_nb.model.columns import Column, grouped, look_up

MIN_TINY_LAUNCHES = 32
MIN_WAITS = 8
MIN_UNTYPED_LAUNCHES = 32
LAUNCH_PYTHON_NS = 5_000  # a longer gap before a launch's calls holds the user's own work
_TYPED_NS = 1_500  # pyopencl's Python before a launch whose types it knows
_SCALAR_NS = 15_000  # the most for a scalar that comes first, and so lies before the call
_TYPED_SHARE = 0.05  # of the time to set untyped arguments
# An empty kernel on an H100. OpenCL's events also hold the time that it takes to stamp them.
_EMPTY_NS: dict[tuple[str, str | None], int] = {("opencl", "gpu"): 5_000, ("cuda", "gpu"): 1_000}
# Each thread takes a pass over the calls, so only those that wait most often are searched.
_MAX_THREADS = 32


def tiny_kernels(run: RunAnalysis) -> Iterator[Finding]:
    """Streams of launches, each cheaper to run than to launch, that the host does not look at."""
    recording, commands = run.recording, run.recording.commands
    launches = run.launched[run.device_ns[run.launched] != MISSING]
    # One call for many kernels is the fix, and a kernel with no call has none to save.
    launches = launches[
        (commands.call[launches] != MISSING) & ~run.ledger.graph.shares_call[launches]
    ]
    if len(launches) < MIN_TINY_LAUNCHES:
        return
    looks = commands_of(recording, Phase.DOWNLOAD, Phase.COPY)
    python_ns = np.minimum(host_gaps(recording), LAUNCH_PYTHON_NS)
    for rows in split(launches, run.command_site[launches]):
        joins = np.append(False, count_between(looks, rows[:-1], rows[1:]) == 0)
        in_stream = streaks(joins) >= MIN_TINY_LAUNCHES
        stream, spare = rows[in_stream], rows[in_stream & joins]
        if not len(stream) or is_tuning(recording, stream):
            continue
        calls = commands.call[spare]
        setting = calls[is_any(recording.calls.op[calls - 1], Op.SET_ARGUMENTS)] - 1
        host_ns = sum(median(run.call_ns[each] + python_ns[each]) for each in (setting, calls))
        ready = np.maximum(run.ledger.graph.ready[spare], recording.calls.end[calls])
        launch_ns = host_ns + max(np.median(commands.start[spare] - ready), 0)
        kernel_ns = np.median(run.device_ns[stream])
        if kernel_ns >= launch_ns:
            continue
        labels, codes = run.command_labels(stream)
        names = ", ".join(labels[code] for code in np.unique(codes)[:3])
        yield Finding(
            evidence=f"{len(stream):,} launches of {names} typically run for "
            f"{duration(kernel_ns)}, and cost {duration(launch_ns)} each to launch.",
            ns=saving(run, merged=calls, commands=spare, command_ns=_empty_ns(run, spare)),
            site=run.command_site[stream[0]],
            calls=commands.call[stream],
            commands=stream,
        )


def _empty_ns(run: RunAnalysis, launches: Column) -> Column:
    """The part of each kernel's time that it would take with nothing to do."""
    by_device = [_EMPTY_NS.get((each.runtime, each.kind), 0) for each in run.recording.devices]
    ns: Column = look_up(np.array(by_device, np.int64), run.ledger.graph.device[launches], 0)
    return ns.clip(max=run.device_ns[launches].min())


def untyped_scalars(run: RunAnalysis) -> Iterator[Finding]:
    """Launches of the user's own kernels, for which pyopencl has to find each scalar's type."""
    recording, calls = run.recording, run.recording.calls
    if np.count_nonzero(has_flag(calls.flags, Flag.UNTYPED)) < MIN_UNTYPED_LAUNCHES:
        return
    setting = calls_of(recording, Op.SET_ARGUMENTS)
    for rows in split(setting, calls.stack[setting]):
        untyped = rows[has_flag(calls.flags[rows], Flag.UNTYPED)]
        # The system can hold up any one call, and make it look untyped.
        if len(untyped) < max(MIN_UNTYPED_LAUNCHES, len(rows) / 2):
            continue
        function = library_function(recording, rows[0])
        if not (function and function.name.startswith(("enqueue_knl_", "set_args"))):
            continue
        python_ns = (library_ns(run, untyped)[untyped] - _TYPED_NS).clip(0, _SCALAR_NS)
        yield Finding(
            evidence=f"In {len(untyped):,} launches, pyopencl takes typically "
            f"{duration(np.median(run.call_ns[untyped] + python_ns))} to set the arguments, since "
            "it has to find out the type of each scalar.",
            ns=saving(run, scaled=untyped, factor=_TYPED_SHARE, before=untyped, host_ns=python_ns),
            site=calls.site[rows[0]],
            calls=untyped,
        )


def wait_in_loop(run: RunAnalysis) -> Iterator[Finding]:
    """Waits for the last kernel, where the queue's order would have held the next one back."""
    recording, calls = run.recording, run.recording.calls
    waits, kernels = _waits_between_kernels(run)
    for site, at in grouped(calls.site[waits]):
        rows = waits[at]
        if len(rows) < MIN_WAITS or is_tuning(recording, kernels[at]):
            continue
        in_library = rows if library_function(recording, rows[0]) else NO_ROWS
        yield Finding(
            evidence=f"The host waits here after {len(rows):,} launches without reading a result, "
            "so the device is idle until each next launch arrives.",
            ns=saving(run, dropped=rows, deleted=in_library),
            site=site,
            calls=rows,
            commands=kernels[at],
        )


def _waits_between_kernels(run: RunAnalysis) -> Column:
    """The user's waits that nothing needed, and the kernel that each one followed."""
    calls = run.recording.calls
    is_wait = is_any(calls.op, Op.FINISH, Op.WAIT) & ~is_any(calls.phase, Phase.PROFILER)
    is_wait &= ~has_flag(calls.flags, Flag.HIDDEN | Flag.FINAL | Flag.FORCED)
    waits = np.flatnonzero(is_wait & run.ledger.threads.depended_on & (calls.error == 0))
    work = commands_of(run.recording, Phase.KERNEL, Phase.UPLOAD, Phase.DOWNLOAD, Phase.COPY)
    owner = look_up(calls.thread, run.recording.commands.call[work])
    by_thread = sorted(split(waits, calls.thread[waits]), key=len, reverse=True)[:_MAX_THREADS]
    found = [_needless(run, own, work[owner == calls.thread[own[0]]]) for own in by_thread]
    return np.concatenate([np.array([NO_ROWS, NO_ROWS]), *found], axis=1)


def _needless(run: RunAnalysis, waits: Column, work: Column) -> Column:
    """The same among the waits and commands of one thread."""
    recording, calls, commands = run.recording, run.recording.calls, run.recording.commands
    if len(waits) < MIN_WAITS or not len(work):
        return np.array([NO_ROWS, NO_ROWS])
    work_calls = commands.call[work]
    launches = work[commands.phase[work] == Phase.KERNEL]
    last = look_up(work, np.searchsorted(work_calls, waits) - 1)
    following = look_up(launches, np.searchsorted(commands.call[launches], waits))
    queue = commands.queue[last]
    in_order = np.array([q.in_order for q in recording.queues], np.int64)
    needless = (last != MISSING) & (following != MISSING) & (commands.phase[last] == Phase.KERNEL)
    needless &= (commands.queue[following] == queue) & (look_up(in_order, queue, 0) == 1)
    needless &= _waits_for(recording, waits, last)
    # Work that no call shows may need the wait. So may another queue's, if the wait covers it.
    since, until = np.append(MISSING, waits[:-1]), commands.call[following]
    needless &= count_between(call_order(run, run.ledger.graph.unseen), since, until) == 0
    needless &= ~_joins_queues(recording, work, since, waits)
    # A wait also hands over a download, frees an upload's host memory, or guards a mapping.
    is_plain_upload = (commands.phase[work] == Phase.UPLOAD) & (
        has_flag(calls.flags[work_calls], Flag.BLOCKING)
    )
    guarded = work_calls[(commands.phase[work] != Phase.KERNEL) & ~is_plain_upload]
    in_flight = guarded[~has_flag(calls.flags[guarded], Flag.BLOCKING)]
    needless &= count_between(in_flight, since, waits) == 0
    needless &= count_between(guarded, waits, until) == 0
    # Or it lets the thread tell another that its task is done.
    joins = run.ledger.threads.inference.joins
    told = np.sort(joins.instant[joins.thread == calls.thread[waits[0]]])
    if calls.thread[waits[0]]:
        needless &= count_between(told, calls.end[waits] - 1, calls.start[until] + 1) == 0
    return np.array([waits[needless], last[needless]])


def _joins_queues(recording: Recording, work: Column, since: Column, waits: Column) -> Column:
    """Whether each wait is for a whole device, and followed work on more than one queue."""
    calls, commands = recording.calls, recording.commands
    queue = commands.queue[work]
    turns = np.flatnonzero(queue != shifted(queue, MISSING))
    first, stop = np.searchsorted(commands.call[work], [since, waits])
    is_wide = is_any(calls.op[waits], Op.FINISH) & (calls.queue[waits] == MISSING)
    joins: Column = is_wide & (count_between(turns, first, stop) > 0)
    return joins


def _waits_for(recording: Recording, waits: Column, kernels: Column) -> Column:
    """Whether each wait is for that kernel. One for an older event only bounds the queue."""
    calls, awaits = recording.calls, recording.awaits
    newest = np.full(len(calls), MISSING)
    np.maximum.at(newest, awaits.call, awaits.command.astype(np.int64))
    queue, device = recording.commands.queue[kernels], calls.device[waits]
    on_device = (device == MISSING) | (device == look_up(recording.queue_device, queue))
    drains = np.where(calls.queue[waits] == MISSING, on_device, calls.queue[waits] == queue)
    names_it: Column = newest[waits] == kernels
    return np.where(is_any(calls.op[waits], Op.FINISH), drains, names_it)
