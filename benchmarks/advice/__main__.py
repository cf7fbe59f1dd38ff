"""Findings' savings against what their fixes really save, and false alarms on well-written code.

Run `python -m benchmarks.advice [GROUP ...]` on an NVIDIA GPU, with PyTorch, CuPy, Numba and JAX.
The rules were adjusted to the group `known`. The group `held-out` was written afterwards.
"""

import statistics
import sys

import offload_nb as onb
from benchmarks.advice import held_out_cuda, held_out_opencl, known_cuda, known_opencl, well_written
from benchmarks.advice.savings import savings

FAULTS = {
    "known": known_opencl.PROGRAMS + known_cuda.PROGRAMS,
    "held-out": held_out_opencl.PROGRAMS + held_out_cuda.PROGRAMS,
}
MEDIAN_TARGET, WORST_TARGET = 0.2, 0.5


def false_alarms(programs):
    count = 0
    for name, function in programs:
        trace = onb.measure(function, repeat=3, warmup=1)
        count += not trace.findings.empty
        print(f"{name:40}{trace.wall_ms:8.1f} ms  {' '.join(trace.findings.rule) or 'no finding'}")
    return count


def main(groups):
    missed = False
    for group in filter(FAULTS.get, groups):
        errors = savings(FAULTS[group])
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
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["held-out", "well-written"]))
