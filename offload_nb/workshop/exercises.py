"""The check of each exercise.

Arrays have the shapes and types of the lesson's own, since an answer may rely on those. Their
values and the numbers of steps differ from the lesson's, since it may not rely on those.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from offload_nb.errors import OptionError
from offload_nb.model import Op, Phase
from offload_nb.model.columns import Column
from offload_nb.workshop.attempt import Attempt
from offload_nb.workshop.grading import as_array, call, matches, not_yet, position, require
from offload_nb.workshop.overlap import require_no_race, require_overlap
from offload_nb.workshop.questions import best_case, read_a_log, read_a_wait
from offload_nb.workshop.references import advanced, advancing, after, diffusing, floats, seeds
from offload_nb.workshop.timer import Clock, require_all_timed


def check(exercise: str, answer: object) -> None:
    """Grade an exercise: print that it passed, or raise an `OffloadError` with a hint.

    >>> check("honest-timer", timed_offload)
    """
    if not isinstance(exercise, str) or exercise not in EXERCISES:
        raise OptionError(f"There is no exercise {exercise!r}: choose from {', '.join(EXERCISES)}.")
    print(f"Passed: {EXERCISES[exercise](answer)}")


def _gives(
    attempt: Attempt, expected: Column, hint: str, mistakes: Callable[[Column], str | None]
) -> None:
    """Require the right result, from the device. `mistakes` knows some wrong ones by sight."""
    actual = as_array(attempt.result, expected.shape)
    attempt.waits_for_downloads()
    if wrong := expected.size - np.count_nonzero(matches(actual, expected)):
        raise not_yet(
            f"{wrong:,} of the {expected.size:,} values are wrong.",
            attempt.omission() or mistakes(actual) or hint,
        )
    attempt.computes_on_device(expected.nbytes)


def _advances(attempt: Attempt, states: Column, rounds: int) -> None:
    def mistakes(actual: Column) -> str | None:
        sample = np.linspace(0, states.size - 1, 16).astype(int)
        done = position(actual.flat[sample], islice(advancing(states.flat[sample]), 4001))
        if done == 0:
            return "They are the input, unchanged. Does a kernel's work reach what you return?"
        if done not in (None, rounds):
            return f"They are the values after round {done:,}, and the check asked for {rounds:,}."
        if matches(actual, expected).mean() > 0.01:
            return (
                "Some are right. Does each part go up to one buffer, get a work-item for each of "
                "its values there, and come down from the same buffer?"
            )
        return None

    expected = advanced(states, rounds)
    hint = (
        "Follow one value: is it uploaded, advanced, and downloaded to its own place? The kernel "
        "counts its work-items in one dimension."
    )
    _gives(attempt, expected, hint, mistakes)


def honest_timer(timed_offload: object) -> str:
    states, clock = seeds(512), Clock()
    attempt = Attempt(timed_offload, seeds=states, rounds=501, clock=clock)
    if not isinstance(attempt.result, tuple | list) or len(attempt.result) != 2:
        raise not_yet("the function does not return two things.", "Return result, seconds.")
    attempt.result, seconds = attempt.result
    steps, repeats = clock.steps_in(seconds, len(attempt.transfers(Phase.DOWNLOAD)))
    _advances(attempt, states, 501)
    require_all_timed(attempt, steps, repeats, states.nbytes)
    return "the clock covers the upload, the kernel and the download."


def lean_offload(offload: object) -> str:
    x, y = floats(2, 4_000_000)

    def mistakes(actual: Column) -> str | None:
        found = position(actual, [2 * y + x, x, y])
        if found is None:
            return None
        return "That is 2 * y + x: x comes first." if found == 0 else "That is one of the inputs."

    attempt = Attempt(offload, x=x, y=y)
    hint = "For 2 * x + y, the kernel needs both on the device, a work-item for each, and 0 rounds."
    _gives(attempt, 2 * x + y, hint, mistakes)
    attempt.moves_at_most(
        2 * x.nbytes,
        Phase.UPLOAD,
        "Only x and y have to go up, once each, and every to_device is an upload. The kernel never "
        "reads out, which needs only room: cl.array.empty_like(x_dev).",
    )
    attempt.moves_at_most(x.nbytes, Phase.DOWNLOAD, "Only out has to come down, and only once.")
    return "two arrays go up, and one comes down."


def build_once(multiply_all: object) -> str:
    for _ in range(2):
        pairs = floats(6, 2, 128, 128)
        attempt = Attempt(multiply_all, pairs=pairs)
        hint = "The products are a @ b for each pair (a, b), in the order of the pairs."
        _gives(attempt, pairs[:, 0] @ pairs[:, 1], hint, lambda _: None)
    _builds_once(attempt, kernels=1)
    return "all the products share one program and one kernel object."


def _builds_once(attempt: Attempt, kernels: int) -> None:
    """For a second attempt: by then, pyopencl has built and kept the kernels of its own."""
    attempt.at_most(
        1,
        attempt.calls(Op.BUILD),
        "builds",
        "Each .build() that runs compiles again. Let only one run, and keep what it returns.",
    )
    attempt.at_most(
        kernels,
        attempt.calls(Op.CREATE_KERNEL),
        "kernel objects",
        "Each cl.Kernel(...) or program.name that runs makes a new one. Keep one in a variable.",
    )


def wait_once(simulate: object) -> str:
    for steps in (51, 2000):
        states = seeds(512)
        attempt = Attempt(simulate, seeds=states, steps=steps)
        _advances(attempt, states, steps)
        attempt.waits_at_end(
            "finish(), wait() and a blocking copy such as .get() all wait. Between the launches "
            "none is needed, since the queue keeps their order by itself."
        )
    return "the host waits only for the result."


def stay_on_device(pipeline: object) -> str:
    states, stages = seeds(8 << 20), [2, 1, 4]
    attempt = Attempt(pipeline, values=states, stages=stages)
    _advances(attempt, states, sum(stages))
    attempt.moves_at_most(
        states.nbytes, Phase.UPLOAD, "Each stage can use the device array of the one before it."
    )
    attempt.moves_at_most(
        states.nbytes, Phase.DOWNLOAD, "The host needs only the last stage's result, and only once."
    )
    return "the data goes up once, and comes down once."


def overlap(process: object) -> str:
    chunks = seeds(8, 2 << 20)
    attempt = Attempt(process, in_place=True, chunks=chunks, rounds=3)
    require_no_race(attempt)
    _advances(attempt, chunks, 3)
    for phase in (Phase.UPLOAD, Phase.DOWNLOAD):
        attempt.moves_at_most(chunks.nbytes, phase, "Each chunk belongs to one of the queues.")
    require_overlap(attempt)
    return "the queues can work side by side, and the host waits only at the end."


def one_batch(advance_rows: object) -> str:
    rows = seeds(500, 64)
    attempt = Attempt(advance_rows, rows=rows, rounds=21)
    _advances(attempt, rows, 21)
    attempt.at_most(
        1,
        attempt.launches,
        "launches",
        "The kernel treats all values alike, so one launch can do every row and every round.",
    )
    for phase in (Phase.UPLOAD, Phase.DOWNLOAD):
        hint = f"The rows lie together in memory, so one {phase.label} can move them all."
        attempt.at_most(1, attempt.transfers(phase), f"{phase.label}s", hint)
    return "the fixed costs are paid once, for all the rows."


def fair_shares(deal: object) -> str:
    rows, groups = np.arange(256), 16
    for front in (208, 0, 37, 101, 170, 240):  # the first is the lesson's
        is_costly = (front <= rows) & (rows < front + 16)
        steps = np.where(is_costly, 50_000, 500).astype(np.int32)
        shares = as_array(call(deal, {"steps": steps, "groups": groups}), (groups, 16))
        missing = np.setdiff1d(rows, shares)
        require(
            not len(missing),
            f"{len(missing)} of the {len(rows)} rows are in no group's share.",
            "The shares hold the numbers of rows, from 0 to 255, and each of them once.",
        )
        loads = steps[shares.astype(int)].sum(axis=1)
        group = loads.argmax()
        require(
            loads[group] <= 1.1 * loads.mean(),
            f"with the front at rows {front} to {front + 15}, group {group} has "
            f"{loads[group]:,} steps to do, and the average is {loads.mean():,.0f}.",
            f"It got {is_costly[shares[group].astype(int)].sum()} of the 16 costly rows, where "
            "one is fair. Wherever the front is, its 16 neighbours must go to 16 different groups.",
        )
    return "each group has the same number of steps, wherever the front is."


def capstone(simulate: object) -> str:
    for steps in (3, 12):
        heat, conductivity = floats(512, 512), floats(512, 512) / 4
        attempt = Attempt(simulate, heat=heat, conductivity=conductivity, steps=steps)
        _diffuses(attempt, heat, conductivity, steps)
    _builds_once(attempt, kernels=2)  # one for each direction of the swap
    attempt.moves_at_most(
        heat.nbytes, Phase.DOWNLOAD, "The host needs only the last step's heat, and only once."
    )
    attempt.moves_at_most(
        2 * heat.nbytes,
        Phase.UPLOAD,
        "Only the conductivity and the first heat have to go up, once each. An array that the "
        "kernel just writes needs no upload: cl.array.empty_like(old) makes room for it.",
    )
    uploads = attempt.transfers(Phase.UPLOAD)
    attempt.at_most(2, uploads, "uploads", "One upload can move a whole array, with all its rows.")
    attempt.waits_at_end("Nothing between the launches needs the host to wait.")
    return "one build, two uploads, one download, and no waiting in the loop."


def _diffuses(attempt: Attempt, heat: Column, conductivity: Column, steps: int) -> None:
    def mistakes(actual: Column) -> str | None:
        done = position(actual, islice(diffusing(heat, conductivity), 25))
        if done is None:
            return None
        cause = "Count the launches."
        if done == steps - 1 and len(attempt.launches) >= steps:
            cause = "Which array did the last launch write, and what is its name at the end?"
        elif done < steps <= len(attempt.launches):
            cause = "Each launch has to read the array that the one before it wrote."
        return f"That is the plate after step {done}, and the check asked for {steps}. {cause}"

    hint = "A step reads the heat and the whole conductivity, and must write to another array."
    _gives(attempt, after(diffusing(heat, conductivity), steps), hint, mistakes)


EXERCISES: dict[str, Callable[[Any], str]] = {
    grade.__name__.replace("_", "-"): grade
    for grade in (
        honest_timer,
        lean_offload,
        build_once,
        read_a_wait,
        wait_once,
        stay_on_device,
        overlap,
        best_case,
        one_batch,
        fair_shares,
        capstone,
        read_a_log,
    )
}
