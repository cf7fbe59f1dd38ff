"""Sample, without a rest, threads that do what makes reading their frames unsafe.

    python -m tests.host.stress SAMPLES

Only samples of a running thread count. It needs NumPy and the sampler's extension, and no driver.
"""

import itertools
import sys
import threading
import time
from collections import Counter

from offload_nb.capture.host import _sampler
from offload_nb.capture.host.native import NativeSampler
from offload_nb.capture.host.stretches import State

SERIAL = itertools.count()
PER_RECORDING_S = 0.1


def recurse(depth):
    """Python maps and unmaps the memory of deep frames."""
    return depth and recurse(depth - 1) + 1


def nest(depth):
    if depth:
        yield from nest(depth - 1)
    else:
        yield from range(20)


def run_generators():
    for _ in range(30):
        sum(nest(6))
        next(nest(3))


def run_threads():
    threads = [threading.Thread(target=recurse, args=(60,)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def run_freed_code():
    """Each function's name and line follow from its file's, and the next takes its memory."""
    for number in itertools.islice(SERIAL, 8):
        source = "\n" * (number % 40) + f"def f{number}(n):\n    for _ in range(n): pass\n"
        names = {}
        exec(compile(source, f"freed-{number}", "exec"), names)
        names.pop(f"f{number}")(2000)


def is_possible(frame):
    if frame.file.startswith("freed-"):
        if not (digits := frame.file.removeprefix("freed-")).isdecimal():
            return False
        number = int(digits)
        first = number % 40 + 1
        if frame.name == "<module>":
            return frame.line in (1, first)
        return frame.name == f"f{number}" and frame.line in (first, first + 1)
    if frame.file == __file__ and frame.name in ("recurse", "nest"):
        code = globals()[frame.name].__code__
        return frame.line in {line for _, _, line in code.co_lines()}
    return frame.file.endswith((".py", ">"))


def stress(samples):
    """Counts the samples, those in freed code, and those with a line that their code lacks."""
    counts = Counter()
    loads = itertools.cycle(
        [run_threads, lambda: recurse(700), *[run_freed_code, run_generators] * 6]
    )
    _sampler.hurry(True)
    try:
        while counts["samples"] < samples:
            sampler, until = NativeSampler(), time.monotonic() + PER_RECORDING_S
            while time.monotonic() < until:
                next(loads)()
            sampled = sampler.stop()
            rows = sampled.rows[sampled.rows["state"] == State.RUNNABLE]
            for stack, count in rows[["stack", "count"]].tolist():
                counts["samples"] += count
                if frame := sampled.frame(stack):
                    counts["freed"] += count * frame.file.startswith("freed-")
                    counts["wrong"] += count * (not is_possible(frame))
    finally:
        _sampler.hurry(False)
    return counts


if __name__ == "__main__":
    seen = stress(int(sys.argv[1]))
    print(f"Python {sys.version.split()[0]}: {dict(seen)}")
    sys.exit(seen["wrong"] > seen["samples"] // 10_000 or not seen["freed"])
