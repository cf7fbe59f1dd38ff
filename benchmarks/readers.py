"""Is reading a log linear in its size, and is a refusal quick?

python benchmarks/readers.py [MB]    # compares MB (default 100) with a tenth of it
"""

import gzip
import io
import sys
import time
from pathlib import Path

from offload_nb import OffloadError, readers
from offload_nb.readers.source import MAX_BYTES

LOGS = Path(__file__).parents[1] / "tests" / "readers" / "logs"
MAX_GROWTH = 1.5  # in the time per byte, from the small log to the large
MAX_REFUSAL_S = 5


def repeated(name, head=0, tail=0):
    """Makes a log of any size from a fixture, repeating all but its first and last lines."""
    lines = (LOGS / name).read_text().splitlines(keepends=True)
    end = len(lines) - tail
    return grown("".join(lines[:head]), "".join(lines[head:end]), "".join(lines[end:]))


def grown(head, body, tail=""):
    return lambda size: (head + body * (size // len(body)) + tail).encode()


SUMMARY = (LOGS / "nvprof_summary.txt").read_text()
CASES = {
    "H_TIME offloads": repeated("h_time.txt", head=3),
    "nsys trace, CSV": repeated("nsys_trace.csv", head=1),
    "nvprof trace, text": repeated("nvprof_trace.txt", head=2, tail=2),
    "Chrome trace": repeated("chrome.json", head=3, tail=3),
    "output, then a report": grown("", "step 17: residual 0.00125 after 3 sweeps\n", SUMMARY),
    "one endless row": grown((LOGS / "nsys_kernels.csv").read_text(), "1, "),
}


def seconds(data):
    started = time.process_time()
    try:
        readers.read(io.BytesIO(data))
        refused = False
    except OffloadError:
        refused = True
    return time.process_time() - started, refused


def main(megabytes=100):
    missed = False
    for name, make in CASES.items():
        (small, _), (large, refused) = (seconds(make(megabytes * n)) for n in (10**5, 10**6))
        growth = large / small / 10
        missed |= refused or growth > MAX_GROWTH
        print(
            f"{name:24} {megabytes / 10:g} MB {small:5.2f} s, {megabytes} MB {large:5.1f} s: "
            f"{growth:.2f}× the time per byte (target: at most {MAX_GROWTH})",
            flush=True,
        )
    for name, data in {
        "4 GiB when unpacked": gzip.compress(bytes(MAX_BYTES // 64)) * 512,
        "a million levels deep": b'{"traceEvents": ' + b"[" * 10**6,
    }.items():
        taken, refused = seconds(data)
        missed |= not refused or taken > MAX_REFUSAL_S
        print(f"{name:24} refused in {taken:.2f} s (target: at most {MAX_REFUSAL_S})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
