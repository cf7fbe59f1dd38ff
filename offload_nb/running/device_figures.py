"""Giving fresh runs what is measured of their devices: ceilings, and the cost of profiling.

A loaded trace never comes this way.
"""

from collections.abc import Iterable
from dataclasses import replace

from offload_nb import interrupts
from offload_nb.capture import session
from offload_nb.errors import OffloadError
from offload_nb.model import Device, Run, State
from offload_nb.running.ranks import rank

_UNKNOWN_COST = (
    "So what its driver takes to time each command still inflates launches and transfers."
)


def with_device_figures(runs: Iterable[Run], *, measure: bool = True) -> tuple[Run, ...]:
    """What is not cached is measured, unless that could meet other work on the device."""
    with interrupts.deferred():
        from offload_nb.analysis.ceilings import devices_needing
        from offload_nb.capture import ceilings

    runs = tuple(runs)
    if not ceilings.are_automatic():
        return runs
    measure &= rank() is None and not session.any_running() and not any(map(_was_cut_off, runs))
    runs, measure = _with_profiling_cost(runs, measure)
    completed = []
    for run in runs:
        recording, found, notes = run.recording, [], []
        for position in devices_needing(run):
            device = recording.devices[position]
            try:
                known = ceilings.of(device) if measure else ceilings.cached(device)
            except OffloadError as error:
                notes.append(f"{error} This trace has no ceilings; `onb.ceilings()` tries again.")
            except KeyboardInterrupt:  # the user loses the ceilings, and not the trace
                measure = False
            else:
                found += [replace(known, device=position)] if known else []
        changed = replace(recording, ceilings=tuple(found), notes=(*recording.notes, *notes))
        completed.append(replace(run, recording=changed) if found or notes else run)
    return tuple(completed)


def _with_profiling_cost(runs: tuple[Run, ...], measure: bool) -> tuple[tuple[Run, ...], bool]:
    """Every run gets it, or none, so that they compare. Also tells whether to go on measuring."""
    with interrupts.deferred():
        from offload_nb.capture.opencl import profiling_cost

    used = [profiling_cost.devices_of(run.recording) for run in runs]
    failures: dict[Device, str] = {}
    for run, devices in zip(runs, used, strict=True):
        for device in (run.recording.devices[at] for at, matters in devices.items() if matters):
            try:
                if not (profiling_cost.of(device) if measure else profiling_cost.cached(device)):
                    failures[device] = f"{device.name} was not measured, since it may be in use."
            except OffloadError as error:
                failures[device] = str(error)
            except KeyboardInterrupt:
                failures[device], measure = f"Measuring {device.name} was interrupted.", False
    completed = []
    for run, devices in zip(runs, used, strict=True):
        recording = run.recording
        for position, matters in devices.items():
            if cost := profiling_cost.cached(device := recording.devices[position]):
                recording = profiling_cost.added_to(recording, position, cost)
            elif matters:
                note = f"{failures[device]} {_UNKNOWN_COST}"
                recording = replace(recording, notes=(*recording.notes, note))
        completed.append(run if recording is run.recording else replace(run, recording=recording))
    return tuple(completed), measure


def _was_cut_off(run: Run) -> bool:
    unfinished = (run.recording.commands.state == State.UNFINISHED).any()
    return bool(unfinished) or (run.error or "").startswith(KeyboardInterrupt.__name__)
