"""The verdict on a log that has no ledger, which claims only what the log's rows show."""

import numpy as np

from offload_nb.analysis.formatting import duration
from offload_nb.analysis.ledger.families import by_family
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.verdict import (
    SUBJECTS,
    after_warmup,
    amount,
    kernel_gain,
    largest,
    sentence,
)
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column

_OVERHEADS = ("setup", "memory", "transfer", "dispatch")


def judge_log(run: RunAnalysis) -> str:
    if run.has_shares:
        phase_ns, basis = run.phase_ns, ""
    else:
        phase_ns, basis = _busy_ns(run), " of busy time"
    family_ns = by_family(phase_ns)
    if not any(family_ns.values()):
        return "The log states no times to judge by."
    family, share = largest(family_ns)
    total, kernel = sum(family_ns.values()), family_ns["kernel"]
    if np.count_nonzero(phase_ns != MISSING) == 1 and not run.has_shares:
        only = Phase(int(phase_ns.argmax())).label
        text = f"The log times only the {only} phase ({duration(total)} of busy time)"
        return f"{text}, so it cannot show what is decisive."
    subject = "unclassified time is" if family == "other" else SUBJECTS[family]
    if phase_ns[Phase.KERNEL] == MISSING and not run.has_shares:
        text = "The log does not time the kernels, so it cannot show what is decisive."
        return f"{text} Of what it times, {subject} largest ({share}{basis})."
    claim = f"{subject} decisive ({share}{basis})"
    if family in _OVERHEADS and not run.has_shares:
        claim = f"overhead is decisive, and {subject} its largest part ({share}{basis})"
    if run.has_shares:
        gain = kernel_gain(run)
    else:
        gain = f"an infinitely fast kernel would save {amount(kernel / total, 'at most')} of it"
    return sentence(claim + after_warmup(run, family), gain)


def _busy_ns(run: RunAnalysis) -> Column:
    """Without `sync`: in a log, those waits span the very work that other rows time."""
    busy_ms = run.table("phases")["busy_ms"].to_numpy()
    busy_ns = np.where(np.isnan(busy_ms), MISSING, busy_ms * 1e6)
    busy_ns[Phase.SYNC] = MISSING
    return busy_ns
