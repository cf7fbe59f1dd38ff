"""The check of each exercise. Each makes its own small inputs, and its own answer with NumPy."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from offload_nb.capture.regions import region
from offload_nb.errors import OptionError
from offload_nb.model import Op, Phase
from offload_nb.model.columns import Column
from offload_nb.results.trace import Trace
from offload_nb.workshop.grading import Attempt, require
from offload_nb.workshop.resources import recorded

_ROUNDS = 20


def check(exercise: str, answer: object) -> None:
    """Grade an exercise: print that it passed, or raise an `OffloadError` with a hint.

    >>> check("honest-timer", timed_offload)
    """
    if exercise not in EXERCISES:
        raise OptionError(f"There is no exercise {exercise!r}: choose from {', '.join(EXERCISES)}.")
    print(f"Passed: {EXERCISES[exercise](answer)}")


def _seeds(*shape: int) -> Column:
    return np.random.default_rng(0).integers(0, 2**32, shape, np.uint32)


def _floats(*shape: int) -> Column:
    return np.random.default_rng(0).random(shape, np.float32)


def _advanced(states: Column, rounds: int) -> Column:
    """What the lessons' kernel `advance` computes."""
    for _ in range(rounds):
        states = (states ^ (states >> 7)) * np.uint32(1664525) + np.uint32(1013904223)
    return states


def honest_timer(timed_offload: object) -> str:
    def clock() -> float:
        with region("clock"):
            return 0.0

    seeds = _seeds(256)
    attempt = Attempt(timed_offload, seeds.copy(), _ROUNDS, clock)
    readings, calls = attempt.recording.regions.start, attempt.recording.calls
    require(
        isinstance(attempt.result, tuple) and len(attempt.result) == 2 and len(readings) >= 2,
        "the function should read clock() twice, and return (result, seconds).",
        "Keep the calls of clock(), and move them.",
    )
    attempt.gives(_advanced(seeds, _ROUNDS), "Launch advance once.", attempt.result[0])
    uploads, downloads = attempt.in_phase(Phase.UPLOAD), attempt.in_phase(Phase.DOWNLOAD)
    require(
        (calls.end[downloads] <= readings[-1]).all(),
        "the clock stops before the result is back on the host.",
        "The launch only queues the kernel. Which line waits for it? Stop the clock after that.",
    )
    require(
        (calls.start[uploads] >= readings[0]).all(),
        "the clock starts after the upload.",
        "NumPy needs no upload, so a fair comparison counts it.",
    )
    return "the clock covers the upload, the kernel and the download."


def lean_offload(offload: object) -> str:
    x, y = _floats(2, 4096)
    attempt = Attempt(offload, x.copy(), y.copy())
    attempt.gives(2 * x + y, "The result should be 2 * x + y.")
    attempt.moves_at_most(
        2 * x.nbytes,
        Phase.UPLOAD,
        "The kernel never reads out. cl.array.empty_like makes room without uploading anything.",
    )
    attempt.moves_at_most(x.nbytes, Phase.DOWNLOAD, "The kernel changes only one of the arrays.")
    return "two arrays go up, and one comes down."


def build_once(multiply_all: object) -> str:
    pairs = _floats(3, 2, 32, 32)
    attempt = Attempt(multiply_all, [(a.copy(), b.copy()) for a, b in pairs])
    products = attempt.result
    if isinstance(products, list) and all(isinstance(p, np.ndarray) for p in products):
        products = np.array(products)
    attempt.gives(pairs[:, 0] @ pairs[:, 1], "Return a list with a @ b for each pair.", products)
    _builds_once(attempt)
    return "three products share one program and one kernel object."


def _builds_once(attempt: Attempt) -> None:
    attempt.at_most(
        1, attempt.calls(Op.BUILD), "builds", "Move cl.Program(...).build() out of the loop."
    )
    attempt.at_most(
        1,
        attempt.calls(Op.CREATE_KERNEL),
        "kernel objects",
        "Each cl.Kernel(...) or program.name makes a new one. Make it once, before the loop.",
    )


def read_a_wait(answer: object) -> str:
    waits = _trace("missing").waits
    longest = waits.sort_values("wait_ms").iloc[-1]
    parts = {phase.label: longest[f"{phase.label}_ms"] for phase in Phase if phase != Phase.KERNEL}
    _names_phase(
        answer,
        max(parts, key=parts.__getitem__),
        "In gpu.waits, take the row with the largest wait_ms, and compare its other _ms columns.",
    )
    return "finish() waited for all that the queue held, and not only for the kernel."


def wait_once(simulate: object) -> str:
    seeds, steps = _seeds(256), 50
    attempt = Attempt(simulate, seeds.copy(), steps)
    attempt.gives(_advanced(seeds, steps), "Each step is one launch of advance, with 1 round.")
    attempt.waits_at_end(
        "The queue runs its kernels in order without your help, and .get() waits for them all."
    )
    return "the host no longer waits after each step."


def stay_on_device(pipeline: object) -> str:
    seeds, stages = _seeds(4096), [1, 2, 3, 4]
    attempt = Attempt(pipeline, seeds.copy(), list(stages))
    attempt.gives(_advanced(seeds, sum(stages)), "Each stage works on the result of the last.")
    hint = "The next kernel can use the same device array. What must be inside the loop?"
    attempt.moves_at_most(seeds.nbytes, Phase.UPLOAD, hint)
    attempt.moves_at_most(seeds.nbytes, Phase.DOWNLOAD, hint)
    return "the data goes up once, and comes down once."


def overlap(process: object) -> str:
    chunks = _seeds(4, 1024)
    attempt = Attempt(process, chunks.copy(), _ROUNDS)
    attempt.gives(_advanced(chunks, _ROUNDS), "Wait for every download before you return.")
    calls, launches, waits = attempt.recording.calls, attempt.launches, attempt.waits
    require(
        len(np.unique(calls.queue[launches])) >= 2,
        "the result is right, but one queue does everything, one command at a time.",
        "Let the chunks take turns: queues[i % 2].",
    )
    attempt.waits_at_end(
        "Pass is_blocking=False, and keep each copy's event in a list: dropping it waits too."
    )
    require(
        len(waits) and waits[-1] >= attempt.in_phase(Phase.DOWNLOAD).max(initial=0),
        "the function returns without waiting for its downloads.",
        "End with cl.wait_for_events(events).",
    )
    return "all the chunks are queued, on two queues, before the host first waits."


def best_case(answer: object) -> str:
    expected = _trace("light").what_if({"kernel": 0}).speedup
    assert expected is not None
    require(
        isinstance(answer, Real) and abs(float(answer) - expected) <= 0.02 * expected,
        f"{answer!r} is not the speed-up that an infinitely fast kernel would give.",
        'Ask gpu_light.what_if({"kernel": 0}), and take its .speedup.',
    )
    return "no work on that kernel could give more."


def one_batch(advance_rows: object) -> str:
    rows = _seeds(40, 64)
    attempt = Attempt(advance_rows, rows.copy(), _ROUNDS)
    attempt.gives(_advanced(rows, _ROUNDS), "Every value of every row is advanced once.")
    hint = "The kernel treats all values alike: send the whole array, and launch over rows.size."
    attempt.at_most(1, attempt.launches, "launches", hint)
    attempt.at_most(1, attempt.in_phase(Phase.UPLOAD), "uploads", hint)
    attempt.at_most(1, attempt.in_phase(Phase.DOWNLOAD), "downloads", hint)
    return "the fixed costs are paid once, for all the rows."


def fair_shares(deal: object) -> str:
    groups, steps = 8, np.full(256, 10)
    steps[96:128] = 1000
    shares = np.asarray(Attempt(deal, steps.copy(), groups).result)
    require(
        shares.shape == (groups, len(steps) // groups)
        and np.array_equal(np.sort(shares, axis=None), np.arange(len(steps))),
        "the result should hold each row's number once, in a line for each work-group.",
        "Rearrange np.arange(len(steps)), and keep the shape (groups, len(steps) // groups).",
    )
    loads = steps[shares.astype(int)].sum(axis=1)
    require(
        loads.max() <= 1.1 * loads.mean(),
        f"one group has {loads.max():,} steps to do, and the average is {loads.mean():,.0f}.",
        "Costly rows are neighbours. Deal them out like cards: row 0 to group 0, row 1 to group 1.",
    )
    return "no group has more than 10% above the average number of steps."


def capstone(simulate: object) -> str:
    heat, conductivity = _floats(2, 32, 32)
    conductivity, steps = conductivity / 4, 12
    attempt = Attempt(simulate, heat.copy(), conductivity.copy(), steps)
    attempt.gives(
        _diffused(heat, conductivity, steps),
        "Each step reads what the last one wrote: swap the two device arrays after each launch.",
    )
    _builds_once(attempt)
    attempt.moves_at_most(
        heat.nbytes, Phase.DOWNLOAD, "Keep the heat on the device, and swap the arrays there."
    )
    attempt.moves_at_most(2 * heat.nbytes, Phase.UPLOAD, "The conductivity never changes.")
    attempt.at_most(2, attempt.in_phase(Phase.UPLOAD), "uploads", "Send whole arrays, not rows.")
    attempt.waits_at_end("Nothing in the loop needs the host to wait.")
    return "one build, two uploads, one download, and no waiting in the loop."


def _diffused(heat: Column, conductivity: Column, steps: int) -> Column:
    for _ in range(steps):
        around = sum(np.roll(heat, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        heat = heat + conductivity * (around - 4 * heat)
    return heat


def read_a_log(answer: object) -> str:
    _names_phase(answer, "upload", "A log like this has no wall time: compare log.phases.busy_ms.")
    return "that program, too, should keep its data on the device."


def _names_phase(answer: object, expected: str, hint: str) -> None:
    require(
        isinstance(answer, str) and answer.strip().lower().removesuffix("_ms") == expected,
        f"{answer!r} is not the name of that phase.",
        hint,
    )


def _trace(name: str) -> Trace:
    trace = recorded(name)
    assert isinstance(trace, Trace)
    return trace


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
