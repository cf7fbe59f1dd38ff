"""Set-up that is paid for again and again, or inside the timed code."""

import re
from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.findings.finding import NO_ROWS, Finding
from offload_nb.analysis.findings.rows import (
    calls_of,
    commands_of,
    count_between,
    is_on_cuda,
    next_calls,
    previous,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.statements import library_function
from offload_nb.analysis.formatting import counted, duration
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.runtimes import runtimes
from offload_nb.model import MISSING, Op, Phase, Recording
from offload_nb.model.columns import Column, grouped, look_up, stated

MIN_RECREATIONS = 3
MIN_COMPILE_NS = 1_000_000
_CONTEXTS = re.compile(r"cl(Create|Release)(Context|CommandQueue)\w*")

# pyopencl's Python takes about this long to set up a kernel object. A gap that is much longer
# holds the user's own work too, such as computing the arguments.
KERNEL_SETUP_NS = 200_000
LONGEST_KERNEL_SETUP_NS = 1_000_000


def rebuilt_program(run: RunAnalysis) -> Iterator[Finding]:
    """Builds of what was built before, beyond one for each device, or is built in every run."""
    recording, calls = run.recording, run.recording.calls
    builds = _builds(recording)
    if not len(builds):
        return
    # Compiling and then linking are two steps of one build, so the call's name is in the key.
    again = builds[previous(calls.subject[builds], calls.name[builds]) != MISSING]
    spare = [_spare_builds(recording, rows) for rows in split(again, calls.subject[again])]
    own = builds[calls.process[builds] == 0]  # a child that each run starts has to build anew
    recurring = own[np.isin(calls.subject[own], _built_in_every_run(run))]
    again = np.unique(np.concatenate([recurring, *spare]))
    if not len(again):
        return
    next_call = next_calls(recording)
    for rows in split(again, calls.site[again]):
        recurs = bool(np.isin(rows, recurring).all())
        contexts = _new_contexts(recording, builds, rows, recurs=recurs)
        library = _library(recording, rows[0])
        made = _kernels_of(recording, builds, rows)
        following, python_ns = _setup_ns(recording, made, next_call)
        yield Finding(
            evidence=f"This line makes {counted(len(rows), 'build')} of source and options that "
            f"{'every run builds anew' if recurs else 'had been built already'}{library}, taking "
            f"{duration(run.call_ns[rows].sum())}.",
            case="in a new context" if len(contexts) else "in a library" if library else "",
            caveat="Do that before the code that is timed." if recurs else "",
            ns=saving(
                run,
                deleted=rows,
                dropped=np.concatenate([made, contexts]),
                before=following,
                host_ns=python_ns,
            ),
            site=calls.site[rows[0]],
            calls=rows,
        )


def _builds(recording: Recording) -> Column:
    rows = calls_of(recording, Op.BUILD)
    return rows.compress(recording.calls.subject[rows] != MISSING)


def _spare_builds(recording: Recording, rebuilds: Column) -> Column:
    program = recording.calls.subject[rebuilds[0]]
    devices = {kernel.device for kernel in recording.kernels if kernel.program == program}
    return rebuilds[max(len(devices - {None}) - 1, 0) :]


def _built_in_every_run(run: RunAnalysis) -> list[int]:
    if len(run.series) < 2:
        return []
    built = [
        {each.programs[row] for row in each.calls.subject[_builds(each)]} for each in run.series
    ]
    common = set.intersection(*built)
    return [row for row, program in enumerate(run.recording.programs) if program in common]


def _new_contexts(recording: Recording, builds: Column, rows: Column, *, recurs: bool) -> Column:
    """The calls that make and release contexts and queues, if these builds each had new ones."""
    calls = recording.calls
    named = [row for row, name in enumerate(recording.names) if _CONTEXTS.fullmatch(name)]
    lifetime = np.flatnonzero(np.isin(calls.name, named))
    earlier = look_up(builds, previous(calls.subject[builds]))[np.searchsorted(builds, rows)]
    making = [row for row in named if recording.names[row].startswith("clCreateContext")]
    made = np.flatnonzero(np.isin(calls.name, making))
    if not count_between(made, earlier, rows).all():
        return NO_ROWS
    return lifetime if recurs else lifetime.compress(lifetime > earlier[0])


def _kernels_of(recording: Recording, builds: Column, rows: Column) -> Column:
    """The calls that make the kernels of `rows`, which are some of all the `builds`."""
    calls = recording.calls
    made = calls_of(recording, Op.CREATE_KERNEL)
    made = made[np.isin(look_up(builds, np.searchsorted(builds, made) - 1), rows)]
    program = look_up(_programs(recording), calls.subject[made])
    return made.compress(np.isin(program, calls.subject[rows]))


def _programs(recording: Recording) -> Column:
    """The program of each kernel."""
    return stated(kernel.program for kernel in recording.kernels)


def _setup_ns(recording: Recording, made: Column, next_call: Column) -> tuple[Column, Column]:
    """The call after each that makes a kernel, and the time that pyopencl took in between."""
    calls, after = recording.calls, next_call[made]
    made, after = made[after != MISSING], after[after != MISSING]
    python_ns = calls.start[after] - calls.end[made]
    python_ns[python_ns > LONGEST_KERNEL_SETUP_NS] = KERNEL_SETUP_NS
    return after, python_ns


def _library(recording: Recording, call: int) -> str:
    """Where the call was made, in words, unless that is in pyopencl's own class for it."""
    function = library_function(recording, call)
    if function is None or (
        function.package == "pyopencl" and function.name.startswith("Program.")
    ):
        return ""
    return f", inside {function.package}'s {function.name}"


def recreated_kernel(run: RunAnalysis) -> Iterator[Finding]:
    """Kernel objects made although their thread had made, and launched, the same one."""
    recording, calls = run.recording, run.recording.calls
    again = _recreations(recording)
    if len(again) < MIN_RECREATIONS:
        return
    next_call = next_calls(recording)
    for rows in split(again, calls.site[again]):
        if len(rows) < MIN_RECREATIONS:
            continue
        following, python_ns = _setup_ns(recording, rows, next_call)
        library = _library(recording, rows[0])
        cost_ns = run.call_ns[rows].sum() + python_ns.sum()
        name = run.kernel_names[calls.subject[rows[0]]]
        yield Finding(
            evidence=f"A new kernel object for {name} is made {len(rows):,} more times{library}, "
            f"at {duration(cost_ns / len(rows))} each with the Python around the call.",
            case="in a library" if library else "",
            ns=saving(run, deleted=rows, before=following, host_ns=python_ns),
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
    launched = happened_between(commands.kernel[launches], commands.call[launches], kernel)
    # A new program needs new kernels: there the fault is the build.
    rebuilt = happened_between(calls.subject[builds], builds, look_up(_programs(recording), kernel))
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


def compilation(run: RunAnalysis) -> Iterator[Finding]:
    """Just-in-time compilers, the loading of modules and the start of CUDA."""
    recording, calls = run.recording, run.recording.calls
    if "cuda" not in runtimes(recording):
        return
    rows = np.flatnonzero(is_any(calls.op, Op.BUILD, Op.CREATE_PROGRAM, Op.INIT))
    rows = rows[(calls.thread[rows] == 0) & is_on_cuda(recording, calls.device[rows])]
    for own in split(rows, calls.site[rows]):
        ns = run.call_ns[own]
        if ns.sum() < MIN_COMPILE_NS:
            continue
        name = recording.names[np.bincount(calls.name[own], ns).argmax()]
        yield Finding(
            evidence=f"This line spends {duration(ns.sum())} compiling or setting up, most of it "
            f"in {name}.",
            case="" if run.first_run else "again",
            ns=ns.sum(),
            site=calls.site[own[0]],
            calls=own,
        )
