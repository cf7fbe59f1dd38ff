"""Python children, with their Python lines."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.capture.support import record, run_python

WORKERS = Path(__file__).with_name("workers.py")
CODE = """\
import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=bytes(64))
"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "check",
    [
        "pool fork",
        slow("pool spawn"),
        slow("pool forkserver"),
        slow("executor"),
        slow("joblib"),
        slow("records_one_that_records_itself"),
    ],
)
def test_workers(check):
    run_python(WORKERS, *check.split())


def test_code_on_the_command_line_has_its_lines_and_text():
    with record() as block:
        subprocess.run([sys.executable, "-c", CODE], check=True)
    (call,) = block.trace.calls.query("phase == 'upload'").itertuples()
    assert (call.bytes, call.line) == (64, 3)
    assert block._run.recording.sources[call.file] == CODE
