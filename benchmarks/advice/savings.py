"""Each estimate against the real saving. What ran before can change a program's time threefold,
so each has a process of its own."""

import numpy as np

import offload_nb as onb
from benchmarks.timing import elapsed_ms, in_turn

ROUNDS = 7


def trial(program, everyone, turn):
    """The unrecorded times of a program and of its twin, and then the estimated saving."""
    rule, prepare = program
    faulty, fixed, *_ = prepare()
    faulty(), fixed()

    def real():
        faulty(), fixed()  # a warm-up, since the other programs have just run
        return elapsed_ms(faulty), elapsed_ms(fixed)

    def estimate():
        findings = onb.measure(faulty, repeat=1, warmup=1).findings
        return findings.saving_ms[findings.rule == rule].sum()

    def median_of(measure):
        """The host's speed wanders, so all the other programs run between two rounds."""
        rounds = []
        for _ in range(ROUNDS):
            everyone.wait()
            with turn:
                rounds.append(measure())
        everyone.wait()
        return np.median(rounds, axis=0)

    return *median_of(real), median_of(estimate)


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
