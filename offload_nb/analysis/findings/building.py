"""Set-up that is paid for again and again, or inside the timed code."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import look_up
from offload_nb.analysis.findings.finding import NO_ROWS, Finding
from offload_nb.analysis.findings.rows import (
    calls_of,
    commands_of,
    count_between,
    next_calls,
    previous,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted, duration
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Op, Phase, Recording
from offload_nb.model.columns import Column, grouped

MIN_RECREATIONS = 3

# pyopencl's Python takes about this long to set up a kernel object. A gap that is much longer
# holds the user's own work too, such as computing the arguments.
KERNEL_SETUP_NS = 200_000
LONGEST_KERNEL_SETUP_NS = 1_000_000


def rebuilt_program(run: RunAnalysis) -> Iterator[Finding]:
    """Builds of a source and options that were built before, beyond one for each device."""
    recording, calls = run.recording, run.recording.calls
    builds = calls_of(recording, Op.BUILD)
    builds = builds[calls.subject[builds] != MISSING]
    # Compiling and then linking are two steps of one build, so the call's name is in the key.
    before = previous(calls.subject[builds], calls.name[builds])
    again = builds[before != MISSING]
    spare = [_spare_builds(recording, rows) for rows in split(again, calls.subject[again])]
    again = np.sort(np.concatenate([again[:0], *spare]))
    for rows in split(again, calls.site[again]):
        yield Finding(
            evidence=f"This line makes {counted(len(rows), 'build')} of source and options that "
            f"had been built already, taking {duration(run.call_ns[rows].sum())}.",
            ns=saving(run, dropped=rows),
            site=calls.site[rows[0]],
            calls=rows,
        )


def _spare_builds(recording: Recording, rebuilds: Column) -> Column:
    program = recording.calls.subject[rebuilds[0]]
    devices = {kernel.device for kernel in recording.kernels if kernel.program == program}
    return rebuilds[max(len(devices - {None}) - 1, 0) :]


def recreated_kernel(run: RunAnalysis) -> Iterator[Finding]:
    """Kernel objects made although their thread had made, and launched, the same one."""
    recording, calls = run.recording, run.recording.calls
    again = _recreations(recording)
    if len(again) < MIN_RECREATIONS:
        return
    after = next_calls(recording)
    for rows in split(again, calls.site[again]):
        if len(rows) < MIN_RECREATIONS:
            continue
        followed = rows[after[rows] != MISSING]
        following = after[followed]
        python_ns = calls.start[following] - calls.end[followed]
        python_ns[python_ns > LONGEST_KERNEL_SETUP_NS] = KERNEL_SETUP_NS
        cost_ns = run.call_ns[rows].sum() + python_ns.sum()
        name = run.kernel_names[calls.subject[rows[0]]]
        yield Finding(
            evidence=f"A new kernel object for {name} is made {len(rows):,} more times, at "
            f"{duration(cost_ns / len(rows))} each with the Python around the call.",
            ns=saving(run, dropped=rows, before=following, host_ns=python_ns),
            site=calls.site[rows[0]],
            calls=rows,
        )


def _recreations(recording: Recording) -> Column:
    calls, commands = recording.calls, recording.commands
    made = calls_of(recording, Op.CREATE_KERNEL)
    made = made[calls.subject[made] != MISSING]
    before = previous(calls.subject[made], calls.thread[made])
    made, before = made[before != MISSING], made[before[before != MISSING]]
    if not len(made):
        return NO_ROWS
    kernel = calls.subject[made]

    def happened_between(subjects: Column, rows: Column, subject: Column) -> Column:
        keys = np.sort(subjects.astype(np.int64) * len(calls) + rows)
        base = subject * len(calls)
        return count_between(keys, base + before, base + made) > 0

    launches = commands_of(recording, Phase.KERNEL)
    launches = launches[commands.call[launches] != MISSING]
    builds = calls_of(recording, Op.BUILD)
    programs = np.array([MISSING if k.program is None else k.program for k in recording.kernels])
    launched = happened_between(commands.kernel[launches], commands.call[launches], kernel)
    # A new program needs new kernels: there the fault is the build.
    rebuilt = happened_between(calls.subject[builds], builds, look_up(programs, kernel))
    return np.extract(launched & ~rebuilt, made)


def first_launch(run: RunAnalysis) -> Iterator[Finding]:
    """First launches that the driver held up, to compile or to move data that it had put off."""
    commands, lost_ns = run.warmup
    for site, at in grouped(run.command_site[commands]):
        rows, ns = commands[at], lost_ns[at].sum()
        names = ", ".join(dict.fromkeys(run.command_names(rows[:3])))
        sizes = f" ({len(rows)} kernels or sizes in all)" if len(rows) > 1 else ""
        yield Finding(
            evidence=f"The first launch of {names}{sizes} lost {duration(ns)} before it ran: "
            "drivers finish compiling, and set up new buffers, at first use.",
            ns=ns,
            site=site,
            calls=run.recording.commands.call[rows],
            commands=rows,
        )
