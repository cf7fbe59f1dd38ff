"""Ctrl-C at any step of starting or stopping leaves nothing recording, and loses no trace."""

import signal
import sys

import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb import interrupts
from offload_nb.capture import regions
from tests.capture.support import launches, run_python, zeros
from tests.native.support import SLOTS, dispatch_table


class Interrupter:
    """Sends a signal at one place where Python checks for them, and each time at a new one."""

    def __init__(self, number):
        self.number, self.places, self.fired = number, set(), False

    def arm(self):
        self.fired = False
        sys.setprofile(self._step)

    def _step(self, frame, event, argument):
        place = frame.f_code, frame.f_lasti, event
        ours = "offload_nb" in frame.f_globals["__name__"] or frame.f_code.co_name == "__exit__"
        if ours and event in ("call", "c_return") and place not in self.places:
            self.places.add(place)
            self.fired = True
            sys.setprofile(None)
            signal.raise_signal(self.number)


def hooks(device):
    table = dispatch_table(device.platform)
    entries = [table[SLOTS[name]] for name in ("clEnqueueNDRangeKernel", "clCreateBuffer")]
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    return entries, vars(cl.CommandQueue)["finish"], list(regions._running), handlers


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def interrupter(request):
    before = signal.signal(request.param, signal.default_int_handler)
    yield Interrupter(request.param)
    sys.setprofile(None)
    signal.signal(request.param, before)


@pytest.mark.parametrize("step", ["start", "stop"])
@pytest.mark.parametrize(
    "interrupter",
    [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)],
    ids=["SIGINT", "SIGTERM"],
    indirect=True,
)
def test_an_interrupt_at_every_step(step, interrupter, recorder, device, queue, add_one):
    buffer = zeros(queue.context)
    with onb.record():
        add_one(queue, (16,), None, buffer)
    before = hooks(device)
    while True:
        block, interrupted = onb.record(sync=True), False
        try:
            if step == "start":
                interrupter.arm()
            with block:
                sys.setprofile(None)
                add_one(queue, (16,), None, buffer)
                if step == "stop":
                    interrupter.arm()
        except KeyboardInterrupt:
            interrupted = True
        sys.setprofile(None)
        assert hooks(device) == before
        assert interrupted == interrupter.fired
        if step == "stop":
            assert len(block._run.recording.kernels) == 1
        if not interrupted:
            break
    assert len(interrupter.places) > 30
    assert launches(block.trace).status.tolist() == ["complete"]


def test_an_interrupt_at_every_step_of_an_automatic_recording(shell, device, interrupter):
    shell.run_cell("%offload_auto on")
    shell.run_cell("pass")
    before = hooks(device)
    shell.user_ns["arm"] = interrupter.arm
    for _ in range(60):
        shell.run_cell("arm()")
        assert interrupter.fired
        assert hooks(device) == before


def test_a_deferred_signal_reaches_the_programs_own_handler_once():
    seen = []
    before = signal.signal(signal.SIGINT, lambda number, frame: seen.append(number))
    try:
        with interrupts.deferred():
            with interrupts.deferred():
                signal.raise_signal(signal.SIGINT)
            assert seen == []
    finally:
        signal.signal(signal.SIGINT, before)
    assert seen == [signal.SIGINT]


def test_looking_at_a_running_recorder_does_not_stop_it(queue):
    with onb.record() as block:
        assert hasattr(block, "__exit__")
        queue.flush()
    assert "clFlush" in block.trace.calls.name.tolist()


IMPORTING = """
import signal, sys
from IPython.core.interactiveshell import InteractiveShell

def interrupt(event, arguments):
    if event == "import" and arguments[0] == sys.argv[1] and not sent:
        sent.append(True)
        signal.raise_signal(signal.SIGINT)

sent, shell = [], InteractiveShell.instance()
shell.run_line_magic("load_ext", "offload_nb")
sys.addaudithook(interrupt)
assert isinstance(shell.run_cell(sys.argv[2]).error_in_exec, KeyboardInterrupt)
assert sys.argv[1].partition(".")[0] in sys.modules, "the package was left half imported"
assert shell.run_cell("%offload_time -q -o -v t 1").success
"""


@pytest.mark.parametrize(
    "cell", ["%offload_time 1", "import offload_nb as onb\nwith onb.record() as r: pass\nr.trace"]
)
def test_an_interrupt_while_pandas_is_first_imported(cell, tmp_path):
    run_python("-c", IMPORTING, "pandas.core.frame", cell, IPYTHONDIR=str(tmp_path))
