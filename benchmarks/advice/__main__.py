"""Findings' savings against what their fixes really save, and false alarms on well-written code.

Run `python -m benchmarks.advice [GROUP ...]` on an NVIDIA GPU, with PyTorch, CuPy, Numba and JAX.
The rules were adjusted to the group `known`. The group `held-out` was written afterwards.
"""

import statistics
import sys

import offload_nb as onb
from benchmarks.advice import held_out_cuda, held_out_opencl, known_cuda, known_opencl, well_written
from benchmarks.timing import elapsed_ms

FAULTS = {
    "known": known_opencl.PROGRAMS + known_cuda.PROGRAMS,
    "held-out": held_out_opencl.PROGRAMS + held_out_cuda.PROGRAMS,
}
REPEATS = 5
MEDIAN_TARGET, WORST_TARGET = 0.2, 0.5


def real_ms(faulty, fixed):
    """The unrecorded times of both, taken in turn."""
    samples = [(elapsed_ms(faulty), elapsed_ms(fixed)) for _ in range(1 + REPEATS)][1:]
    return [statistics.median(each) for each in zip(*samples, strict=True)]


def estimate_ms(trace, rule):
    return trace.findings.saving_ms[trace.findings.rule == rule].sum()


def savings(programs):
    """The error of each estimate, as a share of the real saving. A missed fault's is 100%."""
    # A recorder leaves traces in its process, so all that is unrecorded comes first.
    real = [real_ms(*pair) for _, _, pair in programs]
    errors = []
    print(f"{'ms':50}{'faulty':>8}{'saving':>8}{'estimate':>9}{'error':>7}")
    for (rule, name, (faulty, _)), (before, after) in zip(programs, real, strict=True):
        trace = onb.measure(faulty, repeat=3, warmup=1)
        estimate = estimate_ms(trace, rule)
        errors.append(abs(error := estimate / (before - after) - 1))
        print(f"{rule:20}{name:30}{before:8.1f}{before - after:8.1f}{estimate:9.1f}{error:+7.0%}")
    return errors


def false_alarms(programs):
    count = 0
    for name, function in programs:
        trace = onb.measure(function, repeat=3, warmup=1)
        count += not trace.findings.empty
        print(f"{name:40}{trace.wall_ms:8.1f} ms  {' '.join(trace.findings.rule) or 'no finding'}")
    return count


def main(groups):
    missed = False
    faults = {
        group: [(rule, prepare.__name__, prepare()) for rule, prepare in FAULTS[group]]
        for group in groups
        if group in FAULTS
    }
    for group, programs in faults.items():
        errors = savings(programs)
        median, worst = statistics.median(errors), max(errors)
        print(
            f"{group}: median error {median:.0%} (target {MEDIAN_TARGET:.0%}), "
            f"worst {worst:.0%} (target {WORST_TARGET:.0%})"
        )
        missed |= median > MEDIAN_TARGET or worst > WORST_TARGET
    if "well-written" in groups:
        count = false_alarms([(each.__name__, each()) for each in well_written.PROGRAMS])
        print(f"false alarms in {count} of {len(well_written.PROGRAMS)} programs (target 0)")
        missed |= count > 0
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["held-out", "well-written"]))
