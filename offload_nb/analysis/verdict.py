"""The one sentence that says where the time went, and whether the kernel is worth tuning."""

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.collectives import waited_for_collectives_ns
from offload_nb.analysis.findings.readbacks import readback_ns
from offload_nb.analysis.formatting import counted, duration, millis, percent
from offload_nb.analysis.ledger.families import by_family
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.runtimes import runtime_name, runtimes
from offload_nb.model import MISSING, Phase, Role, State

SUBJECTS = {
    "setup": "set-up is",
    "memory": "memory management is",
    "transfer": "transfers are",
    "dispatch": "dispatch is",
    "kernel": "the kernel is",
    "collective": "communication in collectives is",
    "host": "host code is",
    "other": "earlier, untimed or unrecorded work is",
    "readback": "round trips to read a few bytes after each step are",
    "warm-up": "warm-up at first launches is",
}


def largest(family_ns: dict[str, float]) -> tuple[str, str]:
    """The largest family, and its share as text."""
    family = max(family_ns, key=family_ns.__getitem__)
    return family, percent(family_ns[family] / sum(family_ns.values()))


def judge(run: RunAnalysis) -> str:
    if run.host_only:
        return _host_only(run)
    family_ns = by_family(run.phase_ns)
    if not any(family_ns.values()):
        return "No time passed outside the profiler."
    family_ns["collective"] = waited_for_collectives_ns(run.ledger)
    family_ns["kernel"] -= family_ns["collective"]
    if family_ns["dispatch"] >= max(family_ns.values()):
        family_ns["warm-up"] = int(run.warmup.ns.sum())
        family_ns["dispatch"] -= family_ns["warm-up"]
    if largest(family_ns)[0] in ("transfer", "dispatch"):
        family_ns = _with_readbacks(run, family_ns)
    family, share = largest(family_ns)
    if run.recording.unseen or _could_overturn(run.doubt.ns, family, family_ns):
        return _in_doubt(run, family_ns)
    overlap = _host_overlap_ns(run) if family == "host" else 0
    sampled = run.ledger.threads.time.has_samples[0]
    if 2 * overlap > family_ns["host"] and not sampled:
        return (
            f"The device was working for {percent(overlap / family_ns['host'])} of the "
            f"{duration(family_ns['host'])} spent in host code: if that code polls an event or "
            "waits for another thread, the device is decisive, and otherwise its work is hidden."
        )
    if 2 * overlap > family_ns["host"] and (claim := _host_is_hidden(run, family_ns)):
        return sentence(claim, kernel_gain(run))
    claim = f"{SUBJECTS[family]} decisive ({share})"
    if family == "other" and (unfinished := _unfinished_work(run)):
        claim = f"the recording ended while waiting for unfinished work, {unfinished} ({share})"
    if family == "warm-up":
        family, claim = "setup", f"{claim}, from late compilation or a deferred upload"
    if family == "host" and (line := _costliest_line(run)):
        claim += f", and {line}"
    claim += after_warmup(run, family)
    if (
        sampled
        and not run.is_doubtful
        and 2 * overlap > min(family_ns["host"], run.ledger.graph.coverage.total)
    ):
        claim += f". The device's work is hidden behind it for {duration(overlap)}"
    return sentence(claim, kernel_gain(run))


def _with_readbacks(run: RunAnalysis, family_ns: dict[str, float]) -> dict[str, float]:
    """With these apart if they are then largest, since a faster bus would not help."""
    moved = by_family(readback_ns(run))
    apart = {name: ns - moved.get(name, 0) for name, ns in family_ns.items()}
    apart["readback"] = sum(moved.values())
    return apart if largest(apart)[0] == "readback" else family_ns


def _host_is_hidden(run: RunAnalysis, family_ns: dict[str, float]) -> str | None:
    """Host code that keeps ahead of a busy device costs far less than the waiting that is left."""
    family = max(("kernel", "collective", "transfer"), key=family_ns.__getitem__)
    saving_ms, total = run.what_if({"host": 0}).saving_ms, sum(family_ns.values())
    if saving_ms is None or 2e6 * saving_ms >= family_ns[family]:
        return None
    busy = percent(min(run.ledger.graph.coverage.total / total, 1))
    return (
        f"{SUBJECTS[family]} decisive ({percent(family_ns[family] / total)}). Host code "
        f"({percent(family_ns['host'] / total)}) runs beside a device that is {busy} busy, and "
        f"removing it would save {amount(saving_ms * 1e6 / total, 'about')}"
    )


def _host_only(run: RunAnalysis) -> str:
    names = " or ".join(runtime_name(name) for name in runtimes(run.recording))
    if run.recording.unseen:
        return f"No {names} calls were seen, but {run.doubt.reason}."
    line = _costliest_line(run)
    return f"No {names} calls were seen, so this is a host-only trace{f': {line}' if line else ''}."


def _costliest_line(run: RunAnalysis) -> str | None:
    found = run.host_time.costliest_line() if len(run.recording.samples) else None
    if found is None:
        return None
    site, ns = found
    return f"the costliest host line is {run.recording.sites[site].label} (about {duration(ns)})"


def _could_overturn(doubt_ns: int, family: str, family_ns: dict[str, float]) -> bool:
    """Whether another family would be the largest, if that much of the host time were its."""
    rival = max(ns for name, ns in family_ns.items() if name not in (family, "host"))
    lead = family_ns[family] - rival
    return (2 if family == "host" else 1) * doubt_ns > lead and 50 * doubt_ns > family_ns[family]


def _in_doubt(run: RunAnalysis, family_ns: dict[str, float]) -> str:
    family, share = largest(family_ns)
    return (
        f"The trace cannot tell where the time went: {duration(run.doubt.ns)} of {run.doubt.kind} "
        f"may have been a wait, since {run.doubt.reason}. Of what was seen, {SUBJECTS[family]} "
        f"largest ({share})."
    )


def after_warmup(run: RunAnalysis, family: str) -> str:
    """What is decisive in a region once its slow first activation is over, if that differs."""
    if family not in ("setup", "memory", "host") or not run.has_shares or not run.repeats_regions:
        return ""
    regions = run.table("regions")
    outer = regions[regions["parent"].isna()]
    columns = [f"{phase.label}_ms" for phase in Phase]
    warming_ms = by_family(outer.loc[outer["warmup"], columns].sum().to_numpy())[family]
    if 2e6 * warming_ms < by_family(run.phase_ns)[family]:
        return ""
    later = outer.loc[outer["activation"] > 1, columns]
    family_ms = by_family(later.sum().to_numpy())
    if not any(family_ms.values()) or largest(family_ms)[0] == family:
        return ""
    steady, share = largest(family_ms)
    first = millis(outer.loc[outer["warmup"], "total_ms"].iloc[0])
    return (
        f", but as warm-up in a region's first activation ({first}); "
        f"in the later ones {SUBJECTS[steady]} decisive ({share})"
    )


def kernel_gain(run: RunAnalysis) -> str:
    if not run.saw_every_kernel:
        return "the run was not all recorded, so the gain from a faster kernel is unknown"
    if run.has_ledger and not len(run.launched):
        return "no kernel was launched"
    if run.is_doubtful:
        waited = f"{duration(run.doubt.ns)} of {run.doubt.kind} may have been a wait"
        return f"{waited}, so the gain from a faster kernel is unknown"
    saving_ms = run.what_if({"kernel": 0}).saving_ms
    if saving_ms is None or run.users_ns is None:
        return "kernels were not timed, so the gain from a faster one is unknown"
    fraction = saving_ms * 1e6 / max(run.users_ns, 1)
    return f"an infinitely fast kernel would save {amount(fraction, 'about')}"


def _unfinished_work(run: RunAnalysis) -> str | None:
    """What the code's own unfinished work was, if waiting for it is most of `other`."""
    commands, pieces = run.recording.commands, run.wait_pieces
    left = np.flatnonzero(is_any(commands.state, State.UNFINISHED) & (run.held_up != MISSING))
    waited = np.isin(pieces.call, run.held_up[left]) & is_any(pieces.phase, Phase.OTHER)
    own = left[is_any(commands.role[left], Role.WORK)]
    behind_earlier = is_any(commands.role[left], Role.EARLIER).any()
    if not len(own) or behind_earlier or 2 * pieces.ns[waited].sum() <= run.phase_ns[Phase.OTHER]:
        return None
    kernels = own[is_any(commands.phase[own], Phase.KERNEL)]
    name = run.command_names(kernels[:1] if len(kernels) else own[:1])[0]
    others = f" and {counted(len(own) - 1, 'other command')}" if len(own) > 1 else ""
    return f"{'kernel ' if len(kernels) else ''}{name}{others}"


def _host_overlap_ns(run: RunAnalysis) -> int:
    return int(run.ledger.graph.coverage.within(run.ledger.gaps.start, run.ledger.gaps.end).sum())


def amount(fraction: float, hedge: str) -> str:
    if fraction < 0.01:
        return "under 1%"
    return "over 99%" if fraction > 0.99 else f"{hedge} {percent(fraction)}"


def sentence(claim: str, gain: str) -> str:
    joint = ", and overall" if ";" in claim else ":"
    return f"{claim[0].upper()}{claim[1:]}{joint} {gain}."
