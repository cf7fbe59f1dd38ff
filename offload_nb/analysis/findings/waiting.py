"""Waits that are nowhere in the source."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import hidden_waits
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted, duration
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Role
from offload_nb.model.columns import grouped, look_up

MIN_EARLIER_NS = 1_000_000  # even an idle queue takes a moment to show that it is idle


def hidden_wait(run: RunAnalysis) -> Iterator[Finding]:
    """Non-blocking copies whose event was dropped, which made the host wait after all."""
    calls = run.recording.calls
    hidden, copies = hidden_waits(run.recording)
    # Every dropped event is waited for, but mostly its copy has long ended.
    held_up = look_up(run.held_up, copies)
    blocked = (held_up == hidden) | (copies == MISSING)
    aside = ~run.ledger.followed[hidden]
    blocked |= aside & (look_up(run.recording.commands.end, copies) > calls.start[hidden])
    hidden, copies = hidden[blocked], copies[blocked]
    sites = np.where(copies == MISSING, calls.site[hidden], look_up(run.command_site, copies))
    for site, at in grouped(sites):
        rows = hidden[at]
        waited_ns = (calls.end[rows] - calls.start[rows]).sum()
        yield Finding(
            evidence=f"The host waited {duration(waited_ns)} for "
            f"{counted(len(rows), 'non-blocking copy', 'non-blocking copies')} from this line.",
            ns=saving(run, dropped=rows),
            site=site,
            calls=rows,
            commands=copies[at][copies[at] != MISSING],
        )


def unfinished_work(run: RunAnalysis) -> Iterator[Finding]:
    """The code ended before its work did."""
    calls, commands = run.recording.calls, run.recording.commands
    final = np.flatnonzero(has_flag(calls.flags, Flag.FINAL))
    if not (len(final) and run.final_wait_ns):
        return
    ended = calls.start[final[0]]
    is_late = np.isin(run.held_up, final) & ((commands.end > ended) | (commands.end == MISSING))
    rows = np.flatnonzero(is_late & (commands.role == Role.WORK))
    if not len(rows):
        return
    foreign = np.count_nonzero(look_up(calls.thread, commands.call[rows], 0))
    whose, case = "", ""
    if foreign == len(rows):
        whose, case = " that another thread enqueued", "of another thread"
    elif foreign:
        whose = f", {foreign:,} of them enqueued by another thread"
    count = f"{'at least ' if run.is_cut else ''}{counted(len(rows), 'command')}"
    yield Finding(
        evidence=f"The code ended with {count} in flight{whose}, and the "
        f"wall time includes {duration(run.final_wait_ns)} of waiting that %%time would have "
        "missed.",
        case=case,
        ns=run.final_wait_ns,
        site=run.command_site[rows[np.argmax(run.command_ns[rows])]],
        calls=final,
        commands=rows,
        warning=True,
    )


def earlier_work(run: RunAnalysis) -> Iterator[Finding]:
    """The code waited for work that was queued before it began."""
    calls, commands = run.recording.calls, run.recording.commands
    rows = np.flatnonzero((commands.role == Role.EARLIER) & (run.command_ns > 0))
    waited_ns = run.command_ns[rows].sum()
    if waited_ns < MIN_EARLIER_NS:
        return
    waits = run.held_up[rows]
    longest = np.argmax(run.command_ns[rows])
    site = look_up(calls.site, waits)[longest]
    if site == MISSING:  # our final wait has no line: name the first use of that queue
        uses = (calls.queue == commands.queue[rows[longest]]) & (calls.site != MISSING)
        site = calls.site[np.argmax(uses)] if uses.any() else MISSING
    yield Finding(
        evidence=f"{duration(waited_ns)} went on waiting for work that was queued before this "
        "code began.",
        ns=waited_ns,
        site=site,
        calls=waits[waits != MISSING],
        commands=rows,
        warning=True,
    )
