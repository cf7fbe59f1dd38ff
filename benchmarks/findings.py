"""The rules' time on long recordings. Run `python -m benchmarks.findings`."""

import time

from benchmarks.analysis import LAUNCHES, PROGRAMS, generate
from offload_nb.analysis import findings
from offload_nb.analysis.run_analysis import RunAnalysis


def time_rules():
    for name, options in PROGRAMS.items():
        run = RunAnalysis(generate(LAUNCHES, **options))
        run.table("phases")
        began = time.thread_time()
        found = findings.detect(run)
        seconds, rules = time.thread_time() - began, [finding.rule for finding in found]
        print(f"a million launches, {name}: {seconds:.2f} s to find {', '.join(rules) or 'none'}")


if __name__ == "__main__":
    time_rules()
