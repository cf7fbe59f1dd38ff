"""The checks of the exercises that ask a question about a trace."""

from numbers import Real

import numpy as np

from offload_nb.model import Phase
from offload_nb.results.trace import Trace
from offload_nb.workshop.grading import not_yet, require
from offload_nb.workshop.resources import recorded

_PHASES = [phase.label for phase in Phase]


def read_a_wait(answer: object) -> str:
    longest = _trace("missing").waits.sort_values("wait_ms").iloc[-1]
    parts = {phase: longest[f"{phase}_ms"] for phase in _PHASES if phase != "kernel"}
    phase = _phase(answer)
    require(
        phase != "kernel",
        "the question leaves the kernel out.",
        "Which of the other parts of the wait is the largest?",
    )
    require(
        phase == max(parts, key=parts.__getitem__),
        f"{phase} takes only {parts[phase]:.3f} ms of the wait's {longest.wait_ms:.3f} ms.",
        "Another column of gpu.waits holds more. What else was in the queue?",
    )
    return "finish() waited for all that the queue held, and not only for the kernel."


def best_case(answer: object) -> str:
    light = _trace("light")
    expected = light.what_if({"kernel": 0}).speedup
    assert expected is not None
    assert light.wall_ms is not None
    if isinstance(answer, np.ndarray) and not answer.ndim:
        answer = answer.item()
    if isinstance(answer, bool) or not isinstance(answer, Real) or answer != answer:
        raise not_yet(
            f"{answer!r} is not a number.",
            "That is the whole prediction: take its .speedup."
            if hasattr(answer, "speedup")
            else "gpu_light.what_if(...) returns a prediction, whose .speedup is a number.",
        )
    require(
        not answer < 1,
        f"{answer} would mean that a faster kernel makes the offload slower.",
        "A speed-up is the old time over the new: it is neither a saving nor a share.",
    )
    by_hand = light.wall_ms / (light.wall_ms - light.phases.busy_ms["kernel"])  # Amdahl's law
    require(
        not answer < expected - 0.005 and answer <= by_hand + 0.0005,  # it may be rounded
        f"{answer} is not the most that tuning this kernel could give.",
        "At best, a kernel takes no time at all and the rest stays as it is. Which factor says "
        "so? And is the trace the one from the GPU?",
    )
    return "no work on that kernel could give more."


def read_a_log(answer: object) -> str:
    phase = _phase(answer)
    require(
        phase == "upload",
        f"{phase} is not the phase with the most time in this log.",
        "Add up the device time of the copies in each direction, and of the kernel.",
    )
    return "that program, too, should keep its data on the device."


def _phase(answer: object) -> str:
    name = answer.strip().lower().removesuffix("_ms") if isinstance(answer, str) else None
    for phase in _PHASES:
        if name in (phase, f"{phase}s"):
            return phase
    raise not_yet(
        f"{answer!r} is not the name of a phase.",
        f"Answer with one of these, in quotes: {', '.join(_PHASES)}.",
    )


def _trace(name: str) -> Trace:
    trace = recorded(name)
    assert isinstance(trace, Trace)
    return trace
