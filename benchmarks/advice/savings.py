"""Each estimate against the real saving. What ran before can change a program's time threefold,
so each has a process of its own."""

import statistics

import offload_nb as onb
from benchmarks.timing import elapsed_ms, in_turn

REPEATS = 5


def trial(program, everyone, turn):
    """The unrecorded times of a program and of its twin, and then the estimated saving."""
    rule, prepare = program
    faulty, fixed, *_ = prepare()
    faulty(), fixed()
    everyone.wait()
    with turn:
        real = [(elapsed_ms(faulty), elapsed_ms(fixed)) for _ in range(1 + REPEATS)][1:]
        findings = onb.measure(faulty, repeat=3, warmup=1).findings
    everyone.wait()
    before, after = map(statistics.median, zip(*real, strict=True))
    return before, after, findings.saving_ms[findings.rule == rule].sum()


def savings(programs):
    """The error of each estimate, as a share of the real saving. A missed fault's is 100%."""
    errors = []
    print(f"{'ms':60}{'faulty':>8}{'saving':>8}{'estimate':>9}{'error':>7}")
    for (rule, prepare), times in zip(programs, in_turn(trial, programs), strict=True):
        before, after, estimate = times
        errors.append(abs(error := estimate / (before - after) - 1))
        figures = f"{before:8.1f}{before - after:8.1f}{estimate:9.1f}{error:+7.0%}"
        print(f"{rule:20}{prepare.__name__:40}{figures}")
    return errors
