"""The verdict on a log that has no ledger, which claims only what the log's rows show.

Nothing is called decisive if the log has one phase or no kernel times; if it has far more waiting
than device work, some of which must be missing; if its time is in host calls that can block behind
kernels; or if the kernel is largest but most of the run is not accounted for.
"""

import numpy as np

from offload_nb.analysis.collectives import are_collectives
from offload_nb.analysis.formatting import duration, percent
from offload_nb.analysis.ledger.families import NOT_BUSY, by_family, by_phase
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.verdict import (
    SUBJECTS,
    after_warmup,
    amount,
    kernel_gain,
    largest,
    sentence,
)
from offload_nb.model import MISSING, Phase, Totals
from offload_nb.model.columns import Column

_OVERHEADS = ("setup", "memory", "transfer", "dispatch")
_CANNOT = "so it cannot show what is decisive"
# A doubt about less than this share of the busy time leaves the figures as the log states them.
_NOTABLE = 0.05


def judge_log(run: RunAnalysis) -> str:
    totals = run.recording.totals or Totals()
    phase_ns = run.phase_ns if run.has_shares else _busy_ns(totals)
    family_ns = by_family(phase_ns)
    if not any(family_ns.values()):
        return "The log states no times to judge by."
    if run.has_shares:
        family, share = largest(family_ns)
        claim = f"{_subject(family)} decisive ({share})"
        return sentence(claim + after_warmup(run, family), kernel_gain(run))
    if np.count_nonzero(phase_ns != MISSING) == 1:
        only = Phase(int(phase_ns.argmax())).label
        total = duration(phase_ns.max())
        return f"The log times only the {only} phase ({total} of busy time), {_CANNOT}."
    collective = are_collectives([kernel.name for kernel in totals.kernels])
    family_ns["collective"] = int(collective @ [k.total_ns or 0 for k in totals.kernels])
    family_ns["kernel"] -= family_ns["collective"]
    if phase_ns[Phase.KERNEL] == MISSING:
        return _undecided("The log does not time the kernels", family_ns)
    return _judge_busy_time(run, totals, family_ns)


def _busy_ns(totals: Totals) -> Column:
    busy_ns = by_phase(totals.phases, "busy_ns")
    busy_ns[[phase for phase in Phase if phase.label in NOT_BUSY]] = MISSING
    return busy_ns


def _judge_busy_time(run: RunAnalysis, totals: Totals, family_ns: dict[str, float]) -> str:
    (family, share), kernel = largest(family_ns), family_ns["kernel"]
    total = sum(family_ns.values())
    unexplained = (totals.waited_ns or 0) - (totals.device_ns or 0)
    if family != "kernel" and kernel + unexplained > family_ns[family]:
        return (
            f"The host waited for {duration(totals.waited_ns)}, but the log times only "
            f"{duration(totals.device_ns)} of the device's work, {_CANNOT}."
        )
    # The device's work that no wait accounts for may lie inside calls that can block.
    blocking = by_family(by_phase(totals.phases, "blocking_ns"))
    hidden = min(max(-unexplained, 0), kernel + family_ns["collective"], sum(blocking.values()))
    least = family_ns | {family: family_ns[family] - min(hidden, blocking.get(family, 0))}
    if largest(least)[0] != family:
        return (
            f"The log does not say how much of {duration(blocking[family])} in blocking {family} "
            f"calls was waiting for {duration(kernel + family_ns['collective'])} of kernels, "
            f"{_CANNOT}."
        )
    elapsed = _elapsed_ns(run, totals)
    if family not in _OVERHEADS and 2 * total < elapsed:
        reason = f"The log accounts for only {percent(total / elapsed)} of its {duration(elapsed)}"
        return _undecided(reason, family_ns)
    claim = f"{_subject(family)} decisive ({share} of busy time)"
    if family in _OVERHEADS:
        claim = (
            f"overhead is decisive, and {_subject(family)} its largest part ({share} of busy time)"
        )
    untimed, hidden = (ns if ns > _NOTABLE * total else 0 for ns in (unexplained, hidden))
    most = (kernel + untimed) / (total + untimed - hidden)
    return sentence(claim, f"an infinitely fast kernel would save {amount(most, 'at most')} of it")


def _elapsed_ns(run: RunAnalysis, totals: Totals) -> int:
    """How long the run took at least: as stated, or from the first command to the last."""
    commands = run.recording.commands
    span = int(commands.end.max() - commands.start.min()) if len(commands) else 0
    return max(totals.elapsed_ns or 0, span)


def _undecided(reason: str, family_ns: dict[str, float]) -> str:
    family, share = largest(family_ns)
    return (
        f"{reason}, {_CANNOT}. Of what it times, {_subject(family)} largest ({share} of busy time)."
    )


def _subject(family: str) -> str:
    return "unclassified time is" if family == "other" else SUBJECTS[family]
