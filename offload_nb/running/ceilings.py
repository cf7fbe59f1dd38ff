"""Giving fresh runs the ceilings that their analysis uses. A loaded trace never comes this way."""

from collections.abc import Iterable
from dataclasses import replace

from offload_nb import interrupts
from offload_nb.capture import session
from offload_nb.errors import OffloadError
from offload_nb.model import Run, State
from offload_nb.running.ranks import rank


def with_ceilings(runs: Iterable[Run], *, measure: bool = True) -> tuple[Run, ...]:
    """What is not cached is measured, unless that could meet other work on the device."""
    with interrupts.deferred():
        from offload_nb.analysis.ceilings import devices_needing
        from offload_nb.capture import ceilings

    runs = tuple(runs)
    if not ceilings.are_automatic():
        return runs
    measure &= rank() is None and not session.any_running() and not any(map(_was_cut_off, runs))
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


def _was_cut_off(run: Run) -> bool:
    unfinished = (run.recording.commands.state == State.UNFINISHED).any()
    return bool(unfinished) or (run.error or "").startswith(KeyboardInterrupt.__name__)
